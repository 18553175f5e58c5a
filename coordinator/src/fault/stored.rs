//! One replica's faults in a checkpoint, in every format.

use super::state::{FaultProgress, FaultState};
use sinkward_numbers::Stream;
use sinkward_protocol::Status;

sinkward_storage::stored! {
    pub(crate) struct StoredFaultState for FaultState {
        progress_by_fault: Vec<StoredProgress>, delays: Vec<u16>, statuses: Vec<StoredStatus>, is_faulty: bool;
        radio = Vec::new()
    }
    pub(crate) struct StoredProgress for FaultProgress {
        random: Stream, is_active: bool, bad: Vec<bool>, active_rounds: u64, took_effect: bool,
    }
    pub(crate) enum StoredStatus for Status { Clear, Disturbed, CutOff, Crashed, Wiped }
}
