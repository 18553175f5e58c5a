//! One cluster head: learners, stage-game solving, and its side of a round.
//!
//! Nothing here can see the world or another agent's rewards: this crate does not depend on the
//! coordinator, and knows only what the protocol's messages say.

pub mod batch;
mod deciders;
mod decision_log;
pub mod exec;
mod inbox;
pub mod learner;
pub mod learners;
mod link_layer;
mod player;
pub mod program;
pub mod registry;
mod results;
pub mod saved;
pub mod session;
pub mod stage;
mod stored;
pub mod tail;

pub use decision_log::{DECISIONS_FILE, LoggedDecision};
pub use learner::{About, Clock, Context, Decision, Heard, Learner, Observation, Reason};
pub use player::Output;
pub use registry::Registry;
pub use results::{CURVE_FILE, OwnCurveRow};
pub use session::{Agent, AgentSettings};
