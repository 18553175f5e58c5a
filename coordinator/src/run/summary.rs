//! summary.json: what a run is, whether it is complete, and what it came to.

use super::folder::SUMMARY;

use crate::world::{
    AgentResult, DiagnosticCounts, FaultReport, GameResult, OutcomeKind, Recoveries,
};
use crate::{Plan, World};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_numbers::curve::Moments;
use sinkward_numbers::figures::{duration, number};
use sinkward_settings::bad_input;
use sinkward_storage::VERSION;
use std::path::Path;

/// Format 2 added keys, which are empty or 0 when format 1 is read.
const FORMAT: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub format: u32,
    pub complete: bool,
    /// The build that began the run.
    pub version: String,
    /// Tells this run from every other, in hexadecimal.
    pub run: String,
    pub scenario_fingerprint: String,
    /// Where a run of `exec` learners began, so that their folders are found after a move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub began_in: Option<std::path::PathBuf>,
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
    /// None unless every game's episode was a whole lifetime.
    pub lifetime_seconds: Option<f64>,
    /// None if all-defect is cut short in any game.
    pub all_defect_rounds: Option<f64>,
    /// The games that a cap ended before their end of life, and those in which it so ends all-defect.
    pub cut_short: usize,
    #[serde(default)]
    pub all_defect_cut_short: usize,
    /// Why episodes are cut short here, in words.
    pub cut_short_because: Option<String>,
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
    #[serde(rename = "mishaps")]
    pub diagnostics: DiagnosticCounts,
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
            began_in: None,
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
        Self::parse(&path.display().to_string(), &sinkward_settings::read_text(&path, 64 << 20)?)
    }

    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let damaged = |error| bad_input!("{name} is damaged: {error}");
        let value: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        if !(1..=FORMAT).any(|format| value["format"] == format) {
            return Err(bad_input!(
                "{name} has format {} and this build reads up to {FORMAT}; use a newer Sinkward",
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
    /// How long the episodes lasted, in words that call only a whole lifetime one: a heading, and the rest.
    pub fn length(&self) -> (&'static str, String) {
        let rounds = format!("{} rounds", number(self.rounds));
        let (heading, mut text) = match self.lifetime_seconds {
            Some(seconds) => ("Lifetime", format!("{rounds} ({})", duration(seconds))),
            None => ("Played", rounds),
        };
        if let Some(rounds) = self.all_defect_rounds.filter(|_| self.agents[0].sensors.is_some()) {
            text += &format!(", against {} rounds with all-DD", number(rounds));
        }
        (heading, text)
    }

    /// A sentence for each kind of episode that was cut short.
    pub fn cuts(&self) -> Vec<String> {
        let cause = self.cut_short_because.as_deref().unwrap_or("it reached max_rounds");
        let cuts = [("Play", self.cut_short), ("All-DD", self.all_defect_cut_short)];
        let sentence = |(what, games): (&str, usize)| {
            format!(
                "{what} was cut short in {games} of the games, as {cause}, so it has no lifetime there."
            )
        };
        cuts.into_iter().filter(|(_, games)| *games > 0).map(sentence).collect()
    }

    pub fn new(world: &World, games: &[GameResult]) -> Self {
        let mean = |value: &dyn Fn(&GameResult) -> Option<f64>| {
            games.iter().filter_map(value).collect::<Moments>().mean()
        };
        // The games that are left would not be typical of all.
        let mean_of_all = |value: &dyn Fn(&GameResult) -> Option<f64>| {
            games.iter().map(value).collect::<Option<Moments>>()?.mean()
        };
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
                        agent.actions[action] as f64
                            / agent.actions.iter().sum::<u64>().max(1) as f64,
                    )
                })
            };
            let mut diagnostics = DiagnosticCounts::default();
            own().for_each(|agent| diagnostics += agent.all_diagnostics);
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
                diagnostics,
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
            lifetime_seconds: mean_of_all(&|game| game.lifetime_seconds),
            all_defect_rounds: mean_of_all(&|game| game.all_defect_rounds.map(f64::from)),
            cut_short: games.iter().filter(|game| game.cut_short).count(),
            all_defect_cut_short: games
                .iter()
                .filter(|game| game.all_defect_cut_short == Some(true))
                .count(),
            cut_short_because: Some(
                world
                    .plan()
                    .scenario
                    .max_rounds
                    .map_or("no end of life was coming".into(), |rounds| {
                        format!("max_rounds is {}", number(rounds.into()))
                    }),
            ),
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
