//! The whole `sinkward` command line, with one more learner:
//!
//!     cargo run -p custom-learner -- run examples/custom-learner/scenario.toml

use serde::{Deserialize, Serialize};
use sinkward::{
    About, Clock, Context, Decision, Learner, Observation, Problem, Reason, Registry, Stream,
};

struct WinStay {
    actions: usize,
    aspiration: f64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Params {
    aspiration: f64,
}

impl Learner for WinStay {
    const ABOUT: About = About {
        name: "win-stay",
        summary: "Repeats an action that paid enough, and else draws another.",
        source: "examples/custom-learner",
        parameters: &[("aspiration", "the least reward that it is content with")],
        discloses: "nothing more",
    };
    type Params = Params;
    /// The action to repeat, if the last one paid enough.
    type Memory = Option<u8>;

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        Ok(Self { actions: context.actions(), aspiration: params.aspiration })
    }

    fn memory(&self) -> Option<u8> {
        None
    }

    fn observe(&self, memory: &mut Option<u8>, seen: &Observation, _: &mut Stream) {
        if let Some(outcome) = seen.outcome {
            *memory = (outcome.reward >= self.aspiration).then_some(outcome.action);
        }
    }

    fn act(&self, memory: &mut Option<u8>, _: &Clock, random: &mut Stream) -> Decision {
        match *memory {
            Some(action) => Decision::new(action.into(), Reason::Chosen),
            None => Decision::new(random.below(self.actions), Reason::Explored),
        }
    }
}

fn main() -> std::process::ExitCode {
    sinkward::main(&Registry::default().with::<WinStay>())
}
