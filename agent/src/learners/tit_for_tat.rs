use super::reciprocity::Reciprocity;
use super::{NOTHING, NoParams};
use crate::{About, Clock, Context, Decision, Learner, Observation};
use sinkward_numbers::Stream;
use sinkward_protocol::{AgentSet, Profile};
use sinkward_settings::Problem;

/// Cooperates first, then does as it was last done by.
pub struct TitForTat(Reciprocity);

impl Learner for TitForTat {
    const ABOUT: About = About {
        name: "tit-for-tat",
        summary: "Cooperates if every peer helped when last heard, else defects.",
        source: "Axelrod, The Evolution of Cooperation, 1984",
        parameters: &[],
        discloses: NOTHING,
    };
    type Params = NoParams;
    /// The set of peers that did not help when last heard.
    type Memory = AgentSet;

    fn profile(_: &NoParams) -> Profile {
        Profile { listens: true, ..Profile::default() }
    }

    fn new(_: &NoParams, context: &Context) -> Result<Self, Problem> {
        Ok(Self(Reciprocity::new(context)?))
    }

    fn memory(&self) -> AgentSet {
        AgentSet::default()
    }

    fn observe(&self, accused: &mut AgentSet, seen: &Observation, _: &mut Stream) {
        if seen.new_episode {
            *accused = AgentSet::default();
        }
        for (heard, helped) in self.0.helpfulness(seen).filter(|(heard, _)| !heard.overtaken) {
            accused.set(heard.peer, !helped);
        }
    }

    fn act(&self, accused: &mut AgentSet, _: &Clock, _: &mut Stream) -> Decision {
        self.0.answer(accused)
    }

    fn beliefs(&self, accused: &AgentSet) -> serde_json::Value {
        self.0.beliefs(accused)
    }
}
