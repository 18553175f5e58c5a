//! The scenario file: its keys and defaults, and the checked [`Plan`] made from it.
//!
//! docs/scenario.md describes every key.

mod domains;
mod keys;
mod length;
mod plan;
mod sections;

pub(crate) use keys::only_keys;
pub use length::{Length, MAX_ROUNDS};
pub use plan::{FileReading, Input, Plan, Rules, check_memory};
pub use sections::*;

use crate::fault::FaultSpec;
use serde::{Deserialize, Serialize};
use sinkward_settings::document::Label;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The version of the scenario file that this build writes.
pub const FORMAT: u32 = 2;

/// A scenario as written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub format: u32,
    pub seed: u64,
    pub games: u32,
    pub episodes: u32,
    /// The default depends on the game. A lifetime has none.
    pub max_rounds: Option<u32>,
    /// Ends training once every agent's utility changes by less than this share.
    pub stop_training_within: Option<f64>,
    /// How much of a trace, a movement or a day's sunlight one round takes.
    pub round_seconds: f64,
    /// The games to write down round by round.
    pub trace: Vec<u32>,
    pub game: GameSpec,
    pub field: FieldSpec,
    pub radio: RadioSpec,
    pub battery: BatterySpec,
    pub movement: Option<MovementSpec>,
    pub end: EndSpec,
    pub recovery: RecoverySpec,
    #[serde(rename = "agent")]
    pub agents: Vec<AgentSpec>,
    #[serde(rename = "fault", skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<FaultSpec>,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            format: FORMAT,
            seed: 1,
            games: 1,
            episodes: 1,
            max_rounds: None,
            stop_training_within: None,
            round_seconds: 1.0,
            trace: Vec::new(),
            game: GameSpec::default(),
            field: FieldSpec::default(),
            radio: RadioSpec::default(),
            battery: BatterySpec::default(),
            movement: None,
            end: EndSpec::default(),
            recovery: RecoverySpec::default(),
            agents: Vec::new(),
            faults: Vec::new(),
        }
    }
}

impl Scenario {
    /// The scenario as a file, without the keys that its game has no use for.
    pub fn to_toml(&self) -> anyhow::Result<String> {
        let kind = self.game.kind;
        let mut table = toml::Table::try_from(self)?;
        table.retain(|key, _| kind.takes(key));
        if let Some(toml::Value::Table(game)) = table.get_mut("game") {
            game.retain(|key, _| kind.takes(key));
        }
        Ok(toml::to_string(&table)?)
    }
}

/// One `[[agent]]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSpec {
    pub name: String,
    /// Opaque here: only the agent reads it, as it does the next three keys.
    pub learner: toml::Value,
    pub seed: Option<u64>,
    pub start_from: Option<PathBuf>,
    pub frozen: bool,
    pub discount: Option<f64>,
    /// By the name of a term of its reward, the weight that is not 1.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub weights: BTreeMap<String, f64>,
    /// What its domain plays while it is away.
    pub fallback: Option<Label>,

    /// A count, positions or ids.
    pub sensors: Option<toml::Value>,
    /// A position or an id.
    pub sink: Option<toml::Value>,
    pub capacity: Option<f64>,

    pub base: Option<[f64; 2]>,
    pub users: Option<Vec<[f64; 2]>>,
    pub powers: Option<Vec<f64>>,

    /// For deployments: where it binds, where peers dial it, and its container image.
    pub listen: Option<Label>,
    pub advertise: Option<String>,
    pub image: Option<String>,
}

impl Default for AgentSpec {
    fn default() -> Self {
        Self {
            name: String::new(),
            learner: "lewis".into(),
            seed: None,
            start_from: None,
            frozen: false,
            discount: None,
            weights: BTreeMap::new(),
            fallback: None,
            sensors: None,
            sink: None,
            capacity: None,
            base: None,
            users: None,
            powers: None,
            listen: None,
            advertise: None,
            image: None,
        }
    }
}
