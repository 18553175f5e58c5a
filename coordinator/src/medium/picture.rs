//! A network as people look at it. Taking a picture changes nothing that a result depends on.

use super::{ForwardingMask, Network};
use serde::{Deserialize, Serialize};
use sinkward_protocol::AgentId;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Picture {
    /// False if a trace gave no positions, and the nodes are drawn on a circle.
    pub has_positions: bool,
    /// Sensors, then sinks.
    pub nodes: Vec<PictureNode>,
    pub hops: Vec<PictureHop>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PictureNode {
    pub id: String,
    /// None for a sink.
    pub agent: Option<AgentId>,
    pub x: f32,
    pub y: f32,
    /// A share of its capacity.
    pub charge: f32,
    pub is_up: bool,
}

/// One domain's mean traffic on one hop, in packets a round.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PictureHop {
    pub agent: AgentId,
    pub from: u32,
    pub to: u32,
    pub packets: f32,
    /// Those lost on the way or dropped by the receiver.
    pub dropped: f32,
}

impl Network {
    /// The field now, with the traffic of a joint action.
    pub fn picture(&mut self, actions: &[u8]) -> Picture {
        let charges = self.charges().to_vec();
        let mask = ForwardingMask::of(actions);
        let (site, field, flow) =
            (&self.site, &self.field, self.topology.routing(&self.site, &mask));
        let nodes = self.positions().iter().enumerate().map(|(place, position)| PictureNode {
            id: field.id(site, place),
            agent: site.owners.get(place).copied(),
            x: position[0] as f32,
            y: position[1] as f32,
            charge: charges
                .get(place)
                .map_or(1.0, |&charge| charge.max(0) as f32 / field.capacities[place] as f32),
            is_up: self.topology.is_up.get(place).is_none_or(|&is_up| is_up),
        });
        let (mut hops, mut held) = (Vec::new(), vec![0.0; field.positions.len()]);
        for agent in 0..site.agents() {
            let cross = |packets, chance| flow.mean_crossing(packets, chance);
            flow.carry(agent, &mut held, cross, |hop, crossing, is_kept| {
                let dropped = crossing.packets - if is_kept { crossing.arrived } else { 0.0 };
                hops.push(PictureHop {
                    agent: agent as AgentId,
                    from: hop.from,
                    to: hop.to,
                    packets: crossing.packets as f32,
                    dropped: dropped as f32,
                });
            });
        }
        Picture { has_positions: site.has_positions, nodes: nodes.collect(), hops }
    }
}
