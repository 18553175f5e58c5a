//! An agent's link layer in one game: it applies the verdicts, so the learner never sees them.

use crate::Heard;

use sinkward_protocol::{Announcement, Briefing, Traffic, Turn};

/// What an agent holds for one game besides its learner's memory.
#[derive(Clone, Default)]
pub(crate) struct LinkLayer {
    pub payoffs: Vec<f64>,
    pub drains: Vec<f64>,
    pub new_briefing: bool,
    /// The episode that the learner last saw.
    pub episode: Option<u32>,
    /// What the learner wants said of its last action.
    pub note: Vec<u8>,
    pub claim: Option<u8>,
    pub traffic: Traffic,
    /// Announcements that a fault holds back, oldest first, each with the step it is due in.
    pub delayed: Vec<(u64, Heard)>,
}

impl LinkLayer {
    pub fn brief(&mut self, briefing: Briefing) {
        if self.payoffs != briefing.payoffs || self.drains != briefing.drains {
            (self.payoffs, self.drains) = (briefing.payoffs, briefing.drains);
            self.new_briefing = true;
        }
    }

    /// What to tell the peers in this turn.
    #[inline]
    pub fn announce(&mut self, turn: &Turn, listeners: usize) -> Option<Announcement> {
        let (note, claim) = (std::mem::take(&mut self.note), self.claim.take());
        let action = turn.outcome.map(|outcome| claim.unwrap_or(outcome.action));
        if turn.status.is_away() {
            return None;
        }
        self.traffic.count(listeners, size_of::<u8>() + size_of::<u16>() + note.len());
        Some(Announcement { action, level: turn.level, note })
    }

    /// Makes the next observation that of a learner that has seen nothing.
    pub fn forget(&mut self) {
        (self.episode, self.new_briefing) = (None, !self.payoffs.is_empty());
    }

    /// Moves the announcements that are due in `step` to `heard`.
    #[inline]
    pub fn release(&mut self, step: u64, heard: &mut Vec<Heard>) {
        let mut index = 0;
        while let Some(&(due, _)) = self.delayed.get(index) {
            if due > step {
                index += 1;
                continue;
            }
            let (_, late) = self.delayed.remove(index);
            // One that fell due while the agent was crashed or absent is lost.
            if due == step {
                self.overtake(late.peer, index);
                heard.push(late);
            }
        }
    }

    /// Hears an announcement of this step now, or holds it back.
    #[inline]
    pub fn admit(&mut self, step: u64, arrival: Heard, heard: &mut Vec<Heard>) {
        if arrival.age == 0 {
            self.overtake(arrival.peer, self.delayed.len());
            heard.push(arrival);
        } else {
            self.delayed.push((step.saturating_add(arrival.age.into()), arrival));
        }
    }

    #[inline]
    fn overtake(&mut self, peer: usize, older: usize) {
        for (_, held) in &mut self.delayed[..older] {
            held.overtaken |= held.peer == peer;
        }
    }

    /// Whether a link layer read from a file suits agents with these numbers of actions.
    pub fn fits(&self, counts: &[usize], me: usize, table: usize) -> bool {
        let is_legal = |agent: usize, action: Option<u8>| {
            counts.get(agent).is_some_and(|&count| usize::from(action.unwrap_or(0)) < count)
        };
        [0, table].contains(&self.payoffs.len())
            && is_legal(me, self.claim)
            && self.delayed.iter().all(|(_, held)| is_legal(held.peer, held.announcement.action))
    }
}
