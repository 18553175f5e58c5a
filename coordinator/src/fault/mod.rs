//! Injected faults: part of the experiment, counted in rounds and drawn from the seed.

mod kinds;
mod spec;
mod state;
mod stored;
mod timing;

pub use kinds::FaultKind;
pub use spec::FaultSpec;
pub(crate) use state::FaultState;
pub(crate) use stored::StoredFaultState;
pub(crate) use timing::RoundTime;
pub use timing::{FaultClock, Timing};

use crate::medium::{RadioFault, Site};
use sinkward_protocol::Status;
use sinkward_protocol::{AgentId, AgentSet, Role};
use sinkward_settings::Problem;

pub const MAX_FAULTS: usize = 1000;

/// A fault with its names resolved.
#[derive(Clone, Debug)]
pub struct Fault {
    pub spec: FaultSpec,
    effect: Effect,
}

#[derive(Clone, Debug)]
enum Effect {
    /// On these links between agents, each as sender and receiver.
    Links(Vec<(AgentId, AgentId)>, LinkFault),
    Away(usize, Status),
    Radio(RadioFault),
}

#[derive(Clone, Copy, Debug)]
enum LinkFault {
    Cut,
    Loss(f64),
    /// Gilbert-Elliott: the chance of loss in the good and the bad state, the bad state's share
    /// of the time, and the chances of leaving each.
    Bursts {
        loss: [f64; 2],
        bad_share: f64,
        leave: [f64; 2],
    },
    Delay {
        rounds: u16,
        jitter: u16,
    },
}

/// What a fault can name.
pub(crate) struct Targets<'a> {
    pub roles: &'a [Role],
    pub peers: &'a [AgentSet],
    pub site: Option<&'a Site>,
}

impl Fault {
    pub(crate) fn new(spec: FaultSpec, targets: &Targets) -> Result<Self, Problem> {
        spec.timing.check()?;
        Ok(Self { effect: spec.kind.effect(targets)?, spec })
    }

    pub fn is_radio(&self) -> bool {
        matches!(self.effect, Effect::Radio(_))
    }
}
