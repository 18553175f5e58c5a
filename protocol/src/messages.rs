//! Every message, by who sends it to whom. The order of fields and variants is the wire format.
//!
//! An *epoch* is one attempt at playing: each recovery begins a new one, and a message from
//! another epoch is ignored. A *step* advances every live game by one round.

use crate::{ActionSet, AgentId, AgentSet, Profile, Setting};
use serde::{Deserialize, Serialize};

/// From the coordinator to an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToAgent {
    Round(Round),
    Start(Start),
    /// Save checkpoint `id`. The one before it is durable everywhere.
    Checkpoint {
        epoch: u32,
        id: u64,
    },
    /// The results are written; leave. With the run and the rules, an agent that has missed the end
    /// can still write down what it has learned.
    Finish {
        run: u64,
        setting: Setting,
    },
    /// This agent cannot take part, for a reason that trying again would not change.
    Refuse(String),
}

/// From an agent to the coordinator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToCoordinator {
    Reply(Reply),
    /// The first message on a link. Peers dial `advertise`, or else where this came from.
    Hello {
        profile: Profile,
        advertise: Option<String>,
    },
    /// The state is loaded and the links to peers are up.
    Ready {
        epoch: u32,
    },
    Saved {
        epoch: u32,
        id: u64,
    },
    PeerLost {
        epoch: u32,
        peer: AgentId,
    },
    /// The set of peers that this agent has been waiting for, so that the right one is blamed.
    WaitingFor {
        epoch: u32,
        peers: AgentSet,
    },
}

/// From one agent straight to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToPeer {
    pub epoch: u32,
    pub step: u64,
    pub body: PeerBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PeerBody {
    /// One for each turn of the step; none where a fault has the agent away.
    Announcements(Vec<Option<Announcement>>),
    /// One exchange of a negotiation. Exchanges count from 0 in each step.
    Remarks { exchange: u32, remarks: Remarks },
}

/// Begins an epoch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub epoch: u32,
    /// Tells this run from every other. It is random, not derived from the seed.
    pub run: u64,
    pub setting: Setting,
    /// This agent's peers, but for those that the run carries on without.
    pub peers: Vec<Peer>,
    pub resume: Resume,
    /// Under `carry-on`, how long to wait for a peer before playing without it.
    pub peer_deadline_ms: Option<u32>,
}

/// What an agent needs to know of another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    pub id: AgentId,
    pub address: String,
    pub listens: bool,
    pub dialect: Option<String>,
}

/// The state that an agent begins an epoch with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Resume {
    Fresh,
    Checkpoint(u64),
    /// Under `carry-on`: the latest checkpoint up to this one, if the agent has any.
    AtMost(u64),
    /// Under `carry-on`: what is in memory, or else the latest checkpoint.
    Current,
}

/// One step's news for one agent. Lists other than `turns` refer to turns by index, ascending.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub epoch: u32,
    pub step: u64,
    /// No game goes on after this step.
    pub last: bool,
    /// The live games, ascending.
    #[serde(with = "crate::turns")]
    pub turns: Vec<Turn>,
    /// Links into this agent that do not deliver at once.
    pub verdicts: Vec<Verdict>,
    pub briefings: Vec<Briefing>,
    /// For a learner that needs its sensors: their charge in joules, turn after turn.
    pub charges: Vec<f64>,
    /// None for a single decider that has no observations or masks.
    pub deciders: Option<Box<DeciderInputs>>,
}

/// What an agent's deciders are told in one step, by turn and then decider. A list that does not
/// apply is empty. An agent that is away gets zeros, and every action as legal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeciderInputs {
    /// For a learner that observes: the value of each of the setting's `features`.
    pub features: Vec<f32>,
    /// In a game with masks.
    pub legal: Vec<ActionSet>,
    /// For an agent with several deciders: each one's last action and reward.
    pub outcomes: Vec<(u8, f64)>,
}

