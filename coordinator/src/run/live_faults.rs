//! Adding and healing faults while a run plays.

use super::Coordinator;
use super::session::SessionState;
use crate::fault::{Fault, FaultSpec, MAX_FAULTS};
use anyhow::Result;
use sinkward_settings::bad_input;

impl Coordinator {
    /// Adds a fault whose rounds count from the next, and returns its number. It is stored first.
    pub fn add_fault(&mut self, mut spec: FaultSpec) -> Result<usize> {
        spec.timing = spec.timing.starting_at(self.next_free_step());
        let fault = Fault::new(spec, &self.world.plan().fault_targets())
            .map_err(|problem| bad_input!("{problem}"))?;
        let faults = [self.world.faults(), &[fault]].concat();
        if faults.len() > MAX_FAULTS {
            return Err(bad_input!("this is past the limit of {MAX_FAULTS} faults"));
        }
        self.store_faults(faults)?;
        Ok(self.world.faults().len())
    }

    /// Ends one fault, or all, for good from the next round. Returns the numbers of those it ended.
    ///
    /// While the run plays rounds again after a failure, a fault from before the failure ends with
    /// the last of those rounds. It had been in force there, and might otherwise never begin.
    pub fn heal(&mut self, number: Option<usize>) -> Result<Vec<usize>> {
        let (mut faults, next) = (self.world.faults().to_vec(), self.next_free_step());
        let furthest = self.archive.as_ref().map_or(0, |archive| archive.furthest);
        let is_old = |number| number <= self.faults_before_going_back && furthest > 0;
        let end = |number| if is_old(number) { next.max(furthest + 1) } else { next };
        if let Some(number) = number.filter(|number| !(1..=faults.len()).contains(number)) {
            return Err(bad_input!(
                "there is no fault {number}; `sinkward fault list` shows their numbers"
            ));
        }
        let is_meant = |(each, fault): &(usize, &mut Fault)| {
            number.is_none_or(|number| number == *each)
                && fault.spec.timing.healed.is_none_or(|healed| healed > end(*each))
        };
        let healed = (1..).zip(&mut faults).filter(is_meant).map(|(number, fault)| {
            fault.spec.timing.healed = Some(end(number));
            number
        });
        let healed = healed.collect();
        self.store_faults(faults).map(|()| healed)
    }

    fn store_faults(&mut self, faults: Vec<Fault>) -> Result<()> {
        if matches!(self.state, SessionState::Ended | SessionState::Done) {
            return Err(bad_input!("the run is over"));
        }
        if let Some(archive) = &mut self.archive {
            archive.note_progress(self.world.step())?;
            archive.write_faults(&faults)?;
        }
        self.world.set_faults(faults);
        Ok(())
    }
}
