//! What tit-for-tat and grim share: cooperating while no peer stands accused of not helping.

use crate::{Context, Decision, Heard, Observation, Reason};
use sinkward_protocol::{ActionSet, AgentSet, Role};

pub(super) struct Reciprocity {
    roles: Vec<Role>,
    me: usize,
}

impl Reciprocity {
    pub fn new(context: &Context) -> Result<Self, sinkward_settings::Problem> {
        context.require_cooperation()?;
        Ok(Self { roles: context.setting.roles.clone(), me: context.setting.me() })
    }

    /// Each announcement about this episode, and whether its action helped the others.
    pub fn helpfulness<'a>(
        &self,
        seen: &'a Observation,
    ) -> impl Iterator<Item = (&'a Heard, bool)> {
        seen.actions_heard().map(|(heard, action)| {
            (heard, ActionSet(self.roles[heard.peer].helpful).contains(action))
        })
    }

    /// Defects if the set `accused` has anyone in it.
    pub fn answer(&self, accused: &AgentSet) -> Decision {
        let role = &self.roles[self.me];
        match accused.is_empty() {
            true => Decision::new(role.cooperate.into(), Reason::Chosen),
            false => Decision::new(role.defect.into(), Reason::Punishment),
        }
    }

    pub fn beliefs(&self, accused: &AgentSet) -> serde_json::Value {
        let names: Vec<_> =
            accused.iter().filter_map(|peer| Some(&self.roles.get(peer)?.name)).collect();
        serde_json::json!({ "unhelpful peers": names })
    }
}
