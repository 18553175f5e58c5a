//! A script that has Slurm play a study as an array of shards, and merge them afterwards.

use anyhow::Result;
use sinkward_settings::bad_input;
use sinkward_storage::files;
use std::path::{Path, PathBuf};

pub(super) const SCRIPT: &str = "sweep.slurm";
/// The highest index of an array under Slurm's default `MaxArraySize` of 1001.
pub const MAX_SLURM_SHARDS: i64 = 1000;

/// Writes the script into `out`, and returns its path. `flags` are passed on to each shard.
pub fn write_slurm_script(
    study: &Path,
    out: &Path,
    shards: usize,
    flags: &[String],
) -> Result<PathBuf> {
    if !files::is_vacant(out) && !out.join(SCRIPT).exists() {
        return Err(bad_input!(
            "{} is not empty, and a sweep never overwrites; choose another --out",
            out.display()
        ));
    }
    let quoted = |path: &Path| -> Result<String> {
        Ok(shlex::try_quote(&std::path::absolute(path)?.to_string_lossy())?.into())
    };
    let (program, study, folder) =
        (quoted(&std::env::current_exe()?)?, quoted(study)?, quoted(out)?);
    // Slurm expands a % anywhere in a log's path.
    let logs = quoted(std::path::absolute(out)?.to_string_lossy().replace('%', "%%").as_ref())?;
    let flags = shlex::try_join(flags.iter().map(String::as_str))?;
    let script = format!(
        r#"#!/bin/sh
# Run this with sh. It submits {shards} shards, and a merge that follows them.
# Arguments go to sbatch, as in: sh {SCRIPT} --partition=short --cpus-per-task=8
# Running it again redoes only what is missing.
set -eu
cd {folder}
case "${{SINKWARD_STEP:-}}" in
shard) exec {program} sweep {study} --out . --shard "$SLURM_ARRAY_TASK_ID/{shards}" --threads "${{SLURM_CPUS_PER_TASK:-1}}" {flags} ;;
merge) exec {program} merge . ;;
esac
array=$(sbatch --parsable --job-name=sinkward "$@" --array=1-{shards} --output={logs}/shard-%a.log --export=ALL,SINKWARD_STEP=shard {SCRIPT})
sbatch --job-name=sinkward-merge "$@" --dependency="afterany:${{array%%;*}}" --output={logs}/merge.log --export=ALL,SINKWARD_STEP=merge {SCRIPT}
"#
    );
    files::create_folder(out)?;
    files::set_aside(&out.join(SCRIPT), &script)?;
    files::write(&out.join(SCRIPT), script).map(|()| out.join(SCRIPT))
}
