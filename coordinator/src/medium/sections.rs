//! The tables of a scenario that describe its sensor network, each with its defaults and the limits of its values.

use crate::keys::{only_keys, spelled};
use crate::medium::{MAX_COORDINATE, MAX_JOULES};
use serde::{Deserialize, Serialize};
use sinkward_settings::Problem;
use sinkward_settings::problem::{positive, require, within};
use std::collections::BTreeMap;
use std::path::PathBuf;
use toml::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ownership {
    #[default]
    Alternate,
    Random,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    #[default]
    Connected,
    Uniform,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FieldSpec {
    pub size: [f64; 2],
    pub placement: Placement,
    pub ownership: Ownership,
    /// Other radios under which a `connected` field must be connected too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub connected_for: Vec<Reach>,
    /// A file's path, or its rows as tables.
    pub layout: Option<Value>,
}

/// What decides which points a radio links.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reach {
    pub range: f64,
    pub shadowing: f64,
    pub path_loss: f64,
}

impl Default for Reach {
    fn default() -> Self {
        RadioSpec::default().reach()
    }
}

impl Reach {
    pub(super) fn check(self) -> Result<(), Problem> {
        require("range", self.range >= 1e-6, || {
            format!("{} is no range; give metres above 0, or inf", self.range)
        })?;
        within("path_loss", self.path_loss, 1.0..=10.0)?;
        within("shadowing", self.shadowing, 0.0..=20.0)
    }

    /// Whether this radio has every link that `other` has.
    pub fn includes(self, other: Self) -> bool {
        self.range >= other.range
            && self.shadowing == other.shadowing
            && (self.shadowing == 0.0 || self.path_loss == other.path_loss)
    }
}

