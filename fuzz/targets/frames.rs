//! Frames as every kind of message, and then as what the agents and coordinator of a live run get.
#![no_main]

use sinkward_agent::Agent;
use sinkward_coordinator::run::{Member, Output};
use sinkward_coordinator::{Coordinator, World};
use sinkward_protocol::{Command, ToAgent, ToCoordinator, frame};
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;
use sinkward_storage::Discard;
use sinkward_transport::net::Greeting;
use std::sync::LazyLock;

static SETUPS: LazyLock<[RunSetup; 3]> = LazyLock::new(|| {
    ["pareto-q", "pact", "markov-search"].map(|learner| {
        let agent = format!("{{ sensors = [[19, 9], [15, 9]], learner = '{learner}' }}");
        RunSetup::parse(&format!("agent = [{agent}, {agent}]"), &Registry::default()).unwrap()
    })
});

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<&[u8]>)| {
    let setup = &SETUPS[usize::from(input.0) % 3];
    let mut agent = Agent::new(setup.agents[0].clone(), Box::new(|_| Ok(Box::new(Discard))));
    let world = World::new(setup.plan.clone(), 0..1).unwrap();
    let (mut coordinator, mut sent) = (Coordinator::new(world, None, 0).unwrap(), Vec::new());
    for index in 0..2 {
        let member = Member { profile: agent.profile(), address: String::new() };
        coordinator.join(index, member, &mut sent).unwrap();
    }
    for index in 0..2 {
        coordinator.receive(index, ToCoordinator::Ready { epoch: 1 }, &mut sent).unwrap();
    }
    let mut out = Vec::new();
    for output in sent.drain(..) {
        if let Output::Send(0, message) = output {
            agent.from_coordinator(message, &mut out).unwrap();
            agent.peer_linked(1, &mut out);
        }
    }
    for (index, body) in input.1.into_iter().enumerate() {
        _ = (frame::decode::<Greeting>(body), frame::decode::<Command>(body));
        if let Ok(message) = frame::decode(body) {
            _ = coordinator.receive(index % 2, message, &mut sent);
        }
        let heard = match (frame::decode(body), frame::decode(body)) {
            (Ok(message), _) => agent.from_peer(1, message, &mut out),
            (_, Ok(message @ ToAgent::Round(_))) => agent.from_coordinator(message, &mut out),
            _ => Ok(()),
        };
        if heard.is_err() {
            return;
        }
    }
});
