//! Movement files: ns-2's, Cooja's positions.dat, and BonnMotion's own.

use super::layout::MAX_SENSORS;
use super::rows::{Row, Rows};
use super::units::{self, Units};
use super::{Reading, Source, foreign};
use crate::medium::{MAX_COORDINATE, Point, squared_distance};
use anyhow::Result;
use std::collections::BTreeMap;

pub const MAX_BYTES: u64 = 256 << 20;

/// A straight stretch at constant speed.
#[derive(Clone, Copy, Debug)]
pub struct Leg {
    pub from: Point,
    pub to: Point,
    /// Seconds.
    pub start: f64,
    pub duration: f64,
}

impl Leg {
    pub fn standing(at: Point) -> Self {
        Self { from: at, to: at, start: 0.0, duration: 0.0 }
    }

    /// The leg from where this one is at `start` towards `(x, y)`, at the same height.
    pub fn turn(&self, start: f64, [x, y]: [f64; 2], speed: f64) -> Self {
        self.towards(start, [x, y, self.position(start)[2]], speed)
    }

    fn towards(&self, start: f64, to: Point, speed: f64) -> Self {
        let from = self.position(start);
        let to = if speed > 0.0 { to } else { from };
        let length = squared_distance(from, to).sqrt();
        Self { from, to, start, duration: if length > 0.0 { length / speed } else { 0.0 } }
    }

    #[inline]
    pub fn position(&self, seconds: f64) -> Point {
        if seconds >= self.start + self.duration {
            return self.to;
        }
        let share = ((seconds - self.start) / self.duration).max(0.0);
        std::array::from_fn(|axis| self.from[axis] + share * (self.to[axis] - self.from[axis]))
    }
}

/// One node's legs in order of time. It stays where the last one ends.
pub struct Track {
    pub id: String,
    legs: Vec<Leg>,
}

impl Track {
    /// When it last changes its course.
    pub fn last_start(&self) -> f64 {
        self.legs.last().map_or(0.0, |leg| leg.start)
    }

    /// When it comes to rest for good.
    pub fn end(&self) -> f64 {
        self.legs.last().map_or(0.0, |leg| leg.start + leg.duration)
    }

    /// Every point at which it begins a leg, and where it ends.
    pub fn corners(&self) -> impl Iterator<Item = Point> {
        self.legs.iter().map(|leg| leg.from).chain(self.legs.last().map(|leg| leg.to))
    }

    pub fn position(&self, seconds: f64) -> Point {
        self.legs[self.legs.partition_point(|leg| leg.start <= seconds).max(1) - 1]
            .position(seconds)
    }
}

/// Every node's track, in the order of their numbers.
pub struct Tracks {
    pub tracks: Vec<Track>,
    pub reading: Reading,
}

/// What a node does at some time.
enum Move {
    /// Sets off in a straight line. Without a z it keeps its height.
    Towards { to: [Option<f64>; 3], speed: f64 },
    /// Is at once at these coordinates, keeps the others, and stands there.
    Jump([Option<f64>; 3]),
}

#[derive(Default)]
struct Node {
    first_line: usize,
    start: [Option<f64>; 3],
    moves: Vec<(f64, Move)>,
}

#[derive(Default)]
struct Nodes(BTreeMap<u64, Node>);

impl Nodes {
    fn get(&mut self, number: u64, line: usize) -> Result<&mut Node, String> {
        if self.0.len() == MAX_SENSORS && !self.0.contains_key(&number) {
            return Err(format!("this is past the limit of {MAX_SENSORS} nodes"));
        }
        Ok(self.0.entry(number).or_insert_with(|| Node { first_line: line, ..Node::default() }))
    }
}

impl Node {
    /// None if it has no start.
    fn track(mut self, id: String) -> Option<Track> {
        let mut legs =
            vec![Leg::standing([self.start[0]?, self.start[1]?, self.start[2].unwrap_or(0.0)])];
        self.moves.sort_by(|one, other| one.0.total_cmp(&other.0));
        for (seconds, step) in self.moves {
            let last = legs[legs.len() - 1];
            let filled = |given: [Option<f64>; 3]| {
                std::array::from_fn(|axis| given[axis].unwrap_or(last.position(seconds)[axis]))
            };
            legs.push(match step {
                Move::Towards { to, speed } => last.towards(seconds, filled(to), speed),
                Move::Jump(to) => Leg { start: seconds, ..Leg::standing(filled(to)) },
            });
        }
        Some(Track { id, legs })
    }
}

