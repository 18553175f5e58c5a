//! Talking to a running coordinator, as its operator or as a probe.

use crate::address::{AddressFile, check_address};
use crate::credentials::read_credentials;
use crate::party::OPERATOR_FILE;
use anyhow::{Result, anyhow, bail};
use serde::de::DeserializeOwned;
use sinkward_coordinator::run::folder::SUMMARY;
use sinkward_protocol::{Answer, Command, Party, frame};
use sinkward_settings::bad_input;
use sinkward_setup::home;
use sinkward_transport::net::{Event, Greeting, LinkId, Listen, Net, Purpose};
use std::path::Path;
use std::time::{Duration, Instant};

/// A coordinator answers between two rounds, and a round of very many games takes a while.
const ANSWER_WAIT: Duration = Duration::from_secs(60);

/// Tries once to bring a link up.
pub(crate) fn connect(
    net: &mut Net,
    party: Party,
    address: &str,
    purpose: Purpose,
) -> Result<(LinkId, Greeting)> {
    let _dial = net.dial(party.clone(), address.into(), purpose, Duration::ZERO);
    loop {
        match net.next_event() {
            Event::Up { link, greeting, .. }
                if greeting.from == party && greeting.purpose == purpose =>
            {
                return Ok((link, greeting));
            }
            Event::DialFailed(failed, cause) if failed == party => bail!(cause),
            _ => {}
        }
    }
}

/// Gives the coordinator a command, and reads its answer.
pub(crate) fn ask<T: DeserializeOwned>(
    net: &mut Net,
    link: LinkId,
    command: &Command,
) -> Result<T> {
    net.send(link, command)?;
    let deadline = Instant::now() + ANSWER_WAIT;
    while Instant::now() < deadline {
        match net.next_event() {
            Event::Frame(from, body) if from == link => {
                let answer =
                    frame::decode::<Answer>(&body)?.map_err(|refusal| bad_input!("{refusal}"))?;
                return Ok(serde_json::from_str(&answer)?);
            }
            Event::Down(lost, reason) if lost == link => bail!("lost the coordinator: {reason}"),
            _ => {}
        }
    }
    bail!("the coordinator gave no answer in {} s; look at its log", ANSWER_WAIT.as_secs())
}

/// Gives one command. `folder` is the operator's, or a deployment's or live run's that holds it.
pub fn command<T: DeserializeOwned>(
    folder: &Path,
    address: Option<&str>,
    command: &Command,
) -> Result<T> {
    let found = [folder.to_owned(), folder.join(home(&Party::Operator))]
        .into_iter()
        .find(|folder| folder.join(OPERATOR_FILE).exists());
    if found.is_none() && folder.join(SUMMARY).exists() {
        return Err(bad_input!(
            "the run in {} is not playing as processes here: it has ended, stopped, or is --in-process",
            folder.display()
        ));
    }
    let folder = found.ok_or_else(|| {
        bad_input!("{} holds no operator's folder; give DIR/operator of a deployment, or the folder of a `run` that is playing as processes", folder.display())
    })?;
    let file = AddressFile::read(&folder.join(OPERATOR_FILE))?;
    let address = address.unwrap_or(&file.coordinator);
    check_address("--coordinator", address).map_err(|problem| bad_input!("{problem}"))?;
    let mut net =
        Net::open(Party::Operator, &read_credentials(&folder)?, Listen::beside(address, 0))?;
    let connected = connect(&mut net, Party::Coordinator, address, Purpose::Coordinate);
    let (link, _) = connected.map_err(|cause| anyhow!("cannot reach the coordinator: {cause}"))?;
    let answer = ask(&mut net, link, command);
    net.shut("");
    answer
}
