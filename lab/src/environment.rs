//! One game at a time, stepped from outside: what the PettingZoo environment drives.
//!
//! The caller's agents are real agents whose learner is the caller, so they hear their peers
//! through the same links and faults. Each answers a round once the caller has chosen for it.

use crate::local::LocalAgents;
use anyhow::{Context as _, Result, ensure};
use serde_bytes::ByteBuf;
use sinkward_agent::batch::BatchedLearner;
use sinkward_agent::registry::LearnerFactory;
use sinkward_agent::{Clock, Context, Decision, Observation};
use sinkward_coordinator::run::Output;
use sinkward_coordinator::{Coordinator, World};
use sinkward_numbers::Stream;
use sinkward_protocol::{MAX_GAMES, Outcome, Phase, Profile, Role, ToAgent};
use sinkward_settings::document::Document;
use sinkward_settings::problem::find;
use sinkward_settings::{Problem, bad_input};
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;
use std::sync::{Arc, Mutex, PoisonError};

/// What one agent knows after a round. Anything that did not reach it is none.
#[derive(Clone, Default)]
pub struct AgentObservation {
    pub outcome: Option<Outcome>,
    /// By agent, itself included: the action, the battery level, and how many rounds late they are.
    pub news: Vec<Option<(Option<u8>, u16, u16)>>,
}

/// How an episode has ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Died,
    OutOfRounds,
}

#[derive(Clone)]
struct ExternalLearner {
    me: usize,
    agents: usize,
    exchange: Arc<Mutex<Exchange>>,
}

/// What passes between the caller and one of its agents in a round.
#[derive(Default)]
struct Exchange {
    observation: Option<AgentObservation>,
    action: Option<usize>,
}

impl ExternalLearner {
    fn exchange(&self) -> std::sync::MutexGuard<'_, Exchange> {
        self.exchange.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LearnerFactory for ExternalLearner {
    fn profile(&self) -> Profile {
        Profile { learner: "external".into(), listens: true, ..Profile::default() }
    }

    fn check(&self, _: &Context) -> Result<(), Problem> {
        Ok(())
    }

    fn batch(&self, _: &Context, _: Vec<Stream>) -> Result<Box<dyn BatchedLearner>> {
        Ok(Box::new(self.clone()))
    }
}

impl BatchedLearner for ExternalLearner {
    fn observe(&mut self, _: usize, seen: &Observation) {
        let mut news = vec![None; self.agents];
        news[self.me] = seen.level.map(|level| (seen.outcome.map(|own| own.action), level, 0));
        for heard in seen.heard.iter().filter(|heard| !heard.overtaken) {
            news[heard.peer] =
                Some((heard.announcement.action, heard.announcement.level, heard.age));
        }
        self.exchange().observation = Some(AgentObservation { outcome: seen.outcome, news });
    }

    fn think(&mut self) -> Result<()> {
        self.exchange().action = None;
        Ok(())
    }

    fn has_decided(&self) -> bool {
        self.exchange().action.is_some()
    }

    fn act(&mut self, _: usize, _: &Clock, _: Option<sinkward_protocol::ActionSet>) -> Decision {
        Decision { action: self.exchange().action.unwrap_or_default(), ..Decision::default() }
    }

    fn save(&mut self) -> Result<Vec<(ByteBuf, Stream)>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: Vec<(ByteBuf, Stream)>) -> Result<()> {
        Ok(())
    }
}

struct Game {
    coordinator: Coordinator,
    table: LocalAgents,
    out: Vec<Output>,
    /// The round about to be played, and its phase.
    round: u32,
    phase: Phase,
}

impl Game {
    /// Delivers the coordinator's messages, and notes where the game stands.
    fn deliver(&mut self) -> Result<()> {
        if let Some(Output::Send(_, ToAgent::Round(round))) = self.out.first() {
            (self.round, self.phase) = (round.turns[0].round, round.turns[0].phase);
        }
        self.table.deliver(&mut self.out, |_, _| {})
    }

    fn advance(&mut self) -> Result<()> {
        self.table.answer(&mut self.coordinator, &mut self.out)?;
        self.deliver()
    }
}

pub struct Environment {
    document: Document,
    setup: RunSetup,
    externals: Vec<ExternalLearner>,
    next_game: u32,
    game: Option<Game>,
    /// By the caller's agents.
    observations: Vec<AgentObservation>,
    is_running: bool,
}

