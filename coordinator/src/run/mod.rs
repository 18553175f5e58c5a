//! A run from start to end: the session with the agents, its folder, and the drivers.

mod archive;
mod conductor;
pub mod folder;
mod health;
mod live_faults;
mod record;
mod replay;
mod rows;
mod serve;
mod session;
mod summary;

pub use archive::Archive;
pub use conductor::{Conductor, Controls, Progress, Request, Steer, check_pace};
pub use health::{AgentHealth, Health, MemberInfo};
pub use replay::{play_record, replay};
pub use rows::ResultRow;
pub use serve::serve;
pub use session::{Coordinator, Member, Output};
pub use summary::{AgentSummary, Interruption, Results, Summary};

/// The span that a coordinator logs in. Its round is kept up to date while it is current.
pub fn span(summary: Option<&Summary>) -> tracing::Span {
    tracing::error_span!(
        "party",
        run = summary.map_or("", |summary| &summary.run),
        agent = "",
        round = 0
    )
}
