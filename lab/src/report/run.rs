//! The report of one run.

use super::chart::{Chart, Point};
use super::page::{Figure, Page};
use anyhow::Result;
use sinkward_agent::{CURVE_FILE, OwnCurveRow};
use sinkward_coordinator::run::{AgentSummary, Results, Summary, folder};
use sinkward_coordinator::world::{CurveRow, GameView, Timeline};
use sinkward_numbers::curve::Moments;
use sinkward_numbers::figures::{number, percent};
use sinkward_settings::bad_input;
use sinkward_setup::agent_folder;
use sinkward_storage::sheet;
use std::path::Path;

/// Agents that get a chart of their own actions.
const MAX_ACTION_CHARTS: usize = 8;
/// A chart of actions averages over enough rounds to have at most this many points.
const MAX_ACTION_POINTS: usize = 64;

pub(super) fn page(folder: &Path) -> Result<Page> {
    let summary = Summary::read(folder)?;
    let results = summary.results.as_ref().ok_or_else(|| {
        bad_input!("the run in {} is not complete; `sinkward resume` it first", folder.display())
    })?;
    let name =
        std::path::absolute(folder)?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut page = Page::new(&format!("Run {name}"));
    overview(&mut page, &summary, results);

    let path = folder.join(folder::VIEW);
    let view: GameView = serde_json::from_str(&sinkward_settings::read_text(&path, 1 << 30)?)
        .map_err(|error| bad_input!("{} is damaged: {error}", path.display()))?;
    page.heading(&format!("Game {}, episode {}", view.game, view.episode));
    page.figures(first_game(&view, &results.agents));
    if summary.episodes > 1 {
        page.heading("Learning");
        page.figures(learning(folder, &results.agents, summary.games)?);
    }
    Ok(page)
}

fn overview(page: &mut Page, summary: &Summary, results: &Results) {
    let (heading, length) = results.length();
    page.text(&format!(
        "Games: {}. Episodes a game: {}. Figures are means over the games in the last episode. {heading}: {length}. \
         Outcomes: {} cooperative, {} defective, {} other. Digest {}.",
        summary.games, summary.episodes, percent(results.cooperative), percent(results.defective), percent(results.other),
        summary.digest.as_deref().unwrap_or_default(),
    ));
    results.cuts().iter().for_each(|cut| page.text(cut));
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "–".into());
    let header = [
        "Agent",
        "Learner",
        "Utility",
        "If all defect",
        "Discounted",
        "Delivery",
        "Energy (J)",
        "Sensors",
        "Reach alone",
        "Together",
    ];
    let rows = results.agents.iter().map(|agent| {
        let figures =
            [Some(agent.utility), agent.all_defect_utility, Some(agent.discounted_payoff)]
                .map(|value| or_dash(value.map(number)));
        let counts = [agent.energy_j, agent.sensors, agent.reach_alone, agent.reach_together]
            .map(|value| or_dash(value.map(number)));
        [
            &[agent.name.clone(), agent.learner.clone()][..],
            &figures,
            &[or_dash(agent.delivery_ratio.map(percent))],
            &counts,
        ]
        .concat()
    });
    page.table("", &header.map(String::from), rows, 2);
    if !results.faults.is_empty() {
        let rows = results.faults.iter().map(|fault| {
            vec![
                fault.fault.clone(),
                if fault.took_effect { "yes" } else { "never" }.into(),
                number(fault.active_rounds as f64),
            ]
        });
        page.table("", &["Fault", "Took effect", "Rounds active"].map(String::from), rows, 2);
    }
}

/// The ranges of rounds in which a fault was active.
fn faulty_ranges(timeline: &Timeline) -> Vec<(f64, f64)> {
    let mut ranges: Vec<(f64, f64)> = Vec::new();
    for span in timeline.spans.iter().filter(|span| span.faulty_rounds > 0) {
        let (from, to) =
            (f64::from(span.first_round), f64::from(span.first_round) + f64::from(span.rounds));
        match ranges.last_mut().filter(|last| last.1 == from) {
            Some(last) => last.1 = to,
            None => ranges.push((from, to)),
        }
    }
    ranges
}

