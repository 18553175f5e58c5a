//! What the world tells each agent in a step, and the checks on its answer.

use super::replica::Replica;
use super::{SharedSettings, World};
use crate::medium::joules;
use sinkward_protocol::*;

impl World {
    /// This step's message to one agent: its own outcomes, and nothing of anyone else's.
    pub fn round_for(&mut self, agent: usize, epoch: u32) -> Round {
        let (shared, plan) = (&self.shared, &*self.shared.plan);
        let profile = &shared.profiles[agent];
        let has_inputs = profile.observes || plan.rules.has_masks || plan.rules.deciders[agent] > 1;
        let (turns, deciders) =
            (Vec::with_capacity(self.live.len()), has_inputs.then(Box::default));
        let mut round =
            Round { epoch, step: self.step, last: true, turns, deciders, ..Round::default() };
        for (index, &game) in (0u32..).zip(&self.live) {
            let replica = &mut self.games[game as usize];
            let turn = replica.turn(agent, profile.levels);
            round.last &= turn.phase == Phase::Over;
            round.turns.push(turn);
            if turn.status != Status::Clear && profile.listens {
                let verdicts = replica.state.faults.verdicts(agent, plan.roles.len());
                round.verdicts.extend(verdicts.map(|(from, delay)| Verdict {
                    turn: index,
                    from,
                    delay,
                }));
            }
            if profile.is_briefed() && replica.needs_briefing() {
                round.briefings.push(Briefing { turn: index, ..briefing(shared, replica, agent) });
            }
            if profile.needs_sensors
                && !turn.status.is_away()
                && let Some(network) = replica.game_state.network()
            {
                let domain = network.site().domain(agent);
                round
                    .charges
                    .extend(network.charges()[domain].iter().map(|&charge| joules(charge.max(0))));
            }
            if let Some(inputs) = &mut round.deciders {
                add_inputs(inputs, shared, replica, agent);
            }
        }
        round
    }

    /// Why a reply to this step cannot be used, if it cannot.
    pub fn check(&self, agent: usize, reply: &Reply) -> Result<(), &'static str> {
        let plan = &*self.shared.plan;
        let (actions, deciders) = (plan.roles[agent].actions.len(), plan.deciders(agent));
        let obeys_mask = |(&game, chosen): (&u32, &[u8])| {
            let replica = &self.games[game as usize];
            replica.state.faults.status(agent).is_away()
                || deciders
                    .clone()
                    .zip(chosen)
                    .all(|(decider, &action)| replica.legal(decider, plan).contains(action.into()))
        };
        if reply.step != self.step {
            Err("it answered for the wrong round")
        } else if reply.actions.len() != self.live.len() * deciders.len()
            || !reply.diagnostics.is_sorted_by(|one, next| one.turn < next.turn)
        {
            Err("its answer is malformed")
        } else if usize::from(reply.actions.iter().copied().max().unwrap_or(0)) >= actions
            || (plan.rules.has_masks
                && !self.live.iter().zip(reply.actions.chunks(deciders.len())).all(obeys_mask))
        {
            Err("it chose an illegal action")
        } else {
            Ok(())
        }
    }
}

fn add_inputs(
    inputs: &mut DeciderInputs,
    shared: &SharedSettings,
    replica: &mut Replica,
    agent: usize,
) {
    let (plan, is_away) = (&*shared.plan, replica.state.faults.status(agent).is_away());
    let features = plan.rules.features.len() * usize::from(shared.profiles[agent].observes);
    for decider in plan.deciders(agent) {
        let start = inputs.features.len();
        inputs.features.resize(start + features, 0.0);
        if features > 0 && !is_away {
            replica.game_state.observe(decider, &mut inputs.features[start..]);
        }
        if plan.rules.has_masks {
            inputs.legal.push(if is_away {
                ActionSet::first(plan.roles[agent].actions.len())
            } else {
                replica.legal(decider, plan)
            });
        }
        if plan.rules.deciders[agent] > 1 {
            inputs.outcomes.push(if is_away {
                (0, 0.0)
            } else {
                replica.state.decider_outcomes[decider]
            });
        }
    }
}

fn briefing(shared: &SharedSettings, replica: &mut Replica, agent: usize) -> Briefing {
    let mut briefing = Briefing::default();
    for actions in
        shared.joints.iter().flat_map(|joints| (0..joints.len()).map(|joint| joints.actions(joint)))
    {
        briefing.payoffs.push(replica.game_state.payoff(actions, agent));
        if shared.profiles[agent].needs_sensors
            && let Some(network) = replica.game_state.network()
        {
            let sensors = network.site().domain(agent);
            briefing
                .drains
                .extend(network.cost(actions).drains[sensors].iter().map(|&drain| joules(drain)));
        }
    }
    briefing
}
