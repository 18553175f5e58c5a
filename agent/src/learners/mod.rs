//! The built-in learners, one a file, and the parts that several share.

mod exp3;
mod fixed;
mod grim;
mod joint_q;
mod level_q;
mod lewis;
mod liar;
mod m_qubed;
mod markov_search;
mod nash_q;
mod pact;
mod pareto_q;
mod q_learning;
mod q_table;
mod random;
mod reciprocity;
mod tit_for_tat;
mod two_phase;
mod wolf_phc;

pub use exp3::Exp3;
pub use fixed::Fixed;
pub use grim::Grim;
pub use lewis::Lewis;
pub use liar::Liar;
pub use m_qubed::MQubed;
pub use markov_search::MarkovSearch;
pub use nash_q::NashQ;
pub use pact::Pact;
pub use pareto_q::ParetoQ;
pub use q_learning::QLearning;
pub use random::Random;
pub use tit_for_tat::TitForTat;
pub use two_phase::TwoPhase;
pub use wolf_phc::WolfPhc;

use crate::Registry;
use crate::learner::TableEntry;
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::{JointActions, Setting};

impl Default for Registry {
    /// The built-in learners.
    fn default() -> Self {
        Self(Vec::new())
            .with::<Fixed>()
            .with::<Random>()
            .with::<TitForTat>()
            .with::<Grim>()
            .with::<Lewis>()
            .with::<NashQ>()
            .with::<ParetoQ>()
            .with::<Pact>()
            .with::<QLearning>()
            .with::<WolfPhc>()
            .with::<Exp3>()
            .with::<MQubed>()
            .with::<MarkovSearch>()
            .with::<TwoPhase>()
            .with::<Liar>()
            .with_entry(crate::exec::entry())
    }
}

/// The parameters of a learner that takes none.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParams {}

/// The discount of a learner for which neither it nor its agent gives one.
const DEFAULT_DISCOUNT: f64 = 0.99;
/// The thesis gives no β. This is that of Q-learners for which nobody gives one.
const DEFAULT_Q_DISCOUNT: f64 = 0.9;

/// What a learner discloses if it only acts.
const NOTHING: &str = "nothing";

/// The index of the largest value. Exact ties are broken at random.
#[inline]
fn best(values: &[f64], random: &mut Stream) -> usize {
    let (mut best, mut ties) = (0, 1);
    for (index, &value) in values.iter().enumerate().skip(1) {
        if value > values[best] {
            (best, ties) = (index, 1);
        } else if value == values[best] {
            ties += 1;
            best = if random.below(ties) == 0 { index } else { best };
        }
    }
    best
}

/// One of the legal actions, drawn uniformly.
fn any_of(legal: sinkward_protocol::ActionSet, random: &mut Stream) -> usize {
    legal.iter().nth(random.below(legal.iter().count())).unwrap_or(0)
}

/// The actions of a game in which a domain may ask for help and give it.
const RELAY_ACTIONS: [&str; 4] = ["DD", "DF", "AD", "AF"];

/// Where a reward stands between the lowest and the highest expected one, which are 0 and 1. On
/// lossy links a real reward may lie outside them.
fn scaled(reward: f64, (low, high): (f64, f64)) -> f64 {
    if high > low { (reward - low) / (high - low) } else { 0.0 }
}

/// Each joint action's name, such as `AF/DD`.
fn joint_names(setting: &Setting, joints: &JointActions) -> Vec<String> {
    let name = |joint| {
        let actions = joints.actions(joint).iter().zip(&setting.roles);
        actions
            .map(|(&action, role)| &*role.actions[usize::from(action)])
            .collect::<Vec<_>>()
            .join("/")
    };
    (0..joints.len()).map(name).collect()
}

/// Values by name, for a learner's beliefs.
fn named(names: &[String], values: &[f64]) -> serde_json::Value {
    names.iter().cloned().zip(values.iter().copied()).collect()
}

/// One state's values, for a learner's table.
fn entries(state: &str, names: &[String], values: &[f64]) -> Vec<TableEntry> {
    let entry = |(action, &value): (&String, _)| TableEntry {
        state: state.into(),
        action: action.clone(),
        value,
    };
    names.iter().zip(values).map(entry).collect()
}
