use super::DEFAULT_DISCOUNT;
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::Profile;
use sinkward_settings::Problem;
use sinkward_settings::problem::{proper_fraction, require};

const WAIT: usize = 0;
const TRANSMIT: usize = 1;

/// The WBAN baseline of the LEWIS paper: the urgent network transmits first, the patient one later.
pub struct TwoPhase {
    me: usize,
    discount: f64,
    peer_discount: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Params {
    discount: Option<f64>,
    peer_discount: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    /// λ, from its payoff table.
    collision: f64,
    /// None until the peer's discount is known, and where the discounts admit no such equilibrium.
    plan: Option<Plan>,
    is_telling: bool,
    is_triggered: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Plan {
    is_urgent: bool,
    /// t_k, the rounds of the first phase.
    first_phase: u32,
    /// ½ + e, the patient network's chance of transmitting in the second.
    transmit: f64,
}

impl Plan {
    /// What the plan has a network do in a round; none where it mixes.
    fn duty(self, is_urgent: bool, round: u32) -> Option<usize> {
        match (is_urgent, round < self.first_phase) {
            (true, true) => Some(TRANSMIT),
            (true, false) | (false, true) => Some(WAIT),
            (false, false) => None,
        }
    }
}

impl TwoPhase {
    /// The extreme values of the paper's equation 18, as corrected in docs/model.md.
    fn plan(&self, collision: f64, peer_discount: f64) -> Option<Plan> {
        let (urgent, patient) =
            (self.discount.min(peer_discount), self.discount.max(peer_discount));
        let is_urgent =
            self.discount < peer_discount || (self.discount == peer_discount && self.me == 0);
        let bias = ((2.0 * urgent - 1.0) / (urgent - collision / (collision + 1.0)) - 1.5).min(0.5);
        let first_phase = libm::log((1.0 - collision) / (bias + 1.5)) / libm::log(patient);
        let exists = collision < 1.0 && urgent >= (2.0 - collision) / (1.0 + collision);
        exists.then_some(Plan { is_urgent, first_phase: first_phase as u32, transmit: 0.5 + bias })
    }
}

impl Learner for TwoPhase {
    const ABOUT: About = About {
        name: "two-phase",
        summary: "In `wban`: the network with the lower discount transmits alone for a while, then \
                  the other mixes; both always transmit after a deviation.",
        source: "Monsef and Saniie, 2015, as the LEWIS paper describes it in section 6",
        parameters: &[
            ("discount", "its own δ; by default the agent's discount, or 0.99"),
            ("peer_discount", "the δ to assume of a peer that does not tell its own"),
        ],
        discloses: "its discount, to a two-phase peer",
    };
    type Params = Params;
    type Memory = Memory;

    fn profile(params: &Params) -> Profile {
        let dialect = Some("discounts".into());
        Profile {
            listens: true,
            dialect,
            needs_payoffs: true,
            discount: params.discount,
            ..Profile::default()
        }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        let setting = context.setting;
        require("", setting.roles.len() == 2 && context.all_have_actions(&["NT", "T"]), || {
            "two-phase needs two agents with the actions NT and T, as in the wban game; choose another learner".into()
        })?;
        params
            .peer_discount
            .map(|discount| proper_fraction("peer_discount", discount))
            .transpose()?;
        let discount = context.discount(params.discount, DEFAULT_DISCOUNT);
        proper_fraction("discount", discount)?;
        Ok(Self { me: setting.me(), discount, peer_discount: params.peer_discount })
    }

    fn memory(&self) -> Memory {
        Memory::default()
    }

    fn observe(&self, memory: &mut Memory, seen: &Observation, _: &mut Stream) {
        memory.is_telling = seen.clock.round == 0;
        if seen.new_episode {
            memory.collision =
                seen.payoffs.last().map_or(f64::INFINITY, |both_transmit| -both_transmit);
            memory.plan =
                self.peer_discount.and_then(|discount| self.plan(memory.collision, discount));
            memory.is_triggered = false;
        }
        let Some(plan) = memory.plan else { return };
        for (heard, action) in seen.actions_heard() {
            let round = seen.clock.round - 1 - u32::from(heard.age);
            memory.is_triggered |=
                plan.duty(!plan.is_urgent, round).is_some_and(|duty| duty != action);
        }
    }

    fn speak(&self, memory: &Memory, remark: &mut Vec<u8>) {
        remark.extend(memory.is_telling.then(|| self.discount.to_le_bytes()).into_iter().flatten());
    }

    fn hear(&self, memory: &mut Memory, remarks: &[&[u8]]) {
        memory.is_telling = false;
        let told = remarks[1 - self.me].try_into().map(f64::from_le_bytes);
        if let Some(discount) = told.ok().filter(|&discount| discount > 0.0 && discount < 1.0) {
            memory.plan = self.plan(memory.collision, discount);
        }
    }

    fn act(&self, memory: &mut Memory, clock: &Clock, random: &mut Stream) -> Decision {
        match memory.plan {
            None => Decision::new(TRANSMIT, Reason::Chosen),
            Some(_) if memory.is_triggered => Decision::new(TRANSMIT, Reason::Punishment),
            Some(plan) => {
                let duty = plan.duty(plan.is_urgent, clock.round);
                Decision::new(
                    duty.unwrap_or_else(|| random.chance(plan.transmit).into()),
                    Reason::Agreed,
                )
            }
        }
    }

    fn beliefs(&self, memory: &Memory) -> serde_json::Value {
        serde_json::json!({ "plan": memory.plan, "triggered": memory.is_triggered })
    }
}
