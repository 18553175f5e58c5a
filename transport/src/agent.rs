//! Drives an [`Agent`] over QUIC.

use crate::Credentials;
use crate::net::{Dial, Event, Greeting, LinkId, Listen, Net, Purpose};
use anyhow::{Result, bail};
use sinkward_agent::{Agent, Output};
use sinkward_protocol::*;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tracing::{info, warn};

/// Of two agents the first dials at once, and the second after this, in case only it can reach.
const SECOND_DIAL: Duration = Duration::from_millis(500);
/// And this much later for each peer, since many handshakes on one machine take their time.
const SECOND_DIAL_A_PEER: Duration = Duration::from_millis(100);
/// The pause before calling a lost coordinator, so that being dropped does not become a busy loop.
const REDIAL: Duration = Duration::from_millis(100);
/// How long a wait lasts before it is mentioned, and how often it is mentioned again.
const FIRST_NOTICE: Duration = Duration::from_secs(1);
const NEXT_NOTICE: Duration = Duration::from_secs(15);
/// How long an agent that has its results waits to hear that the coordinator has its own.
const LAST_WAIT: Duration = Duration::from_secs(60);

/// Where an agent stands on the network.
#[derive(Clone)]
pub struct Connection {
    pub credentials: Credentials,
    /// The coordinator's `HOST:PORT`.
    pub coordinator: String,
    pub listen: Listen,
    /// The `HOST:PORT` that peers should dial, if not the one that the coordinator sees.
    pub advertise: Option<String>,
    /// How long to go on without the coordinator.
    pub patience: Duration,
}

/// Plays one run to its end, or until `stop` is set.
pub fn serve(agent: Agent, connection: &Connection, stop: &AtomicBool) -> Result<()> {
    let span = tracing::error_span!("party", run = "", agent = agent.name(), round = 0);
    let _entered = span.enter();
    let net =
        Net::open(Party::Agent(agent.name().into()), &connection.credentials, connection.listen)?;
    info!("listening for peers on UDP {}", net.address()?);
    let mut driver = Driver {
        agent,
        connection,
        net,
        coordinator: None,
        calling: None,
        epoch: None,
        peer_deadline: None,
        peers: HashMap::new(),
        dials: HashMap::new(),
        out: Vec::new(),
        wait: Wait::new(),
        ticked_at: Instant::now(),
        causes: Vec::new(),
    };
    driver.call_coordinator(Duration::ZERO);
    let result = driver.run(stop);
    // The cause of an error may quote the learner's settings, so it stays here.
    driver.net.shut(match &result {
        Ok(()) => "the run is over",
        Err(_) if stop.load(Ordering::Relaxed) => "it was told to stop",
        Err(_) => "it failed; its log has the cause",
    });
    result
}

/// How long nothing has happened.
struct Wait {
    since: Instant,
    next_notice: Duration,
    /// Set by every message. Ticks clear it, so that messages need not read the clock.
    has_moved: bool,
}

impl Wait {
    fn new() -> Self {
        Self { since: Instant::now(), next_notice: FIRST_NOTICE, has_moved: false }
    }
}

struct Driver<'a> {
    agent: Agent,
    connection: &'a Connection,
    net: Net,
    coordinator: Option<LinkId>,
    calling: Option<Dial>,
    epoch: Option<u32>,
    peer_deadline: Option<Duration>,
    /// Each peer's links. If both dials got through there are two, and it is sent to on the first.
    peers: HashMap<usize, Vec<LinkId>>,
    dials: HashMap<usize, Dial>,
    out: Vec<Output>,
    wait: Wait,
    ticked_at: Instant,
    /// The last reason given for not reaching each party.
    causes: Vec<(Party, String)>,
}

