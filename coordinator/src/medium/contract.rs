//! What a medium is given, and what it gives back. It computes no rewards and holds no batteries.

use super::routes::{Hop, Routes};
use super::{Picojoules, Site};
use sinkward_numbers::Stream;
use sinkward_protocol::AgentSet;

/// What moves one game's packets.
pub(super) trait Medium: Send + Sync {
    fn copy(&self) -> Box<dyn Medium>;
    /// Whether `carry` would give what `expected` does, so that the network may cache the cost.
    fn is_always_as_expected(&self, is_lossy: bool) -> bool;
    /// Plays one round.
    fn carry(&mut self, routing: Routing, random: &mut Stream) -> RoundCost;
    /// The mean of a round.
    fn expected(&self, routing: Routing) -> RoundCost;
    /// The chance of arriving of each packet of `agent` that has a path.
    fn arrival_chances(&self, routing: Routing, agent: usize) -> Vec<f64>;
}

pub(super) type NewMedium = fn() -> Box<dyn Medium>;

/// The agents that ask others to carry their packets, and those that forward for others. Forwarding
/// is left out where nobody else asks, so joint actions with the same effect are equal.
#[derive(Clone, PartialEq)]
pub(super) struct ForwardingMask {
    asks: AgentSet,
    forwards: AgentSet,
}

impl ForwardingMask {
    /// From each agent's index into [`ACTIONS`](super::ACTIONS).
    #[inline]
    pub fn of(actions: &[u8]) -> Self {
        let askers: usize = actions.iter().map(|&action| usize::from(action >> 1)).sum();
        let (mut asks, mut forwards) = (AgentSet::default(), AgentSet::default());
        for (agent, &action) in actions.iter().enumerate() {
            asks.set(agent, action >> 1 == 1);
            forwards.set(agent, action & 1 == 1 && askers > usize::from(action >> 1));
        }
        Self { asks, forwards }
    }
}

/// One round's next hops, and who forwards.
#[derive(Clone, Copy)]
pub(super) struct Routing<'a> {
    pub site: &'a Site,
    pub routes: &'a Routes,
    pub mask: &'a ForwardingMask,
    /// Each domain's live sensors, with or without a path.
    pub made: &'a [u32],
    /// By place. Empty if all are up.
    pub is_up: &'a [bool],
}

impl<'a> Routing<'a> {
    /// The hops that an agent's packets take, each after the hop that it leads to.
    #[inline]
    pub fn hops(self, agent: usize) -> &'a [Hop] {
        self.routes.of(self.site, agent, self.mask.asks.contains(agent))
    }

    /// Whether a packet of `agent` goes on from the place that it has reached.
    #[inline]
    pub fn passes(self, agent: usize, place: u32) -> bool {
        let owner = self.site.owners.get(place as usize).map(|&owner| usize::from(owner));
        owner.is_none_or(|owner| owner == agent || self.mask.forwards.contains(owner))
    }
}

/// What one domain spends and delivers in one round.
#[derive(Clone, Copy, Debug, Default)]
pub struct DomainTotals {
    pub joules: f64,
    pub delivered: f64,
    pub made: u32,
    /// The most that any one of its sensors spends.
    pub(super) worst_drain: Picojoules,
}

/// What one round costs and delivers.
#[derive(Clone, Debug, Default)]
pub struct RoundCost {
    /// By sensor.
    pub drains: Box<[Picojoules]>,
    /// By agent.
    pub shares: Box<[DomainTotals]>,
}
