//! What was understood from a scenario's files, without playing.

use crate::Plan;
use crate::input::FileReading;
use crate::medium::{Harvest, Movement, Network, Point, Site};
use anyhow::Result;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize)]
pub struct Inspection {
    pub files: Vec<FileFacts>,
    /// The radio's range in metres, unless links are measured or the game has no radio.
    pub range_m: Option<f64>,
    /// In game 0, at its start.
    pub domains: Vec<Domain>,
}

/// One file. What does not apply to its kind is left out.
#[derive(Default, Serialize)]
pub struct FileFacts {
    pub key: &'static str,
    pub file: PathBuf,
    pub format: &'static str,
    pub nodes: Option<usize>,
    /// The lowest and the highest x, y and z.
    pub extent_m: Option<[[f64; 2]; 3]>,
    pub links: Option<usize>,
    pub channels: Option<usize>,
    /// Over the links and the time span.
    pub mean_delivery_ratio: Option<f64>,
    pub readings: Option<usize>,
    pub column: Option<String>,
    pub mean_irradiance_w_m2: Option<f64>,
    /// None also for a series with only one time.
    pub time_span_s: Option<f64>,
    /// By agent.
    pub actions: Option<Vec<Vec<String>>>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Domain {
    pub agent: String,
    pub sensors: usize,
    pub sink: Option<Point>,
    /// Its sensors that have a path to its sink over its own, and over all.
    pub reach_alone: usize,
    pub reach_together: usize,
}

pub fn inspect(plan: &Plan) -> Result<Inspection> {
    let files = plan.readings.iter().map(|file| facts(file, plan)).collect();
    let Some(site) = plan.site() else {
        return Ok(Inspection { files, range_m: None, domains: Vec::new() });
    };
    let network = Network::new(site, 0)?;
    let domain = |(agent, name): (usize, &str)| {
        let (reach_alone, reach_together) = network.reach(agent);
        let sink = site.has_positions.then(|| network.field().positions[site.sink(agent)]);
        Domain {
            agent: name.into(),
            sensors: site.domain(agent).len(),
            sink,
            reach_alone,
            reach_together,
        }
    };
    let range_m = site.trace.is_none().then_some(site.radio.range);
    Ok(Inspection { files, range_m, domains: plan.names().enumerate().map(domain).collect() })
}

fn extent(points: impl Iterator<Item = Point>) -> Option<[[f64; 2]; 3]> {
    let boxes = points.map(|point| point.map(|value| [value; 2]));
    boxes.reduce(|one, other| {
        std::array::from_fn(|axis| {
            [one[axis][0].min(other[axis][0]), one[axis][1].max(other[axis][1])]
        })
    })
}

fn facts(FileReading { key, path, reading }: &FileReading, plan: &Plan) -> FileFacts {
    let mut facts = FileFacts {
        key,
        file: path.clone(),
        format: reading.format,
        notes: reading.notes.clone(),
        ..FileFacts::default()
    };
    match (*key, plan.site().map(|site| &**site)) {
        ("field.layout", Some(site)) => {
            (facts.nodes, facts.extent_m) =
                (Some(site.nodes.len()), extent(site.nodes.iter().map(|node| node.position)))
        }
        ("movement.file", Some(Site { movement: Some(Movement::Tracks(tracks)), .. })) => {
            (facts.nodes, facts.extent_m) =
                (Some(tracks.len()), extent(tracks.iter().flat_map(|track| track.corners())));
            facts.time_span_s = tracks.iter().map(|track| track.end()).reduce(f64::max);
        }
        ("radio.links", Some(Site { trace: Some(trace), .. })) => {
            (facts.nodes, facts.links, facts.channels) =
                (Some(trace.ids.len()), Some(trace.links.len()), Some(trace.channels));
            (facts.time_span_s, facts.mean_delivery_ratio) =
                (Some(trace.period), Some(trace.mean_ratio()));
        }
        ("battery.harvest.file", Some(Site { harvest: Some(Harvest::Solar { sky, .. }), .. })) => {
            (facts.readings, facts.column) = (Some(sky.count()), Some(sky.column.clone()));
            (facts.time_span_s, facts.mean_irradiance_w_m2) =
                (Some(sky.period()), Some(sky.mean()));
        }
        _ => facts.actions = Some(plan.roles.iter().map(|role| role.actions.clone()).collect()),
    }
    facts.time_span_s = facts.time_span_s.filter(|seconds| seconds.is_finite());
    facts
}
