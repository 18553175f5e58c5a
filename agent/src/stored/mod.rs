//! The bodies of an agent's checkpoint and learned state in format 2.

pub(crate) mod format_1;

use crate::Heard;
use crate::link_layer::LinkLayer;
use crate::program::Program;
use crate::results::{OwnResults, Point, Tally};
use crate::saved::Owner;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sinkward_numbers::Stream;
use sinkward_numbers::curve::{Curve, Moments};
use sinkward_protocol::{AgentSet, Announcement, Feature, Role, Setting};
use sinkward_storage::common::{StoredProfile, StoredTraffic};

#[derive(Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub owner: StoredOwner,
    pub id: u64,
    /// Each decider's memory, as its learner wrote it, and its stream.
    pub memories: Vec<(ByteBuf, Stream)>,
    pub link_layers: Vec<StoredLinkLayer>,
    pub results: StoredResults,
    pub log_length: u64,
    pub program: Option<Program>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LearnedState {
    pub profile: StoredProfile,
    pub learner_text: String,
    pub setting: StoredSetting,
    pub memories: Vec<ByteBuf>,
}

sinkward_storage::stored! {
    pub(crate) struct StoredOwner for Owner { run: u64, agent: String, settings: u64 }

    pub(crate) struct StoredLinkLayer for LinkLayer {
        payoffs: Vec<f64>, drains: Vec<f64>, new_briefing: bool, episode: Option<u32>,
        note: Vec<u8>, claim: Option<u8>, traffic: StoredTraffic, delayed: Vec<(u64, StoredHeard)>,
    }
    pub(crate) struct StoredHeard for Heard {
        peer: usize, age: u16, overtaken: bool, announcement: StoredAnnouncement,
    }
    pub(crate) struct StoredAnnouncement for Announcement { action: Option<u8>, level: u16, note: Vec<u8> }

    pub(crate) struct StoredResults for OwnResults { games: Vec<StoredTally>, curve: Curve<StoredPoint> }
    pub(crate) struct StoredTally for Tally { episode: u32, rounds: u32, utility: f64, delivered: u64, made: u64 }
    pub(crate) struct StoredPoint for Point { utility: Moments, error_rate: Moments }

    pub(crate) struct StoredSetting for Setting {
        game: String, roles: Vec<StoredRole>, me: u16, peers: AgentSet, deciders: u32,
        features: Vec<StoredFeature>, has_masks: bool, discount: Option<f64>,
        first_game: u32, games: u32, episodes: u32,
    }
    pub(crate) struct StoredRole for Role {
        name: String, actions: Vec<String>, cooperate: u8, defect: u8, helpful: u64,
    }
    pub(crate) struct StoredFeature for Feature { name: String, low: f32, high: f32 }
}
