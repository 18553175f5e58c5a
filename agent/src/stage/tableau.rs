//! The polytope `{z ≥ 0 : M·z ≤ 1}` of one player's payoffs, and pivots between its vertices.
//!
//! Entries are kept multiplied by the last pivot, which keeps integers whole. Ties are broken
//! lexicographically, so in exact arithmetic no basis comes twice.

use super::number::Number;
use std::cmp::Ordering;
use std::ops::Range;

#[derive(Clone, Default)]
pub(super) struct Tableau<N> {
    /// Row by row, with the right-hand side last in each. An objective row may follow.
    entries: Vec<N>,
    width: usize,
    /// The label of each row's basic variable, and of each column's.
    rows: Vec<usize>,
    columns: Vec<usize>,
    /// The labels of the slack variables, which begin as the rows.
    slacks: Range<usize>,
    scale: N,
    budget: u64,
    matrix: Vec<N>,
}

impl<N: Number> Tableau<N> {
    /// Starts again at the origin for a matrix given row by row.
    pub fn reset(
        &mut self,
        matrix: impl Iterator<Item = f64> + Clone,
        rows: Range<usize>,
        columns: Range<usize>,
    ) {
        self.matrix.clear();
        N::positive(matrix, &mut self.matrix);
        self.entries.clear();
        for row in self.matrix.chunks_exact(columns.len()) {
            self.entries.extend_from_slice(row);
            self.entries.push(N::one());
        }
        self.width = columns.len() + 1;
        self.rows.clear();
        self.rows.extend(rows.clone());
        self.columns.clear();
        self.columns.extend(columns);
        self.slacks = rows;
        self.scale = N::one();
        self.budget = N::budget(self.entries.len());
    }

    /// Brings `label` into the basis and returns the label that leaves. None if the label is not
    /// outside the basis, rounding has left no way on, or the budget is spent.
    pub fn enter(&mut self, label: usize) -> Option<usize> {
        let column = self.columns.iter().position(|&each| each == label)?;
        let row = self.leaving_row(column)?;
        let cost = self.at(row, column).cost() * self.entries.len() as u64;
        self.budget = self.budget.checked_sub(cost)?;
        self.pivot(row, column);
        std::mem::swap(&mut self.rows[row], &mut self.columns[column]);
        Some(self.columns[column])
    }

    /// Maximizes the sum of the variables by the simplex method. Returns whether it got there.
    pub fn maximize(&mut self) -> bool {
        self.entries.extend(self.columns.iter().map(|_| -N::one()).chain([N::zero()]));
        loop {
            let costs = self.objective().iter().zip(&self.columns);
            let improving = costs.filter(|(cost, _)| **cost < N::zero());
            let steepest = improving.reduce(|best, next| if next.0 < best.0 { next } else { best });
            let Some((_, &label)) = steepest else { return true };
            if self.enter(label).is_none() {
                return false;
            }
        }
    }

    /// The variables with the given labels at this vertex, scaled to sum to 1.
    pub fn strategy(&self, labels: Range<usize>, into: &mut [f64]) {
        let values = self.entries.iter().skip(self.width - 1).step_by(self.width);
        shares(self.rows.iter().zip(values), labels, into);
    }

    /// After [`Tableau::maximize`], the prices of the constraints, scaled to sum to 1.
    pub fn dual_strategy(&self, into: &mut [f64]) {
        shares(self.columns.iter().zip(self.objective()), self.slacks.clone(), into);
    }

    fn objective(&self) -> &[N] {
        &self.entries[self.rows.len() * self.width..]
    }

    #[inline]
    fn at(&self, row: usize, column: usize) -> &N {
        &self.entries[row * self.width + column]
    }

    fn leaving_row(&self, column: usize) -> Option<usize> {
        let limiting = (0..self.rows.len()).filter(|&row| *self.at(row, column) > N::zero());
        limiting.reduce(|best, row| if self.order(row, best, column).is_lt() { row } else { best })
    }

    /// ChildSettings two rows by their ratio, then by the ratios of each slack's column in turn.
    #[inline]
    fn order(&self, one: usize, other: usize, column: usize) -> Ordering {
        let by_column = |by| {
            let (ours, theirs) = (self.at(one, column), self.at(other, column));
            N::compare(self.at(one, by), theirs, self.at(other, by), ours)
        };
        let by_slack = |slack| match self.columns.iter().position(|&label| label == slack) {
            Some(by) => by_column(by),
            None => (self.rows[one] == slack).cmp(&(self.rows[other] == slack)),
        };
        by_column(self.width - 1).then_with(|| {
            self.slacks.clone().map(by_slack).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        })
    }

    fn pivot(&mut self, row: usize, column: usize) {
        let (above, rest) = self.entries.split_at_mut(row * self.width);
        let (pivot_row, below) = rest.split_at_mut(self.width);
        let (pivot, divisor) = (pivot_row[column].clone(), self.scale.divisor());
        for part in [above, below] {
            for other in part.chunks_exact_mut(self.width) {
                let factor = other[column].clone();
                for (entry, pivot_entry) in other.iter_mut().zip(&*pivot_row) {
                    *entry = N::eliminate(entry, &pivot, &factor, pivot_entry, &divisor);
                }
                other[column] = -factor;
            }
        }
        pivot_row[column] = std::mem::replace(&mut self.scale, pivot);
    }
}

fn shares<'a, N: Number + 'a>(
    values: impl Iterator<Item = (&'a usize, &'a N)> + Clone,
    labels: Range<usize>,
    into: &mut [f64],
) {
    let values = values.filter(|(label, value)| labels.contains(label) && **value > N::zero());
    let total = values.clone().fold(N::zero(), |total, (_, value)| total + value.clone());
    into.fill(0.0);
    for (label, value) in values {
        into[label - labels.start] = value.share_of(&total);
    }
}
