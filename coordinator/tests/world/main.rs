//! The world on its own: no agent takes part in these tests.

mod layouts;
mod medium;
mod plain;
mod realism;
mod series;

use sinkward_coordinator::Plan;
use sinkward_coordinator::input::Source;
use sinkward_coordinator::medium::Network;

/// Game 0's network, ready for its first round.
fn network(scenario: &str) -> Network {
    Network::new(Plan::parse(scenario).unwrap().site().unwrap(), 0).unwrap()
}

fn source(bytes: impl Into<Vec<u8>>) -> Source {
    Source::new("file", std::io::Cursor::new(bytes.into()), 1 << 20)
}
