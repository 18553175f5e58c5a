//! The stored types that the files of both the coordinator and the agents hold.

use sinkward_protocol::{Profile, Traffic};

crate::stored! {
    /// A [`Traffic`], in every format.
    pub struct StoredTraffic for Traffic { messages: u64, bytes: u64 }

    /// A [`Profile`] in format 2.
    pub struct StoredProfile for Profile {
        learner: String, listens: bool, dialect: Option<String>, keeps_table: bool,
        needs_payoffs: bool, needs_sensors: bool, observes: bool, levels: u16, discount: Option<f64>,
    }

    /// A [`Profile`] in format 1.
    pub struct Profile1 for Profile {
        learner: String, listens: bool, dialect: Option<String>, keeps_table: bool,
        needs_payoffs: bool, needs_sensors: bool, levels: u16, discount: Option<f64>;
        observes = false
    }
}
