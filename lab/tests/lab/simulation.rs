//! Both state machines under a seeded scheduler that delays any message, and at any step may break
//! any link or kill any party, even between two writes to its disk.

use crate::{finish, scenario};
use anyhow::{Result, ensure};
use sinkward_agent::{Agent, Output as FromAgent};
use sinkward_coordinator::run::folder::{RECORD, RESULTS, SUMMARY, TRACE};
use sinkward_coordinator::run::{Archive, Member, Output, Summary, play_record};
use sinkward_coordinator::{Coordinator, World};
use sinkward_numbers::Stream;
use sinkward_protocol::{ToAgent, ToCoordinator, ToPeer};
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;
use sinkward_storage::{Memory, Storage};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

const AGENTS: usize = 3;
const CHECKPOINT_ROUNDS: u64 = 4;
const POWER_CUT: &str = "the power failed";

/// A disk whose owner dies at a write, once the fuse has burnt down.
#[derive(Clone, Default)]
struct Fused(Memory, Arc<AtomicI32>);

impl Fused {
    fn disk(&mut self) -> Result<&mut Memory> {
        ensure!(self.1.fetch_sub(1, Ordering::Relaxed) != 1, POWER_CUT);
        Ok(&mut self.0)
    }
}

impl Storage for Fused {
    fn describe(&self, name: &str) -> String {
        name.into()
    }
    fn names(&self) -> Result<Vec<String>> {
        self.0.names()
    }
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.0.read(name)
    }
    fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.disk()?.write(name, bytes)
    }
    fn remove(&mut self, name: &str) -> Result<()> {
        self.disk()?.remove(name)
    }
    fn write_at(&mut self, name: &str, length: u64, bytes: &[u8], sync: bool) -> Result<u64> {
        self.disk()?.write_at(name, length, bytes, sync)
    }
}

/// One agent with its link to the coordinator. Each end learns of a break in its own time.
struct Host {
    agent: Agent,
    disk: Fused,
    down: VecDeque<ToAgent>,
    up: VecDeque<ToCoordinator>,
    is_broken: bool,
    agent_has_link: bool,
    coordinator_has_link: bool,
    epoch: Option<u32>,
}

/// One direction between two agents, as its receiver sees it.
#[derive(Default)]
struct Wire {
    messages: VecDeque<ToPeer>,
    /// The epoch in which it is yet to come up, is broken, and is yet to be seen broken.
    linking: Option<u32>,
    broken: Option<u32>,
    unnoticed: Option<u32>,
}

#[derive(Clone, Copy)]
enum Event {
    Down(usize),
    Up(usize),
    AgentNotices(usize),
    CoordinatorNotices(usize),
    Connect(usize),
    Peer(usize, usize),
    PeerLinks(usize, usize),
    PeerNotices(usize, usize),
}

struct Simulation<'a> {
    setup: &'a RunSetup,
    random: Stream,
    disk: Fused,
    coordinator: Coordinator,
    hosts: Vec<Host>,
    wires: BTreeMap<(usize, usize), Wire>,
}

fn world(setup: &RunSetup) -> World {
    World::new(setup.plan.clone(), 0..setup.plan.scenario.games).unwrap()
}

fn agent(setup: &RunSetup, index: usize, disk: Fused) -> Agent {
    Agent::new(setup.agents[index].clone(), Box::new(move |_| Ok(Box::new(disk.clone()))))
}

/// Whether the party died. Any other error is a fault of Sinkward's.
fn has_died(result: Result<()>) -> bool {
    result.map_err(|error| assert_eq!(error.root_cause().to_string(), POWER_CUT)).is_err()
}

impl<'a> Simulation<'a> {
    fn new(setup: &'a RunSetup, seed: u64) -> Self {
        let disk = Fused::default();
        let archive =
            Archive::create(Box::new(disk.clone()), Summary::new(&setup.plan, 7, String::new()))
                .unwrap();
        let host = |index| {
            let disk = Fused::default();
            let agent = agent(setup, index, disk.clone());
            Host {
                agent,
                disk,
                down: VecDeque::new(),
                up: VecDeque::new(),
                is_broken: true,
                agent_has_link: false,
                coordinator_has_link: false,
                epoch: None,
            }
        };
        let pairs = (0..AGENTS)
            .flat_map(|from| (0..AGENTS).map(move |to| (from, to)))
            .filter(|(from, to)| from != to);
        let (coordinator, wires) = (
            Coordinator::new(world(setup), Some(archive), 0).unwrap(),
            pairs.map(|pair| (pair, Wire::default())).collect(),
        );
        Self {
            setup,
            random: Stream::new(seed, "schedule", 0),
            disk,
            coordinator,
            hosts: (0..AGENTS).map(host).collect(),
            wires,
        }
    }

