//! All that a coordinator does by the clock, whatever the transport: checkpoints, pace,
//! deadlines, stopping, and answering those who watch.

use super::session::SessionState;
use super::{Coordinator, Health, Output};
use crate::fault::FaultSpec;
use anyhow::{Result, bail};
use serde::Deserialize;
use sinkward_protocol::{Answer, Command};
use sinkward_protocol::{IDLE_TIMEOUT, STALL};
use sinkward_settings::{bad_input, document};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use tracing::{info, warn};

/// How long a wait lasts before it is mentioned, and how often it is mentioned again.
const FIRST_NOTICE: Duration = Duration::from_secs(2);
const NEXT_NOTICE: Duration = Duration::from_secs(15);
/// How long a stop waits for its checkpoint before it settles for the one before.
const STOP_GRACE: Duration = Duration::from_secs(5);
/// Under `carry-on`: the least time for loading or saving state, and between tries at lost links.
const SLOW_STAGE: Duration = Duration::from_secs(10);
/// Checkpoints, and answers to the page, are spaced at least this many times their cost apart.
const SIDE_WORK_SPACING: u32 = 40;
const MAX_PACE: f64 = 1e6;

/// How far a run has got.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// From 0 to 1, roughly.
    pub done: f64,
    pub game_rounds: u64,
}

/// What the watch page asks of a run.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PageRequest {
    /// The health, with this game in full.
    Look(u32),
    Add(Box<FaultSpec>),
    Heal(Option<usize>),
    Pause(bool),
    Step,
    /// Rounds a second, or as fast as it goes.
    Pace(Option<f64>),
}

/// A request, and where its answer goes.
pub struct Request(pub PageRequest, pub Box<dyn FnOnce(Answer) + Send>);

/// What the person who started a run has a say in.
pub struct Controls<'a> {
    pub stop: &'a AtomicBool,
    /// Rounds a second.
    pub pace: Option<f64>,
    pub requests: Option<mpsc::Receiver<Request>>,
    /// Called many times a second. An error ends the run, which can then be resumed.
    pub on_tick: Box<dyn FnMut(Progress) -> Result<()> + 'a>,
}

impl Default for Controls<'_> {
    fn default() -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Self { stop: &NEVER, pace: None, requests: None, on_tick: Box::new(|_| Ok(())) }
    }
}

pub struct RunSupervisor<'a> {
    pub coordinator: Coordinator,
    /// What the driver has yet to do.
    pub out: Vec<Output>,
    controls: Controls<'a>,
    is_paused: bool,
    next_round: Instant,
    /// The stage and step last seen, and since when the stage has been of this kind.
    seen: (SessionState, u64),
    clocked_at: Instant,
    ticked_at: Instant,
    /// Set when either changes. Ticks clear it, so that rounds need not read the clock.
    has_moved: bool,
    waiting_since: Instant,
    next_notice: Duration,
    /// The furthest step reached, and when. Redoing steps is no progress.
    furthest: (u64, Instant),
    next_checkpoint: Instant,
    next_relink: Instant,
    next_answers: Instant,
    stopping_since: Option<Instant>,
    progress: (f64, Instant),
}

impl<'a> RunSupervisor<'a> {
    pub fn new(mut coordinator: Coordinator, controls: Controls<'a>) -> Result<Self> {
        let (now, mut out) = (Instant::now(), Vec::new());
        check_pace(controls.pace)?;
        if controls.pace.is_some() {
            coordinator.allow(0, &mut out)?;
        }
        Ok(Self {
            out,
            controls,
            is_paused: false,
            next_round: now,
            seen: (coordinator.stage, 0),
            clocked_at: now,
            ticked_at: now,
            has_moved: false,
            waiting_since: now,
            next_notice: FIRST_NOTICE,
            furthest: (0, now),
            next_checkpoint: now + coordinator.world.plan().scenario.recovery.checkpoint_every,
            next_relink: now,
            next_answers: now,
            stopping_since: None,
            progress: (0.0, now),
            coordinator,
        })
    }

    /// Call this after anything has been given to the coordinator.
    #[inline]
    pub fn follow(&mut self) -> Result<()> {
        if self.coordinator.stage == SessionState::Held
            && self.next_round().is_some_and(|due| due <= Instant::now())
        {
            let pause = Duration::from_secs_f64(1.0 / self.controls.pace.unwrap_or(MAX_PACE));
            // Timers are coarse, so a late round is made up for, but a long stall is not.
            self.next_round =
                self.next_round.max(Instant::now() - Duration::from_millis(20)) + pause;
            self.coordinator.allow(1, &mut self.out)?;
        }
        let now = (self.coordinator.stage, self.coordinator.world.step());
        self.has_moved |= now != self.seen;
        if now.0 != self.seen.0 {
            self.clock();
        }
        self.seen = now;
        if self.coordinator.has_ended() {
            self.coordinator.conclude(&mut self.out)?;
        }
        Ok(())
    }

