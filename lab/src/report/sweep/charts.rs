//! A sweep's charts.

use super::{MAX_PANELS, Sweep};
use crate::report::chart::{Chart, Point};
use crate::report::page::{Figure, Page};
use crate::study::{CurveLine, Measure};
use sinkward_storage::sheet::Text;

impl Sweep {
    pub(super) fn figures(&self, measure: &Measure) -> Vec<Figure> {
        let (along, by, panels) = self.arrangement();
        let axis = along.map(|axis| &self.manifest.axes[axis]);
        let x = |cell| along.map_or(0, |axis| self.manifest.position(cell)[axis]);
        let point = |cell: usize, agent: usize| {
            let line = self.line(cell, agent, measure)?;
            let x = axis
                .and_then(|axis| axis.numbers.as_ref())
                .map_or(x(cell) as f64, |numbers| numbers[x(cell)]);
            Some(Point { x, y: line.mean?, interval: line.low.zip(line.high) })
        };
        let panels = self
            .group(&self.cells(), &panels)
            .into_iter()
            .flat_map(|panel| self.agents(measure).map(move |agent| (panel.clone(), agent)));
        let figures = panels.take(MAX_PANELS).map(|((name, cells), agent)| {
            let whose = measure
                .is_per_agent
                .then(|| format!("agent {}", self.manifest.cells[0].agents[agent]));
            let title = [Some(name).filter(|name| !name.is_empty()), whose]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(", ");
            let series = self.group(&cells, by.as_slice()).into_iter().map(|(name, cells)| {
                let mut points: Vec<_> =
                    cells.into_iter().filter_map(|cell| point(cell, agent)).collect();
                points.sort_by(|one, other| one.x.total_cmp(&other.x));
                (name, points)
            });
            let caption = if title.is_empty() {
                format!("{}.", measure.label)
            } else {
                format!("{}: {title}.", measure.label)
            };
            let chart = Chart {
                title,
                x_label: axis.map(|axis| axis.label.clone()).unwrap_or_default(),
                y_label: measure.label.into(),
                series: series.collect(),
                categories: axis.map_or(vec![String::new()], |axis| {
                    if axis.numbers.is_some() { Vec::new() } else { axis.cases.clone() }
                }),
                y_spans: if measure.label.contains("share") { vec![0.0, 1.0] } else { Vec::new() },
                ..Chart::default()
            };
            Figure { name: measure.name.into(), caption, svg: chart.svg() }
        });
        figures.collect()
    }

    pub(super) fn scatter(&self, measure: &Measure) -> Figure {
        let (along, by, _) = self.arrangement();
        let point =
            |cell| Some(Point::at(self.mean(cell, 0, measure)?, self.mean(cell, 1, measure)?));
        let series = self
            .group(&self.cells(), by.or(along).as_slice())
            .into_iter()
            .map(|(name, cells)| (name, cells.into_iter().filter_map(point).collect()));
        let [x_label, y_label] = [0, 1]
            .map(|agent| format!("{}: {}", self.manifest.cells[0].agents[agent], measure.label));
        let svg = Chart {
            x_label,
            y_label,
            series: series.collect(),
            is_scatter: true,
            ..Chart::default()
        }
        .svg();
        Figure {
            name: "scatter".into(),
            caption: format!("{}, a point for each cell.", measure.label),
            svg,
        }
    }

    /// The first agent's learning, for the first and the last case along x.
    pub(super) fn add_curves(&self, page: &mut Page, lines: &[CurveLine]) {
        let (along, by, mut panels) = self.arrangement();
        panels.extend(by.and(along));
        let is_shown = |&cell: &usize| {
            by.and(along).is_none_or(|axis| {
                [0, self.manifest.axes[axis].cases.len() - 1]
                    .contains(&self.manifest.position(cell)[axis])
            })
        };
        let cells: Vec<usize> = self.cells().into_iter().filter(is_shown).collect();
        let mut figures = Vec::new();
        for (measure, y_label) in
            [("utility", "Utility (reward units)"), ("q_error_percent", "Q error rate (%)")]
        {
            let curve = |cell: usize| {
                let agent = Text::from(&*self.manifest.cells[cell].agents[0]).as_cell();
                let own = lines.iter().filter(|line| {
                    line.cell == cell && line.measure == measure && line.agent.0 == agent
                });
                let points: Vec<_> = own
                    .map(|line| Point {
                        x: line.episode.into(),
                        y: line.mean,
                        interval: line.low.zip(line.high),
                    })
                    .collect();
                if points.len() > 1 { points } else { Vec::new() }
            };
            for (title, cells) in self.group(&cells, &panels).into_iter().take(MAX_PANELS / 3) {
                let series: Vec<_> = self
                    .group(&cells, by.or(along).as_slice())
                    .into_iter()
                    .map(|(name, cells)| (name, curve(cells[0])))
                    .collect();
                if series.iter().any(|(_, points)| !points.is_empty()) {
                    let caption = format!("{y_label} of the first agent, by episode. {title}");
                    let chart = Chart {
                        title,
                        x_label: "Episode (lifetimes played before)".into(),
                        y_label: y_label.into(),
                        series,
                        ..Chart::default()
                    };
                    figures.push(Figure {
                        name: format!("learning_{measure}"),
                        caption,
                        svg: chart.svg(),
                    });
                }
            }
        }
        if !figures.is_empty() {
            page.heading("Learning");
            page.figures(figures);
        }
    }
}
