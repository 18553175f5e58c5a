//! Playing a study's parts on all cores or in shards, and bringing shards together.

use super::manifest::{MANIFEST, Manifest};
use super::part::{Launch, PARTS, Part, PartId};
use super::{Study, format_1, tables};
use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use sinkward_settings::bad_input;
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;
use sinkward_storage::files::{self, FolderLock};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

const MAX_SHARDS: usize = 10_000;

/// One of several machines' shares of a study: every `count`th part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// From 1.
    pub number: usize,
    pub count: usize,
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.split_once('/').and_then(|(number, count)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        });
        let valid = parsed
            .filter(|shard| (1..=shard.count).contains(&shard.number) && shard.count <= MAX_SHARDS);
        valid.ok_or_else(|| {
            format!("write I/N with I from 1 to N, such as 2/8; N is at most {MAX_SHARDS}")
        })
    }
}

impl Shard {
    pub fn folder(self, out: &Path) -> PathBuf {
        out.join(format!("shard-{}-of-{}", self.number, self.count))
    }

    fn of_folder(folder: &Path) -> Option<Self> {
        folder.file_name()?.to_str()?.strip_prefix("shard-")?.replace("-of-", "/").parse().ok()
    }
}

pub struct SweepOptions<'a> {
    pub threads: usize,
    pub shard: Option<Shard>,
    /// How to play a part with a process for each agent, if not in this one.
    pub launch: Option<Launch>,
    pub stop: &'a AtomicBool,
    /// Told the parts finished and the parts to do, leaving out those that were there already.
    pub on_progress: &'a (dyn Fn(usize, usize) + Sync),
}

/// Takes a folder that is empty or holds this same study. Shards' folders may lie in it.
fn claim(
    manifest: &Manifest,
    folder: &Path,
    study: Option<(&Study, &Registry)>,
) -> Result<[FolderLock; 2]> {
    let name = folder.display();
    let stored = folder.join(MANIFEST).exists().then(|| Manifest::read(folder)).transpose()?;
    let renewal = stored.as_ref().filter(|stored| stored.format == 1).zip(study);
    if let Some(stored) = &stored {
        let is_same = match renewal {
            Some((_, (study, registry))) => format_1::is_of(stored, study, registry)?,
            None => stored.fingerprint == manifest.fingerprint,
        };
        if !is_same {
            return Err(bad_input!(
                "{name} holds another study, or this one with other settings or by another version; choose another --out"
            ));
        }
        if let Some(change) = program_change(manifest, stored, study.map(|(study, _)| study)) {
            return Err(bad_input!(
                "{change} since the sweep in {name} began, so its parts are of another version of the learner; choose another --out. If the learner does not read that file, list it in the learner's `unchecked`"
            ));
        }
    } else if !files::is_vacant(folder)
        && shards_in(folder).is_empty()
        && !folder.join(super::slurm::SCRIPT).exists()
    {
        return Err(bad_input!(
            "{name} is not empty, and a sweep never overwrites; choose another --out"
        ));
    }
    let locks = [FolderLock::take(folder)?, FolderLock::take(&folder.join(PARTS))?];
    if let Some((stored, (study, registry))) = renewal {
        format_1::renew(stored, study, folder, registry)?;
    }
    manifest.write(folder).map(|()| locks)
}

/// How the users' own learners differ between two manifests of one study, if they do.
fn program_change(now: &Manifest, earlier: &Manifest, study: Option<&Study>) -> Option<String> {
    let mut pairs: Vec<_> = now
        .cells
        .iter()
        .zip(&earlier.cells)
        .flat_map(|(now, earlier)| now.programs.iter().zip(&earlier.programs))
        .collect();
    pairs.dedup();
    pairs.into_iter().find_map(|(&ours, &theirs)| {
        let unchecked = study.map_or(&[][..], |study| study.sources[ours].unchecked());
        now.programs[ours].change_since(&earlier.programs[theirs], unchecked)
    })
}

/// Each part starts its learners anew, so an edit in mid-sweep would mix two versions.
fn check_programs(study: &Study, cell: usize) -> Result<()> {
    for &program in &study.manifest.cells[cell].programs {
        let source = &study.sources[program];
        if let Some(change) =
            source.read().change_since(&study.manifest.programs[program], source.unchecked())
        {
            return Err(bad_input!(
                "{change} while the sweep was playing; change it back and go on, or choose another --out. If the learner does not read that file, list it in the learner's `unchecked`"
            ));
        }
    }
    Ok(())
}

