//! How long a run waits for its agents before it says so, goes on without them, or gives up.

use crate::run::session::{Coordinator, Output, SessionState};
use anyhow::{Result, bail};
use sinkward_protocol::{IDLE_TIMEOUT, STALL};
use std::time::{Duration, Instant};

/// How long a wait lasts before it is mentioned, and how often it is mentioned again.
const FIRST_NOTICE: Duration = Duration::from_secs(2);
const NEXT_NOTICE: Duration = Duration::from_secs(15);
/// Under `carry-on`: the least time for loading or saving state, and between tries at lost links.
const SLOW_STEP: Duration = Duration::from_secs(10);

pub(super) struct Deadlines {
    ticked_at: Instant,
    /// Set when the session's state or step changes. Ticks clear it, so that rounds need no clock.
    pub has_moved: bool,
    waiting_since: Instant,
    next_notice: Duration,
    /// The furthest step reached, and when. Redoing steps is no progress.
    furthest_step: u64,
    progressed_at: Instant,
    next_relink: Instant,
}

impl Deadlines {
    pub fn new(now: Instant) -> Self {
        Self {
            ticked_at: now,
            has_moved: false,
            waiting_since: now,
            next_notice: FIRST_NOTICE,
            furthest_step: 0,
            progressed_at: now,
            next_relink: now,
        }
    }

    /// Notes the progress since the last tick. Time in which this process stalled does not count.
    pub fn tick(&mut self, now: Instant, coordinator: &Coordinator) {
        let since_tick = now - std::mem::replace(&mut self.ticked_at, now);
        if since_tick > STALL {
            self.waiting_since = (self.waiting_since + since_tick).min(now);
            self.progressed_at = (self.progressed_at + since_tick).min(now);
        }
        let (step, is_held) = (coordinator.world.step(), coordinator.state == SessionState::Held);
        if std::mem::take(&mut self.has_moved) || is_held {
            (self.waiting_since, self.next_notice) = (now, FIRST_NOTICE);
        }
        if step > self.furthest_step || is_held {
            (self.furthest_step, self.progressed_at) = (step.max(self.furthest_step), now);
        }
    }

    pub fn is_wait_long(&self, now: Instant) -> bool {
        now - self.waiting_since > FIRST_NOTICE
    }

    /// Acts on each deadline that has passed.
    pub fn enforce(
        &mut self,
        now: Instant,
        coordinator: &mut Coordinator,
        out: &mut Vec<Output>,
    ) -> Result<()> {
        let (recovery, waited) =
            (coordinator.world.plan().scenario.recovery.clone(), now - self.waiting_since);
        if now - self.progressed_at > recovery.patience {
            bail!(
                "no progress in {}, which is recovery.patience: {}",
                humantime::format_duration(recovery.patience),
                coordinator.describe_wait()
            );
        }
        if waited > self.next_notice {
            self.next_notice = waited + NEXT_NOTICE;
            tracing::warn!("{}", coordinator.describe_wait());
        }
        if !coordinator.carries_on() {
            return Ok(());
        }
        let deadline = match coordinator.state {
            SessionState::Playing => recovery.round_deadline,
            SessionState::Gathering => recovery.round_deadline + IDLE_TIMEOUT,
            _ => recovery.round_deadline.max(SLOW_STEP),
        };
        if waited > deadline {
            coordinator.miss_deadline(out)?;
        }
        if coordinator.lost_peers.iter().all(|peers| peers.is_empty()) {
            self.next_relink = now + SLOW_STEP.max(2 * recovery.round_deadline) / 2;
        } else if now >= self.next_relink {
            coordinator.request_relink(out)?;
        }
        Ok(())
    }
}
