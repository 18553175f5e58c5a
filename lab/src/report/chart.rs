//! Charts of series with intervals. Series differ in marker and dashes as well as in colour.

use kuva::plot::legend::{LegendEntry, LegendPosition, LegendShape};
use kuva::plot::line::LineStyle;
use kuva::plot::scatter::MarkerShape;
use kuva::plot::{LinePlot, ScatterPlot};
use kuva::render::annotations::ShadedRegion;
use kuva::render::layout::{Layout, TickFormat};
use kuva::render::plots::Plot;
use sinkward_agent::stage::extremes;
use sinkward_numbers::figures::number;
use std::sync::Arc;

/// Okabe and Ito's colours, which people with any common colour blindness can tell apart.
pub(super) const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
pub(super) const MARKERS: [MarkerShape; 4] =
    [MarkerShape::Circle, MarkerShape::Square, MarkerShape::Triangle, MarkerShape::Diamond];
/// A series with more points than this is drawn without markers, and with a band for its interval.
const MAX_MARKED_POINTS: usize = 20;
const MAX_LEGEND_ENTRIES: usize = 16;
const MAX_LABEL_CHARACTERS: usize = 48;

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub interval: Option<(f64, f64)>,
}

impl Point {
    pub fn at(x: f64, y: f64) -> Self {
        Self { x, y, interval: None }
    }

    fn span(&self) -> (f64, f64) {
        self.interval.unwrap_or((self.y, self.y))
    }
}

#[derive(Default)]
pub struct Chart {
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    /// Each with its name.
    pub series: Vec<(String, Vec<Point>)>,
    /// The names of x = 0, 1, 2, …, if x is no quantity. Points are then not joined.
    pub categories: Vec<String>,
    pub is_scatter: bool,
    /// Ranges of x in which a fault was active.
    pub shaded: Vec<(f64, f64)>,
    /// Values that y must span, such as 0 and 1 for shares.
    pub y_spans: Vec<f64>,
}

/// Text as the library will show it unchanged: it reads `$` as the start of a formula.
pub(super) fn literal(text: &str) -> String {
    let kept: String = text
        .chars()
        .take(MAX_LABEL_CHARACTERS)
        // XML allows none of these.
        .map(|c| if c.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&c) { ' ' } else { c })
        .collect();
    kept.replace('$', "\\$") + if text.chars().count() > MAX_LABEL_CHARACTERS { "…" } else { "" }
}

fn tick(value: f64) -> String {
    match value.abs() {
        size if size < 1e-12 => "0".into(),
        1e6..1e12 => format!("{}M", number(value / 1e6)),
        1e4..1e6 => format!("{}k", number(value / 1e3)),
        _ => number(value),
    }
}

/// A range that holds the values with a margin, and is never empty.
pub(super) fn range(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let (low, high) =
        Some(extremes(values)).filter(|(low, high)| low <= high).unwrap_or((0.0, 1.0));
    let margin = if high - low > 1e-3 * high.abs() {
        0.04 * (high - low)
    } else {
        0.05 * high.abs().max(1e-3)
    };
    (low - margin, high + margin)
}

pub(super) fn layout(
    x: (f64, f64),
    y: (f64, f64),
    [title, x_label, y_label]: [&str; 3],
    mut legend: Vec<LegendEntry>,
) -> Layout {
    let mut layout = Layout::new(x, y)
        .with_x_axis_min(x.0)
        .with_x_axis_max(x.1)
        .with_y_axis_min(y.0)
        .with_y_axis_max(y.1);
    layout = layout
        .with_font_family("DejaVu Sans, Verdana, sans-serif")
        .with_title_size(15)
        .with_tick_format(TickFormat::Custom(Arc::new(tick)));
    layout = layout.with_x_label(literal(x_label)).with_y_label(literal(y_label));
    if !title.is_empty() {
        layout = layout.with_title(literal(title));
    }
    legend.truncate(MAX_LEGEND_ENTRIES);
    if legend.is_empty() {
        layout
    } else {
        layout
            .with_legend_entries(legend)
            .with_legend_position(LegendPosition::OutsideRightTop)
            .with_legend_box(false)
    }
}

