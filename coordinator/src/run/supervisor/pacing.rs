//! Holding a run to a number of rounds per second, or pausing it.

use anyhow::Result;
use sinkward_settings::bad_input;
use std::time::{Duration, Instant};

const MAX_PACE: f64 = 1e6;
/// Timers are coarse, so a round that is this late is made up for. A longer stall is not.
const CATCH_UP: Duration = Duration::from_millis(20);

pub(super) struct Pacing {
    /// Rounds per second.
    pub pace: Option<f64>,
    pub is_paused: bool,
    next_round: Instant,
}

impl Pacing {
    pub fn new(pace: Option<f64>, now: Instant) -> Result<Self> {
        Ok(Self { pace: check_pace(pace)?, is_paused: false, next_round: now })
    }

    /// When the next round is due, if rounds are timed.
    pub fn next_round(&self) -> Option<Instant> {
        (self.pace.is_some() && !self.is_paused).then_some(self.next_round)
    }

    /// Notes that a round begins now.
    pub fn begin_round(&mut self, now: Instant) {
        let interval = Duration::from_secs_f64(1.0 / self.pace.unwrap_or(MAX_PACE));
        self.next_round = self.next_round.max(now - CATCH_UP) + interval;
    }

    pub fn is_unlimited(&self) -> bool {
        !self.is_paused && self.pace.is_none()
    }
}

/// Refuses a pace outside the limits.
pub fn check_pace(pace: Option<f64>) -> Result<Option<f64>> {
    match pace {
        Some(pace) if !(0.01..=MAX_PACE).contains(&pace) => Err(bad_input!(
            "a pace of {pace} is outside the limits; give 0.01 to {MAX_PACE} rounds a second"
        )),
        _ => Ok(pace),
    }
}
