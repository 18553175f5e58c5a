//! All the games of a run, advanced together one step at a time. It has no I/O.

mod replica;
mod results;
mod tally;
mod timeline;
mod view;

pub use results::{AgentResult, CurveRow, FaultReport, GameResult, TraceRow, digest};
pub use tally::{DiagnosticCounts, OutcomeKind, Recoveries};
pub use timeline::{AgentSpan, Timeline};
pub use view::GameView;

use crate::fault::Fault;
use crate::medium::{Network, NetworkState, joules};
use crate::scenario::{Plan, Rules};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use replica::{Replica, ReplicaState};
use serde::{Deserialize, Serialize};
use sinkward_numbers::curve::{Curve, Moments};
use sinkward_protocol::*;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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
    listeners: u64,
    /// The joint actions, if a table over them is within the limits.
    joints: Option<JointActions>,
}

/// One point of the learning curve.
#[derive(Clone, Serialize, Deserialize)]
struct CurvePoint {
    rounds: Moments,
    cooperative: u64,
    #[serde(skip)]
    cut_short: u64,
    utilities: Vec<Moments>,
}

/// What the games write down together.
struct Recordings {
    curve: Curve<CurvePoint>,
    trace: Vec<TraceRow>,
}

/// What a checkpoint holds of a world.
#[derive(Serialize, Deserialize)]
pub struct WorldState {
    step: u64,
    live: Vec<u32>,
    games: Vec<(ReplicaState, Option<NetworkState>)>,
    curve: Curve<CurvePoint>,
}

/// What a checkpoint holds of a world beside [`WorldState`], since its format 2.
#[derive(Default, Serialize, Deserialize)]
pub struct CapState {
    /// Whether a cap ended its latest episode, and its sensors' lowest charges.
    games: Vec<(bool, Vec<i64>)>,
    /// By point of the curve, the episodes cut short.
    curve: Vec<u64>,
}

impl WorldState {
    pub(crate) fn step(&self) -> u64 {
        self.step
    }

    pub(crate) fn caps(&self) -> CapState {
        let lowest = |network: &Option<NetworkState>| {
            network.iter().flat_map(|network| network.lowest.clone()).collect()
        };
        CapState {
            games: self
                .games
                .iter()
                .map(|(game, network)| (game.was_capped, lowest(network)))
                .collect(),
            curve: self.curve.points().map(|(_, point)| point.cut_short).collect(),
        }
    }

    pub(crate) fn with_caps(mut self, caps: CapState, plan: &Plan) -> Self {
        let mut saved = caps.games.into_iter();
        for (game, network) in &mut self.games {
            let lowest;
            (game.was_capped, lowest) =
                saved.next().unwrap_or((game.round >= plan.length.max_rounds, Vec::new()));
            if let Some(network) = network {
                network.lowest = lowest;
            }
        }
        self.curve.points_mut().zip(caps.curve).for_each(|(point, count)| point.cut_short = count);
        self
    }
}

