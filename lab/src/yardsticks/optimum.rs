//! The best that any schedule of joint actions can do: a linear program over their rounds.

use super::{Episode, WholeGame};
use anyhow::{Context, Result, ensure};
use microlp::{ComparisonOp, OptimizationDirection, Problem};
use serde::{Deserialize, Serialize};
use std::iter::repeat_n;

/// How far an answer may miss a constraint, or its proof of optimality, relative to their sizes.
const TOLERANCE: f64 = 1e-6;
/// All-defect meets each agent's floor exactly, and must not miss it by rounding.
const SLACK: f64 = 1e-13;

/// The most total utility within every battery, with no agent below its all-defect utility.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Optimum {
    /// How long each joint action is played. Rounds may be split, and only the last may overdraw
    /// a battery, as in play.
    pub rounds: Vec<f64>,
    /// Whether a cap ends it, and not a battery.
    pub cut_short: bool,
    pub utility: Vec<f64>,
    pub all_defect_utility: Vec<f64>,
}

/// `coefficients · x ≤ bound`. For each joint action, x has its rounds before the last, and then
/// its share of the last round, all in units of the shortest lifetime.
#[derive(Clone)]
struct Row {
    coefficients: Vec<f64>,
    bound: f64,
}

impl Row {
    fn new(
        before: impl IntoIterator<Item = f64>,
        last: impl IntoIterator<Item = f64>,
        bound: f64,
    ) -> Self {
        Self { coefficients: before.into_iter().chain(last).collect(), bound }
    }

    fn excess(&self, x: &[f64]) -> f64 {
        self.coefficients.iter().zip(x).map(|(coefficient, x)| coefficient * x).sum::<f64>()
            - self.bound
    }
}

impl WholeGame<'_> {
    /// None where the game is not steady, or where only some joint actions earn without end.
    pub fn optimum(&self) -> Result<Option<Optimum>> {
        let Some(episodes) = self.episodes() else { return Ok(None) };
        let Some(horizon) = self.horizon(&episodes) else { return Ok(None) };
        let defect =
            self.joints.index(&self.roles.iter().map(|role| role.defect).collect::<Vec<_>>());
        let rewards: Vec<Vec<f64>> =
            (0..self.roles.len()).map(|agent| self.rewards(agent)).collect();
        let alone = f64::from(episodes[defect].rounds());
        let all_defect_utility: Vec<f64> =
            rewards.iter().map(|rewards| rewards[defect] * alone).collect();
        let unit = f64::from(episodes.iter().map(Episode::rounds).min().unwrap_or(1));
        let scale =
            rewards.iter().flatten().fold(f64::MIN_POSITIVE, |most, reward| most.max(reward.abs()));
        let joints = self.joints.len();
        let all = |coefficient: f64| repeat_n(coefficient, joints);

        let mut rows = vec![
            Row::new(all(1.0), all(1.0), horizon / unit),
            Row::new(all(0.0), all(1.0), 1.0 / unit),
        ];
        if self.capacities.is_empty() {
            // Without batteries nobody can end the game early.
            rows.push(Row::new(all(-1.0), all(-1.0), -horizon / unit));
        }
        for (rewards, floor) in rewards.iter().zip(&all_defect_utility) {
            let losses = || rewards.iter().map(|reward| -reward / scale);
            rows.push(Row::new(losses(), losses(), -floor / unit / scale + SLACK));
        }
        let totals =
            || (0..joints).map(|joint| rewards.iter().map(|rewards| rewards[joint] / scale).sum());
        let objective: Vec<f64> = totals().chain(totals()).collect();
        let x = self
            .in_whole_rounds(&objective, rows, unit)
            .context("the linear program for the optimum failed")?;

        let mut rounds: Vec<f64> =
            (0..joints).map(|joint| (x[joint] + x[joints + joint]) * unit).collect();
        let mut utility: Vec<f64> =
            rewards.iter().map(|rewards| sum_of_products(rewards, &rounds)).collect();
        // All-defect is one of the schedules, so what falls short of it is rounding.
        let surplus: f64 =
            utility.iter().zip(&all_defect_utility).map(|(best, alone)| best - alone).sum();
        if surplus <= 10.0 * SLACK * unit * scale {
            (rounds, utility) = (vec![0.0; joints], all_defect_utility.clone());
            rounds[defect] = alone;
        }
        let cut_short = rounds.iter().sum::<f64>() > horizon - 0.5
            && episodes.iter().any(|episode| episode.is_cut_short);
        Ok(Some(Optimum { rounds, cut_short, utility, all_defect_utility }))
    }

    /// The most rounds that a schedule may have.
    fn horizon(&self, episodes: &[Episode]) -> Option<f64> {
        let earns_without_end = |(episode, cost): (&Episode, &super::ExpectedRound)| {
            episode.is_cut_short && cost.shares.iter().any(|share| share.reward != 0.0)
        };
        if self.length.check_every.is_none() || episodes.iter().all(|episode| episode.is_cut_short)
        {
            Some(self.length.rounds_without_end().into())
        } else if episodes.iter().zip(&self.costs).any(earns_without_end) {
            None
        } else {
            // No joint action can be played for longer than it lasts alone.
            Some(episodes.iter().map(|episode| f64::from(episode.rounds())).sum())
        }
    }

    /// The best schedule whose length is not between the two whole numbers nearest the best of all.
    /// Otherwise what is left in a battery would count as part of one more round, which no play gets.
    fn in_whole_rounds(
        &self,
        objective: &[f64],
        mut rows: Vec<Row>,
        unit: f64,
    ) -> Result<Vec<f64>> {
        let best = self.within_batteries(objective, &mut rows, unit)?;
        let joints = self.joints.len();
        let length = best[..joints].iter().sum::<f64>() * unit;
        if (length - length.round()).abs() < TOLERANCE {
            return Ok(best);
        }
        let mut branches = Vec::new();
        for (sign, length) in [(1.0, length.floor()), (-1.0, length.ceil())] {
            let mut rows = rows.clone();
            rows.push(Row::new(
                repeat_n(sign, joints),
                repeat_n(0.0, joints),
                sign * length / unit,
            ));
            match self.within_batteries(objective, &mut rows, unit) {
                Ok(x) => branches.push(x),
                Err(error) if matches!(error.downcast_ref(), Some(microlp::Error::Infeasible)) => {}
                // The first answer is a bound too.
                Err(_) => return Ok(best),
            }
        }
        let value = |x: &Vec<f64>| sum_of_products(objective, x);
        Ok(branches
            .into_iter()
            .max_by(|one, other| value(one).total_cmp(&value(other)))
            .unwrap_or(best))
    }

    /// Only the sensors near a sink ever limit anything, so their rows are added as needed.
    fn within_batteries(
        &self,
        objective: &[f64],
        rows: &mut Vec<Row>,
        unit: f64,
    ) -> Result<Vec<f64>> {
        let battery = |sensor: usize| {
            let share = |cost: &super::ExpectedRound| {
                unit * cost.drains[sensor] as f64 / self.capacities[sensor] as f64
            };
            Row::new(self.costs.iter().map(share), repeat_n(0.0, self.costs.len()), 1.0)
        };
        loop {
            let x = maximize(objective, rows)?;
            let excesses =
                (0..self.capacities.len()).map(|sensor| (battery(sensor).excess(&x), sensor));
            match excesses.max_by(|one, other| one.0.total_cmp(&other.0)) {
                Some((excess, sensor)) if excess > TOLERANCE => rows.push(battery(sensor)),
                _ => return Ok(x),
            }
        }
    }
}

