//! Cells that place their sensors alike play the same fields, whatever their radios.
//!
//! A field is drawn again until it is connected, and that depends on the radio. So each such cell
//! takes the first draw that is connected under the radios of them all.

use sinkward_coordinator::Plan;
use sinkward_coordinator::medium::Reach;
use std::collections::HashMap;

#[derive(Default)]
pub(super) struct FieldSets {
    numbers: HashMap<Option<u64>, usize>,
    /// By set: the radios that include no other, and whether any cell's differs from them.
    radios: Vec<(Vec<Reach>, bool)>,
}

impl FieldSets {
    /// Adds a cell, and returns the number of its set.
    pub fn add(&mut self, plan: &Plan) -> usize {
        let key = plan.site().map(|site| site.placement_key());
        let number = *self.numbers.entry(key).or_insert(self.radios.len());
        self.radios.resize_with(self.numbers.len(), Default::default);
        let (weakest, differ) = &mut self.radios[number];
        let own = plan.site().filter(|site| site.redraws()).map(|_| plan.scenario.radio.reach());
        for radio in own.into_iter().chain(plan.scenario.field.connected_for.iter().copied()) {
            *differ |=
                weakest.iter().any(|&other| !(radio.includes(other) && other.includes(radio)));
            if !weakest.iter().any(|&other| radio.includes(other)) {
                weakest.retain(|other| !other.includes(radio));
                weakest.push(radio);
            }
        }
        number
    }

    /// By set. Empty where all its cells have one radio.
    pub fn weakest_radios(self) -> Vec<Vec<Reach>> {
        self.radios
            .into_iter()
            .map(|(weakest, differ)| if differ { weakest } else { Vec::new() })
            .collect()
    }
}
