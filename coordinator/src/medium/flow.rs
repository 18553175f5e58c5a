//! One round's packets on their routes: who pays what, and what arrives.

use super::routes::{Hop, Routes};
use super::{MAX_DRAIN, Picojoules, Site};
use sinkward_numbers::Stream;
use sinkward_protocol::has;

/// A joint action as the sets of agents that ask and that forward. Forwarding is left out where
/// nobody else asks, so joint actions with the same effect are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ForwardingMask {
    asks: u64,
    forwards: u64,
}

impl ForwardingMask {
    #[inline]
    pub fn of(actions: &[u8]) -> Self {
        let (mut asks, mut forwards) = (0, 0);
        for (agent, &action) in actions.iter().enumerate() {
            asks |= u64::from(action >> 1) << agent;
            forwards |= u64::from(action & 1) << agent;
        }
        let is_asked = if asks & asks.wrapping_sub(1) != 0 {
            u64::MAX
        } else if asks != 0 {
            !asks
        } else {
            0
        };
        Self { asks, forwards: forwards & is_asked }
    }
}

/// What one round does to one domain.
#[derive(Clone, Copy, Debug, Default)]
pub struct DomainTotals {
    pub reward: f64,
    pub joules: f64,
    pub delivered: f64,
    pub made: u32,
    /// Whether it delivers the required share.
    pub succeeds: bool,
    /// The most that any one of its sensors spends.
    pub(super) worst_drain: Picojoules,
}

impl DomainTotals {
    /// A share in a game without packets or batteries.
    pub fn of_reward(reward: f64) -> Self {
        Self { reward, ..Self::default() }
    }
}

/// What one round costs and yields.
#[derive(Clone, Debug, Default)]
pub struct RoundCost {
    /// By sensor.
    pub drains: Box<[Picojoules]>,
    /// By agent.
    pub shares: Box<[DomainTotals]>,
}

/// The medium as it stands.
#[derive(Clone, Copy)]
pub(super) struct Flow<'a> {
    pub site: &'a Site,
    pub routes: &'a Routes,
    /// Each domain's live sensors, with or without a path.
    pub made: &'a [u32],
    /// By place. Empty if all are up.
    pub is_up: &'a [bool],
}

/// Packets on one hop. They are whole unless they are means.
#[derive(Clone, Copy)]
pub(super) struct Crossing {
    pub packets: f64,
    pub attempts: f64,
    pub arrived: f64,
}