fn sum_of_products(one: &[f64], other: &[f64]) -> f64 {
    let terms = || one.iter().zip(other).map(|(one, other)| one * other);
    let sum: f64 = terms().sum();
    // Terms that cancel leave only their rounding.
    if sum.abs() < 1e-12 * terms().map(f64::abs).sum::<f64>() { 0.0 } else { sum }
}

/// The solver does not promise optimality, so its answer is checked against its dual values.
fn maximize(objective: &[f64], rows: &[Row]) -> Result<Vec<f64>> {
    let mut problem = Problem::new(OptimizationDirection::Maximize);
    let variables: Vec<_> =
        objective.iter().map(|&gain| problem.add_var(gain, (0.0, f64::INFINITY))).collect();
    for row in rows {
        problem.add_constraint(
            variables.iter().copied().zip(row.coefficients.iter().copied()),
            ComparisonOp::Le,
            row.bound,
        );
    }
    let solution = problem.solve()?.into_solution().ok().context("it was interrupted")?;
    let x: Vec<f64> =
        variables.iter().map(|&variable| solution.var_value(variable).max(0.0)).collect();
    let prices: Vec<f64> = solution
        .duals()
        .context("it gave no dual values")?
        .iter()
        .map(|price| price.max(0.0))
        .collect();

    let value: f64 = objective.iter().zip(&x).map(|(gain, x)| gain * x).sum();
    let priced = |of: &dyn Fn(&Row) -> f64| {
        rows.iter().zip(&prices).map(|(row, price)| of(row) * price).sum::<f64>()
    };
    let covers_every_gain = objective
        .iter()
        .enumerate()
        .all(|(joint, gain)| priced(&|row| row.coefficients[joint]) >= gain - TOLERANCE);
    ensure!(rows.iter().all(|row| row.excess(&x) <= TOLERANCE), "its answer breaks a constraint");
    ensure!(
        covers_every_gain && priced(&|row| row.bound) - value <= TOLERANCE * (1.0 + value.abs()),
        "its answer is not proved optimal"
    );
    Ok(x)
}
