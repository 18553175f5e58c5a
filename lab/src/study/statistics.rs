//! Means with 95% intervals, and the reasons for giving none.

use sinkward_numbers::curve::Moments;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The normal distribution's 97.5th percentile.
const Z: f64 = 1.959963984540054;
/// An interval needs a sum to rest on this many games, or on a third of all if that is fewer.
const MIN_CARRYING_GAMES: f64 = 5.0;
/// The same for the denominator of a ratio, whose errors are the more lopsided.
const MIN_DIVIDING_GAMES: f64 = 15.0;
/// The mean at which a Poisson count reaches 1, 2 and 3 with a chance of 5%.
const POISSON_BOUNDS: [f64; 3] = [0.05129, 0.35536, 0.81769];

pub(super) const COPIES: &str = "no interval: the games are copies of one";
pub(super) const LITTLE_TO_GAIN: &str =
    "no interval: these fields have so little to gain that one more could outweigh them all";
const ONE_GAME: &str = "no interval: one game has a value";
const NO_SPREAD: &str = "no interval: every game gave this value";
const TOO_ALIKE: &str =
    "no interval: these fields came out so alike that one unlike them would move the mean past it";
const FEW_CARRY: &str = "no interval: a few games carry the sum";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Estimate {
    pub count: u64,
    pub mean: Option<f64>,
    pub deviation: Option<f64>,
    /// The interval, or why there is none.
    pub interval: Result<(f64, f64), &'static str>,
}

impl Estimate {
    /// With Student's interval, for values that came from `games` independent games.
    fn of_moments(moments: Moments, games: u64) -> Self {
        let (count, mean, deviation) = (moments.count(), moments.mean(), moments.deviation());
        let games = count.min(games) as f64;
        let interval = mean.zip(deviation).zip(StudentsT::new(0.0, 1.0, games - 1.0).ok());
        let interval = interval.ok_or(ONE_GAME).and_then(|((mean, deviation), student)| {
            // Rounded, since the library's last digits may differ between machines.
            let half = (student.inverse_cdf(0.975) * 1e6).round() / 1e6 * deviation / games.sqrt();
            // A rare game that differs may simply not have come up.
            if deviation > 1e-12 * mean.abs() {
                Ok((mean - half, mean + half))
            } else {
                Err(NO_SPREAD)
            }
        });
        Self { count, mean, deviation, interval }
    }

    /// With Student's interval. For paired differences, give the differences.
    pub fn of_mean(values: &[f64]) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let distances: Vec<f64> =
            sorted.iter().map(|value| value - sorted[sorted.len() / 2]).collect();
        Self::of_moments(values.iter().copied().collect(), u64::MAX)
            .unless(few_carry(&distances, MIN_CARRYING_GAMES), FEW_CARRY)
    }

    /// For a point of a learning curve, which may pool several episodes of each of `games`. Only
    /// values of one sign show by their moments whether a few carry their sum.
    pub fn of_curve(moments: Moments, games: u64, has_one_sign: bool) -> Self {
        let estimate = Self::of_moments(moments, games);
        let (count, variation) = (
            estimate.count.min(games) as f64,
            moments.deviation().unwrap_or(0.0) / moments.mean().unwrap_or(1.0),
        );
        let carrying = count / (1.0 + variation * variation * (count - 1.0) / count);
        let estimate = estimate
            .unless(has_one_sign && carrying < MIN_CARRYING_GAMES.min(count / 3.0), FEW_CARRY);
        if has_one_sign { estimate.unless_too_alike() } else { estimate }
    }

    /// With Wilson's interval, which stays sensible at shares of 0 and 1.
    pub fn of_share(values: &[f64]) -> Self {
        let (count, plain) =
            (values.len() as f64, Self::of_moments(values.iter().copied().collect(), 0));
        let share = values.iter().sum::<f64>() / count;
        let centre = share + Z * Z / (2.0 * count);
        let half =
            Z * ((share * (1.0 - share)).max(0.0) / count + Z * Z / (4.0 * count * count)).sqrt();
        let [low, high] = [centre - half, centre + half].map(|end| end / (1.0 + Z * Z / count));
        // Wilson's is too narrow when one to three games differ from the rest.
        let rare = |share: f64| {
            let games = (share * count).round() as usize;
            POISSON_BOUNDS
                .get(games.wrapping_sub(1))
                .map_or(share, |bound| share.min(bound / count))
        };
        let interval =
            Ok((low.min(rare(share)).max(0.0), high.max(1.0 - rare(1.0 - share)).min(1.0)));
        Self { mean: plain.mean.map(|_| share), interval, ..plain }
    }

    /// For paired differences of shares, with Bonett and Price's interval. It counts one more game
    /// in each direction, so it stays sensible when few games differ.
    pub fn of_share_difference(differences: &[f64]) -> Self {
        let (count, plain) = (
            differences.len() as f64 + 2.0,
            Self::of_moments(differences.iter().copied().collect(), 0),
        );
        let [up, down] = [1.0, -1.0].map(|sign| {
            (differences.iter().map(|each| f64::max(sign * each, 0.0)).sum::<f64>() + 1.0) / count
        });
        let half = Z * ((up + down - (up - down) * (up - down)) / count).sqrt();
        Self { interval: Ok(((up - down - half).max(-1.0), (up - down + half).min(1.0))), ..plain }
    }

    /// For a mean over fields. Now and then a field is unlike the rest, and a domain gets nothing
    /// there. An interval that one such field would take the mean out of is too narrow to trust.
    pub fn unless_too_alike(self) -> Self {
        let shift = self.mean.unwrap_or(0.0).abs() / self.count as f64;
        self.unless(self.interval.is_ok_and(|(low, high)| (high - low) / 2.0 < shift), TOO_ALIKE)
    }

    /// The same without an interval if `holds`, and it had one.
    pub fn unless(self, holds: bool, reason: &'static str) -> Self {
        if holds && self.interval.is_ok() { Self { interval: Err(reason), ..self } } else { self }
    }
}

