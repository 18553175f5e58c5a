//! `agent` and `doctor`.

use crate::signals::stop_flag;
use crate::terminal::{finding, say};
use anyhow::{Result, ensure};
use clap::Args;
use sinkward_deploy::{doctor, party};
use sinkward_setup::Registry;
use std::path::PathBuf;

#[derive(Args)]
pub struct Agent {
    /// The agent's folder, from `sinkward deploy init`
    folder: PathBuf,
    /// Where it keeps its checkpoints and results, a folder for each run [default: FOLDER/runs]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Override a key of its agent.toml, as in learner=lewis, listen=7401 or coordinator=HOST:PORT
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Agent {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let (settings, connection) = party::read_agent(&self.folder, &self.set, registry)?;
        let state = self.state.unwrap_or_else(|| self.folder.join("runs"));
        match party::run_agent(settings, &connection, &state, stop_flag()?)? {
            Some(results) => say(format_args!(
                "The run is over. This agent's own results are in {}",
                results.display()
            )),
            None => say(format_args!(
                "The run was already over. Results of earlier runs are under {}",
                state.display()
            )),
        }
    }
}

#[derive(Args)]
pub struct Doctor {
    /// The folder of an agent, the coordinator or the operator
    folder: PathBuf,
    /// Override a key of an agent's agent.toml, as for `sinkward agent`
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Doctor {
    pub fn run(self, registry: &Registry) -> Result<()> {
        ensure!(
            doctor::examine(&self.folder, &self.set, registry, &mut finding)?,
            "a check failed; the lines marked FAILED say why"
        );
        Ok(())
    }
}
