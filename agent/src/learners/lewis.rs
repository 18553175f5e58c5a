use super::{DEFAULT_DISCOUNT, NOTHING, best, entries, named};
use crate::learner::TableEntry;
use crate::stage::{Maximin, extremes, maximin};
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::{JointActions, MAX_REWARD, Profile};
use sinkward_settings::Problem;
use sinkward_settings::problem::{proper_fraction, within};

/// Learning with security: Algorithm 1 of Parras, Apellániz and Zazo.
pub struct Lewis {
    joints: JointActions,
    me: usize,
    names: Vec<String>,
    defect: usize,
    rate: f64,
    epsilon: f64,
    discount: f64,
    literal: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    alpha: f64,
    epsilon: f64,
    discount: Option<f64>,
    literal: bool,
}

impl Default for Params {
    fn default() -> Self {
        Self { alpha: 0.5, epsilon: 0.1, discount: None, literal: false }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    /// The table that the rest is about. With none yet, the other lists are empty too.
    payoffs: Vec<f64>,
    security: Maximin,
    worst: Vec<f64>,
    estimates: Vec<f64>,
    /// How far the payoff so far, with maximin play from now on, exceeds the security payoff,
    /// divided by δᵗ. The paper's sums round differently on each side of its test, and δᵗ
    /// underflows; this stays exactly ε/δᵗ while rewards equal the maximin value.
    margin: f64,
    /// Its last action was drawn from a mixed maximin strategy.
    has_gambled: bool,
}

impl Lewis {
    fn take_table(&self, memory: &mut Memory, payoffs: &[f64]) {
        let own = |joint| usize::from(self.joints.actions(joint)[self.me]);
        let row =
            |action| extremes((0..payoffs.len()).filter(|&j| own(j) == action).map(|j| payoffs[j]));
        let (worst, estimates): (Vec<f64>, _) = (0..self.names.len()).map(row).unzip();
        let security = maximin(&self.joints, self.me, payoffs).unwrap_or_else(|pure| pure);
        *memory = Memory {
            payoffs: payoffs.to_vec(),
            security,
            worst,
            estimates,
            margin: self.epsilon,
            has_gambled: false,
        };
    }

    /// The margin after a round with this reward, before it is carried to the next round's scale.
    #[inline]
    fn margin_after(&self, memory: &Memory, reward: f64) -> f64 {
        memory.margin + (1.0 - self.discount) * (reward - memory.security.value)
    }
}

impl Learner for Lewis {
    const ABOUT: About = About {
        name: "lewis",
        summary: "Plays the action with the best estimate whenever even its worst reward keeps the \
                  discounted payoff within ε of maximin.",
        source: "Parras, Apellániz and Zazo, An online learning algorithm to play discounted \
                 repeated games in wireless networks, 2021",
        parameters: &[
            ("alpha", "the weight of a new reward in an estimate"),
            ("epsilon", "the payoff that it will risk, in units of reward"),
            ("discount", "δ; by default the agent's discount, or 0.99"),
            ("literal", "count the luck of a mixed maximin strategy, which breaks the guarantee"),
        ],
        discloses: NOTHING,
    };
    type Params = Params;
    type Memory = Memory;

    fn profile(params: &Params) -> Profile {
        Profile { needs_payoffs: true, discount: params.discount, ..Profile::default() }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        let discount = context.discount(params.discount, DEFAULT_DISCOUNT);
        proper_fraction("discount", discount)?;
        within("alpha", params.alpha, 0.0..=1.0)?;
        within("epsilon", params.epsilon, 0.0..=MAX_REWARD)?;
        Ok(Self {
            joints: context.joints(),
            me: context.setting.me(),
            names: context.setting.role().actions.clone(),
            defect: context.setting.role().defect.into(),
            rate: if context.frozen { 0.0 } else { params.alpha },
            epsilon: params.epsilon,
            literal: params.literal,
            discount,
        })
    }

    fn memory(&self) -> Memory {
        Memory::default()
    }

    fn fits(&self, memory: &Memory) -> bool {
        let actions = if memory.payoffs.is_empty() { 0 } else { self.names.len() };
        [&memory.security.strategy, &memory.worst, &memory.estimates]
            .iter()
            .all(|list| list.len() == actions)
    }

    fn observe(&self, memory: &mut Memory, seen: &Observation, _: &mut Stream) {
        if let Some(outcome) = seen.outcome
            && let Some(estimate) = memory.estimates.get_mut(usize::from(outcome.action))
        {
            *estimate = (1.0 - self.rate) * *estimate + self.rate * outcome.reward;
            // Good luck would be risked again and bad luck kept, so the mean would fall below maximin.
            let is_luck = memory.has_gambled && !self.literal;
            let counted = if is_luck { memory.security.value } else { outcome.reward };
            memory.margin = self.margin_after(memory, counted) / self.discount;
        }
        if seen.new_briefing && seen.payoffs != memory.payoffs {
            self.take_table(memory, seen.payoffs);
        }
        if seen.new_episode {
            memory.margin = self.epsilon;
        }
    }

    fn act(&self, memory: &mut Memory, _: &Clock, random: &mut Stream) -> Decision {
        if memory.estimates.is_empty() {
            return Decision::new(self.defect, Reason::Fallback);
        }
        let favourite = best(&memory.estimates, random);
        let is_secure = self.margin_after(memory, memory.worst[favourite]) >= 0.0;
        memory.has_gambled = !is_secure && !memory.security.strategy.contains(&1.0);
        if is_secure {
            Decision::new(favourite, Reason::Chosen)
        } else {
            Decision::new(random.pick(&memory.security.strategy), Reason::Security)
        }
    }

    fn beliefs(&self, memory: &Memory) -> serde_json::Value {
        serde_json::json!({
            "estimates": named(&self.names, &memory.estimates),
            "worst rewards": named(&self.names, &memory.worst),
            "maximin value": memory.security.value,
            "loss it can afford this round": (memory.margin / (1.0 - self.discount)).clamp(f64::MIN, f64::MAX),
        })
    }

    fn table(&self, memory: &Memory) -> Vec<TableEntry> {
        entries("", &self.names, &memory.estimates)
    }
}
