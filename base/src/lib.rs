//! What every part of Sinkward needs and none owns: seeded streams, durable files, and
//! errors that point at a line of the user's file.

pub mod curve;
pub mod document;
pub mod figures;
pub mod files;
mod lock;
pub mod problem;
pub mod random;
pub mod sealed;
pub mod sheet;
pub mod storage;
pub mod tail;

pub use problem::{BadInput, Problem};
pub use random::Stream;

/// The build's version, as results record it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
