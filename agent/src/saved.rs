//! The files in which an agent's state outlives it: checkpoints, and what it has learned.

use crate::batch::BatchedLearner;
use crate::learner::TableEntry;
use crate::link_layer::LinkLayer;
use crate::player::Player;
use crate::program::{Program, ProgramSource};
use crate::results::OwnResults;
use crate::stored::{Checkpoint, LearnedState, format_1};
use crate::{AgentSettings, Context, Registry, registry};
use anyhow::Result;
use serde_bytes::ByteBuf;
use sinkward_numbers::Stream;
use sinkward_protocol::{Profile, Resume, Setting, table_size};
use sinkward_settings::bad_input;
use sinkward_storage::Storage;
use sinkward_storage::Stored;
use sinkward_storage::sealed::{Format, decode, fingerprint};
use std::path::Path;

const CHECKPOINT: Format = Format { kind: "agent-checkpoint", version: 2 };
const LEARNED: Format = Format { kind: "learned-state", version: 2 };
/// What an agent has learned by the end of a run.
pub const LEARNED_FILE: &str = "learned.state";

/// Whose state a checkpoint holds.
#[derive(Clone, PartialEq)]
pub(crate) struct Owner {
    pub run: u64,
    pub agent: String,
    pub settings: u64,
}

impl Owner {
    pub fn new(run: u64, settings: &AgentSettings) -> Self {
        let AgentSettings { name, learner_text, seed, frozen, .. } = settings;
        Self {
            run,
            agent: name.clone(),
            settings: fingerprint(format!("{learner_text} {seed} {frozen}")),
        }
    }
}

/// A learner's own program, and its files when it was started.
pub(crate) type Started = Option<(ProgramSource, Program)>;

fn checkpoint_name(id: u64) -> String {
    format!("checkpoint-{id}")
}

fn checkpoint_ids(storage: &dyn Storage) -> Result<impl Iterator<Item = u64> + use<>> {
    Ok(storage
        .names()?
        .into_iter()
        .filter_map(|name| name.strip_prefix("checkpoint-")?.parse().ok()))
}

/// Whether a run's state is in checkpoints, and not yet in its results.
pub(crate) fn has_only_checkpoints(storage: &dyn Storage) -> Result<bool> {
    Ok(checkpoint_ids(storage)?.next().is_some()
        && !storage.names()?.iter().any(|name| name == LEARNED_FILE))
}

pub(crate) fn remove_checkpoints(
    storage: &mut dyn Storage,
    which: impl Fn(u64) -> bool,
) -> Result<()> {
    checkpoint_ids(storage)?
        .filter(|&id| which(id))
        .try_for_each(|id| storage.remove(&checkpoint_name(id)))
}

/// Writes checkpoint `id` and keeps the one before, which is the last that all parties have.
pub(crate) fn write_checkpoint(
    id: u64,
    owner: &Owner,
    player: &mut Player,
    storage: &mut dyn Storage,
) -> Result<()> {
    let previous = checkpoint_ids(storage)?.filter(|&other| other < id).max();
    remove_checkpoints(storage, |other| Some(other) != previous)?;
    player.log.flush(storage, true)?;
    let checkpoint = Checkpoint {
        owner: Stored::store(owner),
        id,
        memories: player.batch.save()?,
        link_layers: Stored::store(&player.link_layers),
        results: Stored::store(&player.results),
        log_length: player.log.length,
        program: player.program.as_ref().map(|(_, program)| program.clone()),
    };
    storage.write(&checkpoint_name(id), &CHECKPOINT.seal(&checkpoint)?)
}

/// Brings a fresh player to the state that `resume` names.
pub(crate) fn resume(
    resume: Resume,
    owner: &Owner,
    player: &mut Player,
    storage: &dyn Storage,
) -> Result<()> {
    let id = match resume {
        Resume::Fresh => None,
        Resume::Checkpoint(id) => Some(id),
        Resume::AtMost(id) => checkpoint_ids(storage)?.filter(|&other| other <= id).max(),
        Resume::Current => checkpoint_ids(storage)?.max(),
    };
    let Some(id) = id else { return Ok(()) };
    let file = storage.describe(&checkpoint_name(id));
    let read = |version, body: &[u8]| match version {
        1 => format_1::checkpoint(
            body,
            if matches!(player.program, Some((ProgramSource::Command { .. }, _))) {
                ""
            } else {
                &player.profile.learner
            },
        ),
        _ => decode(body),
    };
    let checkpoint = storage.open(&checkpoint_name(id), &CHECKPOINT, read)?;
    let Checkpoint {
        owner: writer,
        id: written_id,
        memories,
        link_layers,
        results,
        log_length,
        program,
    } = checkpoint.ok_or_else(|| {
        bad_input!("{file} is missing, and the run resumes from it; restore it, or start a new run")
    })?;
    if (writer.run, &writer.agent, written_id) != (owner.run, &owner.agent, id) {
        return Err(bad_input!(
            "{file} belongs to another run, agent or round; restore the right one"
        ));
    }
    if let Some(((source, now), then)) = player.program.as_ref().zip(program.as_ref())
        && let Some(change) = now.change_since(then, source.unchecked())
    {
        return Err(bad_input!(
            "{change} since {file} was written, so the run would mix two versions of the learner; change it back, or start a new run. If the learner does not read that file, list it in the learner's `unchecked`"
        ));
    }
    // Format 1 took a command's folder and timeout for settings, and they may have changed.
    let is_command_of_format_1 =
        program.is_none() && matches!(player.program, Some((ProgramSource::Command { .. }, _)));
    if writer.settings != owner.settings && !is_command_of_format_1 {
        return Err(bad_input!(
            "the learner or seed has changed since {file} was written; change it back, or start a new run"
        ));
    }
    let (link_layers, results): (Vec<LinkLayer>, OwnResults) = (link_layers.load(), results.load());
    let setting = &player.setting;
    let (counts, table) = (setting.action_counts(), table_size(&setting.roles).unwrap_or(0));
    let fits = |link_layer: &LinkLayer| link_layer.fits(&counts, setting.me(), table);
    if link_layers.len() != player.link_layers.len()
        || !link_layers.iter().all(fits)
        || !results.fits(setting)
    {
        return Err(bad_input!("{file} was written for another scenario"));
    }
    player
        .batch
        .restore(memories)
        .map_err(|error| bad_input!("cannot resume from {file}: {error:#}"))?;
    (player.link_layers, player.results, player.log.length) = (link_layers, results, log_length);
    Ok(())
}

