//! The `energy` medium: every sensor's one packet per round crosses its route at once, with no
//! collisions or queues.

use super::routes::Hop;
use super::{DomainTotals, MAX_DRAIN, Medium, Picojoules, RoundCost, Routing};
use sinkward_numbers::Stream;

/// Packets on one hop. They are whole unless they are means.
#[derive(Clone, Copy)]
pub(super) struct Crossing {
    pub packets: f64,
    pub attempts: f64,
    pub arrived: f64,
}

pub(super) struct EnergyMedium;

impl Medium for EnergyMedium {
    fn copy(&self) -> Box<dyn Medium> {
        Box::new(Self)
    }

    fn is_always_as_expected(&self, is_lossy: bool) -> bool {
        !is_lossy
    }

    fn carry(&mut self, routing: Routing, random: &mut Stream) -> RoundCost {
        routing.drawn(random)
    }

    fn expected(&self, routing: Routing) -> RoundCost {
        routing.cost(|packets, chance| routing.mean_crossing(packets, chance))
    }

    fn arrival_chances(&self, routing: Routing, agent: usize) -> Vec<f64> {
        routing.arrival_chances(agent)
    }
}

impl Routing<'_> {
    /// One round's cost, with every attempt drawn.
    pub(super) fn drawn(self, random: &mut Stream) -> RoundCost {
        self.cost(|packets, chance| {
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
    pub(super) fn mean_crossing(self, packets: f64, chance: f64) -> Crossing {
        let (mut waiting, mut attempts) = (packets, 0.0);
        for _ in 0..=self.site.radio.retries {
            attempts += waiting;
            waiting *= 1.0 - chance;
        }
        Crossing { packets, attempts, arrived: packets - waiting }
    }

    /// Sends one domain's packets from the leaves inwards. `visit` gets each hop that carries
    /// any, and whether its receiver keeps them. Returns how many reach the sink.
    #[inline]
    pub(super) fn carry(
        self,
        agent: usize,
        held: &mut [f64],
        mut cross: impl FnMut(f64, f64) -> Crossing,
        mut visit: impl FnMut(&Hop, Crossing, bool),
    ) -> f64 {
        let domain = self.site.domain(agent);
        for hop in self.hops(agent).iter().rev() {
            let from = hop.from as usize;
            let packets = std::mem::take(&mut held[from]) + f64::from(domain.contains(&from));
            if packets > 0.0 {
                let (crossing, is_kept) = (cross(packets, hop.chance), self.passes(agent, hop.to));
                held[hop.to as usize] += if is_kept { crossing.arrived } else { 0.0 };
                visit(hop, crossing, is_kept);
            }
        }
        std::mem::take(&mut held[self.site.sink(agent)])
    }

    fn cost(self, mut cross: impl FnMut(f64, f64) -> Crossing) -> RoundCost {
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
                let delivered = self.carry(agent, held, &mut cross, |hop, crossing, _| {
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
        }
        RoundCost { drains, shares }
    }

    /// The chance of arriving of each packet of `agent` that has a path.
    fn arrival_chances(self, agent: usize) -> Vec<f64> {
        let tree = self.hops(agent);
        let mut onward = vec![1.0; self.site.sensor_count() + self.site.sinks.len()];
        let mut chances = Vec::with_capacity(self.site.domain(agent).len());
        for hop in tree {
            let beyond = if self.passes(agent, hop.to) { onward[hop.to as usize] } else { 0.0 };
            onward[hop.from as usize] = self.mean_crossing(1.0, hop.chance).arrived * beyond;
            if self.site.domain(agent).contains(&(hop.from as usize)) {
                chances.push(onward[hop.from as usize]);
            }
        }
        chances
    }
}
