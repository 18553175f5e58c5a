//! One party's folder: its settings and credentials, and running the party from it.

use crate::address::{AddressFile, connection};
use crate::credentials::read_credentials;
use anyhow::Result;
use sinkward_agent::{Agent, AgentSettings};
use sinkward_coordinator::run::{self, Controls, folder};
use sinkward_coordinator::{Coordinator, Plan};
use sinkward_protocol::Party;
use sinkward_settings::bad_input;
use sinkward_settings::document::Document;
use sinkward_setup::Registry;
use sinkward_setup::{AgentFile, coordinator_for};
use sinkward_storage::Disk;
use sinkward_storage::files;
use sinkward_transport::agent::Connection;
use sinkward_transport::net::{Listen, Net};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

pub const AGENT_FILE: &str = "agent.toml";
pub const COORDINATOR_FILE: &str = "coordinator.toml";
pub const OPERATOR_FILE: &str = "operator.toml";

/// Whose folder this is.
pub fn party_of(folder: &Path) -> Result<Party> {
    if folder.join(AGENT_FILE).exists() {
        Ok(Party::Agent(Document::read(&folder.join(AGENT_FILE))?.decode::<AgentFile>()?.name))
    } else if folder.join(COORDINATOR_FILE).exists() {
        Ok(Party::Coordinator)
    } else if folder.join(OPERATOR_FILE).exists() {
        Ok(Party::Operator)
    } else {
        Err(bad_input!(
            "{} is no party's folder; give one that `sinkward deploy init` wrote, such as DIR/agents/NAME",
            folder.display()
        ))
    }
}

fn expect(folder: &Path, file: &str, command: &str) -> Result<PathBuf> {
    let path = folder.join(file);
    if path.exists() {
        Ok(path)
    } else {
        Err(bad_input!(
            "{} is the folder of {}, which `sinkward {command}` does not run",
            folder.display(),
            party_of(folder)?
        ))
    }
}

/// Reads an agent's folder. `overrides` are `KEY=VALUE` for its agent.toml.
pub fn read_agent(
    folder: &Path,
    overrides: &[String],
    registry: &Registry,
) -> Result<(AgentSettings, Connection)> {
    let mut document = Document::read(&expect(folder, AGENT_FILE, "agent")?)?;
    overrides.iter().try_for_each(|argument| document.set_from_argument(argument))?;
    let (file, credentials): (AgentFile, _) = (document.decode()?, read_credentials(folder)?);
    let read = file
        .settings(registry, folder)
        .and_then(|settings| Ok((settings, connection(&file, credentials)?)));
    read.map_err(|problem| document.locate(&problem))
}

/// Plays one run as an agent, keeping its state in a folder of that run's under `state`.
/// Returns that folder, unless the run was over before the agent joined it.
pub fn run_agent(
    settings: AgentSettings,
    connection: &Connection,
    state: &Path,
    stop: &AtomicBool,
) -> Result<Option<PathBuf>> {
    files::create_folder(state)?;
    let (state, used) = (state.to_owned(), Arc::new(Mutex::new(None)));
    let noted = used.clone();
    let open = move |run: u64| {
        let folder = state.join(format!("{run:016x}"));
        *noted.lock().unwrap_or_else(PoisonError::into_inner) = Some(folder.clone());
        Ok(Box::new(Disk::take(folder)?) as _)
    };
    sinkward_transport::agent::serve(Agent::new(settings, Box::new(open)), connection, stop)?;
    let folder = used.lock().unwrap_or_else(PoisonError::into_inner).take();
    Ok(folder.filter(|folder| folder.join(sinkward_agent::saved::LEARNED_FILE).exists()))
}

/// Runs the coordinator of a folder. If `out` holds an unfinished run of it, that goes on.
pub fn run_coordinator(
    home: &Path,
    out: &Path,
    listen: Option<Listen>,
    controls: Controls,
    registry: &Registry,
) -> Result<Coordinator> {
    let file = AddressFile::read(&expect(home, COORDINATOR_FILE, "coordinator")?)?;
    let (credentials, plan) = (
        read_credentials(home)?,
        Arc::new(Plan::read(&home.join(folder::SCENARIO), &registry.games)?),
    );
    let span = run::span(None);
    let _entered = span.enter();
    let net =
        Net::open(Party::Coordinator, &credentials, listen.map_or_else(|| file.listen(), Ok)?)?;
    let coordinator = coordinator_for(&plan, controls.stop, || {
        if files::is_vacant(out) {
            return folder::create(&plan, out);
        }
        let (earlier, archive) = folder::reopen(out, &registry.games)?;
        if !folder::is_same_run(&plan, &earlier)? {
            return Err(bad_input!(
                "{} holds a run of another scenario, and a run never overwrites; choose another --out",
                out.display()
            ));
        }
        Ok(archive)
    })?;
    span.record("run", coordinator.summary().map(|summary| &summary.run));
    if coordinator.is_done() {
        tracing::warn!(
            "the run in {} is already complete; for a new one, choose another --out",
            out.display()
        );
    } else {
        tracing::info!("listening on UDP {}; {}", net.address()?, coordinator.describe_wait());
    }
    sinkward_transport::coordinator::serve(coordinator, net, controls)
}
