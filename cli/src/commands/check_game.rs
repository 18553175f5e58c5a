//! `check-game`.

use crate::scenario_file::ScenarioFile;
use crate::terminal::{finding, say};
use anyhow::{Result, ensure};
use clap::Args;
use sinkward_lab::game_check::GameCheck;
use sinkward_setup::Registry;

#[derive(Args)]
pub struct CheckGame {
    #[command(flatten)]
    scenario: ScenarioFile,
    /// Print the first rounds of random play instead
    #[arg(long)]
    playthrough: bool,
}

impl CheckGame {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let check = GameCheck::new(self.scenario.read()?, registry)?;
        if self.playthrough {
            return say(check.playthrough()?);
        }
        ensure!(check.run(&mut finding), "a check failed; the lines marked FAILED say why");
        Ok(())
    }
}
