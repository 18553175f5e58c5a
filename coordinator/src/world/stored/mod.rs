//! A world in a checkpoint of format 2.

pub(crate) mod format_1;

use super::CurvePoint;
use super::replica::{AgentTotals, ReplicaState, Sums};
use super::tally::{DiagnosticCounts, JointTally, Played, Recoveries, RecoveryWatch};
use super::timeline::{AgentSpan, Span, Timeline};
use crate::fault::StoredFaultState;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sinkward_numbers::curve::{Curve, Moments};
use sinkward_protocol::{AgentSet, Outcome, Phase};
use sinkward_storage::Stored;
use sinkward_storage::common::StoredTraffic;

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredWorld {
    pub step: u64,
    pub(super) live: Vec<u32>,
    /// Each with its game's state, as the game wrote it.
    pub(super) replicas: Vec<(StoredReplica, serde_bytes::ByteBuf)>,
    pub(super) curve: Curve<StoredPoint>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredJoints(Vec<(Vec<u8>, StoredPlayed)>);

impl Stored<FxHashMap<Box<[u8]>, Played>> for StoredJoints {
    fn store(joints: &FxHashMap<Box<[u8]>, Played>) -> Self {
        Self(joints.iter().map(|(joint, played)| (joint.to_vec(), Stored::store(played))).collect())
    }

    fn load(self) -> FxHashMap<Box<[u8]>, Played> {
        self.0.into_iter().map(|(joint, played)| (joint.into(), played.load())).collect()
    }
}

sinkward_storage::stored! {
    pub(super) struct StoredPoint for CurvePoint {
        rounds: Moments, cooperative: u64, cut_short: u64, utilities: Vec<Moments>,
    }
    pub(super) struct StoredReplica for ReplicaState {
        episode: u32, round: u32, rounds_played: u64, training_episodes: u32, phase: StoredPhase,
        digest: u64, agents: Vec<StoredAgent>, falling_back: AgentSet,
        decider_outcomes: Vec<(u8, f64)>, joints: StoredTally, faults: StoredFaultState,
        recovery: StoredRecovery, timeline: Option<Box<StoredTimeline>>, was_capped: bool,
    }
    pub(super) enum StoredPhase for Phase { Training, Reported, Over }

    pub(super) struct StoredAgent for AgentTotals {
        outcome: Option<StoredOutcome>, episode: StoredSums, earlier_diagnostics: StoredCounts,
        last_utility: Option<f64>, traffic: StoredTraffic,
    }
    pub(super) struct StoredOutcome for Outcome { action: u8, reward: f64, delivered: u32, made: u32 }
    pub(super) struct StoredSums for Sums {
        utility: f64, discounted: f64, weight: f64, joules: f64, delivered: u64, made: u64,
        diagnostics: StoredCounts,
    }
    pub(super) struct StoredCounts for DiagnosticCounts {
        messages_lost: u64, messages_late: u64, updates_skipped: u64, negotiations_failed: u64,
        fallback_rounds: u64, absent_rounds: u64,
    }

    pub(super) struct StoredTally for JointTally {
        played: StoredJoints, own: Vec<u64>, last: Vec<u8>, streak_start: u32, counted_until: u32,
    }
    pub(super) struct StoredPlayed for Played { rounds: u32, since: u32, has_held: bool }

    pub(super) struct StoredRecovery for RecoveryWatch {
        totals: StoredRecoveries, was_faulty: bool, before: Option<Vec<u8>>, waited: Option<u64>,
    }
    pub(super) struct StoredRecoveries for Recoveries { recovered: u64, rounds: u64, unrecovered: u64 }

    pub(super) struct StoredTimeline for Timeline { spans: Vec<StoredSpan>, halvings: u32 }
    pub(super) struct StoredSpan for Span {
        first_round: u32, rounds: u32, faulty_rounds: u32, agents: Vec<StoredAgentSpan>,
    }
    pub(super) struct StoredAgentSpan for AgentSpan { actions: Vec<u32>, utility: f64, charge: Option<f64> }
}
