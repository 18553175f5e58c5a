//! summary.json: what a run is, whether it is complete, and what it came to.

use super::folder::SUMMARY;
use crate::scenario::EndRule;
use crate::world::{AgentResult, FaultReport, GameResult, Mishaps, OutcomeKind, Recoveries};
use crate::{Plan, World};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_base::curve::Moments;
use sinkward_base::{VERSION, bad_input, files};
use std::path::Path;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub format: u32,
    pub complete: bool,
    /// The build that began the run.
    pub version: String,
    /// Tells this run from every other, in hexadecimal.
    pub run: String,
    pub scenario_fingerprint: String,
    pub games: u32,
    pub episodes: u32,
    pub digest: Option<String>,
    pub game_rounds: u64,
    /// From the first round to the last, without setting up or waiting for absent parties.
    pub play_seconds: f64,
    pub checkpoints: u64,
    pub checkpoint_seconds: f64,
    /// Rounds played again after real failures, and the first thousand of those failures.
    pub rounds_redone: u64,
    pub interruptions: Vec<Interruption>,
    pub results: Option<Results>,
}

/// A real failure, or a stop.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interruption {
    pub cause: String,
    /// The round of the run at which play went on.
    pub resumed_at: u64,
    pub rounds_redone: u64,
}

/// Means over the games of their reported episodes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub rounds: f64,
    pub all_defect_rounds: Option<f64>,
    /// The games that `max_rounds` ended before their end of life.
    pub cut_short: usize,
    pub cooperative: f64,
    pub defective: f64,
    pub other: f64,
    pub agents: Vec<AgentSummary>,
    pub faults: Vec<FaultReport>,
    /// Over all games and episodes.
    pub recoveries: Recoveries,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentSummary {
    pub name: String,
    pub learner: String,
    /// Each action and its share of the rounds.
    pub actions: Vec<(String, f64)>,
    pub utility: f64,
    pub discounted_payoff: f64,
    pub all_defect_utility: Option<f64>,
    pub delivery_ratio: Option<f64>,
    pub energy_j: Option<f64>,
    pub sensors: Option<f64>,
    pub reach_alone: Option<f64>,
    pub reach_together: Option<f64>,
    /// Totals over all games and episodes.
    pub mishaps: Mishaps,
    pub messages_sent: u64,
    pub bytes_sent: u64,
}

impl Summary {
    pub fn new(plan: &Plan, run: u64, scenario_fingerprint: String) -> Self {
        Self {
            format: FORMAT,
            complete: false,
            version: VERSION.into(),
            run: format!("{run:016x}"),
            scenario_fingerprint,
            games: plan.scenario.games,
            episodes: plan.scenario.episodes,
            digest: None,
            game_rounds: 0,
            play_seconds: 0.0,
            checkpoints: 0,
            checkpoint_seconds: 0.0,
            rounds_redone: 0,
            interruptions: Vec::new(),
            results: None,
        }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(SUMMARY);
        if !path.exists() {
            return Err(bad_input!(
                "{} is not a run's folder: it has no {SUMMARY}; check the path",
                folder.display()
            ));
        }
        Self::parse(&path.display().to_string(), &files::read_text(&path, 64 << 20)?)
    }

    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let damaged = |error| bad_input!("{name} is damaged: {error}");
        let value: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        if value["format"] != FORMAT {
            return Err(bad_input!(
                "{name} has format {} and this build reads {FORMAT}; use a newer Sinkward",
                value["format"]
            ));
        }
        serde_json::from_value(value).map_err(damaged)
    }

    pub fn run_id(&self) -> u64 {
        u64::from_str_radix(&self.run, 16).unwrap_or(0)
    }
}

impl Results {
    pub fn new(world: &World, games: &[GameResult]) -> Self {
        let mean = |value: &dyn Fn(&GameResult) -> Option<f64>| {
            games.iter().filter_map(value).collect::<Moments>().mean()
        };
        let plan = world.plan();
        let has_life = plan.site().is_some() && plan.scenario.end.when != EndRule::Horizon;
        let share = |kind| {
            games.iter().filter(|game| game.outcome == kind).count() as f64 / games.len() as f64
        };
        let agent = |(index, (role, profile)): (
            usize,
            (&sinkward_protocol::Role, &sinkward_protocol::Profile),
        )| {
            let own = || games.iter().map(|game| &game.agents[index]);
            let mean = |value: &dyn Fn(&AgentResult) -> Option<f64>| {
                mean(&|game| value(&game.agents[index]))
            };
            let sensors = |which: usize| mean(&|agent| Some(agent.sensors?[which] as f64));
            let played = |action: usize| {
                mean(&|agent| {
                    Some(
                        f64::from(agent.actions[action])
                            / f64::from(agent.actions.iter().sum::<u32>().max(1)),
                    )
                })
            };
            let mut mishaps = Mishaps::default();
            own().for_each(|agent| mishaps += agent.all_mishaps);
            AgentSummary {
                name: role.name.clone(),
                learner: profile.learner.clone(),
                actions: role
                    .actions
                    .iter()
                    .enumerate()
                    .map(|(action, name)| (name.clone(), played(action).unwrap_or(0.0)))
                    .collect(),
                utility: mean(&|agent| Some(agent.utility)).unwrap_or(0.0),
                discounted_payoff: mean(&|agent| Some(agent.discounted_payoff)).unwrap_or(0.0),
                all_defect_utility: mean(&|agent| agent.all_defect_utility),
                delivery_ratio: mean(&|agent| agent.delivery_ratio),
                energy_j: mean(&|agent| agent.energy_j),
                sensors: sensors(0),
                reach_alone: sensors(1),
                reach_together: sensors(2),
                mishaps,
                messages_sent: own()
                    .map(|agent| agent.traffic.messages)
                    .fold(0, u64::saturating_add),
                bytes_sent: own().map(|agent| agent.traffic.bytes).fold(0, u64::saturating_add),
            }
        };
        let total =
            |count: fn(&Recoveries) -> u64| games.iter().map(|game| count(&game.recoveries)).sum();
        Self {
            rounds: mean(&|game| Some(game.rounds.into())).unwrap_or(0.0),
            all_defect_rounds: mean(&|game| game.all_defect_rounds.map(f64::from)),
            cut_short: games
                .iter()
                .filter(|game| has_life && game.rounds >= plan.max_rounds)
                .count(),
            cooperative: share(OutcomeKind::Cooperative),
            defective: share(OutcomeKind::Defective),
            other: share(OutcomeKind::Other),
            agents: world
                .plan()
                .roles
                .iter()
                .zip(world.profiles())
                .enumerate()
                .map(agent)
                .collect(),
            faults: world.fault_reports(),
            recoveries: Recoveries {
                recovered: total(|r| r.recovered),
                rounds: total(|r| r.rounds),
                unrecovered: total(|r| r.unrecovered),
            },
        }
    }
}
