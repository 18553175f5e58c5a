//! The times of a series: how long it lasts, and whether any are missing.

use super::{Source, stamp};
use anyhow::Result;

/// A step this many times the usual one is a gap.
pub(super) const GAP: f64 = 3.0;
pub(super) const SPREADSHEET_DAYS: &str =
    "these times look like a spreadsheet's days; save them as dates, or as seconds from 0";

/// The median of the steps between sorted times. None if there is only one time.
pub(super) fn usual_step(times: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let steps = times.clone().zip(times.skip(1)).map(|(one, next)| (next - one) as f32);
    let mut steps: Vec<f32> = steps.filter(|&step| step > 0.0).collect();
    let middle = steps.len().checked_sub(1)? / 2;
    Some(f64::from(*steps.select_nth_unstable_by(middle, f32::total_cmp).1))
}

/// A typical meteorological year takes each month from another year, and many series leave out
/// 29 February. If these sorted dates have gaps that all close in one common year, returns their
/// times in that year.
pub(super) fn in_typical_year(
    times: impl Iterator<Item = f64> + Clone,
    stamps_ends: bool,
) -> Option<Vec<f64>> {
    let usual = usual_step(times.clone())?;
    let has_gap = |times: &[f64]| times.array_windows().any(|[one, next]| next - one > GAP * usual);
    let in_common_year = |seconds: f64| {
        // 24:00 lies in the next day, and belongs to the one that was written.
        let (date, time) = stamp::day_at(seconds - if stamps_ends { 1.0 } else { 0.0 })?;
        let date = date.with().year(2001).build().ok()?;
        Some(stamp::seconds_until(date) + time)
    };
    if !has_gap(&times.clone().collect::<Vec<_>>()) {
        return None;
    }
    let moved: Vec<f64> = times.map(in_common_year).collect::<Option<_>>()?;
    let mut sorted = moved.clone();
    sorted.sort_by(f64::total_cmp);
    (!has_gap(&sorted) && sorted.is_sorted_by(|one, next| one < next)).then_some(moved)
}

/// The length of a series, one usual step past its last time, from its sorted times and their
/// lines. A step longer than `max_gap`, or than three usual ones, is refused.
pub(super) fn period(
    source: &Source,
    times: impl Iterator<Item = (f64, usize)> + Clone,
    max_gap: Option<f64>,
) -> Result<f64> {
    let steps = || {
        times
            .clone()
            .zip(times.clone().skip(1))
            .map(|(one, next)| (next.0 - one.0, next.1))
            .filter(|step| step.0 > 0.0)
    };
    let Some(usual) = usual_step(times.clone().map(|time| time.0)) else {
        return Ok(f64::INFINITY);
    };
    if let Some((gap, line)) = steps().find(|step| step.0 > max_gap.unwrap_or(GAP * usual)) {
        let remedy = "fill the gap, or let the last values hold: set max_gap, in seconds, beside the file's name";
        return Err(source.error(
            line,
            format_args!(
                "a gap of {gap} s comes before this row, where the usual step is {} s; {remedy}",
                usual as f32
            ),
        ));
    }
    let (first, last) =
        (times.clone().next().unwrap_or_default(), times.last().unwrap_or_default());
    // Spreadsheets count days since 1900, in steps that are no round share of a second.
    let milliseconds = usual * 1e3;
    let is_odd_step = usual < 1.0 && (milliseconds - milliseconds.round()).abs() > 1e-3;
    if (30_000.0..80_000.0).contains(&first.0) && is_odd_step {
        return Err(source.error(first.1, SPREADSHEET_DAYS));
    }
    Ok(last.0 - first.0 + usual)
}
