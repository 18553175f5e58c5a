//! `coordinator`.

use super::run::{Live, conclude};
use anyhow::Result;
use clap::Args;
use sinkward_deploy::party;
use sinkward_settings::bad_input;
use sinkward_settings::document::Label;
use std::path::PathBuf;

#[derive(Args)]
pub struct Coordinator {
    /// The coordinator's folder, from `sinkward deploy init`
    folder: PathBuf,
    /// The folder for the results. An unfinished run there goes on [default: FOLDER/run]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Bind this PORT or IP:PORT, instead of what the deployment's address implies
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    #[command(flatten)]
    live: Live,
}

impl Coordinator {
    pub fn run(self, registry: &sinkward_setup::Registry) -> Result<()> {
        let out = self.out.unwrap_or_else(|| self.folder.join("run"));
        let listen = self
            .listen
            .map(|text| sinkward_deploy::address::listen(Some(&Label(text))))
            .transpose()
            .map_err(|problem| bad_input!("--{problem}"))?;
        conclude(
            party::run_coordinator(&self.folder, &out, listen, self.live.controls()?, registry)?
                .summary(),
            &out,
        )
    }
}
