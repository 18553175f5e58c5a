//! The world on its own: no agent takes part in these tests.

mod layouts;
mod medium;
mod plain;
mod realism;
mod series;

use sinkward_coordinator::Plan;
use sinkward_coordinator::games::{GameState, Step};
use sinkward_coordinator::input::Source;
use sinkward_coordinator::medium::Network;

/// Game 0's network, ready for its first round.
fn network(scenario: &str) -> Network {
    Network::new(Plan::parse(scenario).unwrap().site().unwrap(), 0).unwrap()
}

fn source(bytes: impl Into<Vec<u8>>) -> Source {
    Source::new("file", std::io::Cursor::new(bytes.into()), 1 << 20)
}

/// Game 0's state, ready for its first round.
fn game(scenario: &str) -> Box<dyn GameState> {
    Plan::parse(scenario).unwrap().game.state(0).unwrap()
}

fn step(game: &mut dyn GameState, actions: &[u8]) -> Step {
    let mut step = Step {
        rewards: vec![0.0; actions.len()],
        domains: vec![Default::default(); actions.len()],
        ends_episode: false,
    };
    game.step(actions, &mut step).unwrap();
    step
}
