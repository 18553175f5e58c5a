//! A sweep's tables.

use super::{MAX_PANELS, MAX_ROWS, Sweep};
use crate::report::page::Page;
use crate::study::{DifferenceLine, MEASURES, Measure};
use sinkward_numbers::figures::number;
use sinkward_storage::sheet::Text;
use std::collections::HashMap;

fn with_interval(mean: f64, low: Option<f64>, high: Option<f64>) -> String {
    let short = |value: f64| number(format!("{value:.2e}").parse().unwrap_or(value));
    low.zip(high).map_or(number(mean), |(low, high)| {
        format!("{} ({} to {})", short(mean), short(low), short(high))
    })
}

impl Sweep {
    /// For two agents: each learner's utility against each other, wherever axes change the learners.
    pub(super) fn add_matches(&self, page: &mut Page) {
        let (cells, Some(utility)) =
            (&self.manifest.cells, MEASURES.iter().find(|measure| measure.name == "utility"))
        else {
            return;
        };
        let changes = |axis: usize, place: usize| {
            let first = |cell: usize| {
                cell - self.manifest.position(cell)[axis] * self.manifest.stride(axis)
            };
            (0..cells.len())
                .any(|cell| cells[cell].learners[place] != cells[first(cell)].learners[place])
        };
        let axes = 0..self.manifest.axes.len();
        let others: Vec<usize> =
            axes.clone().filter(|&axis| !changes(axis, 0) && !changes(axis, 1)).collect();
        if others.len() == axes.len() || cells.iter().any(|cell| cell.agents.len() != 2) {
            return;
        }
        page.heading("Learner against learner");
        for (title, group) in self.group(&self.cells(), &others).into_iter().take(MAX_PANELS) {
            let (mut learners, mut results) =
                (Vec::<&String>::new(), HashMap::<_, Vec<f64>>::new());
            for (cell, place) in group.into_iter().flat_map(|cell| [(cell, 0), (cell, 1)]) {
                let (own, other) = (&cells[cell].learners[place], &cells[cell].learners[1 - place]);
                learners.extend((!learners.contains(&own)).then_some(own));
                results.entry((own, other)).or_default().extend(self.mean(cell, place, utility));
            }
            let entry = |own, other| {
                results.get(&(own, other)).map_or("–".into(), |means| {
                    number(means.iter().sum::<f64>() / means.len() as f64)
                })
            };
            let rows = learners.iter().map(|&own| {
                [own.clone()]
                    .into_iter()
                    .chain(learners.iter().map(|&other| entry(own, other)))
                    .collect()
            });
            let header: Vec<String> = ["Learner".into()]
                .into_iter()
                .chain(learners.iter().map(|name| format!("against {name}")))
                .collect();
            page.table(&format!("Mean utility of the row's learner, over both seats and all its settings. {title}"), &header, rows, 1);
        }
    }

    /// The columns of a table of measures: each with its agent and its heading.
    fn columns(&self, measures: &[&'static Measure]) -> Vec<(&'static Measure, usize, String)> {
        let name = |measure: &Measure, agent: usize| match measure.is_per_agent {
            true => format!("{}: {}", measure.name, self.manifest.cells[0].agents[agent]),
            false => measure.name.into(),
        };
        measures
            .iter()
            .flat_map(|&measure| {
                self.agents(measure).map(move |agent| (measure, agent, name(measure, agent)))
            })
            .collect()
    }

    fn add_table(
        &self,
        page: &mut Page,
        caption: &str,
        measures: &[&'static Measure],
        cells: Vec<usize>,
        entry: impl Fn(usize, usize, &Measure) -> Option<String>,
    ) {
        let columns = self.columns(measures);
        let header: Vec<String> = self
            .manifest
            .axes
            .iter()
            .map(|axis| axis.name.clone())
            .chain(columns.iter().map(|column| column.2.clone()))
            .collect();
        let caption = if cells.len() > MAX_ROWS {
            format!("{caption} These are the first {MAX_ROWS} rows.")
        } else {
            caption.into()
        };
        let rows = cells.into_iter().take(MAX_ROWS).map(|cell| {
            let entries = columns.iter().map(|(measure, agent, _)| {
                entry(cell, *agent, measure).unwrap_or_else(|| "–".into())
            });
            self.manifest.labels(cell).into_iter().map(String::from).chain(entries).collect()
        });
        page.table(&caption, &header, rows, self.manifest.axes.len());
    }

    pub(super) fn add_values(&self, page: &mut Page, measures: &[&'static Measure]) {
        page.heading("Values");
        let entry = |cell, agent, measure: &Measure| {
            let line = self.line(cell, agent, measure)?;
            let is_cut =
                measure.name == "rounds" && line.note.contains("a cap ended some episodes");
            Some(
                with_interval(line.mean?, line.low, line.high)
                    + if is_cut { ", cut short" } else { "" },
            )
        };
        self.add_table(
            page,
            "Means, with 95% intervals. Where one is left out, summary.csv says why.",
            measures,
            self.cells(),
            entry,
        );
    }

    pub(super) fn add_differences(
        &self,
        page: &mut Page,
        measures: &[&'static Measure],
        lines: Vec<DifferenceLine>,
    ) {
        let (along, by, _) = self.arrangement();
        let Some(index) = by.or(along) else { return };
        let (axis, name) =
            (&self.manifest.axes[index], Text::from(&*self.manifest.axes[index].name).as_cell());
        let lines: HashMap<_, _> = lines
            .iter()
            .filter(|line| line.axis.0 == name)
            .map(|line| ((line.cell, line.agent.0.clone(), &*line.measure), line))
            .collect();
        let entry = |cell, agent, measure: &Measure| {
            lines
                .get(&(cell, self.agent_cell(cell, agent, measure)?, measure.name))
                .map(|line| with_interval(line.difference, line.low, line.high))
        };
        page.heading("Paired differences");
        let cells = self
            .cells()
            .into_iter()
            .filter(|&cell| self.manifest.position(cell)[index] > 0)
            .collect();
        self.add_table(
            page,
            &format!(
                "Each cell less the one with {} = {}, game by game, with 95% intervals.",
                axis.name, axis.cases[0]
            ),
            measures,
            cells,
            entry,
        );
    }
}
