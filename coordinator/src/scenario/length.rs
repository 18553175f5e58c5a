//! How long an episode may last.

use super::Scenario;
use crate::fault::{Fault, Timing};
use crate::medium::{EndRule, Site};

/// The longest episode.
pub const MAX_ROUNDS: u32 = 1_000_000_000;
/// The length of an episode that has no end of life to wait for.
const USUAL_ROUNDS: u32 = 100_000;

#[derive(Clone, Copy, Debug)]
pub struct Length {
    pub max_rounds: u32,
    /// Whether an episode is a lifetime, unless a cap cuts it short.
    pub is_lifetime: bool,
    /// Without a cap of the user's: after each stretch of this many rounds, an episode goes on
    /// only if its end is coming.
    pub check_every: Option<u32>,
}

impl Length {
    /// Fills `max_rounds` in where it has a default.
    pub(super) fn new(
        scenario: &mut Scenario,
        site: Option<&Site>,
        faults: &[Fault],
        usual: u32,
    ) -> Self {
        let site = site.filter(|_| scenario.end.when != EndRule::Horizon);
        if let Some(site) = site.filter(|_| scenario.max_rounds.is_none()) {
            let check_every = Some(stretch(scenario, site, faults));
            return Self { max_rounds: MAX_ROUNDS, is_lifetime: true, check_every };
        }
        let max_rounds = *scenario.max_rounds.get_or_insert(usual);
        Self { max_rounds, is_lifetime: site.is_some(), check_every: None }
    }

    /// The rounds of an episode whose end of life is beyond `max_rounds`.
    pub fn rounds_without_end(&self) -> u32 {
        self.check_every.unwrap_or(self.max_rounds)
    }
}

/// A stretch long enough to hold every scheduled fault, and whole turns of the inputs that repeat.
/// A shorter one could take a summer, or an outage, for a network that never runs down.
fn stretch(scenario: &Scenario, site: &Site, faults: &[Fault]) -> u32 {
    let times = faults
        .iter()
        .map(|fault| fault.spec.timing)
        .flat_map(|Timing { from, until, every, .. }| [Some(from), until, every]);
    let latest = times.flatten().filter(|&round| round < MAX_ROUNDS.into()).max().unwrap_or(0);
    let (shortest, period) =
        (f64::from(USUAL_ROUNDS) + latest as f64, site.longest_input() / scenario.round_seconds);
    let rounds = if period > 1.0 { (shortest / period).ceil() * period } else { shortest };
    (rounds.round() as u32).min(MAX_ROUNDS)
}
