//! `run`: this process coordinates, and each agent is a child of it, on loopback.
//!
//! A child gets its settings and a throw-away key through its standard input, and exits when that
//! closes. So no agent's key touches the disk, and no child outlives this process.

use crate::address::{AddressFile, connection};
use crate::authority::{Authority, MAX_DAYS, valid_for};
use crate::credentials::write_credentials;
use crate::party::OPERATOR_FILE;
use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use sinkward_agent::Agent;
use sinkward_agent::tail::Tail;
use sinkward_coordinator::Coordinator;
use sinkward_coordinator::run::Controls;
use sinkward_protocol::Party;
use sinkward_settings::bad_input;
use sinkward_setup::Registry;
use sinkward_setup::{AgentFile, agent_folder, home, take_when_free};
use sinkward_storage::files;
use sinkward_transport::Credentials;
use sinkward_transport::net::{Listen, Net};
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// The hidden subcommand that makes this program a child.
pub const CHILD_COMMAND: &str = "child";

/// What a child is told.
#[derive(Serialize, Deserialize)]
struct ChildSettings {
    /// An agent.toml, whose paths are relative to the run's folder.
    settings: String,
    run_folder: PathBuf,
    credentials: Credentials,
}

/// Plays a run whose folder is `run_folder`, with a child process for each agent.
pub fn launch(
    coordinator: Coordinator,
    run_folder: &Path,
    mut controls: Controls,
) -> Result<Coordinator> {
    let (plan, authority) = (coordinator.world.plan().clone(), Authority::generate()?);
    let issue = |party| authority.issue(&party, valid_for(MAX_DAYS));
    let net = Net::open(Party::Coordinator, &issue(Party::Coordinator)?, Listen::LOOPBACK)?;
    let address = net.address()?.to_string();

    let mut children = Vec::new();
    for (agent, name) in plan.names().enumerate() {
        let settings = toml::to_string(&AgentFile {
            listen: None,
            advertise: None,
            // A child ends with this process, and must outlast its being suspended.
            patience: Duration::from_secs(365 * 86_400),
            ..AgentFile::of(&plan, agent, &address)
        })?;
        let orders = ChildSettings {
            settings,
            run_folder: run_folder.into(),
            credentials: issue(Party::Agent(name.into()))?,
        };
        children.push(Child::spawn(
            Party::Agent(name.into()),
            serde_json::to_string(&orders)?,
            plan.scenario.recovery.restarts,
        )?);
    }
    let operator = OperatorFolder(run_folder.join(home(&Party::Operator)));
    write_credentials(&operator.0, &issue(Party::Operator)?)?;
    files::write(
        &operator.0.join(OPERATOR_FILE),
        toml::to_string(&AddressFile { format: 1, coordinator: address, listen: None })?,
    )?;

    let mut on_tick = controls.on_tick;
    controls.on_tick = Box::new(move |progress| {
        children.iter_mut().try_for_each(Child::supervise)?;
        on_tick(progress)
    });
    sinkward_transport::coordinator::serve(coordinator, net, controls)
}

/// The operator's credentials of a live run. They mean nothing once it ends.
struct OperatorFolder(PathBuf);

impl Drop for OperatorFolder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

struct Child {
    party: Party,
    orders: String,
    restarts_left: u32,
    process: std::process::Child,
    stderr: Tail,
}

impl Child {
    fn spawn(party: Party, orders: String, restarts_left: u32) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg(CHILD_COMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        if tracing::enabled!(tracing::Level::DEBUG) {
            command.arg("-vv");
        }
        // Ctrl-C then reaches only this process, which still needs its agents for a last checkpoint.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut process = command.spawn().with_context(|| format!("cannot start {party}"))?;
        // If it has died already, supervising it will say why.
        _ = process.stdin.as_mut().map(|stdin| writeln!(stdin, "{orders}"));
        let (stream, name) = (process.stderr.take().context("no standard error")?, party.clone());
        let stderr = Tail::follow(stream, move |line| tracing::debug!("{name}: {line}"));
        Ok(Self { party, orders, restarts_left, process, stderr })
    }

    /// Restarts a child that was killed. One that gave up by itself would only do so again.
    fn supervise(&mut self) -> Result<()> {
        let Some(status) = self.process.try_wait()?.filter(|status| !status.success()) else {
            return Ok(());
        };
        if status.code().is_none() && self.restarts_left > 0 {
            tracing::warn!("{} ended ({status}); starting it again", self.party);
            *self = Self::spawn(self.party.clone(), self.orders.clone(), self.restarts_left - 1)?;
            return Ok(());
        }
        Err(self.failure(status))
    }

    fn failure(&self, status: ExitStatus) -> anyhow::Error {
        let (party, stderr) = (&self.party, self.stderr.text());
        match status.code() {
            None => anyhow!("{party} ended ({status}), and recovery.restarts is used up{stderr}"),
            Some(2) => bad_input!("{party} failed:{stderr}"),
            Some(_) => anyhow!("{party} failed ({status}):{stderr}"),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// The child's side: reads its orders, and plays until the run or its parent ends.
pub fn run_child(registry: &Registry) -> Result<()> {
    let mut line = String::new();
    std::io::stdin().lock().read_line(&mut line)?;
    let ChildSettings { settings, run_folder, credentials } =
        serde_json::from_str(&line).context("only `sinkward run` starts this")?;
    std::thread::spawn(|| {
        _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(1);
    });
    let file: AgentFile = toml::from_str(&settings)?;
    let read = file
        .settings(registry, &run_folder)
        .and_then(|settings| Ok((settings, connection(&file, credentials)?)));
    let (settings, mut connection) = read.map_err(|problem| bad_input!("{problem}"))?;
    connection.listen = Listen::LOOPBACK;
    let folder = agent_folder(&run_folder, &file.name);
    let agent = Agent::new(settings, Box::new(move |_| Ok(Box::new(take_when_free(&folder)?))));
    sinkward_transport::agent::serve(agent, &connection, &AtomicBool::new(false))
}
