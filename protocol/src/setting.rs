//! What parties tell each other once, before play.

use crate::{
    AgentId, AgentSet, MAX_ACTIONS, MAX_AGENTS, MAX_DECIDERS, MAX_FEATURES, MAX_GAMES,
    MAX_JOINT_ACTIONS, MAX_TABLE_AGENTS,
};
use serde::{Deserialize, Serialize};

/// An agent's public part in the game.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub name: String,
    pub actions: Vec<String>,
    /// The action of full cooperation, such as `AF`.
    pub cooperate: u8,
    /// The action of going it alone, such as `DD`.
    pub defect: u8,
    /// The set of actions that count as helping the others, such as `DF` and `AF`. Bit `n` is action `n`.
    /// It is 0 in a game without cooperation, where `cooperate` and `defect` mean nothing.
    pub helpful: u64,
}

/// One number of a decider's observation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    pub name: String,
    /// The least and the most that it can be.
    pub low: f32,
    pub high: f32,
}

impl Feature {
    /// A number that stays within `range`.
    pub fn new(name: &str, range: std::ops::RangeInclusive<f32>) -> Self {
        Self { name: name.into(), low: *range.start(), high: *range.end() }
    }
}

/// The rules as one agent may know them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// The game's name, such as `forwarding`.
    pub game: String,
    pub roles: Vec<Role>,
    /// This agent's index in `roles`.
    pub me: AgentId,
    /// The agents with which this one has a direct link.
    pub peers: AgentSet,
    /// How many deciders this agent has in each game. Each observes, acts and is rewarded.
    pub deciders: u32,
    /// What each decider can observe.
    pub features: Vec<Feature>,
    /// Whether some actions are at times illegal.
    pub has_masks: bool,
    /// This agent's discount, if the scenario gives it one.
    pub discount: Option<f64>,
    /// The games played side by side are `first_game..first_game + games`.
    pub first_game: u32,
    pub games: u32,
    /// Episodes a game, at most. All but the last are for training.
    pub episodes: u32,
}

impl Setting {
    /// This agent's index.
    pub fn me(&self) -> usize {
        self.me.into()
    }

    /// This agent's role.
    pub fn role(&self) -> &Role {
        &self.roles[self.me()]
    }

    /// How many actions each agent has.
    pub fn action_counts(&self) -> Vec<usize> {
        self.roles.iter().map(|role| role.actions.len()).collect()
    }

    /// Whether every index and size is in range, as code that gets a setting assumes.
    pub fn is_sound(&self) -> bool {
        let role_is_sound = |role: &Role| {
            role.actions.len() <= MAX_ACTIONS
                && usize::from(role.cooperate.max(role.defect)) < role.actions.len()
        };
        (2..=MAX_AGENTS).contains(&self.roles.len())
            && self.me() < self.roles.len()
            && self.roles.iter().all(role_is_sound)
            && self.games <= MAX_GAMES
            && self.peers.iter().all(|peer| peer < self.roles.len() && peer != self.me())
            && self.deciders > 0
            && u64::from(self.games.max(1)) * u64::from(self.deciders) <= MAX_DECIDERS
            && self.features.len() <= MAX_FEATURES
            && self.first_game <= MAX_GAMES
            && self.episodes > 0
            && self.discount.is_none_or(|discount| discount > 0.0 && discount < 1.0)
    }
}

/// What a learner declares about itself. Its parameters stay with its agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The learner's name, for results.
    pub learner: String,
    /// It waits for its peers' announcements.
    pub listens: bool,
    /// It negotiates with peers that name the same dialect. Such a learner also listens.
    pub dialect: Option<String>,
    /// It keeps a table over joint actions.
    pub keeps_table: bool,
    /// It needs its own payoff table.
    pub needs_payoffs: bool,
    /// It needs its own sensors' charge, and their drain under each joint action.
    pub needs_sensors: bool,
    /// It needs the values of the game's features.
    pub observes: bool,
    /// The number of levels that its battery is told in.
    pub levels: u16,
    /// The discount that it judges payoffs by, if it has one of its own.
    pub discount: Option<f64>,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            learner: String::new(),
            listens: false,
            dialect: None,
            keeps_table: false,
            needs_payoffs: false,
            needs_sensors: false,
            observes: false,
            levels: 10,
            discount: None,
        }
    }
}

impl Profile {
    /// Whether it gets a [`Briefing`](crate::Briefing).
    pub fn is_briefed(&self) -> bool {
        self.needs_payoffs || self.needs_sensors
    }

    /// Refuses a profile that is malformed, or whose tables would be too large among `roles`.
    pub fn check(&self, roles: &[Role]) -> Result<(), String> {
        let is_label = |text: &str| text.len() <= 64 && !text.contains(char::is_control);
        let well_formed = self.levels >= 2
            && is_label(&self.learner)
            && self.dialect.as_deref().is_none_or(|dialect| self.listens && is_label(dialect))
            && self.discount.is_none_or(|discount| (0.0..1.0).contains(&discount));
        if !well_formed {
            return Err("the learner's profile is malformed".into());
        }
        if (self.keeps_table || self.is_briefed()) && table_size(roles).is_none() {
            return Err(format!(
                "{} uses a table over joint actions, and the limit for that is {MAX_TABLE_AGENTS} \
                 agents and {MAX_JOINT_ACTIONS} joint actions; use fewer, or another learner",
                self.learner
            ));
        }
        Ok(())
    }
}

/// The number of joint actions, if a table over them is within the limits.
pub fn table_size(roles: &[Role]) -> Option<usize> {
    let size = || roles.iter().map(|role| role.actions.len()).product();
    (roles.len() <= MAX_TABLE_AGENTS).then(size).filter(|&size| size <= MAX_JOINT_ACTIONS)
}

/// Numbers the joint actions in lexicographic order of agents, then actions.
#[derive(Clone, Debug, PartialEq)]
pub struct JointActions {
    counts: Vec<usize>,
    strides: Vec<usize>,
    /// Each agent's action in each joint action, looked up because dividing is slow.
    actions: Vec<u8>,
    len: usize,
}

impl JointActions {
    /// For agents with the given numbers of actions, each from 1 to 256.
    pub fn new(counts: Vec<usize>) -> Self {
        let strides: Vec<usize> =
            (1..=counts.len()).map(|next| counts[next..].iter().product()).collect();
        let len = counts.iter().product();
        let digits = |joint| strides.iter().zip(&counts).map(move |(s, c)| (joint / s % c) as u8);
        let actions = (0..len).flat_map(digits).collect();
        Self { counts, strides, actions, len }
    }

    /// How many there are.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// How many actions each agent has.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// How far apart two joint actions are that differ by one in `agent`'s action.
    pub fn stride(&self, agent: usize) -> usize {
        self.strides[agent]
    }

    /// Every agent's action in a joint action.
    #[inline]
    pub fn actions(&self, joint: usize) -> &[u8] {
        &self.actions[joint * self.counts.len()..][..self.counts.len()]
    }

    /// The number of a joint action.
    #[inline]
    pub fn index(&self, actions: &[u8]) -> usize {
        actions
            .iter()
            .zip(&self.strides)
            .map(|(&action, stride)| usize::from(action) * stride)
            .sum()
    }

    /// The joint actions that `agent` can reach from `joint` alone, in the order of its actions.
    #[inline]
    pub fn deviations(&self, joint: usize, agent: usize) -> impl Iterator<Item = usize> + use<> {
        let stride = self.strides[agent];
        let first = joint - usize::from(self.actions(joint)[agent]) * stride;
        (0..self.counts[agent]).map(move |action| first + action * stride)
    }
}
