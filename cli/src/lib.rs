//! The `sinkward` command line, as a library: call [`main`] with a [`Registry`] that holds your
//! own [`Learner`], and you have the whole tool with that learner in it. docs/own-learner.md and
//! examples/custom-learner show how.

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
    About, Clock, Context, Decision, Heard, Learner, Observation, Reason, Registry, stage,
};
pub use sinkward_numbers::Stream;
pub use sinkward_protocol::{JointActions, Outcome, Phase, Profile, Setting};
pub use sinkward_settings::Problem;

use clap::Parser;
use sinkward_settings::BadInput;
use std::process::ExitCode;

/// Runs the command line with the learners of `registry`. The exit code is 0 when done, 2 for bad
/// input and 1 for anything else.
pub fn main(registry: &Registry) -> ExitCode {
    let arguments = arguments::Arguments::parse();
    logging::start(&arguments);
    let Err(error) = arguments::run(arguments.command, registry) else { return ExitCode::SUCCESS };

    logging::fatal(&error, arguments.log_format);
    ExitCode::from(if BadInput::is_behind(&error) { 2 } else { 1 })
}
