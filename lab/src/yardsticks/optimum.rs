//! The best that any schedule of joint actions can do: a linear program over their rounds.

use super::WholeGame;
use anyhow::{Context, Result, ensure};
use microlp::{ComparisonOp, OptimizationDirection, Problem};
use serde::{Deserialize, Serialize};

/// How far an answer may miss a constraint, or its proof of optimality, relative to their sizes.
const TOLERANCE: f64 = 1e-6;

/// The most total utility within every battery, with no agent below its all-defect utility.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Optimum {
    /// How long each joint action is played. Rounds may be split, and none overdraws a battery.
    pub rounds: Vec<f64>,
    pub utility: Vec<f64>,
    pub all_defect_utility: Vec<f64>,
}

/// `coefficients · x ≤ bound`, where x is each joint action's rounds in units of a long lifetime.
struct Row {
    coefficients: Vec<f64>,
    bound: f64,
}

impl Row {
    fn excess(&self, x: &[f64]) -> f64 {
        self.coefficients.iter().zip(x).map(|(coefficient, x)| coefficient * x).sum::<f64>()
            - self.bound
    }
}

impl WholeGame<'_> {
    /// None where the game is not steady.
    pub fn optimum(&self) -> Result<Option<Optimum>> {
        let Some(episodes) = self.episodes() else { return Ok(None) };
        let lifetimes: Vec<u32> = episodes.iter().map(super::Episode::rounds).collect();
        let defect =
            self.joints.index(&self.roles.iter().map(|role| role.defect).collect::<Vec<_>>());
        let rewards: Vec<Vec<f64>> =
            (0..self.roles.len()).map(|agent| self.rewards(agent)).collect();
        let unit = f64::from(lifetimes.iter().copied().min().unwrap_or(1));
        let scale =
            rewards.iter().flatten().fold(f64::MIN_POSITIVE, |most, reward| most.max(reward.abs()));
        let battery = |sensor: usize| {
            let share = |toll: &sinkward_coordinator::medium::Toll| {
                unit * toll.drains[sensor] as f64 / self.capacities[sensor] as f64
            };
            Row { coefficients: self.tolls.iter().map(share).collect(), bound: 1.0 }
        };
        let sensors = 0..self.capacities.len();

        let (all, horizon) =
            (vec![1.0; self.joints.len()], f64::from(self.length.max_rounds) / unit);
        let mut rows = vec![Row { coefficients: all, bound: horizon }];
        if self.capacities.is_empty() {
            // Without batteries nobody can end the game early.
            rows.push(Row { coefficients: vec![-1.0; self.joints.len()], bound: -horizon });
        }
        // All-defect's last round overdraws a battery, which no schedule here may. So that one
        // always exists, an agent's floor is what all-defect gives it without the overdraft.
        let within = sensors
            .clone()
            .map(|sensor| 1.0 / battery(sensor).coefficients[defect])
            .fold(horizon, f64::min);
        for rewards in &rewards {
            let floor = (rewards[defect] * within)
                .min(rewards[defect] * f64::from(lifetimes[defect]) / unit);
            rows.push(Row {
                coefficients: rewards.iter().map(|reward| -reward / scale).collect(),
                bound: -floor / scale,
            });
        }
        let objective: Vec<f64> = (0..self.joints.len())
            .map(|joint| rewards.iter().map(|rewards| rewards[joint] / scale).sum())
            .collect();

        // Only the sensors near a sink ever limit anything, so their rows are added as needed.
        let x = loop {
            let x =
                maximize(&objective, &rows).context("the linear program for the optimum failed")?;
            let worst = sensors
                .clone()
                .map(battery)
                .max_by(|one, other| one.excess(&x).total_cmp(&other.excess(&x)));
            match worst.filter(|row| row.excess(&x) > TOLERANCE) {
                Some(row) => rows.push(row),
                None => break x,
            }
        };
        let rounds: Vec<f64> = x.iter().map(|x| x * unit).collect();
        let utility = |rewards: &Vec<f64>| {
            let terms = || rewards.iter().zip(&rounds).map(|(reward, rounds)| reward * rounds);
            let sum: f64 = terms().sum();
            // Terms that cancel leave only their rounding.
            if sum.abs() < 1e-12 * terms().map(f64::abs).sum::<f64>() { 0.0 } else { sum }
        };
        Ok(Some(Optimum {
            utility: rewards.iter().map(utility).collect(),
            all_defect_utility: rewards
                .iter()
                .map(|rewards| rewards[defect] * f64::from(lifetimes[defect]))
                .collect(),
            rounds,
        }))
    }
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
