//! A field as a chart: sensors filled by their charge, sinks, and routes weighted by traffic.

use super::chart::{COLOURS, MARKERS, layout, literal, range};
use kuva::plot::legend::{LegendEntry, LegendShape};
use kuva::plot::scatter::MarkerShape;
use kuva::plot::{LinePlot, ScatterPlot};
use kuva::render::plots::Plot;
use sinkward_coordinator::medium::Picture;

/// More than this would make the page heavy and show nothing more: the busiest hops are kept.
const MAX_HOPS: usize = 3000;
const MAX_SENSORS: usize = 5000;

pub(super) fn svg(picture: &Picture, names: &[&str]) -> String {
    let at = |node: u32| {
        picture.nodes.get(node as usize).map(|node| (f64::from(node.x), f64::from(node.y)))
    };
    let colour = |agent: usize| COLOURS[agent % COLOURS.len()];
    let mut hops: Vec<_> = picture.hops.iter().collect();
    hops.sort_by(|one, other| other.packets.total_cmp(&one.packets));
    hops.truncate(MAX_HOPS);
    let busiest = hops.first().map_or(1.0, |hop| hop.packets);
    let routes = hops.iter().filter_map(|hop| {
        let line = LinePlot::new()
            .with_data([at(hop.from)?, at(hop.to)?])
            .with_color(colour(hop.agent.into()));
        Some(Plot::Line(line.with_stroke_width(0.4 + 3.5 * f64::from(hop.packets / busiest))))
    });
    let mut plots: Vec<Plot> = routes.collect();

    let size = (70.0 / (picture.nodes.len() as f64).sqrt()).clamp(1.2, 6.5);
    let dots = |places: Vec<(f64, f64)>, marker, colour: &str, size| {
        ScatterPlot::new().with_data(places).with_marker(marker).with_color(colour).with_size(size)
    };
    let entry = |label: &str, colour: &str, marker| LegendEntry {
        label: literal(label),
        color: colour.into(),
        shape: LegendShape::Marker(marker),
        dasharray: None,
    };
    let mut legend = Vec::new();
    for (agent, name) in names.iter().enumerate() {
        let all = picture.nodes.iter().step_by(picture.nodes.len().div_ceil(MAX_SENSORS).max(1));
        let own: Vec<_> = all.filter(|node| node.agent == Some(agent as u16)).collect();
        let (places, marker) = (
            || own.iter().map(|node| (node.x.into(), node.y.into())).collect(),
            MARKERS[agent % (MARKERS.len() - 1)],
        );
        let filled =
            own.iter().map(|node| 0.75 * size * f64::from(node.charge.clamp(0.0, 1.0)).sqrt());
        let layers = [
            dots(places(), marker, colour(agent), size),
            dots(places(), marker, "#ffffff", 0.75 * size),
            dots(places(), marker, colour(agent), size).with_sizes(filled),
        ];
        plots.extend(layers.map(Plot::Scatter));
        legend.push(entry(name, colour(agent), marker));
    }
    let sinks = picture
        .nodes
        .iter()
        .filter(|node| node.agent.is_none())
        .map(|node| (node.x.into(), node.y.into()))
        .collect();
    plots.push(Plot::Scatter(dots(sinks, MarkerShape::Diamond, "#000000", 8.0)));
    legend.push(entry("sink", "#000000", MarkerShape::Diamond));
    let drops: Vec<_> =
        hops.iter().filter(|hop| hop.dropped >= 0.5).filter_map(|hop| at(hop.to)).collect();
    if !drops.is_empty() {
        plots.push(Plot::Scatter(dots(drops, MarkerShape::Cross, "#000000", size + 1.0)));
        legend.push(entry("drops", "#000000", MarkerShape::Cross));
    }

    let finite = |value: f32| Some(f64::from(value)).filter(|value| value.is_finite());
    let (x, y) = (
        range(picture.nodes.iter().filter_map(|node| finite(node.x))),
        range(picture.nodes.iter().filter_map(|node| finite(node.y))),
    );
    let labels = if picture.has_positions {
        ["", "x (m)", "y (m)"]
    } else {
        ["", "the trace has no positions", ""]
    };
    kuva::render_to_svg(
        plots,
        layout(x, y, labels, legend).with_show_grid(false).with_equal_aspect(),
    )
}
