//! The games. Nothing outside a game's own file or folder asks which one is played.

mod contract;
mod forwarding;
mod matrix;
mod power_control;
mod registry;
mod repeated;
mod rules;
mod setup;
mod wban;

pub use contract::{Episode, Game, GameState, Step};
pub(crate) use registry::GameEntry;
pub use registry::GameRegistry;
pub use rules::{AboutGame, Cooperation, Rules};
pub use setup::{Setup, Weights};

/// The game of a scenario that names none.
pub(crate) const DEFAULT_GAME: &str = "forwarding";

impl Default for GameRegistry {
    /// The built-in games.
    fn default() -> Self {
        Self(Vec::new())
            .with::<forwarding::Forwarding>()
            .with::<power_control::PowerControl>()
            .with::<wban::Wban>()
            .with::<matrix::Matrix>()
    }
}
