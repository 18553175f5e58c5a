//! The world: scenario, field, radio, batteries, repeated games and faults, the coordinator's
//! side of a round, and the record of a run.
//!
//! It knows every reward and no learner's state: this crate does not depend on the agent, and a
//! learner's settings are a value that it never looks into.

pub mod fault;
pub mod games;
pub mod input;
pub mod inspection;
mod keys;
pub mod medium;

pub mod run;
pub mod scenario;
pub mod world;

pub use games::GameRegistry;
pub use run::Coordinator;
pub use scenario::{Plan, Scenario};
pub use world::World;
