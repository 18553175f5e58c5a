//! `learners` and `check-learner`.

use crate::terminal::{finding, say, table};
use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;
use sinkward_coordinator::Plan;
use sinkward_lab::conformance::Candidate;
use sinkward_protocol::Profile;
use sinkward_settings::bad_input;
use sinkward_settings::document::loose_value;
use sinkward_settings::problem::find;
use sinkward_setup::Registry;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Learners {
    /// Only this one
    name: Option<String>,
    /// Print JSON instead
    #[arg(long)]
    json: bool,
}

fn needs(profile: &Profile) -> String {
    let all = [
        (true, "its own rewards"),
        (profile.needs_payoffs, "its own payoff table"),
        (profile.needs_sensors, "its own sensors' charge and drain"),
        (profile.listens, "its peers' announcements"),
        (profile.dialect.is_some(), "peers to negotiate with"),
        (profile.keeps_table || profile.is_briefed(), "at most 4 agents"),
    ];
    all.iter()
        .filter(|(is_needed, _)| *is_needed)
        .map(|(_, need)| *need)
        .collect::<Vec<_>>()
        .join(", ")
}

impl Learners {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let mut entries = registry.learners.entries();
        if let Some(name) = &self.name {
            let index = find("", "learner", name, entries.iter().map(|entry| entry.about.name))
                .map_err(|problem| bad_input!("{problem}"))?;
            entries = &entries[index..=index];
        }
        let (mut listed, mut texts) = (Vec::new(), Vec::new());
        for entry in entries {
            let (about, (defaults, profile)) = (entry.about, (entry.defaults)());
            let parameters = about.parameters.iter().map(|(name, meaning)| json!({ "name": name, "default": defaults.get(*name), "meaning": meaning }));
            let (needs, parameters) = (needs(&profile), parameters.collect::<Vec<_>>());
            listed.push(json!({
                "name": about.name,
                "summary": about.summary,
                "source": about.source,
                "needs": needs,
                "discloses": about.discloses,
                "parameters": parameters,
            }));
            let rows = about.parameters.iter().map(|(name, meaning)| {
                [
                    format!("  {name}"),
                    defaults.get(*name).map_or("-".into(), toml::Value::to_string),
                    meaning.to_string(),
                ]
            });
            let parameters = if about.parameters.is_empty() {
                String::new()
            } else {
                format!("\n{}", table(&["  parameter", "default", "meaning"], rows, 3))
            };
            texts.push(format!(
                "{}\n  {}\n  source     {}\n  needs      {needs}\n  discloses  {}{parameters}",
                about.name, about.summary, about.source, about.discloses
            ));
        }
        if self.json {
            return say(serde_json::to_string_pretty(&listed)?);
        }
        say(format_args!(
            "{}\n\nEvery agent also announces its action and battery level to the peers that listen.",
            texts.join("\n\n")
        ))
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  sinkward check-learner scenario.toml\n  sinkward check-learner '{ kind = \"exec\", command = [\"python3\", \"mine.py\"] }'"
)]
pub struct CheckLearner {
    /// A learner as a scenario would write it, or a scenario whose learners are all checked
    learner: String,
}

impl CheckLearner {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let (mut learners, mut folder) = (vec![loose_value(&self.learner)], PathBuf::new());
        if self.learner.ends_with(".toml") {
            let plan = Plan::read(Path::new(&self.learner), &registry.games)?;
            (learners, folder) = (
                plan.scenario.agents.into_iter().map(|agent| agent.learner).collect(),
                plan.folder,
            );
            learners.dedup();
        }
        let mut has_passed = true;
        for learner in learners {
            say(&learner)?;
            has_passed &= Candidate { learner, folder: &folder, registry }.check(&mut finding)?;
        }
        ensure!(has_passed, "a check failed; the lines marked FAILED say why");
        Ok(())
    }
}
