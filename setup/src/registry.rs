//! The learners and games that a program knows.

use sinkward_agent::Learner;
use sinkward_coordinator::GameRegistry;
use sinkward_coordinator::games::Game;

/// The default holds the built-in learners and games.
#[derive(Clone, Default)]
pub struct Registry {
    pub learners: sinkward_agent::Registry,
    pub games: GameRegistry,
}

impl Registry {
    /// Adds a learner, in place of any with the same name.
    #[must_use]
    pub fn with<L: Learner>(self) -> Self {
        Self { learners: self.learners.with::<L>(), ..self }
    }

    /// Adds a game, in place of any with the same name.
    #[must_use]
    pub fn with_game<G: Game>(self) -> Self {
        Self { games: self.games.with::<G>(), ..self }
    }
}
