//! All that a coordinator does by the clock, whatever the transport: checkpoints, pace,
//! deadlines, stopping, and answering those who watch. The clock is passed in.

mod controls;
mod deadlines;
mod operator;
mod pacing;

pub use controls::{Controls, PageRequest, Progress, Request};
pub use pacing::check_pace;

use super::session::SessionState;
use super::{Coordinator, Output};
use anyhow::{Result, bail};
use deadlines::Deadlines;
use pacing::Pacing;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// How long a stop waits for its checkpoint before it settles for the one before.
const STOP_GRACE: Duration = Duration::from_secs(5);
/// Checkpoints, and answers to the page, are spaced at least this many times their cost apart.
const SIDE_WORK_SPACING: u32 = 40;

/// Gives the round-trip time to an agent, if the transport has one.
pub type RoundTrips<'a> = &'a dyn Fn(usize) -> Option<Duration>;

/// A [`Coordinator`] with its timers.
pub struct RunSupervisor<'a> {
    pub coordinator: Coordinator,
    /// What the driver has yet to do.
    pub out: Vec<Output>,
    controls: Controls<'a>,
    /// A function and not an argument, so that a round that needs no time does not read it.
    clock: &'a dyn Fn() -> Instant,
    pacing: Pacing,
    deadlines: Deadlines,
    /// The session's state and step when last followed.
    state: SessionState,
    step: u64,
    counted_until: Instant,
    next_checkpoint: Instant,
    next_answers: Instant,
    stopping_since: Option<Instant>,
    /// The share of the run that is done, and when to estimate it again.
    done: f64,
    next_estimate: Instant,
}

impl<'a> RunSupervisor<'a> {
    /// Drivers pass `&Instant::now` as the clock, and tests a clock that they move themselves.
    pub fn new(
        mut coordinator: Coordinator,
        controls: Controls<'a>,
        clock: &'a dyn Fn() -> Instant,
    ) -> Result<Self> {
        let (now, mut out) = (clock(), Vec::new());
        let pacing = Pacing::new(controls.pace, now)?;
        if !pacing.is_unlimited() {
            coordinator.allow(0, &mut out)?;
        }
        Ok(Self {
            out,
            controls,
            clock,
            pacing,
            deadlines: Deadlines::new(now),
            state: coordinator.state,
            step: 0,
            counted_until: now,
            next_checkpoint: now + coordinator.world.plan().scenario.recovery.checkpoint_every,
            next_answers: now,
            stopping_since: None,
            done: 0.0,
            next_estimate: now,
            coordinator,
        })
    }

    /// Call this after anything has been given to the coordinator.
    #[inline]
    pub fn follow(&mut self) -> Result<()> {
        if self.next_round().is_some_and(|due| due <= (self.clock)()) {
            self.pacing.begin_round((self.clock)());
            self.coordinator.allow(1, &mut self.out)?;
        }
        let (state, step) = (self.coordinator.state, self.coordinator.world.step());
        self.deadlines.has_moved |= (state, step) != (self.state, self.step);
        if state != self.state {
            self.count_time();
        }
        (self.state, self.step) = (state, step);
        if self.coordinator.has_ended() {
            self.coordinator.conclude(&mut self.out)?;
        }
        Ok(())
    }

    /// When a paced run's next round is due.
    #[inline]
    pub fn next_round(&self) -> Option<Instant> {
        let is_between_rounds =
            self.coordinator.state == SessionState::Held && self.stopping_since.is_none();
        self.pacing.next_round().filter(|_| is_between_rounds)
    }

    /// Call this about every 50 ms.
    pub fn tick(&mut self, round_trip: RoundTrips) -> Result<()> {
        let now = (self.clock)();
        tracing::Span::current().record("round", self.coordinator.world.step());
        self.deadlines.tick(now, &self.coordinator);
        self.answer_page(now, round_trip);
        if self.coordinator.is_done() {
            return Ok(());
        }
        if matches!(self.state, SessionState::Playing | SessionState::Held) {
            self.count_time();
            self.store_progress()?;
        }
        if now >= self.next_estimate {
            self.done = self.coordinator.world.progress();
            self.next_estimate = now + Duration::from_millis(250).max(((self.clock)() - now) * 100);
        }
        (self.controls.on_tick)(Progress {
            done: self.done,
            game_rounds: self.coordinator.world.game_rounds(),
        })?;
        if self.controls.stop.load(Ordering::Relaxed) {
            return self.stop(now);
        }
        if now >= self.next_checkpoint && self.coordinator.state != SessionState::Saving {
            self.next_checkpoint =
                now + self.coordinator.world.plan().scenario.recovery.checkpoint_every;
            self.coordinator.request_checkpoint(&mut self.out)?;
        }
        self.deadlines.enforce(now, &mut self.coordinator, &mut self.out)?;
        self.follow()
    }

    /// Adds the time since the last call to the summary's time of play, or of checkpoints.
    fn count_time(&mut self) {
        let now = (self.clock)();
        let spent = now - std::mem::replace(&mut self.counted_until, now);
        let Some(archive) = &mut self.coordinator.archive else { return };
        if matches!(self.state, SessionState::Playing | SessionState::Saving)
            || (self.state == SessionState::Held && !self.pacing.is_paused)
        {
            archive.summary.play_seconds += spent.as_secs_f64();
        }
        if self.state == SessionState::Saving {
            archive.summary.checkpoint_seconds += spent.as_secs_f64();
            self.next_checkpoint = self.next_checkpoint.max(now + spent * SIDE_WORK_SPACING);
        }
    }

    fn store_progress(&mut self) -> Result<()> {
        let step = self.coordinator.world.step();
        self.coordinator.archive.as_mut().map_or(Ok(()), |archive| archive.note_progress(step))
    }

    fn stop(&mut self, now: Instant) -> Result<()> {
        let waited = now - *self.stopping_since.get_or_insert(now);
        self.coordinator.allow(0, &mut self.out)?;
        self.coordinator.request_checkpoint(&mut self.out)?;
        let state = self.coordinator.state;
        if self.coordinator.is_saved()
            || state == SessionState::Gathering
            || (waited > STOP_GRACE && state != SessionState::Saving)
            || waited > 12 * STOP_GRACE
        {
            self.store_progress()?;
            bail!("stopped at round {}", self.coordinator.world.step());
        }
        self.follow()
    }
}
