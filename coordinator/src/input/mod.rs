//! Readers of the data files that a scenario names. Errors give the file, the line and a remedy.

pub mod game_file;
pub mod irradiance;
pub mod layout;
pub mod link_trace;
pub mod movement;
mod nfg;
mod rows;
mod source;
mod times;

pub use source::Source;
