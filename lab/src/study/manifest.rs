//! study.json: what a sweep's folder is a sweep of. Merging and reporting need no other settings.

use super::MEASURES;
use crate::yardsticks::Yardstick;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_agent::program::Program;
use sinkward_protocol::MAX_GAMES;
use sinkward_settings::bad_input;
use sinkward_storage::files;
use std::ops::Range;
use std::path::Path;

pub const MANIFEST: &str = "study.json";
pub(super) const FORMAT: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub version: String,
    /// Of everything that the results depend on.
    pub fingerprint: String,
    pub title: String,
    pub about: String,
    pub measures: Vec<String>,
    pub scatter: Option<String>,
    pub axes: Vec<AxisInfo>,
    /// Every combination of the axes' cases, with the last axis varying fastest.
    pub cells: Vec<CellInfo>,
    /// The users' own learners, as their files were when the sweep began.
    #[serde(default)]
    pub programs: Vec<Program>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AxisInfo {
    /// Its column in the results, and its title in charts.
    pub name: String,
    pub label: String,
    pub cases: Vec<String>,
    /// The cases as numbers, if they all are.
    pub numbers: Option<Vec<f64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CellInfo {
    pub games: u32,
    pub part_games: u32,
    pub agents: Vec<String>,
    pub learners: Vec<String>,
    pub yardstick: Option<Yardstick>,
    /// Whether its games have fields of their own, or all the same one.
    pub fields_vary: bool,
    /// Cells with the same number play the same fields.
    #[serde(default)]
    pub field_set: usize,
    #[serde(default)]
    pub has_sensors: bool,
    /// Its learners' places in the manifest's `programs`.
    #[serde(default)]
    pub programs: Vec<usize>,
}

impl CellInfo {
    pub(super) fn parts(&self) -> impl Iterator<Item = Range<u32>> + use<> {
        let (games, size) = (self.games, self.part_games);
        (0..games).step_by(size as usize).map(move |first| first..games.min(first + size))
    }
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        let (path, damaged) = (folder.join(MANIFEST), |why: &dyn std::fmt::Display| {
            bad_input!("{} is damaged: {why}", folder.join(MANIFEST).display())
        });
        let value: serde_json::Value =
            serde_json::from_str(&sinkward_settings::read_text(&path, 64 << 20)?)
                .map_err(|error| damaged(&error))?;
        if !(1..=FORMAT).any(|format| value["format"] == format) {
            return Err(bad_input!(
                "{} has format {} and this build reads up to {FORMAT}; use a newer Sinkward",
                path.display(),
                value["format"]
            ));
        }
        let manifest: Self = serde_json::from_value(value).map_err(|error| damaged(&error))?;
        if manifest.is_sound() {
            Ok(manifest)
        } else {
            Err(damaged(&"its axes and cells do not agree"))
        }
    }

    fn is_sound(&self) -> bool {
        let axis_is_sound = |axis: &AxisInfo| {
            axis.numbers.as_ref().is_none_or(|numbers| numbers.len() == axis.cases.len())
        };
        let cell_is_sound = |cell: &CellInfo| {
            [cell.games, cell.part_games].iter().all(|games| (1..=MAX_GAMES).contains(games))
                && cell.agents.len() >= 2
                && cell.programs.iter().all(|&program| program < self.programs.len())
                && cell.agents.len() == cell.learners.len()
        };
        self.axes.iter().try_fold(1usize, |cells, axis| cells.checked_mul(axis.cases.len()))
            == Some(self.cells.len())
            && !self.cells.is_empty()
            && self.axes.iter().all(axis_is_sound)
            && self.cells.iter().all(cell_is_sound)
            && self
                .measures
                .iter()
                .chain(&self.scatter)
                .all(|name| MEASURES.iter().any(|measure| measure.name == name))
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        files::write(&folder.join(MANIFEST), serde_json::to_string_pretty(self)? + "\n")
    }

    /// The start of what the fingerprint is taken of.
    pub(super) fn axes_print(&self, version: &str) -> String {
        format!(
            "{version} {:?}",
            self.axes.iter().map(|axis| (&axis.name, &axis.cases)).collect::<Vec<_>>()
        )
    }

    /// Whether an edit of any of a cell's learners would be noticed.
    pub(super) fn is_checkable(&self, cell: usize) -> bool {
        self.cells[cell].programs.iter().all(|&program| self.programs[program].is_checkable)
    }

    /// A cell's case on each axis.
    pub fn position(&self, cell: usize) -> Vec<usize> {
        (0..self.axes.len())
            .map(|axis| cell / self.stride(axis) % self.axes[axis].cases.len())
            .collect()
    }

    /// How far apart two cells are that differ by one case on `axis`.
    pub fn stride(&self, axis: usize) -> usize {
        self.axes[axis + 1..].iter().map(|axis| axis.cases.len()).product()
    }

    pub fn labels(&self, cell: usize) -> Vec<&str> {
        self.axes.iter().zip(self.position(cell)).map(|(axis, place)| &*axis.cases[place]).collect()
    }

    /// A cell as a message names it.
    pub fn name_of(&self, cell: usize) -> String {
        let cases: Vec<_> = self
            .axes
            .iter()
            .zip(self.labels(cell))
            .map(|(axis, label)| format!("{} = {label}", axis.name))
            .collect();
        if cases.is_empty() {
            "the study's one cell".into()
        } else {
            format!("in the cell with {}", cases.join(", "))
        }
    }
}
