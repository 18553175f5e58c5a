//! Where each party keeps its files, in a run's folder or a deployment's.

use anyhow::Result;
use sinkward_protocol::Party;
use sinkward_storage::Disk;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A party's folder within its deployment.
pub fn home(party: &Party) -> PathBuf {
    match party {
        Party::Coordinator => "coordinator".into(),
        Party::Operator => "operator".into(),
        Party::Agent(name) => Path::new("agents").join(name),
    }
}

/// Where an agent of a local run keeps its state and results.
pub fn agent_folder(run_folder: &Path, name: &str) -> PathBuf {
    run_folder.join(home(&Party::Agent(name.into())))
}

/// Takes an agent's folder. The child of a run that was just killed may hold it a moment longer.
pub fn take_when_free(folder: &Path) -> Result<Disk> {
    let deadline = Instant::now() + Duration::from_secs(2);
    loop {
        match Disk::take(folder.into()) {
            Err(_) if Instant::now() < deadline && folder.exists() => {
                std::thread::sleep(Duration::from_millis(10))
            }
            taken => return taken,
        }
    }
}
