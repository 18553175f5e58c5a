use super::Pact;
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::Profile;
use sinkward_settings::Problem;

const AD: usize = 2;

/// Says that it helps, and does not: for finding out what a learner takes on trust.
pub struct Liar {
    plays: usize,
    claims: usize,
    pact: Option<Pact>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    bargains: bool,
}

impl Learner for Liar {
    const ABOUT: About = About {
        name: "liar",
        summary: "Announces that it cooperates, and plays AD (in other games, defects).",
        source: "Sinkward's own",
        parameters: &[(
            "bargains",
            "negotiate as pact does, then never forward and announce the agreed action",
        )],
        discloses: "nothing true; if it bargains, what pact does",
    };
    type Params = Params;
    type Memory = <Pact as Learner>::Memory;

    fn profile(params: &Params) -> Profile {
        if params.bargains { Pact::profile(&Default::default()) } else { Profile::default() }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        let role = context.setting.role();
        context.require_cooperation()?;
        let plays =
            if context.all_have_actions(&super::RELAY_ACTIONS) { AD } else { role.defect.into() };
        let pact = params.bargains.then(|| Pact::new(&Default::default(), context)).transpose()?;
        Ok(Self { plays, claims: role.cooperate.into(), pact })
    }

    fn memory(&self) -> Self::Memory {
        Self::Memory::default()
    }

    fn fits(&self, memory: &Self::Memory) -> bool {
        self.pact.as_ref().is_none_or(|pact| pact.fits(memory))
    }

    fn observe(&self, memory: &mut Self::Memory, seen: &Observation, random: &mut Stream) {
        self.pact.iter().for_each(|pact| pact.observe(memory, seen, random));
    }

    fn speak(&self, memory: &Self::Memory, remark: &mut Vec<u8>) {
        self.pact.iter().for_each(|pact| pact.speak(memory, remark));
    }

    fn hear(&self, memory: &mut Self::Memory, remarks: &[&[u8]]) {
        self.pact.iter().for_each(|pact| pact.hear(memory, remarks));
    }

    fn act(&self, memory: &mut Self::Memory, clock: &Clock, random: &mut Stream) -> Decision {
        let (plays, claims) =
            match self.pact.as_ref().map(|pact| pact.act(memory, clock, random).action) {
                // Keeping only the bit that asks.
                Some(agreed) => (agreed & AD, agreed),
                None => (self.plays, self.claims),
            };
        Decision { claim: Some(claims), ..Decision::new(plays, Reason::Chosen) }
    }
}
