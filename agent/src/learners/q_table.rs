//! What Q-learners share: rows made on first visit, the learning rate, and the exploration schedule.

use crate::{Clock, Context};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sinkward_protocol::Phase;
use sinkward_settings::Problem;
use sinkward_settings::problem::within;

/// A row of values for each state that has been visited.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct QTable {
    width: usize,
    rows: FxHashMap<u64, u32>,
    values: Vec<f64>,
    /// Updates of each value. The count stops at 65,535.
    visits: Vec<u16>,
}

impl QTable {
    pub fn new(width: usize) -> Self {
        Self { width, rows: FxHashMap::default(), values: Vec::new(), visits: Vec::new() }
    }

    /// About what a row of this width takes, with its key.
    pub fn row_bytes(width: usize) -> f64 {
        (width * (size_of::<f64>() + size_of::<u16>()) + 24) as f64
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The row of a state, made of zeros if it is new.
    pub fn row_of(&mut self, state: u64) -> usize {
        let rows = self.rows.len();
        *self.rows.entry(state).or_insert_with(|| {
            // Growing by an eighth wastes little of the memory that many games multiply.
            if self.values.len() == self.values.capacity() {
                self.values.reserve_exact(self.width * (1 + rows / 8));
                self.visits.reserve_exact(self.width * (1 + rows / 8));
            }
            self.values.resize((rows + 1) * self.width, 0.0);
            self.visits.resize((rows + 1) * self.width, 0);
            rows as u32
        }) as usize
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }

    /// Moves a value towards `target` at the rate max(`min_rate`, 1/visits). Returns the old value.
    #[inline]
    pub fn update(&mut self, row: usize, column: usize, target: f64, min_rate: f64) -> f64 {
        let index = row * self.width + column;
        self.visits[index] = self.visits[index].saturating_add(1);
        let (visits, old) = (f64::from(self.visits[index]), self.values[index]);
        let rate = if visits * min_rate > 1.0 { min_rate } else { 1.0 / visits };
        self.values[index] = (1.0 - rate) * old + rate * target;
        old
    }

    /// Each state and its row, in the order of states.
    pub fn states(&self) -> Vec<(u64, usize)> {
        let mut states: Vec<_> =
            self.rows.iter().map(|(&state, &row)| (state, row as usize)).collect();
        states.sort_unstable();
        states
    }

    pub fn fits(&self, width: usize) -> bool {
        self.width == width
            && [self.values.len(), self.visits.len()] == [self.len() * width; 2]
            && self.rows.values().all(|&row| (row as usize) < self.len())
            && self.values.iter().all(|value| value.is_finite())
    }
}

/// A chance of exploring that falls in a line over the training episodes, and is 0 after them.
pub(super) struct Exploration {
    first: f64,
    fall: f64,
}

impl Exploration {
    pub fn new(first: f64, last: f64, context: &Context) -> Result<Self, Problem> {
        within("explore_from", first, 0.0..=1.0)?;
        within("explore_to", last, 0.0..=1.0)?;
        let (first, last) = if context.frozen { (0.0, 0.0) } else { (first, last) };
        let gaps = context.setting.episodes.saturating_sub(2).max(1);
        Ok(Self { first, fall: (first - last) / f64::from(gaps) })
    }

    #[inline]
    pub fn explores(&self, clock: &Clock, random: &mut sinkward_numbers::Stream) -> bool {
        clock.phase == Phase::Training
            && random.chance(self.first - self.fall * f64::from(clock.episode))
    }
}
