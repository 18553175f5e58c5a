//! Migrations from format 1. It shares the types that have not changed with format 2.

use super::*;
use anyhow::Result;
use sinkward_storage::Stored;
use sinkward_storage::common::Profile1;
use sinkward_storage::sealed::{decode, encode};

#[derive(Deserialize)]
struct Checkpoint1 {
    owner: StoredOwner,
    id: u64,
    memories: Vec<(ByteBuf, Stream)>,
    link_layers: Vec<StoredLinkLayer>,
    results: StoredResults,
    log_length: u64,
}

#[derive(Deserialize)]
struct LearnedState1 {
    profile: Profile1,
    learner_text: String,
    setting: Setting1,
    memories: Vec<ByteBuf>,
}

#[derive(Deserialize)]
struct Setting1 {
    game: String,
    roles: Vec<StoredRole>,
    me: u8,
    discount: Option<f64>,
    first_game: u32,
    games: u32,
    episodes: u32,
}

/// The checkpoint of the named learner.
pub(crate) fn checkpoint(body: &[u8], learner: &str) -> Result<Checkpoint> {
    let Checkpoint1 { owner, id, mut memories, link_layers, results, log_length } = decode(body)?;
    memories.iter_mut().for_each(|(memory, _)| migrate_memory(memory, learner));
    Ok(Checkpoint { owner, id, memories, link_layers, results, log_length, program: None })
}

pub(crate) fn learned_state(body: &[u8]) -> Result<LearnedState> {
    let LearnedState1 { profile, learner_text, setting, mut memories } = decode(body)?;
    let kind = serde_json::from_str::<serde_json::Value>(&learner_text)?["kind"].clone();
    memories
        .iter_mut()
        .for_each(|memory| migrate_memory(memory, kind.as_str().unwrap_or_default()));
    let Setting1 { game, roles, me, discount, first_game, games, episodes } = setting;
    let peers = (0..roles.len().min(64)).filter(|&agent| agent != usize::from(me)).collect();
    let setting = StoredSetting {
        game,
        roles,
        me: me.into(),
        peers,
        deciders: 1,
        features: Vec::new(),
        has_masks: false,
        discount,
        first_game,
        games,
        episodes,
    };
    Ok(LearnedState {
        profile: StoredProfile::store(&profile.load()),
        learner_text,
        setting,
        memories,
    })
}

/// Two learners held a set of agents as the bits of a number.
fn migrate_memory(memory: &mut ByteBuf, learner: &str) {
    if ["grim", "tit-for-tat"].contains(&learner)
        && let Ok(bits) = decode::<u64>(memory)
        && let Ok(bytes) = encode(&AgentSet::from_bits(bits))
    {
        *memory = bytes.into();
    }
}
