//! Studies: a scenario played over axes of settings, with every cell on the same fields.
//!
//! The unit of work is a *part*: a fixed batch of one cell's games. Parts are the same whatever
//! plays them, so threads, shards and interruptions change no byte of the results.

mod columns;
mod design;
mod field_sets;
mod format_1;
mod manifest;
mod measures;
mod part;
mod slurm;
mod statistics;
mod sweep;
mod tables;

pub use design::Study;
pub use manifest::{AxisInfo, CellInfo, MANIFEST, Manifest};
pub use measures::{MEASURES, Measure};
pub use slurm::{MAX_SLURM_SHARDS, write_slurm_script};
pub(crate) use statistics::curve_interval;
pub(crate) use sweep::shards_in;
pub use sweep::{Shard, SweepOptions, merge, sweep};
pub use tables::{
    CURVES, CurveLine, DIFFERENCES, DifferenceLine, FAULTS, FaultLine, GAMES, SUMMARY, SummaryLine,
};
