//! One agent's settings, as its folder's agent.toml holds them and as `run` hands them to a child.

use crate::Registry;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_agent::AgentSettings;
use sinkward_agent::saved::Learned;
use sinkward_coordinator::Plan;
use sinkward_numbers::Stream;
use sinkward_settings::Problem;
use sinkward_settings::document::{Label, OPERATING_KEYS, strip_command};
use sinkward_settings::problem::require;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentFile {
    pub format: u32,
    pub name: String,
    pub coordinator: String,
    pub listen: Option<Label>,
    pub advertise: Option<String>,
    #[serde(with = "humantime_serde")]
    pub patience: Duration,
    pub seed: u64,
    #[serde(default)]
    pub trace: Vec<u32>,
    pub start_from: Option<PathBuf>,
    #[serde(default)]
    pub frozen: bool,
    pub learner: toml::Value,
}

impl AgentFile {
    /// The settings that a scenario gives one of its agents. The run's seed is not among them.
    pub fn of(plan: &Plan, agent: usize, coordinator: &str) -> Self {
        let (scenario, spec) = (&plan.scenario, &plan.scenario.agents[agent]);
        Self {
            format: 1,
            name: spec.name.clone(),
            coordinator: coordinator.into(),
            listen: spec.listen.clone(),
            advertise: spec.advertise.clone(),
            patience: scenario.recovery.patience,
            // TOML's integers have 63 bits.
            seed: spec
                .seed
                .unwrap_or_else(|| Stream::new(scenario.seed, "agent", agent as u64).bits() >> 1),
            trace: scenario.trace.clone(),
            start_from: spec.start_from.clone(),
            frozen: spec.frozen,
            learner: spec.learner.clone(),
        }
    }

    /// Reads the learner and any state that it starts from. Paths are relative to `folder`.
    pub fn settings(&self, registry: &Registry, folder: &Path) -> Result<AgentSettings, Problem> {
        require("format", self.format == 1, || {
            "this build reads format 1; use a newer Sinkward".into()
        })?;
        let learned =
            self.start_from.as_ref().map(|path| Learned::read(&folder.join(path))).transpose();
        let learned = learned.map_err(|error| Problem::at("start_from", error.to_string()))?;
        Ok(AgentSettings {
            name: self.name.clone(),
            learner: registry
                .learners
                .prepare(&self.learner, folder)
                .map_err(|problem| problem.under("learner"))?,
            learner_text: canonical(&self.learner),
            seed: self.seed,
            trace: self.trace.clone(),
            start_from: learned.map(Arc::new),
            frozen: self.frozen,
        })
    }
}

/// A learner's settings as JSON with sorted keys, so that the way they are written does not matter.
fn canonical(learner: &toml::Value) -> String {
    let mut learner = learner.clone();
    strip_command(&mut learner, &OPERATING_KEYS);
    let mut value = serde_json::json!(learner);
    if value.is_string() {
        value = serde_json::json!({ "kind": value });
    }
    value.sort_all_objects();
    value.to_string()
}