/// Plays whatever of a study `out` still lacks, and then, unless this is a shard, writes the
/// tables. Returns how many parts were there already.
pub fn sweep(
    study: &Study,
    out: &Path,
    registry: &Registry,
    options: &SweepOptions,
) -> Result<usize> {
    let (manifest, folder) =
        (&study.manifest, options.shard.map_or(out.into(), |shard| shard.folder(out)));
    let has_begun = folder.join(MANIFEST).exists();
    let _locks = claim(manifest, &folder, Some((study, registry)))?;
    if has_begun && !(0..manifest.cells.len()).all(|cell| manifest.is_checkable(cell)) {
        tracing::warn!(
            "a learner's command names no file of its own code, so an edit could go unnoticed; its parts are played again"
        );
    }
    let Shard { number, count } = options.shard.unwrap_or(Shard { number: 1, count: 1 });
    let (kept, due): (Vec<_>, Vec<_>) = PartId::all(manifest)
        .skip(number - 1)
        .step_by(count)
        .partition(|id| id.path(&folder).exists() && manifest.is_checkable(id.cell));
    for stale in due.iter().map(|id| id.path(&folder)).filter(|path| path.exists()) {
        _ = std::fs::remove_file(folder.join(tables::SUMMARY));
        std::fs::remove_file(stale)?;
    }
    let (total, finished) = (due.len(), AtomicUsize::new(0));
    (options.on_progress)(0, total);
    // Parts are handed out in order, so only the current cell's scenario is held.
    let mut current = None::<(usize, RunSetup)>;
    let parts = due.into_iter().take_while(|_| !options.stop.load(Ordering::Relaxed)).map(|id| {
        let setup = match current.take().filter(|(cell, _)| *cell == id.cell) {
            Some((_, setup)) => setup,
            None => study.setup(id.cell, registry)?,
        };
        current = Some((id.cell, setup.clone()));
        Ok((id, setup))
    });
    let play = |part: Result<(PartId, RunSetup)>| -> Result<()> {
        let (id, setup) = part?;
        let cell = id.cell;
        let part = Part::play(manifest, id, &setup, options.launch, options.stop);
        check_programs(study, cell)?;
        part.with_context(|| manifest.name_of(cell))?.write(&folder)?;
        (options.on_progress)(finished.fetch_add(1, Ordering::Relaxed) + 1, total);
        Ok(())
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(options.threads.clamp(1, total.max(1)))
        .build()?;
    let worked = pool.install(|| parts.par_bridge().try_for_each(play));
    if options.stop.load(Ordering::Relaxed) && finished.into_inner() < total {
        bail!("stopped; the same command goes on from here");
    }
    worked?;
    if options.shard.is_none() {
        tables::write(manifest, &folder)?;
    }
    Ok(kept.len())
}

/// The shards' folders that `folder` is or holds.
pub(crate) fn shards_in(folder: &Path) -> Vec<(Shard, PathBuf)> {
    let inner = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut shards: Vec<_> = inner
        .chain([folder.into()])
        .filter_map(|path| Some((Shard::of_folder(&path)?, path)))
        .collect();
    shards.sort_by_key(|(shard, _)| shard.number);
    shards
}

/// Gathers the shards found in `out` and `others` into `out`, and writes the tables.
pub fn merge(out: &Path, others: &[PathBuf]) -> Result<Manifest> {
    let shards: Vec<_> =
        [out].into_iter().chain(others.iter().map(PathBuf::as_path)).flat_map(shards_in).collect();
    let without = |folder: &Path| {
        let name = folder.display();
        bad_input!(
            "no folder named shard-I-of-N is in {name}; give the --out of `sinkward sweep --shard`"
        )
    };
    if let Some(other) = others.iter().find(|other| shards_in(other).is_empty()) {
        return Err(without(other));
    }
    let (Shard { count, .. }, first) = shards.first().cloned().ok_or_else(|| without(out))?;
    let manifest = Manifest::read(&first)?;
    for (shard, folder) in &shards {
        let (own, one, other) = (Manifest::read(folder)?, first.display(), folder.display());
        let is_same = shard.count == count && own.fingerprint == manifest.fingerprint;
        if let Some(change) = program_change(&own, &manifest, None).filter(|_| is_same) {
            return Err(bad_input!(
                "{one} and {other} do not match: {change} between them, so they are of two versions of the learner; sweep one again"
            ));
        }
        if !is_same {
            return Err(bad_input!(
                "{one} and {other} do not match: they differ in their study, settings, version or number of shards; sweep one again"
            ));
        }
    }
    let source = |(index, id): &(usize, PartId)| {
        shards
            .iter()
            .find(|(shard, folder)| shard.number == index % count + 1 && id.path(folder).exists())
            .map(|(_, folder)| folder)
    };
    let parts: Vec<_> = PartId::all(&manifest).enumerate().collect();
    let lacking: std::collections::BTreeSet<_> = parts
        .iter()
        .filter(|part| source(part).is_none())
        .map(|(index, _)| index % count + 1)
        .collect();
    if !lacking.is_empty() {
        let listed: Vec<_> = lacking.iter().map(|number| format!("{number}/{count}")).collect();
        return Err(bad_input!(
            "shard {} is missing or unfinished; run `sinkward sweep` with that --shard",
            listed.join(", ")
        ));
    }
    let _locks = claim(&manifest, out, None)?;
    for (part, folder) in parts.iter().filter_map(|part| Some((part, source(part)?))) {
        Part::read(&manifest, &part.1, folder)?.write(out)?;
    }
    tables::write(&manifest, out).map(|()| manifest)
}