/// Whether the sizes of these values are shared among few of them, by Kish's effective count.
fn few_carry(values: &[f64], enough: f64) -> bool {
    let sum: f64 = values.iter().map(|value| value.abs()).sum();
    sum * sum / values.iter().map(|value| value * value).sum::<f64>()
        < enough.min(values.len() as f64 / 3.0)
}

/// Student's interval for a point of a learning curve, if it has one.
pub(crate) fn curve_interval(
    moments: Moments,
    games: u32,
    has_one_sign: bool,
) -> Option<(f64, f64)> {
    Estimate::of_curve(moments, games.into(), has_one_sign).interval.ok()
}

/// A ratio of two sums over games, by the delta method.
pub(super) struct Ratio {
    /// A value for each game, such that their mean is the ratio and their spread gives its interval.
    pub values: Vec<f64>,
    /// Why that interval would mislead, if it would.
    pub doubt: Option<&'static str>,
}

impl Ratio {
    /// `unseen` is the most that a field which has not come up might add to the denominator. None
    /// if the denominators come to nothing.
    pub fn of(pairs: &[(f64, f64)], unseen: f64) -> Option<Self> {
        let (tops, bottoms): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
        let (top, bottom) = (tops.iter().sum::<f64>(), bottoms.iter().sum::<f64>());
        let (ratio, usual) = (top / bottom, bottom / pairs.len() as f64);
        (bottom > 0.0).then(|| Self {
            values: pairs
                .iter()
                .map(|(top, bottom)| ratio + (top - ratio * bottom) / usual)
                .collect(),
            doubt: if bottom < unseen {
                Some(LITTLE_TO_GAIN)
            } else {
                few_carry(&bottoms, MIN_DIVIDING_GAMES).then_some(FEW_CARRY)
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use sinkward_numbers::Stream;

    fn is_near(estimate: Estimate, expected: (f64, f64)) -> bool {
        estimate.interval.is_ok_and(|(low, high)| {
            (low - expected.0).abs() < 1e-4 && (high - expected.1).abs() < 1e-4
        })
    }

    #[test]
    fn intervals_match_worked_examples() {
        // t(4) = 2.7764 and the standard error is √0.5.
        assert!(is_near(Estimate::of_mean(&[1.0, 2.0, 3.0, 4.0, 5.0]), (1.0368, 4.9632)));
        // With none of n, the upper end is z² / (n + z²).
        assert!(is_near(Estimate::of_share(&[0.0; 20]), (0.0, 0.1611)));
        assert!(is_near(Estimate::of_share(&[[0.0; 50], [1.0; 50]].concat()), (0.4038, 0.5962)));
        // With no difference in n games, the half width is z √2 / (n + 2).
        assert!(is_near(Estimate::of_share_difference(&[0.0; 18]), (-0.1386, 0.1386)));
        assert_eq!(Estimate::of_mean(&[7.0]).interval, Err(ONE_GAME));
        assert_eq!(Estimate::of_mean(&[7.0; 9]).interval, Err(NO_SPREAD));
    }

    /// Of 2,000 studies of each of three sizes, the largest share whose interval misses `truth`,
    /// and the smallest share that has one.
    fn simulate<T>(
        truth: f64,
        game: impl Fn(&mut Stream) -> T,
        estimate: impl Fn(&[T]) -> Estimate,
    ) -> (f64, f64) {
        let (mut random, mut missed, mut given) = (Stream::new(1, "coverage", 0), 0, usize::MAX);
        for games in [20, 50, 200] {
            let mut study = || (0..games).map(|_| game(&mut random)).collect::<Vec<_>>();
            let intervals: Vec<_> = (0..2000).flat_map(|_| estimate(&study()).interval).collect();
            missed = missed.max(
                intervals.iter().filter(|(low, high)| !(low..=high).contains(&&truth)).count(),
            );
            given = given.min(intervals.len());
        }
        (missed as f64 / 2000.0, given as f64 / 2000.0)
    }

    fn ratio(pairs: &[(f64, f64)]) -> Estimate {
        let Ratio { values, doubt } = Ratio::of(pairs, 100.0).unwrap();
        Estimate::of_mean(&values).unless(doubt.is_some(), FEW_CARRY)
    }

    fn curve(values: &[f64]) -> Estimate {
        Estimate::of_curve(values.iter().copied().collect(), u64::MAX, true)
    }

    #[test]
    fn every_kind_of_interval_is_given_and_covers_the_truth_in_ordinary_games() {
        let chance = |share: f64| move |random: &mut Stream| f64::from(random.chance(share));
        let pair = |random: &mut Stream| {
            let possible = 100.0 * random.unit();
            (possible * random.unit(), possible)
        };
        // Five episodes of one game, which come out alike.
        let pooled = |values: &[f64]| {
            Estimate::of_curve(
                values.iter().flat_map(|&value| [value; 5]).collect(),
                values.len() as u64,
                true,
            )
        };
        let outcomes = [
            simulate(0.5, Stream::unit, Estimate::of_mean),
            simulate(1.0 / 3.0, |random| random.unit().powi(2), Estimate::of_mean),
            simulate(0.5, Stream::unit, curve),
            simulate(0.5, Stream::unit, pooled),
            simulate(0.5, chance(0.5), Estimate::of_share),
            simulate(0.02, chance(0.02), Estimate::of_share),
            simulate(
                0.2,
                |random| chance(0.6)(random) - chance(0.4)(random),
                Estimate::of_share_difference,
            ),
            simulate(0.02, chance(0.02), Estimate::of_share_difference),
            simulate(0.5, pair, ratio),
        ];
        assert!(
            outcomes.iter().all(|&(missed, given)| missed < 0.08 && given > 0.98),
            "{outcomes:?}"
        );
    }

    #[test]
    fn no_interval_misleads_where_a_few_games_carry_the_sum() {
        for rare in [0.005, 0.02, 0.04, 0.06, 0.1, 0.2] {
            let value = |random: &mut Stream| 1000.0 * f64::from(random.chance(rare));
            // Most fields have next to nothing to gain, and play loses much in them.
            let pair = |random: &mut Stream| {
                if random.chance(rare) { (50.0, 100.0) } else { (-random.unit(), 0.1) }
            };
            let nearly_alike =
                |random: &mut Stream| (1000.0 + random.unit()) * f64::from(!random.chance(rare));
            let truth = (50.0 * rare - 0.5 * (1.0 - rare)) / (100.0 * rare + 0.1 * (1.0 - rare));
            let outcomes = [
                simulate(1000.0 * rare, value, Estimate::of_mean),
                simulate(1000.0 * rare, value, curve),
                simulate(truth, pair, ratio),
                simulate(1000.5 * (1.0 - rare), nearly_alike, |values| {
                    Estimate::of_mean(values).unless_too_alike()
                }),
            ];
            assert!(outcomes.iter().all(|&(missed, _)| missed < 0.08), "{rare}: {outcomes:?}");
        }
    }
}
