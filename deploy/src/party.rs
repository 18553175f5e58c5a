//! One party's folder: its settings and credentials, and running the party from it.

use crate::agent_file::AgentFile;
use crate::authority::read_pem;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_agent::serve::Connection;
use sinkward_agent::{Agent, AgentSettings, Registry};
use sinkward_base::document::{Document, Label};
use sinkward_base::problem::require;
use sinkward_base::storage::Disk;
use sinkward_base::{Problem, bad_input, files, random};
use sinkward_coordinator::run::{self, Archive, Controls, folder};
use sinkward_coordinator::{Coordinator, Plan, World};
use sinkward_protocol::net::{Listen, Net};
use sinkward_protocol::{Credentials, Party};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

pub const AUTHORITY: &str = "authority.pem";
pub const CERTIFICATE: &str = "certificate.pem";
pub const KEY: &str = "key.pem";
pub const AGENT_FILE: &str = "agent.toml";
pub const COORDINATOR_FILE: &str = "coordinator.toml";
pub const OPERATOR_FILE: &str = "operator.toml";

/// coordinator.toml or operator.toml.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddressFile {
    pub format: u32,
    /// The `HOST:PORT` that others dial.
    pub coordinator: String,
    /// Where the coordinator binds; by default that port, on loopback alone for a loopback address.
    pub listen: Option<Label>,
}

impl AddressFile {
    pub fn read(path: &Path) -> Result<Self> {
        let document = Document::read(path)?;
        let file: Self = document.decode()?;
        let check = || {
            require("format", file.format == 1, || {
                "this build reads format 1; use a newer Sinkward".into()
            })?;
            check_address("coordinator", &file.coordinator)?;
            listen(file.listen.as_ref())
        };
        check().map_err(|problem| document.locate(&problem))?;
        Ok(file)
    }

    pub fn port(&self) -> u16 {
        port_of(&self.coordinator).unwrap_or(0)
    }

    pub fn listen(&self) -> Result<Listen> {
        Ok(if self.listen.is_some() {
            listen(self.listen.as_ref())?
        } else {
            Listen::beside(&self.coordinator, self.port())
        })
    }
}

fn port_of(address: &str) -> Option<u16> {
    let (host, port) = address.rsplit_once(':')?;
    let is_name =
        !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    port.parse()
        .ok()
        .filter(|&port| port > 0 && (is_name || address.parse::<std::net::SocketAddr>().is_ok()))
}

pub fn check_address(key: &str, address: &str) -> Result<(), Problem> {
    require(key, port_of(address).is_some(), || {
        format!(
            "{address:?} is not HOST:PORT; write one such as lab1.example.org:7400 or [2001:db8::1]:7400"
        )
    })
}

/// A port on every interface, an `IP:PORT`, or by default any free port.
pub fn listen(setting: Option<&Label>) -> Result<Listen, Problem> {
    let text = setting.map_or("0", |label| &label.0);
    let parsed = text.parse().map(Listen::Port).or_else(|_| text.parse().map(Listen::At));
    parsed.map_err(|_| Problem::at("listen", format!("{text:?} is neither a port nor IP:PORT; write one such as 7401 or \"192.0.2.1:7401\"")))
}

pub fn read_credentials(folder: &Path) -> Result<Credentials> {
    let read = |name| read_pem(&folder.join(name));
    let credentials = Credentials {
        authority: read(AUTHORITY)?,
        certificate: read(CERTIFICATE)?,
        key: read(KEY)?,
    };
    let usable = credentials.quic_configs().map(|_| credentials);
    usable.map_err(|error| {
        bad_input!(
            "{}: {error:#}; copy the folder again, or use `sinkward deploy reissue`",
            folder.display()
        )
    })
}

pub(crate) fn write_credentials(folder: &Path, credentials: &Credentials) -> Result<()> {
    files::create_folder(folder)?;
    files::write(&folder.join(AUTHORITY), &credentials.authority)?;
    files::write(&folder.join(CERTIFICATE), &credentials.certificate)?;
    files::write_private(&folder.join(KEY), &credentials.key)
}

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
        .and_then(|settings| Ok((settings, file.connection(credentials)?)));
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
    sinkward_agent::serve::serve(Agent::new(settings, Box::new(open)), connection, stop)?;
    let folder = used.lock().unwrap_or_else(PoisonError::into_inner).take();
    Ok(folder.filter(|folder| folder.join(sinkward_agent::saved::LEARNED_FILE).exists()))
}

/// A coordinator for all of a plan's games, with the archive that `open` gives. The fields are
/// laid out first, so that a scenario that cannot be played leaves no folder behind.
pub fn coordinator_for(
    plan: &Arc<Plan>,
    stop: &AtomicBool,
    open: impl FnOnce() -> Result<Archive>,
) -> Result<Coordinator> {
    let world = World::lay_out(plan.clone(), 0..plan.scenario.games, stop)?;
    Coordinator::new(world, Some(open()?), random::unique()? as u32)
}

/// Runs the coordinator of a folder. If `out` holds an unfinished run of it, that goes on.
pub fn run_coordinator(
    home: &Path,
    out: &Path,
    listen: Option<Listen>,
    controls: Controls,
) -> Result<Coordinator> {
    let file = AddressFile::read(&expect(home, COORDINATOR_FILE, "coordinator")?)?;
    let (credentials, plan) =
        (read_credentials(home)?, Arc::new(Plan::read(&home.join(folder::SCENARIO))?));
    let span = run::span(None);
    let _entered = span.enter();
    let net =
        Net::open(Party::Coordinator, &credentials, listen.map_or_else(|| file.listen(), Ok)?)?;
    let coordinator = coordinator_for(&plan, controls.stop, || {
        if files::is_vacant(out) {
            return folder::create(&plan, out);
        }
        let (earlier, archive) = folder::reopen(out)?;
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
    run::serve(coordinator, net, controls)
}
