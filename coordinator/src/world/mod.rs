//! All the games of a run, advanced together one step at a time. It has no I/O.

mod messages;
mod replica;
mod results;
pub(crate) mod stored;
mod tally;
mod timeline;
mod view;

pub use results::{AgentResult, CurveRow, FaultReport, GameResult, TraceRow, digest};
pub use tally::{DiagnosticCounts, OutcomeKind, Recoveries};
pub use timeline::{AgentSpan, Timeline};
pub use view::GameView;

use crate::fault::Fault;
use crate::games::{GameState, Step};
use crate::scenario::Plan;
use anyhow::{Result, ensure};
use rayon::prelude::*;
use replica::Replica;
use sinkward_numbers::curve::{Curve, Moments};
use sinkward_protocol::*;
use sinkward_storage::Stored;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use stored::{StoredReplica, StoredWorld};

const DEFAULT_DISCOUNT: f64 = 0.99;
/// Fields are laid out on all cores if there are more than this. A sweep's batches are smaller.
const MAX_SERIAL_GAMES: usize = 64;

/// What is the same for every game.
pub(crate) struct SharedSettings {
    plan: Arc<Plan>,
    /// The scenario's faults, then those added since.
    faults: Vec<Fault>,
    profiles: Vec<Profile>,
    discounts: Vec<f64>,
    /// The set of agents whose learners listen.
    listeners: AgentSet,
    briefs_anyone: bool,
    /// The joint actions, if a table over them is within the limits.
    joints: Option<JointActions>,
}

/// One point of the learning curve.
#[derive(Clone)]
struct CurvePoint {
    rounds: Moments,
    cooperative: u64,
    cut_short: u64,
    utilities: Vec<Moments>,
}

/// What the games write down together.
struct Recordings {
    curve: Curve<CurvePoint>,
    trace: Vec<TraceRow>,
}

/// The replicas of a run.
pub struct World {
    shared: SharedSettings,
    recordings: Recordings,
    games: Vec<Replica>,
    /// Games with a turn in this step, by their place in `games`.
    live: Vec<u32>,
    step: u64,
    game_rounds: u64,
    /// The actions of the round being played, by decider, and what it comes to.
    joint: Vec<u8>,
    result: Step,
}

impl World {
    /// Lays out the fields of the given games. Call [`World::begin`] next.
    pub fn new(plan: Arc<Plan>, games: Range<u32>) -> Result<Self> {
        Self::lay_out(plan, games, &AtomicBool::new(false))
    }

    /// As [`World::new`], giving up once `stop` is set.
    pub fn lay_out(plan: Arc<Plan>, games: Range<u32>, stop: &AtomicBool) -> Result<Self> {
        crate::scenario::check_memory(games.len() as u32, plan.bytes_a_game())
            .map_err(|problem| sinkward_settings::bad_input!("{problem}"))?;

        let game = |id| {
            ensure!(!stop.load(Ordering::Relaxed), "stopped while the fields were laid out");
            Ok(Replica::new(id, plan.game.state(id)?, &plan))
        };
        // The first alone, so that a field that cannot be drawn fails at once, and always alike.
        let mut all = vec![game(games.start)?];
        let rest = games.start + 1..games.end;
        if games.len() <= MAX_SERIAL_GAMES {
            all.extend(rest.map(game).collect::<Result<Vec<_>>>()?);
        } else {
            all.extend(rest.into_par_iter().map(game).collect::<Result<Vec<_>>>()?);
        }
        let (agents, deciders) = (plan.roles.len(), plan.owners.len());
        let joints = table_size(&plan.roles)
            .map(|_| JointActions::new(plan.roles.iter().map(|role| role.actions.len()).collect()));
        let recordings = Recordings { curve: blank_curve(&plan), trace: Vec::new() };
        let shared = SharedSettings {
            faults: plan.faults.clone(),
            plan,
            profiles: Vec::new(),
            discounts: Vec::new(),
            listeners: AgentSet::default(),
            briefs_anyone: false,
            joints,
        };
        let mut world = Self {
            shared,
            recordings,
            games: all,
            live: Vec::new(),
            step: 0,
            game_rounds: 0,
            joint: vec![0; deciders],
            result: Step {
                rewards: vec![0.0; deciders],
                domains: vec![Default::default(); agents],
                ends_episode: false,
            },
        };
        world.set_profiles(vec![Profile::default(); agents]);
        Ok(world)
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.shared.plan
    }

    pub fn games(&self) -> Range<u32> {
        self.games[0].id..self.games[0].id + self.games.len() as u32
    }

    /// Steps played, which is the number of rounds of each live game.
    pub fn step(&self) -> u64 {
        self.step
    }

    pub fn game_rounds(&self) -> u64 {
        self.game_rounds
    }

    pub fn is_over(&self) -> bool {
        self.live.is_empty()
    }

    /// The state of one of its games.
    pub fn game_state(&mut self, game: u32) -> Option<&mut dyn GameState> {
        let index = game.checked_sub(self.games().start)? as usize;
        Some(&mut *self.games.get_mut(index)?.game_state)
    }

    /// Whether a cap ended the latest episode of a game that has ended, and not its end of life.
    pub fn was_capped(&self, game: u32) -> bool {
        self.games.iter().any(|each| each.id == game && each.state.was_capped)
    }

