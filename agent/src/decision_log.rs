//! What an agent saw, believed and chose in the games that it traces. It stays on its machine.

use crate::{Decision, Observation, Reason};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_protocol::{Phase, Setting};
use sinkward_storage::Storage;
use std::collections::VecDeque;

/// One [`LoggedDecision`] a line, as JSON.
pub const DECISIONS_FILE: &str = "decisions.jsonl";
const BUFFER_BYTES: usize = 1 << 18;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LoggedDecision {
    pub format: u32,
    pub game: u32,
    pub episode: u32,
    pub round: u32,
    /// Its own action and reward in the round before, if it was told.
    pub played: Option<String>,
    pub reward: Option<f64>,
    pub level: Option<u16>,
    pub heard: Vec<LoggedAnnouncement>,
    pub could_negotiate: bool,
    pub beliefs: serde_json::Value,
    pub action: String,
    pub reason: Reason,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedAnnouncement {
    pub peer: String,
    pub age: u16,
    pub action: Option<String>,
    pub level: u16,
}

pub(crate) struct DecisionLog {
    /// Ascending.
    games: Vec<u32>,
    /// Observations of this step that await their decision.
    seen: VecDeque<LoggedDecision>,
    buffer: Vec<u8>,
    /// Bytes of the file that belong to this history.
    pub length: u64,
}

impl DecisionLog {
    pub fn new(mut games: Vec<u32>) -> Self {
        games.sort_unstable();
        Self { games, seen: VecDeque::new(), buffer: Vec::new(), length: 0 }
    }

    #[inline]
    pub fn saw(&mut self, game: u32, seen: &Observation, setting: &Setting) {
        if !self.games.is_empty()
            && self.games.binary_search(&game).is_ok()
            && seen.clock.phase != Phase::Over
        {
            self.note(game, seen, setting);
        }
    }

    #[cold]
    fn note(&mut self, game: u32, seen: &Observation, setting: &Setting) {
        let name =
            |agent: usize, action: u8| setting.roles[agent].actions[usize::from(action)].clone();
        let heard = seen.heard.iter().map(|heard| LoggedAnnouncement {
            peer: setting.roles[heard.peer].name.clone(),
            age: heard.age,
            action: heard.announcement.action.map(|action| name(heard.peer, action)),
            level: heard.announcement.level,
        });
        // Games come in ascending order, so anything else is left from an abandoned round.
        self.seen.retain(|earlier| earlier.game < game);
        self.seen.push_back(LoggedDecision {
            format: 1,
            game,
            episode: seen.clock.episode,
            round: seen.clock.round,
            played: seen.outcome.map(|outcome| name(setting.me(), outcome.action)),
            reward: seen.outcome.map(|outcome| outcome.reward),
            level: seen.level,
            heard: heard.collect(),
            could_negotiate: !seen.partners.is_empty(),
            ..LoggedDecision::default()
        });
    }

    #[inline]
    pub fn chose(
        &mut self,
        game: u32,
        decision: &Decision,
        setting: &Setting,
        beliefs: impl FnOnce() -> serde_json::Value,
    ) -> Result<()> {
        if let Some(seen) = self.seen.pop_front_if(|seen| seen.game == game) {
            let action = setting.role().actions[decision.action].clone();
            let line =
                LoggedDecision { beliefs: beliefs(), action, reason: decision.reason, ..seen };
            serde_json::to_writer(&mut self.buffer, &line)?;
            self.buffer.push(b'\n');
        }
        Ok(())
    }

    /// Writes the buffer out if it is full, or durably in any case.
    #[inline]
    pub fn flush(&mut self, storage: &mut dyn Storage, durably: bool) -> Result<()> {
        if self.buffer.len() >= BUFFER_BYTES || (durably && !self.games.is_empty()) {
            self.length = storage.write_at(DECISIONS_FILE, self.length, &self.buffer, durably)?;
            self.buffer.clear();
        }
        Ok(())
    }
}