impl Environment {
    /// The caller plays the agents in `names`, or all. The others keep the scenario's learners.
    pub fn new(document: Document, names: Option<&[String]>) -> Result<Self> {
        let setup = RunSetup::in_batches(&document, &Registry::default(), 1)?;
        let agents = setup.plan.roles.len();
        let all: Vec<String> = setup.plan.names().map(String::from).collect();
        let mut externals: Vec<ExternalLearner> = Vec::new();
        for name in names.unwrap_or(&all) {
            let me =
                find("agents", "agent", name, &all).map_err(|problem| bad_input!("{problem}"))?;
            if externals.iter().any(|other| other.me == me) {
                return Err(bad_input!("agents: {name:?} is named twice; name each once"));
            }
            externals.push(ExternalLearner { me, agents, exchange: Arc::default() });
        }
        if externals.is_empty() {
            return Err(bad_input!("agents: name at least one"));
        }
        Ok(Self {
            document,
            setup,
            externals,
            next_game: 0,
            game: None,
            observations: Vec::new(),
            is_running: false,
        })
    }

    /// The places of the caller's agents among all.
    pub fn agents(&self) -> impl Iterator<Item = usize> {
        self.externals.iter().map(|external| external.me)
    }

    /// Every agent's role, and the number of levels that it tells its battery in.
    pub fn roles(&self) -> impl Iterator<Item = (&Role, u16)> {
        self.setup.plan.roles.iter().enumerate().map(|(agent, role)| {
            let external = self.externals.iter().find(|external| external.me == agent);
            (
                role,
                external
                    .map_or_else(
                        || self.setup.agents[agent].learner.profile(),
                        ExternalLearner::profile,
                    )
                    .levels,
            )
        })
    }

    /// Begins the game's next episode if one has just ended, and else the next game. With a seed,
    /// it begins the first game of that seed.
    pub fn reset(&mut self, seed: Option<u64>) -> Result<Vec<AgentObservation>> {
        if let Some(seed) = seed {
            let mut document = self.document.clone();
            document.set_from_argument(&format!("seed={seed}"))?;
            self.setup = RunSetup::in_batches(&document, &Registry::default(), 1)?;
            (self.next_game, self.game) = (0, None);
        }
        if self.is_running || self.game.as_ref().is_none_or(|game| game.phase == Phase::Over) {
            self.begin_game()?;
        }
        self.is_running = true;
        for observation in &mut self.observations {
            observation.outcome = None;
            observation.news.iter_mut().flatten().for_each(|(action, ..)| *action = None);
        }
        Ok(self.observations.clone())
    }

    fn begin_game(&mut self) -> Result<()> {
        let mut settings = self.setup.agents.clone();
        for external in &self.externals {
            (settings[external.me].learner, settings[external.me].start_from) =
                (Arc::new(external.clone()), None);
        }
        let world = World::new(self.setup.plan.clone(), self.next_game..self.next_game + 1)?;
        self.next_game = (self.next_game + 1) % MAX_GAMES;
        let (coordinator, table) =
            (Coordinator::new(world, None, 0)?, LocalAgents::without_storage(&settings));
        let game = self.game.insert(Game {
            coordinator,
            table,
            out: Vec::new(),
            round: 0,
            phase: Phase::Over,
        });
        game.table.join(&mut game.coordinator, &mut game.out)?;
        game.deliver()?;
        game.advance()?;
        self.take_observations();
        Ok(())
    }

    /// A crashed agent observes nothing, so its sight stays blank.
    fn take_observations(&mut self) {
        let take = |external: &ExternalLearner| {
            let blank = AgentObservation { outcome: None, news: vec![None; external.agents] };
            external.exchange().observation.take().unwrap_or(blank)
        };
        self.observations = self.externals.iter().map(take).collect();
    }

    /// Plays a round, with an action for each of the caller's agents.
    pub fn step(&mut self, actions: &[usize]) -> Result<(Vec<AgentObservation>, Option<Ending>)> {
        let game = self
            .game
            .as_mut()
            .filter(|_| self.is_running)
            .context("no episode is running; call reset")?;
        ensure!(actions.len() == self.externals.len(), "give one action for each agent");
        for (ExternalLearner { me, .. }, &action) in self.externals.iter().zip(actions) {
            let Role { name, actions, .. } = &self.setup.plan.roles[*me];
            if action >= actions.len() {
                return Err(bad_input!(
                    "{name:?} chose action {action}; its actions are 0 to {}",
                    actions.len() - 1
                ));
            }
        }
        for (external, &action) in self.externals.iter().zip(actions) {
            external.exchange().action = Some(action);
            game.table.advance(external.me)?;
        }
        game.advance()?;
        let world = &game.coordinator.world;
        let is_last = world.was_capped(world.games().start);
        let ending =
            (game.round == 0).then_some(if is_last { Ending::OutOfRounds } else { Ending::Died });
        let before = std::mem::take(&mut self.observations);
        self.take_observations();
        self.is_running = ending.is_none();
        let mut observations = self.observations.clone();
        // The levels just told are the next episode's, so an ending repeats the last of this one.
        for (observation, before) in
            observations.iter_mut().zip(before).filter(|_| ending.is_some())
        {
            for (now, before) in observation.news.iter_mut().zip(before.news) {
                *now =
                    now.zip(before).map(|((action, _, age), (_, level, _))| (action, level, age));
            }
        }
        Ok((observations, ending))
    }
}