    fn file(&self, name: &str) -> Vec<u8> {
        self.disk.read(name).unwrap().unwrap()
    }

    fn summary(&self) -> Summary {
        Summary::parse(SUMMARY, &String::from_utf8(self.file(SUMMARY)).unwrap()).unwrap()
    }

    fn possible_events(&self) -> Vec<Event> {
        let of_hosts = self.hosts.iter().enumerate().flat_map(|(index, host)| {
            [
                (host.agent_has_link && !host.down.is_empty(), Event::Down(index)),
                (host.coordinator_has_link && !host.up.is_empty(), Event::Up(index)),
                (host.is_broken && host.agent_has_link, Event::AgentNotices(index)),
                (host.is_broken && host.coordinator_has_link, Event::CoordinatorNotices(index)),
                (!host.agent_has_link, Event::Connect(index)),
            ]
        });
        let of_wires = self.wires.iter().flat_map(|(&(from, to), wire)| {
            let can_link = wire.linking.is_some()
                && wire.linking == self.hosts[from].epoch
                && wire.broken != wire.linking;
            [
                (!wire.messages.is_empty(), Event::Peer(from, to)),
                (can_link, Event::PeerLinks(from, to)),
                (wire.unnoticed.is_some(), Event::PeerNotices(from, to)),
            ]
        });
        of_hosts
            .chain(of_wires)
            .filter(|(is_possible, _)| *is_possible)
            .map(|(_, event)| event)
            .collect()
    }

    fn tell_coordinator(
        &mut self,
        tell: impl FnOnce(&mut Coordinator, &mut Vec<Output>) -> Result<()>,
    ) {
        let mut out = Vec::new();
        let told = tell(&mut self.coordinator, &mut out);
        if has_died(told.and_then(|()| {
            if self.coordinator.has_ended() { self.coordinator.conclude(&mut out) } else { Ok(()) }
        })) {
            return self.kill_coordinator();
        }
        for output in out {
            match output {
                Output::Send(_, ToAgent::Refuse(reason)) => panic!("{reason}"),
                Output::Send(to, _) if self.hosts[to].is_broken => {}
                Output::Send(to, message) => self.hosts[to].down.push_back(message),
                Output::Drop(agent, reason) => {
                    assert!(reason.contains("deadline"), "an honest agent was {reason}");
                    (self.hosts[agent].is_broken, self.hosts[agent].coordinator_has_link) =
                        (true, false);
                }
            }
        }
    }

    fn tell_agent(
        &mut self,
        from: usize,
        tell: impl FnOnce(&mut Agent, &mut Vec<FromAgent>) -> Result<()>,
    ) {
        let mut out = Vec::new();
        if has_died(tell(&mut self.hosts[from].agent, &mut out)) {
            return self.kill_agent(from);
        }
        for output in out {
            match output {
                FromAgent::ToCoordinator(message) if !self.hosts[from].is_broken => {
                    self.hosts[from].up.push_back(message)
                }
                FromAgent::ToCoordinator(_) => {}
                FromAgent::ToPeers(peers, message) => {
                    for wire in peers.iter().map(|to| (from, to)) {
                        let wire = self.wires.get_mut(&wire).unwrap();
                        wire.messages
                            .extend((wire.broken != Some(message.epoch)).then(|| message.clone()));
                    }
                }
                FromAgent::Drop(peer, reason) => {
                    assert_eq!(reason, "lost", "an honest peer was dropped");
                    self.break_wire(from, peer);
                }
                FromAgent::Relink { epoch, peers } => {
                    self.leave_epoch(from);
                    self.hosts[from].epoch = Some(epoch);
                    peers.iter().for_each(|&(peer, _)| {
                        self.wires.get_mut(&(peer, from)).unwrap().linking = Some(epoch)
                    });
                }
            }
        }
    }

