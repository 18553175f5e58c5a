//! The two arithmetics of a tableau: floating point for speed, integers for certainty.

use super::extremes;
use num_bigint::BigInt;
use num_traits::float::FloatCore;
use num_traits::{One, Signed, ToPrimitive, Zero};
use std::cmp::Ordering;

pub(super) trait Number:
    Clone + Default + PartialOrd + Zero + One + std::ops::Neg<Output = Self>
{
    /// What [`Number::eliminate`] divides by, in its fastest form.
    type Divisor;

    /// Appends the payoffs, shifted and scaled to be positive. Best replies stay the same.
    fn positive(payoffs: impl Iterator<Item = f64> + Clone, into: &mut Vec<Self>);
    fn divisor(&self) -> Self::Divisor;
    /// `(a·b − c·d) / divisor`, which pivoting keeps whole.
    fn eliminate(a: &Self, b: &Self, c: &Self, d: &Self, divisor: &Self::Divisor) -> Self;
    /// Compares `a·b` with `c·d`.
    fn compare(a: &Self, b: &Self, c: &Self, d: &Self) -> Ordering;
    fn share_of(&self, total: &Self) -> f64;
    /// The cost of one elimination among numbers of this size, in units of about a nanosecond.
    fn cost(&self) -> u64;
    /// The cost past which a solve in this arithmetic is given up.
    fn budget(entries: usize) -> u64;
}

/// `a·b − c·d`, or exactly 0 if the difference is mere rounding, so that ties stay ties.
#[inline]
fn difference(a: f64, b: f64, c: f64, d: f64) -> f64 {
    let (left, right) = (a * b, c * d);
    if (left - right).abs() > 1e-12 * left.abs() { left - right } else { 0.0 }
}

impl Number for f64 {
    type Divisor = f64;

    #[inline]
    fn positive(payoffs: impl Iterator<Item = f64> + Clone, into: &mut Vec<Self>) {
        let (low, high) = extremes(payoffs.clone());
        let scale = if high > low { 1.0 / (high - low) } else { 0.0 };
        into.extend(payoffs.map(|payoff| (payoff - low) * scale + 1.0));
    }

    #[inline]
    fn divisor(&self) -> f64 {
        1.0 / self
    }

    #[inline]
    fn eliminate(a: &f64, b: &f64, c: &f64, d: &f64, divisor: &f64) -> f64 {
        difference(*a, *b, *c, *d) * divisor
    }

    #[inline]
    fn compare(a: &f64, b: &f64, c: &f64, d: &f64) -> Ordering {
        difference(*a, *b, *c, *d).total_cmp(&0.0)
    }

    #[inline]
    fn share_of(&self, total: &f64) -> f64 {
        self / total
    }

    fn cost(&self) -> u64 {
        1
    }

    /// Rounding can make pivots cycle, so they are bounded well above any usual path.
    fn budget(entries: usize) -> u64 {
        (entries * (16 + entries.min(4096))) as u64
    }
}

impl Number for BigInt {
    type Divisor = BigInt;

    fn positive(payoffs: impl Iterator<Item = f64> + Clone, into: &mut Vec<Self>) {
        let parts = payoffs.map(|payoff| {
            let (mantissa, exponent, sign) = payoff.integer_decode();
            let zeros = mantissa.trailing_zeros() % 64;
            (i64::from(sign) * (mantissa >> zeros) as i64, i32::from(exponent) + zeros as i32)
        });
        let unit = parts.clone().filter(|part| part.0 != 0).map(|part| part.1).min().unwrap_or(0);
        let whole =
            parts.map(|(mantissa, exponent)| BigInt::from(mantissa) << (exponent - unit).max(0));
        let low = whole.clone().min().unwrap_or_default();
        into.extend(whole.map(|payoff| payoff - &low + 1));
    }

    fn divisor(&self) -> BigInt {
        self.clone()
    }

    fn eliminate(a: &Self, b: &Self, c: &Self, d: &Self, divisor: &Self) -> Self {
        (a * b - c * d) / divisor
    }

    fn compare(a: &Self, b: &Self, c: &Self, d: &Self) -> Ordering {
        (a * b).cmp(&(c * d))
    }

    fn share_of(&self, total: &Self) -> f64 {
        let scaled: BigInt = if total.is_positive() { (self << 96) / total } else { BigInt::ZERO };
        scaled.to_f64().unwrap_or(f64::NAN) / (1u128 << 96) as f64
    }

    fn cost(&self) -> u64 {
        let words = self.bits() / 64 + 1;
        100 + 4 * words * words
    }

    /// Exact pivots never cycle, but a path can be exponentially long.
    fn budget(_entries: usize) -> u64 {
        10_000_000_000
    }
}
