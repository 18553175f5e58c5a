//! What a sweep's figures do not show by themselves.

use super::Sweep;
use std::collections::{BTreeMap, BTreeSet};

/// Cells named in one sentence, and faults that get one.
const MAX_NAMED_CELLS: usize = 3;
const MAX_FAULT_NOTES: usize = 10;

impl Sweep {
    pub fn notes(&self) -> Vec<String> {
        let is_asked_for = |measure: &str| {
            measure == "surplus_captured"
                || self.manifest.measures.iter().any(|name| name == measure)
        };
        let mut notes = BTreeMap::<String, BTreeSet<usize>>::new();
        let mut note = |text: String, cell| _ = notes.entry(text).or_default().insert(cell);
        for line in self.summary.values() {
            let (measure, reason) =
                (&*line.measure, line.note.split("; cut_short").next().unwrap_or_default());
            match (measure, line.mean) {
                ("cut_short", Some(share)) if share > 0.0 => {
                    note("Some episodes were cut short, and are no lifetimes".into(), line.cell)
                }
                ("all_defect_cut_short", Some(share)) if share > 0.0 => note(
                    "Some all-DD baselines were cut short, and are no lifetimes".into(),
                    line.cell,
                ),
                (_, None) => note(format!("{measure} has {reason}"), line.cell),
                // The method says so once where the games are copies.
                _ if is_asked_for(measure)
                    && line.low.is_none()
                    && line.varied != "nothing"
                    && !reason.is_empty() =>
                {
                    note(format!("{measure} has {reason}"), line.cell)
                }
                _ => {}
            }
        }
        for cell in (0..self.manifest.cells.len()).filter(|_| self.manifest.format == 1) {
            let text = "Sinkward 0.1 played these games. It cut episodes short at 100,000 rounds without saying so, and its surplus may be wrong. \
        To correct the results, give the same `sinkward sweep` this folder as its --out";
            note(text.into(), cell);
        }
        let idle = self.faults.iter().filter(|line| line.took_effect == 0);
        for line in idle.filter(|line| line.fault_number <= MAX_FAULT_NOTES) {
            let why = if line.active_rounds == 0 {
                "its time never came"
            } else {
                "it met no message that a learner waits for, and no route"
            };
            note(format!("Fault {} never took effect: {why}", line.fault_number), line.cell);
        }
        for line in self
            .faults
            .iter()
            .filter(|line| line.took_effect == 0 && line.fault_number > MAX_FAULT_NOTES)
        {
            note("Some later faults never took effect: faults.csv lists them".into(), line.cell);
        }
        notes
            .into_iter()
            .map(|(text, cells)| format!("{text} ({}).", self.cells_in_words(&cells)))
            .collect()
    }

    fn cells_in_words(&self, cells: &BTreeSet<usize>) -> String {
        let all = self.manifest.cells.len();
        if cells.len() == all {
            return "in every cell".into();
        }
        let names = cells
            .iter()
            .filter(|&&cell| cell < all)
            .map(|&cell| self.manifest.labels(cell).join(", "));
        let names: Vec<_> = names
            .take(MAX_NAMED_CELLS)
            .chain((cells.len() > MAX_NAMED_CELLS).then(|| "…".into()))
            .collect();
        format!("in {} of {all} cells: {}", cells.len(), names.join("; "))
    }
}
