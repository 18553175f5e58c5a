use super::{DEFAULT_DISCOUNT, NOTHING};
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_base::problem::{proper_fraction, require};
use sinkward_base::{Problem, Stream};
use sinkward_protocol::Profile;

const WAIT: usize = 0;
const TRANSMIT: usize = 1;

/// The WBAN baseline of the LEWIS paper: the urgent network transmits first, the patient one later.
pub struct TwoPhase {
    is_urgent: bool,
    urgent_discount: f64,
    patient_discount: f64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Params {
    discount: Option<f64>,
    peer_discount: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    /// None where the discounts admit no such equilibrium.
    plan: Option<Plan>,
    is_triggered: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Plan {
    /// t_k, the rounds of the first phase.
    first_phase: u32,
    /// ½ + e, the patient network's chance of transmitting in the second.
    transmit: f64,
}

impl TwoPhase {
    /// The extreme values of the paper's equation 18, as corrected in docs/model.md.
    fn plan(&self, collision: f64) -> Option<Plan> {
        let urgent = self.urgent_discount;
        let bias = ((2.0 * urgent - 1.0) / (urgent - collision / (collision + 1.0)) - 1.5).min(0.5);
        let first_phase =
            libm::log((1.0 - collision) / (bias + 1.5)) / libm::log(self.patient_discount);
        let exists = collision < 1.0 && urgent >= (2.0 - collision) / (1.0 + collision);
        exists.then_some(Plan { first_phase: first_phase as u32, transmit: 0.5 + bias })
    }

    /// What the plan has a network do in a round; none where it mixes.
    fn duty(plan: Plan, is_urgent: bool, round: u32) -> Option<usize> {
        match (is_urgent, round < plan.first_phase) {
            (true, true) => Some(TRANSMIT),
            (true, false) | (false, true) => Some(WAIT),
            (false, false) => None,
        }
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
            ("peer_discount", "the other network's δ, which this strategy assumes is known"),
        ],
        discloses: NOTHING,
    };
    type Params = Params;
    type Memory = Memory;

    fn profile(params: &Params) -> Profile {
        Profile {
            listens: true,
            needs_payoffs: true,
            discount: params.discount,
            ..Profile::default()
        }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        let setting = context.setting;
        let is_wban = setting.game == "wban" && setting.action_counts() == [2, 2];
        require("", is_wban, || {
            "two-phase plays only [game] kind = \"wban\"; choose another learner".into()
        })?;
        let own = params.discount.or(setting.discount).unwrap_or(DEFAULT_DISCOUNT);
        let peer = params
            .peer_discount
            .ok_or_else(|| Problem::at("", "add peer_discount, the other agent's discount"))?;
        proper_fraction("peer_discount", peer)?;
        let is_urgent = own < peer || (own == peer && setting.me == 0);
        Ok(Self { is_urgent, urgent_discount: own.min(peer), patient_discount: own.max(peer) })
    }

    fn memory(&self) -> Memory {
        Memory::default()
    }

    fn observe(&self, memory: &mut Memory, seen: &Observation, _: &mut Stream) {
        if let [.., both_transmit] = seen.payoffs
            && seen.new_briefing
        {
            memory.plan = self.plan(-both_transmit);
        }
        memory.is_triggered &= !seen.new_episode;
        let Some(plan) = memory.plan else { return };
        for (heard, action) in seen.actions_heard() {
            let round = seen.clock.round - 1 - u32::from(heard.age);
            memory.is_triggered |=
                Self::duty(plan, !self.is_urgent, round).is_some_and(|duty| duty != action);
        }
    }

    fn act(&self, memory: &mut Memory, clock: &Clock, random: &mut Stream) -> Decision {
        match memory.plan {
            None => Decision::new(TRANSMIT, Reason::Chosen),
            Some(_) if memory.is_triggered => Decision::new(TRANSMIT, Reason::Punishment),
            Some(plan) => {
                let duty = Self::duty(plan, self.is_urgent, clock.round);
                Decision::new(
                    duty.unwrap_or_else(|| random.chance(plan.transmit).into()),
                    Reason::Agreed,
                )
            }
        }
    }

    fn beliefs(&self, memory: &Memory) -> serde_json::Value {
        serde_json::json!({ "urgent": self.is_urgent, "plan": memory.plan, "triggered": memory.is_triggered })
    }
}
