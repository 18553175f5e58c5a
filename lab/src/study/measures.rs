//! What a sweep measures in each game. docs/studies.md defines each measure.

use crate::yardsticks::{Offline, Optimum};
use serde::{Deserialize, Serialize};
use sinkward_coordinator::Plan;
use sinkward_coordinator::scenario::spelled;
use sinkward_coordinator::world::{GameResult, OutcomeKind};

#[derive(Clone, Copy, Debug)]
pub struct Measure {
    pub name: &'static str,
    /// With its unit, for charts.
    pub label: &'static str,
    pub is_per_agent: bool,
    pub pooling: Pooling,
    /// Where it has no value, this is why.
    pub absence: &'static str,
}

/// How a measure's values in the games of a cell become one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    Mean,
    /// A game counts towards it or does not.
    Share,
    /// The mean, unless any game was cut short.
    Lifetime,
    /// One sum over the games, divided by another.
    Ratio,
}

const fn of_game(name: &'static str, label: &'static str) -> Measure {
    Measure {
        name,
        label,
        is_per_agent: false,
        pooling: Pooling::Mean,
        absence: "a yardstick plays no rounds",
    }
}

const fn of_agent(name: &'static str, label: &'static str) -> Measure {
    Measure { is_per_agent: true, ..of_game(name, label) }
}

impl Measure {
    const fn pooled(self, pooling: Pooling) -> Self {
        Self { pooling, ..self }
    }

    const fn absent(self, absence: &'static str) -> Self {
        Self { absence, ..self }
    }
}

const fn share(measure: Measure) -> Measure {
    measure.pooled(Pooling::Share)
}

const NO_OPTIMUM: &str = "it needs the optimum, and so an unchanging medium without loss, radio batteries, an end at the first death, and at most 4 agents";
const NO_PACKETS: &str = "this game has no packets";

pub const MEASURES: &[Measure] = &[
    share(of_game("cooperative", "Cooperative outcomes (share of games)")),
    share(of_game("defective", "Defective outcomes (share of games)")),
    share(of_game("other", "Other outcomes (share of games)")),
    share(of_game("final_cooperative", "Cooperative last move (share of games)")),
    share(of_game("final_defective", "Defective last move (share of games)")),
    of_game("rounds", "Episode length (rounds)"),
    of_game("total_utility", "Total utility (reward units)"),
    of_game("surplus", "Surplus over all-DD (reward units)").absent(NO_OPTIMUM),
    of_game("possible_surplus", "Optimum's surplus (reward units)").absent(NO_OPTIMUM),
    of_game("surplus_captured", "Surplus captured (share of optimum's)")
        .pooled(Pooling::Ratio)
        .absent(NO_OPTIMUM),
    of_game("utility_gap", "Gap between utilities (reward units)"),
    of_game("fairness", "Fairness (Jain's index)").absent("no agent had a utility above 0"),
    of_game("training_rounds", "Training or search (rounds)"),
    of_game("rounds_to_strategy", "Time to reach a strategy (rounds)"),
    of_game("recovery_rounds", "Recovery after faults (rounds)")
        .absent("play recovered from no fault"),
    of_agent("utility", "Utility (reward units)"),
    of_agent("discounted_payoff", "Discounted payoff (reward units)"),
    of_agent("delivery_ratio", "Delivery ratio (share of packets)").absent(NO_PACKETS),
    of_agent("energy_j", "Energy spent (J)").absent(NO_PACKETS),
    share(of_agent("no_worse_than_alone", "No worse than all-DD (share of games)"))
        .absent(NO_OPTIMUM),
    of_agent("full_delivery_share", "Utility (share of a lifetime of full delivery)")
        .absent("it needs the optimum, and packets that all-AF delivers"),
    of_agent("fallback_share", "Fallback rounds (share)"),
    of_agent("skipped_share", "Skipped updates (share)"),
    of_agent("messages_sent", "Sent to peers (messages)"),
    of_agent("bytes_sent", "Sent to peers (bytes)"),
    of_game("lifetime_seconds", "Lifetime (s)")
        .pooled(Pooling::Lifetime)
        .absent("not every episode was a whole lifetime"),
    share(of_game("cut_short", "Episodes cut short (share of games)"))
        .absent("an episode here is no lifetime"),
    share(of_game("all_defect_cut_short", "All-DD cut short (share of games)"))
        .absent("no all-DD lifetime is compared here"),
];

/// The measures of a part of format 1, which did not name them. The last ten are per agent.
const FORMAT_1_MEASURES: &str = "cooperative defective other final_cooperative final_defective rounds \
    total_utility surplus possible_surplus surplus_captured utility_gap fairness training_rounds \
    rounds_to_strategy recovery_rounds utility discounted_payoff delivery_ratio energy_j \
    no_worse_than_alone full_delivery_share fallback_share skipped_share messages_sent bytes_sent";

