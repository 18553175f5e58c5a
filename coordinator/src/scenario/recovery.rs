//! The `[recovery]` table: what a run does about real failures.

use serde::{Deserialize, Serialize};
use sinkward_settings::Problem;
use sinkward_settings::problem::within;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnAbsence {
    #[default]
    Wait,
    CarryOn,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecoverySpec {
    pub on_absence: OnAbsence,
    #[serde(with = "humantime_serde")]
    pub round_deadline: Duration,
    #[serde(with = "humantime_serde")]
    pub patience: Duration,
    #[serde(with = "humantime_serde")]
    pub checkpoint_every: Duration,
    /// Also checkpoint after this many rounds.
    pub checkpoint_rounds: Option<u64>,
    /// How often `run` restarts each of its children.
    pub restarts: u32,
}

impl Default for RecoverySpec {
    fn default() -> Self {
        Self {
            on_absence: OnAbsence::default(),
            round_deadline: Duration::from_secs(2),
            patience: Duration::from_secs(600),
            checkpoint_every: Duration::from_secs(3),
            checkpoint_rounds: None,
            restarts: 5,
        }
    }
}

impl RecoverySpec {
    pub(super) fn check(&self) -> Result<(), Problem> {
        let (shortest, day) = (Duration::from_millis(200), Duration::from_secs(86_400));
        within("round_deadline", self.round_deadline, shortest..=day)?;
        within("patience", self.patience, shortest..=365 * day)?;
        within("checkpoint_every", self.checkpoint_every, shortest / 4..=365 * day)?;
        within("checkpoint_rounds", self.checkpoint_rounds.unwrap_or(1), 1..=u64::MAX)
    }
}
