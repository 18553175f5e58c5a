//! One cluster head: learners, stage-game solving, and its side of a round.
//!
//! Nothing here can see the world or another agent's rewards: this crate does not depend on the
//! coordinator, and knows only what the protocol's messages say.

mod decision_log;
pub mod exec;
mod inbox;
pub mod learner;
pub mod learners;
mod ledger;
mod player;
pub mod program;
pub mod registry;
pub mod saved;
mod seat;
pub mod serve;
pub mod session;
pub mod stage;
pub mod team;

pub use decision_log::{DECISIONS_FILE, LoggedDecision};
pub use learner::{About, Clock, Context, Decision, Heard, Learner, Observation, Reason};
pub use ledger::{CURVE_FILE, OwnCurveRow};
pub use player::Output;
pub use registry::Registry;
pub use session::{Agent, AgentSettings};
