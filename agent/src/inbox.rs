//! Peers' messages that wait for their turn, and the checks that they must pass.

use sinkward_protocol::{
    AgentSet, Announcement, MAX_EXCHANGES, MAX_NOTE_BYTES, MAX_REMARK_BYTES, PeerBody, Remarks,
    Setting, ToPeer,
};
use std::collections::VecDeque;

/// In lock step, an honest peer is at most one announcement and one exchange ahead.
const MAX_WAITING: usize = 4;

/// A peer that broke the protocol, and how.
pub(crate) struct Violation(pub usize, pub &'static str);

pub(crate) struct Inbox {
    queues: Vec<VecDeque<ToPeer>>,
    /// The set of peers with a message waiting.
    filled: AgentSet,
    /// The step and exchange of each peer's latest message. Announcements have no exchange.
    latest: Vec<Option<(u64, Option<u32>)>>,
}

impl Inbox {
    pub fn new(agents: usize) -> Self {
        Self {
            queues: vec![VecDeque::new(); agents],
            filled: AgentSet::default(),
            latest: vec![None; agents],
        }
    }

    pub fn filled(&self) -> &AgentSet {
        &self.filled
    }

    pub fn push(&mut self, peer: usize, message: ToPeer) -> Result<(), Violation> {
        let exchange = match message.body {
            PeerBody::Announcements(_) => None,
            PeerBody::Remarks { exchange, .. } => Some(exchange.min(MAX_EXCHANGES)),
        };
        let is_repeat =
            self.latest[peer].replace((message.step, exchange)) >= Some((message.step, exchange));
        if is_repeat || self.queues[peer].len() == MAX_WAITING {
            return Err(Violation(peer, "it floods this agent with messages"));
        }
        self.queues[peer].push_back(message);
        self.filled.set(peer, true);
        Ok(())
    }

    pub fn clear(&mut self, peer: usize) {
        self.queues[peer].clear();
        self.filled.set(peer, false);
    }

    /// Takes a peer's first message, if it belongs to `step`.
    pub fn pop(&mut self, peer: usize, step: u64) -> Option<PeerBody> {
        let message = self.queues[peer].pop_front_if(|message| message.step == step)?;
        if self.queues[peer].is_empty() {
            self.filled.set(peer, false);
        }
        Some(message.body)
    }

    /// Checks that the first message of each of `peers` is its announcements for this step.
    pub fn check_announcements(
        &self,
        peers: &AgentSet,
        step: u64,
        turns: usize,
        setting: &Setting,
    ) -> Result<(), Violation> {
        self.check(peers, step, |peer, body| {
            let PeerBody::Announcements(all) = body else { return Err(OUT_OF_TURN) };
            let actions = setting.roles[peer].actions.len();
            let is_legal = |each: &Announcement| usize::from(each.action.unwrap_or(0)) < actions;
            if all.len() != turns
                || all.iter().flatten().any(|each| each.note.len() > MAX_NOTE_BYTES)
            {
                return Err("its announcements are malformed");
            }
            if all.iter().flatten().all(is_legal) {
                Ok(())
            } else {
                Err("it announced an illegal action")
            }
        })
    }

    /// Checks that the first message of each of `peers` is its remarks for this exchange.
    pub fn check_remarks(
        &self,
        peers: &AgentSet,
        step: u64,
        expected: u32,
    ) -> Result<(), Violation> {
        self.check(peers, step, |_, body| match body {
            PeerBody::Remarks { exchange, remarks } if *exchange == expected => {
                let lengths = || remarks.lengths.iter().map(|&(_, length)| usize::from(length));
                let is_sound = remarks.lengths.is_sorted_by(|one, next| one.0 < next.0)
                    && lengths().all(|length| length <= MAX_REMARK_BYTES)
                    && lengths().sum::<usize>() == remarks.bytes.len();
                if is_sound { Ok(()) } else { Err("its remarks are malformed") }
            }
            _ => Err(OUT_OF_TURN),
        })
    }

    fn check(
        &self,
        peers: &AgentSet,
        step: u64,
        check: impl Fn(usize, &PeerBody) -> Result<(), &'static str>,
    ) -> Result<(), Violation> {
        for peer in peers.iter() {
            let first = self.queues[peer].front().filter(|message| message.step == step);
            let first = first.ok_or(Violation(peer, "it sent a message for the wrong round"))?;
            check(peer, &first.body).map_err(|reason| Violation(peer, reason))?;
        }
        Ok(())
    }
}

pub(crate) const OUT_OF_TURN: &str = "it spoke out of turn";

/// Reads one peer's checked remarks in the order of their turns.
#[derive(Clone, Copy, Default)]
pub(crate) struct RemarkReader<'a> {
    lengths: &'a [(u32, u16)],
    bytes: &'a [u8],
}

impl<'a> RemarkReader<'a> {
    pub fn new(remarks: &'a Remarks) -> Self {
        Self { lengths: &remarks.lengths, bytes: &remarks.bytes }
    }

    /// The remark for `turn`, or an empty one.
    #[inline]
    pub fn seek(&mut self, turn: u32) -> &'a [u8] {
        while let Some((&(at, length), rest)) =
            self.lengths.split_first().filter(|(f, _)| f.0 <= turn)
        {
            let remark;
            (remark, self.bytes) = self.bytes.split_at(length.into());
            self.lengths = rest;
            if at == turn {
                return remark;
            }
        }
        &[]
    }
}
