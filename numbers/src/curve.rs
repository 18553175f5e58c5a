//! Running means, and how episodes are grouped into the points of a learning curve.

use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

/// The count, mean and spread of the values added so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    count: u64,
    mean: f64,
    /// The sum of squared distances from the mean.
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let distance = value - self.mean;
        self.mean += distance / self.count as f64;
        self.squares += distance * (value - self.mean);
    }

    /// From what [`Moments::count`], [`Moments::mean`] and [`Moments::deviation`] gave.
    pub fn from_summary(count: u64, mean: Option<f64>, deviation: Option<f64>) -> Self {
        let squares = deviation
            .map_or(0.0, |deviation| deviation * deviation * count.saturating_sub(1) as f64);
        Self { count: mean.map_or(0, |_| count), mean: mean.unwrap_or(0.0), squares }
    }

    /// Adds all the values that `other` has.
    pub fn merge(&mut self, other: Self) {
        let (ours, theirs, distance) =
            (self.count as f64, other.count as f64, other.mean - self.mean);
        if other.count > 0 {
            self.count += other.count;
            self.mean += distance * theirs / (ours + theirs);
            self.squares += other.squares + distance * distance * ours * theirs / (ours + theirs);
        }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// None without values.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }

    /// The sample standard deviation; none with fewer than two values.
    pub fn deviation(&self) -> Option<f64> {
        (self.count > 1).then(|| (self.squares / (self.count - 1) as f64).sqrt())
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        values.into_iter().for_each(|value| moments.add(value));
        moments
    }
}

/// A point for each training episode and a last one for the reported episode. Long trainings
/// share points, so that memory does not grow with them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Curve<P> {
    training: u32,
    points: Vec<P>,
}

impl<P> Curve<P> {
    /// The same curve with each point changed.
    pub fn map<Q>(self, change: impl FnMut(P) -> Q) -> Curve<Q> {
        Curve { training: self.training, points: self.points.into_iter().map(change).collect() }
    }
}

impl<P: Clone> Curve<P> {
    const MAX_TRAINING_POINTS: u32 = 1000;

    pub fn new(episodes: u32, blank: P) -> Self {
        let mut curve = Self { training: episodes.saturating_sub(1), points: Vec::new() };
        curve.points = vec![blank; curve.training.div_ceil(curve.width()) as usize + 1];
        curve
    }

    fn width(&self) -> u32 {
        self.training.div_ceil(Self::MAX_TRAINING_POINTS).max(1)
    }

    /// The point that an episode counts towards.
    pub fn point(&mut self, episode: u32) -> Option<&mut P> {
        let index = (episode / self.width()) as usize;
        if episode < self.training { self.points.get_mut(index) } else { self.points.last_mut() }
    }

    pub fn points_mut(&mut self) -> impl Iterator<Item = &mut P> {
        self.points.iter_mut()
    }

    /// Every point, with the episodes that it covers.
    pub fn points(&self) -> impl Iterator<Item = (RangeInclusive<u32>, &P)> {
        (0u32..).zip(&self.points).map(|(index, point)| {
            let first = index.saturating_mul(self.width()).min(self.training);
            let end = first.saturating_add(self.width()).min(self.training);
            (first..=end.saturating_sub(1).max(first), point)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_match_the_textbook() {
        let moments: Moments = [2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0].into_iter().collect();
        assert_eq!(moments.mean(), Some(5.0));
        assert!((moments.deviation().unwrap() - (32.0f64 / 7.0).sqrt()).abs() < 1e-12);
    }

    #[test]
    fn merged_moments_are_those_of_all_values() {
        let mut merged: Moments = [2.0, 4.0, 4.0].into_iter().collect();
        let rest: Moments = [4.0, 5.0, 5.0, 7.0, 9.0].into_iter().collect();
        merged.merge(Moments::from_summary(rest.count(), rest.mean(), rest.deviation()));
        assert!((merged.mean().unwrap() - 5.0).abs() < 1e-12);
        assert!((merged.deviation().unwrap() - (32.0f64 / 7.0).sqrt()).abs() < 1e-12);
    }

    #[test]
    fn every_episode_lands_in_the_point_that_covers_it() {
        for episodes in [1, 2, 61, 1001, 1002, 2500] {
            let mut curve = Curve::new(episodes, Vec::new());
            (0..episodes).for_each(|episode| curve.point(episode).unwrap().push(episode));
            assert!(curve.points().count() <= 1001);
            for (range, added) in curve.points() {
                assert_eq!(&range.collect::<Vec<_>>(), added);
            }
        }
    }
}
