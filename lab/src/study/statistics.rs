//! Means with 95% intervals.

use sinkward_base::curve::Moments;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The normal distribution's 97.5th percentile.
const Z: f64 = 1.959963984540054;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Estimate {
    pub count: u64,
    pub mean: Option<f64>,
    pub deviation: Option<f64>,
    pub interval: Option<(f64, f64)>,
}

impl Estimate {
    /// With Student's interval. For paired differences, give the differences.
    pub fn of_mean(moments: Moments) -> Self {
        let (count, mean, deviation) = (moments.count(), moments.mean(), moments.deviation());
        let interval = mean.zip(deviation).and_then(|(mean, deviation)| {
            // Rounded, since the library's last digits may differ between machines.
            let t = (StudentsT::new(0.0, 1.0, (count - 1) as f64).ok()?.inverse_cdf(0.975) * 1e6)
                .round()
                / 1e6;
            let half = t * deviation / (count as f64).sqrt();
            Some((mean - half, mean + half))
        });
        Self { count, mean, deviation, interval }
    }

    /// With Wilson's interval, which stays sensible at shares of 0 and 1.
    pub fn of_share(values: &[f64]) -> Self {
        let (count, plain) = (values.len() as f64, Self::of_mean(values.iter().copied().collect()));
        let mean = plain.mean.map(|_| values.iter().sum::<f64>() / count);
        let interval = mean.map(|share| {
            let centre = share + Z * Z / (2.0 * count);
            let half = Z
                * ((share * (1.0 - share)).max(0.0) / count + Z * Z / (4.0 * count * count)).sqrt();
            (
                ((centre - half) / (1.0 + Z * Z / count)).clamp(0.0, share),
                ((centre + half) / (1.0 + Z * Z / count)).clamp(share.min(1.0), 1.0),
            )
        });
        Self { mean, interval, ..plain }
    }
}

/// Student's interval for a mean.
pub(crate) fn interval_of(moments: Moments) -> Option<(f64, f64)> {
    Estimate::of_mean(moments).interval
}

/// For a ratio of two sums over games, a value for each game such that their mean is the ratio,
/// and their spread gives its interval (the delta method).
pub(super) fn linearized(pairs: &[(f64, f64)]) -> Option<Vec<f64>> {
    let (top, bottom) =
        pairs.iter().fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
    let (ratio, usual) = (top / bottom, bottom / pairs.len() as f64);
    (bottom > 0.0)
        .then(|| pairs.iter().map(|(top, bottom)| ratio + (top - ratio * bottom) / usual).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use sinkward_base::Stream;

    fn is_near(interval: Option<(f64, f64)>, expected: (f64, f64)) -> bool {
        interval.is_some_and(|(low, high)| {
            (low - expected.0).abs() < 1e-4 && (high - expected.1).abs() < 1e-4
        })
    }

    #[test]
    fn intervals_match_worked_examples() {
        // t(4) = 2.7764 and the standard error is √0.5.
        assert!(is_near(
            Estimate::of_mean([1.0, 2.0, 3.0, 4.0, 5.0].into_iter().collect()).interval,
            (1.0368, 4.9632)
        ));
        // With none of n, the upper end is z² / (n + z²).
        assert!(is_near(Estimate::of_share(&[0.0; 20]).interval, (0.0, 0.1611)));
        assert!(is_near(
            Estimate::of_share(&[[0.0; 50], [1.0; 50]].concat()).interval,
            (0.4038, 0.5962)
        ));
        assert_eq!(Estimate::of_mean([7.0].into_iter().collect()).interval, None);
    }

    #[test]
    fn a_ratios_interval_covers_the_truth_about_95_times_in_100() {
        let mut random = Stream::new(1, "coverage", 0);
        let covers = |_: &u32| {
            let mut pair = || {
                let possible = 10.0 * random.unit();
                (possible * random.unit(), possible)
            };
            let pairs: Vec<_> = (0..100).map(|_| pair()).collect();
            let (low, high) = Estimate::of_mean(linearized(&pairs).unwrap().into_iter().collect())
                .interval
                .unwrap();
            (low..high).contains(&0.5)
        };
        let covered = (0..2000).filter(covers).count();
        assert!((1860..=1940).contains(&covered), "{covered}");
    }
}
