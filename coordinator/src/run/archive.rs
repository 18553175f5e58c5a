//! What the coordinator stores: its checkpoint, the record, the trace, and the results.

use super::folder::{CURVE, FAULTS, RECORD, RESULTS, SUMMARY, TRACE, VIEW};
use super::{Interruption, ResultRow, Results, Summary, record};
use crate::fault::{Fault, FaultClock, FaultSpec, MAX_FAULTS};
use crate::scenario::read_faults;
use crate::world::stored::{StoredWorld, format_1::World1};
use crate::{Plan, World};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_protocol::Profile;
use sinkward_settings::document::Document;
use sinkward_settings::problem::within;
use sinkward_settings::{Problem, bad_input};
use sinkward_storage::Storage;
use sinkward_storage::Stored;
use sinkward_storage::common::{Profile1, StoredProfile};
use sinkward_storage::sealed::{Format, decode};
use sinkward_storage::sheet;

const CHECKPOINT: &str = "checkpoint";
const CHECKPOINT_FORMAT: Format = Format { kind: "coordinator-checkpoint", version: 2 };
/// How far play has got, so that a restart can say how much it does again.
const PROGRESS: &str = "progress";
const MAX_INTERRUPTIONS: usize = 1000;
const TRACE_BUFFER_ROWS: usize = 4096;

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    run: String,
    id: u64,
    profiles: Vec<StoredProfile>,
    world: StoredWorld,
    record_length: u64,
    trace_length: u64,
    /// The faults under which it was reached, as TOML. Format 1 had none.
    faults: Option<String>,
}

#[derive(Deserialize)]
struct Checkpoint1 {
    run: String,
    id: u64,
    profiles: Vec<Profile1>,
    world: World1,
    record_length: u64,
    trace_length: u64,
}

