use super::{NOTHING, NoParams};
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use sinkward_numbers::Stream;
use sinkward_protocol::ActionSet;
use sinkward_settings::Problem;

/// A uniformly random action each round.
pub struct Random {
    actions: usize,
}

impl Learner for Random {
    const ABOUT: About = About {
        name: "random",
        summary: "Draws each action uniformly.",
        source: "a baseline",
        parameters: &[],
        discloses: NOTHING,
    };
    const OBEYS_MASKS: bool = true;
    type Params = NoParams;
    type Memory = ();

    fn new(_: &NoParams, context: &Context) -> Result<Self, Problem> {
        Ok(Self { actions: context.actions() })
    }

    fn memory(&self) {}

    fn observe(&self, (): &mut (), _: &Observation, _: &mut Stream) {}

    fn act(&self, (): &mut (), _: &Clock, random: &mut Stream) -> Decision {
        Decision::new(random.below(self.actions), Reason::Chosen)
    }

    fn act_among(&self, (): &mut (), _: &Clock, legal: ActionSet, random: &mut Stream) -> Decision {
        Decision::new(super::any_of(legal, random), Reason::Chosen)
    }
}
