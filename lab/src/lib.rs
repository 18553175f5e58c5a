//! Experiments: play in one process, yardsticks, studies, statistics and reports.

pub mod conformance;
pub mod local;
pub mod solve;
pub mod yardsticks;
