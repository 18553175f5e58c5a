//! The scenario file: its keys and defaults, and the checked [`Plan`] made from it.
//!
//! docs/scenario.md describes every key.

mod length;
mod plan;
mod recovery;

pub use crate::keys::spelled;
pub use length::{Length, MAX_ROUNDS};
pub(crate) use plan::read_faults;
pub use plan::{Plan, check_memory};
pub use recovery::{OnAbsence, RecoverySpec};

use crate::games::{AboutGame, DEFAULT_GAME};
use crate::medium::{
    BatterySpec, DomainSpec, EndSpec, FieldSpec, MovementSpec, NetworkSpec, RadioSpec,
};
use serde::{Deserialize, Serialize};
use sinkward_settings::document::Label;
use sinkward_settings::document::{Document, decode};
use std::collections::BTreeMap;
use std::path::PathBuf;
use toml::{Table, Value};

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
    pub faults: Vec<Table>,
    #[serde(skip)]
    has_sensors: bool,
}

/// The keys of a scenario and of its agents that only a game with sensors takes.
const SENSOR_KEYS: [&str; 9] = [
    "field",
    "radio",
    "battery",
    "movement",
    "end",
    "round_seconds",
    "sensors",
    "sink",
    "capacity",
];

/// The `[game]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GameSpec {
    pub kind: String,
    /// Opaque here: only the game reads them.
    #[serde(flatten)]
    pub params: Table,
}

impl Default for GameSpec {
    fn default() -> Self {
        Self { kind: DEFAULT_GAME.into(), params: Table::new() }
    }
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
            has_sensors: false,
        }
    }
}

impl Scenario {
    /// The scenario as a file, without the keys that its game has no use for.
    pub fn to_toml(&self) -> anyhow::Result<String> {
        let mut table = Table::try_from(self)?;
        table.retain(|key, _| self.has_sensors || !SENSOR_KEYS.contains(&key));
        for (written, agent) in agent_tables(&mut table).zip(&self.agents) {
            written.extend(agent.game_params.clone());
        }
        Ok(toml::to_string(&table)?)
    }

    /// Reads a scenario of the given game.
    fn read(document: &Document, game: AboutGame) -> anyhow::Result<Self> {
        let mut table: Table = document.decode()?;
        let take = |agent: &mut Table| {
            game.agent_keys.iter().filter_map(|&key| agent.remove_entry(key)).collect()
        };
        let game_params: Vec<Table> = agent_tables(&mut table).map(take).collect();
        let mut scenario: Self =
            decode(table.into()).map_err(|problem| document.locate(&problem))?;
        scenario
            .agents
            .iter_mut()
            .zip(game_params)
            .for_each(|(agent, params)| agent.game_params = params);
        Ok(Self { has_sensors: game.has_sensors, ..scenario })
    }

    fn network(&mut self) -> NetworkSpec<'_> {
        let Self {
            format, seed, round_seconds, field, radio, battery, movement, end, agents, ..
        } = self;
        let agents =
            agents.iter_mut().map(|AgentSpec { name, sensors, sink, capacity, .. }| DomainSpec {
                name: name.clone(),
                sensors,
                sink,
                capacity: *capacity,
            });
        NetworkSpec {
            format: *format,
            seed: *seed,
            round_seconds: *round_seconds,
            field,
            radio,
            battery,
            movement,
            end,
            agents: agents.collect(),
        }
    }
}

fn agent_tables(scenario: &mut Table) -> impl Iterator<Item = &mut Table> {
    scenario
        .get_mut("agent")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter_map(Value::as_table_mut)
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

    /// The keys that its game adds.
    #[serde(skip)]
    pub game_params: Table,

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
            game_params: Table::new(),
            listen: None,
            advertise: None,
            image: None,
        }
    }
}
