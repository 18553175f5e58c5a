//! Finding a game by the name that a scenario gives.

use super::setup::as_table;
use super::{AboutGame, Game, Setup};
use sinkward_settings::Problem;
use sinkward_settings::document::decode;
use sinkward_settings::problem::find;
use toml::Table;

type NewGame = fn(&mut Table, &mut Setup) -> Result<Box<dyn Game>, Problem>;

#[derive(Clone, Copy)]
pub(crate) struct GameEntry {
    pub about: AboutGame,
    /// Makes the game, and fills the defaults into its parameters.
    pub new: NewGame,
}

/// The games that a program knows. The default holds the built-in ones.
#[derive(Clone)]
pub struct GameRegistry(pub(super) Vec<GameEntry>);

impl GameRegistry {
    /// Adds a game, in place of any with the same name.
    #[must_use]
    pub fn with<G: Game>(mut self) -> Self {
        let new: NewGame = |table, setup| {
            let mut params =
                decode(std::mem::take(table).into()).map_err(|problem| problem.under("game"))?;
            let game = G::new(&mut params, setup)?;
            *table = as_table(&params)?;
            Ok(Box::new(game))
        };
        self.0.retain(|other| other.about.name != G::about().name);
        self.0.push(GameEntry { about: G::about(), new });
        self
    }

    pub(crate) fn find(&self, name: &str) -> Result<GameEntry, Problem> {
        Ok(self.0[find("game.kind", "game", name, self.0.iter().map(|entry| entry.about.name))?])
    }
}