    /// When a paced run's next round is due.
    #[inline]
    pub fn next_round(&self) -> Option<Instant> {
        let is_paced =
            self.controls.pace.is_some() && !self.is_paused && self.stopping_since.is_none();
        (is_paced && self.coordinator.stage == SessionState::Held).then_some(self.next_round)
    }

    /// Books the time since it was last booked to the stage that it was spent in.
    fn clock(&mut self) {
        let now = Instant::now();
        let spent = now - std::mem::replace(&mut self.clocked_at, now);
        let Some(archive) = &mut self.coordinator.archive else { return };
        if matches!(self.seen.0, SessionState::Playing | SessionState::Saving)
            || (self.seen.0 == SessionState::Held && !self.is_paused)
        {
            archive.summary.play_seconds += spent.as_secs_f64();
        }
        if self.seen.0 == SessionState::Saving {
            archive.summary.checkpoint_seconds += spent.as_secs_f64();
            self.next_checkpoint = self.next_checkpoint.max(now + spent * SIDE_WORK_SPACING);
        }
    }

    /// Call this about every 50 ms. `round_trip` gives an agent's, if the transport has one.
    pub fn tick(&mut self, round_trip: &dyn Fn(usize) -> Option<Duration>) -> Result<()> {
        let (now, step) = (Instant::now(), self.coordinator.world.step());
        tracing::Span::current().record("round", step);
        let since_tick = now - std::mem::replace(&mut self.ticked_at, now);
        if since_tick > STALL {
            self.waiting_since = (self.waiting_since + since_tick).min(now);
            self.furthest.1 = (self.furthest.1 + since_tick).min(now);
        }
        if std::mem::take(&mut self.has_moved) || self.coordinator.stage == SessionState::Held {
            (self.waiting_since, self.next_notice) = (now, FIRST_NOTICE);
        }
        if step > self.furthest.0 || self.coordinator.stage == SessionState::Held {
            self.furthest = (step.max(self.furthest.0), now);
        }
        self.answer_requests(now, round_trip);
        if self.coordinator.is_done() {
            return Ok(());
        }
        if matches!(self.seen.0, SessionState::Playing | SessionState::Held) {
            self.clock();
            self.coordinator
                .archive
                .as_mut()
                .map(|archive| archive.note_progress(step))
                .transpose()?;
        }
        if now >= self.progress.1 {
            self.progress = (
                self.coordinator.world.progress(),
                now + Duration::from_millis(250).max(now.elapsed() * 100),
            );
        }
        (self.controls.on_tick)(Progress {
            done: self.progress.0,
            game_rounds: self.coordinator.world.game_rounds(),
        })?;
        if self.controls.stop.load(Ordering::Relaxed) {
            return self.stop(now);
        }
        if now >= self.next_checkpoint && self.coordinator.stage != SessionState::Saving {
            self.next_checkpoint =
                now + self.coordinator.world.plan().scenario.recovery.checkpoint_every;
            self.coordinator.request_checkpoint(&mut self.out)?;
        }
        self.mind_deadlines(now)?;
        self.follow()
    }

    /// Answers the page, but so seldom that even a huge field's picture costs the run little.
    fn answer_requests(&mut self, now: Instant, round_trip: &dyn Fn(usize) -> Option<Duration>) {
        if now < self.next_answers && self.coordinator.stage != SessionState::Held {
            return;
        }
        let requests: Vec<_> =
            self.controls.requests.iter().flat_map(mpsc::Receiver::try_iter).collect();
        for Request(steer, answer) in requests {
            answer(self.steer(steer, round_trip).map_err(|error| format!("{error:#}")));
        }
        self.next_answers = now + now.elapsed() * SIDE_WORK_SPACING;
    }

    fn stop(&mut self, now: Instant) -> Result<()> {
        let since = *self.stopping_since.get_or_insert(now);
        self.coordinator.allow(0, &mut self.out)?;
        self.coordinator.request_checkpoint(&mut self.out)?;
        let stage = self.coordinator.stage;
        if self.coordinator.is_saved()
            || stage == SessionState::Gathering
            || (now - since > STOP_GRACE && stage != SessionState::Saving)
            || now - since > 12 * STOP_GRACE
        {
            let step = self.coordinator.world.step();
            self.coordinator
                .archive
                .as_mut()
                .map(|archive| archive.note_progress(step))
                .transpose()?;
            bail!("stopped at round {step}");
        }
        self.follow()
    }

