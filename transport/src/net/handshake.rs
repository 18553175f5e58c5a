//! Bringing a link up: TLS, then one greeting each way.

use super::link::{self, read_frame};
use super::{Event, IDLE_TIMEOUT, Inbound, Shared, explain};
use anyhow::{Context, Result, anyhow, bail, ensure};
use quinn::rustls::pki_types::CertificateDer;
use quinn::{Connection, Incoming, RecvStream, SendStream};
use serde::{Deserialize, Serialize};
use sinkward_protocol::{Party, VERSION, frame};
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// Handshakes at once. Past a quarter of this, a caller must first show that its address is real.
const MAX_HANDSHAKES: usize = 512;
const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LAST_BACKOFF: Duration = Duration::from_secs(2);
const MAX_GREETING_BYTES: usize = 1024;

/// The first frame in each direction. `version` comes first in every version of the protocol.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Greeting {
    pub version: u32,
    pub from: Party,
    pub purpose: Purpose,
    /// The sender's clock in seconds since 1970, so that a wrong one can be pointed out.
    pub clock: u64,
}

/// What a link is for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// An agent or operator with the coordinator.
    Coordinate,
    /// Two agents, for one epoch.
    Peers { epoch: u32 },
    /// A check that the link can come up. It disturbs no run.
    Probe,
}

impl Greeting {
    /// This build's greeting, now.
    pub fn new(from: Party, purpose: Purpose) -> Self {
        let clock = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
        Self { version: VERSION, from, purpose, clock }
    }
}

pub(super) async fn accept_all(shared: Arc<Shared>) {
    let slots = Arc::new(Semaphore::new(MAX_HANDSHAKES));
    let refusals = Arc::new(Mutex::new(Refusals::default()));
    while let Some(incoming) = shared.endpoint.accept().await {
        let is_busy = slots.available_permits() < MAX_HANDSHAKES * 3 / 4;
        if is_busy && !incoming.remote_address_validated() {
            _ = incoming.retry();
            continue;
        }
        let Ok(slot) = slots.clone().try_acquire_owned() else {
            incoming.refuse();
            continue;
        };
        let (shared, refusals, span) = (shared.clone(), refusals.clone(), tracing::Span::current());
        tokio::spawn(async move {
            let address = link::plain_address(incoming.remote_address());
            if let Ok(Err(error)) = timeout(IDLE_TIMEOUT * 2, accept(shared, incoming)).await
                && let Ok(mut refusals) = refusals.lock()
            {
                span.in_scope(|| refusals.log(address, error.to_string()));
            }
            drop(slot);
        });
    }
}

async fn accept(shared: Arc<Shared>, incoming: Incoming) -> Result<()> {
    let connection = match incoming.await {
        Ok(connection) => connection,
        Err(error) if explain::is_refusal(&error) => bail!(explain::connection(&error)),
        Err(_) => return Ok(()),
    };
    let greeted = async {
        let (mut send, mut receive) = connection.accept_bi().await?;
        let greeting = read_greeting(&connection, &mut receive).await?;
        match (&shared.me, &greeting.from, greeting.purpose) {
            (_, _, Purpose::Probe) => {}
            (Party::Coordinator, Party::Agent(_) | Party::Operator, Purpose::Coordinate) => {}
            (Party::Agent(_), Party::Agent(_), Purpose::Peers { epoch }) => {
                // The caller may have heard of a new epoch a moment before this agent does.
                let mut current = shared.epoch.subscribe();
                let entered = current.wait_for(|current| *current == Some(epoch));
                if timeout(IDLE_TIMEOUT / 2, entered).await.is_err() {
                    link::close(&connection, "it is not playing with this agent yet");
                    return Ok(None);
                }
            }
            (me, from, _) => bail!("{from} has no such business with {me}"),
        }
        greet(&shared, &mut send, greeting.purpose).await?;
        Ok(Some(((send, receive), greeting)))
    };
    match greeted.await {
        Ok(Some((streams, greeting))) => link::start(shared, connection, streams, greeting).await,
        Ok(None) => {}
        // The caller hung up: it reached this party by another of its addresses, or gave up.
        Err(_) if connection.close_reason().is_some() => {}
        Err(error) => return Err(refuse(&connection, &error)),
    }
    Ok(())
}

pub(super) async fn dial(
    shared: Arc<Shared>,
    party: Party,
    address: String,
    purpose: Purpose,
    delay: Duration,
    is_wanted: Arc<AtomicBool>,
) {
    if !delay.is_zero() {
        sleep(delay).await;
    }
    let mut backoff = FIRST_BACKOFF;
    while is_wanted.load(Ordering::Relaxed)
        && let Err(error) = dial_once(&shared, &party, &address, purpose).await
    {
        let failure = Event::DialFailed(party.clone(), format!("{error:#}"));
        _ = shared.inbox.send(Inbound::Event(failure)).await;
        sleep(backoff).await;
        backoff = (backoff * 2).min(LAST_BACKOFF);
    }
}

