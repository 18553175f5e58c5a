//! The report of a sweep.

use super::chart::{Chart, Point};
use super::page::{Figure, Page};
use crate::study::{
    CURVES, CurveLine, DIFFERENCES, DifferenceLine, GAMES, MEASURES, Manifest, Measure, SUMMARY,
    SummaryLine,
};
use anyhow::Result;
use sinkward_base::bad_input;
use sinkward_base::figures::number;
use sinkward_base::sheet::{self, Text};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

const USUAL_MEASURES: [&str; 7] = [
    "cooperative",
    "surplus_captured",
    "utility",
    "discounted_payoff",
    "rounds",
    "delivery_ratio",
    "fairness",
];
/// Bounds on a page. The CSV files have the rest.
const MAX_PANELS: usize = 12;
const MAX_ROWS: usize = 400;

struct Sweep {
    manifest: Manifest,
    /// By cell, agent and measure.
    summary: HashMap<(usize, String, String), SummaryLine>,
}

/// Cells that share their cases on some axes, and those cases in words.
type Group = (String, Vec<usize>);

fn with_interval(mean: f64, low: Option<f64>, high: Option<f64>) -> String {
    let short = |value: f64| number(format!("{value:.2e}").parse().unwrap_or(value));
    low.zip(high).map_or(number(mean), |(low, high)| {
        format!("{} ({} to {})", short(mean), short(low), short(high))
    })
}

pub(super) fn page(folder: &Path) -> Result<Page> {
    if !folder.join(SUMMARY).exists() {
        return Err(bad_input!(
            "the sweep in {} is not complete; run the same `sinkward sweep` again, or `sinkward merge` its shards",
            folder.display()
        ));
    }
    let lines: Vec<SummaryLine> = sheet::read(&folder.join(SUMMARY))?;
    let summary = lines
        .into_iter()
        .map(|line| ((line.cell, line.agent.0.clone(), line.measure.clone()), line))
        .collect();
    let sweep = Sweep { manifest: Manifest::read(folder)?, summary };
    let (mut page, measures) = (Page::new(&sweep.manifest.title), sweep.measures());
    page.text(&sweep.manifest.about);
    page.text(&sweep.method());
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
    page.links([GAMES, SUMMARY, DIFFERENCES, CURVES].map(|file| (file.into(), file.into())));
    Ok(page)
}

impl Sweep {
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
        known.filter(|measure| self.summary.keys().any(|key| key.2 == measure.name)).collect()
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
        format!(
            "Cells: {}. Games a cell: {}. Game k has the same seed in every cell, so differences are paired. Bars and bands are 95% intervals. What varied between games: {}.",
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

    fn figures(&self, measure: &Measure) -> Vec<Figure> {
        let (along, by, panels) = self.arrangement();
        let axis = along.map(|axis| &self.manifest.axes[axis]);
        let x = |cell| along.map_or(0, |axis| self.manifest.position(cell)[axis]);
        let point = |cell: usize, agent: usize| {
            let line = self.line(cell, agent, measure)?;
            let x = axis
                .and_then(|axis| axis.numbers.as_ref())
                .map_or(x(cell) as f64, |numbers| numbers[x(cell)]);
            Some(Point { x, y: line.mean, interval: line.low.zip(line.high) })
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

    fn scatter(&self, measure: &Measure) -> Figure {
        let (along, by, _) = self.arrangement();
        let point = |cell| {
            Some(Point::at(self.line(cell, 0, measure)?.mean, self.line(cell, 1, measure)?.mean))
        };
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
    fn add_curves(&self, page: &mut Page, lines: &[CurveLine]) {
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

    /// For two agents: each learner's utility against each other, wherever axes change the learners.
    fn add_matches(&self, page: &mut Page) {
        let (cells, Some(utility)) =
            (&self.manifest.cells, MEASURES.iter().find(|measure| measure.name == "utility"))
        else {
            return;
        };
        let changes = |axis: usize, seat: usize| {
            let first = |cell: usize| {
                cell - self.manifest.position(cell)[axis] * self.manifest.stride(axis)
            };
            (0..cells.len())
                .any(|cell| cells[cell].learners[seat] != cells[first(cell)].learners[seat])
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
            for (cell, seat) in group.into_iter().flat_map(|cell| [(cell, 0), (cell, 1)]) {
                let (own, other) = (&cells[cell].learners[seat], &cells[cell].learners[1 - seat]);
                learners.extend((!learners.contains(&own)).then_some(own));
                results
                    .entry((own, other))
                    .or_default()
                    .extend(self.line(cell, seat, utility).map(|line| line.mean));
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

    fn add_values(&self, page: &mut Page, measures: &[&'static Measure]) {
        page.heading("Values");
        let entry = |cell, agent, measure: &Measure| {
            self.line(cell, agent, measure)
                .map(|line| with_interval(line.mean, line.low, line.high))
        };
        self.add_table(page, "Means, with 95% intervals.", measures, self.cells(), entry);
    }

    fn add_differences(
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
