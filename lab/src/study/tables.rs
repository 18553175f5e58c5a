//! A finished sweep's CSV files. They are written a cell at a time, so memory stays small.

use super::columns::Columns;
use super::manifest::Manifest;
use super::measures::{MEASURES, Pooling};
use super::part::{Curves, Part};
use super::statistics::Estimate;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_coordinator::world::FaultReport;
use sinkward_numbers::curve::Moments;
use sinkward_storage::files;
use sinkward_storage::sheet::Text;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

pub const GAMES: &str = "games.csv";
pub const SUMMARY: &str = "summary.csv";
pub const DIFFERENCES: &str = "differences.csv";
pub const CURVES: &str = "curves.csv";

pub const FAULTS: &str = "faults.csv";
const GAME_COLUMNS: [&str; 6] = ["game", "agent", "learner", "outcome", "joint_action", "digest"];
/// Names that no axis may have.
pub(super) const FIXED_COLUMNS: [&str; 19] = [
    "note",
    "cell",
    "game",
    "agent",
    "learner",
    "outcome",
    "joint_action",
    "digest",
    "measure",
    "n",
    "mean",
    "low",
    "high",
    "sd",
    "varied",
    "axis",
    "reference",
    "difference",
    "episode",
];

// In each file, a line's fields follow the axes' columns.

#[derive(Serialize, Deserialize)]
pub struct SummaryLine {
    pub cell: usize,
    /// Empty for a measure of the whole game.
    pub agent: Text,
    pub measure: String,
    pub n: u64,
    /// Empty for a measure that was asked for and does not apply.
    pub mean: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub sd: Option<f64>,
    /// What differed between the games: `field`, `draws` or `nothing`.
    pub varied: String,
    /// Why there is no mean or no interval, and whether episodes were cut short.
    #[serde(default)]
    pub note: String,
}

/// A cell less the one that has the first case of `axis`, game by game.
#[derive(Serialize, Deserialize)]
pub struct DifferenceLine {
    pub cell: usize,
    pub axis: Text,
    pub reference: Text,
    pub agent: Text,
    pub measure: String,
    pub n: u64,
    pub difference: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    #[serde(default)]
    pub note: String,
}

/// What one fault did in one cell, over all games and episodes.
#[derive(Serialize, Deserialize)]
pub struct FaultLine {
    pub cell: usize,
    pub fault_number: usize,
    pub fault_description: String,
    pub active_rounds: u64,
    pub took_effect: u8,
}

#[derive(Serialize, Deserialize)]
pub struct CurveLine {
    pub cell: usize,
    pub episode: u32,
    pub agent: Text,
    /// `utility`, `q_error_percent`, or `cut_short` for episodes of which any was.
    pub measure: String,
    pub n: u64,
    pub mean: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

struct Sheet<'a> {
    writer: csv::Writer<&'a mut File>,
    labels: Vec<Text>,
}

impl Sheet<'_> {
    fn add(&mut self, line: impl Serialize) -> Result<()> {
        Ok(self.writer.serialize((&self.labels, line))?)
    }
}

/// Writes one file: the axes' columns and then `columns`, with the lines that `fill` adds for each cell.
fn write_sheet(
    manifest: &Manifest,
    path: &Path,
    columns: &[&str],
    fill: impl Fn(usize, &mut Sheet) -> Result<()>,
) -> Result<()> {
    files::write_with(path, |file| {
        let labels = manifest.axes.iter().map(|axis| axis.name.as_str().into()).collect();
        let mut sheet = Sheet {
            writer: csv::WriterBuilder::new().has_headers(false).from_writer(file),
            labels,
        };
        sheet.add(columns)?;
        for cell in 0..manifest.cells.len() {
            sheet.labels = manifest.labels(cell).into_iter().map(Text::from).collect();
            fill(cell, &mut sheet)?;
        }
        Ok(sheet.writer.flush()?)
    })
}

