//! `inspect`.

use crate::scenario_file::ScenarioFile;
use crate::terminal::{say, table};
use anyhow::Result;
use clap::Args;
use sinkward_coordinator::Plan;
use sinkward_coordinator::inspection::{FileFacts, Inspection, inspect};
use sinkward_numbers::figures::{duration, number, percent};

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    scenario: ScenarioFile,
    /// Print JSON instead
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self, registry: &sinkward_setup::Registry) -> Result<()> {
        let mut document = self.scenario.read()?;
        // A study is inspected as its scenario, before any axis changes it.
        _ = (document.take("axis"), document.take("study"));
        let inspection = inspect(&Plan::new(&document, &registry.games)?)?;
        if self.json {
            return say(serde_json::to_string_pretty(&inspection)?);
        }
        let mut parts: Vec<String> = inspection.files.iter().map(describe).collect();
        if parts.is_empty() {
            parts.push("The scenario names no input files.".into());
        }
        parts.extend((!inspection.domains.is_empty()).then(|| connectivity(&inspection)));
        say(parts.join("\n\n"))
    }
}

fn describe(facts: &FileFacts) -> String {
    let count = |count: usize| number(count as f64);
    let extent = |extent: [[f64; 2]; 3]| {
        let axes = ["x", "y", "z"]
            .into_iter()
            .zip(extent)
            .filter(|(axis, ends)| *axis != "z" || *ends != [0.0; 2]);
        axes.map(|(axis, [low, high])| format!("{axis} {} to {} m", number(low), number(high)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let actions = |all: &Vec<Vec<String>>| {
        all.iter().map(|names| names.join(", ")).collect::<Vec<_>>().join(" / ")
    };
    let lines = [
        ("format", Some(facts.format.into())),
        ("nodes", facts.nodes.map(count)),
        ("extent", facts.extent_m.map(extent)),
        ("directed links", facts.links.map(count)),
        ("channels", facts.channels.map(count)),
        ("column", facts.column.clone()),
        ("readings", facts.readings.map(count)),
        ("time span", facts.time_span_s.map(duration)),
        ("mean delivery", facts.mean_delivery_ratio.map(percent)),
        (
            "mean irradiance",
            facts.mean_irradiance_w_m2.map(|mean| format!("{} W/m²", number(mean))),
        ),
        ("actions", facts.actions.as_ref().map(actions)),
    ];
    let lines =
        lines.into_iter().chain(facts.notes.iter().map(|note| ("note", Some(note.clone()))));
    let lines = lines.filter_map(|(name, value)| Some(format!("\n  {name:16} {}", value?)));
    format!("{}: {}{}", facts.key, facts.file.display(), lines.collect::<String>())
}

fn connectivity(inspection: &Inspection) -> String {
    let links = inspection
        .range_m
        .map_or("the measured links".into(), |range| format!("a range of {} m", number(range)));
    let rows = inspection.domains.iter().map(|domain| {
        let sink = domain
            .sink
            .map_or("a node".into(), |[x, y, _]| format!("({}, {})", number(x), number(y)));
        let counts = [domain.sensors, domain.reach_alone, domain.reach_together]
            .map(|count| number(count as f64));
        [domain.agent.clone(), sink].into_iter().chain(counts)
    });
    let table = table(&["agent", "sink", "sensors", "reach it alone", "together"], rows, 2);
    format!("Connectivity at the start of game 0, with {links}:\n{table}")
}
