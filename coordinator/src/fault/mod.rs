//! Injected faults: part of the experiment, counted in rounds and drawn from the seed.

mod spec;
mod state;

pub use spec::{FaultClock, FaultKind, FaultSpec};
pub(crate) use state::{FaultState, RoundTime};

use crate::medium::RadioFault;
use sinkward_protocol::{Phase, Status};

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
    Links(Vec<(u8, u8)>, LinkFault),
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

impl Fault {
    pub fn is_radio(&self) -> bool {
        matches!(self.effect, Effect::Radio(_))
    }

    /// Whether `now` is within the fault's times. A random fault is then on only now and then.
    #[inline]
    fn is_due(&self, now: RoundTime) -> bool {
        let FaultSpec { from, until, every, phase, clock, healed, .. } = self.spec;
        let time = if clock == FaultClock::Run { now.step } else { now.round.into() };
        let in_phase = phase.is_none_or(|phase| {
            (phase == spec::FaultPhase::Training) == (now.phase == Phase::Training)
        });
        in_phase
            && time >= from
            && healed.is_none_or(|healed| now.step < healed)
            && until.is_none_or(|until| {
                every.map_or(time - from, |every| (time - from) % every) < until - from
            })
    }
}
