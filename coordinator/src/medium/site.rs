//! What all games of a forwarding scenario have in common.

use super::links::MAX_LINKS;
use super::sections::*;
use super::{MEDIA, NewMedium};
use super::{Picojoules, Point, picojoules};
use crate::input::irradiance::Irradiance;
use crate::input::link_trace::LinkTrace;
use crate::input::movement::Track;
use sinkward_protocol::AgentId;
use sinkward_settings::Problem;
use sinkward_settings::problem::{find, require};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Bit 1 of an action's index asks the others to carry, and bit 0 forwards for them.
pub const ACTIONS: [&str; 4] = ["DD", "DF", "AD", "AF"];

/// A node with a name: a row of a layout, a node of a trace, or a position that an agent lists.
pub(crate) struct Node {
    pub id: String,
    pub position: Point,
    pub agent: Option<usize>,
    pub capacity: Option<f64>,
}

impl Node {
    pub fn plain(id: String, position: Point) -> Self {
        Self { id, position, agent: None, capacity: None }
    }
}

/// What fills a sensor's or a sink's place in a game.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Slot {
    Node(u32),
    /// This node, or another that is dealt: each game shuffles them.
    Dealt(u32),
    Drawn,
    At(Point),
}

pub(crate) enum Movement {
    Waypoint {
        low: [f64; 2],
        high: [f64; 2],
        speed: [f64; 2],
        pause: f64,
    },
    /// One for each node.
    Tracks(Vec<Track>),
}

pub(crate) enum Harvest {
    Steady(f64),
    /// `square_metres` has the efficiency in it.
    Solar {
        sky: Irradiance,
        square_metres: f64,
        start: f64,
    },
}

/// A field's places are its sensors, domain after domain, and then its sinks.
pub struct Site {
    pub(super) medium: NewMedium,
    pub(crate) seed: u64,
    pub(crate) names: Vec<String>,
    pub(crate) size: [f64; 2],
    pub(crate) placement: Placement,
    pub(super) connected_for: Vec<Reach>,
    pub(crate) radio: RadioSpec,
    pub(crate) battery: BatterySpec,
    pub(crate) end: EndSpec,
    pub(crate) round_seconds: f64,
    pub(crate) nodes: Vec<Node>,
    pub(crate) has_positions: bool,
    pub(crate) sensors: Vec<Slot>,
    pub(crate) sinks: Vec<Slot>,
    /// By agent: its index in `sinks`, and its sensors' usual capacity.
    pub(crate) sink_of: Vec<usize>,
    pub(crate) capacities: Vec<f64>,
    /// One field's capacities by sensor, which fields with the same ones share.
    pub(super) first_batteries: OnceLock<Arc<[Picojoules]>>,
    /// The agent of each sensor, and where each domain starts.
    pub(super) owners: Vec<AgentId>,
    starts: Vec<usize>,
    pub(crate) trace: Option<LinkTrace>,
    pub(crate) movement: Option<Movement>,
    pub(crate) harvest: Option<Harvest>,
    /// By action, under the markov battery model.
    pub(crate) chains: Option<[Chain; 4]>,
}

impl Site {
    pub(crate) fn blank(spec: &NetworkSpec) -> Result<Self, Problem> {
        let name = spec.radio.medium.as_deref().unwrap_or(MEDIA[0].0);
        let medium =
            MEDIA[find("radio.medium", "medium", name, MEDIA.iter().map(|medium| medium.0))?].1;
        Ok(Self {
            medium,
            seed: spec.seed,
            names: spec.agents.iter().map(|agent| agent.name.clone()).collect(),
            size: spec.field.size,
            placement: spec.field.placement,
            connected_for: spec.field.connected_for.clone(),
            radio: spec.radio.clone(),
            battery: spec.battery.clone(),
            end: spec.end.clone(),
            round_seconds: spec.round_seconds,
            nodes: Vec::new(),
            has_positions: true,
            sensors: Vec::new(),
            sinks: Vec::new(),
            sink_of: Vec::new(),
            capacities: Vec::new(),
            first_batteries: OnceLock::new(),
            owners: Vec::new(),
            starts: vec![0],
            trace: None,
            movement: None,
            harvest: None,
            chains: None,
        })
    }

    pub(crate) fn assign_domains(&mut self, domains: Vec<Vec<Slot>>) {
        for (agent, domain) in (0..).zip(domains) {
            self.sensors.extend(domain);
            self.owners.resize(self.sensors.len(), agent);
            self.starts.push(self.sensors.len());
        }
    }

    pub fn agents(&self) -> usize {
        self.names.len()
    }

    pub fn sensor_count(&self) -> usize {
        self.sensors.len()
    }

