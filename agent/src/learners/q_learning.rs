use super::joint_q::PARAMETERS;
use super::level_q::{LevelQ, Values};
use super::q_table::{Exploration, QTable};
use super::{NOTHING, best, named};
use crate::learner::TableEntry;
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::{ActionSet, Profile};
use sinkward_settings::Problem;

/// Independent Q-learning, with the rates and the exploration of NashQ and ParetoQ.
pub struct QLearning {
    q: LevelQ,
    exploration: Exploration,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    levels: u16,
    discount: Option<f64>,
    min_rate: f64,
    explore_from: f64,
    explore_to: f64,
}

impl Default for Params {
    fn default() -> Self {
        Self { levels: 10, discount: None, min_rate: 0.1, explore_from: 1.0, explore_to: 0.05 }
    }
}

impl Learner for QLearning {
    const ABOUT: About = About {
        name: "q-learning",
        summary: "Learns the value of its own actions by its own battery level, as if it were alone.",
        source: "Watkins and Dayan, Q-learning, 1992",
        parameters: PARAMETERS.split_at(5).0,
        discloses: NOTHING,
    };
    const OBEYS_MASKS: bool = true;
    type Params = Params;
    type Memory = Values;

    fn profile(params: &Params) -> Profile {
        Profile { levels: params.levels, discount: params.discount, ..Profile::default() }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        Ok(Self {
            q: LevelQ::new(params.discount, params.min_rate, context)?,
            exploration: Exploration::new(params.explore_from, params.explore_to, context)?,
        })
    }

    fn memory(&self) -> Values {
        self.q.values()
    }

    fn growth(&self, levels: f64, _: f64) -> f64 {
        levels * QTable::row_bytes(self.q.names.len())
    }

    fn fits(&self, values: &Values) -> bool {
        self.q.fits(values)
    }

    fn observe(&self, values: &mut Values, seen: &Observation, _: &mut Stream) {
        self.q.observe(values, seen);
    }

    fn act(&self, values: &mut Values, clock: &Clock, random: &mut Stream) -> Decision {
        if self.exploration.explores(clock, random) {
            Decision::new(random.below(self.q.names.len()), Reason::Explored)
        } else {
            Decision::new(best(values.of(values.row()), random), Reason::Chosen)
        }
    }

    fn act_among(
        &self,
        values: &mut Values,
        clock: &Clock,
        legal: ActionSet,
        random: &mut Stream,
    ) -> Decision {
        if self.exploration.explores(clock, random) {
            return Decision::new(super::any_of(legal, random), Reason::Explored);
        }
        let row = values.of(values.row());
        let (actions, values): (Vec<_>, Vec<_>) =
            legal.iter().map(|action| (action, row[action])).unzip();
        Decision::new(actions[best(&values, random)], Reason::Chosen)
    }

    fn beliefs(&self, values: &Values) -> serde_json::Value {
        serde_json::json!({ "q": named(&self.q.names, values.of(values.row())) })
    }

    fn table(&self, values: &Values) -> Vec<TableEntry> {
        self.q.table(values)
    }
}
