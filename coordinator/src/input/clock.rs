//! The time of each row of a table: which columns hold it, and how they are to be read.

use super::rows::{Row, Rows, header_words, number};
use super::stamp::{self, Day};
use super::units;
use anyhow::Result;
use jiff::civil::Date;

const TIME_WORDS: &[&str] =
    &["time", "datetime", "timestamp", "date", "day", "second", "seconds", "t"];
/// Larger numbers are milliseconds.
const MAX_SECONDS: f64 = 1e11;
/// The days since 1900 that a spreadsheet gives to dates from 1954 to 2119.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 20_000.0..80_000.0;

#[derive(Clone, Copy)]
enum DateColumns {
    /// A count of this many seconds each, or in any row that has no number a date.
    Count(usize, f64),
    /// A date, perhaps with its time of day.
    Written(usize),
    YearMonthDay([usize; 3]),
    YearAndItsDay([usize; 2]),
}

#[derive(Clone, Copy)]
enum TimeColumns {
    None,
    Written(usize),
    /// Hours and minutes as one number, such as 930.
    Packed(usize),
    Split([Option<usize>; 3]),
}

/// What the dates so far say of the order of day and month.
#[derive(Default)]
struct DateOrder {
    is_day_first: Option<bool>,
    /// The first row that might be either way, as its line and its text.
    doubt: Option<(usize, String)>,
    /// Until the order is known, rows are read with the month first. This many were.
    guessed_rows: usize,
    has_dots: bool,
    /// The two-digit years, while every date could also have its year first.
    short_years: Option<Vec<i16>>,
}

pub(super) struct Clock {
    date: DateColumns,
    time: TimeColumns,
    heading: String,
    width: usize,
    rows_read: usize,
    order: DateOrder,
    /// Some row is stamped 24:00, so stamps are the ends of the periods that they measure.
    pub stamps_ends: bool,
    /// The last stamp of a single column, and its seconds.
    last: (String, f64),
}

/// The first column whose whole name is one of these.
fn named(header: &Row, names: &[&str]) -> Option<usize> {
    header.cells().position(|cell| names.contains(&&*header_words(cell).join(" ")))
}

fn is_time_of_day(cell: &str) -> bool {
    cell.contains(':') && stamp::split(cell).0.is_empty()
}

impl Clock {
    fn split_date(header: &Row) -> Option<DateColumns> {
        let year = named(header, &["year", "yr", "yyyy"])?;
        let by_month =
            named(header, &["month", "mo", "mm"]).zip(named(header, &["day", "dy", "dd"]));
        let by_day = named(header, &["doy", "jday", "day of year", "yday"])
            .map(|day| DateColumns::YearAndItsDay([year, day]));
        by_month.map(|(month, day)| DateColumns::YearMonthDay([year, month, day])).or(by_day)
    }

    /// The column that a header names as its time, or the first of several.
    pub fn column_in(header: &Row) -> Option<usize> {
        let holds_word = |cell: &str| {
            ["date", "day", "time", "second"].iter().any(|word| cell.to_lowercase().contains(word))
        };
        header
            .column(TIME_WORDS)
            .or_else(|| header.cells().position(holds_word))
            .or(Self::split_date(header).map(|_| 0))
            .or_else(|| named(header, &["hour", "hours", "minute", "minutes", "days", "doy"]))
    }

