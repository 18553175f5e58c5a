//! Mutually authenticated QUIC links, and the two drivers that play a run over them.

pub mod agent;
pub mod coordinator;
mod credentials;
pub mod net;

pub use credentials::{Credentials, certified_name, is_named_by};