/// `layout` has the ids and places of a layout's nodes, if there is one. Only Cooja's format can go
/// with a layout: its node numbers then count the layout's rows from 0.
pub fn read(mut source: Source, layout: &[(String, Point)]) -> Result<Tracks> {
    let (start, mut nodes) = (source.start()?, Nodes::default());
    let format = if start.contains("$node_(") || start.contains("$god_") {
        read_ns2(&mut source, &mut nodes)?;
        "ns-2"
    } else if let Some(format) =
        foreign::text(&start).or(start.starts_with(['{', '[']).then_some("JSON"))
    {
        return Err(source.foreign(format, "convert it to the format of ns-2, Cooja or BonnMotion"));
    } else {
        let mut rows = Rows::new(source, |row| cooja_columns(row).is_some())?;
        let header = rows.take_header(|row| !row.is_comment && cooja_columns(row).is_some());
        let is_cooja = header.is_some()
            || (!start.starts_with("#3D") && rows.data().any(|row| [4, 5].contains(&row.len())));
        match is_cooja {
            true => read_cooja(&mut rows, header.as_ref(), &mut nodes)?,
            false => read_bonnmotion(
                &mut rows,
                if start.starts_with("#3D") { 3 } else { 2 },
                &mut nodes,
            )?,
        }
        source = rows.source;
        if is_cooja { "Cooja's positions.dat" } else { "BonnMotion" }
    };
    if nodes.0.is_empty() {
        return Err(
            source.error(0, "it has no nodes; each needs lines such as `$node_(0) set X_ 1.5`")
        );
    }
    if !layout.is_empty() {
        if !format.starts_with("Cooja") {
            return Err(
                source.error(0, "this movement file gives the positions; remove field.layout")
            );
        }
        place_in_layout(&mut nodes, layout, &source)?;
    }
    let tracks = nodes.0.into_iter().map(|(number, node)| {
        let (line, id) = (node.first_line, layout.get(number as usize).map_or(number.to_string(), |node| node.0.clone()));
        node.track(id).ok_or_else(|| source.error(line, format_args!("node {number} is unknown: it has no start; add `$node_({number}) set X_` and `Y_`")))
    });
    Ok(Tracks { tracks: tracks.collect::<Result<_>>()?, reading: Reading::of(format) })
}

fn place_in_layout(nodes: &mut Nodes, layout: &[(String, Point)], source: &Source) -> Result<()> {
    if let Some((number, node)) = nodes.0.range(layout.len() as u64..).next() {
        let message = format!(
            "there is no node {number}; the numbers count the layout's nodes from 0 to {}",
            layout.len() - 1
        );
        return Err(source.error(node.first_line, message));
    }
    for (number, (_, position)) in (0..).zip(layout) {
        nodes.0.entry(number).or_default().start = position.map(Some);
    }
    Ok(())
}

fn within_limits(value: Option<f64>, word: &str, lowest: f64) -> Result<f64, String> {
    let value = value.filter(|value| (lowest..=MAX_COORDINATE).contains(value));
    value.ok_or_else(|| format!("{word:?} is not a number from {lowest} to {MAX_COORDINATE}"))
}

fn read_ns2(source: &mut Source, nodes: &mut Nodes) -> Result<()> {
    let mut text = String::new();
    while let Some(line) = source.next_line(&mut text)? {
        let command = text.split('#').next().unwrap_or_default();
        let words: Vec<&str> = command
            .split([' ', '\t', '"', ';', '{', '}'])
            .filter(|word| !word.is_empty())
            .collect();
        if !words.is_empty() && !words.contains(&"$god_") {
            obey(&words, line, nodes).map_err(|message| source.error(line, message))?;
        }
    }
    Ok(())
}

fn obey(words: &[&str], line: usize, nodes: &mut Nodes) -> Result<(), String> {
    let unknown = || {
        "this is not `$node_(N) set X_ V` or `$ns_ at T \"$node_(N) setdest X Y SPEED\"`".to_owned()
    };
    let value = |word: &str, lowest: f64| within_limits(word.parse().ok(), word, lowest);
    let (seconds, command) = match words {
        ["$ns_" | "$ns", "at", seconds, command @ ..] => (Some(value(seconds, 0.0)?), command),
        command => (None, command),
    };
    let number = command
        .first()
        .and_then(|word| word.strip_prefix("$node_(")?.strip_suffix(')')?.parse().ok());
    let (node, mut to) = (nodes.get(number.ok_or_else(unknown)?, line)?, [None; 3]);
    match (seconds, &command[1..]) {
        (_, ["set", axis, coordinate]) => {
            let axis =
                ["X_", "Y_", "Z_"].iter().position(|name| name == axis).ok_or_else(unknown)?;
            to[axis] = Some(value(coordinate, -MAX_COORDINATE)?);
            if seconds.is_none() || (seconds == Some(0.0) && node.start[axis].is_none()) {
                node.start[axis] = to[axis];
            } else {
                node.moves.extend(seconds.map(|seconds| (seconds, Move::Jump(to))));
            }
        }
        (Some(seconds), ["setdest", coordinates @ .., speed])
            if [2, 3].contains(&coordinates.len()) =>
        {
            for (to, coordinate) in to.iter_mut().zip(coordinates) {
                *to = Some(value(coordinate, -MAX_COORDINATE)?);
            }
            node.moves.push((seconds, Move::Towards { to, speed: value(speed, 0.0)? }));
        }
        _ => return Err(unknown()),
    }
    Ok(())
}