/// The order of a stored record's values: each measure's name, and whether it is per agent.
pub(super) type Order = Vec<(String, bool)>;

pub(super) fn order() -> Order {
    MEASURES.iter().map(|measure| (measure.name.into(), measure.is_per_agent)).collect()
}

pub(super) fn order_of_format_1() -> Order {
    FORMAT_1_MEASURES
        .split_whitespace()
        .enumerate()
        .map(|(index, name)| (name.into(), index >= 15))
        .collect()
}

/// One game's measures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub game: u32,
    pub digest: Option<u64>,
    pub outcome: String,
    pub joint_action: String,
    /// By measure: one value for the game or one for each agent. NaN where there is none.
    values: Vec<f64>,
    agents: usize,
}

impl Record {
    fn blank(game: u32, agents: usize) -> Self {
        Self {
            game,
            digest: None,
            outcome: String::new(),
            joint_action: String::new(),
            values: vec![f64::NAN; Self::start(MEASURES.len(), agents)],
            agents,
        }
    }

    fn start(measure: usize, agents: usize) -> usize {
        MEASURES[..measure]
            .iter()
            .map(|measure| if measure.is_per_agent { agents } else { 1 })
            .sum()
    }

    pub fn fits(&self, agents: usize) -> bool {
        self.agents == agents && self.values.len() == Self::start(MEASURES.len(), agents)
    }

    /// A stored record of this many agents, with its values put in this build's order.
    pub fn reordered(mut self, stored: &Order, agents: usize) -> Option<Self> {
        let values = std::mem::replace(&mut self.values, Self::blank(0, agents).values);
        let mut rest = &values[..];
        for (name, is_per_agent) in stored {
            let own = rest.split_off(..if *is_per_agent { agents } else { 1 })?;
            if self.agents == agents
                && MEASURES
                    .iter()
                    .any(|measure| (measure.name, measure.is_per_agent) == (name, *is_per_agent))
            {
                self.set(name, own.iter().copied().map(Some));
            }
        }
        (rest.is_empty() && self.agents == agents).then_some(self)
    }

    /// Corrects what can be told to be wrong from a record of release 0.1 alone.
    pub fn mend_format_1(&mut self) {
        if self.named("delivery_ratio", 0).is_some() && self.named("rounds", 0) == Some(100_000.0) {
            self.set_one("cut_short", 1.0);
        }
        self.set(
            "possible_surplus",
            [self.named("possible_surplus", 0).map(|surplus| surplus.max(0.0))],
        );
    }

    /// By measure: one value for the game or one for each agent. NaN where there is none.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// A measure, by its place in [`MEASURES`]. `agent` matters only if it is per agent.
    pub fn get(&self, measure: usize, agent: usize) -> Option<f64> {
        let offset = if MEASURES[measure].is_per_agent { agent } else { 0 };
        Some(self.values[Self::start(measure, self.agents) + offset])
            .filter(|value| !value.is_nan())
    }

    pub fn named(&self, name: &str, agent: usize) -> Option<f64> {
        self.get(MEASURES.iter().position(|measure| measure.name == name)?, agent)
    }

    /// Whether two games came out alike.
    pub fn is_like(&self, other: &Self) -> bool {
        self.values.iter().zip(&other.values).all(|(one, other)| one.to_bits() == other.to_bits())
    }

    fn set(&mut self, name: &str, values: impl IntoIterator<Item = Option<f64>>) {
        let start = MEASURES
            .iter()
            .position(|measure| measure.name == name)
            .map(|measure| Self::start(measure, self.agents));
        debug_assert!(start.is_some(), "{name} is no measure");
        self.values
            .iter_mut()
            .skip(start.unwrap_or(usize::MAX))
            .zip(values)
            .for_each(|(slot, value)| *slot = value.unwrap_or(f64::NAN));
    }

    fn set_one(&mut self, name: &str, value: f64) {
        self.set(name, [Some(value)]);
    }

