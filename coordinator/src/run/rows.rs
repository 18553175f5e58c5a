//! results.csv: a row for each game and agent. docs/results.md explains the columns.

use crate::Plan;
use crate::world::{GameResult, OutcomeKind};
use serde::Serialize;
use sinkward_storage::sheet::Text;

#[derive(Serialize)]
pub struct ResultRow {
    game: u32,
    agent: Text,
    learner: Text,
    rounds: u32,
    utility: f64,
    discounted_payoff: f64,
    delivery_ratio: Option<f64>,
    energy_j: Option<f64>,
    outcome: OutcomeKind,
    final_outcome: OutcomeKind,
    joint_action: Text,
    all_defect_rounds: Option<u32>,
    all_defect_utility: Option<f64>,
    sensors: Option<usize>,
    reach_alone: Option<usize>,
    reach_together: Option<usize>,
    training_episodes: u32,
    training_rounds: u64,
    rounds_to_strategy: u64,
    fallback_share: f64,
    skipped_share: f64,
    messages_lost: u64,
    messages_late: u64,
    updates_skipped: u64,
    negotiations_failed: u64,
    absent_rounds: u64,
    recovery_rounds: Option<f64>,
    messages_sent: u64,
    bytes_sent: u64,
    cut_short: u8,
    all_defect_cut_short: Option<u8>,
    lifetime_seconds: Option<f64>,
}

impl ResultRow {
    /// The rows of one game, in which the agents played the named learners.
    pub fn of<'a>(
        game: &'a GameResult,
        plan: &'a Plan,
        learners: &'a [String],
    ) -> impl Iterator<Item = Self> + 'a {
        let share = |count: u64| count as f64 / f64::from(game.rounds.max(1));
        game.agents.iter().zip(plan.names()).zip(learners).map(move |((agent, name), learner)| {
            Self {
                game: game.game,
                agent: name.into(),
                learner: learner.as_str().into(),
                rounds: game.rounds,
                utility: agent.utility,
                discounted_payoff: agent.discounted_payoff,
                delivery_ratio: agent.delivery_ratio,
                energy_j: agent.energy_j,
                outcome: game.outcome,
                final_outcome: game.final_outcome,
                joint_action: Text(plan.joint_name(&game.joint_action)),
                all_defect_rounds: game.all_defect_rounds,
                all_defect_utility: agent.all_defect_utility,
                sensors: agent.sensors.map(|sensors| sensors[0]),
                reach_alone: agent.sensors.map(|sensors| sensors[1]),
                reach_together: agent.sensors.map(|sensors| sensors[2]),
                training_episodes: game.training_episodes,
                training_rounds: game.training_rounds,
                rounds_to_strategy: game.rounds_to_strategy,
                fallback_share: share(agent.diagnostics.fallback_rounds),
                skipped_share: share(agent.diagnostics.updates_skipped),
                messages_lost: agent.diagnostics.messages_lost,
                messages_late: agent.diagnostics.messages_late,
                updates_skipped: agent.diagnostics.updates_skipped,
                negotiations_failed: agent.diagnostics.negotiations_failed,
                absent_rounds: agent.diagnostics.absent_rounds,
                recovery_rounds: game.recoveries.mean_rounds(),
                messages_sent: agent.traffic.messages,
                bytes_sent: agent.traffic.bytes,
                cut_short: game.cut_short.into(),
                all_defect_cut_short: game.all_defect_cut_short.map(u8::from),
                lifetime_seconds: game.lifetime_seconds,
            }
        })
    }
}
