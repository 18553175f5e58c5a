//! The packet forwarding game's world: where sensors stand, which links they have, how packets
//! are routed over them, and what that takes from batteries.
//!
//! Energy is counted in whole picojoules, so sums are exact in any order and ties between routes
//! break alike on every machine.

mod batteries;
mod field;
mod flow;
mod gain;
mod impairment;
mod links;
mod markov;
mod motion;
mod neighbours;
mod network;
mod picture;
mod routes;
mod site;

pub use field::Field;
pub use flow::{DomainTotals, ForwardingMask, RoundCost};
pub(crate) use gain::Weights;
pub use impairment::{RadioFault, Target};
pub(crate) use markov::default_chains;
pub use network::{Network, NetworkState};
pub use picture::Picture;
pub use site::{ACTIONS, Site};
pub(crate) use site::{Harvest, Movement, Node, Slot};

/// Metres along x, y and z.
pub type Point = [f64; 3];
pub type Picojoules = i64;

pub const MAX_COORDINATE: f64 = 1e9;
/// The largest battery.
pub const MAX_JOULES: f64 = 1e6;
/// What one round can take from one sensor at most. It empties any battery and overflows nothing.
const MAX_DRAIN: f64 = 2.0 * MAX_JOULES * 1e12;

pub fn picojoules(joules: f64) -> Picojoules {
    (joules * 1e12 + 0.5).min(MAX_DRAIN) as Picojoules
}

pub fn joules(picojoules: Picojoules) -> f64 {
    picojoules as f64 / 1e12
}

#[inline]
pub fn squared_distance(one: Point, other: Point) -> f64 {
    let [x, y, z] = [one[0] - other[0], one[1] - other[1], one[2] - other[2]];
    x * x + y * y + z * z
}
