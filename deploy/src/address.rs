//! The addresses in parties' settings: where each binds, and whom it dials.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_settings::Problem;
use sinkward_settings::document::{Document, Label};
use sinkward_settings::problem::require;
use sinkward_setup::AgentFile;
use sinkward_transport::Credentials;
use sinkward_transport::agent::Connection;
use sinkward_transport::net::Listen;
use std::path::Path;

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

/// Where an agent with these settings stands on the network.
pub(crate) fn connection(
    file: &AgentFile,
    credentials: Credentials,
) -> Result<Connection, Problem> {
    check_address("coordinator", &file.coordinator)?;
    file.advertise.iter().try_for_each(|address| check_address("advertise", address))?;
    let AgentFile { coordinator, advertise, patience, .. } = file.clone();
    let listen = match (&file.listen, &advertise) {
        (None, None) => Listen::beside(&coordinator, 0),
        (given, _) => listen(given.as_ref())?,
    };
    Ok(Connection { credentials, coordinator, listen, advertise, patience })
}

/// Checks the addresses that a scenario gives its agents.
pub fn check_agents(agents: &[sinkward_coordinator::scenario::AgentSpec]) -> Result<(), Problem> {
    agents.iter().enumerate().try_for_each(|(index, agent)| {
        listen(agent.listen.as_ref())
            .and(agent.advertise.iter().try_for_each(|address| check_address("advertise", address)))
            .map_err(|problem| problem.under(format!("agent.{index}")))
    })
}
