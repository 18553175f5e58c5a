//! One cell's values game by game, and what they come to.

use super::manifest::Manifest;
use super::measures::{MEASURES, Measure, Pooling, Record};
use super::part::Part;
use super::statistics::{COPIES, Estimate, Ratio};
use anyhow::Result;
use std::path::Path;

/// One measure, of the whole game or of one agent.
pub(super) struct Column {
    pub measure: &'static Measure,
    pub agent: Option<usize>,
    /// NaN for games without a value.
    values: Vec<f64>,
    /// Why an interval would mislead, if it would.
    doubt: Option<&'static str>,
    /// Why it has no values, if it has none.
    pub absence: Option<&'static str>,
}

pub(super) struct Columns {
    pub columns: Vec<Column>,
    /// What differed between the games: `field`, `draws` or `nothing`.
    pub varied: &'static str,
    /// Whether a cap ended any game's reported episode, and any all-defect baseline.
    pub cut_short: [bool; 2],
}

impl Columns {
    pub fn read(manifest: &Manifest, cell: usize, folder: &Path) -> Result<Self> {
        let (info, mut columns) = (&manifest.cells[cell], Vec::new());
        for measure in MEASURES {
            let agents = (0..info.agents.len()).map(|agent| measure.is_per_agent.then_some(agent));
            let agents = agents.take(if measure.is_per_agent { usize::MAX } else { 1 });
            columns.extend(agents.map(|agent| Column {
                measure,
                agent,
                values: Vec::new(),
                doubt: None,
                absence: None,
            }));
        }
        let (mut first, mut are_alike) = (None::<Record>, true);
        for part in Part::of_cell(manifest, cell, folder) {
            for record in part?.records {
                columns
                    .iter_mut()
                    .zip(record.values())
                    .for_each(|(column, &value)| column.values.push(value));
                are_alike &= first.get_or_insert_with(|| record.clone()).is_like(&record);
            }
        }
        let varied = match (info.fields_vary, are_alike) {
            (true, _) => "field",
            (_, true) => "nothing",
            _ => "draws",
        };
        let mut all = Self { columns, varied, cut_short: [false; 2] };
        all.cut_short = ["cut_short", "all_defect_cut_short"]
            .map(|name| all.values(name).iter().any(|&cut| cut > 0.0));
        let surplus = all.surplus_captured(info.fields_vary);
        let has_optimum = all.values("surplus").iter().all(|surplus| !surplus.is_nan());
        for column in &mut all.columns {
            match (column.measure.pooling, &surplus) {
                (Pooling::Ratio, Some(ratio)) => {
                    (column.values, column.doubt) = (ratio.values.clone(), ratio.doubt)
                }
                // The games that are left would not be typical of all.
                (Pooling::Lifetime, _) if all.cut_short[0] => column.values.clear(),
                _ => {}
            }
            let has_nothing_to_gain = column.measure.pooling == Pooling::Ratio && has_optimum;
            let reason = if has_nothing_to_gain {
                "the optimum gains nothing over all-DD in these fields"
            } else {
                column.measure.absence
            };
            column.absence = column.values.iter().all(|value| value.is_nan()).then_some(reason);
        }
        Ok(all)
    }

    fn values(&self, name: &str) -> &[f64] {
        self.columns
            .iter()
            .find(|column| column.measure.name == name)
            .map_or(&[], |column| &column.values)
    }

    fn surplus_captured(&self, fields_vary: bool) -> Option<Ratio> {
        let [totals, surpluses, possible] =
            ["total_utility", "surplus", "possible_surplus"].map(|name| self.values(name));
        // More than the optimum can be had only by pushing an agent below all-defect.
        let pairs: Vec<_> = surpluses
            .iter()
            .zip(possible)
            .map(|(surplus, &possible)| (surplus.min(possible), possible))
            .collect();
        // In a field where no domain delivers alone, the optimum's whole utility is surplus.
        let optimum = totals.iter().sum::<f64>() - surpluses.iter().sum::<f64>()
            + possible.iter().sum::<f64>();
        Ratio::of(&pairs, if fields_vary { optimum / totals.len() as f64 } else { 0.0 })
    }

    pub fn estimate(&self, column: &Column) -> Estimate {
        let values: Vec<f64> =
            column.values.iter().copied().filter(|value| !value.is_nan()).collect();
        let mut estimate = match column.measure.pooling {
            Pooling::Share => Estimate::of_share(&values),
            _ if self.varied == "field" => Estimate::of_mean(&values).unless_too_alike(),
            _ => Estimate::of_mean(&values),
        };
        if column.measure.pooling == Pooling::Ratio {
            estimate.mean = estimate.mean.map(|ratio| ratio.min(1.0));
            estimate.interval = estimate.interval.map(|(low, high)| (low, high.min(1.0)));
        }
        // Copies of one game are one observation, however many there are.
        withheld(estimate, (self.varied == "nothing").then_some(COPIES).or(column.doubt))
    }

    /// A column less the same one of `reference`, game by game.
    pub fn difference(&self, column: &Column, reference: &Self) -> Option<Estimate> {
        let is_same = |other: &&Column| {
            (other.measure.name, other.agent) == (column.measure.name, column.agent)
        };
        let other = reference.columns.iter().find(is_same)?;
        let differences =
            column.values.iter().zip(&other.values).map(|(value, other)| value - other);
        let differences: Vec<f64> = differences.filter(|difference| !difference.is_nan()).collect();
        let estimate = match column.measure.pooling {
            Pooling::Share => Estimate::of_share_difference(&differences),
            _ => Estimate::of_mean(&differences),
        };
        let are_copies = [self.varied, reference.varied] == ["nothing"; 2];
        Some(withheld(estimate, are_copies.then_some(COPIES).or(column.doubt).or(other.doubt)))
    }
}

fn withheld(estimate: Estimate, reason: Option<&'static str>) -> Estimate {
    Estimate { interval: reason.map_or(estimate.interval, Err), ..estimate }
}
