//! What crosses the wire: messages, their frames, and the limits on both.
//!
//! docs/protocol.md specifies the format. No type here can carry one agent's reward, payoffs or
//! sensor positions to another, nor the run's seed to any.

pub mod frame;
pub mod messages;
mod party;
mod sets;
pub mod setting;
mod turns;

pub use messages::*;
pub use party::Party;
pub use sets::{ActionSet, AgentId, AgentSet};
pub use setting::*;

/// Raised whenever a message changes. Parties of different versions refuse each other.
pub const VERSION: u32 = 2;

/// A link that stays silent for this long has ended.
pub const IDLE_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(4);
/// Ticks this far apart mean that the party itself was suspended or busy. It was then not waiting
/// for others, so the time counts towards no deadline.
pub const STALL: std::time::Duration = std::time::Duration::from_secs(1);

/// Agents in one run.
pub const MAX_AGENTS: usize = 1024;
/// One agent's deciders in all the games of a run together.
pub const MAX_DECIDERS: u64 = 1 << 22;
/// Numbers in one decider's observation.
pub const MAX_FEATURES: usize = 4096;
/// Agents in a run where a learner keeps or needs a table over joint actions.
pub const MAX_TABLE_AGENTS: usize = 4;
/// Entries in a table over joint actions.
pub const MAX_JOINT_ACTIONS: usize = 4096;
/// Actions of one agent.
pub const MAX_ACTIONS: usize = 64;
/// Games in one run.
pub const MAX_GAMES: u32 = 100_000;
/// Bytes that a learner may add to an announcement.
pub const MAX_NOTE_BYTES: usize = 1024;
/// Bytes of one remark in a negotiation.
pub const MAX_REMARK_BYTES: usize = 16 * 1024;
/// Exchanges of remarks in one round.
pub const MAX_EXCHANGES: u32 = 100_000;
/// Rounds by which a fault may delay an announcement.
pub const MAX_DELAY: u16 = 1000;
/// The largest size of a reward, so that sums over any run stay finite.
pub const MAX_REWARD: f64 = 1e100;
