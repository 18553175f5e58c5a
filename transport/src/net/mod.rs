//! One party's QUIC links, behind a blocking interface: send frames, and ask for the next event.
//!
//! The caller's thread drives the runtime while it waits, so a round costs no hand-over between
//! threads. While the caller computes, a keeper thread drives it, so links stay alive.

mod endpoint;
mod explain;
mod handshake;
mod link;

pub use endpoint::Listen;
pub use handshake::{Greeting, Purpose};
pub use link::LinkId;

use crate::Credentials;
use anyhow::Result;
use bytes::Bytes;
use link::Link;
use serde::Serialize;
use sinkward_protocol::{IDLE_TIMEOUT, Party, frame};
use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, watch};
use tracing::Instrument;

/// How often [`Event::Tick`] comes.
const TICK: Duration = Duration::from_millis(50);

/// How long a wait polls before it sleeps. Waking a core takes longer than a round on one machine.
const POLLING: Duration = Duration::from_micros(100);
/// Polling that takes this long has lost the core to other work, and a sleeper would get it back
/// sooner. It then rests for a multiple of the time lost.
const CROWDED: Duration = Duration::from_millis(1);
const REST_FACTOR: u32 = 100;
const KEEPER_PAUSE: Duration = Duration::from_millis(200);

/// Something that happened on the network.
#[derive(Debug)]
pub enum Event {
    /// The body of a frame.
    Frame(LinkId, Vec<u8>),
    /// An authenticated link, accepted or dialled.
    Up { link: LinkId, greeting: Greeting, address: SocketAddr },
    /// A link has ended, for the given reason. Links closed by this party give no event.
    Down(LinkId, String),
    /// One attempt to reach a party failed. The dial goes on.
    DialFailed(Party, String),
    /// Time has passed: check deadlines and signals.
    Tick,
}

enum Inbound {
    Link(Box<(Link, Greeting)>),
    Event(Event),
}

/// What the tasks of one party share.
struct Shared {
    me: Party,
    endpoint: quinn::Endpoint,
    inbox: mpsc::Sender<Inbound>,
    /// The epoch in which links between agents are accepted.
    epoch: watch::Sender<Option<u32>>,
    /// The longest frame accepted from an agent.
    agent_frame_limit: AtomicUsize,
    links_made: AtomicU64,
}

/// A dial in progress. Dropping it gives up.
pub struct Dial {
    task: tokio::task::JoinHandle<()>,
    is_wanted: Arc<AtomicBool>,
}

impl Dial {
    /// Lets an attempt that has begun finish, and makes no other.
    pub fn make_no_new_attempt(&self) {
        self.is_wanted.store(false, Ordering::Relaxed);
    }
}

impl Drop for Dial {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// One party's endpoint and links.
pub struct Net {
    runtime: Arc<Runtime>,
    shared: Arc<Shared>,
    inbox: mpsc::Receiver<Inbound>,
    links: HashMap<LinkId, Link>,
    /// Events found while sending.
    raised: VecDeque<Event>,
    polls_from: Instant,
    _stops_keeper: std::sync::mpsc::Sender<()>,
}

impl Net {
    /// Binds a socket and accepts links from parties with a certificate of the same authority.
    pub fn open(me: Party, credentials: &Credentials, listen: Listen) -> Result<Self> {
        let runtime = Arc::new(tokio::runtime::Builder::new_current_thread().enable_all().build()?);
        let endpoint = {
            let _context = runtime.enter();
            endpoint::open(credentials, listen)?
        };
        let (sender, inbox) = mpsc::channel(32);
        let shared = Arc::new(Shared {
            me,
            endpoint,
            inbox: sender.clone(),
            epoch: watch::Sender::new(None),
            agent_frame_limit: AtomicUsize::new(frame::SMALL_BYTES),
            links_made: AtomicU64::new(0),
        });
        runtime.spawn(handshake::accept_all(shared.clone()).in_current_span());
        runtime.spawn(async move {
            while sender.send(Inbound::Event(Event::Tick)).await.is_ok() {
                tokio::time::sleep(TICK).await;
            }
        });
        let _stops_keeper = spawn_keeper(runtime.clone())?;
        Ok(Self {
            runtime,
            shared,
            inbox,
            links: HashMap::new(),
            raised: VecDeque::new(),
            polls_from: Instant::now(),
            _stops_keeper,
        })
    }

