//! The `sinkward` command line, as a library: call [`main`] with a [`Registry`] that holds your
//! own [`Learner`] or [`Game`], and you have the whole tool with that addition in it.
//! examples/custom-learner and examples/custom-game show how.

mod arguments;
mod commands;
mod logging;
mod scenario_file;
mod signals;
mod terminal;
mod watch;

pub use sinkward_agent::learner::TableEntry;
pub use sinkward_agent::learners::NoParams;
pub use sinkward_agent::{
    About, Clock, Context, Decision, Heard, Learner, Observation, Reason, stage,
};
pub use sinkward_numbers::Stream;
pub use sinkward_protocol::{JointActions, Outcome, Phase, Profile, Setting};
pub use sinkward_settings::Problem;
pub use sinkward_setup::Registry;

pub use anyhow::Result;
pub use sinkward_coordinator::games::{
    AboutGame, Cooperation, Episode, Game, GameState, Rules, Setup, Step, Weights,
};
pub use sinkward_protocol::{ActionSet, AgentSet, Feature};
pub use sinkward_settings::problem::within;
pub use sinkward_storage::sealed::{decode, encode};

use clap::Parser;
use sinkward_settings::BadInput;
use std::process::ExitCode;

/// Runs the command line with the learners and games of `registry`. The exit code is 0 when done, 2 for bad
/// input and 1 for anything else.
pub fn main(registry: &Registry) -> ExitCode {
    let arguments = arguments::Arguments::parse();
    logging::start(&arguments);
    let Err(error) = arguments::run(arguments.command, registry) else { return ExitCode::SUCCESS };

    logging::fatal(&error, arguments.log_format);
    ExitCode::from(if BadInput::is_behind(&error) { 2 } else { 1 })
}
