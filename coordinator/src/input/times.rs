//! Times in a series: reading them, and checking that none are missing.

use super::rows::{Source, number};
use anyhow::Result;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// A step this many times the usual one is a gap.
const GAP: f64 = 3.0;

/// Seconds, from a number or an ISO 8601 date and time. One without an offset is taken as UTC.
pub(super) fn seconds(cell: &str) -> Option<f64> {
    if cell.as_bytes().get(4) != Some(&b'-') {
        return number(cell).filter(|seconds| seconds.abs() < 1e15);
    }
    let has_offset = cell.get(11..).is_some_and(|time| time.contains(['Z', 'z', '+', '-']));
    let instant = match has_offset {
        true => cell.parse::<jiff::Timestamp>().ok()?,
        false => TimeZone::UTC.to_timestamp(cell.parse::<DateTime>().ok()?).ok()?,
    };
    Some(instant.as_duration().as_secs_f64())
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
    let mut lengths: Vec<f32> = steps().map(|step| step.0 as f32).collect();
    if lengths.is_empty() {
        return Ok(f64::INFINITY);
    }
    let middle = (lengths.len() - 1) / 2;
    let usual = f64::from(*lengths.select_nth_unstable_by(middle, f32::total_cmp).1);
    if let Some((gap, line)) = steps().find(|step| step.0 > max_gap.unwrap_or(GAP * usual)) {
        let remedy = "fill the gap, or raise max_gap to let the last values hold";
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
        let message =
            "these times look like a spreadsheet's days; save them as dates, or as seconds from 0";
        return Err(source.error(first.1, message));
    }
    Ok(last.0 - first.0 + usual)
}