fn first_game(view: &GameView, agents: &[AgentSummary]) -> Vec<Figure> {
    let (spans, names): (_, Vec<&str>) =
        (&view.timeline.spans, agents.iter().map(|agent| &*agent.name).collect());
    let figure = |name: &str, caption: &str, title: &str, y_label: &str, series, y_spans| {
        let chart = Chart {
            title: title.into(),
            x_label: "Time (rounds)".into(),
            y_label: y_label.into(),
            series,
            shaded: faulty_ranges(&view.timeline),
            y_spans,
            ..Chart::default()
        };
        Figure { name: name.into(), caption: caption.into(), svg: chart.svg() }
    };
    let over_time = |value: &dyn Fn(&sinkward_coordinator::world::AgentSpan) -> Option<f64>| {
        let series = |agent: usize| {
            spans
                .iter()
                .filter_map(|span| {
                    Some(Point::at(
                        f64::from(span.first_round) + f64::from(span.rounds),
                        value(span.agents.get(agent)?)?,
                    ))
                })
                .collect()
        };
        names.iter().enumerate().map(|(agent, name)| (name.to_string(), series(agent))).collect()
    };
    let mut figures = Vec::new();
    if let Some(picture) = &view.picture {
        let caption = "The field at the end. Markers are filled by the charge left; lines are the last round's routes, thicker with more packets.";
        figures.push(Figure {
            name: "field".into(),
            caption: caption.into(),
            svg: super::field::svg(picture, &names),
        });
        figures.push(figure(
            "battery",
            "Each domain's lowest battery.",
            "",
            "Charge (share of capacity)",
            over_time(&|agent| agent.charge),
            vec![0.0, 1.0],
        ));
    }
    for (index, agent) in agents.iter().enumerate().take(MAX_ACTION_CHARTS) {
        let share = |action: usize| {
            let groups =
                spans.chunks(spans.len().div_ceil(MAX_ACTION_POINTS).max(1)).map(|group| {
                    let rounds: f64 = group.iter().map(|span| f64::from(span.rounds)).sum();
                    let played: f64 = group
                        .iter()
                        .filter_map(|span| span.agents.get(index)?.actions.get(action))
                        .map(|&rounds| f64::from(rounds))
                        .sum();
                    Point::at(f64::from(group[0].first_round) + rounds / 2.0, played / rounds)
                });
            Some(groups.collect::<Vec<_>>())
                .filter(|points| points.iter().any(|point| point.y > 0.0))
                .unwrap_or_default()
        };
        let series = agent
            .actions
            .iter()
            .enumerate()
            .map(|(action, (name, _))| (name.clone(), share(action)))
            .collect();
        let title = format!("{} ({})", agent.name, agent.learner);
        figures.push(figure(
            "actions",
            &format!("What {} played.", agent.name),
            &title,
            "Action played (share of rounds)",
            series,
            vec![0.0, 1.0],
        ));
    }
    figures.push(figure(
        "utility",
        "Each agent's utility so far.",
        "",
        "Utility (reward units)",
        over_time(&|agent| Some(agent.utility)),
        vec![0.0],
    ));
    figures
}

fn learning(folder: &Path, agents: &[AgentSummary], games: u32) -> Result<Vec<Figure>> {
    let point = |episode: u32, moments: Moments| {
        Some(Point {
            x: episode.into(),
            y: moments.mean()?,
            interval: crate::study::curve_interval(moments, games, agents[0].sensors.is_some()),
        })
    };
    let rows: Vec<CurveRow> = sheet::read(&folder.join(folder::CURVE))?;
    let (mut utilities, mut errors) = (Vec::new(), Vec::new());
    for (index, agent) in agents.iter().enumerate() {
        let own = rows.iter().skip(index).step_by(agents.len());
        utilities.push((
            agent.name.clone(),
            own.filter_map(|row| {
                point(row.episode, Moments::from_summary(row.samples, row.utility, row.utility_sd))
            })
            .collect(),
        ));
        // A deployed agent keeps this on its own machine.
        let own: Vec<OwnCurveRow> =
            sheet::read(&agent_folder(folder, &agent.name).join(CURVE_FILE)).unwrap_or_default();
        let own = own.iter().filter_map(|row| {
            point(
                row.episode,
                Moments::from_summary(row.samples, row.q_error_percent, row.q_error_sd),
            )
        });
        errors.push((agent.name.clone(), own.collect::<Vec<_>>()));
    }
    let figure = |name: &str, caption: &str, y_label: &str, series| {
        let chart = Chart {
            x_label: "Episode (lifetimes played before)".into(),
            y_label: y_label.into(),
            series,
            y_spans: vec![0.0],
            ..Chart::default()
        };
        Figure { name: name.into(), caption: caption.into(), svg: chart.svg() }
    };
    let mut figures = vec![figure(
        "learning",
        "Mean utility by episode, with 95% intervals over the games.",
        "Utility (reward units)",
        utilities,
    )];
    if errors.iter().any(|(_, points)| !points.is_empty()) {
        figures.push(figure(
            "q-error",
            "How much one update changes a Q-table.",
            "Q error rate (%)",
            errors,
        ));
    }
    Ok(figures)
}
