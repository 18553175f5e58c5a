//! A study file, and the cells that its axes make.

use super::field_sets::FieldSets;
use super::manifest::{AxisInfo, CellInfo, FORMAT, Manifest};
use super::measures::MEASURES;
use super::tables::FIXED_COLUMNS;
use crate::yardsticks::{WholeGame, Yardstick};
use anyhow::{Context, Result};
use serde::Deserialize;
use sinkward_agent::program::ProgramSource;
use sinkward_coordinator::medium::Reach;
use sinkward_coordinator::run::folder::fingerprint_of;
use sinkward_coordinator::scenario::{check_memory, spelled};
use sinkward_settings::document::{Document, OPERATING_KEYS, decode};
use sinkward_settings::problem::{find, require};
use sinkward_settings::{Problem, bad_input};
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;
use sinkward_storage::VERSION;
use sinkward_storage::sealed::fingerprint;
use std::path::PathBuf;
use toml::{Table, Value};

const MAX_CELLS: usize = 10_000;
/// The games of a part: few enough to share out well and to stay in the processor's cache.
const PART_GAMES: u32 = 50;
const PART_SENSORS: usize = 50_000;
/// Each thread holds a part.
const PART_BYTES: f64 = 1e9;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Heading {
    title: String,
    about: String,
    /// A scenario file, instead of the study file's own keys.
    scenario: Option<PathBuf>,
    /// The measures to chart.
    measures: Vec<String>,
    /// A measure to draw as the first agent's against the second's.
    scatter: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AxisSpec {
    name: Option<String>,
    /// With its unit, for charts.
    label: Option<String>,
    key: Option<String>,
    values: Vec<Value>,
    case: Vec<CaseSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct CaseSpec {
    label: Option<String>,
    /// One for each agent.
    learners: Vec<Value>,
    yardstick: Option<Yardstick>,
    set: Table,
}

/// One position on an axis.
struct Case {
    /// Dotted keys and their values.
    settings: Vec<(String, Value)>,
    yardstick: Option<Yardstick>,
    /// Where it is written.
    origin: String,
}

pub struct Study {
    base: Document,
    cases: Vec<Vec<Case>>,
    /// By set of fields: the weakest radios of its cells, if the cells have different ones.
    radios: Vec<Vec<Reach>>,
    /// What has been said of its input files.
    notes: std::collections::HashSet<String>,
    /// Where each of the manifest's `programs` is.
    pub(super) sources: Vec<ProgramSource>,
    pub manifest: Manifest,
}

impl Study {
    /// Reads a study and checks every cell. `overrides` are `KEY=VALUE` for its scenario.
    pub fn new(mut document: Document, overrides: &[String], registry: &Registry) -> Result<Self> {
        let heading = document.take("study").map_or(Ok(Heading::default()), decode);
        let heading: Heading = heading
            .and_then(checked)
            .map_err(|problem| document.locate(&problem.under("study")))?;
        let specs = document.take("axis").map_or(Ok(Vec::new()), decode);
        let specs: Vec<AxisSpec> =
            specs.map_err(|problem| document.locate(&problem.under("axis")))?;
        let (mut axes, mut cases, mut cells) = (Vec::new(), Vec::new(), 1usize);
        for (index, spec) in specs.into_iter().enumerate() {
            let origin = |inner: &str| {
                document.place_of(&Problem::at(&format!("axis.{index}.{inner}"), "").path)
            };
            let (info, own) = axis(spec, &axes, origin)
                .map_err(|problem| document.locate(&problem.under(format!("axis.{index}"))))?;
            cells = cells.saturating_mul(own.len());
            axes.push(info);
            cases.push(own);
        }
        if cells > MAX_CELLS {
            return Err(document.locate(&Problem::at(
                "axis",
                format!("{cells} cells are past the limit of {MAX_CELLS}; use fewer values"),
            )));
        }
        let title = if heading.title.is_empty() { document.stem() } else { heading.title };
        let mut base = match heading.scenario {
            None => document,
            Some(path) => {
                let extra = document.decode::<Table>()?.keys().next().cloned();
                if let Some(key) = extra {
                    return Err(document.locate(&Problem::at(
                        &key,
                        "study.scenario names the scenario; move this there, or use --set",
                    )));
                }
                Document::read(&document.folder().join(path))?
            }
        };
        overrides.iter().try_for_each(|argument| base.set_from_argument(argument))?;

        let Heading { about, measures, scatter, .. } = heading;
        let manifest = Manifest {
            format: FORMAT,
            programs: Vec::new(),
            version: VERSION.into(),
            fingerprint: String::new(),
            title,
            about,
            measures,
            scatter,
            axes,
            cells: Vec::new(),
        };
        let mut study = Self {
            base,
            cases,
            radios: Vec::new(),
            notes: Default::default(),
            sources: Vec::new(),
            manifest,
        };
        let (mut prints, mut field_sets) =
            (study.manifest.axes_print(VERSION), FieldSets::default());
        for cell in 0..cells {
            prints += &study
                .add_cell(cell, &mut field_sets, registry)
                .with_context(|| study.manifest.name_of(cell))?;
        }
        study.radios = field_sets.weakest_radios();
        study.manifest.fingerprint = format!("{:016x}", fingerprint(&prints));
        Ok(study)
    }

    fn cases_of(&self, cell: usize) -> impl Iterator<Item = &Case> {
        self.cases.iter().zip(self.manifest.position(cell)).map(|(cases, place)| &cases[place])
    }

    /// A cell's scenario. Later axes override earlier ones.
    pub(super) fn setup(&self, cell: usize, registry: &Registry) -> Result<RunSetup> {
        let mut document = self.base.clone();
        for case in self.cases_of(cell) {
            case.settings
                .iter()
                .try_for_each(|(key, value)| document.set(key, value.clone(), &case.origin))?;
        }
        let field_set =
            self.manifest.cells.get(cell).and_then(|cell| self.radios.get(cell.field_set));
        if let Some(radios) = field_set.filter(|radios| !radios.is_empty()) {
            document.set("field.connected_for", Value::try_from(radios)?, "the study's radios")?;
        }
        // A sweep keeps no round-by-round files.
        document.take("trace");
        RunSetup::in_batches(
            &document,
            registry,
            PART_GAMES.min(self.manifest.cells.get(cell).map_or(1, |cell| cell.part_games)),
        )
    }

    /// Checks a cell and adds it to the manifest. Returns a fingerprint of its settings and inputs.
    fn add_cell(
        &mut self,
        cell: usize,
        field_sets: &mut FieldSets,
        registry: &Registry,
    ) -> Result<String> {
        let setup = self.setup(cell, registry)?;
        for note in setup.plan.notes().filter(|note| self.notes.insert(note.clone())) {
            tracing::warn!("{note}");
        }
        let bytes: f64 = setup.bytes_a_game().sum();
        check_memory(1, bytes).map_err(|problem| bad_input!("{}", problem.message))?;
        let RunSetup { plan, agents } = &setup;
        let yardstick = self.cases_of(cell).filter_map(|case| case.yardstick).last();
        if let Some(yardstick) = yardstick.filter(|_| !plan.is_steady() || !WholeGame::fits(plan)) {
            return Err(bad_input!(
                "{} needs an unchanging medium, radio batteries and at most 4 agents; set those in its case",
                spelled(yardstick)
            ));
        }
        let scenario = &plan.scenario;

        let print = fingerprint_of(&scenario.to_toml()?, plan, &OPERATING_KEYS)?
            + &cell_print(&setup, yardstick);
        let mut programs = Vec::new();
        for source in agents
            .iter()
            .filter_map(|agent| agent.learner.program())
            .filter(|_| yardstick.is_none())
        {
            programs.push(self.sources.iter().position(|known| *known == source).unwrap_or_else(
                || {
                    self.manifest.programs.push(source.read());
                    self.sources.push(source);
                    self.sources.len() - 1
                },
            ));
        }
        let sensors = plan.site().map_or(1, |site| site.sensor_count());
        let info = CellInfo {
            games: scenario.games,
            part_games: ((PART_SENSORS / sensors) as u32)
                .min((PART_BYTES / bytes) as u32)
                .clamp(1, PART_GAMES),
            agents: plan.names().map(String::from).collect(),
            learners: agents
                .iter()
                .map(|agent| yardstick.map_or_else(|| agent.learner.profile().learner, spelled))
                .collect(),
            yardstick,
            fields_vary: plan.site().is_some_and(|site| !site.is_fixed()),
            field_set: field_sets.add(plan),
            has_sensors: plan.site().is_some(),
            programs,
        };
        self.manifest.cells.push(info);
        Ok(print)
    }
}

/// What a cell's results depend on beside its scenario.
pub(super) fn cell_print(setup: &RunSetup, yardstick: Option<Yardstick>) -> String {
    let learned = setup
        .agents
        .iter()
        .map(|agent| agent.start_from.as_ref().map(|learned| learned.fingerprint()));
    format!(" {yardstick:?} {:?}", learned.collect::<Vec<_>>())
}

fn checked(heading: Heading) -> Result<Heading, Problem> {
    let known = MEASURES.iter().map(|measure| measure.name);
    heading
        .measures
        .iter()
        .try_for_each(|name| find("measures", "measure", name, known.clone()).map(drop))?;
    let of_agents =
        MEASURES.iter().filter(|measure| measure.is_per_agent).map(|measure| measure.name);
    heading.scatter.iter().try_for_each(|name| {
        find("scatter", "measure of an agent", name, of_agents.clone()).map(drop)
    })?;
    Ok(heading)
}

/// A value as a label: text without its quotes, and a learner as its kind and settings.
fn label_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Float(number) => number.to_string(),
        Value::Table(table) if table.contains_key("kind") => {
            let others = table
                .iter()
                .filter(|(key, _)| *key != "kind")
                .map(|(key, value)| format!(" {key}={}", label_of(value)));
            label_of(&table["kind"]) + &others.collect::<String>()
        }
        other => other.to_string(),
    }
}

