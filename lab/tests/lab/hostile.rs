//! Messages that a correct party would never send. Whatever they hold, nobody panics.

use crate::setup;
use sinkward_agent::{Agent, Output};
use sinkward_coordinator::run::Output as FromCoordinator;
use sinkward_coordinator::{Coordinator, World};
use sinkward_lab::local::LocalAgents;
use sinkward_numbers::Stream;
use sinkward_protocol::*;
use sinkward_storage::Discard;

const KEYS: &str = "games = 2\nepisodes = 2\nbattery.capacity = 15\nfault = [{ kind = 'peer-delay', rounds = 1, jitter = 1, from = 9, until = 15 }]";

#[derive(Clone)]
enum Message {
    FromCoordinator(ToAgent),
    FromPeer(ToPeer),
}

/// All that agent a receives in an honest run.
fn transcript(learner: &str) -> Vec<Message> {
    let setup = setup(KEYS, &[learner; 2]);
    let mut coordinator = Coordinator::new(World::new(setup.plan, 0..2).unwrap(), None, 0).unwrap();
    let (mut table, mut out, mut messages) =
        (LocalAgents::without_storage(&setup.agents), Vec::new(), Vec::new());
    table.join(&mut coordinator, &mut out).unwrap();
    while !coordinator.has_ended() {
        let FromCoordinator::Send(0, first) = &out[0] else { unreachable!() };
        messages.push(Message::FromCoordinator(first.clone()));
        table
            .deliver(&mut out, |to, message| {
                messages.extend((to == 0).then(|| Message::FromPeer(message.clone())))
            })
            .unwrap();
        table.answer(&mut coordinator, &mut out).unwrap();
    }
    messages
}

/// Gives agent a the messages, and returns why it dropped its peer, if it did.
fn feed(
    settings: &sinkward_agent::AgentSettings,
    messages: impl IntoIterator<Item = Message>,
) -> anyhow::Result<Option<String>> {
    let (mut agent, mut out) =
        (Agent::new(settings.clone(), Box::new(|_| Ok(Box::new(Discard)))), Vec::new());
    for message in messages {
        match message {
            Message::FromCoordinator(message) => agent.from_coordinator(message, &mut out)?,
            Message::FromPeer(message) => agent.from_peer(1, message, &mut out)?,
        }
    }
    Ok(out
        .into_iter()
        .find_map(|output| if let Output::Drop(_, reason) = output { Some(reason) } else { None }))
}

#[test]
fn a_peer_that_breaks_the_protocol_is_dropped_with_the_reason() {
    let (honest, settings) = (transcript("pareto-q"), &setup(KEYS, &["pareto-q"; 2]).agents[0]);
    let Message::FromPeer(first) = honest[2].clone() else { unreachable!() };
    let reason = |kept: usize, extra: Vec<ToPeer>| {
        feed(
            settings,
            honest[..kept].iter().cloned().chain(extra.into_iter().map(Message::FromPeer)),
        )
        .unwrap()
    };
    let announcing = |action, count| {
        PeerBody::Announcements(vec![
            Some(Announcement { action, ..Announcement::default() });
            count
        ])
    };
    let remarks = |lengths: &[(u32, u16)]| PeerBody::Remarks {
        exchange: 0,
        remarks: Remarks { lengths: lengths.into(), bytes: vec![1] },
    };
    let with = |body| vec![ToPeer { body, ..first.clone() }];

    assert_eq!(reason(honest.len(), Vec::new()), None);
    assert_eq!(reason(2, with(announcing(Some(4), 2))).unwrap(), "it announced an illegal action");
    assert_eq!(reason(2, with(announcing(None, 3))).unwrap(), "its announcements are malformed");
    assert_eq!(
        reason(2, vec![ToPeer { step: 9, ..first.clone() }]).unwrap(),
        "it sent a message for the wrong round"
    );
    assert_eq!(reason(2, with(remarks(&[(0, 1)]))).unwrap(), "it spoke out of turn");
    assert_eq!(reason(3, with(remarks(&[(0, 900)]))).unwrap(), "its remarks are malformed");
    assert_eq!(reason(1, vec![first.clone(); 1000]).unwrap(), "it floods this agent with messages");
    // A frame from before a recovery is no offence, and is not taken for this round's.
    assert_eq!(reason(2, vec![ToPeer { epoch: first.epoch + 1, step: 9, ..first.clone() }]), None);
}

fn mutated<T: serde::Serialize + serde::de::DeserializeOwned>(
    message: &T,
    random: &mut Stream,
) -> Option<T> {
    let mut body = frame::encode(message).unwrap()[4..].to_vec();
    for _ in 0..=random.below(3) {
        let place = random.below(body.len());
        body[place] = [0, 1, 2, 127, 250, 255, random.bits() as u8][random.below(7)];
    }
    frame::decode(&body).ok()
}

#[test]
fn no_mutation_of_a_message_makes_an_agent_panic() {
    let (mut random, mut refused) = (Stream::new(1, "mutations", 0), 0);
    for learner in
        ["pareto-q", "pact", "lewis", "m-qubed", "markov-search", "tit-for-tat", "wolf-phc", "exp3"]
    {
        let (honest, settings) = (transcript(learner), &setup(KEYS, &[learner; 2]).agents[0]);
        for _ in 0..1500 {
            let mut messages = honest.clone();
            let early = random.below(messages.len());
            let place = random.below(early + 1);
            let changed = match &messages[place] {
                Message::FromCoordinator(message) => {
                    mutated(message, &mut random).map(Message::FromCoordinator)
                }
                Message::FromPeer(message) => mutated(message, &mut random).map(Message::FromPeer),
            };
            let Some(changed) = changed else { continue };
            messages[place] = changed;
            refused += u32::from(!matches!(feed(settings, messages), Ok(None)));
        }
    }
    assert!(refused > 500, "{refused}");
}

#[test]
fn no_mutation_of_an_answer_makes_the_coordinator_panic_or_play_an_illegal_action() {
    let (setup, mut random, mut dropped) =
        (setup(KEYS, &["pareto-q"; 2]), Stream::new(1, "answers", 0), 0);
    for _ in 0..500 {
        let mut coordinator =
            Coordinator::new(World::new(setup.plan.clone(), 0..2).unwrap(), None, 0).unwrap();
        let (mut table, mut out) = (LocalAgents::without_storage(&setup.agents), Vec::new());
        table.join(&mut coordinator, &mut out).unwrap();
        while !out.is_empty() {
            if table.deliver(&mut out, |_, _| {}).is_err() {
                dropped += 1;
                break;
            }
            if let Some(changed) =
                mutated(&table.answers[0].1, &mut random).filter(|_| random.chance(0.3))
            {
                table.answers[0].1 = changed;
            }
            table.answer(&mut coordinator, &mut out).unwrap();
        }
        assert!(
            coordinator
                .world
                .results()
                .iter()
                .all(|game| game.joint_action.iter().all(|&action| action < 4))
        );
    }
    assert!(dropped > 100, "{dropped}");
}
