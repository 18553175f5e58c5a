use super::{NOTHING, best, entries, joint_names, named, scaled};
use crate::learner::TableEntry;
use crate::stage::{Maximin, extremes, maximin};
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::{JointActions, Profile};
use sinkward_settings::Problem;
use sinkward_settings::problem::{positive, within};

/// States whose best value is within this share of the highest count as the best states.
const NEARLY: f64 = 0.99;

/// "Max or minimax Q": optimistic on-policy learning by the last joint action, until its losses
/// against the maximin value pass a tolerance. Rewards are scaled to run from 0 to 1.
pub struct MQubed {
    joints: JointActions,
    me: usize,
    names: Vec<String>,
    states: Vec<String>,
    params: Params,
    discount: f64,
    frozen: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    alpha: f64,
    discount: Option<f64>,
    explore: f64,
    tolerance: f64,
}

impl Default for Params {
    fn default() -> Self {
        Self { alpha: 0.1, discount: None, explore: 0.04, tolerance: 37.5 }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Memory {
    /// By state, then own action.
    values: Vec<f64>,
    states: Vec<State>,
    most_visits: u32,
    /// Everyone's last known action: the state.
    actions: Vec<u8>,
    acted: Option<u64>,
    rounds: u64,
    rewards: (f64, f64),
    security: Maximin,
    /// Rewards lost against the maximin value so far, and the most that this has ever been.
    loss: f64,
    worst_loss: f64,
    explores: bool,
    skipped: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct State {
    best_value: f64,
    visits: u32,
    last_round: Option<u64>,
}

impl MQubed {
    fn row<'a>(&self, memory: &'a Memory, state: usize) -> &'a [f64] {
        &memory.values[state * self.names.len()..][..self.names.len()]
    }

    fn is_cautious(&self, memory: &Memory) -> bool {
        memory.worst_loss >= self.params.tolerance * memory.values.len() as f64
    }

    fn explore_chance(&self, memory: &Memory) -> f64 {
        let decay = 1000.0 / (1000.0 + f64::from(memory.most_visits));
        if memory.explores { self.params.explore * decay } else { 0.0 }
    }

    /// Whether none of the best states has come up lately, so that there is something to look for.
    fn is_missing_out(&self, memory: &Memory) -> bool {
        let top = extremes(memory.states.iter().map(|state| state.best_value)).1;
        let is_recent = |round: u64| memory.rounds.saturating_sub(round) < self.joints.len() as u64;
        !memory.states.iter().any(|state| {
            state.best_value >= NEARLY * top && state.last_round.is_some_and(is_recent)
        })
    }

    /// The value of a state under the strategy that it is about to play there.
    fn value(&self, memory: &Memory, state: usize) -> f64 {
        let row = self.row(memory, state);
        if self.is_cautious(memory) {
            return row.iter().zip(&memory.security.strategy).map(|(value, p)| value * p).sum();
        }
        let explore = self.explore_chance(memory);
        (1.0 - explore) * memory.states[state].best_value
            + explore * row.iter().sum::<f64>() / row.len() as f64
    }

    fn learn(&self, memory: &mut Memory, (from, to): (usize, usize), action: usize, reward: f64) {
        let target = reward + self.discount * self.value(memory, to);
        let value = &mut memory.values[from * self.names.len() + action];
        *value += self.params.alpha * (target - *value);
        memory.states[from].best_value = extremes(self.row(memory, from).iter().copied()).1;
    }
}

impl Learner for MQubed {
    const ABOUT: About = About {
        name: "m-qubed",
        summary: "Learns optimistically by the last joint action, and turns to maximin for good once \
                  it has lost too much against the maximin value.",
        source: "Crandall and Goodrich, Learning to compete, coordinate, and cooperate in repeated \
                 games using reinforcement learning, 2011",
        parameters: &[
            ("alpha", "the learning rate"),
            (
                "discount",
                "the weight of the next state's value; by default the agent's discount, or 0.95",
            ),
            ("explore", "the first chance of exploring while its best states do not come up"),
            ("tolerance", "the loss that it bears for each value that it learns, in reward ranges"),
        ],
        discloses: NOTHING,
    };
    type Params = Params;
    type Memory = Memory;