impl Chart {
    pub fn svg(mut self) -> String {
        let is_drawable = |point: &Point| {
            [point.x, point.y, point.span().0, point.span().1]
                .iter()
                .all(|value| value.abs() < 1e200)
        };
        self.series.iter_mut().for_each(|(_, points)| points.retain(is_drawable));
        let (mut plots, mut legend) = (Vec::new(), Vec::new());
        for (index, (name, points)) in
            self.series.iter().enumerate().filter(|(_, (_, points))| !points.is_empty())
        {
            let (colour, marker) = (COLOURS[index % COLOURS.len()], MARKERS[index % MARKERS.len()]);
            let style =
                [LineStyle::Solid, LineStyle::Dashed, LineStyle::DashDot][index % 3].clone();
            let (is_joined, is_marked) =
                (self.categories.is_empty() && !self.is_scatter, points.len() <= MAX_MARKED_POINTS);
            // Series side by side within a category, so that their intervals do not hide each other.
            let shift = if self.categories.is_empty() {
                0.0
            } else {
                1.0 + 0.6 * ((index as f64 + 0.5) / self.series.len() as f64 - 0.5)
            };
            let data = || points.iter().map(|point| (point.x + shift, point.y));
            let has_intervals = points.iter().any(|point| point.interval.is_some());
            if is_joined {
                let line = LinePlot::new()
                    .with_data(data())
                    .with_color(colour)
                    .with_stroke_width(2.0)
                    .with_line_style(style.clone());
                let (lows, highs): (Vec<_>, Vec<_>) = points.iter().map(Point::span).unzip();
                plots.push(Plot::Line(if has_intervals && !is_marked {
                    line.with_band(lows, highs)
                } else {
                    line
                }));
            }
            if is_marked || !is_joined {
                let dots = ScatterPlot::new()
                    .with_data(data())
                    .with_color(colour)
                    .with_marker(marker)
                    .with_size(4.0);
                let errors =
                    points.iter().map(|point| (point.y - point.span().0, point.span().1 - point.y));
                plots.push(Plot::Scatter(if has_intervals {
                    dots.with_y_err_asymmetric(errors)
                } else {
                    dots
                }));
            }
            let shape = if is_marked || !is_joined {
                LegendShape::Marker(marker)
            } else {
                LegendShape::Line
            };
            legend.extend((!name.is_empty()).then(|| LegendEntry {
                label: literal(name),
                color: colour.into(),
                shape,
                dasharray: style.dasharray(),
            }));
        }
        let points = || self.series.iter().flat_map(|(_, points)| points);
        let y =
            range(points().flat_map(|point| <[f64; 2]>::from(point.span())).chain(self.y_spans));
        let x = if self.categories.is_empty() {
            range(points().map(|point| point.x))
        } else {
            (0.5, self.categories.len() as f64 + 0.5)
        };
        if !self.shaded.is_empty() {
            legend.push(LegendEntry {
                label: "fault active".into(),
                color: "#d9d9d9".into(),
                shape: LegendShape::Rect,
                dasharray: None,
            });
        }
        let mut layout = layout(x, y, [&self.title, &self.x_label, &self.y_label], legend);
        if !self.categories.is_empty() {
            layout = layout
                .with_x_categories(self.categories.iter().map(|name| literal(name)).collect())
                .with_x_tick_rotate(-30.0);
        }
        let shade = |(from, to): (f64, f64)| {
            ShadedRegion::vertical(from.max(x.0), to.min(x.1))
                .with_color("#000000")
                .with_opacity(0.13)
        };
        kuva::render_to_svg(
            plots,
            self.shaded.into_iter().map(shade).fold(layout, Layout::with_shaded_region),
        )
    }
}
