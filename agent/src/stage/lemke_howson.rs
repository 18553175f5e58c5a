//! Lemke-Howson, split so that each player's half is built from its own payoffs alone.
//!
//! The first player's actions have the labels `0..m` and the second's `m..m + n`. The path
//! begins by dropping label 0, which the second player's half takes in, and ends when 0 leaves.

use super::number::Number;
use super::tableau::Tableau;
use super::{TOLERANCE, extremes};
use num_bigint::BigInt;
use std::ops::Range;

/// The label whose path is followed.
pub(super) const DROPPED: usize = 0;

/// Which of two players, in a game of what size.
#[derive(Clone, Copy, Default)]
pub(super) struct Side {
    pub player: usize,
    pub counts: [usize; 2],
}

impl Side {
    pub fn labels(self, player: usize) -> Range<usize> {
        let [m, n] = self.counts;
        if player == 0 { 0..m } else { m..m + n }
    }

    /// This player's payoffs for one of its actions, against each of the other's.
    #[inline]
    fn row(self, payoffs: &[f64], action: usize) -> impl Iterator<Item = f64> + Clone {
        let [_, n] = self.counts;
        let (first, step) = if self.player == 0 { (action * n, 1) } else { (action, n) };
        (0..self.counts[1 - self.player]).map(move |other| payoffs[first + other * step])
    }

    fn reset<N: Number>(self, tableau: &mut Tableau<N>, payoffs: &[f64]) {
        let rows = (0..self.counts[self.player]).flat_map(|action| self.row(payoffs, action));
        tableau.reset(rows, self.labels(self.player), self.labels(1 - self.player));
    }

    /// Whether this player's part of `strategies`, indexed by label, is a best reply to the rest.
    pub fn has_no_regret(self, payoffs: &[f64], strategies: &[f64]) -> bool {
        let own = &strategies[self.labels(self.player)];
        let other = &strategies[self.labels(1 - self.player)];
        let (low, high) = extremes(payoffs.iter().copied());
        let (mut best, mut earned) = (0.0, 0.0);
        for (action, probability) in own.iter().enumerate() {
            let value: f64 = self.row(payoffs, action).zip(other).map(|(v, p)| (v - low) * p).sum();
            best = if value > best { value } else { best };
            earned += probability * value;
        }
        is_distribution(own) && is_distribution(other) && best - earned <= TOLERANCE * (high - low)
    }
}

pub(super) fn is_distribution(strategy: &[f64]) -> bool {
    strategy.iter().all(|&probability| probability >= 0.0)
        && (strategy.iter().sum::<f64>() - 1.0).abs() <= 1e-12
}

/// One player's tableau.
#[derive(Clone, Default)]
pub(super) struct Half {
    side: Side,
    float: Tableau<f64>,
    exact: Option<Box<Tableau<BigInt>>>,
}

impl Half {
    pub fn reset(&mut self, side: Side, payoffs: &[f64], exact: bool) {
        self.side = side;
        self.exact = exact.then(Box::default);
        match &mut self.exact {
            None => side.reset(&mut self.float, payoffs),
            Some(tableau) => side.reset(tableau, payoffs),
        }
    }

    pub fn is_exact(&self) -> bool {
        self.exact.is_some()
    }

    /// Takes in the label that left the other half, and gives the one that leaves this.
    pub fn enter(&mut self, label: usize) -> Option<usize> {
        match &mut self.exact {
            None => self.float.enter(label),
            Some(tableau) => tableau.enter(label),
        }
    }

    /// At the end of the path, writes the *other* player's part of `strategies`.
    pub fn write_strategy(&self, strategies: &mut [f64]) {
        let labels = self.side.labels(1 - self.side.player);
        let into = &mut strategies[labels.clone()];
        match &self.exact {
            None => self.float.strategy(labels, into),
            Some(tableau) => tableau.strategy(labels, into),
        }
    }
}

/// Both halves in one place, for games whose payoffs are all known. It reuses its buffers.
#[derive(Default)]
pub struct LemkeHowson {
    halves: [Half; 2],
    strategies: Vec<f64>,
}

impl LemkeHowson {
    /// An equilibrium of finite payoffs: the first player's probabilities, then the second's.
    /// An answer that fails either regret check is found again in exact arithmetic. None if that
    /// would take more than about ten seconds.
    pub fn solve(&mut self, counts: [usize; 2], payoffs: [&[f64]; 2]) -> Option<&[f64]> {
        self.strategies.resize(counts[0] + counts[1], 0.0);
        let solved = [false, true].into_iter().any(|exact| self.attempt(counts, payoffs, exact));
        solved.then_some(&self.strategies)
    }

    fn attempt(&mut self, counts: [usize; 2], payoffs: [&[f64]; 2], exact: bool) -> bool {
        let sides = [0, 1].map(|player| Side { player, counts });
        for side in sides {
            self.halves[side.player].reset(side, payoffs[side.player], exact);
        }
        let (mut player, mut label) = (1, DROPPED);
        loop {
            match self.halves[player].enter(label) {
                None => return false,
                Some(DROPPED) => break,
                Some(left) => (player, label) = (1 - player, left),
            }
        }
        self.halves.iter().for_each(|half| half.write_strategy(&mut self.strategies));
        sides.iter().all(|side| side.has_no_regret(payoffs[side.player], &self.strategies))
    }
}
