//! A run's folder: making one, and opening it again only if its scenario is as it was.

use super::{Archive, Summary};
use crate::input::Input;
use crate::{GameRegistry, Plan};
use anyhow::{Context, Result};
use sinkward_numbers::random;
use sinkward_settings::bad_input;
use sinkward_settings::document::{OPERATING_KEYS, strip_command};
use sinkward_storage::Disk;
use sinkward_storage::files;
use std::path::Path;
use xxhash_rust::xxh3::Xxh3;

pub const SCENARIO: &str = "scenario.toml";
pub const SUMMARY: &str = "summary.json";
pub const RESULTS: &str = "results.csv";
pub const CURVE: &str = "curve.csv";
pub const TRACE: &str = "trace.csv";
/// The first game at the end of the run.
pub const VIEW: &str = "first-game.json";
/// Every fault, once one has been added or healed live.
pub const FAULTS: &str = "faults.toml";
pub const RECORD: &str = "record.bin";
/// What may change in the scenario of a run that has begun.
pub const MAY_DIFFER: &str =
    "only [recovery], and an exec learner's timeout, folder and unchecked, may differ";

/// Puts copies of inputs where a resolved scenario in `folder` looks for them.
pub fn copy_inputs<'a>(inputs: impl IntoIterator<Item = &'a Input>, folder: &Path) -> Result<()> {
    for input in inputs {
        let copy = folder.join(&input.copy);
        files::create_folder(copy.parent().unwrap_or(folder))?;
        let copied = || -> std::io::Result<()> {
            let mut file = std::fs::File::create(&copy)?;
            std::io::copy(&mut std::fs::File::open(&input.source)?, &mut file)?;
            file.sync_all()
        };
        copied().with_context(|| {
            format!("cannot copy {} to {}", input.source.display(), copy.display())
        })?;
    }
    Ok(())
}

/// Starts a run in a folder that holds nothing.
pub fn create(plan: &Plan, folder: &Path) -> Result<Archive> {
    let taken = || {
        bad_input!(
            "{} is not empty, and a run never overwrites; choose another --out, or `sinkward resume` it",
            folder.display()
        )
    };
    if !files::is_vacant(folder) {
        return Err(taken());
    }
    let disk = Disk::take(folder.into())?;
    if !files::is_vacant(folder) {
        return Err(taken());
    }
    copy_inputs(&plan.inputs, folder)?;
    files::write(&folder.join(SCENARIO), plan.scenario.to_toml()?)?;
    let mut summary = Summary::new(plan, random::unique()?, fingerprint(plan, folder)?);
    if plan.scenario.agents.iter().any(|agent| agent.learner.get("folder").is_some()) {
        summary.began_in = folder.canonicalize().ok().filter(|path| path.to_str().is_some());
    }
    Archive::create(Box::new(disk), summary)
}

/// The plan and summary of an earlier run.
pub fn read(folder: &Path, games: &GameRegistry) -> Result<(Plan, Summary)> {
    let summary = Summary::read(folder)?;
    let plan = Plan::read(&folder.join(SCENARIO), games)?;
    // Format 1 counted all of a command's keys. A `timeout` may have been added since.
    let ignored: &[&[&str]] =
        if summary.format == 1 { &[&[], &["timeout"]] } else { &[&OPERATING_KEYS] };
    let is_same = |ignored| {
        fingerprint_of(&text_in(folder)?, &plan, ignored)
            .map(|print| print == summary.scenario_fingerprint)
    };
    if ignored
        .iter()
        .copied()
        .map(is_same)
        .find(|same| !matches!(same, Ok(false)))
        .transpose()?
        .is_none()
    {
        return Err(bad_input!(
            "{} or one of its inputs has changed since the run began; change it back ({MAY_DIFFER}), or start a new run",
            folder.join(SCENARIO).display()
        ));
    }
    Ok((plan, summary))
}

/// Takes an earlier run's folder in order to go on with it.
pub fn reopen(folder: &Path, games: &GameRegistry) -> Result<(Plan, Archive)> {
    if !folder.join(SUMMARY).exists()
        && folder.join(SCENARIO).exists()
        && !folder.join(RECORD).exists()
        && folder.join(".lock").exists()
    {
        // It was killed as it was being made.
        let (disk, plan) = (Disk::take(folder.into())?, Plan::read(&folder.join(SCENARIO), games)?);
        let summary = Summary::new(&plan, random::unique()?, fingerprint(&plan, folder)?);
        return Ok((plan, Archive::create(Box::new(disk), summary)?));
    }
    let (plan, _) = read(folder, games)?;
    let disk = Disk::take(folder.into())?;
    Ok((plan, Archive::reopen(Box::new(disk), Summary::read(folder)?)))
}

/// It is of the file as stored, so that keys which later versions add do not change it.
fn fingerprint(plan: &Plan, folder: &Path) -> Result<String> {
    fingerprint_of(&text_in(folder)?, plan, &OPERATING_KEYS)
}

fn text_in(folder: &Path) -> Result<String> {
    sinkward_settings::read_text(&folder.join(SCENARIO), u64::MAX >> 1)
}

/// Whether two plans describe the same run, but for what [may differ](MAY_DIFFER).
pub fn is_same_run(one: &Plan, other: &Plan) -> Result<bool> {
    let print = |plan: &Plan| fingerprint_of(&plan.scenario.to_toml()?, plan, &OPERATING_KEYS);
    Ok(print(one)? == print(other)?)
}

/// A hash of the world's inputs and of the values in a scenario's text, other than `[recovery]`
/// and these keys of its commands.
pub fn fingerprint_of(text: &str, plan: &Plan, ignored: &[&str]) -> Result<String> {
    let mut values: toml::Table = text.parse()?;
    values.remove("recovery");
    let agents = values.get_mut("agent").and_then(toml::Value::as_array_mut).into_iter().flatten();
    agents
        .filter_map(|agent| agent.get_mut("learner"))
        .for_each(|learner| strip_command(learner, ignored));
    let mut values = serde_json::to_value(values)?;
    values.sort_all_objects();
    let mut hash = Xxh3::new();
    hash.update(values.to_string().as_bytes());
    for input in plan.world_inputs() {
        std::io::copy(&mut std::fs::File::open(&input.source)?, &mut hash)?;
    }
    Ok(format!("{:032x}", hash.digest128()))
}
