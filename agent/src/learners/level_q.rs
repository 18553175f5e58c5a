//! What `q-learning` and `wolf-phc` share: Q-learning over own actions, by own battery level.

use super::q_table::QTable;
use super::{DEFAULT_Q_DISCOUNT, entries};
use crate::learner::TableEntry;
use crate::stage::extremes;
use crate::{Context, Observation};
use serde::{Deserialize, Serialize};
use sinkward_settings::Problem;
use sinkward_settings::problem::within;

pub(super) struct LevelQ {
    pub names: Vec<String>,
    discount: f64,
    min_rate: f64,
    frozen: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Values {
    table: QTable,
    /// The row of the current level, and the step in which that level was told.
    row: usize,
    step: Option<u64>,
}

impl Values {
    pub(super) fn row(&self) -> usize {
        self.row
    }

    pub(super) fn rows(&self) -> usize {
        self.table.len()
    }

    pub(super) fn of(&self, row: usize) -> &[f64] {
        self.table.row(row)
    }
}

impl LevelQ {
    pub fn new(discount: Option<f64>, min_rate: f64, context: &Context) -> Result<Self, Problem> {
        within("min_rate", min_rate, 0.0..=1.0)?;
        let discount = context.discount(discount, DEFAULT_Q_DISCOUNT);
        Ok(Self {
            names: context.setting.role().actions.clone(),
            discount,
            min_rate,
            frozen: context.frozen,
        })
    }

    pub fn values(&self) -> Values {
        let mut table = QTable::new(self.names.len());
        Values { row: table.row_of(0), table, step: None }
    }

    pub fn fits(&self, values: &Values) -> bool {
        values.table.fits(self.names.len()) && values.row < values.table.len()
    }

    /// Moves to the new level and learns from the last round. Returns the row that it updated.
    pub fn observe(&self, values: &mut Values, seen: &Observation) -> Option<usize> {
        let row = std::mem::replace(&mut values.row, values.table.row_of(seen.level?.into()));
        let told = values.step.replace(seen.clock.step)?;
        let outcome = seen
            .outcome
            .filter(|_| !self.frozen && seen.clock.step.checked_sub(1) == Some(told))?;
        let next = if seen.clock.round == 0 {
            0.0
        } else {
            let row = values.of(values.row);
            extremes(seen.legal.iter().map(|action| row[action])).1
        };
        values.table.update(
            row,
            outcome.action.into(),
            outcome.reward + self.discount * next,
            self.min_rate,
        );
        Some(row)
    }

    pub fn table(&self, values: &Values) -> Vec<TableEntry> {
        let states = values.table.states().into_iter();
        states
            .flat_map(|(level, row)| entries(&level.to_string(), &self.names, values.of(row)))
            .collect()
    }
}
