//! One column of an irradiance table, in W/m².

use super::Source;
use super::rows::{Row, Rows, number};
use super::times;
use anyhow::Result;
use jiff::civil::{Date, Time};
use sinkward_base::problem::find;

pub const MAX_BYTES: u64 = 256 << 20;

/// Each reading holds until the next. After `period` seconds the series repeats.
pub struct Irradiance {
    /// Seconds from the first reading, the reading, and the joules a square metre before it.
    readings: Vec<(f64, f64, f64)>,
    period: f64,
}

impl Irradiance {
    pub fn period(&self) -> f64 {
        self.period
    }

    /// Joules a square metre from the first reading until `seconds` later.
    pub fn joules_until(&self, seconds: f64) -> f64 {
        let within = |seconds: f64| {
            let place = self.readings.partition_point(|reading| reading.0 <= seconds);
            let (start, watts, before) = self.readings[place.max(1) - 1];
            before + watts * (seconds - start)
        };
        match (seconds / self.period).floor() {
            0.0 => within(seconds),
            periods => periods * within(self.period) + within(seconds - periods * self.period),
        }
    }
}

/// Reads the column named `column`. The time is the first column that is named so, or else the
/// first; a time of day may follow a date. Negative readings, which come at night, count as 0.
pub fn read(source: Source, column: &str, max_gap: Option<f64>) -> Result<Irradiance> {
    let mut rows = Rows::new(source)?;
    let is_wanted = |cell: &str| cell.to_lowercase() == column.trim().to_lowercase();
    let Some(header) = rows.take_header(|row| row.cells().any(is_wanted)) else {
        let header =
            rows.sample.iter().rfind(|row| row.numbers() == 0).cloned().unwrap_or_default();
        let problem = find("", "column", column, header.cells().collect::<Vec<_>>()).err();
        return Err(rows
            .source
            .error(header.line, problem.map(|problem| problem.message).unwrap_or_default()));
    };
    let place = header.cells().position(is_wanted).unwrap_or_default();
    let is_time = |cell: &str| {
        ["date", "day", "time", "second"].iter().any(|word| cell.to_lowercase().contains(word))
    };
    let first_other = || header.cells().position(|cell| !cell.is_empty() && !is_wanted(cell));
    let first = header.cells().position(is_time).or_else(first_other).unwrap_or_default();
    if ["kw", "mw", "wh", "j/m"].iter().any(|unit| column.to_lowercase().contains(unit)) {
        return Err(rows.source.error(
            header.line,
            format_args!("{column:?} is in another unit; use a column of W/m²"),
        ));
    }
    if rows.sample.iter().any(|row| !row.is_comment && number(row.cell(first)).is_some()) {
        times::check_unit(&rows.source, &header, first)?;
    }
    let (mut stamps, mut readings, mut row) = (Vec::new(), Vec::new(), Row::default());
    while rows.next(&mut row)? {
        rows.check_width(&row, header.len())?;
        let has_clock = row.cell(first + 1).contains(':');
        stamps.push(if has_clock {
            format!("{} {}", row.cell(first), row.cell(first + 1))
        } else {
            row.cell(first).into()
        });
        let watts = rows.number(&row, place, "the irradiance")?;
        if !(-100.0..=5000.0).contains(&watts) {
            let message = format!(
                "{watts} W/m² is no reading of sunlight; if it marks a missing one, remove the row"
            );
            return Err(rows.source.error(row.line, message));
        }
        readings.push((0.0, watts.max(0.0), row.line));
    }
    if readings.is_empty() {
        return Err(rows.source.error(0, "it has no readings"));
    }
    let seconds = read_stamps(&stamps, header.cell(first))
        .map_err(|(index, message)| rows.source.error(readings[index].2, message))?;
    readings.iter_mut().zip(seconds).for_each(|(reading, seconds)| reading.0 = seconds);
    readings.sort_by(|one, other| one.0.total_cmp(&other.0));
    if let Some([one, other]) =
        readings.array_windows().find(|[one, other]| one.0 == other.0 && one.1 != other.1)
    {
        return Err(rows.source.error(
            other.2,
            format_args!("line {} has another reading for the same time; keep one", one.2),
        ));
    }
    let period = times::period(
        &rows.source,
        readings.iter().map(|reading| (reading.0, reading.2)),
        max_gap,
    )?;
    let (start, mut last) = (readings[0].0, (0.0, 0.0, 0.0));
    let running = readings.iter().map(|&(seconds, watts, _)| {
        last = (seconds - start, watts, last.2 + last.1 * (seconds - start - last.0));
        last
    });
    Ok(Irradiance { readings: running.collect(), period })
}

/// The seconds of each stamp, or the index of one that cannot be read and why.
fn read_stamps(stamps: &[String], heading: &str) -> Result<Vec<f64>, (usize, String)> {
    let under = |order: &str| -> Result<Vec<f64>, usize> {
        stamps
            .iter()
            .enumerate()
            .map(|(index, stamp)| {
                times::seconds(stamp).or_else(|| civil(stamp, order)).ok_or(index)
            })
            .collect()
    };
    let from_start =
        |seconds: &[f64]| seconds.iter().map(|each| each - seconds[0]).collect::<Vec<_>>();
    let heading = heading.to_lowercase();
    match (under("%m/%d/%Y"), under("%d/%m/%Y")) {
        (Ok(seconds), Err(_)) | (Err(_), Ok(seconds)) => Ok(seconds),
        (Ok(months), Ok(days))
            if heading.contains("mm/dd") || from_start(&months) == from_start(&days) =>
        {
            Ok(months)
        }
        (Ok(_), Ok(days)) if heading.contains("dd/mm") || heading.contains("dd.mm") => Ok(days),
        (Ok(_), Ok(_)) => Err((
            0,
            format!(
                "{:?} may have the month or the day first; write dates as 2018-10-14",
                stamps[0]
            ),
        )),
        (Err(one), Err(other)) => {
            let index = one.max(other);
            Err((
                index,
                format!(
                    "the time is {:?}; write seconds, or a date and time such as 2018-10-14 13:30",
                    stamps[index]
                ),
            ))
        }
    }
}

/// A date in `order` or in ISO's, then a time of day; or a time of day alone.
fn civil(stamp: &str, order: &str) -> Option<f64> {
    let (date, time) = stamp
        .split_once(' ')
        .filter(|(date, _)| !date.contains(':'))
        .unwrap_or(("1970-01-01", stamp));
    let slashed = date.replace(['.', '-'], "/");
    let date =
        Date::strptime(if slashed.find('/') == Some(4) { "%Y/%m/%d" } else { order }, slashed)
            .ok()?;
    // Weather files stamp a day's last hour 24:00.
    let (date, time) =
        if time == "24:00" { (date.tomorrow().ok()?, "00:00") } else { (date, time) };
    let time = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"]
        .iter()
        .find_map(|format| Time::strptime(format, time).ok())?;
    Some(date.to_datetime(time).duration_since(Date::ZERO.into()).as_secs_f64())
}
