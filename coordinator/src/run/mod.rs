//! A run from start to end: the session with the agents, its folder, and the drivers.

mod archive;
pub mod folder;
mod health;
mod live_faults;
mod record;
mod replay;
mod rows;
mod session;
mod summary;
mod supervisor;

pub use archive::Archive;
pub use health::{AgentHealth, Health, MemberInfo};
pub use replay::{play_record, replay};
pub use rows::ResultRow;
pub use session::{Coordinator, Member, Output};
pub use summary::{AgentSummary, Interruption, Results, Summary};
pub use supervisor::{Controls, PageRequest, Progress, Request, RunSupervisor, check_pace};

/// The span that a coordinator logs in. Its round is kept up to date while it is current.
pub fn span(summary: Option<&Summary>) -> tracing::Span {
    tracing::error_span!("party", run = summary.map_or("", |summary| &summary.run), round = 0)
}
