//! What a game counts as it goes.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sinkward_protocol::{Role, RoundDiagnostics};
use std::cmp::Reverse;

/// Distinct joint actions that are counted exactly in an episode, with up to 64 agents.
const MAX_DISTINCT: usize = 1 << 17;
/// Rounds in a row after which a joint action counts as having taken hold.
const HOLD: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutcomeKind {
    Cooperative,
    Defective,
    Other,
}

impl OutcomeKind {
    pub fn of(actions: &[u8], roles: &[Role]) -> Self {
        let all_play = |action: fn(&Role) -> u8| {
            actions.iter().zip(roles).all(|(&played, role)| played == action(role))
        };
        if roles.iter().any(|role| role.helpful == 0) {
            Self::Other
        } else if all_play(|role| role.cooperate) {
            Self::Cooperative
        } else if all_play(|role| role.defect) {
            Self::Defective
        } else {
            Self::Other
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Played {
    pub rounds: u32,
    /// The round in which it first took hold, or else was first played.
    pub since: u32,
    pub has_held: bool,
}

/// How often each joint action has been played in an episode.
#[derive(Clone, Default)]
pub(super) struct JointTally {
    pub played: FxHashMap<Box<[u8]>, Played>,
    /// How often each action was chosen, agent after agent.
    pub own: Vec<u64>,
    /// The latest joint action, the round in which its streak began, and how many rounds of the
    /// streak have been counted.
    pub last: Vec<u8>,
    pub streak_start: u32,
    pub counted_until: u32,
}

fn actions_of(roles: &[Role]) -> usize {
    roles.iter().map(|role| role.actions.len()).sum()
}

impl JointTally {
    pub fn new(roles: &[Role]) -> Self {
        let own = vec![0; actions_of(roles)];
        Self { own, last: roles.iter().map(|role| role.defect).collect(), ..Self::default() }
    }

    pub fn fits(&self, roles: &[Role]) -> bool {
        self.own.len() == actions_of(roles)
            && self.played.keys().map(|joint| &joint[..]).chain([&self.last[..]]).all(|joint| {
                joint.len() == roles.len()
                    && joint
                        .iter()
                        .zip(roles)
                        .all(|(&action, role)| usize::from(action) < role.actions.len())
            })
    }

    /// One agent's rounds of each action, up to the last call of [`JointTally::most_played`].
    pub fn own(&self, agent: usize, roles: &[Role]) -> &[u64] {
        &self.own[actions_of(&roles[..agent])..actions_of(&roles[..=agent])]
    }

    /// Counts the choices of an agent's deciders, less the one that [`JointTally::add`] counts for it.
    pub fn add_deciders(&mut self, first_action: usize, chosen: &[u8], most_common: u8) {
        chosen.iter().for_each(|&action| self.own[first_action + usize::from(action)] += 1);
        self.own[first_action + usize::from(most_common)] -= 1;
    }

    pub fn restart(&mut self) {
        self.played.clear();
        self.own.fill(0);
        (self.streak_start, self.counted_until) = (0, 0);
    }

    #[inline]
    pub fn add(&mut self, round: u32, actions: &[u8], roles: &[Role]) {
        if actions.iter().zip(&self.last).any(|(action, last)| action != last) {
            self.count_until(round, roles);
            self.last.iter_mut().zip(actions).for_each(|(last, action)| *last = *action);
            self.streak_start = round;
        }
    }

    pub fn count_until(&mut self, round: u32, roles: &[Role]) {
        let rounds = round.saturating_sub(std::mem::replace(&mut self.counted_until, round));
        if rounds == 0 {
            return;
        }
        let mut first = 0;
        for (role, &action) in roles.iter().zip(&self.last) {
            self.own[first + usize::from(action)] += u64::from(rounds);
            first += role.actions.len();
        }
        let played = match self.played.get_mut(&self.last[..]) {
            Some(played) => played,
            None => {
                if self.played.len() >= MAX_DISTINCT / roles.len().div_ceil(64) {
                    self.make_room();
                }
                let blank = Played { rounds: 0, since: self.streak_start, has_held: false };
                self.played.entry(self.last[..].into()).or_insert(blank)
            }
        };
        played.rounds += rounds;
        if !played.has_held && round.saturating_sub(self.streak_start) >= HOLD {
            (played.since, played.has_held) = (self.streak_start, true);
        }
    }

    /// Takes the median count from all, as in Misra and Gries's summary. No count is then short by
    /// more than 2 / [`MAX_DISTINCT`] of the episode's rounds, however late its joint action came.
    #[cold]
    fn make_room(&mut self) {
        let mut counts: Vec<u32> = self.played.values().map(|played| played.rounds).collect();
        let median = *counts.select_nth_unstable(self.played.len() / 2).1;
        self.played.retain(|_, played| {
            played.rounds = played.rounds.saturating_sub(median);
            played.rounds > 0
        });
    }

    /// The most played joint action of the first `rounds` rounds, the first of any that tie, and
    /// the round in which it took hold.
    pub fn most_played(&mut self, rounds: u32, roles: &[Role]) -> Option<(Vec<u8>, u32)> {
        self.count_until(rounds, roles);
        let (actions, played) = self
            .played
            .iter()
            .max_by_key(|(actions, played)| (played.rounds, Reverse(*actions)))?;
        Some((actions.to_vec(), played.since))
    }
}

/// What went amiss for one agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DiagnosticCounts {
    pub messages_lost: u64,
    pub messages_late: u64,
    pub updates_skipped: u64,
    pub negotiations_failed: u64,
    /// Rounds in which it played a stale agreement or a fallback, or its domain did without it.
    pub fallback_rounds: u64,
    /// Rounds that the run carried on without it.
    pub absent_rounds: u64,
}

impl From<&RoundDiagnostics> for DiagnosticCounts {
    fn from(diagnostic: &RoundDiagnostics) -> Self {
        Self {
            messages_lost: diagnostic.lost.into(),
            messages_late: diagnostic.late.into(),
            updates_skipped: diagnostic.skipped.into(),
            negotiations_failed: diagnostic.negotiation_failed.into(),
            ..Self::default()
        }
    }
}

impl std::ops::AddAssign for DiagnosticCounts {
    fn add_assign(&mut self, other: Self) {
        self.messages_lost += other.messages_lost;
        self.messages_late = self.messages_late.saturating_add(other.messages_late);
        self.updates_skipped = self.updates_skipped.saturating_add(other.updates_skipped);
        self.negotiations_failed += other.negotiations_failed;
        self.fallback_rounds += other.fallback_rounds;
        self.absent_rounds += other.absent_rounds;
    }
}

/// How play came back after spells of faults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recoveries {
    pub recovered: u64,
    /// The rounds that those took in all.
    pub rounds: u64,
    /// Spells after which the episode ended, or the next began, first.
    pub unrecovered: u64,
}

impl Recoveries {
    pub fn mean_rounds(&self) -> Option<f64> {
        (self.recovered > 0).then(|| self.rounds as f64 / self.recovered as f64)
    }
}

/// Play has recovered in the first round after all faults have ended in which nobody falls back,
/// and the joint action is the one most played in the episode before they began, if there was one.
#[derive(Clone, Default)]
pub(super) struct RecoveryWatch {
    pub totals: Recoveries,
    pub was_faulty: bool,
    pub before: Option<Vec<u8>>,
    pub waited: Option<u64>,
}

impl RecoveryWatch {
    /// Call it for each round, before `usual` includes that round.
    #[inline]
    pub fn watch(
        &mut self,
        is_faulty: bool,
        actions: &[u8],
        fell_back: bool,
        usual: impl FnOnce() -> Option<Vec<u8>>,
    ) {
        match (std::mem::replace(&mut self.was_faulty, is_faulty), is_faulty) {
            (false, true) => {
                self.totals.unrecovered += u64::from(self.waited.take().is_some());
                self.before = usual();
            }
            (true, false) => self.waited = Some(0),
            _ => {}
        }
        if let Some(waited) = &mut self.waited {
            if fell_back || self.before.as_ref().is_some_and(|before| before != actions) {
                *waited += 1;
            } else {
                (self.totals.recovered, self.totals.rounds) =
                    (self.totals.recovered + 1, self.totals.rounds + *waited);
                self.waited = None;
            }
        }
    }

    pub fn end_episode(&mut self) {
        self.totals.unrecovered += u64::from(self.waited.take().is_some());
        self.was_faulty = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_joint_action_that_comes_after_many_others_is_counted() {
        let roles = crate::Plan::parse(&"[[agent]]\n".repeat(12)).unwrap().roles;
        for others in [5000, 3 * MAX_DISTINCT as u32] {
            let (mut tally, usual) = (JointTally::new(&roles), [2; 12]);
            for round in 0..others {
                tally.add(
                    round,
                    &std::array::from_fn::<_, 12, _>(|agent| (round >> (2 * agent)) as u8 & 3),
                    &roles,
                );
            }
            tally.add(others, &usual, &roles);
            assert_eq!(tally.most_played(others + 20, &roles), Some((usual.into(), others)));
            assert!(tally.played.len() <= MAX_DISTINCT);
        }
    }
}
