//! The same state machines as over QUIC, joined by a plain loop instead.

use anyhow::{Context, Result, bail};
use sinkward_agent::{Agent, AgentSettings, Output as FromAgent};
use sinkward_coordinator::run::{Controls, Member, Output, RunSupervisor};
use sinkward_coordinator::{Coordinator, World};
use sinkward_protocol::{Party, ToAgent, ToCoordinator, ToPeer};
use sinkward_setup::RunSetup;
use sinkward_setup::{agent_folder, take_when_free};
use sinkward_storage::{Discard, Storage};
use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);

/// All the agents of a run, with links between them that never fail.
pub struct LocalAgents {
    agents: Vec<Agent>,
    /// What the agents have said to the coordinator, and it has not yet been told.
    pub answers: Vec<(usize, ToCoordinator)>,
    in_flight: VecDeque<(usize, usize, ToPeer)>,
    out: Vec<FromAgent>,
}

impl LocalAgents {
    /// Agents that keep their files in `storage(agent)`.
    pub fn new<S: Storage + 'static>(
        settings: &[AgentSettings],
        storage: impl Fn(usize) -> Result<S> + Clone + Send + 'static,
    ) -> Self {
        let agent = |(index, settings): (usize, &AgentSettings)| {
            let storage = storage.clone();
            Agent::new(settings.clone(), Box::new(move |_| Ok(Box::new(storage(index)?))))
        };
        Self {
            agents: settings.iter().enumerate().map(agent).collect(),
            answers: Vec::new(),
            in_flight: VecDeque::new(),
            out: Vec::new(),
        }
    }

    /// Agents that write nothing.
    pub fn without_storage(settings: &[AgentSettings]) -> Self {
        Self::new(settings, |_| Ok(Discard))
    }

    /// Has every agent join.
    pub fn join(&self, coordinator: &mut Coordinator, out: &mut Vec<Output>) -> Result<()> {
        for (index, agent) in self.agents.iter().enumerate() {
            coordinator.join(
                index,
                Member { profile: agent.profile(), address: String::new() },
                out,
            )?;
        }
        Ok(())
    }

    /// Delivers the coordinator's messages, and all that follow between agents, which `tap` sees
    /// with their receiver. The agents' answers are then in [`LocalAgents::answers`].
    #[inline]
    pub fn deliver(
        &mut self,
        outputs: &mut Vec<Output>,
        mut tap: impl FnMut(usize, &ToPeer),
    ) -> Result<()> {
        for output in outputs.drain(..) {
            match output {
                Output::Send(to, message) => self.give(to, message)?,
                Output::Drop(agent, reason) => bail!("{} was {reason}", self.party(agent)),
            }
        }
        while let Some((from, to, message)) = self.in_flight.pop_front() {
            tap(to, &message);
            let result = self.agents[to].from_peer(from, message, &mut self.out);
            result.with_context(|| self.party(to))?;
            self.route(to)?;
        }
        Ok(())
    }

    /// Lets an agent answer whose learner has now decided.
    pub(crate) fn advance(&mut self, agent: usize) -> Result<()> {
        self.agents[agent].advance(&mut self.out)?;
        self.route(agent)
    }

    /// Each agent's own learning curve so far.
    pub(crate) fn curves(&self) -> Vec<Vec<sinkward_agent::OwnCurveRow>> {
        self.agents.iter().map(Agent::curve).collect()
    }

    /// Tells the coordinator the agents' answers.
    #[inline]
    pub fn answer(&mut self, coordinator: &mut Coordinator, out: &mut Vec<Output>) -> Result<()> {
        self.answers
            .drain(..)
            .try_for_each(|(from, message)| coordinator.receive(from, message, out))
    }

    fn party(&self, agent: usize) -> Party {
        Party::Agent(self.agents[agent].name().into())
    }

    fn give(&mut self, to: usize, message: ToAgent) -> Result<()> {
        let result = self.agents[to].from_coordinator(message, &mut self.out);
        result.with_context(|| self.party(to))?;
        self.route(to)
    }

    #[inline]
    fn route(&mut self, from: usize) -> Result<()> {
        let mut linked = Vec::new();
        for output in self.out.drain(..) {
            match output {
                FromAgent::ToCoordinator(message) => self.answers.push((from, message)),
                FromAgent::ToPeers(peers, message) => {
                    let copies = std::iter::repeat_n(message, peers.len());
                    peers
                        .iter()
                        .zip(copies)
                        .for_each(|(to, message)| self.in_flight.push_back((from, to, message)));
                }
                FromAgent::Drop(_, reason) => bail!("an agent dropped its peer: {reason}"),
                FromAgent::Relink { peers, .. } => linked = peers,
            }
        }
        if linked.is_empty() {
            return Ok(());
        }
        linked.into_iter().for_each(|(peer, _)| self.agents[from].peer_linked(peer, &mut self.out));
        self.route(from)
    }
}

/// Plays some of a scenario's games to their end, writing nothing.
pub fn play(setup: &RunSetup, games: Range<u32>) -> Result<World> {
    play_with(
        &mut LocalAgents::without_storage(&setup.agents),
        World::new(setup.plan.clone(), games)?,
        &AtomicBool::new(false),
    )
}

/// Plays a world to its end with the agents of `table`, unless `stop` is set first.
pub fn play_with(table: &mut LocalAgents, world: World, stop: &AtomicBool) -> Result<World> {
    let (mut coordinator, mut out) = (Coordinator::new(world, None, 0)?, Vec::new());
    table.join(&mut coordinator, &mut out)?;
    while !coordinator.has_ended() {
        if out.is_empty() || stop.load(Ordering::Relaxed) {
            bail!("stopped at round {}", coordinator.world.step());
        }
        table.deliver(&mut out, |_, _| {})?;
        table.answer(&mut coordinator, &mut out)?;
    }
    Ok(coordinator.world)
}

/// Plays a run whose folder is `run_folder` in this process, with the files of one over QUIC.
pub fn run(
    coordinator: Coordinator,
    agents: &[AgentSettings],
    run_folder: &Path,
    controls: Controls,
) -> Result<Coordinator> {
    let folders: Vec<_> =
        agents.iter().map(|agent| agent_folder(run_folder, &agent.name)).collect();
    let mut table = LocalAgents::new(agents, move |agent| take_when_free(&folders[agent]));
    let mut supervisor = RunSupervisor::new(coordinator, controls, &Instant::now)?;
    table.join(&mut supervisor.coordinator, &mut supervisor.out)?;

    // A flag costs a round less than reading the clock would.
    let (is_tick_due, (running, has_ended)) = (&AtomicBool::new(false), channel::<()>());
    std::thread::scope(|scope| {
        let _running = running;
        scope.spawn(move || {
            while has_ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                is_tick_due.store(true, Ordering::Relaxed);
            }
        });
        while !(supervisor.coordinator.is_done() && supervisor.out.is_empty()) {
            if supervisor.out.is_empty() {
                let until_next_round = supervisor
                    .next_round()
                    .map(|due| due.saturating_duration_since(Instant::now()));
                std::thread::sleep(until_next_round.unwrap_or(TICK).min(TICK / 5));
            }
            table.deliver(&mut supervisor.out, |_, _| {})?;
            table.answer(&mut supervisor.coordinator, &mut supervisor.out)?;
            supervisor.follow()?;
            if is_tick_due.load(Ordering::Relaxed) {
                is_tick_due.store(false, Ordering::Relaxed);
                supervisor.tick(&|_| None)?;
            }
        }
        Ok(supervisor.coordinator)
    })
}
