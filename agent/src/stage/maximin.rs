//! The most that an agent can guarantee itself when all the others act as one against it.

use super::number::Number;
use super::tableau::Tableau;
use super::{TOLERANCE, extremes};
use num_bigint::BigInt;
use serde::{Deserialize, Serialize};
use sinkward_protocol::JointActions;

/// A security strategy and the expected payoff that it guarantees.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Maximin {
    pub strategy: Vec<f64>,
    pub value: f64,
}

impl Maximin {
    /// The first pure strategy with the best of these worst payoffs.
    pub fn pure(worst: &[f64]) -> Self {
        let value = extremes(worst.iter().copied()).1;
        let safest = worst.iter().position(|&payoff| payoff == value).unwrap_or(0);
        Self {
            strategy: (0..worst.len()).map(|action| f64::from(action == safest)).collect(),
            value,
        }
    }
}

/// The maximin strategy of `agent`: the first pure one if any is optimal. The error, when floating
/// point fails and exact arithmetic would take more than about ten seconds, is the best pure
/// strategy, which still guarantees its value.
pub fn maximin(joints: &JointActions, agent: usize, payoffs: &[f64]) -> Result<Maximin, Maximin> {
    let actions = joints.counts()[agent];
    // A row for each joint action of the others, with this agent's payoff for each own action.
    let others = (0..joints.len()).filter(|&joint| joints.actions(joint)[agent] == 0);
    let mut matrix = Vec::with_capacity(joints.len());
    others.for_each(|joint| matrix.extend(joints.deviations(joint, agent).map(|j| payoffs[j])));

    let worst = |action| extremes(matrix.iter().skip(action).step_by(actions).copied()).0;
    let pure = Maximin::pure(&(0..actions).map(worst).collect::<Vec<_>>());
    let ceiling = extremes(matrix.chunks(actions).map(|row| extremes(row.iter().copied()).1)).0;
    if pure.value == ceiling {
        return Ok(pure);
    }
    match program::<f64>(&matrix, actions).or_else(|| program::<BigInt>(&matrix, actions)) {
        Some(mixed) if mixed.value > pure.value => Ok(mixed),
        Some(_) => Ok(pure),
        None => Err(pure),
    }
}

/// Solves the linear program, and accepts the answer only if its dual proves it optimal.
fn program<N: Number>(matrix: &[f64], actions: usize) -> Option<Maximin> {
    let others = matrix.len() / actions;
    let mut tableau = Tableau::<N>::default();
    tableau.reset(matrix.iter().map(|payoff| -payoff), actions..actions + others, 0..actions);
    if !tableau.maximize() {
        return None;
    }
    let (mut strategy, mut attack) = (vec![0.0; actions], vec![0.0; others]);
    tableau.strategy(0..actions, &mut strategy);
    tableau.dual_strategy(&mut attack);

    let (low, high) = extremes(matrix.iter().copied());
    let mean = |payoffs: &mut dyn Iterator<Item = &f64>, weights: &[f64]| -> f64 {
        payoffs.zip(weights).map(|(payoff, weight)| (payoff - low) * weight).sum()
    };
    let guaranteed = extremes(matrix.chunks(actions).map(|row| mean(&mut row.iter(), &strategy))).0;
    let against = |action| mean(&mut matrix.iter().skip(action).step_by(actions), &attack);
    let conceded = extremes((0..actions).map(against)).1;
    let is_proved =
        [&strategy, &attack].iter().all(|each| super::lemke_howson::is_distribution(each))
            && conceded - guaranteed <= TOLERANCE * (high - low);
    is_proved.then_some(Maximin { strategy, value: low + guaranteed })
}
