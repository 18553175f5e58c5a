//! A learner in all the games of a run at once, with its type erased.

use crate::learner::TableEntry;
use crate::{Clock, Decision, Learner, Observation};
use anyhow::{Result, ensure};
use serde_bytes::ByteBuf;
use sinkward_numbers::Stream;
use sinkward_protocol::ActionSet;
use sinkward_storage::sealed;

/// [`Learner`]'s methods, by a decider's place in the batch: game after game, and within a game
/// decider after decider. `observe` and `hear` are called for
/// every game, then `think` once, so that a learner in another process gets many games a message.
pub trait BatchedLearner: Send {
    /// Wipes what one game has learned, and gives it a new stream.
    fn forget(&mut self, _game: usize, _random: Stream) {}
    fn observe(&mut self, game: usize, seen: &Observation);
    fn hear(&mut self, _game: usize, _remarks: &[&[u8]]) {}
    fn think(&mut self) -> Result<()> {
        Ok(())
    }
    fn speak(&mut self, _game: usize, _remark: &mut Vec<u8>) {}
    /// Whether `act` can be called. While this is false, the agent does not answer the round.
    fn has_decided(&self) -> bool {
        true
    }
    /// `legal` is none in a game without masks.
    fn act(&mut self, game: usize, clock: &Clock, legal: Option<ActionSet>) -> Decision;
    fn beliefs(&mut self, _game: usize) -> serde_json::Value {
        serde_json::Value::Null
    }
    fn table(&mut self, _game: usize) -> Result<Vec<TableEntry>> {
        Ok(Vec::new())
    }
    fn take_error_rate(&mut self, _game: usize) -> Option<f64> {
        None
    }
    /// Each game's memory and stream.
    fn save(&mut self) -> Result<Vec<(ByteBuf, Stream)>>;
    fn restore(&mut self, saved: Vec<(ByteBuf, Stream)>) -> Result<()>;
}

/// A learner of this process, with a memory and a stream for each game.
pub(crate) struct Native<L: Learner> {
    learner: L,
    games: Vec<(L::Memory, Stream)>,
}

impl<L: Learner> Native<L> {
    pub fn new(learner: L, streams: Vec<Stream>) -> Self {
        Self {
            games: streams.into_iter().map(|random| (learner.memory(), random)).collect(),
            learner,
        }
    }
}

impl<L: Learner> BatchedLearner for Native<L> {
    fn forget(&mut self, game: usize, random: Stream) {
        self.games[game] = (self.learner.memory(), random);
    }

    fn observe(&mut self, game: usize, seen: &Observation) {
        let (memory, random) = &mut self.games[game];
        self.learner.observe(memory, seen, random);
    }

    fn hear(&mut self, game: usize, remarks: &[&[u8]]) {
        self.learner.hear(&mut self.games[game].0, remarks);
    }

    fn speak(&mut self, game: usize, remark: &mut Vec<u8>) {
        self.learner.speak(&self.games[game].0, remark);
    }

    fn act(&mut self, game: usize, clock: &Clock, legal: Option<ActionSet>) -> Decision {
        let (memory, random) = &mut self.games[game];
        match legal {
            Some(legal) => self.learner.act_among(memory, clock, legal, random),
            None => self.learner.act(memory, clock, random),
        }
    }

    fn beliefs(&mut self, game: usize) -> serde_json::Value {
        self.learner.beliefs(&self.games[game].0)
    }

    fn table(&mut self, game: usize) -> Result<Vec<TableEntry>> {
        Ok(self.learner.table(&self.games[game].0))
    }

    fn take_error_rate(&mut self, game: usize) -> Option<f64> {
        self.learner.take_error_rate(&mut self.games[game].0)
    }

    fn save(&mut self) -> Result<Vec<(ByteBuf, Stream)>> {
        let games = self.games.iter();
        games.map(|(memory, random)| Ok((sealed::encode(memory)?.into(), random.clone()))).collect()
    }

    fn restore(&mut self, saved: Vec<(ByteBuf, Stream)>) -> Result<()> {
        ensure!(saved.len() == self.games.len(), "it holds another number of games");
        for (game, (bytes, random)) in self.games.iter_mut().zip(saved) {
            let memory = sealed::decode(&bytes)?;
            ensure!(self.learner.fits(&memory), "it was learned in a game of another shape");
            *game = (memory, random);
        }
        Ok(())
    }
}
