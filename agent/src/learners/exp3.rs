use super::{NOTHING, entries, named, scaled};
use crate::learner::TableEntry;
use crate::stage::extremes;
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::Profile;
use sinkward_settings::Problem;
use sinkward_settings::problem::{positive, require};

/// Exponential weights for the adversarial bandit.
pub struct Exp3 {
    names: Vec<String>,
    gamma: f64,
    rewards: (f64, f64),
    frozen: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    gamma: f64,
    rewards: Option<(f64, f64)>,
}

impl Default for Params {
    fn default() -> Self {
        Self { gamma: 0.05, rewards: None }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Memory {
    /// Logarithms, since the weights themselves overflow within one lifetime.
    log_weights: Vec<f64>,
    strategy: Vec<f64>,
    rewards: (f64, f64),
    /// The step and action of its last draw.
    drawn: Option<(u64, usize)>,
}

impl Memory {
    /// The algorithm needs every reward within its range, and the payoff table has only expected
    /// ones. The weights are rescaled, as if the range had been this wide from the start.
    fn widen(&mut self, reward: f64) {
        let (low, high) = self.rewards;
        if !(low..=high).contains(&reward) {
            self.rewards = (low.min(reward), high.max(reward));
            let ratio = (high - low) / (self.rewards.1 - self.rewards.0);
            self.log_weights.iter_mut().for_each(|weight| *weight *= ratio);
        }
    }
}

impl Learner for Exp3 {
    const ABOUT: About = About {
        name: "exp3",
        summary: "Draws actions by exponential weights of their estimated total reward.",
        source: "Auer, Cesa-Bianchi, Freund and Schapire, The nonstochastic multiarmed bandit problem, 2002",
        parameters: &[
            ("gamma", "γ, the share of uniform play, which also sets the learning rate"),
            (
                "rewards",
                "[lowest, highest], which widen to fit; given these, it needs no payoff table",
            ),
        ],
        discloses: NOTHING,
    };
    type Params = Params;
    type Memory = Memory;

    fn profile(params: &Params) -> Profile {
        Profile { needs_payoffs: params.rewards.is_none(), ..Profile::default() }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        positive("gamma", params.gamma, 1.0)?;
        let rewards = params.rewards.unwrap_or((0.0, 1.0));
        let is_range = rewards.0 < rewards.1 && (rewards.1 - rewards.0).is_finite();
        require("rewards", is_range, || "give [lowest, highest], such as [0, 3000]".into())?;
        let names = context.setting.role().actions.clone();
        Ok(Self { names, gamma: params.gamma, rewards, frozen: context.frozen })
    }

    fn memory(&self) -> Memory {
        let zeros = vec![0.0; self.names.len()];
        Memory { log_weights: zeros.clone(), strategy: zeros, rewards: self.rewards, drawn: None }
    }

    fn fits(&self, memory: &Memory) -> bool {
        [memory.log_weights.len(), memory.strategy.len()] == [self.names.len(); 2]
    }

    fn observe(&self, memory: &mut Memory, seen: &Observation, _: &mut Stream) {
        // The estimate is unbiased only for an action that was really drawn from the strategy.
        if let Some(outcome) = seen.outcome.filter(|_| !self.frozen)
            && let action = usize::from(outcome.action)
            && memory.drawn == Some((seen.clock.step.wrapping_sub(1), action))
        {
            memory.widen(outcome.reward);
            let estimate = scaled(outcome.reward, memory.rewards) / memory.strategy[action];
            memory.log_weights[action] += self.gamma * estimate / self.names.len() as f64;
        }
        if seen.new_briefing {
            let (low, high) = extremes(seen.payoffs.iter().copied());
            if memory.drawn.is_none() {
                memory.rewards = (low, high);
            }
            memory.widen(low);
            memory.widen(high);
        }
    }

    fn act(&self, memory: &mut Memory, clock: &Clock, random: &mut Stream) -> Decision {
        let top = extremes(memory.log_weights.iter().copied()).1;
        for (weight, log_weight) in memory.strategy.iter_mut().zip(&memory.log_weights) {
            // Further down, a weight is lost in rounding beside the uniform share.
            *weight = if log_weight - top > -60.0 { libm::exp(log_weight - top) } else { 0.0 };
        }
        let gamma = if self.frozen { 0.0 } else { self.gamma };
        let (scale, uniform) =
            ((1.0 - gamma) / memory.strategy.iter().sum::<f64>(), gamma / self.names.len() as f64);
        memory.strategy.iter_mut().for_each(|weight| *weight = *weight * scale + uniform);
        let action = random.pick(&memory.strategy);
        memory.drawn = Some((clock.step, action));
        Decision::new(action, Reason::Chosen)
    }

    fn beliefs(&self, memory: &Memory) -> serde_json::Value {
        serde_json::json!({ "strategy": named(&self.names, &memory.strategy) })
    }

    fn table(&self, memory: &Memory) -> Vec<TableEntry> {
        entries("", &self.names, &memory.log_weights)
    }
}
