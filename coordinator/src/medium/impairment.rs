//! What faults and deaths do to the link table.

use super::{Field, Point, Site, Slot};
use sinkward_settings::Problem;
use sinkward_settings::problem::find;

/// A sensor or sink that a fault names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Place(usize),
    /// A named node, whose place may differ between games.
    Node(u32),
}

impl Target {
    /// From a file's id, `AGENT:N` for an agent's Nth sensor, or `AGENT:sink`.
    pub fn named(site: &Site, id: &str) -> Result<Self, Problem> {
        if let Some(node) = site.nodes.iter().position(|node| node.id == id).map(|node| node as u32)
        {
            let is_used =
                site.slots().any(|slot| [Slot::Node(node), Slot::Dealt(node)].contains(slot));
            return if is_used {
                Ok(Self::Node(node))
            } else {
                Err(Problem::at("", format!("no agent has the node {id:?}; name one in play")))
            };
        }
        let Some((agent, which)) =
            id.rsplit_once(':').filter(|(agent, _)| site.names.iter().any(|name| name == agent))
        else {
            let first =
                site.names.iter().flat_map(|name| [format!("{name}:1"), format!("{name}:sink")]);
            let known: Vec<String> =
                site.nodes.iter().map(|node| node.id.clone()).chain(first).collect();
            return find("", "sensor or sink", id, &known).map(Self::Place);
        };
        let agent = find("", "agent", agent, &site.names)?;
        let domain = site.domain(agent);
        match which.parse::<usize>() {
            Ok(number) if (1..=domain.len()).contains(&number) => {
                Ok(Self::Place(domain.start + number - 1))
            }
            _ if which == "sink" => Ok(Self::Place(site.sink(agent))),
            _ => Err(Problem::at(
                "",
                format!(
                    "there is no sensor {id:?}; after the colon write 1 to {}, or sink",
                    domain.len()
                ),
            )),
        }
    }

    pub(super) fn place(self, field: &Field) -> Option<usize> {
        match self {
            Self::Place(place) => Some(place),
            Self::Node(node) => field.nodes.iter().position(|&here| here == Some(node)),
        }
    }
}

/// A fault in the radio medium.
#[derive(Clone, Debug, PartialEq)]
pub enum RadioFault {
    /// From the first to the second, and back unless it is one way.
    LinkCut {
        ends: [Target; 2],
        one_way: bool,
    },
    Down(Target),
    /// Receivers within the circle lose this share of what is sent to them.
    Jam {
        at: [f64; 2],
        radius: f64,
        rate: f64,
    },
    Loss(f64),
    PathLoss(f64),
}

pub(super) struct Impairment {
    /// By place: whether it sends, relays and receives at all.
    pub is_up: Vec<bool>,
    /// By place: the share of attempts to reach it that get through.
    reception: Vec<f64>,
    /// Receiver and sender, sorted.
    cuts: Vec<(u32, u32)>,
    pub path_loss: f64,
}

impl Impairment {
    pub fn none(site: &Site) -> Self {
        let places = site.slots().count();
        let reception = vec![1.0 - site.radio.loss; places];
        Self {
            is_up: vec![true; places],
            reception,
            cuts: Vec::new(),
            path_loss: site.radio.path_loss,
        }
    }

    pub fn add(&mut self, fault: &RadioFault, field: &Field, positions: &[Point]) {
        match *fault {
            RadioFault::LinkCut { ends, one_way } => {
                if let [Some(from), Some(to)] = ends.map(|end| Some(end.place(field)? as u32)) {
                    self.cuts.extend([(to, from), (from, to)].into_iter().take(if one_way {
                        1
                    } else {
                        2
                    }));
                    self.cuts.sort_unstable();
                }
            }
            RadioFault::Down(target) => {
                target.place(field).into_iter().for_each(|place| self.is_up[place] = false)
            }
            RadioFault::Jam { at: [x, y], radius, rate } => {
                for (reception, position) in self.reception.iter_mut().zip(positions) {
                    if super::squared_distance([x, y, position[2]], *position) <= radius * radius {
                        *reception *= 1.0 - rate;
                    }
                }
            }
            RadioFault::Loss(rate) => {
                self.reception.iter_mut().for_each(|reception| *reception *= 1.0 - rate)
            }
            RadioFault::PathLoss(exponent) => self.path_loss = exponent,
        }
    }

    /// The share of attempts on a link that the faults let through.
    #[inline]
    pub fn chance(&self, from: u32, to: u32) -> f64 {
        let is_cut = !self.cuts.is_empty() && self.cuts.binary_search(&(to, from)).is_ok();
        if self.is_up[from as usize] && self.is_up[to as usize] && !is_cut {
            self.reception[to as usize]
        } else {
            0.0
        }
    }
}
