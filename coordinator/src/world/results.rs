//! What finished games come to.

use super::replica::Replica;
use super::{DiagnosticCounts, OutcomeKind, Recoveries, SharedSettings, World};
use crate::fault::Fault;
use serde::{Deserialize, Serialize};
use sinkward_protocol::Traffic;
use sinkward_storage::sheet::Text;
use xxhash_rust::xxh3::Xxh3;

/// One game's reported episode, and some totals over all its episodes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameResult {
    pub game: u32,
    pub digest: u64,
    pub rounds: u32,
    /// Whether a cap ended the episode before its end of life. The rounds are then no lifetime.
    pub cut_short: bool,
    pub lifetime_seconds: Option<f64>,
    pub training_episodes: u32,
    pub training_rounds: u64,
    /// The most played joint action, its kind, and the kind of the very last.
    pub joint_action: Vec<u8>,
    pub outcome: OutcomeKind,
    pub final_outcome: OutcomeKind,
    /// Rounds, training included, before the most played joint action took hold.
    pub rounds_to_strategy: u64,
    /// None where all-defect is not compared, or is cut short.
    pub all_defect_rounds: Option<u32>,
    pub all_defect_cut_short: Option<bool>,
    pub recoveries: Recoveries,
    pub agents: Vec<AgentResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentResult {
    pub utility: f64,
    pub discounted_payoff: f64,
    pub all_defect_utility: Option<f64>,
    /// None in games without packets, as are the next two.
    pub delivery_ratio: Option<f64>,
    pub energy_j: Option<f64>,
    /// Its sensors: all, those that reach the sink alone, and those that do together.
    pub sensors: Option<[usize; 3]>,
    /// How often its deciders chose each action.
    pub actions: Vec<u64>,
    pub diagnostics: DiagnosticCounts,
    /// Over all episodes.
    pub all_diagnostics: DiagnosticCounts,
    pub traffic: Traffic,
}

/// What one fault did, over all games and episodes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultReport {
    /// From 1, in the order of the scenario.
    pub number: usize,
    pub fault: String,
    pub active_rounds: u64,
    pub took_effect: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CurveRow {
    pub episode: u32,
    pub last_episode: u32,
    pub agent: Text,
    pub samples: u64,
    pub utility: Option<f64>,
    pub utility_sd: Option<f64>,
    pub rounds: Option<f64>,
    pub cooperative_share: Option<f64>,
    /// The share of these episodes that a cap ended before their end of life.
    #[serde(default)]
    pub cut_short: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct TraceRow {
    pub game: u32,
    pub episode: u32,
    pub round: u32,
    pub agent: Text,
    pub action: Text,
    pub reward: f64,
    pub delivered: u32,
    pub made: u32,
    pub lowest_charge: Option<f64>,
    pub fault_active: u8,
}

/// A run's digest, from its games' in order.
pub fn digest(games: impl IntoIterator<Item = u64>) -> String {
    let mut hash = Xxh3::new();
    games.into_iter().for_each(|game| hash.update(&game.to_le_bytes()));
    format!("{:032x}", hash.digest128())
}

impl World {
    /// It covers every joint action and reward so far.
    pub fn digest(&self) -> String {
        digest(self.games.iter().map(|game| game.state.digest))
    }

    pub fn results(&mut self) -> Vec<GameResult> {
        self.games.iter_mut().map(|game| result(game, &self.shared)).collect()
    }

    pub fn fault_reports(&self) -> Vec<FaultReport> {
        let report = |(index, fault): (usize, &Fault)| {
            let histories = || self.games.iter().map(|game| game.state.faults.history(index));
            FaultReport {
                number: index + 1,
                fault: fault.spec.describe(),
                active_rounds: histories().map(|history| history.0).sum(),
                took_effect: histories().any(|history| history.1),
            }
        };
        self.shared.faults.iter().enumerate().map(report).collect()
    }

    /// Each agent's mean utility by episode, over the games.
    pub fn curve(&self) -> Vec<CurveRow> {
        let rows = self.recordings.curve.points().flat_map(|(episodes, point)| {
            self.shared.plan.names().zip(&point.utilities).map(move |(name, utility)| CurveRow {
                episode: *episodes.start(),
                last_episode: *episodes.end(),
                agent: name.into(),
                samples: utility.count(),
                utility: utility.mean(),
                utility_sd: utility.deviation(),
                rounds: point.rounds.mean(),
                cut_short: point.cut_short as f64 / utility.count() as f64,
                cooperative_share: utility
                    .mean()
                    .map(|_| point.cooperative as f64 / utility.count() as f64),
            })
        });
        rows.filter(|row| row.samples > 0).collect()
    }
}

fn result(game: &mut Replica, shared: &SharedSettings) -> GameResult {
    let (state, roles) = (&mut game.state, &shared.plan.roles);
    let (joint_action, since) =
        state.joints.most_played(state.round, roles).unwrap_or((state.joints.last.clone(), 0));
    let training_rounds = state.rounds_played.saturating_sub(state.round.into());
    // A radio fault may have been added since the outlook was taken.
    let all_defect =
        game.baselines.all_defect.as_ref().filter(|_| !shared.faults.iter().any(Fault::is_radio));
    let agents = state.agents.iter().enumerate().map(|(agent, totals)| {
        let (sums, mut all_diagnostics) = (&totals.episode, totals.earlier_diagnostics);
        all_diagnostics += sums.diagnostics;
        let site = shared.plan.site();
        AgentResult {
            utility: sums.utility,
            discounted_payoff: (1.0 - shared.discounts[agent]) * sums.discounted,
            all_defect_utility: all_defect.map(|baseline| baseline.utilities[agent]),
            delivery_ratio: site.map(|_| sums.delivered as f64 / sums.made.max(1) as f64),
            energy_j: site.map(|_| sums.joules),
            sensors: site
                .zip(game.baselines.reach.get(agent))
                .map(|(site, reach)| [site.domain(agent).len(), reach.0, reach.1]),
            actions: state.joints.own(agent, roles).into(),
            diagnostics: sums.diagnostics,
            all_diagnostics,
            traffic: totals.traffic,
        }
    });
    let cut_short = state.was_capped && shared.plan.length.is_lifetime;
    GameResult {
        cut_short,
        lifetime_seconds: shared.plan.lifetime_seconds(state.round.into(), cut_short),
        game: game.id,
        digest: state.digest,
        rounds: state.round,
        training_episodes: state.training_episodes,
        training_rounds,
        outcome: OutcomeKind::of(&joint_action, roles),
        final_outcome: OutcomeKind::of(&state.joints.last, roles),
        joint_action,
        rounds_to_strategy: training_rounds + u64::from(since),
        all_defect_rounds: all_defect
            .filter(|baseline| !baseline.is_cut_short)
            .map(|baseline| baseline.rounds),
        all_defect_cut_short: all_defect.map(|baseline| baseline.is_cut_short),
        recoveries: state.recovery.totals,
        agents: agents.collect(),
    }
}