    /// The places of one agent's sensors.
    #[inline]
    pub fn domain(&self, agent: usize) -> Range<usize> {
        self.starts[agent]..self.starts[agent + 1]
    }

    /// The place of an agent's sink.
    pub fn sink(&self, agent: usize) -> usize {
        self.sensors.len() + self.sink_of[agent]
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.sensors.iter().chain(&self.sinks)
    }

    pub(super) fn receive_cost(&self) -> Picojoules {
        picojoules(f64::from(self.radio.packet_bits) * self.radio.receive)
    }

    /// What each sensor that is up spends in a round, beside its packets.
    pub(super) fn idle_cost(&self) -> Picojoules {
        picojoules(self.radio.idle_power() * self.round_seconds)
    }

    /// Whether the medium changes only when a fault or a death changes it.
    pub(super) fn stands_still(&self) -> bool {
        self.trace.is_none() && self.movement.is_none()
    }

    /// The seconds after which the inputs have nothing new.
    pub(crate) fn longest_input(&self) -> f64 {
        let sky = match &self.harvest {
            Some(Harvest::Solar { sky, .. }) if sky.period().is_finite() => sky.period(),
            _ => 0.0,
        };
        let walk = match &self.movement {
            Some(Movement::Tracks(tracks)) => {
                tracks.iter().map(Track::last_start).fold(0.0, f64::max)
            }
            _ => 0.0,
        };
        let links =
            self.trace.as_ref().map(|trace| trace.period).filter(|period| period.is_finite());
        sky.max(walk).max(links.unwrap_or(0.0))
    }

    /// Whether every round is the same game, until the first battery is empty.
    pub(crate) fn is_steady(&self) -> bool {
        self.stands_still()
            && self.radio.loss == 0.0
            && self.harvest.is_none()
            && self.chains.is_none()
            && self.end.when == EndRule::FirstDeath
    }

    /// Whether every game has the same field.
    pub fn is_fixed(&self) -> bool {
        self.sensors.iter().all(|slot| matches!(slot, Slot::Node(_)))
            && self.radio.shadowing == 0.0
            && self.battery.spread == 0.0
    }

    /// Whether fields are drawn again until they are connected.
    pub fn redraws(&self) -> bool {
        self.placement == Placement::Connected && self.sensors.contains(&Slot::Drawn)
    }

    /// Equal for two sites whose games have their sensors at the same places, if their radios accept
    /// the same draws.
    pub fn placement_key(&self) -> u64 {
        let positions: Vec<_> = self.nodes.iter().map(|node| node.position).collect();
        let drawn = (!self.is_fixed()).then_some((self.seed, self.size));
        let sinks = self.redraws().then_some((&self.sinks, &self.sink_of));
        sinkward_storage::sealed::fingerprint(format!(
            "{:?}",
            (positions, &self.sensors, &self.starts, drawn, sinks)
        ))
    }

    /// How many joint actions' drains one game keeps.
    pub(super) fn cached_drains(&self) -> usize {
        let distinct = match self.agents() {
            2 => 9,
            3 | 4 => 256,
            _ => 32,
        };
        distinct.min((32 << 20) / (8 * self.sensors.len()))
    }

    /// Roughly the most memory that one game takes.
    pub(crate) fn bytes_a_game(&self, has_radio_faults: bool) -> f64 {
        let sensors = self.sensors.len() as f64;
        let drains = self.cached_drains() as f64 * (8.0 * sensors + 32.0 * self.agents() as f64);
        let topology = 24.0 * sensors * (1.0 + self.sinks.len() as f64) + drains;
        let topologies =
            if has_radio_faults || self.end.when != EndRule::FirstDeath { 2.0 } else { 1.0 };
        let motion = if self.movement.is_some() { 128.0 * sensors } else { 0.0 };
        let trace = self.trace.as_ref().map_or(0, |trace| 8 * trace.links.len()) as f64;
        48.0 * sensors + topologies * topology + motion + trace
    }

    /// Refuses a drawn field whose links would surely be past the limit, before it is drawn.
    pub(crate) fn check_density(&self) -> Result<(), Problem> {
        let drawn = self.sensors.iter().filter(|slot| **slot == Slot::Drawn).count() as f64;
        let reach = self.radio.range * std::f64::consts::FRAC_1_SQRT_2;
        let near =
            |side: f64| 1.0 - (1.0 - (reach / side).min(1.0)) * (1.0 - (reach / side).min(1.0));
        let links = drawn * drawn * near(self.size[0]) * near(self.size[1]);
        require("radio.range", links <= MAX_LINKS as f64, || {
            format!(
                "{drawn} sensors this close have over {links:.0} links, past the limit of {MAX_LINKS}; shorten the range or enlarge field.size"
            )
        })
    }
}