    /// Where the socket is bound.
    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.shared.endpoint.local_addr()?)
    }

    /// Accepts links between agents for this epoch only.
    pub fn enter_epoch(&self, epoch: u32) {
        self.shared.epoch.send_replace(Some(epoch));
    }

    /// Lets agents send frames with up to this many bytes of games.
    pub fn allow_from_agents(&self, bytes: usize) {
        let limit = (frame::SMALL_BYTES + bytes).min(frame::MAX_BYTES);
        self.shared.agent_frame_limit.store(limit, Ordering::Relaxed);
    }

    /// After `delay`, tries to reach `party` at `HOST:PORT` until it answers, backing off.
    pub fn dial(&self, party: Party, address: String, purpose: Purpose, delay: Duration) -> Dial {
        let is_wanted = Arc::new(AtomicBool::new(true));
        let dial =
            handshake::dial(self.shared.clone(), party, address, purpose, delay, is_wanted.clone());
        Dial { task: self.runtime.spawn(dial), is_wanted }
    }

    /// Queues a message. A link that has ended ignores it.
    pub fn send(&mut self, link: LinkId, message: &impl Serialize) -> Result<()> {
        self.send_frame(link, frame::encode(message)?);
        Ok(())
    }

    /// Queues a frame that is already encoded.
    pub fn send_frame(&mut self, id: LinkId, frame: Bytes) {
        if self.links.get(&id).is_some_and(|link| !link.queue(frame)) {
            let reason = "it does not read what is sent to it";
            self.close(id, reason);
            self.raised.push_back(Event::Down(id, reason.into()));
        }
    }

    /// Ends a link, telling the other side why.
    pub fn close(&mut self, link: LinkId, reason: &str) {
        if let Some(link) = self.links.remove(&link) {
            link.close(reason);
        }
    }

    /// The link's estimated round-trip time.
    pub fn round_trip(&self, link: LinkId) -> Option<Duration> {
        self.links.get(&link).map(Link::round_trip)
    }

    /// Sends what is queued and waits for an event.
    pub fn next_event(&mut self) -> Event {
        self.wait(None)
    }

    /// As [`Net::next_event`], with a tick no later than `deadline`.
    pub fn next_event_by(&mut self, deadline: Instant) -> Event {
        self.wait(Some(deadline))
    }

    fn wait(&mut self, deadline: Option<Instant>) -> Event {
        if let Some(event) = self.raised.pop_front() {
            return event;
        }
        loop {
            let inbound = self.runtime.block_on(async {
                if self.inbox.is_empty() {
                    poll_briefly(&self.inbox, &mut self.polls_from).await;
                }
                match deadline {
                    None => self.inbox.recv().await,
                    Some(at) => tokio::time::timeout_at(at.into(), self.inbox.recv()).await.ok()?,
                }
            });
            match inbound {
                None => return Event::Tick,
                Some(Inbound::Link(arrival)) => {
                    let (link, greeting) = *arrival;
                    let event = Event::Up { link: link.id, greeting, address: link.address() };
                    self.links.insert(link.id, link);
                    return event;
                }
                Some(Inbound::Event(event)) => match &event {
                    Event::Frame(link, _) if !self.links.contains_key(link) => {}
                    Event::Down(link, _) if self.links.remove(link).is_none() => {}
                    _ => return event,
                },
            }
        }
    }

    /// Ends every link, telling the other sides why, without waiting for them to confirm.
    pub fn shut(self, reason: &str) {
        self.links.values().for_each(|link| link.close(reason));
        // The runtime looks at its timers after a few dozen tasks, so many links take more turns.
        for _ in 0..=self.links.len() / 8 {
            self.runtime.block_on(async { tokio::time::sleep(Duration::from_millis(1)).await });
        }
    }
}

async fn poll_briefly(inbox: &mpsc::Receiver<Inbound>, polls_from: &mut Instant) {
    let began = Instant::now();
    let mut now = began;
    while now >= *polls_from && now - began < POLLING {
        tokio::task::yield_now().await;
        if !inbox.is_empty() {
            return;
        }
        std::thread::yield_now();
        now = Instant::now();
        if now - began > CROWDED {
            *polls_from = now + (now - began).min(TICK) * REST_FACTOR;
        }
    }
}

fn spawn_keeper(runtime: Arc<Runtime>) -> Result<std::sync::mpsc::Sender<()>> {
    let (stop, stopped) = std::sync::mpsc::channel();
    std::thread::Builder::new().name("link keeper".into()).spawn(move || {
        while stopped.recv_timeout(KEEPER_PAUSE) == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
        {
            runtime.block_on(async { tokio::time::sleep(Duration::from_millis(1)).await });
        }
    })?;
    Ok(stop)
}
