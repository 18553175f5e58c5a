//! report.html: one page that needs no network and runs no script, with each chart also as SVG.

pub(crate) mod chart;
mod field;
pub(crate) mod page;
mod run;
mod sweep;

use crate::study::{MANIFEST, shards_in};
use anyhow::Result;
use sinkward_settings::bad_input;
use std::path::{Path, PathBuf};

pub const REPORT: &str = "report.html";

/// What a reader of a finished sweep's figures must know: what has no value, and what did not happen.
pub fn notes_on_sweep(folder: &Path) -> Result<Vec<String>> {
    Ok(sweep::Sweep::read(folder)?.notes())
}

/// Writes the report of a run's or a sweep's folder from the files in it, and returns its path.
pub fn write(folder: &Path) -> Result<PathBuf> {
    if !folder.join(MANIFEST).exists() && !shards_in(folder).is_empty() {
        return Err(bad_input!(
            "{} holds only shards; `sinkward merge` them first",
            folder.display()
        ));
    }
    let page =
        if folder.join(MANIFEST).exists() { sweep::page(folder)? } else { run::page(folder)? };
    page.write(folder)
}
