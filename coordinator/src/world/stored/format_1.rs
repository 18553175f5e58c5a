//! The migration of a world from format 1. It shares the types that have not changed with format 2.

use super::*;
use crate::Plan;
use anyhow::Result;
use sinkward_numbers::Stream;
use sinkward_storage::sealed::encode;

#[derive(Deserialize)]
pub(crate) struct World1 {
    step: u64,
    live: Vec<u32>,
    replicas: Vec<(Replica1, Option<Network1>)>,
    curve: Curve<Point1>,
}

#[derive(Deserialize)]
struct Point1 {
    rounds: Moments,
    cooperative: u64,
    utilities: Vec<Moments>,
}

#[derive(Deserialize)]
struct Replica1 {
    episode: u32,
    round: u32,
    rounds_played: u64,
    training_episodes: u32,
    phase: StoredPhase,
    digest: u64,
    agents: Vec<StoredAgent>,
    /// A bit for each agent.
    falling_back: u64,
    joints: Tally1,
    faults: StoredFaultState,
    recovery: StoredRecovery,
    timeline: Option<Box<StoredTimeline>>,
}

#[derive(Deserialize)]
struct Tally1 {
    /// By the joint action's number in lexicographic order.
    played: Vec<(u128, StoredPlayed)>,
    own: Vec<u32>,
    last: Vec<u8>,
    streak_start: u32,
    counted_until: u32,
}

#[derive(Serialize, Deserialize)]
struct Network1 {
    charges: Vec<i64>,
    harvested: i128,
    chains: Vec<u8>,
    random: Stream,
}

impl World1 {
    pub fn migrate(self, plan: &Plan) -> Result<StoredWorld> {
        let replica = |(replica, network): (Replica1, Option<Network1>)| {
            // Format 2 added each sensor's lowest charge, which may be left empty.
            let state = network.map(|network| encode(&(network, Vec::<i64>::new()))).transpose()?;
            Ok((replica.migrate(plan), state.unwrap_or_default().into()))
        };
        Ok(StoredWorld {
            step: self.step,
            live: self.live,
            replicas: self.replicas.into_iter().map(replica).collect::<Result<_>>()?,
            curve: self.curve.map(|Point1 { rounds, cooperative, utilities }| StoredPoint {
                rounds,
                cooperative,
                cut_short: 0,
                utilities,
            }),
        })
    }
}

impl Replica1 {
    fn migrate(self, plan: &Plan) -> StoredReplica {
        let actions = |mut number: u128| {
            let mut actions = vec![0; plan.roles.len()];
            for (action, role) in actions.iter_mut().zip(&plan.roles).rev() {
                let count = role.actions.len() as u128;
                (*action, number) = ((number % count) as u8, number / count);
            }
            actions
        };
        let Tally1 { played, own, last, streak_start, counted_until } = self.joints;
        let played = StoredJoints(
            played.into_iter().map(|(number, played)| (actions(number), played)).collect(),
        );
        let Self {
            episode,
            round,
            rounds_played,
            training_episodes,
            phase,
            digest,
            agents,
            falling_back,
            faults,
            recovery,
            timeline,
            ..
        } = self;
        StoredReplica {
            episode,
            round,
            rounds_played,
            training_episodes,
            phase,
            digest,
            agents,
            falling_back: AgentSet::from_bits(falling_back),
            decider_outcomes: Vec::new(),
            joints: StoredTally {
                played,
                own: own.into_iter().map(u64::from).collect(),
                last,
                streak_start,
                counted_until,
            },
            faults,
            recovery,
            timeline,
            was_capped: round >= plan.length.max_rounds,
        }
    }
}