    fn profile(params: &Params) -> Profile {
        Profile {
            discount: params.discount,
            listens: true,
            keeps_table: true,
            needs_payoffs: true,
            ..Profile::default()
        }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        positive("alpha", params.alpha, 1.0)?;

        within("explore", params.explore, 0.0..=1.0)?;
        positive("tolerance", params.tolerance, f64::INFINITY)?;
        let (setting, joints) = (context.setting, context.joints());
        let (names, states) = (setting.role().actions.clone(), joint_names(setting, &joints));
        Ok(Self {
            joints,
            me: setting.me(),
            names,
            states,
            params: params.clone(),
            discount: context.discount(params.discount, 0.95),
            frozen: context.frozen,
        })
    }

    fn memory(&self) -> Memory {
        let best_value = 1.0 / (1.0 - self.discount);
        Memory {
            values: vec![best_value; self.joints.len() * self.names.len()],
            states: vec![State { best_value, visits: 0, last_round: None }; self.joints.len()],
            most_visits: 0,
            actions: self.joints.actions(0).to_vec(),
            acted: None,
            rounds: 0,
            rewards: (0.0, 0.0),
            security: Maximin::pure(&vec![0.0; self.names.len()]),
            loss: 0.0,
            worst_loss: 0.0,
            explores: false,
            skipped: 0,
        }
    }

    fn fits(&self, memory: &Memory) -> bool {
        memory.states.len() == self.joints.len()
            && memory.values.len() == self.joints.len() * self.names.len()
            && memory.security.strategy.len() == self.names.len()
            && (0..self.joints.len()).any(|joint| self.joints.actions(joint) == memory.actions)
    }

    fn observe(&self, memory: &mut Memory, seen: &Observation, _: &mut Stream) {
        let from = self.joints.index(&memory.actions);
        let mut known = 0;
        for heard in seen.heard.iter().filter(|heard| !heard.overtaken) {
            memory.actions[heard.peer] =
                heard.announcement.action.unwrap_or(memory.actions[heard.peer]);
            known += usize::from(heard.age == 0);
        }
        if let Some(outcome) = seen.outcome {
            memory.actions[self.me] = outcome.action;
            let to = self.joints.index(&memory.actions);
            if !self.frozen && memory.acted == seen.clock.step.checked_sub(1) {
                let reward = scaled(outcome.reward, memory.rewards);
                memory.loss += scaled(memory.security.value, memory.rewards) - reward;
                memory.worst_loss = memory.worst_loss.max(memory.loss);
                memory.rounds = memory.rounds.saturating_add(1);
                let state = &mut memory.states[to];
                (state.visits, state.last_round) =
                    (state.visits.saturating_add(1), Some(memory.rounds));
                memory.most_visits = memory.most_visits.max(state.visits);
                memory.explores = self.is_missing_out(memory);
                if known + 1 == memory.actions.len() {
                    self.learn(memory, (from, to), outcome.action.into(), reward);
                } else {
                    memory.skipped = 1;
                }
            }
        }
        if seen.new_briefing {
            memory.rewards = extremes(seen.payoffs.iter().copied());
            memory.security =
                maximin(&self.joints, self.me, seen.payoffs).unwrap_or_else(|pure| pure);
        }
    }

    fn act(&self, memory: &mut Memory, clock: &Clock, random: &mut Stream) -> Decision {
        memory.acted = Some(clock.step);
        let decision = if self.is_cautious(memory) {
            Decision::new(random.pick(&memory.security.strategy), Reason::Security)
        } else if !self.frozen && random.chance(self.explore_chance(memory)) {
            Decision::new(random.below(self.names.len()), Reason::Explored)
        } else {
            Decision::new(
                best(self.row(memory, self.joints.index(&memory.actions)), random),
                Reason::Chosen,
            )
        };
        Decision { skipped: std::mem::take(&mut memory.skipped), ..decision }
    }

    fn beliefs(&self, memory: &Memory) -> serde_json::Value {
        let state = self.joints.index(&memory.actions);
        serde_json::json!({
            "state": self.states[state],
            "q": named(&self.names, self.row(memory, state)),
            "worst loss": memory.worst_loss,
        })
    }

    fn table(&self, memory: &Memory) -> Vec<TableEntry> {
        let states = self.states.iter().enumerate();
        states
            .flat_map(|(state, name)| entries(name, &self.names, self.row(memory, state)))
            .collect()
    }
}
