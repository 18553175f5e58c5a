//! The lines that a child reads and writes. Each list of a round has one entry for each decider.

use crate::{Observation, Reason};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sinkward_protocol::{Phase, Profile, Setting};
use std::collections::BTreeMap;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Question<'a> {
    Start {
        protocol: u32,
        params: &'a toml::Table,
        setting: &'a Setting,
        frozen: bool,
        trace: &'a [u64],
        game: Vec<u64>,
        seed: &'a [u32],
    },
    Round(&'a RoundLine),
    Remarks(&'a RemarksLine),
    Save {
        game: Vec<u64>,
    },
    Restore {
        game: Vec<u64>,
        state: &'a [Value],
    },
}

#[derive(Default, Serialize)]
pub(super) struct RoundLine {
    step: u64,
    /// Games that have lost their memory, each with a new seed.
    pub forget: Vec<(u64, u32)>,
    /// Games that have ended. Their answers are not played.
    over: Vec<u64>,
    pub game: Vec<u64>,
    episode: Vec<u32>,
    round: Vec<u32>,
    training: Vec<bool>,
    played: Vec<Option<u8>>,
    reward: Vec<Option<f64>>,
    delivered: Vec<Option<u32>>,
    level: Vec<Option<u16>>,
    draw: Vec<f32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    heard: Vec<Vec<HeardEntry>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    partners: Vec<Vec<usize>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    payoffs: Vec<Option<Vec<f64>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    drains: Vec<Option<Vec<f64>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    charges: Vec<Option<Vec<f64>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    features: Vec<Option<Vec<f32>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    legal: Vec<Vec<usize>>,
}

#[derive(Serialize)]
struct HeardEntry {
    peer: usize,
    age: u16,
    action: Option<u8>,
    level: u16,
    note: String,
}

impl RoundLine {
    pub fn add(
        &mut self,
        game: u64,
        seen: &Observation,
        profile: &Profile,
        has_masks: bool,
        draw: f32,
    ) {
        self.step = seen.clock.step;
        self.over.extend((seen.clock.phase == Phase::Over).then_some(game));
        self.game.push(game);
        self.episode.push(seen.clock.episode);
        self.round.push(seen.clock.round);
        self.training.push(seen.clock.phase == Phase::Training);
        self.played.push(seen.outcome.map(|outcome| outcome.action));
        self.reward.push(seen.outcome.map(|outcome| outcome.reward));
        self.delivered.push(seen.outcome.map(|outcome| outcome.delivered));
        self.level.push(seen.level);
        self.draw.push(draw);
        if profile.listens {
            let entries = seen.heard.iter().map(|heard| {
                let said = &heard.announcement;
                HeardEntry {
                    peer: heard.peer,
                    age: heard.age,
                    action: said.action,
                    level: said.level,
                    note: text(&said.note),
                }
            });
            self.heard.push(entries.collect());
        }
        if profile.dialect.is_some() {
            self.partners.push(seen.partners.iter().collect());
        }
        if profile.observes {
            self.features.push(seen.level.map(|_| seen.features.to_vec()));
        }
        if has_masks {
            self.legal.push(seen.legal.iter().collect());
        }
        if profile.is_briefed() {
            self.payoffs.push(seen.new_briefing.then(|| seen.payoffs.to_vec()));
        }
        if profile.needs_sensors {
            self.drains.push(seen.new_briefing.then(|| seen.drains.to_vec()));
            self.charges.push(seen.level.map(|_| seen.charges.to_vec()));
        }
    }
}

#[derive(Default, Serialize)]
pub(super) struct RemarksLine {
    pub game: Vec<u64>,
    /// By agent; empty for itself and for the silent.
    pub remarks: Vec<Vec<String>>,
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// The answer to a round or to remarks. Lists other than `action` may be left out.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Choices {
    pub action: Vec<usize>,
    #[serde(default)]
    pub reason: Vec<Reason>,
    #[serde(default)]
    pub note: Vec<Option<String>>,
    #[serde(default)]
    pub say: Vec<Option<String>>,
    #[serde(default)]
    pub skipped: Vec<u32>,
    /// By game.
    #[serde(default)]
    pub beliefs: BTreeMap<u64, Value>,
}

#[derive(Deserialize)]
pub(super) struct States {
    pub state: Vec<Value>,
}

/// Any JSON object.
#[derive(Deserialize)]
pub(super) struct Done {}