pub(crate) fn write_results(
    settings: &AgentSettings,
    player: &mut Player,
    storage: &mut dyn Storage,
) -> Result<()> {
    player.log.flush(storage, true)?;
    let learned = LearnedState {
        profile: Stored::store(&player.profile),
        learner_text: settings.learner_text.clone(),
        setting: Stored::store(&player.setting),
        memories: player.batch.save()?.into_iter().map(|(memory, _)| memory).collect(),
    };
    storage.write(LEARNED_FILE, &LEARNED.seal(&learned)?)?;
    player.results.write(&player.setting, storage)
}

/// A learner's memory of each game of a finished run.
pub struct Learned {
    pub profile: Profile,
    /// The learner's settings, as JSON.
    pub learner_text: String,
    pub setting: Setting,
    memories: Vec<ByteBuf>,
}

impl Learned {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = std::fs::read(path)
            .map_err(|error| bad_input!("cannot read {name}: {error}; check the path"))?;
        Self::open(name, &bytes)
    }

    /// From the bytes of the file `name`.
    pub fn open(name: impl std::fmt::Display, bytes: &[u8]) -> Result<Self> {
        let read = |version, body: &[u8]| {
            if version == 1 { format_1::learned_state(body) } else { decode(body) }
        };
        let LearnedState { profile, learner_text, setting, memories } =
            LEARNED.open_with(&name, bytes, read)?;
        let learned =
            Self { profile: profile.load(), learner_text, setting: setting.load(), memories };
        let is_sound = learned.setting.is_sound()
            && !learned.memories.is_empty()
            && learned.memories.len().is_multiple_of(learned.setting.deciders as usize);
        if is_sound { Ok(learned) } else { Err(bad_input!("{name} is damaged")) }
    }

    /// Refuses a learner or a game that these memories would mean nothing to.
    pub fn check(&self, profile: &Profile, setting: &Setting) -> Result<()> {
        let Profile { learner, levels, keeps_table, .. } = &self.profile;
        if (learner, levels) != (&profile.learner, &profile.levels) {
            return Err(bad_input!(
                "that state is of {learner} with {levels} levels; use the same learner"
            ));
        }
        let same_shape = self.setting.deciders == setting.deciders
            && self.setting.action_counts() == setting.action_counts()
            && self.setting.role().actions == setting.role().actions;
        if !same_shape || (*keeps_table && self.setting.me != setting.me) {
            let (name, place) = (&self.setting.role().name, self.setting.me + 1);
            let (agents, game) = (self.setting.roles.len(), &self.setting.game);
            return Err(bad_input!(
                "that state was learned by {name:?} as agent {place} of {agents} in a {game} game; \
                 give it the same place and actions"
            ));
        }
        Ok(())
    }

    /// The mean size of a game's memory.
    pub fn bytes_a_game(&self) -> f64 {
        self.memories.iter().map(|memory| memory.len() as f64).sum::<f64>() / self.games() as f64
    }

    fn games(&self) -> usize {
        self.memories.len() / self.setting.deciders as usize
    }

    /// Tells this state from any other.
    pub fn fingerprint(&self) -> u64 {
        self.memories.iter().fold(0, |print, memory| print.rotate_left(1) ^ fingerprint(memory))
    }

    /// All that one game's first decider has learned.
    pub fn table(&self, game: u32, registry: &Registry) -> Result<Vec<TableEntry>> {
        if game as usize >= self.games() {
            return Err(bad_input!(
                "there is no game {game}; the games are 0 to {}",
                self.games() - 1
            ));
        }
        let setting = Setting { first_game: game, games: 1, ..self.setting.clone() };
        let learner = registry.prepare(&serde_json::from_str(&self.learner_text)?, Path::new(""));
        let learner =
            learner.and_then(|learner| registry::check(&*learner, &setting).map(|()| learner));
        let streams = vec![Stream::new(0, "", 0); setting.deciders as usize];
        let mut batch = learner
            .map_err(|problem| bad_input!("{problem}"))?
            .batch(&Context::new(&setting), streams.clone())?;
        self.load_into(&mut *batch, &setting, streams)?;
        batch.table(0)
    }

    /// Gives game `k` the memory of the stored game `k`, going round again if there are fewer.
    pub fn load_into(
        &self,
        batch: &mut dyn BatchedLearner,
        setting: &Setting,
        streams: Vec<Stream>,
    ) -> Result<()> {
        let memories = self
            .memories
            .iter()
            .cycle()
            .skip(setting.first_game as usize % self.games() * setting.deciders as usize);
        batch
            .restore(memories.cloned().zip(streams).collect())
            .map_err(|error| bad_input!("cannot start from the learned state: {error:#}"))
    }
}
