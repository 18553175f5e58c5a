//! Turning a scenario into its parties. This is the one place where learners and games meet before
//! a run, and it knows nothing of links, certificates or containers.

mod agent_file;
mod commands;
mod folders;
mod registry;
mod run_setup;

pub use agent_file::AgentFile;
pub use commands::{command_of, follow_move};
pub use folders::{agent_folder, home, take_when_free};
pub use registry::Registry;
pub use run_setup::{REMOTE_LEARNER, RunSetup, coordinator_for};