    /// For the table under `header`, whose time is in `column` unless it is split over several.
    /// Release 0.1 read `20180101` as seconds, which `has_packed_dates` can turn off for its runs.
    pub fn new(rows: &Rows, header: &Row, column: usize, has_packed_dates: bool) -> Result<Self> {
        let first = rows.data().next().cloned().unwrap_or_default();
        let mut written_time = (0..first.len()).find(|&column| is_time_of_day(first.cell(column)));
        let written_date = || {
            first
                .cells()
                .position(|cell| stamp::day(cell).is_some())
                .or(header.column(&["date", "day"]))
        };
        let column =
            if written_time == Some(column) { written_date().unwrap_or(column) } else { column };
        written_time = written_time.filter(|&time| time != column && first.len() <= header.len());
        let (heading, cell) = (header.cell(column), first.cell(column));

        let is_packed = |row: &Row| {
            let (date, time) = stamp::split(row.cell(column));
            date.len() == 8
                && stamp::day(date).is_some()
                && stamp::time_of_day(time).is_some()
                && (has_packed_dates || time.len() > 2)
        };
        let unit = units::TIME.of(heading);
        let says_seconds =
            unit.as_ref().is_ok_and(|unit| unit.is_some_and(|seconds| seconds <= 1.0));
        let date = match Self::split_date(header) {
            Some(split) if number(cell).is_some() || Self::is_within(split, column) => split,
            _ if number(cell).is_none()
                || (!says_seconds
                    && rows.data().filter(|row| row.numbers() > 0).all(is_packed)) =>
            {
                DateColumns::Written(column)
            }
            _ if header_words(heading) == ["date"]
                && number(cell).is_some_and(|days| SPREADSHEET_DAYS.contains(&days)) =>
            {
                return Err(rows.source.error(first.line, super::times::SPREADSHEET_DAYS));
            }
            _ => DateColumns::Count(
                column,
                unit.map_err(|refusal| rows.source.error(header.line, refusal))?.unwrap_or(1.0),
            ),
        };

        let parts = [&["hour", "hr", "hh"][..], &["minute", "min"], &["second", "sec"]]
            .map(|names| named(header, names));
        let time = match (date, written_time) {
            (DateColumns::Count(..), _) => TimeColumns::None,
            (DateColumns::Written(_), _) if !stamp::split(cell).1.is_empty() => TimeColumns::None,
            (_, Some(time)) => TimeColumns::Written(time),
            _ if parts[0].is_some() => TimeColumns::Split(parts),
            // MIDC names this column after its time zone, such as MST.
            (DateColumns::YearAndItsDay([_, day]), _)
                if header.cell(day + 1).len() <= 4 && header.cell(day + 1).ends_with('T') =>
            {
                TimeColumns::Packed(day + 1)
            }
            _ => named(header, &["time", "hhmm"])
                .filter(|&time| time != column || !matches!(date, DateColumns::Written(_)))
                .map_or(TimeColumns::None, TimeColumns::Packed),
        };
        let (heading, order) = (
            heading.to_lowercase(),
            DateOrder { short_years: Some(Vec::new()), ..DateOrder::default() },
        );
        Ok(Self {
            date,
            time,
            heading,
            width: header.len(),
            rows_read: 0,
            order,
            stamps_ends: false,
            last: (String::new(), 0.0),
        })
    }

    fn is_within(date: DateColumns, column: usize) -> bool {
        match date {
            DateColumns::YearMonthDay(columns) => columns.contains(&column),
            DateColumns::YearAndItsDay(columns) => columns.contains(&column),
            DateColumns::Count(own, _) | DateColumns::Written(own) => own == column,
        }
    }

    /// Whether its times are dates, counted from 1970.
    pub fn has_dates(&self) -> bool {
        !matches!(self.date, DateColumns::Count(..))
    }

    /// A row's time in seconds, or why it has none. Between spaces, a date and its time of day are
    /// first made one cell. Give every time that this returns to [`Clock::finish`].
    pub fn read(&mut self, row: &mut Row) -> Result<f64, String> {
        let seconds = match self.date {
            DateColumns::Count(column, unit) if let Some(count) = number(row.cell(column)) => {
                Some(count * unit).filter(|seconds| seconds.abs() < MAX_SECONDS)
            }
            DateColumns::Count(column, _) | DateColumns::Written(column) => {
                if row.len() == self.width + 1 && is_time_of_day(row.cell(column + 1)) {
                    row.join(column);
                }
                self.written(row.cell(column), row.line)?
            }
            DateColumns::YearMonthDay(columns) => (|| {
                let [year, month, day] = columns.map(|column| row.id(column));
                Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
            })()
            .map(stamp::seconds_until),
            DateColumns::YearAndItsDay([year, day]) => {
                Date::strptime("%Y %j", format!("{} {}", row.id(year), row.id(day)))
                    .ok()
                    .map(stamp::seconds_until)
            }
        };
        let time = self.time_of_day(row);
        self.stamps_ends |= time == Some(86_400.0);
        let seconds = seconds.zip(time).map(|(date, time)| date + time).ok_or_else(|| {
            let columns = (0..row.len())
                .filter(|&column| Self::is_within(self.date, column) || self.is_of_time(column));
            let text: Vec<_> = columns.map(|column| row.cell(column)).collect();
            format!(
                "the time is {:?}; write seconds, or a date and time such as 2018-10-14 13:30",
                text.join(" ")
            )
        })?;
        self.rows_read += 1;
        if self.order.is_day_first.is_none() && self.order.doubt.is_some() {
            self.order.guessed_rows = self.rows_read;
        }
        Ok(seconds)
    }

    fn is_of_time(&self, column: usize) -> bool {
        match self.time {
            TimeColumns::None => false,
            TimeColumns::Written(own) | TimeColumns::Packed(own) => own == column,
            TimeColumns::Split(columns) => columns.contains(&Some(column)),
        }
    }