/// Where one game stands, and how its last round went for this agent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub game: u32,
    /// The episode and round about to be played. Round 0 means that an episode has just ended.
    pub episode: u32,
    pub round: u32,
    pub phase: Phase,
    pub status: Status,
    /// The battery level with which that round begins.
    pub level: u16,
    /// None before the first round, and while the agent is away.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Training,
    Reported,
    /// The game has ended. The agent learns from this turn, and its move is ignored.
    Over,
}

/// What injected faults do to this agent in this turn, from the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Status {
    Clear,
    /// Some link between agents is not clear, so nobody negotiates.
    Disturbed,
    /// Cut off from the coordinator. It still hears its peers.
    CutOff,
    Crashed,
    /// Crashed, and it loses what it has learned.
    Wiped,
}

impl Status {
    /// Whether the domain plays its fallback action, whatever its agent wants.
    pub fn is_away(self) -> bool {
        !matches!(self, Self::Clear | Self::Disturbed)
    }
}

/// One agent's own result of a round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// What its domain played. With several deciders, that is their most common action.
    pub action: u8,
    pub reward: f64,
    /// Packets that reached the sink, of those made. Both are 0 in games without packets.
    pub delivered: u32,
    pub made: u32,
}

/// The fate of the announcement from peer `from` in one turn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub turn: u32,
    pub from: AgentId,
    /// Rounds late, or none if it is lost.
    pub delay: Option<u16>,
}

/// What a cluster head knows of its own domain, sent at the start and when the medium changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Briefing {
    pub turn: u32,
    /// Its expected reward under each joint action.
    pub payoffs: Vec<f64>,
    /// For a learner that needs its sensors: joules a round, by joint action and then sensor.
    pub drains: Vec<f64>,
}

/// An agent's answer to a [`Round`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub epoch: u32,
    pub step: u64,
    /// By turn and then decider.
    #[serde(with = "serde_bytes")]
    pub actions: Vec<u8>,
    /// The turns in which something went amiss, ascending.
    pub diagnostics: Vec<RoundDiagnostics>,
    /// What it has sent its peers in each game that is over in this step, in their order.
    pub traffic: Vec<Traffic>,
}

/// Announcements and remarks, counted once for each receiver, and the bytes of their content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub messages: u64,
    pub bytes: u64,
}

impl Traffic {
    /// Counts one message to each of this many receivers.
    #[inline]
    pub fn count(&mut self, receivers: usize, bytes: usize) {
        let copies = receivers as u64;
        self.messages = self.messages.saturating_add(copies);
        self.bytes = self.bytes.saturating_add(copies * bytes as u64);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoundDiagnostics {
    pub turn: u32,
    /// Peers' announcements of this round that will never come.
    pub lost: u32,
    /// Announcements of earlier rounds that came now.
    pub late: u32,
    /// Updates given up for want of an announcement.
    pub skipped: u32,
    /// The learner wanted to negotiate and reached no agreement.
    pub negotiation_failed: bool,
    /// The action is a stale agreement or a fallback.
    pub fell_back: bool,
}

/// What an agent tells the peers that listen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    /// What it played; none before the first round.
    pub action: Option<u8>,
    pub level: u16,
    /// A message of the learner's own.
    #[serde(with = "serde_bytes")]
    pub note: Vec<u8>,
}

/// What a learner says in one exchange, for each game in which it has something to say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remarks {
    /// A turn's index, ascending, and the length of its remark.
    pub lengths: Vec<(u32, u16)>,
    /// The remarks end to end.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// From an operator to the coordinator, which answers each with an [`Answer`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    /// Who is connected, and where. This is the one command that a probe may give too.
    Members,
    /// The run's health and faults, and how this game stands.
    Status(Option<u32>),
    /// Adds the fault that these TOML keys describe.
    AddFault(String),
    /// Heals the fault with this number, or all.
    Heal(Option<u32>),
}

/// JSON, or why the command was refused.
pub type Answer = Result<String, String>;
