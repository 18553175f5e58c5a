//! Paths of least expected energy to each sink.

use super::links::Links;
use super::{Picojoules, Site};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// A sensor's next step towards a sink.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Hop {
    pub from: u32,
    pub to: u32,
    pub send: Picojoules,
    pub chance: f64,
}

/// The hops of every sensor that has a path, each after the hop that it leads to.
type Tree = Box<[Hop]>;

#[derive(PartialEq)]
pub(super) struct Routes {
    /// By sink, over all sensors.
    shared: Vec<Tree>,
    /// By agent, over its own.
    own: Vec<Tree>,
    /// Whether any hop can lose a packet.
    pub is_lossy: bool,
}

impl Routes {
    pub fn new(site: &Site, links: &Links) -> Self {
        Self::shared(site, links).with_own(site, links)
    }

    /// Only the routes of agents that ask.
    pub fn shared(site: &Site, links: &Links) -> Self {
        let sensors = 0..site.sensor_count();
        let shared = (sensors.end..links.places())
            .map(|sink| tree(site, links, sink, sensors.clone()))
            .collect();
        Self { shared, own: Vec::new(), is_lossy: false }
    }

    pub fn with_own(mut self, site: &Site, links: &Links) -> Self {
        self.own = (0..site.agents())
            .map(|agent| tree(site, links, site.sink(agent), site.domain(agent)))
            .collect();
        self.is_lossy = self.shared.iter().chain(&self.own).flatten().any(|hop| hop.chance < 1.0);
        self
    }

    /// The tree that an agent's packets follow.
    #[inline]
    pub fn of(&self, site: &Site, agent: usize, asks: bool) -> &[Hop] {
        if asks { &self.shared[site.sink_of[agent]] } else { &self.own[agent] }
    }

    pub fn reach_alone(&self, agent: usize) -> usize {
        self.own[agent].len()
    }

    pub fn reach_together(&self, site: &Site, agent: usize) -> usize {
        let domain = site.domain(agent);
        self.of(site, agent, true)
            .iter()
            .filter(|hop| domain.contains(&(hop.from as usize)))
            .count()
    }
}

/// Dijkstra's algorithm from the sink, over the sensors in `relays`. Of equal paths a sensor
/// takes the one whose next hop is nearest the sink in energy, and then first in the field.
fn tree(site: &Site, links: &Links, sink: usize, relays: Range<usize>) -> Tree {
    let receive = site.receive_cost();
    let mut costs = vec![u64::MAX; relays.len()];
    let mut best = vec![Hop { from: 0, to: 0, send: 0, chance: 0.0 }; relays.len()];
    let mut hops = Vec::with_capacity(relays.len());
    let mut queue = BinaryHeap::with_capacity(relays.len());
    queue.push(Reverse((0, sink as u32)));
    while let Some(Reverse((cost, to))) = queue.pop() {
        let receive =
            match (to as usize).checked_sub(relays.start).filter(|&index| index < costs.len()) {
                Some(index) if cost > costs[index] => continue,
                Some(index) => {
                    hops.push(best[index]);
                    receive
                }
                None => 0,
            };
        for link in links.to(to as usize) {
            let index = (link.from as usize).wrapping_sub(relays.start);
            let Some(known) = costs.get_mut(index) else { continue };
            // However many retries are allowed, a delivered packet takes 1/chance attempts.
            let attempt = link.send + receive;
            let step = if link.chance == 1.0 {
                attempt as u64
            } else {
                (attempt as f64 / link.chance) as u64
            };
            let total = cost.saturating_add(step).min(u64::MAX - 1);
            if total < *known {
                *known = total;
                best[index] = Hop { from: link.from, to, send: link.send, chance: link.chance };
                queue.push(Reverse((total, link.from)));
            }
        }
    }
    hops.into()
}
