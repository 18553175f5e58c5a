//! When a fault is in force. Every kind of fault takes these keys.

use serde::{Deserialize, Serialize};
use sinkward_protocol::Phase;
use sinkward_settings::Problem;
use sinkward_settings::problem::within;

/// The latest round that a fault may name.
const LAST_ROUND: u64 = 1 << 60;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultPhase {
    Training,
    Reported,
}

/// What a fault's rounds count from: the start of each episode, or of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultClock {
    #[default]
    Episode,
    Run,
}

/// The mean rounds between a random fault's spells, and in one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spells {
    pub gap: f64,
    pub length: f64,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timing {
    #[serde(skip_serializing_if = "is_default")]
    pub clock: FaultClock,
    #[serde(skip_serializing_if = "is_default")]
    pub from: u64,
    pub until: Option<u64>,
    pub every: Option<u64>,
    pub phase: Option<FaultPhase>,
    pub random: Option<Spells>,
    /// The round of the run from which it is gone for good.
    pub healed: Option<u64>,
}

/// A round about to be played.
#[derive(Clone, Copy)]
pub(crate) struct RoundTime {
    pub step: u64,
    pub round: u32,
    pub phase: Phase,
}

impl Timing {
    pub(super) const KEYS: [&str; 7] =
        ["clock", "from", "until", "every", "phase", "random", "healed"];

    /// The same fault with its rounds counted from round `step` of the run.
    pub fn starting_at(mut self, step: u64) -> Self {
        self.clock = FaultClock::Run;
        self.from = self.from.saturating_add(step);
        self.until = self.until.map(|until| until.saturating_add(step));
        self
    }

    /// Whether its last round lies before round `step` of the run.
    pub fn is_past(&self, step: u64) -> bool {
        self.clock == FaultClock::Run
            && self.every.is_none()
            && self.until.is_some_and(|until| until <= step)
    }

    pub(super) fn check(&self) -> Result<(), Problem> {
        within("from", self.from, 0..=LAST_ROUND)?;
        within("healed", self.healed.unwrap_or(0), 0..=LAST_ROUND)?;
        within("until", self.until.unwrap_or(LAST_ROUND + 1), self.from + 1..=LAST_ROUND + 1)?;
        if let Some(every) = self.every {
            let until = self.until.ok_or_else(|| {
                Problem::at("every", "a fault that repeats must end; add `until`")
            })?;
            within("every", every, until - self.from..=LAST_ROUND)?;
        }
        self.random.map_or(Ok(()), |Spells { gap, length }| {
            within("random.gap", gap, 1.0..=1e15)?;
            within("random.length", length, 1.0..=1e15)
        })
    }

    /// Whether `now` is within the fault's times. A random fault is then on only now and then.
    #[inline]
    pub(super) fn is_due(&self, now: RoundTime) -> bool {
        let Self { from, until, every, phase, clock, healed, .. } = *self;
        let time = if clock == FaultClock::Run { now.step } else { now.round.into() };
        let in_phase = phase
            .is_none_or(|phase| (phase == FaultPhase::Training) == (now.phase == Phase::Training));
        in_phase
            && time >= from
            && healed.is_none_or(|healed| now.step < healed)
            && until.is_none_or(|until| {
                every.map_or(time - from, |every| (time - from) % every) < until - from
            })
    }
}
