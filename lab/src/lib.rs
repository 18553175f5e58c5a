//! Experiments: play in one process, yardsticks, studies, statistics and reports.

pub mod conformance;
mod generated;
pub mod local;
pub mod report;
pub mod reproduce;
pub mod solve;
pub mod study;
pub mod yardsticks;
