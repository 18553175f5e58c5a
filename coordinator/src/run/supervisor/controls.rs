//! What the person who started a run can ask of it.

use crate::fault::FaultSpec;
use anyhow::Result;
use serde::Deserialize;
use sinkward_protocol::Answer;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc;

/// How far a run has got.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// From 0 to 1, roughly.
    pub done: f64,
    pub game_rounds: u64,
}

/// What the watch page asks of a run.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PageRequest {
    /// The health, with this game in full.
    Look(u32),
    Add(Box<FaultSpec>),
    Heal(Option<usize>),
    Pause(bool),
    Step,
    /// Rounds a second, or as fast as it goes.
    Pace(Option<f64>),
}

/// A request, and where its answer goes.
pub struct Request(pub PageRequest, pub Box<dyn FnOnce(Answer) + Send>);

/// What the person who started a run has a say in.
pub struct Controls<'a> {
    pub stop: &'a AtomicBool,
    /// Rounds a second.
    pub pace: Option<f64>,
    pub requests: Option<mpsc::Receiver<Request>>,
    /// Called many times a second. An error ends the run, which can then be resumed.
    pub on_tick: Box<dyn FnMut(Progress) -> Result<()> + 'a>,
}

impl Default for Controls<'_> {
    fn default() -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Self { stop: &NEVER, pace: None, requests: None, on_tick: Box::new(|_| Ok(())) }
    }
}
