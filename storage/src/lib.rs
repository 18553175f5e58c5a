//! Writing files that survive a crash: atomic replacement, locked folders, versioned formats and CSV.

pub mod common;
pub mod files;
mod lock;
pub mod sealed;
pub mod sheet;
mod storage;
mod stored;

pub use storage::{Discard, Disk, Memory, Storage};
pub use stored::Stored;

/// The build's version, as stored results record it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
