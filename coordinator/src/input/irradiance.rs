//! One column of an irradiance table, in W/m².

use super::clock::Clock;
use super::rows::{Commas, Row, Rows, header_words, is_missing, number};
use super::{Reading, Source, times, units, weather_files};
use anyhow::Result;
use sinkward_settings::problem::find;

pub const MAX_BYTES: u64 = 256 << 20;
/// Stations mark a missing reading with -999, -7999, -9900, -9999.9 and the like.
const MISSING_FROM: f64 = -999.0;
/// Across readings that are marked as missing, the one before holds for this long by default.
const MAX_MISSING_SECONDS: f64 = 3600.0;

/// How a file is to be read.
#[derive(Default)]
pub struct Options<'a> {
    /// By default, the global irradiance of a known source, or the only column beside the time.
    pub column: Option<&'a str>,
    pub max_gap: Option<f64>,
    /// Read it as release 0.1 did, for that release's runs: by date even in a typical year, with
    /// `20180101` as seconds, and in W/m² whatever the heading says.
    pub as_first_release: bool,
}

/// Each reading holds until the next. After `period` seconds the series repeats.
pub struct Irradiance {
    /// Seconds from the first reading, the reading, and the joules a square metre before it.
    readings: Vec<(f64, f64, f64)>,
    period: f64,
    /// The heading of what was read.
    pub column: String,
    pub reading: Reading,
}

impl Irradiance {
    pub fn count(&self) -> usize {
        self.readings.len()
    }

