//! Sets of agents, and sets of one decider's actions.

use crate::{MAX_ACTIONS, MAX_AGENTS};
use serde::{Deserialize, Serialize};

/// An agent's place in its scenario, as messages and tables hold it.
pub type AgentId = u16;

/// A set of agents. The first 64 need no allocation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "Vec<AgentId>", try_from = "Vec<AgentId>")]
pub struct AgentSet {
    first: u64,
    /// The further words of bits. The last is never 0.
    rest: Vec<u64>,
}

#[inline]
fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(first)
    })
}

impl AgentSet {
    /// The set of no agents.
    pub const EMPTY: &Self = &Self { first: 0, rest: Vec::new() };

    /// The agents whose bits are set, as files of format 1 hold a set.
    pub fn from_bits(first: u64) -> Self {
        Self { first, rest: Vec::new() }
    }

    /// Whether `agent` is a member.
    #[inline]
    pub fn contains(&self, agent: usize) -> bool {
        self.word(agent / 64) >> (agent % 64) & 1 == 1
    }

    /// Makes `agent` a member or no member.
    #[inline]
    pub fn set(&mut self, agent: usize, is_member: bool) {
        if agent < 64 {
            self.first = self.first & !(1 << agent) | u64::from(is_member) << agent;
        } else if self.contains(agent) != is_member {
            self.flip_in_rest(agent);
        }
    }

    #[cold]
    fn flip_in_rest(&mut self, agent: usize) {
        self.rest.resize(self.rest.len().max(agent / 64), 0);
        self.rest[agent / 64 - 1] ^= 1 << (agent % 64);
        while self.rest.pop_if(|word| *word == 0).is_some() {}
    }

    /// Whether it has no members.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.first == 0 && self.rest.is_empty()
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        self.rest.iter().fold(self.first.count_ones(), |count, word| count + word.count_ones())
            as usize
    }

    /// The members in ascending order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let (mut index, mut word) = (0, self.first);
        std::iter::from_fn(move || {
            while word == 0 {
                word = *self.rest.get(index)?;
                index += 1;
            }
            let bit = word.trailing_zeros() as usize;
            word &= word - 1;
            Some(64 * index + bit)
        })
    }

    /// Whether every member is in `other` too.
    #[inline]
    pub fn is_subset(&self, other: &Self) -> bool {
        self.first & !other.first == 0
            && (1..).zip(&self.rest).all(|(index, word)| word & !other.word(index) == 0)
    }

    /// The members of either set.
    pub fn union(&self, other: &Self) -> Self {
        self.iter().chain(other.iter()).collect()
    }

    /// The members that are not in `other`.
    pub fn difference(&self, other: &Self) -> Self {
        self.iter().filter(|&agent| !other.contains(agent)).collect()
    }

    #[inline]
    fn word(&self, index: usize) -> u64 {
        if index == 0 { self.first } else { self.rest.get(index - 1).copied().unwrap_or(0) }
    }
}

impl PartialEq for AgentSet {
    // Comparing even empty lists is a call into the C library, and rounds compare many sets.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.first == other.first && self.rest.iter().eq(&other.rest)
    }
}

impl FromIterator<usize> for AgentSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = usize>>(agents: I) -> Self {
        let mut set = Self::default();
        agents.into_iter().for_each(|agent| set.set(agent, true));
        set
    }
}

impl From<AgentSet> for Vec<AgentId> {
    fn from(set: AgentSet) -> Self {
        set.iter().map(|agent| agent as AgentId).collect()
    }
}

impl TryFrom<Vec<AgentId>> for AgentSet {
    type Error = &'static str;

    fn try_from(agents: Vec<AgentId>) -> Result<Self, Self::Error> {
        let checked = |agent| Some(usize::from(agent)).filter(|&agent| agent < MAX_AGENTS);
        agents
            .into_iter()
            .map(checked)
            .collect::<Option<_>>()
            .ok_or("an agent's id is past the limit")
    }
}

/// A set of one decider's actions, such as those that are legal now. Bit `n` is action `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActionSet(pub u64);

impl ActionSet {
    /// Actions `0..count`.
    #[inline]
    pub fn first(count: usize) -> Self {
        Self(u64::MAX.unbounded_shr(MAX_ACTIONS.saturating_sub(count) as u32))
    }

    /// Whether `action` is a member.
    #[inline]
    pub fn contains(self, action: usize) -> bool {
        action < MAX_ACTIONS && self.0 >> action & 1 == 1
    }

    /// The members in ascending order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        bits(self.0)
    }

    /// `action` if it is a member, and else the first member.
    #[inline]
    pub fn or_first(self, action: usize) -> usize {
        if self.contains(action) { action } else { self.iter().next().unwrap_or(action) }
    }
}

impl FromIterator<usize> for ActionSet {
    fn from_iter<I: IntoIterator<Item = usize>>(actions: I) -> Self {
        Self(
            actions
                .into_iter()
                .filter(|&action| action < MAX_ACTIONS)
                .fold(0, |set, action| set | 1 << action),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn an_agent_set_agrees_with_a_tree_across_words() {
        let (mut set, mut tree) = (AgentSet::default(), BTreeSet::new());
        for step in 0..2000 {
            let (agent, is_member, before) =
                (step * 37 % 300, step < 1000 && step % 3 > 0, set.clone());
            set.set(agent, is_member);
            _ = if is_member { tree.insert(agent) } else { tree.remove(&agent) };
            assert!(set.iter().eq(tree.iter().copied()));
            assert_eq!((set.len(), set.is_empty()), (tree.len(), tree.is_empty()));
            assert_eq!(set, tree.iter().copied().collect());
            assert_eq!(before.is_subset(&set), before.difference(&set).is_empty());
        }
        assert!(set.is_empty());
        assert!(AgentSet::try_from(vec![MAX_AGENTS as AgentId]).is_err());
    }
}