    fn time_of_day(&self, row: &Row) -> Option<f64> {
        match self.time {
            TimeColumns::None => Some(0.0),
            TimeColumns::Written(column) => {
                stamp::time_of_day(Some(row.cell(column)).filter(|cell| !cell.is_empty())?)
            }
            TimeColumns::Packed(column) => {
                stamp::time_of_day(&format!("{:04}", row.id(column).parse::<u16>().ok()?))
            }
            TimeColumns::Split(columns) => {
                let part = |(column, (unit, most)): (Option<usize>, (f64, f64))| {
                    let count = column.map_or(Some(0.0), |column| number(row.cell(column)))?;
                    (0.0..=most).contains(&count).then_some(count * unit)
                };
                columns.into_iter().zip([(3600.0, 24.0), (60.0, 60.0), (1.0, 60.0)]).map(part).sum()
            }
        }
    }

    fn written(&mut self, cell: &str, line: usize) -> Result<Option<f64>, String> {
        if cell.is_empty() || self.last.0 == cell {
            return Ok(Some(self.last.1).filter(|_| !cell.is_empty()));
        }
        let (date, time) = stamp::split(cell);
        // An offset may be followed by the zone's name, as in +01:00[Europe/Paris].
        let Some(time) = stamp::time_of_day(time.split('[').next().unwrap_or_default()) else {
            return Ok(None);
        };
        self.stamps_ends |= time == 86_400.0;
        let date = match stamp::day(date) {
            _ if date.is_empty() => Some(0.0),
            None => None,
            Some(Day::Known(date)) => Some(stamp::seconds_until(date)),
            Some(Day::Unordered { numbers, year, has_dots, has_short_year }) => {
                self.order.has_dots = has_dots;
                let could_lead =
                    has_short_year && Date::new(2000, numbers[1], (year % 100) as i8).is_ok();
                self.order.short_years = self.order.short_years.take().filter(|_| could_lead);
                self.order
                    .short_years
                    .iter_mut()
                    .filter(|years| !years.contains(&year))
                    .for_each(|years| years.push(year));
                self.order.date(numbers, year, || (line, cell.into()))?.map(stamp::seconds_until)
            }
        };
        if let Some(date) = date {
            cell.clone_into(&mut self.last.0);
            self.last.1 = date + time;
        }
        Ok(date.map(|date| date + time))
    }

    /// Settles the order of day and month, and corrects the times that were read before it was known.
    pub fn finish<'a>(self, rows: &Rows, times: impl Iterator<Item = &'a mut f64>) -> Result<()> {
        let DateOrder { is_day_first, doubt, guessed_rows, has_dots, short_years } = self.order;
        let (line, text) = doubt.unwrap_or_default();
        if short_years.is_some_and(|years| years.len() > 1) && !self.heading.contains("yy") {
            return Err(rows.source.error(
                line,
                "these dates may have the year first or last; write them as 2018-10-14",
            ));
        }
        let says =
            |patterns: [&str; 3]| patterns.iter().any(|pattern| self.heading.contains(pattern));
        let is_day_first = is_day_first
            .or(says(["mm/dd", "mm-dd", "mm.dd"]).then_some(false))
            .or((has_dots || says(["dd/mm", "dd-mm", "dd.mm"])).then_some(true));
        let mut first_shift = None;
        for seconds in times.take(guessed_rows).filter(|_| is_day_first != Some(false)) {
            // 24:00 lies in the next day, and belongs to the one that was written.
            let written = stamp::day_at(*seconds - if self.stamps_ends { 1e-3 } else { 0.0 });
            let swapped = written.and_then(|(date, _)| {
                Some((date, Date::new(date.year(), date.day(), date.month()).ok()?))
            });
            let shift = swapped
                .map(|(date, swapped)| stamp::seconds_until(swapped) - stamp::seconds_until(date));
            // Where every row moves alike, the order does not matter.
            match shift.filter(|&shift| {
                is_day_first.is_some() || *first_shift.get_or_insert(shift) == shift
            }) {
                Some(shift) => *seconds += shift,
                None => {
                    let message = format!(
                        "{text:?} may have the month or the day first; write dates as 2018-10-14"
                    );
                    return Err(rows.source.error(line, message));
                }
            }
        }
        Ok(())
    }
}

impl DateOrder {
    fn date(
        &mut self,
        [one, other]: [i8; 2],
        year: i16,
        place: impl Fn() -> (usize, String),
    ) -> Result<Option<Date>, String> {
        let [month_first, day_first] =
            [(one, other), (other, one)].map(|(month, day)| Date::new(year, month, day).ok());
        if month_first.is_some() != day_first.is_some() {
            if *self.is_day_first.get_or_insert(day_first.is_some()) != day_first.is_some() {
                return Err(format!(
                    "{:?} has day and month in another order than earlier rows; write dates as 2018-10-14",
                    place().1
                ));
            }
        } else if self.is_day_first.is_none() && month_first.is_some() {
            self.doubt.get_or_insert_with(place);
        }
        Ok(if self.is_day_first == Some(true) { day_first } else { month_first })
    }
}