    fn mind_deadlines(&mut self, now: Instant) -> Result<()> {
        let coordinator = &mut self.coordinator;
        let (recovery, waited) =
            (coordinator.world.plan().scenario.recovery.clone(), now - self.waiting_since);
        if now - self.furthest.1 > recovery.patience {
            bail!(
                "no progress in {}, which is recovery.patience: {}",
                humantime::format_duration(recovery.patience),
                coordinator.describe_wait()
            );
        }
        if waited > self.next_notice {
            self.next_notice = waited + NEXT_NOTICE;
            warn!("{}", coordinator.describe_wait());
        }
        if !coordinator.carries_on() {
            return Ok(());
        }
        let deadline = match coordinator.stage {
            SessionState::Playing => recovery.round_deadline,
            SessionState::Gathering => recovery.round_deadline + IDLE_TIMEOUT,
            _ => recovery.round_deadline.max(SLOW_STAGE),
        };
        if waited > deadline {
            coordinator.miss_deadline(&mut self.out)?;
        }
        if coordinator.lost_peers.iter().all(|&peers| peers == 0) {
            self.next_relink = now + SLOW_STAGE.max(2 * recovery.round_deadline) / 2;
        } else if now >= self.next_relink {
            coordinator.request_relink(&mut self.out)?;
        }
        Ok(())
    }

    fn health(
        &mut self,
        game: Option<u32>,
        in_full: bool,
        round_trip: &dyn Fn(usize) -> Option<Duration>,
    ) -> Health {
        let mut health = Health {
            is_paused: self.is_paused,
            pace: self.controls.pace,
            ..self.coordinator.health(game, in_full)
        };
        for (index, agent) in health.agents.iter_mut().enumerate() {
            agent.round_trip_ms = round_trip(index).map(|time| time.as_secs_f64() * 1e3);
        }
        if self.coordinator.stage == SessionState::Gathering
            || (self.coordinator.waiting_for() != 0 && self.waiting_since.elapsed() > FIRST_NOTICE)
        {
            health.state = self.coordinator.describe_wait();
        } else if self.is_paused && !health.is_over {
            health.state = "paused".into();
        }
        health
    }

    /// Obeys a request, and answers in JSON.
    fn steer(
        &mut self,
        steer: PageRequest,
        round_trip: &dyn Fn(usize) -> Option<Duration>,
    ) -> Result<String> {
        let mut steps = 0;
        match steer {
            PageRequest::Look(game) => {
                return Ok(serde_json::to_string(&self.health(Some(game), true, round_trip))?);
            }
            PageRequest::Add(spec) => {
                let number = self.coordinator.add_fault(*spec)?;
                let fault = self.coordinator.world.faults()[number - 1].spec.describe();
                info!("added fault {number}: {fault}");
                return Ok(serde_json::to_string(&(number, fault))?);
            }
            PageRequest::Heal(number) => {
                let healed = self.coordinator.heal(number)?;
                for number in &healed {
                    info!(
                        "healed fault {number}: {}",
                        self.coordinator.world.faults()[number - 1].spec.describe()
                    );
                }
                return Ok(serde_json::to_string(&healed)?);
            }
            PageRequest::Pause(is_paused) => {
                self.clock();
                self.is_paused = is_paused;
            }
            PageRequest::Step => (self.is_paused, steps) = (true, 1),
            PageRequest::Pace(pace) => {
                (self.controls.pace, self.next_round) = (check_pace(pace)?, Instant::now())
            }
        }
        let is_free = !self.is_paused && self.controls.pace.is_none();
        self.coordinator.allow(if is_free { u64::MAX } else { steps }, &mut self.out)?;
        Ok("null".into())
    }

    /// Obeys the operator.
    pub fn command(
        &mut self,
        command: Command,
        round_trip: &dyn Fn(usize) -> Option<Duration>,
    ) -> Result<String> {
        match command {
            Command::Members => Ok(serde_json::to_string(&self.coordinator.member_infos())?),
            Command::Status(game) => {
                Ok(serde_json::to_string(&self.health(game, false, round_trip))?)
            }
            Command::Heal(number) => {
                self.steer(PageRequest::Heal(number.map(|number| number as usize)), round_trip)
            }
            Command::AddFault(keys) => self.steer(
                PageRequest::Add(document::decode(keys.parse::<toml::Table>()?.into())?),
                round_trip,
            ),
        }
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