fn value_in(row: &Row, column: usize, unit: f64, lowest: f64) -> Result<f64, String> {
    within_limits(
        super::rows::number(row.cell(column)).map(|value| value * unit),
        row.cell(column),
        lowest,
    )
}

/// The columns of the node, the time, x and y.
fn cooja_columns(header: &Row) -> Option<[usize; 4]> {
    let node = header.column(&["node", "mote", "id", "index"])?;
    Some([
        node,
        header.column(&["time", "seconds", "t"])?,
        header.column(&["x"])?,
        header.column(&["y"])?,
    ])
}

/// Rows of a node's number, a time and a position, to which the node jumps. It starts at its first.
fn read_cooja(rows: &mut Rows, header: Option<&Row>, nodes: &mut Nodes) -> Result<()> {
    let width = rows.data().map(Row::len).next().unwrap_or(0).clamp(4, 5);
    let header =
        header.cloned().unwrap_or_else(|| Row::of(0, &["node", "time", "x", "y", "z"][..width]));
    let [number, time, x, y] = cooja_columns(&header).unwrap_or_default();
    let unit = |units: Units, column: usize| {
        units
            .of(header.cell(column))
            .map(|unit| unit.unwrap_or(1.0))
            .map_err(|refusal| rows.source.error(header.line, refusal))
    };
    let axes = [Some(x), Some(y), header.column(&["z"])].into_iter().flatten();
    let axes: Vec<(usize, f64)> =
        axes.map(|column| Ok((column, unit(units::LENGTH, column)?))).collect::<Result<_>>()?;
    let (time_unit, mut row) = (unit(units::TIME, time)?, Row::default());
    while rows.next(&mut row)? {
        rows.check_width(&row, header.len())?;
        let mut add = || {
            let number = row.id(number).parse().map_err(|_| {
                format!(
                    "{:?} is not a node's number; write rows of node, seconds, x and y",
                    row.cell(number)
                )
            })?;
            let mut to = [None; 3];
            for (to, &(column, unit)) in to.iter_mut().zip(&axes) {
                *to = Some(value_in(&row, column, unit, -MAX_COORDINATE)?);
            }
            nodes
                .get(number, row.line)?
                .moves
                .push((value_in(&row, time, time_unit, 0.0)?, Move::Jump(to)));
            Ok(())
        };
        add().map_err(|message: String| rows.source.error(row.line, message))?;
    }
    for node in nodes.0.values_mut() {
        if let Some((_, Move::Jump(first))) =
            node.moves.iter().min_by(|one, other| one.0.total_cmp(&other.0))
        {
            node.start = *first;
        }
    }
    Ok(())
}

/// A line for each node, of waypoints: a time and a position, which it reaches in a straight line.
fn read_bonnmotion(rows: &mut Rows, dimensions: usize, nodes: &mut Nodes) -> Result<()> {
    let mut row = Row::default();
    while rows.next(&mut row)? {
        let mut add = || {
            if row.numbers() < row.len() || !row.len().is_multiple_of(1 + dimensions) {
                return Err(
                    "this is not a line of an ns-2, Cooja or BonnMotion movement file".into()
                );
            }
            let (node, mut last) =
                (nodes.get(nodes.0.len() as u64, row.line)?, None::<(f64, Point)>);
            for first in (0..row.len()).step_by(1 + dimensions) {
                let (seconds, mut to) =
                    (value_in(&row, first, 1.0, last.map_or(0.0, |last| last.0))?, [0.0; 3]);
                for (axis, to) in to.iter_mut().enumerate().take(dimensions) {
                    *to = value_in(&row, first + 1 + axis, 1.0, -MAX_COORDINATE)?;
                }
                match last.replace((seconds, to)) {
                    None => node.start = to.map(Some),
                    Some((since, from)) => {
                        let speed = squared_distance(from, to).sqrt() / (seconds - since);
                        let to = to.map(Some);
                        node.moves.push((
                            since,
                            if speed.is_finite() {
                                Move::Towards { to, speed }
                            } else {
                                Move::Jump(to)
                            },
                        ));
                    }
                }
            }
            Ok(())
        };
        add().map_err(|message: String| rows.source.error(row.line, message))?;
    }
    Ok(())
}
