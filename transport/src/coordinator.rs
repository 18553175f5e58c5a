//! Drives a [`Coordinator`] over QUIC.

use crate::net::{Event, Greeting, LinkId, Net, Purpose};
use anyhow::Result;
use sinkward_coordinator::run::{Controls, Coordinator, Member, Output, RunSupervisor};
use sinkward_protocol::*;
use std::net::SocketAddr;
use std::time::{Duration, Instant};
use tracing::info;

/// How long a finished run waits for its agents to hear so.
const FAREWELL: Duration = Duration::from_secs(10);
/// Links of operators and probes at once. The oldest makes way.
const MAX_VISITORS: usize = 32;
/// The most that one game adds to an agent's reply, beside a byte per decider.
const REPLY_BYTES_A_GAME: usize = 48;
const MAX_ADDRESS_BYTES: usize = 300;

/// Plays a run to its end on `net`, which must be the coordinator's.
pub fn serve(coordinator: Coordinator, net: Net, controls: Controls) -> Result<Coordinator> {
    let agents = coordinator.world.plan().roles.len();
    net.allow_from_agents(
        coordinator.world.games().len()
            * (REPLY_BYTES_A_GAME + coordinator.world.plan().owners.len()),
    );
    // Agents of a run that was already complete have usually left.
    let farewell = if coordinator.is_done() { FAREWELL / 5 } else { FAREWELL };
    let supervisor = RunSupervisor::new(coordinator, controls, &Instant::now)?;
    let mut driver = Driver {
        supervisor,
        net,
        links: vec![None; agents],
        visitors: Vec::new(),
        dismissed: AgentSet::default(),
    };
    let result = driver.run(farewell);
    driver.net.shut(if result.is_ok() {
        "the run is over"
    } else {
        "it has stopped, and may resume"
    });
    result.map(|()| driver.supervisor.coordinator)
}

#[derive(Clone, Copy)]
struct AgentLink {
    id: LinkId,
    address: SocketAddr,
    has_greeted: bool,
}

struct Driver<'a> {
    supervisor: RunSupervisor<'a>,
    net: Net,
    links: Vec<Option<AgentLink>>,
    /// Other links, and whether each is the operator's.
    visitors: Vec<(LinkId, bool)>,
    /// The set of agents that have left since being told that the run is over.
    dismissed: AgentSet,
}

impl Driver<'_> {
    fn run(&mut self, farewell: Duration) -> Result<()> {
        let mut leave_at = None;
        loop {
            let event = match self.supervisor.next_round() {
                Some(due) => self.net.next_event_by(due),
                None => self.net.next_event(),
            };
            match event {
                Event::Frame(link, body) => self.on_frame(link, &body)?,
                Event::Up { link, greeting, address } => self.on_link(link, greeting, address)?,
                Event::Down(link, reason) => self.on_loss(link, &reason)?,
                Event::DialFailed(..) => {}
                Event::Tick => {
                    self.supervisor.tick(&|agent| self.net.round_trip(self.links[agent]?.id))?
                }
            }
            self.supervisor.follow()?;
            self.send_outputs()?;
            if self.supervisor.coordinator.is_done() {
                let is_late =
                    Instant::now() > *leave_at.get_or_insert_with(|| Instant::now() + farewell);
                if is_late || self.dismissed.len() == self.links.len() {
                    return Ok(());
                }
            }
        }
    }

    fn agent_on(&self, link: LinkId) -> Option<usize> {
        self.links.iter().position(|each| each.is_some_and(|each| each.id == link))
    }

    fn on_link(&mut self, link: LinkId, greeting: Greeting, address: SocketAddr) -> Result<()> {
        let RunSupervisor { coordinator, out, .. } = &mut self.supervisor;
        let (Party::Agent(name), Purpose::Coordinate) = (&greeting.from, greeting.purpose) else {
            self.add_visitor(link, greeting.from == Party::Operator);
            return Ok(());
        };
        let Some(agent) = coordinator.world.plan().names().position(|each| each == name) else {
            tracing::warn!("refused {}: the scenario has no such agent", greeting.from);
            self.add_visitor(link, false);
            return self
                .net
                .send(link, &ToAgent::Refuse("the scenario has no agent of this name".into()));
        };
        if let Some(old) =
            self.links[agent].replace(AgentLink { id: link, address, has_greeted: false })
        {
            coordinator.lose(agent, &format!("it has connected again, from {address}"), out)?;
            // If the old link is a second copy of the agent, this stops the two from taking turns.
            self.net.send(
                old.id,
                &ToAgent::Refuse(format!(
                    "another copy of it has joined from {address}; run only one"
                )),
            )?;
            self.add_visitor(old.id, false);
        }
        Ok(())
    }

    fn add_visitor(&mut self, link: LinkId, is_operator: bool) {
        if self.visitors.len() == MAX_VISITORS {
            self.net.close(self.visitors.remove(0).0, "too many others are connected");
        }
        self.visitors.push((link, is_operator));
    }

    fn on_loss(&mut self, link: LinkId, reason: &str) -> Result<()> {
        self.visitors.retain(|(other, _)| *other != link);
        let Some(agent) = self.agent_on(link) else { return Ok(()) };
        let RunSupervisor { coordinator, out, .. } = &mut self.supervisor;
        self.links[agent] = None;
        self.dismissed.set(agent, coordinator.is_done());
        tracing::Span::current().record("round", coordinator.world.step());
        coordinator.lose(agent, reason, out)
    }

    fn on_frame(&mut self, link: LinkId, body: &[u8]) -> Result<()> {
        let Some((agent, state)) =
            self.agent_on(link).and_then(|agent| Some((agent, self.links[agent].as_mut()?)))
        else {
            return self.on_command(link, body);
        };
        let RunSupervisor { coordinator, out, .. } = &mut self.supervisor;
        let reason = match (frame::decode(body), std::mem::replace(&mut state.has_greeted, true)) {
            (Ok(message), true) => return coordinator.receive(agent, message, out),
            (Ok(ToCoordinator::Hello { profile, advertise }), false) => {
                let address = advertise.unwrap_or_else(|| state.address.to_string());
                if address.len() <= MAX_ADDRESS_BYTES && !address.contains(char::is_control) {
                    info!("{} joined from {}", coordinator.party(agent), state.address);
                    return coordinator.join(agent, Member { profile, address }, out);
                }
                "its address is malformed".into()
            }
            (Ok(_), false) => "it did not say hello".into(),
            (Err(error), _) => format!("it sent {error}"),
        };
        coordinator.expel(agent, &reason, out)
    }

    fn on_command(&mut self, link: LinkId, body: &[u8]) -> Result<()> {
        let is_operator = self.visitors.contains(&(link, true));
        match frame::decode(body) {
            Ok(command) if is_operator || command == Command::Members => {
                let answer = self
                    .supervisor
                    .command(command, &|agent| self.net.round_trip(self.links[agent]?.id));
                self.net.send(link, &answer.map_err(|error| format!("{error:#}")))
            }
            _ => {
                self.net.close(link, "only the operator gives commands");
                self.on_loss(link, "")
            }
        }
    }

    fn send_outputs(&mut self) -> Result<()> {
        for output in self.supervisor.out.drain(..) {
            match output {
                Output::Send(agent, message) => {
                    _ = self.links[agent]
                        .map(|link| self.net.send(link.id, &message))
                        .transpose()?
                }
                Output::Drop(agent, reason) => self.links[agent]
                    .take()
                    .into_iter()
                    .for_each(|link| self.net.close(link.id, &reason)),
            }
        }
        Ok(())
    }
}
