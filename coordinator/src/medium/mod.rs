//! Sensor networks: where sensors stand, which links they have, how packets
//! are routed over them, and what that takes from batteries.
//!
//! Energy is counted in whole picojoules, so sums are exact in any order and ties between routes
//! break alike on every machine.

mod batteries;
mod contract;
mod domains;
mod energy;
mod field;
mod impairment;
mod links;
mod markov;
mod motion;
mod neighbours;
mod network;
mod picture;
mod routes;
mod sections;
mod site;

pub use contract::{DomainTotals, RoundCost};
use contract::{ForwardingMask, Medium, NewMedium, Routing};
pub(crate) use domains::site;
pub use field::Field;
pub use impairment::{RadioFault, Target};
pub(crate) use markov::default_chains;
pub use network::Network;
pub use picture::Picture;
pub use sections::*;
pub use site::{ACTIONS, Site};
pub(crate) use site::{Harvest, Movement, Node, Slot};

/// The media that `radio.medium` can name.
const MEDIA: &[(&str, NewMedium)] = &[("energy", || Box::new(energy::EnergyMedium))];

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
