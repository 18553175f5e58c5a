//! Experiments: play in one process, yardsticks, studies, statistics and reports.

pub mod conformance;
pub mod environment;
pub mod game_check;
mod generated;
pub mod local;
pub mod report;
pub mod reproduce;
pub mod solve;
pub mod study;
pub mod yardsticks;
