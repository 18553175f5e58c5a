//! Each decider's part of a round's message, and the checks on what it decides.

use crate::{Decision, Observation};
use anyhow::{Result, ensure};
use sinkward_protocol::{
    ActionSet, DeciderInputs, MAX_NOTE_BYTES, MAX_REWARD, Outcome, Profile, Round, Setting,
};

/// The index of a decider's random stream. An agent's first decider has its game's.
pub(crate) fn stream_index(game: u32, decider: u32) -> u64 {
    u64::from(decider) << 32 | u64::from(game)
}

/// An agent's deciders in one round.
pub(crate) struct Deciders<'a> {
    /// In each game.
    pub count: usize,
    pub all_actions: ActionSet,
    features: usize,
    inputs: Option<&'a DeciderInputs>,
}

impl<'a> Deciders<'a> {
    #[inline]
    pub fn of(round: &'a Round, setting: &Setting) -> Self {
        Self {
            count: setting.deciders as usize,
            all_actions: ActionSet::first(setting.role().actions.len()),
            features: setting.features.len(),
            inputs: round.deciders.as_deref(),
        }
    }

    /// Whether a round has the lists that the setting and the profile call for, with usable values.
    #[inline]
    pub fn are_sound(round: &Round, setting: &Setting, profile: &Profile) -> bool {
        let (all, legal_at_most) = (
            round.turns.len() * setting.deciders as usize,
            Deciders::of(round, setting).all_actions,
        );
        let lengths = [
            all * setting.features.len() * usize::from(profile.observes),
            all * usize::from(setting.has_masks),
            all * usize::from(setting.deciders > 1),
        ];
        let Some(DeciderInputs { features, legal, outcomes }) = round.deciders.as_deref() else {
            return lengths.iter().all(|&length| length == 0);
        };
        [features.len(), legal.len(), outcomes.len()] == lengths
            && features.iter().all(|value| value.is_finite())
            && legal.iter().all(|legal| legal.0 != 0 && legal.0 & !legal_at_most.0 == 0)
            && outcomes.iter().all(|&(action, reward)| {
                legal_at_most.contains(action.into()) && reward.abs() <= MAX_REWARD
            })
    }

    /// None in a game without masks.
    #[inline]
    pub fn legal(&self, turn: usize, decider: usize) -> Option<ActionSet> {
        self.inputs?.legal.get(turn * self.count + decider).copied()
    }

    /// Makes its agent's observation that of one decider.
    #[inline]
    pub fn fill<'b>(&self, seen: &mut Observation<'b>, turn: usize, decider: usize)
    where
        'a: 'b,
    {
        let Some(inputs) = self.inputs else { return };
        let place = turn * self.count + decider;
        let features = inputs.features.get(place * self.features..(place + 1) * self.features);
        seen.decider = decider;
        seen.features = features.filter(|_| seen.level.is_some()).unwrap_or_default();
        seen.legal = self.legal(turn, decider).unwrap_or(self.all_actions);
        if let Some(&(action, reward)) = inputs.outcomes.get(place) {
            seen.outcome = seen.outcome.map(|outcome| Outcome { action, reward, ..outcome });
        }
    }

    /// Refuses a decision of the learner `name` that the rules do not allow.
    #[inline]
    pub fn check(&self, decision: &Decision, legal: Option<ActionSet>, name: &str) -> Result<()> {
        let highest = decision.action.max(decision.claim.unwrap_or(0));
        ensure!(
            self.all_actions.contains(highest),
            "{name} chose action {highest}; the actions are 0 to {}",
            self.all_actions.iter().count() - 1
        );
        if let Some(legal) = legal {
            ensure!(
                legal.contains(decision.action),
                "{name} chose action {}; only {:?} are legal in this round",
                decision.action,
                legal.iter().collect::<Vec<_>>()
            );
        }
        ensure!(
            decision.note.len() <= MAX_NOTE_BYTES,
            "{name} wrote a note past the limit of {MAX_NOTE_BYTES} bytes"
        );
        Ok(())
    }
}