    pub fn of_play(result: &GameResult, plan: &Plan, bounds: Option<&Bounds>) -> Self {
        let (mut record, agents) =
            (Self::blank(result.game, result.agents.len()), || result.agents.iter());
        (record.digest, record.outcome, record.joint_action) =
            (Some(result.digest), spelled(result.outcome), plan.joint_name(&result.joint_action));
        for kind in [OutcomeKind::Cooperative, OutcomeKind::Defective, OutcomeKind::Other] {
            record.set_one(&spelled(kind), (result.outcome == kind).into());
        }
        record.set_one(
            "final_cooperative",
            (result.final_outcome == OutcomeKind::Cooperative).into(),
        );
        record.set_one("final_defective", (result.final_outcome == OutcomeKind::Defective).into());
        record.set_length(result.rounds.into(), result.cut_short, plan);
        record.set(
            "all_defect_cut_short",
            [result.all_defect_cut_short.filter(|_| plan.length.is_lifetime).map(f64::from)],
        );
        record.set_one("training_rounds", result.training_rounds as f64);
        record.set_one("rounds_to_strategy", result.rounds_to_strategy as f64);
        record.set("recovery_rounds", [result.recoveries.mean_rounds()]);
        record.set("discounted_payoff", agents().map(|agent| Some(agent.discounted_payoff)));
        record.set("delivery_ratio", agents().map(|agent| agent.delivery_ratio));
        record.set("energy_j", agents().map(|agent| agent.energy_j));
        record.set(
            "fallback_share",
            agents().map(|agent| {
                Some(agent.diagnostics.fallback_rounds as f64 / f64::from(result.rounds))
            }),
        );
        record.set(
            "skipped_share",
            agents().map(|agent| {
                Some(agent.diagnostics.updates_skipped as f64 / f64::from(result.rounds))
            }),
        );
        record.set("messages_sent", agents().map(|agent| Some(agent.traffic.messages as f64)));
        record.set("bytes_sent", agents().map(|agent| Some(agent.traffic.bytes as f64)));
        record.set_utilities(&agents().map(|agent| agent.utility).collect::<Vec<_>>(), bounds);
        record
    }

    pub fn of_yardstick(game: u32, choice: &Offline, plan: &Plan, bounds: Option<&Bounds>) -> Self {
        let mut record = Self::blank(game, choice.utility.len());
        let shares = [
            choice.cooperative,
            choice.defective,
            (1.0 - choice.cooperative - choice.defective).max(0.0),
        ];
        for (kind, share) in [OutcomeKind::Cooperative, OutcomeKind::Defective, OutcomeKind::Other]
            .into_iter()
            .zip(shares)
        {
            record.set_one(&spelled(kind), share);
            if share > 0.5 {
                record.outcome = spelled(kind);
            }
        }
        let name = |strategy: &Vec<(String, f64)>| {
            if strategy.len() == 1 { strategy[0].0.clone() } else { "mixed".into() }
        };
        record.joint_action = choice.strategies.iter().map(name).collect::<Vec<_>>().join("/");
        record.set_length(choice.rounds, choice.cut_short, plan);
        record.set_one("training_rounds", choice.cost_rounds as f64);
        record.set_one("rounds_to_strategy", choice.cost_rounds as f64);
        record.set(
            "delivery_ratio",
            choice.delivery_ratio.iter().map(|&ratio| plan.site().map(|_| ratio)),
        );
        record.set("energy_j", choice.energy_j.iter().map(|&joules| plan.site().map(|_| joules)));
        record.set_utilities(&choice.utility, bounds);
        record
    }

    pub fn set_length(&mut self, rounds: f64, is_cut_short: bool, plan: &Plan) {
        self.set_one("rounds", rounds);
        self.set("cut_short", [plan.length.is_lifetime.then_some(is_cut_short.into())]);
        self.set("lifetime_seconds", [plan.lifetime_seconds(rounds, is_cut_short)]);
    }

    pub fn set_utilities(&mut self, utilities: &[f64], bounds: Option<&Bounds>) {
        let ((low, high), total) = (
            sinkward_agent::stage::extremes(utilities.iter().copied()),
            utilities.iter().sum::<f64>(),
        );
        let gains = || utilities.iter().map(|utility| utility.max(0.0));
        let sum: f64 = gains().sum();
        self.set("utility", utilities.iter().copied().map(Some));
        self.set_one("total_utility", total);
        self.set_one("utility_gap", high - low);
        self.set_one(
            "fairness",
            sum * sum / (utilities.len() as f64 * gains().map(|gain| gain * gain).sum::<f64>()),
        );
        let Some(Bounds { optimum, round_gains, full_delivery, all_defect_cut_short }) = bounds
        else {
            return;
        };
        self.set("all_defect_cut_short", [all_defect_cut_short.map(f64::from)]);
        let alone = &optimum.all_defect_utility;
        self.set_one("surplus", total - alone.iter().sum::<f64>());
        self.set_one(
            "possible_surplus",
            optimum.utility.iter().sum::<f64>() - alone.iter().sum::<f64>(),
        );
        let each = || utilities.iter().enumerate();
        self.set(
            "no_worse_than_alone",
            each().map(|(agent, utility)| {
                Some((*utility >= alone[agent] - round_gains[agent]).into())
            }),
        );
        self.set(
            "full_delivery_share",
            each().map(|(agent, utility)| {
                full_delivery.get(agent).filter(|full| **full > 0.0).map(|full| utility / full)
            }),
        );
    }
}

/// What a steady game's utilities are held against.
pub(super) struct Bounds {
    pub optimum: Optimum,
    /// By agent: its best reward in one round.
    pub round_gains: Vec<f64>,
    /// By agent: its utility if all forward for a lifetime. Empty in games without packets.
    pub full_delivery: Vec<f64>,
    /// None where an episode is no lifetime.
    pub all_defect_cut_short: Option<bool>,
}
