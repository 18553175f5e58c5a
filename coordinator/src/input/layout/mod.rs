//! Layout files: where each sensor stands, and perhaps its agent and battery.

mod cooja;
mod json;
mod projection;
mod table;

pub use projection::Projection;

use super::{Reading, Source};
use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sinkward_settings::document::Label;
use sinkward_settings::problem::find;

pub const MAX_BYTES: u64 = 64 << 20;
/// Sensors in a field.
pub const MAX_SENSORS: usize = 100_000;

/// One node of a layout. Positions are in metres and the battery in joules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mote {
    pub id: Label,
    pub x: f64,
    pub y: f64,
    pub z: Option<f64>,
    pub agent: Option<Label>,
    pub battery: Option<f64>,
}

/// What a layout's values refer to.
pub struct Options<'a> {
    pub agents: &'a [String],
    /// The joules of a battery at 100%.
    pub capacity: f64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Layout {
    pub motes: Vec<Mote>,
    /// The radio's range in metres, if the file gives one.
    pub range: Option<f64>,
    /// How degrees became metres, if the file is in degrees.
    pub projection: Option<Projection>,
    pub reading: Reading,
}

/// The nodes that a reader has found so far.
struct Found {
    layout: Layout,
    /// Each id's line, or 0 in a format without lines.
    lines: FxHashMap<String, usize>,
    /// Whether x and y are longitude and latitude.
    is_in_degrees: bool,
}

impl Found {
    fn new(format: &'static str) -> Self {
        let layout = Layout { reading: Reading::of(format), ..Layout::default() };
        Self { layout, lines: FxHashMap::default(), is_in_degrees: false }
    }

    fn add(&mut self, mote: Mote, line: usize) -> Result<(), String> {
        if self.layout.motes.len() == MAX_SENSORS {
            return Err(format!("this is past the limit of {MAX_SENSORS} sensors"));
        }
        let Mote { id: Label(id), x, y, .. } = &mote;
        if self.is_in_degrees && (!(-180.0..=360.0).contains(x) || y.abs() > 90.0) {
            return Err(format!(
                "{id:?} is at longitude {x} and latitude {y}, which is no place on Earth; give decimal degrees"
            ));
        }
        match self.lines.insert(id.clone(), line) {
            Some(0) => Err(format!("the id {id:?} comes twice; give each sensor its own")),
            Some(line) => {
                Err(format!("the id {id:?} is also on line {line}; give each sensor its own"))
            }
            None => {
                self.layout.motes.push(mote);
                Ok(())
            }
        }
    }

    fn note(&mut self, text: String) {
        self.layout.reading.notes.push(text);
    }

    /// Notes the nodes that are left out for having no position.
    fn note_unplaced(&mut self, count: usize) {
        if count > 0 {
            self.note(format!(
                "{count} of its entries have no position of a point, and are left out"
            ));
        }
    }

    fn finish(mut self, source: &Source) -> Result<Layout> {
        if self.layout.motes.is_empty() {
            return Err(source.error(0, "it has no sensors; write a row `id x y` for each"));
        }
        if self.is_in_degrees {
            // A height of 0 beside others of hundreds of metres would put that node out of range.
            let heights = self.layout.motes.iter().filter(|mote| mote.z.is_some()).count();
            if (1..self.layout.motes.len()).contains(&heights) {
                self.note(format!(
                    "only {heights} of its nodes have a height, so heights are left out"
                ));
                self.layout.motes.iter_mut().for_each(|mote| mote.z = None);
            }
            let projection =
                Projection::around(self.layout.motes.iter().map(|mote| [mote.x, mote.y]));
            let far = |mote: &Mote, cause| {
                source.error(self.lines[&mote.id.0], format_args!("{:?} {cause}", mote.id.0))
            };
            for mote in &mut self.layout.motes {
                [mote.x, mote.y] =
                    projection.metres([mote.x, mote.y]).map_err(|cause| far(mote, cause))?;
            }
            self.layout.projection = Some(projection);
        }
        Ok(self.layout)
    }
}

impl Options<'_> {
    /// The agent that a file means. Agents' names differ in more than their case.
    fn agent(&self, name: &str) -> Result<Label, String> {
        let lower = name.to_lowercase();
        let agent = self.agents.iter().position(|agent| agent.to_lowercase() == lower);
        let agent = agent
            .map_or_else(|| find("", "agent", name, self.agents), Ok)
            .map_err(|problem| problem.message)?;
        Ok(Label(self.agents[agent].clone()))
    }
}

/// Reads a layout in the format that its content shows.
pub fn read(mut source: Source, options: &Options) -> Result<Layout> {
    let start = source.start()?;
    if start.starts_with('<') && start.contains("<simconf") {
        cooja::read(source)
    } else if start.starts_with('{')
        || start
            .strip_prefix('[')
            .is_some_and(|rest| rest.trim_start().starts_with(['{', '[', ']']))
    {
        json::read(source, options)
    } else {
        table::read(source, options)
    }
}
