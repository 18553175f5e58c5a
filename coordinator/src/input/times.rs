//! Times in a series: reading them, and checking that none are missing.

use super::Source;
use super::rows::{Row, header_words, number};
use anyhow::Result;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// A step this many times the usual one is a gap.
const GAP: f64 = 3.0;

/// Seconds, from a number or an ISO 8601 date and time. One without an offset is taken as UTC.
pub(super) fn seconds(cell: &str) -> Option<f64> {
    if cell.as_bytes().get(4) != Some(&b'-') {
        // Larger numbers are milliseconds, or dates written as 202001311430.
        let compact = || {
            ["%Y%m%d%H%M", "%Y%m%d%H%M%S"]
                .iter()
                .find_map(|format| DateTime::strptime(format, cell).ok())
        };
        return number(cell).filter(|seconds| seconds.abs() < 1e11).or_else(|| {
            let time = compact().filter(|_| [12, 14].contains(&cell.len()))?;
            Some(TimeZone::UTC.to_timestamp(time).ok()?.as_duration().as_secs_f64())
        });
    }
    let has_offset = cell.get(11..).is_some_and(|time| time.contains(['Z', 'z', '+', '-']));
    let instant = match has_offset {
        true => cell.parse::<jiff::Timestamp>().ok()?,
        false => TimeZone::UTC.to_timestamp(cell.parse::<DateTime>().ok()?).ok()?,
    };
    Some(instant.as_duration().as_secs_f64())
}

/// Refuses a time column whose heading names a unit other than seconds.
pub(super) fn check_unit(source: &Source, header: &Row, column: usize) -> Result<()> {
    const UNITS: [&str; 13] = [
        "ms", "us", "ns", "min", "minute", "minutes", "h", "hr", "hour", "hours", "day", "days",
        "doy",
    ];
    let (words, unit) = header_words(header.cell(column));
    if words.iter().chain([&unit]).any(|word| UNITS.contains(&&**word)) {
        return Err(source.error(header.line, "time is in another unit; convert it to seconds, or to one column such as 2018-10-14 13:30"));
    }
    Ok(())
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
        let message =
            "these times look like a spreadsheet's days; save them as dates, or as seconds from 0";
        return Err(source.error(first.1, message));
    }
    Ok(last.0 - first.0 + usual)
}
