//! Readers of the data files that a scenario names. Errors give the file, the line and a remedy.

mod clock;
mod foreign;
pub mod game_file;
pub mod irradiance;
pub mod layout;
pub mod link_trace;
pub mod movement;
mod named;
mod nfg;
mod rows;
mod source;
mod stamp;
mod times;
mod units;
mod weather_files;

pub use source::Source;

/// How a file was understood.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub format: &'static str,
    /// What was left out or filled in, as sentences for the user.
    pub notes: Vec<String>,
}

impl Reading {
    fn of(format: &'static str) -> Self {
        Self { format, notes: Vec::new() }
    }
}

pub(crate) use named::Files;
pub use named::{FileReading, Input};
