//! A finished sweep's CSV files. They are written a cell at a time, so memory stays small.

use super::manifest::Manifest;
use super::measures::{MEASURES, Record, SURPLUS};
use super::part::{Curves, Part, PartId};
use super::statistics::{Estimate, linearized};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_base::files;
use sinkward_base::sheet::Text;
use std::fs::File;
use std::path::Path;

pub const GAMES: &str = "games.csv";
pub const SUMMARY: &str = "summary.csv";
pub const DIFFERENCES: &str = "differences.csv";
pub const CURVES: &str = "curves.csv";

const GAME_COLUMNS: [&str; 6] = ["game", "agent", "learner", "outcome", "joint_action", "digest"];
/// Names that no axis may have.
pub(super) const FIXED_COLUMNS: [&str; 18] = [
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
    pub mean: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub sd: Option<f64>,
    /// What differed between the games: `field`, `draws` or `nothing`.
    pub varied: String,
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
}

#[derive(Serialize, Deserialize)]
pub struct CurveLine {
    pub cell: usize,
    pub episode: u32,
    pub agent: Text,
    /// `utility` or `q_error_percent`.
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

fn parts(manifest: &Manifest, cell: usize, folder: &Path) -> impl Iterator<Item = Result<Part>> {
    manifest.cells[cell]
        .parts()
        .map(move |games| Part::read(manifest, &PartId { cell, games }, folder))
}

/// One cell's values game by game, for each measure and agent that has any.
struct Columns {
    /// The measure's place, its agent's, and NaN for games without a value.
    columns: Vec<(usize, Option<usize>, Vec<f64>)>,
    varied: &'static str,
}

impl Columns {
    fn read(manifest: &Manifest, cell: usize, folder: &Path) -> Result<Self> {
        let info = &manifest.cells[cell];
        let agents = |is_per_agent| {
            if is_per_agent { (0..info.agents.len()).map(Some).collect() } else { vec![None] }
        };
        let keys = MEASURES.iter().enumerate().flat_map(|(index, measure)| {
            agents(measure.is_per_agent).into_iter().map(move |agent| (index, agent))
        });
        let mut columns: Vec<_> = keys
            .map(|(measure, agent)| (measure, agent, Vec::with_capacity(info.games as usize)))
            .collect();
        let (mut surpluses, mut first, mut are_alike) = (Vec::new(), None::<Record>, true);
        for part in parts(manifest, cell, folder) {
            for record in part?.records {
                columns.iter_mut().for_each(|(measure, agent, values)| {
                    values.push(record.get(*measure, agent.unwrap_or(0)).unwrap_or(f64::NAN))
                });
                surpluses.extend(record.named("surplus").zip(record.named("possible_surplus")));
                are_alike &= first.get_or_insert_with(|| record.clone()).is_like(&record);
            }
        }
        for (_, _, values) in
            columns.iter_mut().filter(|(measure, ..)| MEASURES[*measure].name == SURPLUS)
        {
            *values = linearized(&surpluses).unwrap_or_default();
        }
        columns.retain(|(.., values)| values.iter().any(|value| !value.is_nan()));
        Ok(Self {
            columns,
            varied: if info.fields_vary {
                "field"
            } else if are_alike {
                "nothing"
            } else {
                "draws"
            },
        })
    }
}

pub(super) fn write(manifest: &Manifest, folder: &Path) -> Result<()> {
    let agent_name = |cell: usize, agent: Option<usize>| {
        Text::from(agent.map_or("", |agent| &manifest.cells[cell].agents[agent]))
    };
    // A ratio of sums has no value in one game.
    let per_game = || MEASURES.iter().enumerate().filter(|(_, measure)| measure.name != SURPLUS);
    let columns: Vec<&str> = ["cell"]
        .into_iter()
        .chain(GAME_COLUMNS)
        .chain(per_game().map(|(_, measure)| measure.name))
        .collect();
    write_sheet(manifest, &folder.join(GAMES), &columns, |cell, sheet| {
        for part in parts(manifest, cell, folder) {
            for (record, (agent, learner)) in part?.records.iter().flat_map(|record| {
                manifest.cells[cell].learners.iter().enumerate().map(move |each| (record, each))
            }) {
                // The prefix keeps a digest of digits alone from being read as a number.
                let (digest, joint) = (
                    record.digest.map(|digest| format!("x{digest:016x}")),
                    Text::from(&*record.joint_action),
                );
                let values: Vec<_> =
                    per_game().map(|(measure, _)| record.get(measure, agent)).collect();
                sheet.add((
                    cell,
                    record.game,
                    agent_name(cell, Some(agent)),
                    Text::from(&**learner),
                    &record.outcome,
                    joint,
                    digest,
                    values,
                ))?;
            }
        }
        Ok(())
    })?;

    let columns = ["cell", "episode", "agent", "measure", "n", "mean", "low", "high"];
    write_sheet(manifest, &folder.join(CURVES), &columns, |cell, sheet| {
        let mut curves = Curves::new();
        for part in parts(manifest, cell, folder) {
            part?.curves.into_iter().for_each(|(key, more)| {
                curves
                    .entry(key)
                    .or_default()
                    .iter_mut()
                    .zip(more)
                    .for_each(|(all, more)| all.merge(more))
            });
        }
        for ((episode, agent), (measure, moments)) in curves.into_iter().flat_map(|(key, both)| {
            ["utility", "q_error_percent"].into_iter().zip(both).map(move |each| (key, each))
        }) {
            if let Estimate { count: n, mean: Some(mean), interval, .. } =
                Estimate::of_mean(moments)
            {
                let (low, high) = interval.unzip();
                sheet.add(CurveLine {
                    cell,
                    episode,
                    agent: agent_name(cell, Some(agent)),
                    measure: measure.into(),
                    n,
                    mean,
                    low,
                    high,
                })?;
            }
        }
        Ok(())
    })?;

    let columns =
        ["cell", "axis", "reference", "agent", "measure", "n", "difference", "low", "high"];
    write_sheet(manifest, &folder.join(DIFFERENCES), &columns, |cell, sheet| {
        let ours = Columns::read(manifest, cell, folder)?;
        for (index, place) in
            manifest.position(cell).into_iter().enumerate().filter(|(_, place)| *place > 0)
        {
            let (axis, theirs) = (
                &manifest.axes[index],
                Columns::read(manifest, cell - place * manifest.stride(index), folder)?,
            );
            for (measure, agent, values) in &ours.columns {
                let Some((.., others)) =
                    theirs.columns.iter().find(|other| (other.0, other.1) == (*measure, *agent))
                else {
                    continue;
                };
                let differences = values
                    .iter()
                    .zip(others)
                    .map(|(value, other)| value - other)
                    .filter(|difference| !difference.is_nan());
                let Estimate { count: n, mean: Some(difference), interval, .. } =
                    Estimate::of_mean(differences.collect())
                else {
                    continue;
                };
                let (low, high) =
                    interval.filter(|_| [ours.varied, theirs.varied] != ["nothing"; 2]).unzip();
                let (reference, measure) =
                    (Text::from(&*axis.cases[0]), MEASURES[*measure].name.into());
                sheet.add(DifferenceLine {
                    cell,
                    axis: Text::from(&*axis.name),
                    reference,
                    agent: agent_name(cell, *agent),
                    measure,
                    n,
                    difference,
                    low,
                    high,
                })?;
            }
        }
        Ok(())
    })?;

    // Last, since its presence says that the sweep is complete.
    let columns = ["cell", "agent", "measure", "n", "mean", "low", "high", "sd", "varied"];
    write_sheet(manifest, &folder.join(SUMMARY), &columns, |cell, sheet| {
        let Columns { columns, varied } = Columns::read(manifest, cell, folder)?;
        for (measure, agent, mut values) in columns {
            values.retain(|value| !value.is_nan());
            let estimate = if MEASURES[measure].is_share {
                Estimate::of_share(&values)
            } else {
                Estimate::of_mean(values.into_iter().collect())
            };
            let Estimate { count: n, mean: Some(mean), deviation: sd, interval } = estimate else {
                continue;
            };
            // Copies of one game are one observation, however many there are.
            let (low, high) = interval.filter(|_| varied != "nothing").unzip();
            sheet.add(SummaryLine {
                cell,
                agent: agent_name(cell, agent),
                measure: MEASURES[measure].name.into(),
                n,
                mean,
                low,
                high,
                sd,
                varied: varied.into(),
            })?;
        }
        Ok(())
    })
}