    /// W/m² over the whole series.
    pub fn mean(&self) -> f64 {
        if self.period.is_finite() {
            self.joules_until(self.period) / self.period
        } else {
            self.readings[0].1
        }
    }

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

/// One row. Its watts are NaN if they are marked as missing.
#[derive(Clone, Copy)]
struct Sample {
    seconds: f64,
    watts: f64,
    line: usize,
}

/// Negative readings, which come at night, count as 0.
pub fn read(mut source: Source, options: &Options) -> Result<Irradiance> {
    if source.start()?.starts_with(['{', '[']) {
        source = weather_files::table_of_json(source)?;
    }
    let mut rows = Rows::new(source, |row| columns_in(row, options).is_some())?;
    let (mut reading, header, columns) = find_columns(&mut rows, options)?;
    let first_other = || {
        (0..header.len())
            .find(|column| !header.cell(*column).is_empty() && !columns.contains(column))
    };
    let time =
        Clock::column_in(&header).filter(|time| !columns.contains(time)).or_else(first_other);
    let time = time.ok_or_else(|| {
        rows.source.error(header.line, "it has no time; add a column of seconds or dates")
    })?;
    let mut clock = Clock::new(&rows, &header, time, !options.as_first_release)?;
    let mut samples = read_samples(&mut rows, &header, &columns, &mut clock, options)?;
    if reading.format == "EPW" {
        samples
            .iter_mut()
            .filter(|sample| sample.watts == weather_files::EPW_MISSING)
            .for_each(|sample| sample.watts = f64::NAN);
    }
    if let Some(Sample { watts, line, .. }) =
        samples.iter().find(|sample| sample.watts < -100.0 || sample.watts > 5000.0)
    {
        return Err(rows.source.error(*line, format_args!("{watts} W/m² is no reading of sunlight; if it marks a missing one, leave the cell empty")));
    }
    let (has_dates, stamps_ends) = (clock.has_dates(), clock.stamps_ends);
    clock.finish(&rows, samples.iter_mut().map(|sample| &mut sample.seconds))?;

    let by_time = |one: &Sample, other: &Sample| one.seconds.total_cmp(&other.seconds);
    samples.sort_by(by_time);
    if has_dates
        && !options.as_first_release
        && let Some(moved) =
            times::in_typical_year(samples.iter().map(|sample| sample.seconds), stamps_ends)
    {
        samples.iter_mut().zip(moved).for_each(|(sample, seconds)| sample.seconds = seconds);
        samples.sort_by(by_time);
        reading.format =
            if reading.format == "table" { "table of a typical year" } else { reading.format };
    }
    let differ = |one: f64, other: f64| (one.max(0.0) - other.max(0.0)).abs() > 0.0;
    if let Some([one, other]) = samples
        .array_windows()
        .find(|[one, other]| one.seconds == other.seconds && differ(one.watts, other.watts))
    {
        return Err(rows.source.error(
            other.line,
            format_args!("line {} has another reading for the same time; keep one", one.line),
        ));
    }
    let period = times::period(
        &rows.source,
        samples.iter().map(|sample| (sample.seconds, sample.line)),
        options.max_gap,
    )?;
    reading.notes.extend(fill_missing(&mut samples, &rows.source, options.max_gap)?);

    let (start, mut last) = (samples[0].seconds, (0.0, 0.0, 0.0));
    let running = samples.iter().map(|&Sample { seconds, watts, .. }| {
        last = (seconds - start, watts.max(0.0), last.2 + last.1 * (seconds - start - last.0));
        last
    });
    let column = columns.iter().map(|&column| header.cell(column)).collect::<Vec<_>>().join(" + ");
    Ok(Irradiance { readings: running.collect(), period, column, reading })
}

/// The columns of the irradiance, if `header` is a header that has them.
fn columns_in(header: &Row, options: &Options) -> Option<Vec<usize>> {
    let Some(wanted) = options.column.map(|column| column.trim().to_lowercase()) else {
        let time = Clock::column_in(header).filter(|_| header.numbers() == 0)?;
        let only_other = || (header.len() == 2).then(|| vec![1 - time]);
        return weather_files::global_columns(header)
            .or_else(only_other)
            .filter(|columns| !columns.contains(&time));
    };
    let by_words = |cell: &str| {
        !wanted.contains(['(', '['])
            && header_words(cell) == header_words(&wanted)
            && header.len() > 1
    };
    let column = header
        .cells()
        .position(|cell| cell.to_lowercase() == wanted)
        .or_else(|| header.cells().position(by_words));
    column.map(|column| vec![column])
}

fn find_columns(rows: &mut Rows, options: &Options) -> Result<(Reading, Row, Vec<usize>)> {
    let implied = weather_files::implied_header(rows);
    let found = implied.clone().or_else(|| {
        let header = rows.take_header(|row| columns_in(row, options).is_some())?;
        Some((weather_files::format_of(rows, &header), header))
    });
    if let Some((format, header)) = found
        && let Some(columns) = columns_in(&header, options)
    {
        return Ok((Reading::of(format), header, columns));
    }
    let written =
        || rows.sample.iter().filter(|row| row.numbers() == 0).max_by_key(|row| row.len()).cloned();
    let Some(header) = implied.map(|implied| implied.1).or_else(written) else {
        return Err(rows.source.error(
            0,
            "it has no header, and is not in a known format; add one such as `time,GHI`",
        ));
    };
    let names: Vec<&str> = header.cells().filter(|name| !name.is_empty()).collect();
    let message = match options.column {
        Some(column) => find("", "column", column, names)
            .err()
            .map(|problem| problem.message)
            .unwrap_or_default(),
        None => format!(
            "it is not clear which column is the irradiance; name one of {} with `column`",
            names[..names.len().min(16)].join(", ")
        ),
    };
    Err(rows.source.error(header.line, message))
}

fn read_samples(
    rows: &mut Rows,
    header: &Row,
    columns: &[usize],
    clock: &mut Clock,
    options: &Options,
) -> Result<Vec<Sample>> {
    let heading = header.cell(columns[0]);
    let unit = match options.as_first_release || weather_files::is_pvgis_name(heading) {
        true => None,
        false => units::IRRADIANCE
            .of(heading)
            .map_err(|refusal| rows.source.error(header.line, refusal))?,
    };
    // Lines without a time or a reading are a footer, unless readings follow them.
    let mut commas = Commas::default();
    let (mut samples, mut footer, mut row) = (Vec::new(), None, Row::default());
    while rows.next(&mut row)? {
        let seconds = match clock.read(&mut row) {
            Ok(seconds) => seconds,
            Err(cause) if number(row.cell(columns[0])).is_some() => {
                return Err(rows.source.error(row.line, cause));
            }
            Err(cause) => {
                footer.get_or_insert((row.line, cause));
                continue;
            }
        };
        if let Some((line, cause)) = footer {
            return Err(rows.source.error(line, cause));
        }
        rows.check_width(&row, header.len())?;
        commas.see(&row, columns[0]);
        let watts = |&column: &usize| match row.cell(column) {
            cell if is_missing(cell) || number(cell).is_some_and(|mark| mark <= MISSING_FROM) => {
                Ok(f64::NAN)
            }
            _ => Ok(rows.number(&row, column, "the irradiance")? * unit.unwrap_or(1.0)),
        };
        samples.push(Sample {
            seconds,
            watts: columns.iter().map(watts).sum::<Result<_>>()?,
            line: row.line,
        });
    }
    commas.check(&rows.source)?;
    match footer {
        Some((line, cause)) if samples.is_empty() => Err(rows.source.error(line, cause)),
        _ if samples.iter().all(|sample| sample.watts.is_nan()) => {
            Err(rows.source.error(0, "it has no readings"))
        }
        _ => Ok(samples),
    }
}

/// Gives each missing reading the one before it, or at the start the first. Returns a note if any was.
fn fill_missing(
    samples: &mut [Sample],
    source: &Source,
    max_gap: Option<f64>,
) -> Result<Option<String>> {
    let usual = times::usual_step(samples.iter().map(|sample| sample.seconds)).unwrap_or(0.0);
    let limit = max_gap.unwrap_or(MAX_MISSING_SECONDS.max(times::GAP * usual));
    let mut held =
        samples.iter().map(|sample| sample.watts).find(|watts| !watts.is_nan()).unwrap_or(0.0);
    let mut count = 0;
    for run in samples.chunk_by_mut(|one, next| one.watts.is_nan() == next.watts.is_nan()) {
        let (first, last) = (run[0], run[run.len() - 1]);
        let length = last.seconds - first.seconds + usual;
        if !first.watts.is_nan() {
            held = last.watts;
        } else if length > limit {
            let remedy = "fill them in, or let the last reading hold: set max_gap, in seconds, beside the file's name";
            return Err(source.error(
                first.line,
                format_args!(
                    "readings are marked as missing for {length} s from this row; {remedy}"
                ),
            ));
        } else {
            run.iter_mut().for_each(|sample| sample.watts = held);
            count += run.len();
        }
    }
    Ok((count > 0).then(|| {
        format!(
            "{count} of its readings are marked as missing, and the one before holds in their place"
        )
    }))
}
