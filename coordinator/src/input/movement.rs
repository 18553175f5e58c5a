//! ns-2 movement files, as BonnMotion and `setdest` write them.

use super::Source;
use super::layout::MAX_SENSORS;
use crate::medium::{MAX_COORDINATE, Point};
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

    /// The leg from where this one is at `start` towards `(x, y)`.
    pub fn turn(&self, start: f64, [x, y]: [f64; 2], speed: f64) -> Self {
        let from = self.position(start);
        let to = if speed > 0.0 { [x, y, from[2]] } else { from };
        let length = crate::medium::squared_distance(from, to).sqrt();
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
    /// When its last leg begins.
    pub fn last_start(&self) -> f64 {
        self.legs.last().map_or(0.0, |leg| leg.start)
    }

    pub fn position(&self, seconds: f64) -> Point {
        self.legs[self.legs.partition_point(|leg| leg.start <= seconds).max(1) - 1]
            .position(seconds)
    }
}

#[derive(Default)]
struct Orders {
    first_line: usize,
    start: [Option<f64>; 3],
    /// Time, x, y and speed.
    moves: Vec<[f64; 4]>,
}

/// Every node's track, in the order of their numbers.
pub fn read(mut source: Source) -> Result<Vec<Track>> {
    let (mut nodes, mut text) = (BTreeMap::<u64, Orders>::new(), String::new());
    while let Some(line) = source.next_line(&mut text)? {
        let command = text.split('#').next().unwrap_or_default();
        let words: Vec<&str> =
            command.split([' ', '\t', '"', ';']).filter(|word| !word.is_empty()).collect();
        if !words.is_empty() && !words.contains(&"$god_") {
            obey(&words, line, &mut nodes).map_err(|message| source.error(line, message))?;
        }
    }
    if nodes.is_empty() {
        return Err(
            source.error(0, "it has no nodes; each needs lines such as `$node_(0) set X_ 1.5`")
        );
    }
    let tracks = nodes.into_iter().map(|(id, Orders { first_line, start, mut moves })| {
        let [Some(x), Some(y), z] = start else {
            return Err(source.error(
                first_line,
                format_args!(
                    "node {id} is unknown: it has no start; add `$node_({id}) set X_` and `Y_`"
                ),
            ));
        };
        moves.sort_by(|one, other| one[0].total_cmp(&other[0]));
        let mut legs = vec![Leg::standing([x, y, z.unwrap_or(0.0)])];
        for [seconds, x, y, speed] in moves {
            legs.push(legs[legs.len() - 1].turn(seconds, [x, y], speed));
        }
        Ok(Track { id: id.to_string(), legs })
    });
    tracks.collect()
}

fn obey(words: &[&str], line: usize, nodes: &mut BTreeMap<u64, Orders>) -> Result<(), String> {
    let unknown = || {
        "this is not `$node_(N) set X_ V` or `$ns_ at T \"$node_(N) setdest X Y SPEED\"`".to_owned()
    };
    let value = |word: &str, lowest: f64| {
        let value = word.parse().ok().filter(|value| (lowest..=MAX_COORDINATE).contains(value));
        value.ok_or_else(|| format!("{word:?} is not a number from {lowest} to {MAX_COORDINATE}"))
    };
    let node = words
        .iter()
        .find_map(|word| word.strip_prefix("$node_(")?.strip_suffix(')')?.parse().ok())
        .ok_or_else(unknown)?;
    if nodes.len() == MAX_SENSORS && !nodes.contains_key(&node) {
        return Err(format!("this is past the limit of {MAX_SENSORS} nodes"));
    }
    let orders =
        nodes.entry(node).or_insert_with(|| Orders { first_line: line, ..Orders::default() });
    match words {
        [_, "set", axis, coordinate] => {
            let axis =
                ["X_", "Y_", "Z_"].iter().position(|name| name == axis).ok_or_else(unknown)?;
            orders.start[axis] = Some(value(coordinate, -MAX_COORDINATE)?);
        }
        ["$ns_", "at", seconds, _, "setdest", x, y, speed] => {
            orders.moves.push([
                value(seconds, 0.0)?,
                value(x, -MAX_COORDINATE)?,
                value(y, -MAX_COORDINATE)?,
                value(speed, 0.0)?,
            ]);
        }
        _ => return Err(unknown()),
    }
    Ok(())
}
