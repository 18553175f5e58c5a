//! What tit-for-tat and grim share: cooperating while no peer stands accused of not helping.

use crate::{Context, Decision, Heard, Observation, Reason};
use sinkward_protocol::{Role, has, members};

pub(super) struct Reciprocity {
    roles: Vec<Role>,
    me: usize,
}

impl Reciprocity {
    pub fn new(context: &Context) -> Self {
        Self { roles: context.setting.roles.clone(), me: context.setting.me() }
    }

    /// Each announcement about this episode, and whether its action helped the others.
    pub fn helpfulness<'a>(
        &self,
        seen: &'a Observation,
    ) -> impl Iterator<Item = (&'a Heard, bool)> {
        seen.actions_heard()
            .map(|(heard, action)| (heard, has(self.roles[heard.peer].helpful, action)))
    }

    /// Defects if the set `accused` has anyone in it.
    pub fn answer(&self, accused: u64) -> Decision {
        let role = &self.roles[self.me];
        match accused {
            0 => Decision::new(role.cooperate.into(), Reason::Chosen),
            _ => Decision::new(role.defect.into(), Reason::Punishment),
        }
    }

    pub fn beliefs(&self, accused: u64) -> serde_json::Value {
        let names: Vec<_> =
            members(accused).filter_map(|peer| Some(&self.roles.get(peer)?.name)).collect();
        serde_json::json!({ "unhelpful peers": names })
    }
}
