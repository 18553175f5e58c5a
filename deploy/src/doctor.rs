//! Finding out why a party's links do not come up. Its probes disturb no run.

use crate::address::*;
use crate::authority::inspect;
use crate::credentials::*;
use crate::operator::{ask, connect};
use crate::party::*;
use anyhow::{Result, anyhow, bail, ensure};
use sinkward_coordinator::Plan;
use sinkward_coordinator::run::{MemberInfo, folder::SCENARIO};
use sinkward_protocol::{Command, Party, VERSION};
use sinkward_setup::Registry;
use sinkward_transport::Credentials;
use sinkward_transport::net::{Greeting, Listen, Net, Purpose};
use std::net::ToSocketAddrs;
use std::path::Path;
use time::OffsetDateTime;

/// Clocks further apart than this are worth correcting.
const MAX_SKEW_SECONDS: u64 = 300;

/// Runs the checks, telling `report` the subject and the finding of each. Returns whether all passed.
pub fn examine(
    folder: &Path,
    overrides: &[String],
    registry: &Registry,
    report: &mut dyn FnMut(&str, &Result<String>),
) -> Result<bool> {
    let party = party_of(folder)?;
    let credentials = read_credentials(folder)?;
    let (address, listen) = match &party {
        Party::Agent(_) => read_agent(folder, overrides, registry)
            .map(|(_, connection)| (connection.coordinator, connection.listen))?,
        Party::Operator => {
            (AddressFile::read(&folder.join(OPERATOR_FILE))?.coordinator, Listen::Port(0))
        }
        Party::Coordinator => {
            Plan::read(&folder.join(SCENARIO), &registry.games)?;
            let file = AddressFile::read(&folder.join(COORDINATOR_FILE))?;
            (file.coordinator.clone(), file.listen()?)
        }
    };
    let mut is_well = true;
    let mut check = |subject: &str, finding: Result<String>| {
        report(subject, &finding);
        is_well &= finding.is_ok();
        finding.is_ok()
    };
    check("settings", Ok(format!("this is the folder of {party}")));
    check("certificate", check_certificate(&party, &credentials));
    if check("name lookup", look_up(&address)) {
        // If the party is not running, this takes its place for a moment, to see its port reached.
        let own_port = Net::open(party.clone(), &credentials, listen)
            .ok()
            .filter(|_| party == Party::Coordinator);
        let mut net = Net::open(party.clone(), &credentials, Listen::beside(&address, 0))?;
        match connect(&mut net, Party::Coordinator, &address, Purpose::Probe) {
            Err(cause) => _ = check("coordinator", Err(cause)),
            Ok(_) if own_port.is_some() => {
                _ = check(
                    "coordinator",
                    Ok(format!("it is not running; {address} leads here, and its port is free")),
                )
            }
            Ok((link, greeting)) => {
                check(
                    "coordinator",
                    Ok(format!("it answers at {address} over UDP and accepts this certificate")),
                );
                check("protocol", Ok(format!("both speak version {VERSION}")));
                check("clock", check_clock(&greeting));
                let members: Vec<MemberInfo> = ask(&mut net, link, &Command::Members)?;
                for MemberInfo { name, address } in members {
                    let peer = Party::Agent(name);
                    if matches!(party, Party::Agent(_)) && peer != party {
                        check(&peer.to_string(), check_peer(&mut net, peer, address));
                    }
                }
            }
        }
        net.shut("");
    }
    Ok(is_well)
}

fn check_certificate(party: &Party, credentials: &Credentials) -> Result<String> {
    let (valid, is_signed) = inspect(&credentials.certificate, &credentials.authority)?;
    let (now, until) = (OffsetDateTime::now_utc(), valid.end.date());
    ensure!(
        is_signed,
        "it is from another deployment than this folder's {AUTHORITY}; copy the folder again"
    );
    ensure!(
        sinkward_transport::is_named_by(party, &credentials.certificate_der()?),
        "it belongs to another party, not to {party}; copy the folder again"
    );
    ensure!(
        now >= valid.start,
        "it is not valid until {}, so this machine's clock ({}) is behind; set it",
        valid.start.date(),
        now.date()
    );
    ensure!(
        now < valid.end,
        "it expired on {until}; renew it with `sinkward deploy reissue`, unless this machine's clock ({}) is wrong",
        now.date()
    );
    Ok(format!("it names {party} and is valid until {until}"))
}

fn look_up(address: &str) -> Result<String> {
    let found = address.to_socket_addrs().map_err(|error| {
        anyhow!("{address} is not found ({error}); correct `coordinator`, or write an IP address")
    })?;
    Ok(format!(
        "{address} is {}",
        found.map(|each| each.ip().to_string()).collect::<Vec<_>>().join(", ")
    ))
}

fn check_clock(theirs: &Greeting) -> Result<String> {
    let skew = theirs.clock.abs_diff(Greeting::new(Party::Operator, Purpose::Probe).clock);
    ensure!(
        skew <= MAX_SKEW_SECONDS,
        "the coordinator's is {skew} s from this one; set both, or certificates will seem invalid"
    );
    Ok(format!("the coordinator's is within {} s of this one", skew + 1))
}

fn check_peer(net: &mut Net, peer: Party, address: Option<String>) -> Result<String> {
    let Some(address) = address else {
        return Ok("it has not joined, so the link to it cannot be tried yet".into());
    };
    match connect(net, peer, &address, Purpose::Probe) {
        Ok(_) => Ok(format!("it answers at {address}")),
        Err(cause) => bail!(
            "{cause}. The link still comes up if it can reach this agent; if neither can, use a VPN such as WireGuard"
        ),
    }
}
