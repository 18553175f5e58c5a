//! The medium as the model words it, one packet at a time, with nothing cached or shared.

use sinkward_coordinator::medium::{Network, Point, squared_distance};

const RECEIVE: i64 = 12_500_000_000;

pub struct Plain {
    positions: Vec<Point>,
    owners: Vec<usize>,
    sinks: Vec<usize>,
    range: f64,
    pub charges: Vec<i64>,
}

impl Plain {
    pub fn like(network: &Network, range: f64) -> Self {
        let (site, field) = (network.site(), network.field());
        let agents = || 0..site.agents();
        Self {
            positions: field.positions.clone(),
            owners: agents().flat_map(|agent| site.domain(agent).map(move |_| agent)).collect(),
            sinks: agents().map(|agent| site.sink(agent)).collect(),
            range,
            charges: field.capacities.to_vec(),
        }
    }

    fn send(&self, from: usize, to: usize) -> Option<i64> {
        let squared = squared_distance(self.positions[from], self.positions[to]);
        (squared.sqrt() <= self.range)
            .then(|| (250_000.0 * (50e-9 + 10e-12 * squared) * 1e12).round() as i64)
    }

    /// Each usable sensor's next hop, by Bellman-Ford.
    fn next_hops(&self, agent: usize, asks: bool) -> Vec<Option<usize>> {
        let usable = || {
            (0..self.owners.len()).filter(|&sensor| {
                self.charges[sensor] > 0 && (asks || self.owners[sensor] == agent)
            })
        };
        let (mut costs, mut next) =
            (vec![None; self.positions.len()], vec![None; self.positions.len()]);
        costs[self.sinks[agent]] = Some(0);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (from, to) in usable()
                .flat_map(|from| usable().chain([self.sinks[agent]]).map(move |to| (from, to)))
            {
                let receive = if to == self.sinks[agent] { 0 } else { RECEIVE };
                let through =
                    costs[to].zip(self.send(from, to)).map(|(rest, send)| rest + send + receive);
                if through.is_some_and(|through| costs[from].is_none_or(|known| through < known)) {
                    (costs[from], next[from], has_changed) = (through, Some(to), true);
                }
            }
        }
        next
    }

    /// Each agent's packets delivered and reward.
    pub fn play(&mut self, actions: &[u8]) -> Vec<(u32, f64)> {
        let (mut spent, mut packets) = (vec![0; self.owners.len()], Vec::new());
        for (agent, action) in actions.iter().enumerate() {
            let (next, mut made, mut delivered) = (self.next_hops(agent, action & 2 != 0), 0, 0);
            for mut here in (0..self.owners.len())
                .filter(|&sensor| self.owners[sensor] == agent && self.charges[sensor] > 0)
            {
                made += 1;
                while let Some(there) = next[here] {
                    spent[here] += self.send(here, there).unwrap();
                    if there == self.sinks[agent] {
                        delivered += 1;
                        break;
                    }
                    spent[there] += RECEIVE;
                    if self.owners[there] != agent && actions[self.owners[there]] & 1 == 0 {
                        break;
                    }
                    here = there;
                }
            }
            packets.push((delivered, made));
        }
        self.charges.iter_mut().zip(&spent).for_each(|(charge, spent)| *charge -= spent);
        let cost = |agent| {
            spent
                .iter()
                .zip(&self.owners)
                .filter(|(_, owner)| **owner == agent)
                .map(|(spent, _)| spent)
                .sum::<i64>() as f64
                / 1e12
        };
        let gain = |delivered: u32, made| {
            if delivered == made { 100.0 * f64::from(delivered) } else { 0.0 }
        };
        packets
            .into_iter()
            .enumerate()
            .map(|(agent, (delivered, made))| (delivered, gain(delivered, made) - cost(agent)))
            .collect()
    }

    /// The level of a domain's lowest live battery.
    pub fn level(&self, agent: usize, levels: u16, capacity: i64) -> u16 {
        let live = self
            .charges
            .iter()
            .zip(&self.owners)
            .filter(|(charge, owner)| **owner == agent && **charge > 0);
        live.map(|(&charge, _)| {
            (u128::from(levels - 1) * charge as u128).div_ceil(capacity as u128)
        })
        .min()
        .unwrap_or(0) as u16
    }
}
