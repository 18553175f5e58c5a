//! How pact protects itself. It goes by its own rewards, so what peers announce cannot fool it.

use serde::{Deserialize, Serialize};

/// The longest punishment, as a power of two.
const MAX_DOUBLINGS: u32 = 12;

/// Notices broken agreements, and answers each with twice as many rounds alone as the one before.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Guard {
    breaches: u32,
    punishment_left: u32,
    /// Where packets are lost by chance: the rounds watched, and their shortfall in best rewards.
    watched: u32,
    shortfall: f64,
}

impl Guard {
    pub fn breaches(&self) -> u32 {
        self.breaches
    }

    pub fn is_punishing(&self) -> bool {
        self.punishment_left > 0
    }

    /// Counts a round of punishment, if one is due.
    pub fn serve(&mut self) -> bool {
        let is_due = self.is_punishing();
        self.punishment_left -= u32::from(is_due);
        is_due
    }

    /// A reward that stands in the payoff table shows that nothing was left to chance. Otherwise
    /// only a shortfall beyond four standard deviations of the widest possible spread is a breach.
    pub fn review(&mut self, promised: f64, reward: f64, is_in_table: bool, best: f64) {
        let is_breach = if is_in_table {
            reward < promised
        } else {
            self.watched = self.watched.saturating_add(1);
            self.shortfall += (promised - reward) / best;
            self.shortfall > 2.0 * f64::from(self.watched).sqrt()
        };
        if is_breach {
            let breaches = self.breaches.saturating_add(1);
            *self = Self {
                breaches,
                punishment_left: 2 << breaches.min(MAX_DOUBLINGS),
                ..Self::default()
            };
        }
    }
}

/// What it plays without an agreement. If it delivers alone it stays alone. If not, it asks, and
/// forwards while its own packets arrive; when they do not, it offers help ever more rarely.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reserve {
    /// Rounds in a row in which it did not deliver.
    failures: u32,
}

impl Reserve {
    pub fn review(&mut self, has_delivered: bool) {
        self.failures = if has_delivered { 0 } else { self.failures.saturating_add(1) };
    }

    pub fn action(&self, needs_help: bool) -> u8 {
        const DD: u8 = 0;
        const AD: u8 = 2;
        const AF: u8 = 3;
        // Two rounds in a row, so that a peer that reciprocates has time to.
        let offers =
            self.failures < 2 || (self.failures >= 8 && (self.failures / 2).is_power_of_two());
        match (needs_help, offers) {
            (false, _) => DD,
            (true, true) => AF,
            (true, false) => AD,
        }
    }
}
