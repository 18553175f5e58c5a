//! One date or time of day, in the spellings that people and programs use.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime;

const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const NAMED_MONTHS: [&str; 8] = [
    "%d %b %y", "%b %d %y", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%Y %b %d", "%Y %B %d",
];

/// A date as written.
#[derive(Clone, Copy)]
pub(super) enum Day {
    Known(Date),
    /// A day and a month in an order that only the whole column can tell, and then the year.
    Unordered {
        numbers: [i8; 2],
        year: i16,
        has_dots: bool,
        has_short_year: bool,
    },
}

/// Splits `2024-03-01T13:30` and the like. Either part may be empty.
pub(super) fn split(stamp: &str) -> (&str, &str) {
    if let Some((date, time)) = stamp.split_at_checked(8).filter(|(date, _)| is_digits(date)) {
        return (date, time.trim_start_matches(['T', ':', ' ', '_', '-']));
    }
    let Some(colon) = stamp.find(':') else { return (stamp, "") };
    let (date, time) =
        stamp.split_at(stamp[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    (date.trim_end_matches(['T', ' ', ',', '_', '-']), time)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn day(text: &str) -> Option<Day> {
    if text.len() == 8 && is_digits(text) {
        return Date::strptime("%Y%m%d", text)
            .ok()
            .filter(|date| (1900..2200).contains(&date.year()))
            .map(Day::Known);
    }
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter(|word| {
        !["", "at", "of"].contains(word) && !WEEKDAYS.iter().any(|day| word.starts_with(day))
    });
    let words: Vec<&str> = words
        .map(|word| match word {
            "sept" => "sep",
            _ => ["st", "nd", "rd", "th"]
                .iter()
                .find_map(|end| word.strip_suffix(end).filter(|rest| is_digits(rest)))
                .unwrap_or(word),
        })
        .collect();
    match words[..] {
        _ if !words.iter().all(|word| is_digits(word)) => NAMED_MONTHS
            .iter()
            .find_map(|format| Date::strptime(format, words.join(" ")).ok())
            .map(Day::Known),
        [year, month, day] if year.len() == 4 => {
            Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?)
                .ok()
                .map(Day::Known)
        }
        [one, other, year] if [2, 4].contains(&year.len()) => Some(Day::Unordered {
            numbers: [one.parse().ok()?, other.parse().ok()?],
            year: strtime::parse(if year.len() == 2 { "%y" } else { "%Y" }, year).ok()?.year()?,
            has_dots: text.contains('.'),
            has_short_year: year.len() == 2,
        }),
        _ => None,
    }
}

/// Seconds after midnight UTC. Without an offset a time is taken as UTC. `24:00` ends the day.
pub(super) fn time_of_day(text: &str) -> Option<f64> {
    let text = text
        .to_uppercase()
        .replace("UTC", "")
        .replace("GMT", "")
        .replace("A.M.", "AM")
        .replace("P.M.", "PM");
    let text = text.replace(char::is_whitespace, "").replace(',', ".");
    let text = text.trim_end_matches('Z');
    let (time, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let offset = match offset {
        "" => 0,
        _ => strtime::parse("%z", format!("{:0<5}", offset.replace(':', "")))
            .ok()?
            .offset()?
            .seconds(),
    };
    let seconds = match time {
        "" => 0.0,
        "24:00" | "24:00:00" | "2400" => 86_400.0,
        _ => {
            let formats: &[&str] = match time.len() {
                2 => &["%H"],
                4 if is_digits(time) => &["%H%M"],
                6 if is_digits(time) => &["%H%M%S"],
                _ => &["%H:%M", "%H:%M:%S%.f", "%I:%M%p", "%I:%M:%S%.f%p"],
            };
            let time = formats.iter().find_map(|format| Time::strptime(format, time).ok())?;
            time.duration_since(Time::midnight()).as_secs_f64()
        }
    };
    Some(seconds - f64::from(offset))
}

const EPOCH: Date = Date::constant(1970, 1, 1);

/// Seconds from 1970 to the start of a day.
pub(super) fn seconds_until(date: Date) -> f64 {
    date.duration_since(EPOCH).as_secs_f64()
}

/// The day in which a second since 1970 lies, and the seconds since its start.
pub(super) fn day_at(seconds: f64) -> Option<(Date, f64)> {
    let days = (seconds / 86_400.0).floor();
    let date = EPOCH.checked_add(jiff::Span::new().try_days(days as i64).ok()?).ok()?;
    Some((date, seconds - days * 86_400.0))
}