    pub fn live_games(&self) -> usize {
        self.live.len()
    }

    pub fn faults(&self) -> &[Fault] {
        &self.shared.faults
    }

    /// The list may grow, and a fault may be healed, but none may move: each has its own stream.
    pub fn set_faults(&mut self, faults: Vec<Fault>) {
        self.shared.faults = faults;
    }

    pub fn profiles(&self) -> &[Profile] {
        &self.shared.profiles
    }

    /// Takes each agent's checked profile, and briefs them all anew.
    pub fn set_profiles(&mut self, profiles: Vec<Profile>) {
        let specs = self.shared.plan.scenario.agents.iter().zip(&profiles);
        self.shared.discounts = specs
            .map(|(spec, profile)| spec.discount.or(profile.discount).unwrap_or(DEFAULT_DISCOUNT))
            .collect();
        self.shared.listeners =
            (0..profiles.len()).filter(|&agent| profiles[agent].listens).collect();
        self.shared.briefs_anyone = profiles.iter().any(Profile::is_briefed);
        self.shared.profiles = profiles;
        self.games.iter_mut().for_each(|game| game.briefed = None);
    }

    /// Puts every game before its first round.
    pub fn begin(&mut self) -> Result<()> {
        (self.step, self.game_rounds, self.live) = (0, 0, (0..self.games.len() as u32).collect());
        self.recordings = Recordings { curve: blank_curve(&self.shared.plan), trace: Vec::new() };
        self.games.iter_mut().try_for_each(|game| game.begin(&self.shared))
    }

    pub(crate) fn save(&mut self) -> Result<StoredWorld> {
        let replicas = self.games.iter_mut().map(|replica| {
            Ok((StoredReplica::store(&replica.state), replica.game_state.save()?.into()))
        });
        Ok(StoredWorld {
            step: self.step,
            live: self.live.clone(),
            replicas: replicas.collect::<Result<_>>()?,
            curve: Stored::store(&self.recordings.curve),
        })
    }

    pub(crate) fn restore(&mut self, saved: StoredWorld) -> Result<()> {
        let fits = saved.replicas.len() == self.games.len()
            && saved.live.iter().all(|&game| (game as usize) < self.games.len());
        ensure!(fits, "it holds another number of games");
        for (game, (state, game_state)) in self.games.iter_mut().zip(saved.replicas) {
            game.restore(state.load(), &game_state, &self.shared)?;
        }
        self.game_rounds = self.games.iter().map(|game| game.state.rounds_played).sum();
        (self.step, self.live, self.recordings) =
            (saved.step, saved.live, Recordings { curve: saved.curve.load(), trace: Vec::new() });
        Ok(())
    }

    /// Counts what a checked reply says went amiss. Call it before [`World::advance`].
    pub fn note(&mut self, agent: usize, reply: &Reply) {
        for diagnostic in &reply.diagnostics {
            if let Some(&game) = self.live.get(diagnostic.turn as usize) {
                self.games[game as usize].note(agent, diagnostic);
            }
        }
        if !reply.traffic.is_empty() {
            let mut traffic = reply.traffic.iter();
            for &game in &self.live {
                let state = &mut self.games[game as usize].state;
                if state.phase == Phase::Over {
                    state.agents[agent].traffic = traffic.next().copied().unwrap_or_default();
                }
            }
        }
    }

    /// Plays a round of every game that goes on. `choose` fills in the joint action for a turn;
    /// agents in the set `absent`, and those that a fault has away, then get their fallback, and
    /// `played` sees the result.
    pub fn advance(
        &mut self,
        absent: &AgentSet,
        mut choose: impl FnMut(usize, &mut [u8]) -> Result<()>,
        mut played: impl FnMut(&[u8]),
    ) -> Result<()> {
        self.step += 1;
        let mut kept = 0;
        for turn in 0..self.live.len() {
            let game = &mut self.games[self.live[turn] as usize];
            if game.state.phase != Phase::Over {
                choose(turn, &mut self.joint)?;
                game.play(
                    &mut self.joint,
                    absent,
                    self.step,
                    &self.shared,
                    &mut self.recordings,
                    &mut self.result,
                )?;
                played(&self.joint);
                self.live[kept] = self.live[turn];
                kept += 1;
            }
        }
        self.live.truncate(kept);
        self.game_rounds += kept as u64;
        Ok(())
    }

    /// Roughly how much of the run is done, from 0 to 1, judged by some of its games.
    pub fn progress(&mut self) -> f64 {
        let plan = &self.shared.plan;
        let stride = self.games.len().div_ceil(256);
        let done = self.games.iter_mut().step_by(stride).map(|game| game.progress(plan));
        done.collect::<Moments>().mean().unwrap_or(0.0)
    }

    /// The rows of traced games since this was last called.
    pub fn take_trace(&mut self) -> Vec<TraceRow> {
        std::mem::take(&mut self.recordings.trace)
    }

    pub fn pending_trace_rows(&self) -> usize {
        self.recordings.trace.len()
    }
}

fn blank_curve(plan: &Plan) -> Curve<CurvePoint> {
    let utilities = vec![Moments::default(); plan.roles.len()];
    Curve::new(
        plan.scenario.episodes,
        CurvePoint { rounds: Moments::default(), cooperative: 0, cut_short: 0, utilities },
    )
}
