use super::level_q::{LevelQ, Values};
use super::{NOTHING, best, named};
use crate::learner::TableEntry;
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::Profile;
use sinkward_settings::Problem;
use sinkward_settings::problem::within;

/// Policy hill-climbing that learns fast when it is losing and slowly when it is winning.
pub struct WolfPhc {
    q: LevelQ,
    winning_step: f64,
    losing_step: f64,
    explore: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    levels: u16,
    discount: Option<f64>,
    min_rate: f64,
    winning_step: f64,
    losing_step: f64,
    explore: f64,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            levels: 10,
            discount: None,
            min_rate: 0.1,
            winning_step: 0.0025,
            losing_step: 0.01,
            explore: 0.05,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Memory {
    values: Values,
    /// One for each row of the values.
    policies: Vec<Policy>,
}

#[derive(Serialize, Deserialize)]
struct Policy {
    current: Vec<f64>,
    average: Vec<f64>,
    visits: f64,
}

impl WolfPhc {
    fn climb(&self, policy: &mut Policy, values: &[f64], random: &mut Stream) {
        policy.visits += 1.0;
        for (average, current) in policy.average.iter_mut().zip(&policy.current) {
            *average += (current - *average) / policy.visits;
        }
        let worth =
            |strategy: &[f64]| strategy.iter().zip(values).map(|(p, value)| p * value).sum::<f64>();
        let is_winning = worth(&policy.current) > worth(&policy.average);
        let step = if is_winning { self.winning_step } else { self.losing_step };
        let greedy = best(values, random);
        let mut others = 0.0;
        for (_, probability) in
            policy.current.iter_mut().enumerate().filter(|(action, _)| *action != greedy)
        {
            *probability = (*probability - step / (values.len() - 1) as f64).max(0.0);
            others += *probability;
        }
        policy.current[greedy] = 1.0 - others;
    }
}

impl Learner for WolfPhc {
    const ABOUT: About = About {
        name: "wolf-phc",
        summary: "Moves a mixed strategy towards its best action, faster when it does worse than its \
                  average strategy.",
        source: "Bowling and Veloso, Multiagent learning using a variable learning rate, 2002",
        parameters: &[
            ("levels", "the number of battery levels that it tells apart"),
            (
                "discount",
                "the weight of the next state's value; by default the agent's discount, or 0.9",
            ),
            ("min_rate", "the learning rate is the larger of this and 1/visits"),
            ("winning_step", "the probability moved in a round while it is winning"),
            ("losing_step", "the same while it is losing"),
            ("explore", "the chance of a uniformly random action, in every episode"),
        ],
        discloses: NOTHING,
    };
    type Params = Params;
    type Memory = Memory;

    fn profile(params: &Params) -> Profile {
        Profile { levels: params.levels, discount: params.discount, ..Profile::default() }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        let &Params { winning_step, losing_step, explore, .. } = params;
        within("winning_step", winning_step, 0.0..=1.0)?;
        within("losing_step", losing_step, 0.0..=1.0)?;
        within("explore", explore, 0.0..=1.0)?;
        let q = LevelQ::new(params.discount, params.min_rate, context)?;
        Ok(Self {
            q,
            winning_step,
            losing_step,
            explore: if context.frozen { 0.0 } else { explore },
        })
    }

    fn memory(&self) -> Memory {
        Memory { values: self.q.values(), policies: Vec::new() }
    }

    fn growth(&self, levels: f64, _: f64) -> f64 {
        // Its values, its policy, and the average policy.
        3.0 * levels * super::q_table::QTable::row_bytes(self.q.names.len())
    }

    fn fits(&self, memory: &Memory) -> bool {
        let fits = |policy: &Policy| {
            [policy.current.len(), policy.average.len()] == [self.q.names.len(); 2]
        };
        self.q.fits(&memory.values) && memory.policies.iter().all(fits)
    }

    fn observe(&self, memory: &mut Memory, seen: &Observation, random: &mut Stream) {
        let updated = self.q.observe(&mut memory.values, seen);
        let uniform = || vec![1.0 / self.q.names.len() as f64; self.q.names.len()];
        let blank = || Policy { current: uniform(), average: uniform(), visits: 0.0 };
        memory.policies.resize_with(memory.values.rows(), blank);
        if let Some(row) = updated {
            self.climb(&mut memory.policies[row], memory.values.of(row), random);
        }
    }

    fn act(&self, memory: &mut Memory, _: &Clock, random: &mut Stream) -> Decision {
        if random.chance(self.explore) {
            Decision::new(random.below(self.q.names.len()), Reason::Explored)
        } else {
            Decision::new(
                random.pick(&memory.policies[memory.values.row()].current),
                Reason::Chosen,
            )
        }
    }

    fn beliefs(&self, memory: &Memory) -> serde_json::Value {
        let row = memory.values.row();
        serde_json::json!({
            "q": named(&self.q.names, memory.values.of(row)),
            "strategy": named(&self.q.names, &memory.policies[row].current),
        })
    }

    fn table(&self, memory: &Memory) -> Vec<TableEntry> {
        self.q.table(&memory.values)
    }
}
