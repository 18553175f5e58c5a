//! The arguments that name a scenario file and override its keys.

use crate::terminal::quoted;
use anyhow::Result;
use clap::Args;
use sinkward_settings::document::Document;
use std::path::PathBuf;

/// `--set`, for every command that reads settings.
#[derive(Args)]
pub struct Overrides {
    /// Override a key, as in radio.range=8, agent.a.learner=lewis or 'agent.*.sensors=50'
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

impl Overrides {
    pub fn apply(&self, mut document: Document) -> Result<Document> {
        self.set.iter().try_for_each(|argument| document.set_from_argument(argument))?;
        Ok(document)
    }
}

#[derive(Args)]
pub struct ScenarioFile {
    /// The scenario's TOML file
    pub scenario: PathBuf,
    #[command(flatten)]
    overrides: Overrides,
}

impl ScenarioFile {
    pub fn read(&self) -> Result<Document> {
        self.overrides.apply(Document::read(&self.scenario)?)
    }

    /// The file and its overrides, as words of a shell command.
    pub fn as_arguments(&self) -> String {
        let sets = self.overrides.set.iter().map(|set| format!(" --set {}", quoted(set)));
        quoted(&self.scenario) + &sets.collect::<String>()
    }
}
