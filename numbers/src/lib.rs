//! Numbers that come out the same everywhere: seeded streams, running means, and printed figures.

pub mod curve;
pub mod figures;
pub mod random;

pub use random::Stream;