async fn dial_once(
    shared: &Arc<Shared>,
    party: &Party,
    address: &str,
    purpose: Purpose,
) -> Result<()> {
    let connection = connect(shared, party, address).await?;
    let greeted = async {
        let (mut send, mut receive) = connection.open_bi().await?;
        greet(shared, &mut send, purpose).await?;
        let greeting = read_greeting(&connection, &mut receive).await?;
        ensure!(greeting.from == *party, "{} answered instead", greeting.from);
        ensure!(greeting.purpose == purpose, "it answered for another purpose");
        Ok(((send, receive), greeting))
    };
    let greeted =
        timeout(IDLE_TIMEOUT, greeted).await.unwrap_or(Err(anyhow!("it sent no greeting")));
    let (streams, greeting) = greeted.map_err(|error| refuse(&connection, &error))?;
    link::start(shared.clone(), connection, streams, greeting).await;
    Ok(())
}

/// Tries every address of a host at once, since often only its IPv4 or its IPv6 one works.
async fn connect(shared: &Shared, party: &Party, address: &str) -> Result<Connection> {
    let found = timeout(IDLE_TIMEOUT * 2, tokio::net::lookup_host(address)).await;
    let found = found.map_err(std::io::Error::from).flatten();
    let mut attempts = JoinSet::new();
    let mut failure =
        anyhow!("{address} has no address that this socket can reach; check `listen`");
    for each in found.with_context(|| format!("the name lookup for {address} failed"))? {
        if let Ok(connecting) = shared.endpoint.connect(each, &crate::certified_name(party)) {
            attempts.spawn(connecting);
        }
    }
    while let Some(attempt) = attempts.join_next().await {
        match attempt? {
            Ok(connection) => return Ok(connection),
            Err(quinn::ConnectionError::TimedOut) => {
                failure = anyhow!(
                    "no answer from {address}: it is not running there, or a firewall blocks UDP"
                );
            }
            Err(error) => bail!(explain::connection(&error)),
        }
    }
    Err(failure)
}

async fn greet(shared: &Shared, send: &mut SendStream, purpose: Purpose) -> Result<()> {
    Ok(send.write_chunk(frame::encode(&Greeting::new(shared.me.clone(), purpose))?).await?)
}

/// Reads a greeting, and checks its version and that the certificate names its sender.
async fn read_greeting(connection: &Connection, receive: &mut RecvStream) -> Result<Greeting> {
    let body = read_frame(receive, || MAX_GREETING_BYTES).await?;
    let (version, _) = frame::decode_start::<u32>(&body)?;
    ensure!(
        version == VERSION,
        "protocol version {version} does not match version {VERSION}; install the same Sinkward \
         everywhere"
    );
    let greeting: Greeting = frame::decode(&body)?;
    let chain =
        connection.peer_identity().and_then(|any| any.downcast::<Vec<CertificateDer>>().ok());
    let certificate = chain.as_ref().and_then(|chain| chain.first());
    ensure!(
        certificate.is_some_and(|certificate| crate::is_named_by(&greeting.from, certificate)),
        "the certificate belongs to another party, not to {}; give each party its own folder",
        greeting.from
    );
    Ok(greeting)
}

fn refuse(connection: &Connection, error: &anyhow::Error) -> anyhow::Error {
    let reason = explain::failure(connection, error);
    link::close(connection, &reason);
    anyhow!(reason)
}

/// Logs refusals without letting a flood of them fill the disk.
#[derive(Default)]
struct Refusals {
    recent: Vec<(String, Instant)>,
    unlogged: u64,
}

impl Refusals {
    const QUIET: Duration = Duration::from_secs(10);
    const MAX_CAUSES: usize = 16;

    fn log(&mut self, address: SocketAddr, reason: String) {
        self.recent.retain(|(_, at)| at.elapsed() < Self::QUIET);
        if self.recent.len() == Self::MAX_CAUSES || self.recent.iter().any(|(r, _)| *r == reason) {
            self.unlogged += 1;
            return;
        }
        match std::mem::take(&mut self.unlogged) {
            0 => tracing::warn!("refused a link from {address}: {reason}"),
            more => {
                tracing::warn!("refused a link from {address}: {reason} (and {more} more before)")
            }
        }
        self.recent.push((reason, Instant::now()));
    }
}
