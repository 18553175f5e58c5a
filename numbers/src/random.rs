//! Seeded random streams that give the same draws on every machine.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// One independent stream of draws. Sampling is written out here because a library's may change
/// between versions, and every digest would change with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stream(Xoshiro256PlusPlus);

impl Stream {
    /// The stream for one purpose, such as `("field", game)`. The hash is one-way, so draws of
    /// one stream do not give away `seed`.
    pub fn new(seed: u64, purpose: &str, index: u64) -> Self {
        let hash = Sha256::new()
            .chain_update(seed.to_le_bytes())
            .chain_update(index.to_le_bytes())
            .chain_update(purpose)
            .finalize();
        Self(Xoshiro256PlusPlus::from_seed(hash.into()))
    }

    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform in [0, 1).
    #[inline]
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `0..count`.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.bits()) * count as u128) >> 64) as usize
    }

    /// True with the given probability.
    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        self.unit() < probability
    }

    /// An index drawn from probabilities that sum to 1. Rounding never picks one that is 0.
    pub fn pick(&mut self, probabilities: &[f64]) -> usize {
        let mut left = self.unit();
        let mut picked = 0;
        for (index, &probability) in probabilities.iter().enumerate() {
            if probability > 0.0 {
                picked = index;
                left -= probability;
                if left < 0.0 {
                    break;
                }
            }
        }
        picked
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

/// A number from the operating system, for identifiers that must differ between starts.
pub fn unique() -> anyhow::Result<u64> {
    getrandom::u64().map_err(|error| anyhow::anyhow!("the system gave no random number: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_differ_by_seed_purpose_and_index() {
        let first = |seed, purpose, index| Stream::new(seed, purpose, index).bits();
        let base = first(1, "field", 0);
        assert_eq!(base, first(1, "field", 0));
        for other in [first(2, "field", 0), first(1, "fault", 0), first(1, "field", 1)] {
            assert_ne!(base, other);
        }
    }

    #[test]
    fn pick_follows_the_probabilities_and_skips_zeros() {
        let mut stream = Stream::new(1, "test", 0);
        let mut counts = [0i32; 4];
        for _ in 0..40_000 {
            counts[stream.pick(&[0.0, 0.25, 0.75, 0.0])] += 1;
        }
        assert_eq!((counts[0], counts[3]), (0, 0));
        assert!((counts[1] - 10_000).abs() < 400, "{counts:?}");
    }
}