impl Flow<'_> {
    /// The mean cost. Where no hop is lossy, that is every round's.
    pub fn expected(self, mask: ForwardingMask) -> RoundCost {
        let mut cost = self.cost(mask, |packets, chance| self.mean_crossing(packets, chance));
        if self.routes.is_lossy {
            for (agent, share) in cost.shares.iter_mut().enumerate() {
                let gain = self.site.gain.expected(&self.arrival_chances(mask, agent), share.made);
                share.reward = self.site.weights[agent].reward(gain, share.joules);
            }
        }
        cost
    }

    /// One round's cost, with every attempt drawn.
    pub fn drawn(self, mask: ForwardingMask, random: &mut Stream) -> RoundCost {
        self.cost(mask, |packets, chance| {
            let (mut waiting, mut attempts) = (packets as u32, 0);
            for _ in 0..=self.site.radio.retries {
                attempts += waiting;
                waiting = if chance < 1.0 {
                    (0..waiting).map(|_| u32::from(!random.chance(chance))).sum()
                } else {
                    0
                };
            }
            Crossing { packets, attempts: attempts.into(), arrived: packets - f64::from(waiting) }
        })
    }

    #[inline]
    pub fn mean_crossing(self, packets: f64, chance: f64) -> Crossing {
        let (mut waiting, mut attempts) = (packets, 0.0);
        for _ in 0..=self.site.radio.retries {
            attempts += waiting;
            waiting *= 1.0 - chance;
        }
        Crossing { packets, attempts, arrived: packets - waiting }
    }

    /// Whether a packet of `agent` goes on from the place that it has reached.
    #[inline]
    fn passes(self, mask: ForwardingMask, agent: usize, place: u32) -> bool {
        self.site
            .owners
            .get(place as usize)
            .is_none_or(|&owner| has(mask.forwards | 1 << agent, owner.into()))
    }

    /// Sends one domain's packets from the leaves inwards. `visit` gets each hop that carries
    /// any, and whether its receiver keeps them. Returns how many reach the sink.
    #[inline]
    pub fn carry(
        self,
        mask: ForwardingMask,
        agent: usize,
        held: &mut [f64],
        mut cross: impl FnMut(f64, f64) -> Crossing,
        mut visit: impl FnMut(&Hop, Crossing, bool),
    ) -> f64 {
        let domain = self.site.domain(agent);
        for hop in self.routes.of(self.site, agent, has(mask.asks, agent)).iter().rev() {
            let from = hop.from as usize;
            let packets = std::mem::take(&mut held[from]) + f64::from(domain.contains(&from));
            if packets > 0.0 {
                let (crossing, is_kept) =
                    (cross(packets, hop.chance), self.passes(mask, agent, hop.to));
                held[hop.to as usize] += if is_kept { crossing.arrived } else { 0.0 };
                visit(hop, crossing, is_kept);
            }
        }
        std::mem::take(&mut held[self.site.sink(agent)])
    }

    fn cost(self, mask: ForwardingMask, mut cross: impl FnMut(f64, f64) -> Crossing) -> RoundCost {
        let site = self.site;
        let (places, receive) =
            (site.sensor_count() + site.sinks.len(), site.receive_cost() as f64);
        let mut scratch = vec![0.0; 2 * places];
        let (held, spent) = scratch.split_at_mut(places);
        spent.fill(site.idle_cost() as f64);
        spent
            .iter_mut()
            .zip(self.is_up)
            .filter(|(_, is_up)| !**is_up)
            .for_each(|(spent, _)| *spent = 0.0);
        let mut shares: Box<[DomainTotals]> = (0..site.agents())
            .map(|agent| {
                let delivered = self.carry(mask, agent, held, &mut cross, |hop, crossing, _| {
                    spent[hop.from as usize] += crossing.attempts * hop.send as f64;
                    spent[hop.to as usize] += crossing.attempts * receive;
                });
                DomainTotals { delivered, made: self.made[agent], ..DomainTotals::default() }
            })
            .collect();
        let drains: Box<[Picojoules]> = spent[..site.sensor_count()]
            .iter()
            .map(|spent| spent.min(MAX_DRAIN) as Picojoules)
            .collect();
        for (agent, share) in shares.iter_mut().enumerate() {
            let own = &drains[site.domain(agent)];
            share.joules = own.iter().map(|&drain| i128::from(drain)).sum::<i128>() as f64 / 1e12;
            share.worst_drain = own.iter().copied().max().unwrap_or(0);
            share.succeeds = share.delivered as u32 >= site.gain.needed(share.made);
            let gain = site.gain.of(share.delivered as u32, share.made);
            share.reward = site.weights[agent].reward(gain, share.joules);
        }
        RoundCost { drains, shares }
    }

    /// The chance of arriving of each packet of `agent` that has a path.
    fn arrival_chances(self, mask: ForwardingMask, agent: usize) -> Vec<f64> {
        let tree = self.routes.of(self.site, agent, has(mask.asks, agent));
        let mut onward = vec![1.0; self.site.sensor_count() + self.site.sinks.len()];
        let mut chances = Vec::with_capacity(self.site.domain(agent).len());
        for hop in tree {
            let beyond =
                if self.passes(mask, agent, hop.to) { onward[hop.to as usize] } else { 0.0 };
            onward[hop.from as usize] = self.mean_crossing(1.0, hop.chance).arrived * beyond;
            if self.site.domain(agent).contains(&(hop.from as usize)) {
                chances.push(onward[hop.from as usize]);
            }
        }
        chances
    }
}