fn agent_name(manifest: &Manifest, cell: usize, agent: Option<usize>) -> Text {
    Text::from(agent.map_or("", |agent| &manifest.cells[cell].agents[agent]))
}

/// The reasons that go with a figure, as one cell of a table.
fn note(reason: Option<&str>, [play, baseline]: [bool; 2]) -> String {
    let cuts = [
        (play, "cut_short: a cap ended some episodes"),
        (baseline, "cut_short: a cap ended some all-DD baselines"),
    ];
    let cuts = cuts.into_iter().filter_map(|(is_cut, words)| is_cut.then_some(words));
    reason.into_iter().chain(cuts).collect::<Vec<_>>().join("; ")
}

pub(super) fn write(manifest: &Manifest, folder: &Path) -> Result<()> {
    write_games(manifest, folder)?;
    write_curves(manifest, folder)?;
    write_faults(manifest, folder)?;
    write_differences(manifest, folder)?;
    // Last, since its presence says that the sweep is complete.
    write_summary(manifest, folder)
}

fn write_games(manifest: &Manifest, folder: &Path) -> Result<()> {
    // A ratio of sums has no value in one game.
    let per_game =
        || MEASURES.iter().enumerate().filter(|(_, measure)| measure.pooling != Pooling::Ratio);
    let measures = per_game().map(|(_, measure)| measure.name);
    let columns: Vec<&str> = ["cell"].into_iter().chain(GAME_COLUMNS).chain(measures).collect();
    write_sheet(manifest, &folder.join(GAMES), &columns, |cell, sheet| {
        for part in Part::of_cell(manifest, cell, folder) {
            for record in part?.records {
                // The prefix keeps a digest of digits alone from being read as a number.
                let digest = record.digest.map(|digest| format!("x{digest:016x}"));
                for (agent, learner) in manifest.cells[cell].learners.iter().enumerate() {
                    let values: Vec<_> =
                        per_game().map(|(measure, _)| record.get(measure, agent)).collect();
                    let who = (agent_name(manifest, cell, Some(agent)), Text::from(&**learner));
                    let joint_action = Text::from(&*record.joint_action);
                    sheet.add((
                        cell,
                        record.game,
                        who,
                        &record.outcome,
                        joint_action,
                        &digest,
                        values,
                    ))?;
                }
            }
        }
        Ok(())
    })
}

fn write_curves(manifest: &Manifest, folder: &Path) -> Result<()> {
    let columns = ["cell", "episode", "agent", "measure", "n", "mean", "low", "high"];
    write_sheet(manifest, &folder.join(CURVES), &columns, |cell, sheet| {
        let (mut curves, mut cuts) = (Curves::new(), BTreeMap::<u32, Moments>::new());
        for part in Part::of_cell(manifest, cell, folder) {
            let part = part?;
            for (key, more) in part.curves {
                curves
                    .entry(key)
                    .or_default()
                    .iter_mut()
                    .zip(more)
                    .for_each(|(all, more)| all.merge(more));
            }
            part.added
                .cut_short
                .into_iter()
                .for_each(|(episode, more)| cuts.entry(episode).or_default().merge(more));
        }
        let info = &manifest.cells[cell];
        for ((episode, agent), [utility, error]) in curves {
            let cut = cuts
                .get(&episode)
                .filter(|cut| cut.mean() > Some(0.0))
                .copied()
                .unwrap_or_default();
            let games = u64::from(info.games);
            let points = [
                ("utility", Estimate::of_curve(utility, games, info.has_sensors)),
                ("q_error_percent", Estimate::of_curve(error, games, true)),
                ("cut_short", Estimate::of_curve(cut, 0, true)),
            ];
            for (measure, Estimate { count: n, mean, interval, .. }) in points {
                let Some(mean) = mean else { continue };
                let (agent, (low, high)) =
                    (agent_name(manifest, cell, Some(agent)), interval.ok().unzip());
                sheet.add(CurveLine {
                    cell,
                    episode,
                    agent,
                    measure: measure.into(),
                    n,
                    mean,
                    low,
                    high,
                })?;
            }
        }
        Ok(())
    })
}

