//! Gathers all games' observations into one line, and hands the child's answers back out.

use super::Exec;
use super::child::Child;
use super::lines::{Choices, Done, Question, RemarksLine, RoundLine, States, text};
use crate::batch::BatchedLearner;
use crate::learner::TableEntry;
use crate::registry::LearnerFactory;
use crate::{Clock, Context, Decision, Observation};
use anyhow::{Result, ensure};
use serde_bytes::ByteBuf;
use serde_json::Value;
use sinkward_numbers::Stream;
use sinkward_protocol::{Profile, Setting};
use std::collections::BTreeMap;

/// A learner that says something in every answer would otherwise never finish a round.
const MAX_EXCHANGES: u32 = 1000;

pub(super) struct BatchedExec {
    exec: Exec,
    profile: Profile,
    setting: Setting,
    frozen: bool,
    trace: Vec<u64>,
    seeds: Vec<u32>,
    streams: Vec<Stream>,
    /// Started when it is first needed, so that looking at saved state runs no command.
    child: Option<Child>,
    /// State that the child has yet to be given.
    restored: Option<Vec<Value>>,
    round: RoundLine,
    remarks: RemarksLine,
    exchanges: u32,
    /// By game: its latest decision, and what it has to say.
    answers: Vec<(Decision, Option<String>)>,
    beliefs: BTreeMap<u64, Value>,
}

impl BatchedExec {
    pub fn new(exec: Exec, context: &Context, mut streams: Vec<Stream>) -> Self {
        Self {
            profile: exec.profile(),
            exec,
            setting: context.setting.clone(),
            frozen: context.frozen,
            trace: context
                .trace
                .iter()
                .map(|&game| u64::from(game) * u64::from(context.setting.deciders))
                .collect(),
            seeds: streams.iter_mut().map(|stream| stream.bits() as u32).collect(),
            answers: vec![Default::default(); streams.len()],
            streams,
            child: None,
            restored: None,
            round: RoundLine::default(),
            remarks: RemarksLine::default(),
            exchanges: 0,
            beliefs: BTreeMap::new(),
        }
    }

    /// What the child calls the decider at this place. With one decider, that is its game's number.
    fn id(&self, game: usize) -> u64 {
        u64::from(self.setting.first_game) * u64::from(self.setting.deciders) + game as u64
    }

    fn ids(&self) -> Vec<u64> {
        (0..self.streams.len()).map(|game| self.id(game)).collect()
    }

    fn child(&mut self) -> Result<&mut Child> {
        let mut child = match self.child.take() {
            Some(child) => child,
            None => {
                let Self { exec, setting, frozen, trace, seeds, .. } = &*self;
                let mut child = Child::spawn(exec)?;
                child.ask::<Done>(&Question::Start {
                    protocol: 1,
                    params: &exec.params,
                    setting,
                    frozen: *frozen,
                    trace,
                    game: self.ids(),
                    seed: seeds,
                })?;
                child
            }
        };
        if let Some(state) = self.restored.take() {
            child.ask::<Done>(&Question::Restore { game: self.ids(), state: &state })?;
        }
        Ok(self.child.insert(child))
    }

    fn choose(&mut self, games: &[u64], question: &Question) -> Result<()> {
        let actions = self.setting.role().actions.len();
        let child = self.child()?;
        let Choices { action, reason, note, say, skipped, beliefs } = child.ask(question)?;
        let optional = [reason.len(), note.len(), say.len(), skipped.len()];
        if action.len() != games.len()
            || optional.iter().any(|length| ![0, games.len()].contains(length))
        {
            return Err(child.fail(&format!(
                "answered with a list of the wrong length; give one entry a game, {} in all",
                games.len()
            )));
        }
        if let Some(illegal) = action.iter().find(|&&action| action >= actions) {
            return Err(child
                .fail(&format!("chose action {illegal}; the actions are 0 to {}", actions - 1)));
        }
        let (mut reason, mut note, mut say, mut skipped) =
            (reason.into_iter(), note.into_iter(), say.into_iter(), skipped.into_iter());
        for (&game, action) in games.iter().zip(action) {
            let decision = Decision {
                note: note.next().flatten().unwrap_or_default().into(),
                skipped: skipped.next().unwrap_or(0),
                ..Decision::new(action, reason.next().unwrap_or_default())
            };
            let place = (game - self.id(0)) as usize;
            self.answers[place] = (decision, say.next().flatten());
        }
        self.beliefs.extend(beliefs.into_iter().filter(|(game, _)| self.trace.contains(game)));
        Ok(())
    }

