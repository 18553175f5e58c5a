//! The one contract that built-in games and users' own fulfil.

use super::{AboutGame, Rules, Setup};
use crate::medium::{DomainTotals, Network};
use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sinkward_numbers::Stream;
use sinkward_protocol::ActionSet;
use sinkward_settings::Problem;

/// A set of rules. The value holds what is fixed for a run, and a [`GameState`] all that changes.
pub trait Game: Send + Sync + 'static {
    /// The keys beside `kind` in `[game]`.
    type Params: Serialize + DeserializeOwned
    where
        Self: Sized;

    /// Its name, and the names of its reward's terms.
    fn about() -> AboutGame
    where
        Self: Sized;

    /// Checks the parameters. They are then written into the run's copy of the scenario.
    fn new(params: &mut Self::Params, setup: &mut Setup) -> Result<Self, Problem>
    where
        Self: Sized;

    /// Its deciders, their actions and their observations.
    fn rules(&self) -> Rules;

    /// The state of one replica, which is one of the games that a run plays side by side.
    fn state(&self, replica: u32) -> Result<Box<dyn GameState>>;
}

/// One replica's state. Deciders are numbered agent after agent, so with one decider for each agent
/// their numbers are the agents'.
pub trait GameState: Send {
    /// Goes to the start of an episode. It is called before anything is observed or played.
    fn begin_episode(&mut self, _episode: &Episode) {}

    /// Writes the value of each feature. Give only what that decider's device could know.
    fn observe(&mut self, _decider: usize, _features: &mut [f32]) {}

    /// An agent's state as one number below `levels`, for learners that keep a table.
    fn level(&mut self, _agent: usize, levels: u16) -> u16 {
        levels - 1
    }

    /// In a game with masks: the actions that a decider may choose now, at least one.
    fn legal(&self, _decider: usize) -> ActionSet {
        ActionSet(u64::MAX)
    }

    /// Plays a round with a legal action of each decider, and sets each one's reward.
    fn step(&mut self, actions: &[u8], step: &mut Step) -> Result<()>;

    /// All that has changed since the state was made, for a checkpoint.
    fn save(&mut self) -> Result<Vec<u8>>;

    /// Takes what `save` gave.
    fn restore(&mut self, saved: &[u8]) -> Result<()>;

    /// In a game with payoffs: an agent's expected reward under a joint action.
    fn payoff(&mut self, _actions: &[u8], _agent: usize) -> f64 {
        0.0
    }

    /// In a game with payoffs: whether a joint action is a success for an agent. Reactive
    /// yardsticks go by it.
    fn is_success(&mut self, _actions: &[u8], _agent: usize) -> bool {
        true
    }

    /// Its sensor network, which radio faults act on and pictures show.
    fn network(&mut self) -> Option<&mut Network> {
        None
    }
}

/// An episode about to begin.
pub struct Episode {
    pub(crate) seed: u64,
    pub(crate) replica: u32,
    /// From 0.
    pub number: u32,
}

impl Episode {
    /// The only randomness that a game may use, so that a seed always gives the same result.
    pub fn stream(&self) -> Stream {
        Stream::new(self.seed, "game", u64::from(self.number) << 32 | u64::from(self.replica))
    }
}

/// What a round comes to.
#[derive(Default)]
pub struct Step {
    /// By decider. An agent's reward is the sum of its deciders'.
    pub rewards: Vec<f64>,
    /// By agent, in a game with packets.
    pub domains: Vec<DomainTotals>,
    /// Whether the episode has reached its own end.
    pub ends_episode: bool,
}
