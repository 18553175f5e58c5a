//! The thesis's offline search: play every profile of strategies for a lifetime, then apply the
//! learners' selection to the utilities.

use super::AgentRound;
use super::{Episode, WholeGame, Yardstick};
use serde::{Deserialize, Serialize};
use sinkward_agent::stage::{Rule, agree};
use sinkward_coordinator::world::OutcomeKind;
use sinkward_protocol::{AgentSet, JointActions, MAX_JOINT_ACTIONS};

/// What an offline search chooses. Where that is mixed, the figures are expected values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offline {
    /// By agent: each strategy that it may play, and its probability. A reactive strategy is the
    /// action after a successful round and in the first, then the action after a failed one.
    pub strategies: Vec<Vec<(String, f64)>>,
    pub utility: Vec<f64>,
    pub delivery_ratio: Vec<f64>,
    pub energy_j: Vec<f64>,
    pub rounds: f64,
    /// Whether a cap may end it before a battery is empty.
    pub cut_short: bool,
    /// The chances that the most played joint action is all-cooperate, and all-defect.
    pub cooperative: f64,
    pub defective: f64,
    /// The rounds that the search plays.
    pub cost_rounds: u64,
}

impl WholeGame<'_> {
    /// None where the game is not steady, or has no such strategies or too many profiles of them.
    pub fn offline(&self, yardstick: Yardstick) -> Option<Offline> {
        let is_reactive = matches!(yardstick, Yardstick::ReactiveNash | Yardstick::ReactivePareto);
        let rule = if matches!(yardstick, Yardstick::OfflineNash | Yardstick::ReactiveNash) {
            Rule::Nash
        } else {
            Rule::Pareto
        };
        if !self.is_steady
            || (is_reactive
                && (self.sensors.is_empty() || self.joints.len().pow(2) > MAX_JOINT_ACTIONS))
        {
            return None;
        }
        let profiles = JointActions::new(
            self.joints
                .counts()
                .iter()
                .map(|count| count.pow(1 + u32::from(is_reactive)))
                .collect(),
        );
        let life = |profile| {
            if is_reactive {
                self.reactive_life(profiles.actions(profile))
            } else {
                self.life(&[], &[profile])
            }
        };
        let lives: Vec<_> = (0..profiles.len()).map(life).collect();

        let table =
            |measure: &dyn Fn(&Episode) -> f64| lives.iter().map(measure).collect::<Vec<_>>();
        let total = |life: &Episode, agent: usize, of: fn(&AgentRound) -> f64| -> f64 {
            life.played
                .iter()
                .map(|&(joint, rounds)| f64::from(rounds) * of(&self.costs[joint].shares[agent]))
                .sum()
        };
        let agents = 0..self.roles.len();
        let utilities: Vec<_> = agents
            .clone()
            .map(|agent| table(&|life| total(life, agent, |share| share.reward)))
            .collect();
        let choice = agree(&profiles, &utilities, rule)?;
        let expected = |measure: &dyn Fn(&Episode) -> f64| choice.value(&profiles, &table(measure));
        let each = |measure: &dyn Fn(&Episode, usize) -> f64| {
            agents.clone().map(|agent| expected(&|life| measure(life, agent))).collect()
        };
        let rounds = table(&|life| life.rounds().into());
        let strategy = |agent: usize| {
            let actions = &self.roles[agent].actions;
            let name = |index: usize| match is_reactive {
                true => format!(
                    "{} else {}",
                    actions[index / actions.len()],
                    actions[index % actions.len()]
                ),
                false => actions[index].clone(),
            };
            let probabilities = choice.strategy(&profiles, agent).into_iter().enumerate();
            probabilities
                .filter(|(_, probability)| *probability > 0.0)
                .map(|(index, probability)| (name(index), probability))
                .collect()
        };
        Some(Offline {
            strategies: agents.clone().map(strategy).collect(),
            utility: utilities.iter().map(|utilities| choice.value(&profiles, utilities)).collect(),
            delivery_ratio: each(&|life, agent| {
                total(life, agent, |share| share.delivered)
                    / total(life, agent, |share| share.made.into()).max(1.0)
            }),
            energy_j: each(&|life, agent| total(life, agent, |share| share.joules)),
            rounds: choice.value(&profiles, &rounds),
            cut_short: expected(&|life| life.is_cut_short.into()) > 0.0,
            cooperative: expected(&|life| (self.outcome(life) == OutcomeKind::Cooperative).into()),
            defective: expected(&|life| (self.outcome(life) == OutcomeKind::Defective).into()),
            cost_rounds: rounds.iter().sum::<f64>() as u64,
        })
    }

    fn outcome(&self, Episode { played: life, .. }: &Episode) -> OutcomeKind {
        let rounds_of = |joint| {
            life.iter().filter(|played| played.0 == joint).map(|played| played.1).sum::<u32>()
        };
        let most = life
            .iter()
            .map(|played| played.0)
            .max_by_key(|&joint| (rounds_of(joint), std::cmp::Reverse(joint)));
        OutcomeKind::of(self.joints.actions(most.unwrap_or(0)), self.roles)
    }

    /// Which agents succeeded decides the next joint action, so play soon runs in a cycle.
    fn reactive_life(&self, strategies: &[u8]) -> Episode {
        let (mut succeeded, mut sequence) =
            ((0..strategies.len()).collect::<AgentSet>(), Vec::new());
        loop {
            let action = |(agent, (&strategy, &count)): (usize, (&u8, &usize))| {
                if succeeded.contains(agent) {
                    strategy / count as u8
                } else {
                    strategy % count as u8
                }
            };
            let joint = self.joints.index(
                &strategies
                    .iter()
                    .zip(self.joints.counts())
                    .enumerate()
                    .map(action)
                    .collect::<Vec<_>>(),
            );
            if let Some(start) = sequence.iter().position(|&earlier| earlier == joint) {
                return self.life(&sequence[..start], &sequence[start..]);
            }
            sequence.push(joint);
            succeeded = (0..strategies.len())
                .filter(|&agent| self.costs[joint].shares[agent].succeeds)
                .collect();
        }
    }
}
