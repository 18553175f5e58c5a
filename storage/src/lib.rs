//! Writing files that survive a crash: atomic replacement, locked folders, versioned formats and CSV.

pub mod files;
mod lock;
pub mod sealed;
pub mod sheet;
mod storage;

pub use storage::{Discard, Disk, Memory, Storage};

/// The build's version, as stored results record it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
