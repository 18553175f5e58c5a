//! Solving one stage game when each agent knows only its own payoffs.
//!
//! Payoffs are a slice over [`JointActions`](sinkward_protocol::JointActions).

mod lemke_howson;
mod maximin;
mod negotiation;
mod number;
mod selection;
mod tableau;

pub use lemke_howson::LemkeHowson;
pub use maximin::{Maximin, maximin};
pub use negotiation::{Agreement, Negotiation, Negotiator, Standing, agree};
pub use selection::{Ranks, Rule, rank};

/// The lowest and highest of some payoffs.
pub fn extremes(payoffs: impl IntoIterator<Item = f64>) -> (f64, f64) {
    payoffs.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), payoff| {
        (if payoff < low { payoff } else { low }, if payoff > high { payoff } else { high })
    })
}

/// The regret, as a share of the payoff range, that a floating-point answer may have.
const TOLERANCE: f64 = 1e-11;
