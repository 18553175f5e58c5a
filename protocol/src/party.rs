//! Who takes part in a run.

use serde::{Deserialize, Serialize};
use std::fmt;

/// A role, and for an agent its name. A certificate names one party and no host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Party {
    Coordinator,
    Operator,
    Agent(String),
}

impl fmt::Display for Party {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Coordinator => formatter.write_str("the coordinator"),
            Self::Operator => formatter.write_str("the operator"),
            Self::Agent(name) => write!(formatter, "agent {}", name.escape_debug()),
        }
    }
}
