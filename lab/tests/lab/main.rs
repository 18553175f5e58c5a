//! Agents and world together, in one process.

mod deadlines;
mod faults;
mod hostile;
mod learners;
mod lewis;
mod lifetimes;
mod pact;
mod privacy;
mod rivals;
mod simulation;
mod solver;
mod textbook;
mod yardsticks;

use sinkward_coordinator::World;
use sinkward_coordinator::world::GameResult;
use sinkward_lab::local;
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;

const PENNIES: &str =
    "game = { kind = 'matrix', payoffs = [[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]] }";
const DILEMMA: &str = "game = { kind = 'matrix', actions = [['C', 'D'], ['C', 'D']], payoffs = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]] }";

/// A scenario's text. A learner is a name, or a TOML table.
fn scenario(keys: &str, learners: &[&str]) -> String {
    let agent = |learner: &&str| {
        if learner.starts_with('{') {
            format!("{{ learner = {learner} }}")
        } else {
            format!("{{ learner = '{learner}' }}")
        }
    };
    format!("agent = [{}]\n{keys}", learners.iter().map(agent).collect::<Vec<_>>().join(", "))
}

fn setup(keys: &str, learners: &[&str]) -> RunSetup {
    RunSetup::parse(&scenario(keys, learners), &Registry::default()).unwrap()
}

fn finish(setup: &RunSetup) -> World {
    local::play(setup, 0..setup.plan.scenario.games).unwrap()
}

fn play(keys: &str, learners: &[&str]) -> Vec<GameResult> {
    finish(&setup(keys, learners)).results()
}

fn mean(games: &[GameResult], of: impl Fn(&GameResult) -> f64) -> f64 {
    games.iter().map(of).sum::<f64>() / games.len() as f64
}

/// The share of its rounds in which an agent played an action.
fn share(games: &[GameResult], agent: usize, action: usize) -> f64 {
    mean(games, |game| game.agents[agent].actions[action] as f64 / f64::from(game.rounds))
}
