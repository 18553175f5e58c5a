//! The thesis's other battery: one high, medium, low chain for each domain.

use super::sections::Chain;
use sinkward_numbers::Stream;

pub(super) const HIGH: u8 = 2;
pub(super) const LOW: u8 = 0;

/// By action. Two domains that play one action then last about as long as with radio batteries
/// and 30 sensors each.
pub(crate) fn default_chains() -> [Chain; 4] {
    [0.0035, 0.0035, 0.0023, 0.006].map(|fall| Chain {
        high_to_medium: fall,
        high_to_low: 0.0,
        medium_to_low: fall,
    })
}

/// The chance that a battery falls in one round. A low one ends the episode for certain.
pub(super) fn chance_to_fall(state: u8, chain: &Chain) -> f64 {
    match state {
        HIGH => chain.high_to_medium + chain.high_to_low,
        LOW => 1.0,
        _ => chain.medium_to_low,
    }
}

/// The state after one round.
pub(super) fn next(state: u8, chain: &Chain, random: &mut Stream) -> u8 {
    let draw = random.unit();
    match state {
        HIGH if draw < chain.high_to_low => LOW,
        HIGH if draw < chain.high_to_low + chain.high_to_medium => HIGH - 1,
        HIGH => HIGH,
        _ if draw < chain.medium_to_low => LOW,
        _ => state,
    }
}