impl Checkpoint1 {
    fn migrate(self, plan: &Plan) -> Result<Checkpoint> {
        let Self { run, id, profiles, world, record_length, trace_length } = self;
        let profiles: Vec<Profile> = profiles.load();
        Ok(Checkpoint {
            run,
            id,
            profiles: Stored::store(&profiles),
            world: world.migrate(plan)?,
            record_length,
            trace_length,
            faults: None,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FaultFile {
    #[serde(default)]
    fault: Vec<toml::Table>,
}

/// `[[fault]]` tables, ready to paste into a scenario.
pub(super) fn faults_as_toml(faults: &[Fault]) -> Result<String> {
    Ok(toml::to_string(&FaultFile {
        fault: faults.iter().map(|fault| fault.spec.to_table()).collect(),
    })?)
}

pub(super) fn parse_faults(name: &str, text: &str, plan: &Plan) -> Result<Vec<Fault>> {
    let document = Document::parse(name.as_ref(), text)?;
    let specs = document.decode::<FaultFile>()?.fault;
    let faults = within("fault", specs.len(), 0..=MAX_FAULTS)
        .and_then(|()| read_faults(specs, &plan.fault_targets()));
    faults.map_err(|problem: Problem| document.locate(&problem))
}

/// Says how the world's faults would have changed rounds up to `step`, which were played under
/// `played`. A checkpoint of format 1 has no faults, and only the scenario's can then be checked.
fn check_edits(played: Option<&[Fault]>, world: &World, step: u64) -> Result<(), String> {
    let (known, now) = (played.unwrap_or(&world.plan().faults), world.faults());
    let past = |fault: &Fault| {
        let mut spec: FaultSpec = fault.spec.clone();
        spec.timing.healed.take_if(|healed| *healed > step || played.is_none());
        spec
    };
    for (index, before) in known.iter().enumerate() {
        if now.get(index).map(past) != Some(past(before)) {
            return Err(format!(
                "the run has played with fault {} as `{}`",
                index + 1,
                before.spec.describe()
            ));
        }
    }
    let is_early = |fault: &&Fault| {
        fault.spec.timing.clock != FaultClock::Run || fault.spec.timing.from <= step
    };
    match now[known.len()..].iter().filter(|_| played.is_some()).find(is_early) {
        Some(fault) => {
            Err(format!("`{}` would change rounds that have been played", fault.spec.describe()))
        }
        None => Ok(()),
    }
}

pub struct Archive {
    storage: Box<dyn Storage>,
    pub summary: Summary,
    /// Whether an earlier process began this run.
    pub(super) is_reopened: bool,
    /// The furthest step that any process had reached before going back to a checkpoint.
    pub(super) furthest: u64,
    /// Steps not yet in the record's file.
    pub(super) steps: Vec<u8>,
    /// The bytes of each file that belong to this history. More may follow from an abandoned one.
    record_length: u64,
    trace_length: u64,
}

impl Archive {
    pub fn create(storage: Box<dyn Storage>, summary: Summary) -> Result<Self> {
        let mut archive = Self { is_reopened: false, ..Self::reopen(storage, summary) };
        archive.write_summary()?;
        Ok(archive)
    }

    pub fn reopen(storage: Box<dyn Storage>, summary: Summary) -> Self {
        Self {
            storage,
            summary,
            is_reopened: true,
            furthest: 0,
            steps: Vec::new(),
            record_length: 0,
            trace_length: 0,
        }
    }

    pub(super) fn write_summary(&mut self) -> Result<()> {
        self.storage
            .write(SUMMARY, (serde_json::to_string_pretty(&self.summary)? + "\n").as_bytes())
    }

    pub(super) fn read_faults(&self, plan: &Plan) -> Result<Option<Vec<Fault>>> {
        let parse = |bytes: Vec<u8>| {
            parse_faults(&self.storage.describe(FAULTS), &String::from_utf8_lossy(&bytes), plan)
        };
        self.storage.read(FAULTS)?.map(parse).transpose()
    }

    pub(super) fn write_faults(&mut self, faults: &[Fault]) -> Result<()> {
        let heading = "# Every fault of this run, format 1. In place of the scenario's own, they play it again.\n";
        self.storage.write(FAULTS, (heading.to_owned() + &faults_as_toml(faults)?).as_bytes())
    }

    /// Writes out the record and the trace: whatever has piled up, or all of them durably.
    #[inline]
    pub(super) fn flush(&mut self, world: &mut World, durably: bool) -> Result<()> {
        if self.steps.len() >= record::BLOCK_BYTES || durably {
            let header = if self.record_length == 0 { record::HEADER } else { &[] };
            let block = [header, &record::pack(&self.steps)?].concat();
            self.record_length =
                self.storage.write_at(RECORD, self.record_length, &block, durably)?;
            self.steps.clear();
        }
        if world.pending_trace_rows() >= TRACE_BUFFER_ROWS
            || (durably && !world.plan().scenario.trace.is_empty())
        {
            let rows = sheet::to_csv(world.take_trace(), self.trace_length == 0)?;
            self.trace_length = self.storage.write_at(TRACE, self.trace_length, &rows, durably)?;
        }
        Ok(())
    }

    /// Commits checkpoint `id`, which every agent has already made durable.
    pub(super) fn save(&mut self, id: u64, world: &mut World) -> Result<()> {
        self.flush(world, true)?;
        let Self { record_length, trace_length, .. } = *self;
        let checkpoint = Checkpoint {
            run: self.summary.run.clone(),
            id,
            profiles: world.profiles().iter().map(Stored::store).collect(),
            world: world.save()?,
            record_length,
            trace_length,
            faults: Some(faults_as_toml(world.faults())?),
        };
        self.summary.checkpoints = id;
        self.storage.write(CHECKPOINT, &CHECKPOINT_FORMAT.seal(&checkpoint)?)
    }

    /// Takes the world back to the checkpoint, and returns its id. Without one, does nothing.
    pub(super) fn restore(&mut self, world: &mut World) -> Result<Option<u64>> {
        self.steps.clear();
        (self.record_length, self.trace_length) = (0, 0);
        let read = |version, body: &[u8]| match version {
            1 => decode::<Checkpoint1>(body)?.migrate(world.plan()),
            _ => decode(body),
        };
        let Some(saved) = self.storage.open(CHECKPOINT, &CHECKPOINT_FORMAT, read)? else {
            return Ok(None);
        };
        let (name, plan) = (self.storage.describe(CHECKPOINT), world.plan());
        let profiles: Vec<Profile> = saved.profiles.load();
        let fits =
            |(agent, profile)| plan.check_profile(agent, profile, plan.scenario.games).is_ok();
        if saved.run != self.summary.run
            || profiles.len() != plan.roles.len()
            || !profiles.iter().enumerate().all(fits)
        {
            return Err(bad_input!(
                "{name} belongs to another run; restore the right one, or delete it to play from the start"
            ));
        }
        let played = saved.faults.map(|text| parse_faults(&name, &text, plan)).transpose()?;
        check_edits(played.as_deref(), world, saved.world.step).map_err(|what| {
    bad_input!(
        "{} has been edited: {what}; change it back. Only a fault with clock = \"run\" that begins after round {} may be added, and only a later `healed` be set",
        self.storage.describe(FAULTS),
        saved.world.step
    )
})?;

        world.set_profiles(profiles);
        world
            .restore(saved.world)
            .map_err(|error| bad_input!("cannot resume from {name}: {error:#}"))?;
        (self.record_length, self.trace_length, self.summary.checkpoints) =
            (saved.record_length, saved.trace_length, saved.id);
        Ok(Some(saved.id))
    }

    pub(super) fn note_progress(&mut self, step: u64) -> Result<()> {
        let Summary { play_seconds, checkpoint_seconds, .. } = self.summary;
        let line = format!("{step} {play_seconds:.6} {checkpoint_seconds:.6} {}\n", self.furthest);
        self.storage.overwrite(PROGRESS, format!("{line:>80}").as_bytes())
    }

    /// The step that the process before this one had reached, about. Its times are taken over.
    pub(super) fn take_progress(&mut self) -> Result<u64> {
        let text = self.storage.read(PROGRESS)?.unwrap_or_default();
        let numbers: Vec<f64> =
            String::from_utf8_lossy(&text).split_whitespace().flat_map(str::parse).collect();
        let [step, play, checkpoints, ..] = numbers[..] else { return Ok(0) };
        self.furthest = numbers.get(3).map_or(step, |furthest| furthest.max(step)) as u64;
        (self.summary.play_seconds, self.summary.checkpoint_seconds) = (play, checkpoints);
        Ok(step as u64)
    }

    pub(super) fn note_interruption(&mut self, interruption: Interruption) -> Result<()> {
        self.summary.rounds_redone =
            self.summary.rounds_redone.saturating_add(interruption.rounds_redone);
        if self.summary.interruptions.len() < MAX_INTERRUPTIONS {
            self.summary.interruptions.push(interruption);
        }
        self.write_summary()
    }

    /// Writes the results, and only then says that the run is complete.
    pub(super) fn conclude(&mut self, world: &mut World) -> Result<()> {
        self.flush(world, true)?;
        let games = world.results();
        let learners: Vec<String> =
            world.profiles().iter().map(|profile| profile.learner.clone()).collect();
        let rows = games.iter().flat_map(|game| ResultRow::of(game, world.plan(), &learners));
        self.storage.write(RESULTS, &sheet::to_csv(rows, true)?)?;
        self.storage.write(CURVE, &sheet::to_csv(world.curve(), true)?)?;
        self.storage.write(VIEW, &serde_json::to_vec(&world.view(world.games().start, true))?)?;
        let summary = &mut self.summary;
        (summary.complete, summary.digest, summary.game_rounds) =
            (true, Some(world.digest()), world.game_rounds());
        summary.results = Some(Results::new(world, &games));
        self.write_summary()?;
        [CHECKPOINT, PROGRESS].iter().try_for_each(|name| self.storage.remove(name))
    }
}