impl Default for FieldSpec {
    fn default() -> Self {
        Self {
            size: [40.0, 20.0],
            placement: Placement::default(),
            ownership: Ownership::default(),
            connected_for: Vec::new(),
            layout: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RadioPreset {
    #[default]
    Thesis,
    Shadowing,
    Cc2420,
}

impl RadioPreset {
    /// The keys in which it differs from the defaults.
    pub(crate) fn keys(self) -> toml::Table {
        match self {
            Self::Thesis => toml::Table::new(),
            Self::Shadowing => toml::toml! { shadowing = 4.0 },
            // 17.4 and 18.8 mA at 3 V and 250 kbit/s; the largest frame, 127 bytes, and 6 before it.
            // Between packets it listens at 18.8 mA for 1% of the time, and sleeps at 20 µA.
            Self::Cc2420 => toml::toml! {
                duty_cycle = 0.01
                listen_power = 56.4e-3
                sleep_power = 60e-6
                packet_bits = 1064
                transmit = 208.8e-9
                receive = 225.6e-9
                amplifier = 0.0
                retries = 3
            },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RadioSpec {
    /// The name of a medium. The default is the first of [`MEDIA`](super::MEDIA).
    pub medium: Option<String>,
    pub preset: RadioPreset,
    pub range: f64,
    pub path_loss: f64,
    pub packet_bits: u32,
    /// Joules a bit.
    pub transmit: f64,
    pub receive: f64,
    /// Joules a bit and metre to the power of `path_loss`.
    pub amplifier: f64,
    /// The share of the time that an idle radio listens. It sleeps for the rest.
    pub duty_cycle: Option<f64>,
    /// Watts.
    pub listen_power: Option<f64>,
    pub sleep_power: Option<f64>,
    /// The standard deviation in dB.
    pub shadowing: f64,
    pub loss: f64,
    pub retries: u8,
    pub links: Option<PathBuf>,
    pub channel: Option<u32>,
    pub max_gap: Option<f64>,
}

impl Default for RadioSpec {
    fn default() -> Self {
        Self {
            medium: None,
            preset: RadioPreset::default(),
            range: 6.0,
            path_loss: 2.0,
            packet_bits: 250_000,
            transmit: 50e-9,
            receive: 50e-9,
            amplifier: 10e-12,
            duty_cycle: None,
            listen_power: None,
            sleep_power: None,
            shadowing: 0.0,
            loss: 0.0,
            retries: 0,
            links: None,
            channel: None,
            max_gap: None,
        }
    }
}

impl RadioSpec {
    /// The watts that a sensor draws whether or not it has packets to move.
    pub(crate) fn idle_power(&self) -> f64 {
        let awake = self.duty_cycle.unwrap_or(1.0);
        awake * self.listen_power.unwrap_or(0.0) + (1.0 - awake) * self.sleep_power.unwrap_or(0.0)
    }

    pub fn reach(&self) -> Reach {
        Reach { range: self.range, shadowing: self.shadowing, path_loss: self.path_loss }
    }

    pub(super) fn check(&self) -> Result<(), Problem> {
        self.reach().check()?;
        within("packet_bits", self.packet_bits, 1..=1_000_000_000)?;
        within("transmit", self.transmit, 0.0..=1e-3)?;
        within("receive", self.receive, 0.0..=1e-3)?;
        within("amplifier", self.amplifier, 0.0..=1e-3)?;
        within("duty_cycle", self.duty_cycle.unwrap_or(1.0), 0.0..=1.0)?;
        within("listen_power", self.listen_power.unwrap_or(0.0), 0.0..=1e3)?;
        within("sleep_power", self.sleep_power.unwrap_or(0.0), 0.0..=1e3)?;
        require("duty_cycle", self.duty_cycle.is_none() || self.listen_power.is_some(), || {
            "add the watts of listening, such as listen_power = 0.0564".into()
        })?;
        require("sleep_power", self.sleep_power.is_none() || self.duty_cycle.is_some(), || {
            "the radio always listens; add a share such as duty_cycle = 0.01".into()
        })?;

        within("loss", self.loss, 0.0..=1.0)?;
        within("retries", self.retries, 0..=15)?;
        positive("max_gap", self.max_gap.unwrap_or(1.0), f64::INFINITY)?;
        match self.links {
            Some(_) => only_keys(self, |key| key != "shadowing", "measured links"),
            None => only_keys(
                self,
                |key| !["channel", "max_gap"].contains(&key),
                "a radio without `links`",
            ),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BatteryModel {
    #[default]
    Radio,
    Markov,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BatterySpec {
    pub model: BatteryModel,
    pub capacity: f64,
    /// Capacities are uniform within this share of `capacity`.
    pub spread: f64,
    /// Joules a round, or a [`Panel`].
    pub harvest: Option<Value>,
    /// The chain's chances by the agent's own action.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub chain: BTreeMap<String, Chain>,
    pub last_round_at_low: bool,
}

impl Default for BatterySpec {
    fn default() -> Self {
        let model = BatteryModel::default();
        Self {
            model,
            capacity: 100.0,
            spread: 0.0,
            harvest: None,
            chain: BTreeMap::new(),
            last_round_at_low: true,
        }
    }
}

impl BatterySpec {
    pub(super) fn check(&self) -> Result<(), Problem> {
        within("capacity", self.capacity, 1e-9..=MAX_JOULES)?;
        within("spread", self.spread, 0.0..=0.99)?;
        let is_markov = |key: &str| ["chain", "last_round_at_low"].contains(&key);
        match self.model {
            BatteryModel::Radio => {
                only_keys(self, |key| !is_markov(key), "the radio battery model")
            }
            BatteryModel::Markov => {
                only_keys(self, |key| key == "model" || is_markov(key), "the markov battery model")
            }
        }
    }
}

/// The chances that a `markov` battery falls in one round.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chain {
    pub high_to_medium: f64,
    #[serde(default)]
    pub high_to_low: f64,
    pub medium_to_low: f64,
}

/// A solar panel under a measured sky.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Panel {
    pub file: PathBuf,
    pub column: Option<String>,
    pub panel_cm2: f64,
    #[serde(default = "Panel::usual_efficiency")]
    pub efficiency: f64,
    /// Seconds into the series at which each episode begins.
    #[serde(default)]
    pub start: f64,
    pub max_gap: Option<f64>,
}

impl Panel {
    fn usual_efficiency() -> f64 {
        0.15
    }
}

/// Random waypoint, unless a file is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MovementSpec {
    pub file: Option<PathBuf>,
    /// The lowest and highest, in metres a second.
    pub speed: [f64; 2],
    pub pause: f64,
}

impl Default for MovementSpec {
    fn default() -> Self {
        Self { file: None, speed: [0.01, 0.1], pause: 0.0 }
    }
}

impl MovementSpec {
    pub(super) fn check(&self) -> Result<(), Problem> {
        positive("speed.0", self.speed[0], MAX_COORDINATE)?;
        within("speed.1", self.speed[1], self.speed[0]..=MAX_COORDINATE)?;
        within("pause", self.pause, 0.0..=1e9)?;
        only_keys(self, |key| self.file.is_none() || key == "file", "a movement file")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EndRule {
    #[default]
    FirstDeath,
    DeadShare,
    LowDelivery,
    Horizon,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EndSpec {
    pub when: EndRule,
    pub share: Option<f64>,
}

impl EndSpec {
    pub(super) fn check(&self) -> Result<(), Problem> {
        match (self.when, self.share) {
            (EndRule::DeadShare | EndRule::LowDelivery, Some(share)) => {
                positive("share", share, 1.0)
            }
            (EndRule::DeadShare | EndRule::LowDelivery, None) => {
                Err(Problem::at("when", "add a share, such as share = 0.5"))
            }
            _ => only_keys(self, |key| key == "when", &spelled(self.when)),
        }
    }
}

/// All that a scenario says of its sensor network. Building a site fills its defaults in.
pub(crate) struct NetworkSpec<'a> {
    pub format: u32,
    pub seed: u64,
    pub round_seconds: f64,
    pub field: &'a mut FieldSpec,
    pub radio: &'a mut RadioSpec,
    pub battery: &'a mut BatterySpec,
    pub movement: &'a mut Option<MovementSpec>,
    pub end: &'a EndSpec,
    pub agents: Vec<DomainSpec<'a>>,
}

/// The keys of an `[[agent]]` that describe its sensors.
pub(crate) struct DomainSpec<'a> {
    pub name: String,
    pub sensors: &'a mut Option<Value>,
    pub sink: &'a mut Option<Value>,
    pub capacity: Option<f64>,
}

impl NetworkSpec<'_> {
    pub(super) fn check(&self) -> Result<(), Problem> {
        let under = |key: &'static str| move |problem: Problem| problem.under(key);
        self.radio.check().map_err(under("radio"))?;
        self.field
            .connected_for
            .iter()
            .try_for_each(|reach| reach.check())
            .map_err(under("field.connected_for"))?;
        self.battery.check().map_err(under("battery"))?;
        self.movement.iter().try_for_each(MovementSpec::check).map_err(under("movement"))?;
        self.end.check().map_err(under("end"))
    }
}
