//! The one contract that built-in learners and users' own fulfil.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::{
    ActionSet, AgentSet, Announcement, JointActions, Outcome, Phase, Profile, Setting,
};
use sinkward_settings::document::Label;
use sinkward_settings::{Problem, problem};

/// A way of choosing actions.
///
/// The value itself holds what is fixed for a run. All that changes is in a [`Learner::Memory`],
/// one for each game and decider, which is saved and restored through serde. Draw only from the given stream,
/// and a seed will always give the same moves.
///
/// Each round calls `observe`, then `speak` and `hear` in turn until `speak` says nothing, then
/// `act`. Rounds are missed while the agent is crashed or absent.
pub trait Learner: Sized + Send + 'static {
    const ABOUT: About;
    /// Whether it chooses only legal actions. A game with masks refuses any other learner.
    const OBEYS_MASKS: bool = false;
    /// The keys beside `kind` in `learner = { kind = "…", … }`.
    type Params: Default + Serialize + DeserializeOwned + Send + Sync;
    type Memory: Serialize + DeserializeOwned + Send;

    /// What it needs. It is given, and waits for, nothing else.
    fn profile(_params: &Self::Params) -> Profile {
        Profile::default()
    }

    /// Checks the parameters against the game.
    fn new(params: &Self::Params, context: &Context) -> Result<Self, Problem>;

    /// What it knows before its first round.
    fn memory(&self) -> Self::Memory;

    /// About the most bytes that a memory gains while it learns, if it meets no more than `levels`
    /// battery levels of its own and `states` combinations of everyone's. Runs that would not fit the
    /// machine are refused by it.
    fn growth(&self, _levels: f64, _states: f64) -> f64 {
        0.0
    }

    /// Whether a memory read from a file has the sizes that this learner relies on.
    fn fits(&self, _memory: &Self::Memory) -> bool {
        true
    }

    fn observe(&self, memory: &mut Self::Memory, seen: &Observation, random: &mut Stream);

    /// Appends a remark for the partners of this round, or nothing to end the negotiation.
    fn speak(&self, _memory: &Self::Memory, _remark: &mut Vec<u8>) {}

    /// The remarks of the exchange just spoken in, by agent. Its own and silent peers' are empty.
    fn hear(&self, _memory: &mut Self::Memory, _remarks: &[&[u8]]) {}

    fn act(&self, memory: &mut Self::Memory, clock: &Clock, random: &mut Stream) -> Decision;

    /// Called instead of `act` in a game with masks. `legal` is never empty.
    fn act_among(
        &self,
        memory: &mut Self::Memory,
        clock: &Clock,
        _legal: ActionSet,
        random: &mut Stream,
    ) -> Decision {
        self.act(memory, clock, random)
    }

    /// What its last decision rested on, for the agent's own log.
    fn beliefs(&self, _memory: &Self::Memory) -> serde_json::Value {
        serde_json::Value::Null
    }

    /// All that it has learned, for export.
    fn table(&self, _memory: &Self::Memory) -> Vec<TableEntry> {
        Vec::new()
    }

    /// The mean error rate of its updates since it was last asked, in percent, if it has one.
    fn take_error_rate(&self, _memory: &mut Self::Memory) -> Option<f64> {
        None
    }
}

/// How a learner is listed.
#[derive(Clone, Copy, Debug)]
pub struct About {
    pub name: &'static str,
    pub summary: &'static str,
    pub source: &'static str,
    /// Each parameter and its meaning.
    pub parameters: &'static [(&'static str, &'static str)],
    /// What leaves the agent beyond its actions and battery level.
    pub discloses: &'static str,
}

/// What a learner is told before a run.
pub struct Context<'a> {
    pub setting: &'a Setting,
    /// Play by what is known: neither explore nor update.
    pub frozen: bool,
    /// The games whose decisions are logged.
    pub trace: &'a [u32],
}

impl<'a> Context<'a> {
    /// For a learner that learns, and logs nothing.
    pub fn new(setting: &'a Setting) -> Self {
        Self { setting, frozen: false, trace: &[] }
    }

    /// The discount to play by: the learner's `own`, else its agent's, else `default`. Give `own` as
    /// the profile's discount too, so that the agent is scored by it.
    pub fn discount(&self, own: Option<f64>, default: f64) -> f64 {
        own.or(self.setting.discount).unwrap_or(default)
    }

    /// How many actions this agent has.
    pub fn actions(&self) -> usize {
        self.setting.role().actions.len()
    }

    /// The joint actions. Call it only for a profile that keeps or needs a table.
    pub fn joints(&self) -> JointActions {
        JointActions::new(self.setting.action_counts())
    }