impl Driver<'_> {
    fn run(&mut self, stop: &AtomicBool) -> Result<()> {
        while !self.agent.is_finished() {
            match self.net.next_event() {
                Event::Frame(link, body) => self.on_frame(link, &body)?,
                Event::Up { link, greeting, .. } => self.on_link(link, greeting)?,
                Event::Down(link, reason) => self.on_loss(link, &reason)?,
                Event::DialFailed(party, cause) => self.on_failed_dial(party, cause),
                Event::Tick if stop.load(Ordering::Relaxed) => {
                    bail!("stopped; start this agent again to rejoin the run")
                }
                Event::Tick if self.has_waited_out_the_end() => break,
                Event::Tick => self.on_tick()?,
            }
            self.send_outputs()?;
        }
        Ok(())
    }

    fn call_coordinator(&mut self, delay: Duration) {
        let address = self.connection.coordinator.clone();
        self.calling = Some(self.net.dial(Party::Coordinator, address, Purpose::Coordinate, delay));
        self.wait = Wait::new();
    }

    fn peer_on(&self, link: LinkId) -> Option<usize> {
        self.peers.iter().find(|(_, links)| links.contains(&link)).map(|(&peer, _)| peer)
    }

    fn party(&self, peer: usize) -> Party {
        Party::Agent(self.agent.setting().map(|s| s.roles[peer].name.clone()).unwrap_or_default())
    }

    fn on_frame(&mut self, link: LinkId, body: &[u8]) -> Result<()> {
        self.wait.has_moved = true;
        if self.coordinator == Some(link) {
            let message =
                frame::decode(body).map_err(|error| error.context("from the coordinator"))?;
            if let ToAgent::Start(start) = &message {
                self.peer_deadline =
                    start.peer_deadline_ms.map(|ms| Duration::from_millis(ms.into()));
                let games = start.setting.games.min(MAX_GAMES) as usize;
                self.net.allow_from_agents(games * (MAX_REMARK_BYTES + 16));
                tracing::Span::current().record("run", format!("{:016x}", start.run));
            }
            self.agent.from_coordinator(message, &mut self.out)
        } else if let Some(peer) = self.peer_on(link) {
            match frame::decode(body) {
                Ok(message) => self.agent.from_peer(peer, message, &mut self.out),
                Err(error) => {
                    self.agent.peer_lost(peer, &format!("it sent {error}"), &mut self.out)
                }
            }
        } else {
            self.net.close(link, "an agent takes no commands");
            Ok(())
        }
    }

    fn on_link(&mut self, link: LinkId, greeting: Greeting) -> Result<()> {
        self.causes.retain(|(party, _)| *party != greeting.from);
        let peer = self.peers.keys().copied().find(|&peer| self.party(peer) == greeting.from);
        match (greeting.purpose, peer) {
            (Purpose::Coordinate, _) => {
                info!("joined the coordinator at {}", self.connection.coordinator);
                (self.coordinator, self.calling, self.wait) = (Some(link), None, Wait::new());
                let advertise = self.connection.advertise.clone();
                self.net.send(
                    link,
                    &ToCoordinator::Hello { profile: self.agent.profile(), advertise },
                )?;
            }
            (Purpose::Peers { epoch }, Some(peer)) if Some(epoch) == self.epoch => {
                let links = self.peers.entry(peer).or_default();
                links.push(link);
                if links.len() > 2 {
                    return self.agent.peer_lost(peer, "it opened too many links", &mut self.out);
                }
                self.agent.peer_linked(peer, &mut self.out);
                // A dial that has begun may already be the other side's first link: let it finish.
                self.dials.get(&peer).inspect(|dial| dial.make_no_new_attempt());
            }
            (Purpose::Peers { .. }, _) => {
                self.net.close(link, "it is not playing with this agent now")
            }
            (Purpose::Probe, _) => {}
        }
        Ok(())
    }

    fn on_loss(&mut self, link: LinkId, reason: &str) -> Result<()> {
        if self.coordinator == Some(link) {
            self.log_round();
            warn!("lost the coordinator: {reason}");
            self.coordinator = None;
            self.agent.coordinator_lost();
            self.drop_peers("this agent has lost the coordinator");
            self.call_coordinator(REDIAL);
        } else if let Some(peer) = self.peer_on(link).filter(|_| !self.agent.has_results()) {
            self.agent.peer_lost(peer, reason, &mut self.out)?;
        }
        Ok(())
    }

    fn on_failed_dial(&mut self, party: Party, cause: String) {
        let is_linked =
            |(&peer, links): (&usize, &Vec<_>)| self.party(peer) == party && !links.is_empty();
        let failure = (party.clone(), cause);
        if !self.causes.contains(&failure) && !self.peers.iter().any(is_linked) {
            warn!("cannot reach {party}: {}", failure.1);
            self.causes.retain(|(other, _)| *other != party);
            self.causes.push(failure);
        }
    }

    fn has_waited_out_the_end(&self) -> bool {
        let limit = LAST_WAIT.min(self.connection.patience);
        let is_over = self.agent.has_results()
            && self.coordinator.is_none()
            && self.wait.since.elapsed() > limit;
        if is_over {
            warn!("this agent has its results, but the coordinator never confirmed the end");
        }
        is_over
    }

    fn on_tick(&mut self) -> Result<()> {
        let since_tick = std::mem::replace(&mut self.ticked_at, Instant::now()).elapsed();
        if self.wait.has_moved || since_tick > STALL {
            self.wait = Wait::new();
        }
        let waited = self.wait.since.elapsed();
        let peers = self.agent.waiting_for();
        if self.coordinator.is_none() && waited > self.connection.patience {
            let cause = self.causes.iter().find(|(party, _)| *party == Party::Coordinator);
            bail!(
                "gave up on the coordinator at {} after {} s ({}); `sinkward doctor` on this \
                 folder looks for the cause, and starting this agent again rejoins the run",
                self.connection.coordinator,
                waited.as_secs(),
                cause.map_or("no answer", |(_, cause)| cause),
            );
        }
        if self.peer_deadline.is_some_and(|deadline| waited > deadline) && !peers.is_empty() {
            self.wait.has_moved = true;
            return peers.iter().try_for_each(|peer| {
                self.agent.peer_lost(peer, "it missed the round's deadline", &mut self.out)
            });
        }
        if waited > self.wait.next_notice {
            self.wait.next_notice = waited + NEXT_NOTICE;
            self.log_round();
            match (self.coordinator, self.epoch) {
                (None, _) => {
                    info!("waiting for the coordinator at {}", self.connection.coordinator)
                }
                (Some(_), Some(epoch)) if !peers.is_empty() => {
                    let names: Vec<_> =
                        peers.iter().map(|peer| self.party(peer).to_string()).collect();
                    info!("waiting for {}", names.join(", "));
                    self.out
                        .push(Output::ToCoordinator(ToCoordinator::WaitingFor { epoch, peers }));
                }
                (Some(_), _) => {
                    info!("waiting for the coordinator, which is paused or waits for others")
                }
            }
        }
        Ok(())
    }

    fn log_round(&self) {
        tracing::Span::current().record("round", self.agent.step().unwrap_or(0));
    }

    fn drop_peers(&mut self, reason: &str) {
        self.dials.clear();
        for link in self.peers.drain().flat_map(|(_, links)| links) {
            self.net.close(link, reason);
        }
    }

    fn send_outputs(&mut self) -> Result<()> {
        let mut outputs = std::mem::take(&mut self.out);
        for output in outputs.drain(..) {
            match output {
                Output::ToCoordinator(message) => {
                    self.coordinator.map(|link| self.net.send(link, &message)).transpose()?;
                }
                Output::ToPeers(peers, message) => {
                    let frame = frame::encode(&message)?;
                    for link in peers.iter().filter_map(|peer| self.peers.get(&peer)?.first()) {
                        self.net.send_frame(*link, frame.clone());
                    }
                }
                Output::Drop(peer, reason) => {
                    self.log_round();
                    warn!("dropped {}: {reason}", self.party(peer));
                    self.dials.remove(&peer);
                    for link in self.peers.remove(&peer).unwrap_or_default() {
                        self.net.close(link, &format!("dropped: {reason}"));
                    }
                }
                Output::Relink { epoch, peers } => self.relink(epoch, peers),
            }
        }
        self.out = outputs;
        Ok(())
    }

    fn relink(&mut self, epoch: u32, peers: Vec<(usize, String)>) {
        self.drop_peers("the run is recovering");
        self.epoch = Some(epoch);
        self.net.enter_epoch(epoch);
        let me = self.agent.setting().map_or(0, Setting::me);
        let second_dial = (SECOND_DIAL + SECOND_DIAL_A_PEER * peers.len() as u32)
            .min(self.peer_deadline.map_or(Duration::MAX, |deadline| deadline / 2));
        for (peer, address) in peers {
            let delay = if me < peer { Duration::ZERO } else { second_dial };
            let dial = self.net.dial(self.party(peer), address, Purpose::Peers { epoch }, delay);
            self.peers.insert(peer, Vec::new());
            self.dials.insert(peer, dial);
        }
    }
}
