//! report.html: one page that needs no network and runs no script, with each chart also as SVG.

pub(crate) mod chart;
mod field;
pub(crate) mod page;
mod run;
mod sweep;

use crate::study::MANIFEST;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub const REPORT: &str = "report.html";

/// Writes the report of a run's or a sweep's folder from the files in it, and returns its path.
pub fn write(folder: &Path) -> Result<PathBuf> {
    let page =
        if folder.join(MANIFEST).exists() { sweep::page(folder)? } else { run::page(folder)? };
    page.write(folder)
}