    /// Some messages already sent may still arrive, even in a later epoch.
    fn break_wire(&mut self, one: usize, other: usize) {
        let Some(epoch) = self.hosts[one].epoch else { return };
        for pair in [(one, other), (other, one)] {
            let wire = self.wires.get_mut(&pair).unwrap();
            if wire.broken < Some(epoch) && self.hosts[other].epoch <= Some(epoch) {
                wire.messages.truncate(self.random.below(wire.messages.len() + 1));
                (wire.broken, wire.unnoticed) = (
                    Some(epoch),
                    Some(epoch).filter(|&epoch| self.hosts[pair.1].epoch == Some(epoch)),
                );
            }
        }
    }

    fn leave_epoch(&mut self, agent: usize) {
        for peer in (0..AGENTS).filter(|&peer| peer != agent) {
            self.break_wire(agent, peer);
            let inbound = self.wires.get_mut(&(peer, agent)).unwrap();
            (inbound.linking, inbound.unnoticed) = (None, None);
        }
        self.hosts[agent].epoch = None;
    }

    fn kill_agent(&mut self, index: usize) {
        self.leave_epoch(index);
        let host = &mut self.hosts[index];
        (host.agent, host.is_broken, host.agent_has_link) =
            (agent(self.setup, index, host.disk.clone()), true, false);
    }

    fn kill_coordinator(&mut self) {
        self.hosts
            .iter_mut()
            .for_each(|host| (host.is_broken, host.coordinator_has_link) = (true, false));
        let first_epoch = self
            .hosts
            .iter()
            .filter_map(|host| host.epoch)
            .chain(self.wires.values().filter_map(|wire| wire.broken))
            .max()
            .unwrap_or(0)
            + 1000;
        let archive = Archive::reopen(Box::new(self.disk.clone()), self.summary());
        self.coordinator = Coordinator::new(
            world(self.setup),
            Some(archive),
            first_epoch + self.random.below(1000) as u32,
        )
        .unwrap();
    }

    fn happen(&mut self, event: Event) {
        match event {
            Event::Down(to) => {
                let message = self.hosts[to].down.pop_front().unwrap();
                self.tell_agent(to, |agent, out| agent.from_coordinator(message, out));
            }
            Event::Up(from) => {
                let message = self.hosts[from].up.pop_front().unwrap();
                self.tell_coordinator(|coordinator, out| coordinator.receive(from, message, out));
            }
            Event::AgentNotices(index) => {
                self.hosts[index].agent_has_link = false;
                self.hosts[index].agent.coordinator_lost();
                self.leave_epoch(index);
            }
            Event::CoordinatorNotices(index) => {
                self.hosts[index].coordinator_has_link = false;
                self.tell_coordinator(|coordinator, out| coordinator.lose(index, "lost", out));
            }
            Event::Connect(index) => {
                let host = &mut self.hosts[index];
                (
                    host.down,
                    host.up,
                    host.is_broken,
                    host.agent_has_link,
                    host.coordinator_has_link,
                ) = (VecDeque::new(), VecDeque::new(), false, true, true);
                let member = Member { profile: host.agent.profile(), address: String::new() };
                self.tell_coordinator(|coordinator, out| {
                    coordinator
                        .lose(index, "lost", out)
                        .and_then(|()| coordinator.join(index, member, out))
                });
            }
            Event::Peer(from, to) => {
                let message =
                    self.wires.get_mut(&(from, to)).unwrap().messages.pop_front().unwrap();
                self.tell_agent(to, |agent, out| agent.from_peer(from, message, out));
            }
            Event::PeerLinks(from, to) => {
                self.wires.get_mut(&(from, to)).unwrap().linking = None;
                self.tell_agent(to, |agent, out| {
                    agent.peer_linked(from, out);
                    Ok(())
                });
            }
            Event::PeerNotices(from, to) => {
                self.wires.get_mut(&(from, to)).unwrap().unnoticed = None;
                self.tell_agent(to, |agent, out| agent.peer_lost(from, "lost", out));
            }
        }
    }

    fn fail(&mut self) {
        let (agent, other) = (self.random.below(AGENTS), 1 + self.random.below(AGENTS - 1));
        match self.random.below(7) {
            0 => self.kill_agent(agent),
            1 => self.kill_coordinator(),
            2 => self.hosts[agent].is_broken = true,
            3 => self.break_wire(agent, (agent + other) % AGENTS),
            4 => self.disk.1.store(1 + self.random.below(8) as i32, Ordering::Relaxed),
            5 => self.hosts[agent].disk.1.store(1 + self.random.below(4) as i32, Ordering::Relaxed),
            _ => {
                (0..AGENTS).for_each(|agent| self.kill_agent(agent));
                self.kill_coordinator();
            }
        }
    }

