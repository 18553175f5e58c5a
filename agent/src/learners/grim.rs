use super::reciprocity::Reciprocity;
use super::{NOTHING, NoParams};
use crate::{About, Clock, Context, Decision, Learner, Observation};
use sinkward_numbers::Stream;
use sinkward_protocol::{AgentSet, Profile};
use sinkward_settings::Problem;

/// Cooperates until it is let down once.
pub struct Grim(Reciprocity);

impl Learner for Grim {
    const ABOUT: About = About {
        name: "grim",
        summary: "Cooperates until it hears that a peer did not help, then defects to the episode's end.",
        source: "Friedman, A non-cooperative equilibrium for supergames, 1971",
        parameters: &[],
        discloses: NOTHING,
    };
    type Params = NoParams;
    /// The set of peers that have failed to help in this episode.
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
        for (heard, _) in self.0.helpfulness(seen).filter(|(_, helped)| !helped) {
            accused.set(heard.peer, true);
        }
    }

    fn act(&self, accused: &mut AgentSet, _: &Clock, _: &mut Stream) -> Decision {
        self.0.answer(accused)
    }

    fn beliefs(&self, accused: &AgentSet) -> serde_json::Value {
        self.0.beliefs(accused)
    }
}
