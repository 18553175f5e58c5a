//! A party with a good certificate that breaks the protocol is dropped, with the reason.

use crate::harness::*;
use sinkward_deploy::credentials::read_credentials;
use sinkward_protocol::*;
use sinkward_transport::net::{Event, LinkId, Listen, Net, Purpose};
use std::time::Duration;

/// Agent b by hand, in the first round of an epoch.
struct Rogue {
    net: Net,
    coordinator: LinkId,
    peer: LinkId,
    epoch: u32,
}

impl Rogue {
    fn join(sandbox: &Sandbox, address: &str) -> Self {
        let credentials = read_credentials(&sandbox.path("site/agents/b")).unwrap();
        let mut net = Net::open(Party::Agent("b".into()), &credentials, Listen::LOOPBACK).unwrap();
        let _dial =
            net.dial(Party::Coordinator, address.into(), Purpose::Coordinate, Duration::ZERO);
        let (mut coordinator, mut peer) = (None, None);
        let epoch = wait_for(
            || "the first round".into(),
            || {
                match net.next_event() {
                    Event::Up { link, greeting, .. } => match greeting.purpose {
                        Purpose::Peers { epoch } => {
                            peer = Some(link);
                            net.send(coordinator?, &ToCoordinator::Ready { epoch }).unwrap();
                        }
                        _ => {
                            coordinator = Some(link);
                            let profile = Profile { listens: true, ..Profile::default() };
                            net.send(link, &ToCoordinator::Hello { profile, advertise: None })
                                .unwrap();
                        }
                    },
                    Event::Frame(link, body) if Some(link) == coordinator => {
                        match frame::decode(&body).unwrap() {
                            ToAgent::Start(start) => net.enter_epoch(start.epoch),
                            ToAgent::Round(round) => return Some(round.epoch),
                            _ => {}
                        }
                    }
                    _ => {}
                }
                None
            },
        );
        Self { net, coordinator: coordinator.unwrap(), peer: peer.unwrap(), epoch }
    }

    /// Sends bytes on a link, and returns why that link then ends.
    fn offend(mut self, link: LinkId, bytes: Vec<u8>) -> String {
        self.net.send_frame(link, bytes.into());
        let reason = wait_for(
            || "the link to end".into(),
            || match self.net.next_event() {
                Event::Down(ended, reason) if ended == link => Some(reason),
                _ => None,
            },
        );
        self.net.shut("");
        reason
    }
}

/// The bytes to send, given the epoch.
type Offence<'a> = &'a dyn Fn(u32) -> Vec<u8>;

fn reply(epoch: u32, step: u64, action: u8) -> Vec<u8> {
    let reply = Reply { epoch, step, actions: vec![action; 3], ..Reply::default() };
    frame::encode(&ToCoordinator::Reply(reply)).unwrap().into()
}

fn announcement(epoch: u32, step: u64, action: u8) -> Vec<u8> {
    let one = Announcement { action: Some(action), ..Announcement::default() };
    let body = PeerBody::Announcements(vec![Some(one); 3]);
    frame::encode(&ToPeer { epoch, step, body }).unwrap().into()
}

#[test]
fn each_offence_ends_the_link_with_a_reason_and_the_true_agent_finishes_the_run() {
    let sandbox = Sandbox::with(PAIR);
    let address = sandbox.deploy();
    let (coordinator, a) = (sandbox.coordinator(""), sandbox.agent("a"));
    for to_peer in [false, true] {
        let message = if to_peer { announcement } else { reply };
        let offences: [(Offence, &str); 5] = [
            (&|_| vec![3, 0, 0, 0, 255, 255, 255], "malformed"),
            (&|_| u32::MAX.to_le_bytes().into(), "past the limit"),
            (&|epoch| message(epoch, 0, 9), "illegal action"),
            (&|epoch| message(epoch, 77, 0), "wrong round"),
            (
                &|epoch| message(epoch, 0, 0).repeat(10_000),
                if to_peer { "floods" } else { "out of turn" },
            ),
        ];
        for (offence, reason) in offences {
            let rogue = Rogue::join(&sandbox, &address);
            let (link, bytes) =
                (if to_peer { rogue.peer } else { rogue.coordinator }, offence(rogue.epoch));
            assert_has(&rogue.offend(link, bytes), reason);
            if to_peer { &a } else { &coordinator }.wait_to_log(reason);
        }
    }
    [sandbox.agent("b"), a, coordinator].into_iter().for_each(Running::finish);
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
}