    /// The place of a feature in [`Observation::features`], or why the learner cannot play here.
    pub fn feature_named(&self, name: &str) -> Result<usize, Problem> {
        problem::require("", !self.setting.features.is_empty(), || {
            format!(
                "it observes {name:?}, and this game has no observations; choose another learner"
            )
        })?;
        problem::find(
            "",
            "feature",
            name,
            self.setting.features.iter().map(|feature| &feature.name),
        )
    }

    /// Refuses a game that does not say which actions cooperate and defect.
    pub fn require_cooperation(&self) -> Result<(), Problem> {
        problem::require("", self.setting.role().helpful != 0, || {
            "it needs an action that cooperates, and this game names none; choose another learner"
                .into()
        })
    }

    /// Whether every agent has exactly these actions.
    pub fn all_have_actions(&self, names: &[&str]) -> bool {
        self.setting.roles.iter().all(|role| role.actions == names)
    }

    /// The index of an action of `agent` that the parameter `key` names.
    pub fn action_named(&self, key: &str, agent: usize, name: &Label) -> Result<usize, Problem> {
        problem::find(key, "action", &name.0, &self.setting.roles[agent].actions)
    }
}

/// The round about to be played. Episodes and rounds count from 0.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Clock {
    /// Rounds that this game has played in all episodes.
    pub step: u64,
    pub episode: u32,
    pub round: u32,
    pub phase: Phase,
}

/// All that a learner is told in one round.
pub struct Observation<'a> {
    pub clock: Clock,
    /// An episode has ended since the last observation, or this is the first.
    pub new_episode: bool,
    /// The round just played. None before the first, and while cut off from the coordinator.
    pub outcome: Option<Outcome>,
    /// Its battery level now. None while cut off from the coordinator.
    pub level: Option<u16>,
    /// For a learner that listens: the announcements that came in this round, oldest first.
    pub heard: &'a [Heard],
    /// The set of peers that it can negotiate with in this round.
    pub partners: &'a AgentSet,
    /// Which of its agent's deciders this is, from 0.
    pub decider: usize,
    /// For a learner that observes: the values of the setting's features. Empty while cut off.
    pub features: &'a [f32],
    /// The actions that it may choose in the coming round.
    pub legal: ActionSet,
    /// If it needs them: its expected reward under each joint action. Empty until they are sent.
    pub payoffs: &'a [f64],
    /// If it needs its sensors: their joules a round, by joint action and then sensor.
    pub drains: &'a [f64],
    /// If it needs its sensors: their charge in joules. Empty while cut off.
    pub charges: &'a [f64],
    /// `payoffs` or `drains` have changed since the last observation.
    pub new_briefing: bool,
}

impl Observation<'_> {
    /// Each action heard of that was played in this episode, as the announcement and the action.
    pub fn actions_heard(&self) -> impl Iterator<Item = (&Heard, usize)> {
        let in_episode = self.heard.iter().filter(|heard| u32::from(heard.age) < self.clock.round);
        in_episode.filter_map(|heard| Some((heard, heard.announcement.action?.into())))
    }
}

/// An announcement from a peer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heard {
    pub peer: usize,
    /// Rounds that it was delayed. At 0 it tells of the round just played.
    pub age: u16,
    /// A later announcement of the same peer came before it.
    pub overtaken: bool,
    pub announcement: Announcement,
}

/// Why an action was chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The learner's own policy.
    #[default]
    Chosen,
    Explored,
    Agreed,
    /// The last agreement for this state, since no new one could be made.
    StaleAgreement,
    /// What it plays for want of information.
    Fallback,
    /// Its maximin strategy, since its favourite was too risky.
    Security,
    /// Its answer to a peer that did not help.
    Punishment,
}

/// An action, and what goes with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Decision {
    pub action: usize,
    pub reason: Reason,
    /// Sent to listening peers with the announcement of this action.
    pub note: Vec<u8>,
    /// An action to announce instead of the one played.
    pub claim: Option<usize>,
    /// Updates given up in this round for want of an announcement.
    pub skipped: u32,
    /// It wanted an agreement in this round and got none.
    pub negotiation_failed: bool,
}

impl Decision {
    #[inline]
    pub fn new(action: usize, reason: Reason) -> Self {
        Self { action, reason, ..Self::default() }
    }
}

/// One learned value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableEntry {
    /// Empty for a learner without states.
    #[serde(default)]
    pub state: String,
    /// Its own action, or a joint one with `/` between the agents.
    pub action: String,
    pub value: f64,
}

pub(crate) fn check_discount(discount: f64) -> Result<(), sinkward_settings::Problem> {
    sinkward_settings::problem::require("discount", (0.0..1.0).contains(&discount), || {
        format!("{discount} is outside the limits; give a value from 0 to below 1")
    })
}