fn write_faults(manifest: &Manifest, folder: &Path) -> Result<()> {
    let columns = ["cell", "fault_number", "fault_description", "active_rounds", "took_effect"];
    write_sheet(manifest, &folder.join(FAULTS), &columns, |cell, sheet| {
        let mut totals = None::<Vec<FaultReport>>;
        for part in Part::of_cell(manifest, cell, folder) {
            let reports = part?.added.faults;
            let Some(totals) = &mut totals else {
                totals = Some(reports);
                continue;
            };
            // A part of format 1 has no reports, and the totals are then unknown.
            totals.truncate(reports.len());
            for (total, report) in totals.iter_mut().zip(reports) {
                total.active_rounds = total.active_rounds.saturating_add(report.active_rounds);
                total.took_effect |= report.took_effect;
            }
        }
        totals.into_iter().flatten().try_for_each(
            |FaultReport { number, fault, active_rounds, took_effect }| {
                sheet.add(FaultLine {
                    cell,
                    fault_number: number,
                    fault_description: fault,
                    active_rounds,
                    took_effect: took_effect.into(),
                })
            },
        )
    })
}

fn write_differences(manifest: &Manifest, folder: &Path) -> Result<()> {
    let columns =
        ["cell", "axis", "reference", "agent", "measure", "n", "difference", "low", "high", "note"];
    write_sheet(manifest, &folder.join(DIFFERENCES), &columns, |cell, sheet| {
        let ours = Columns::read(manifest, cell, folder)?;
        for (index, place) in
            manifest.position(cell).into_iter().enumerate().filter(|(_, place)| *place > 0)
        {
            let (axis, reference) = (&manifest.axes[index], cell - place * manifest.stride(index));
            let theirs = Columns::read(manifest, reference, folder)?;
            let cut_short = [0, 1].map(|kind| ours.cut_short[kind] || theirs.cut_short[kind]);
            for column in &ours.columns {
                let Some(Estimate { count: n, mean: Some(difference), interval, .. }) =
                    ours.difference(column, &theirs)
                else {
                    continue;
                };
                let (low, high) = interval.ok().unzip();
                sheet.add(DifferenceLine {
                    cell,
                    axis: Text::from(&*axis.name),
                    reference: Text::from(&*axis.cases[0]),
                    agent: agent_name(manifest, cell, column.agent),
                    measure: column.measure.name.into(),
                    n,
                    difference,
                    low,
                    high,
                    note: note(interval.err(), cut_short),
                })?;
            }
        }
        Ok(())
    })
}

fn write_summary(manifest: &Manifest, folder: &Path) -> Result<()> {
    let columns = ["cell", "agent", "measure", "n", "mean", "low", "high", "sd", "varied", "note"];
    write_sheet(manifest, &folder.join(SUMMARY), &columns, |cell, sheet| {
        let all = Columns::read(manifest, cell, folder)?;
        let has_surplus = all
            .columns
            .iter()
            .any(|column| column.measure.name == "surplus" && column.absence.is_none());
        for column in &all.columns {
            let measure = column.measure;
            let is_expected =
                manifest.measures.iter().chain(&manifest.scatter).any(|name| name == measure.name)
                    || (measure.pooling == Pooling::Ratio && has_surplus);
            if column.absence.is_some() && !is_expected {
                continue;
            }
            let Estimate { count: n, mean, deviation: sd, interval } = all.estimate(column);
            let (low, high) = interval.ok().filter(|_| mean.is_some()).unzip();
            let absence = column.absence.map(|reason| format!("no value: {reason}"));
            sheet.add(SummaryLine {
                cell,
                agent: agent_name(manifest, cell, column.agent),
                measure: measure.name.into(),
                n,
                mean,
                low,
                high,
                sd,
                varied: all.varied.into(),
                note: note(absence.as_deref().or(interval.err()), all.cut_short),
            })?;
        }
        Ok(())
    })
}