    fn states(&mut self) -> Result<Vec<Value>> {
        if let Some(state) = &self.restored {
            return Ok(state.clone());
        }
        let (game, games) = (self.ids(), self.streams.len());
        let child = self.child()?;
        let States { state } = child.ask(&Question::Save { game })?;
        if state.len() == games {
            Ok(state)
        } else {
            Err(child.fail(&format!(
                "saved {} states; give one for each of the {games} games",
                state.len()
            )))
        }
    }
}

impl BatchedLearner for BatchedExec {
    fn forget(&mut self, game: usize, mut random: Stream) {
        self.round.forget.push((self.id(game), random.bits() as u32));
        self.streams[game] = random;
    }

    fn observe(&mut self, game: usize, seen: &Observation) {
        // 24 bits, which print short and stay below 1.
        let draw = (self.streams[game].bits() >> 40) as f32 / (1 << 24) as f32;
        self.round.add(self.id(game), seen, &self.profile, self.setting.has_masks, draw);
    }

    fn hear(&mut self, game: usize, remarks: &[&[u8]]) {
        self.remarks.game.push(self.id(game));
        self.remarks.remarks.push(remarks.iter().map(|remark| text(remark)).collect());
    }

    fn think(&mut self) -> Result<()> {
        let (round, remarks) = (std::mem::take(&mut self.round), std::mem::take(&mut self.remarks));
        if !round.game.is_empty() || !round.forget.is_empty() {
            self.choose(&round.game, &Question::Round(&round))?;
        }
        self.exchanges = if remarks.game.is_empty() { 0 } else { self.exchanges + 1 };
        if self.exchanges > MAX_EXCHANGES {
            let what = format!(
                "still has a `say` after {MAX_EXCHANGES} exchanges; leave it out to end a negotiation"
            );
            return Err(self.child()?.fail(&what));
        }
        if !remarks.game.is_empty() {
            self.choose(&remarks.game, &Question::Remarks(&remarks))?;
        }
        Ok(())
    }

    fn speak(&mut self, game: usize, remark: &mut Vec<u8>) {
        remark.extend(self.answers[game].1.take().unwrap_or_default().bytes());
    }

    fn act(&mut self, game: usize, _: &Clock, _: Option<sinkward_protocol::ActionSet>) -> Decision {
        std::mem::take(&mut self.answers[game]).0
    }

    fn beliefs(&mut self, game: usize) -> Value {
        self.beliefs.remove(&self.id(game)).unwrap_or_default()
    }

    /// Every number in the saved state, under the path that leads to it.
    fn table(&mut self, game: usize) -> Result<Vec<TableEntry>> {
        fn collect(value: &Value, path: &mut Vec<String>, entries: &mut Vec<TableEntry>) {
            let children: Vec<(String, &Value)> = match value {
                Value::Array(list) => {
                    list.iter().enumerate().map(|(index, each)| (index.to_string(), each)).collect()
                }
                Value::Object(map) => map.iter().map(|(key, each)| (key.clone(), each)).collect(),
                other => {
                    let (action, state) = path
                        .split_last()
                        .map_or(Default::default(), |(last, rest)| (last.clone(), rest.join("/")));
                    return entries.extend(other.as_f64().map(|value| TableEntry {
                        state,
                        action,
                        value,
                    }));
                }
            };
            for (key, child) in children {
                path.push(key);
                collect(child, path, entries);
                path.pop();
            }
        }
        let mut entries = Vec::new();
        collect(&self.states()?[game], &mut Vec::new(), &mut entries);
        Ok(entries)
    }

    fn save(&mut self) -> Result<Vec<(ByteBuf, Stream)>> {
        let states = self.states()?.into_iter().map(|state| ByteBuf::from(state.to_string()));
        Ok(states.zip(self.streams.iter().cloned()).collect())
    }

    fn restore(&mut self, saved: Vec<(ByteBuf, Stream)>) -> Result<()> {
        ensure!(saved.len() == self.streams.len(), "it holds another number of games");
        self.restored = Some(
            saved
                .iter()
                .map(|(state, _)| serde_json::from_slice(state))
                .collect::<Result<_, _>>()?,
        );
        self.streams = saved.into_iter().map(|(_, stream)| stream).collect();
        Ok(())
    }
}
