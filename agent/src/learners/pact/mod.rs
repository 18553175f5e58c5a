//! pact: agents spread the load over their batteries by agreeing on each round's joint action,
//! never agree to end up worse off than alone, and check every agreement against their own reward.
//! docs/pact.md gives the algorithm and its limits.

mod bargain;
mod guard;

use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use bargain::{Bargain, Standing};
use guard::{Guard, Reserve};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::{AgentSet, JointActions, Phase, Profile};
use sinkward_settings::Problem;
use sinkward_settings::problem::{require, within};
use std::collections::VecDeque;

/// Agreements that are remembered, and played again in turn while no new one can be made.
const HISTORY: usize = 16;
/// Stale agreements in a row that may go unhonoured before they are given up.
const MAX_STALE_FAILURES: u8 = 2;

pub struct Pact {
    joints: JointActions,
    me: usize,
    peers: AgentSet,
    names: Vec<String>,
    sharpness: u8,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    sharpness: u8,
}

impl Default for Params {
    fn default() -> Self {
        Self { sharpness: 16 }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    bargain: Bargain,
    guard: Guard,
    reserve: Reserve,
    /// The latest agreements of this episode. Every party to them has the same list.
    history: VecDeque<u16>,
    /// Rounds since the last of them.
    silence: u32,
    stale_failures: u8,
    /// The joint action that it is playing its part of, in which step, and whether that is fresh.
    expected: Option<(u16, u64, bool)>,
    agreed: Option<u16>,
    /// Its peers said no, as opposed to nothing.
    was_refused: bool,
}

impl Pact {
    /// Holds the last round against what had been agreed for it.
    fn review(&self, memory: &mut Memory, seen: &Observation) {
        let Some(outcome) = seen.outcome else { return };
        memory.bargain.credit(outcome.reward);
        memory.reserve.review(memory.bargain.is_satisfying(outcome.reward));
        let Some((joint, step, was_fresh)) = memory.expected else { return };
        let joint = usize::from(joint);
        if step.wrapping_add(1) != seen.clock.step
            || self.joints.actions(joint)[self.me] != outcome.action
        {
            return;
        }
        let payoffs = memory.bargain.payoffs();
        if was_fresh {
            let same_action = |other: usize| self.joints.actions(other)[self.me] == outcome.action;
            let is_in_table = (0..payoffs.len())
                .any(|other| same_action(other) && payoffs[other] == outcome.reward);
            memory.guard.review(payoffs[joint], outcome.reward, is_in_table, memory.bargain.best());
        } else if outcome.reward < payoffs[joint] - memory.bargain.best() / 2.0 {
            memory.stale_failures += 1;
        } else {
            memory.stale_failures = 0;
        }
    }
}

impl Learner for Pact {
    const ABOUT: About = About {
        name: "pact",
        summary: "Agrees each round on the joint action that delivers most for the least wear on the \
                  weakest sensors, vetoing any that would leave an agent worse off than alone.",
        source: "Sinkward's own; docs/pact.md",
        parameters: &[(
            "sharpness",
            "a sensor's wear weighs as its charge to the minus this power",
        )],
        discloses: "to pact peers: a grade of each joint action from 0 to 8, a coarse burden or a veto \
                    for each, the rounds that its batteries would last alone, and those it is still owed",
    };
    type Params = Params;
    type Memory = Memory;

    fn profile(_: &Params) -> Profile {
        Profile {
            listens: true,
            dialect: Some("pact".into()),
            keeps_table: true,
            needs_sensors: true,
            ..Profile::default()
        }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        within("sharpness", params.sharpness, 1..=32)?;
        require("", context.all_have_actions(&super::RELAY_ACTIONS), || {
            "pact needs the actions DD, DF, AD and AF, as in the forwarding game; choose another learner".into()
        })?;
        let (joints, me) = (context.joints(), context.setting.me());
        let (peers, names) =
            (context.setting.peers.clone(), super::joint_names(context.setting, &joints));
        Ok(Self { joints, me, peers, names, sharpness: params.sharpness })
    }

    fn memory(&self) -> Memory {
        Memory::default()
    }

    fn fits(&self, memory: &Memory) -> bool {
        let known = memory.history.iter().chain(memory.expected.iter().map(|expected| &expected.0));
        [0, self.joints.len()].contains(&memory.bargain.payoffs().len())
            && known.into_iter().all(|&joint| usize::from(joint) < memory.bargain.payoffs().len())
    }

    fn observe(&self, memory: &mut Memory, seen: &Observation, _: &mut Stream) {
        self.review(memory, seen);
        if seen.new_episode {
            // A breach is remembered; all else begins anew with the batteries.
            *memory = Memory { guard: std::mem::take(&mut memory.guard), ..Memory::default() };
        }
        if seen.new_episode || seen.new_briefing {
            memory.bargain.take_table(seen.payoffs);
        }
        (memory.agreed, memory.was_refused) = (None, false);
        if *seen.partners != self.peers
            || seen.clock.phase == Phase::Over
            || seen.charges.is_empty()
        {
            memory.bargain.close();
        } else if memory.guard.is_punishing() {
            memory.bargain.refuse();
        } else {
            memory.bargain.open(seen.charges, seen.drains, self.sharpness);
        }
    }

    fn speak(&self, memory: &Memory, remark: &mut Vec<u8>) {
        memory.bargain.speak(remark);
    }

    fn hear(&self, memory: &mut Memory, remarks: &[&[u8]]) {
        match memory.bargain.hear(self.me, remarks) {
            Standing::Talking => {}
            Standing::Agreed(joint) => memory.agreed = Some(joint),
            Standing::Refused => {
                memory.was_refused = true;
                memory.history.clear();
            }
        }
    }

    fn act(&self, memory: &mut Memory, clock: &Clock, _: &mut Stream) -> Decision {
        if let Some(joint) = memory.agreed {
            if memory.history.len() == HISTORY {
                memory.history.pop_front();
            }
            memory.history.push_back(joint);
            (memory.silence, memory.stale_failures) = (0, 0);
        }
        let has_history = !memory.history.is_empty() && memory.stale_failures < MAX_STALE_FAILURES;
        let stale =
            has_history.then(|| memory.history[memory.silence as usize % memory.history.len()]);
        memory.silence += u32::from(memory.agreed.is_none());
        let joint = memory.agreed.or(stale);
        memory.expected = joint.map(|joint| (joint, clock.step, memory.agreed.is_some()));
        let (action, reason) = match joint.map(|joint| self.joints.actions(joint.into())[self.me]) {
            Some(action) if memory.agreed.is_some() => (action, Reason::Agreed),
            Some(action) => (action, Reason::StaleAgreement),
            None if memory.guard.serve() => (0, Reason::Punishment),
            None => (memory.reserve.action(memory.bargain.needs_help()), Reason::Fallback),
        };
        Decision {
            negotiation_failed: memory.agreed.is_none(),
            ..Decision::new(action.into(), reason)
        }
    }

    fn beliefs(&self, memory: &Memory) -> serde_json::Value {
        let mut beliefs = memory.bargain.beliefs(&self.names);
        beliefs["agreement"] =
            memory.expected.map(|(joint, ..)| &*self.names[usize::from(joint)]).into();
        beliefs["refused"] = memory.was_refused.into();
        beliefs["breaches"] = memory.guard.breaches().into();
        beliefs
    }
}
