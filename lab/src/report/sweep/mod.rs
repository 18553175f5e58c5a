//! The report of a sweep.

mod charts;
mod notes;
mod tables;

use super::page::Page;
use crate::study::{
    CURVES, DIFFERENCES, FAULTS, FaultLine, GAMES, MEASURES, Manifest, Measure, SUMMARY,
    SummaryLine,
};
use anyhow::Result;
use sinkward_numbers::figures::number;
use sinkward_settings::bad_input;
use sinkward_storage::sheet::{self, Text};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

const USUAL_MEASURES: [&str; 8] = [
    "cooperative",
    "surplus_captured",
    "utility",
    "discounted_payoff",
    "rounds",
    "lifetime_seconds",
    "delivery_ratio",
    "fairness",
];
/// Bounds on a page. The CSV files have the rest.
const MAX_PANELS: usize = 12;
const MAX_ROWS: usize = 400;

pub(super) struct Sweep {
    faults: Vec<FaultLine>,
    manifest: Manifest,
    /// By cell, agent and measure.
    summary: HashMap<(usize, String, String), SummaryLine>,
}

/// Cells that share their cases on some axes, and those cases in words.
type Group = (String, Vec<usize>);

pub(super) fn page(folder: &Path) -> Result<Page> {
    let sweep = Sweep::read(folder)?;
    let (mut page, measures) = (Page::new(&sweep.manifest.title), sweep.measures());
    page.text(&sweep.manifest.about);
    page.text(&sweep.method());
    sweep.notes().iter().for_each(|note| page.text(note));
    for measure in &measures {
        page.heading(measure.label);
        page.figures(sweep.figures(measure));
    }
    if let Some(measure) =
        MEASURES.iter().find(|measure| Some(measure.name) == sweep.manifest.scatter.as_deref())
    {
        page.heading("One agent against the other");
        page.figures([sweep.scatter(measure)]);
    }
    sweep.add_curves(&mut page, &sheet::read(&folder.join(CURVES))?);
    sweep.add_matches(&mut page);
    sweep.add_values(&mut page, &measures);
    sweep.add_differences(&mut page, &measures, sheet::read(&folder.join(DIFFERENCES))?);
    page.heading("Data");
    page.links(
        [GAMES, SUMMARY, DIFFERENCES, CURVES, FAULTS]
            .into_iter()
            .filter(|file| folder.join(file).exists())
            .map(|file| (file.into(), file.into())),
    );
    Ok(page)
}

impl Sweep {
    pub fn read(folder: &Path) -> Result<Self> {
        if !folder.join(SUMMARY).exists() {
            return Err(bad_input!(
                "the sweep in {} is not complete; run the same `sinkward sweep` again, or `sinkward merge` its shards",
                folder.display()
            ));
        }
        let lines: Vec<SummaryLine> = sheet::read(&folder.join(SUMMARY))?;
        let summary = lines
            .into_iter()
            .map(|line| ((line.cell, line.agent.0.clone(), line.measure.clone()), line));
        // Release 0.1 wrote none.
        let faults = if folder.join(FAULTS).exists() {
            sheet::read(&folder.join(FAULTS))?
        } else {
            Vec::new()
        };
        Ok(Self { manifest: Manifest::read(folder)?, summary: summary.collect(), faults })
    }

    fn mean(&self, cell: usize, agent: usize, measure: &Measure) -> Option<f64> {
        self.line(cell, agent, measure)?.mean
    }

    fn agent_cell(&self, cell: usize, agent: usize, measure: &Measure) -> Option<String> {
        Some(if measure.is_per_agent {
            Text::from(&**self.manifest.cells[cell].agents.get(agent)?).as_cell()
        } else {
            String::new()
        })
    }

    fn line(&self, cell: usize, agent: usize, measure: &Measure) -> Option<&SummaryLine> {
        self.summary.get(&(cell, self.agent_cell(cell, agent, measure)?, measure.name.into()))
    }

    fn cells(&self) -> Vec<usize> {
        (0..self.manifest.cells.len()).collect()
    }

    /// The measures asked for, or else the usual ones, as far as they have values.
    fn measures(&self) -> Vec<&'static Measure> {
        let has_packets = self.summary.keys().any(|key| key.2 == "delivery_ratio");
        let usual = USUAL_MEASURES.into_iter().filter(|name| {
            if has_packets {
                *name != "discounted_payoff"
            } else {
                !["rounds", "fairness"].contains(name)
            }
        });
        let names: Vec<&str> = if self.manifest.measures.is_empty() {
            usual.collect()
        } else {
            self.manifest.measures.iter().map(String::as_str).collect()
        };
        let known = names
            .into_iter()
            .filter_map(|name| MEASURES.iter().find(|measure| measure.name == name));
        known
            .filter(|measure| {
                self.summary
                    .values()
                    .any(|line| line.measure == measure.name && line.mean.is_some())
            })
            .collect()
    }

    fn method(&self) -> String {
        let varied: BTreeSet<&str> = self.summary.values().map(|line| &*line.varied).collect();
        let words = varied.iter().map(|varied| match *varied {
            "field" => "the field, which is drawn anew, and any random draws",
            "draws" => "only random draws, on one fixed field or game",
            _ => "nothing, so those games are copies of one and have no interval",
        });
        let games: BTreeSet<_> =
            self.manifest.cells.iter().map(|cell| number(cell.games.into())).collect();
        let fields = if self.manifest.cells.iter().all(|cell| cell.field_set == 0) {
            "Game k has the same field in every cell, so differences are paired."
        } else {
            "Game k has the same field in all cells with the same seed, field, sensors and sinks, and differences are taken game by game."
        };
        format!(
            "Cells: {}. Games a cell: {}. {fields} Bars and bands are 95% intervals. What varied between games: {}.",
            self.manifest.cells.len(),
            games.into_iter().collect::<Vec<_>>().join(" or "),
            words.collect::<Vec<_>>().join("; in other cells, "),
        )
    }

    /// The axes with more than one case: the one to draw along x, the one whose cases become
    /// series, and those that make panels.
    fn arrangement(&self) -> (Option<usize>, Option<usize>, Vec<usize>) {
        let mut rest: Vec<usize> = (0..self.manifest.axes.len())
            .filter(|&axis| self.manifest.axes[axis].cases.len() > 1)
            .collect();
        let along = rest
            .iter()
            .position(|&axis| self.manifest.axes[axis].numbers.is_some())
            .or((!rest.is_empty()).then_some(0));
        (along.map(|place| rest.remove(place)), rest.pop(), rest)
    }

    fn group(&self, cells: &[usize], axes: &[usize]) -> Vec<Group> {
        let mut groups = BTreeMap::<Vec<usize>, Vec<usize>>::new();
        for &cell in cells {
            groups
                .entry(axes.iter().map(|&axis| self.manifest.position(cell)[axis]).collect())
                .or_default()
                .push(cell);
        }
        let name = |(&axis, &place): (&usize, &usize)| {
            let axis = &self.manifest.axes[axis];
            if axis.numbers.is_some() {
                format!("{} {}", axis.name, axis.cases[place])
            } else {
                axis.cases[place].clone()
            }
        };
        groups
            .into_iter()
            .map(|(places, cells)| {
                (axes.iter().zip(&places).map(name).collect::<Vec<_>>().join(", "), cells)
            })
            .collect()
    }

    /// The agents that a measure is shown for.
    fn agents(&self, measure: &Measure) -> std::ops::Range<usize> {
        0..if measure.is_per_agent { self.manifest.cells[0].agents.len().min(4) } else { 1 }
    }
}