/// Dotted keys for a table's values, so that `radio.range = 8` sets that key and no other.
fn flatten(prefix: &str, table: Table, into: &mut Vec<(String, Value)>) {
    for (key, value) in table {
        match value {
            Value::Table(inner) if !inner.contains_key("kind") && !inner.is_empty() => {
                flatten(&format!("{prefix}{key}."), inner, into)
            }
            value => into.push((format!("{prefix}{key}"), value)),
        }
    }
}

fn axis(
    spec: AxisSpec,
    earlier: &[AxisInfo],
    origin: impl Fn(&str) -> String,
) -> Result<(AxisInfo, Vec<Case>), Problem> {
    let (mut labels, mut cases) = (Vec::new(), Vec::new());
    match (&spec.key, spec.values.is_empty(), spec.case.is_empty()) {
        (Some(key), false, true) => {
            for (index, value) in spec.values.iter().enumerate() {
                labels.push(label_of(value));
                cases.push(Case {
                    settings: vec![(key.clone(), value.clone())],
                    yardstick: None,
                    origin: origin(&format!("values.{index}")),
                });
            }
        }
        (None, true, false) => {
            for (index, case) in spec.case.into_iter().enumerate() {
                let by_learners = (!case.learners.is_empty())
                    .then(|| case.learners.iter().map(label_of).collect::<Vec<_>>().join(" vs "));
                let label = case.label.or(by_learners).or(case.yardstick.map(spelled));
                labels.push(
                    label.ok_or_else(|| Problem::at(&format!("case.{index}"), "add a label"))?,
                );
                let place = |agent: usize| {
                    if case.learners.len() == 1 { "*".into() } else { agent.to_string() }
                };
                let learners = case.learners.iter().enumerate().map(|(agent, learner)| {
                    (format!("agent.{}.learner", place(agent)), learner.clone())
                });
                let mut settings = learners.collect();
                flatten("", case.set, &mut settings);
                cases.push(Case {
                    settings,
                    yardstick: case.yardstick,
                    origin: origin(&format!("case.{index}")),
                });
            }
        }
        _ => return Err(Problem::at("", "give either a key and its values, or a list of cases")),
    }
    let last_word = spec.key.as_deref().and_then(|key| key.rsplit('.').next());
    let name = spec
        .name
        .unwrap_or_else(|| last_word.filter(|word| *word != "learner").unwrap_or("line_up").into());
    let is_taken = FIXED_COLUMNS.contains(&&*name)
        || MEASURES.iter().any(|measure| measure.name == name)
        || earlier.iter().any(|axis| axis.name == name);
    require("name", !is_taken && !name.is_empty(), || {
        format!("the results already have a column {name:?}; give this axis another name")
    })?;
    if let Some(twice) =
        labels.iter().enumerate().find(|(index, label)| labels[..*index].contains(label))
    {
        return Err(Problem::at(
            "",
            format!("{:?} comes twice; give each case a label or value of its own", twice.1),
        ));
    }
    let number = |value: &Value| {
        value
            .as_float()
            .or(value.as_integer().map(|whole| whole as f64))
            .filter(|number| number.is_finite())
    };
    let numbers = spec
        .values
        .iter()
        .map(number)
        .collect::<Option<Vec<_>>>()
        .filter(|numbers| !numbers.is_empty());
    Ok((
        AxisInfo {
            label: spec.label.unwrap_or_else(|| name.clone()),
            name,
            cases: labels,
            numbers,
        },
        cases,
    ))
}