pub struct World {
    shared: SharedSettings,
    recordings: Recordings,
    games: Vec<Replica>,
    /// Games with a turn in this step, by their place in `games`.
    live: Vec<u32>,
    step: u64,
    game_rounds: u64,
    joint: Vec<u8>,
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
        let is_fixed = plan.site().is_some_and(|site| site.is_fixed());
        let fixed = if is_fixed { plan.network(games.start)? } else { None };
        let game = |id| {
            ensure!(!stop.load(Ordering::Relaxed), "stopped while the fields were laid out");
            let network = match &fixed {
                Some(network) => Some(network.for_game(id)),
                None => plan.network(id)?,
            };
            Ok(Replica::new(id, network, &plan))
        };
        // The first alone, so that a field that cannot be drawn fails at once, and always alike.
        let mut all = vec![game(games.start)?];
        let rest = games.start + 1..games.end;
        if games.len() <= MAX_SERIAL_GAMES {
            all.extend(rest.map(game).collect::<Result<Vec<_>>>()?);
        } else {
            all.extend(rest.into_par_iter().map(game).collect::<Result<Vec<_>>>()?);
        }
        let agents = plan.roles.len();
        let joints = table_size(&plan.roles)
            .map(|_| JointActions::new(plan.roles.iter().map(|role| role.actions.len()).collect()));
        let recordings = Recordings { curve: blank_curve(&plan), trace: Vec::new() };
        let shared = SharedSettings {
            faults: plan.faults.clone(),
            plan,
            profiles: Vec::new(),
            discounts: Vec::new(),
            listeners: 0,
            joints,
        };
        let mut world = Self {
            shared,
            recordings,
            games: all,
            live: Vec::new(),
            step: 0,
            game_rounds: 0,
            joint: vec![0; agents],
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

    /// One game's network, in the forwarding game.
    pub fn network(&self, game: u32) -> Option<&Network> {
        self.games.get(game.checked_sub(self.games().start)? as usize)?.network.as_ref()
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
            set_of((0..profiles.len()).filter(|&agent| profiles[agent].listens));
        self.shared.profiles = profiles;
        self.games.iter_mut().for_each(|game| game.briefed = None);
    }

    /// Puts every game before its first round.
    pub fn begin(&mut self) -> Result<()> {
        (self.step, self.game_rounds, self.live) = (0, 0, (0..self.games.len() as u32).collect());
        self.recordings = Recordings { curve: blank_curve(&self.shared.plan), trace: Vec::new() };
        self.games.iter_mut().try_for_each(|game| game.begin(&self.shared))
    }

    pub fn save(&mut self) -> WorldState {
        let games = self
            .games
            .iter_mut()
            .map(|game| (game.state.clone(), game.network.as_mut().map(Network::save)));
        WorldState {
            step: self.step,
            live: self.live.clone(),
            games: games.collect(),
            curve: self.recordings.curve.clone(),
        }
    }

    pub fn restore(&mut self, saved: WorldState) -> Result<()> {
        let fits = saved.games.len() == self.games.len()
            && saved.live.iter().all(|&game| (game as usize) < self.games.len());
        ensure!(fits, "it holds another number of games");
        for (game, (state, network)) in self.games.iter_mut().zip(saved.games) {
            game.restore(state, network, &self.shared)?;
        }
        self.game_rounds = self.games.iter().map(|game| game.state.rounds_played).sum();
        (self.step, self.live, self.recordings) =
            (saved.step, saved.live, Recordings { curve: saved.curve, trace: Vec::new() });
        Ok(())
    }

    /// This step's message to one agent: its own outcomes, and nothing of anyone else's.
    pub fn round_for(&mut self, agent: usize, epoch: u32) -> Round {
        let (shared, agents) = (&self.shared, self.joint.len());
        let profile = &shared.profiles[agent];
        let mut round = Round {
            epoch,
            step: self.step,
            last: true,
            turns: Vec::with_capacity(self.live.len()),
            ..Round::default()
        };
        for (index, &game) in (0u32..).zip(&self.live) {
            let game = &mut self.games[game as usize];
            let turn = game.turn(agent, profile.levels);
            round.last &= turn.phase == Phase::Over;
            round.turns.push(turn);
            if turn.status != Status::Clear && profile.listens {
                let verdicts = game.state.faults.verdicts(agent, agents);
                round.verdicts.extend(verdicts.map(|(from, delay)| Verdict {
                    turn: index,
                    from,
                    delay,
                }));
            }
            if profile.is_briefed() && game.needs_briefing() {
                round.briefings.push(Briefing { turn: index, ..briefing(shared, game, agent) });
            }
            if let Some(network) =
                game.network.as_mut().filter(|_| profile.needs_sensors && !turn.status.is_away())
            {
                let domain = network.site().domain(agent);
                round
                    .charges
                    .extend(network.charges()[domain].iter().map(|&charge| joules(charge.max(0))));
            }
        }
        round
    }

    /// Why a reply to this step cannot be used, if it cannot.
    pub fn check(&self, agent: usize, reply: &Reply) -> Result<(), &'static str> {
        let actions = self.shared.plan.roles[agent].actions.len();
        if reply.step != self.step {
            Err("it answered for the wrong round")
        } else if reply.actions.len() != self.live.len()
            || !reply.diagnostics.is_sorted_by(|one, next| one.turn < next.turn)
        {
            Err("its answer is malformed")
        } else if usize::from(reply.actions.iter().copied().max().unwrap_or(0)) >= actions {
            Err("it chose an illegal action")
        } else {
            Ok(())
        }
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
        absent: u64,
        mut choose: impl FnMut(usize, &mut [u8]) -> Result<()>,
        mut played: impl FnMut(&[u8]),
    ) -> Result<()> {
        self.step += 1;
        let mut kept = 0;
        for turn in 0..self.live.len() {
            let game = &mut self.games[self.live[turn] as usize];
            if game.state.phase != Phase::Over {
                choose(turn, &mut self.joint)?;
                game.play(&mut self.joint, absent, self.step, &self.shared, &mut self.recordings)?;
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

fn briefing(shared: &SharedSettings, game: &mut Replica, agent: usize) -> Briefing {
    let mut briefing = Briefing::default();
    for actions in
        shared.joints.iter().flat_map(|joints| (0..joints.len()).map(|joint| joints.actions(joint)))
    {
        if let Some(network) = &mut game.network {
            let sensors = if shared.profiles[agent].needs_sensors {
                network.site().domain(agent)
            } else {
                0..0
            };
            let cost = network.cost(actions);
            briefing.payoffs.push(cost.shares[agent].reward);
            briefing.drains.extend(cost.drains[sensors].iter().map(|&drain| joules(drain)));
        } else if let Rules::Repeated(repeated) = &shared.plan.rules {
            briefing.payoffs.push(repeated.reward(actions, agent));
        }
    }
    briefing
}
