//! An agent's own results, from its own outcomes.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_numbers::curve::{Curve, Moments};
use sinkward_protocol::{Phase, Setting, Turn};
use sinkward_storage::Storage;
use sinkward_storage::sheet;

/// One game's current episode. Once the game is over, that is the reported one.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub episode: u32,
    pub rounds: u32,
    pub utility: f64,
    pub delivered: u64,
    pub made: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Point {
    pub utility: Moments,
    pub error_rate: Moments,
}

#[derive(Clone)]
pub(crate) struct OwnResults {
    pub games: Vec<Tally>,
    pub curve: Curve<Point>,
}

#[derive(Serialize)]
struct ResultRow {
    game: u32,
    rounds_seen: u32,
    utility: f64,
    delivery_ratio: Option<f64>,
}

/// An agent's own learning curve.
pub const CURVE_FILE: &str = "curve.csv";

#[derive(Serialize, Deserialize)]
pub struct OwnCurveRow {
    pub episode: u32,
    pub last_episode: u32,
    pub samples: u64,
    pub utility: Option<f64>,
    pub q_error_percent: Option<f64>,
    pub q_error_sd: Option<f64>,
}

impl OwnResults {
    pub fn new(setting: &Setting) -> Self {
        let games = vec![Tally::default(); setting.games as usize];
        Self { games, curve: Curve::new(setting.episodes, Point::default()) }
    }

    pub fn fits(&self, setting: &Setting) -> bool {
        self.games.len() == setting.games as usize
    }

    #[inline]
    pub fn count(&mut self, game: usize, turn: &Turn) {
        let tally = &mut self.games[game];
        // An absent agent can miss the end of an episode.
        if turn.round > 0 && tally.episode != turn.episode {
            *tally = Tally { episode: turn.episode, ..Tally::default() };
        }
        if let Some(outcome) = turn.outcome {
            tally.rounds = tally.rounds.saturating_add(1);
            tally.utility += outcome.reward;
            tally.delivered += u64::from(outcome.delivered);
            tally.made += u64::from(outcome.made);
        }
    }

    pub fn end_episode(&mut self, game: usize, turn: &Turn, error_rate: Option<f64>) {
        let tally = &mut self.games[game];
        if let Some(point) = self.curve.point(tally.episode).filter(|_| tally.rounds > 0) {
            point.utility.add(tally.utility);
            error_rate.into_iter().for_each(|rate| point.error_rate.add(rate));
        }
        if turn.phase != Phase::Over {
            *tally = Tally { episode: turn.episode, ..Tally::default() };
        }
    }

    pub fn write(&self, setting: &Setting, storage: &mut dyn Storage) -> Result<()> {
        let results = (setting.first_game..).zip(&self.games).map(|(game, tally)| ResultRow {
            game,
            rounds_seen: tally.rounds,
            utility: tally.utility,
            delivery_ratio: (tally.made > 0).then(|| tally.delivered as f64 / tally.made as f64),
        });
        storage.write("results.csv", &sheet::to_csv(results, true)?)?;
        storage.write(CURVE_FILE, &sheet::to_csv(self.curve(), true)?)
    }

    pub fn curve(&self) -> Vec<OwnCurveRow> {
        let rows = self.curve.points().map(|(episodes, point)| OwnCurveRow {
            episode: *episodes.start(),
            last_episode: *episodes.end(),
            samples: point.utility.count(),
            utility: point.utility.mean(),
            q_error_percent: point.error_rate.mean(),
            q_error_sd: point.error_rate.deviation(),
        });
        rows.collect()
    }
}
