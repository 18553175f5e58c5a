//! A run's folder: making one, and opening it again only if its scenario is as it was.

use super::{Archive, Summary};
use crate::scenario::{Input, Plan};
use anyhow::{Context, Result};
use sinkward_base::storage::Disk;
use sinkward_base::{bad_input, files, random};
use std::io::Read;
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
    Archive::create(
        Box::new(disk),
        Summary::new(plan, random::unique()?, fingerprint(plan, folder)?),
    )
}

/// The plan and summary of an earlier run.
pub fn read(folder: &Path) -> Result<(Plan, Summary)> {
    let summary = Summary::read(folder)?;
    let plan = Plan::read(&folder.join(SCENARIO))?;
    if fingerprint(&plan, folder)? != summary.scenario_fingerprint {
        return Err(bad_input!(
            "{} or one of its inputs has changed since the run began; change it back (only [recovery] may differ), or start a new run",
            folder.join(SCENARIO).display()
        ));
    }
    Ok((plan, summary))
}

/// Takes an earlier run's folder in order to go on with it.
pub fn reopen(folder: &Path) -> Result<(Plan, Archive)> {
    if !folder.join(SUMMARY).exists()
        && folder.join(SCENARIO).exists()
        && !folder.join(RECORD).exists()
        && folder.join(".lock").exists()
    {
        // It was killed as it was being made.
        let (disk, plan) = (Disk::take(folder.into())?, Plan::read(&folder.join(SCENARIO))?);
        let summary = Summary::new(&plan, random::unique()?, fingerprint(&plan, folder)?);
        return Ok((plan, Archive::create(Box::new(disk), summary)?));
    }
    let (plan, _) = read(folder)?;
    let disk = Disk::take(folder.into())?;
    Ok((plan, Archive::reopen(Box::new(disk), Summary::read(folder)?)))
}

/// It is of the file as stored, so that keys which later versions add do not change it.
fn fingerprint(plan: &Plan, folder: &Path) -> Result<String> {
    fingerprint_of(&files::read_text(&folder.join(SCENARIO), u64::MAX >> 1)?, plan)
}

/// Whether two plans describe the same run, whatever their `[recovery]`.
pub fn is_same_run(one: &Plan, other: &Plan) -> Result<bool> {
    Ok(fingerprint_of(&one.scenario.to_toml()?, one)?
        == fingerprint_of(&other.scenario.to_toml()?, other)?)
}

/// A hash of the values in a scenario's text, other than `[recovery]`, and of the world's inputs.
pub fn fingerprint_of(text: &str, plan: &Plan) -> Result<String> {
    let mut values: toml::Table = text.parse()?;
    values.remove("recovery");
    let mut values = serde_json::to_value(values)?;
    values.sort_all_objects();
    let mut hash = Xxh3::new();
    hash.update(values.to_string().as_bytes());
    let mut buffer = vec![0; 1 << 16];
    for input in plan.world_inputs() {
        let mut file = std::fs::File::open(&input.source)?;
        while let read @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..read]);
        }
    }
    Ok(format!("{:032x}", hash.digest128()))
}