    /// Plays to the end with up to `failures` failures. Under `carry-on`, deadlines pass whenever
    /// nothing else can happen; otherwise that is a hang.
    fn run(mut self, mut failures: usize, carries_on: bool) -> Self {
        let chance = [0.003, 0.02, 0.3][self.random.below(3)];
        for _ in 0..100_000 {
            if self.coordinator.is_done() {
                return self;
            }
            let events = self.possible_events();
            if failures > 0 && self.random.chance(chance) {
                failures -= 1;
                self.fail();
            } else if !events.is_empty() {
                let event = events[self.random.below(events.len())];
                self.happen(event);
            } else {
                assert!(carries_on, "it hangs, {}", self.coordinator.describe_wait());
                match (0..AGENTS).find_map(|agent| {
                    Some((agent, self.hosts[agent].agent.waiting_for().iter().next()?))
                }) {
                    Some((agent, peer)) => {
                        self.tell_agent(agent, |agent, out| agent.peer_lost(peer, "lost", out))
                    }
                    None => self.tell_coordinator(Coordinator::miss_deadline),
                }
            }
        }
        panic!("it never ends");
    }
}

fn small(learners: [&str; AGENTS], on_absence: &str) -> RunSetup {
    let faults = "[{ kind = 'peer-delay', rounds = 2, jitter = 2, from = 2, until = 5 }, { kind = 'radio-loss', rate = 0.2, from = 6 }]";
    let recovery =
        format!("{{ checkpoint_rounds = {CHECKPOINT_ROUNDS}, on_absence = '{on_absence}' }}");
    let keys = format!(
        "games = 2\nepisodes = 2\nmax_rounds = 9\ntrace = [1]\nbattery.capacity = 0.4\nfield.size = [12, 8]\nfault = {faults}\nrecovery = {recovery}"
    );
    RunSetup::parse(
        &scenario(&keys, &learners).replace("{ learner", "{ sensors = 2, learner"),
        &Registry::default(),
    )
    .unwrap()
}

fn survive(setup: &RunSetup, seeds: std::ops::Range<u64>) {
    let (calm, mut interrupted) = (Simulation::new(setup, 0).run(0, false), 0);
    assert_eq!(calm.summary().digest.unwrap(), finish(setup).digest());
    for seed in seeds.clone() {
        let rough = Simulation::new(setup, seed).run(6, false);
        let summary = rough.summary();
        assert_eq!(summary.digest, calm.summary().digest, "schedule {seed}");
        assert!(
            [RESULTS, TRACE].iter().all(|name| rough.file(name) == calm.file(name)),
            "schedule {seed}"
        );
        let own = |simulation: &Simulation| {
            ["results.csv", "decisions.jsonl"]
                .map(|name| simulation.hosts[0].disk.read(name).unwrap().unwrap())
        };
        assert!(own(&rough) == own(&calm), "schedule {seed}");
        assert!(summary.interruptions.iter().all(|each| each.rounds_redone <= CHECKPOINT_ROUNDS));
        interrupted += u64::from(!summary.interruptions.is_empty());
    }
    assert!(interrupted > (seeds.end - seeds.start) * 2 / 3);
}

#[test]
fn five_thousand_schedules_of_negotiating_agents_end_undisturbed() {
    survive(&small(["pareto-q", "nash-q", "pareto-q"], "wait"), 0..5000);
}

#[test]
fn five_thousand_schedules_of_mixed_agents_end_undisturbed() {
    survive(&small(["tit-for-tat", "lewis", "random"], "wait"), 5000..10_000);
}

#[test]
fn under_carry_on_every_schedule_ends_with_a_record_that_replays() {
    let (setup, mut with_absences) = (small(["pareto-q"; AGENTS], "carry-on"), 0);
    for seed in 0..1500 {
        let (rough, mut replayed) = (Simulation::new(&setup, seed).run(6, true), world(&setup));
        play_record(&mut replayed, &rough.file(RECORD)[..]).unwrap();
        assert_eq!(Some(replayed.digest()), rough.summary().digest, "schedule {seed}");
        with_absences += u32::from(
            rough
                .summary()
                .results
                .unwrap()
                .agents
                .iter()
                .any(|agent| agent.diagnostics.absent_rounds > 0),
        );
    }
    assert!(with_absences > 200, "{with_absences}");
}
