//! Errors that are the user's to fix.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

/// An error in what the user gave. Wherever it is in an error's chain, the exit code is 2.
#[derive(Debug)]
pub struct BadInput(pub String);

impl Display for BadInput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

impl BadInput {
    /// Whether an error, or any of its causes, is the user's input.
    pub fn is_behind(error: &anyhow::Error) -> bool {
        error.chain().any(|cause| cause.is::<Self>())
    }
}

/// Makes an `anyhow::Error` of [`BadInput`] from a format string.
#[macro_export]
macro_rules! bad_input {
    ($($format:tt)*) => { anyhow::Error::from($crate::BadInput(format!($($format)*))) };
}

/// A wrong setting. [`Document::locate`](crate::document::Document::locate) adds file and line.
#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    /// The keys and list indices that lead to the setting.
    pub path: Vec<String>,
    /// What is wrong, and the remedy.
    pub message: String,
}

impl Problem {
    /// A problem at a dotted path such as `radio.range`; an empty path means "this value".
    pub fn at(path: &str, message: impl Into<String>) -> Self {
        Self { path: Vec::new(), message: message.into() }.under(path)
    }

    /// The same problem, seen from the table that holds `path`.
    #[must_use]
    pub fn under(mut self, path: impl Display) -> Self {
        let path = path.to_string();
        self.path.splice(0..0, path.split('.').filter(|key| !key.is_empty()).map(String::from));
        self
    }
}

impl Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(formatter, "{}: ", self.path.join("."))?;
        }
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

/// Refuses a value outside `range`. NaN is outside every range.
pub fn within<T: PartialOrd + fmt::Debug>(
    path: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Problem> {
    let (low, high) = (range.start(), range.end());
    require(path, range.contains(&value), || {
        format!("{value:?} is outside the limits; give a value from {low:?} to {high:?}")
    })
}

/// Refuses a value that is not strictly between 0 and 1.
pub fn proper_fraction(path: &str, value: f64) -> Result<(), Problem> {
    require(path, value > 0.0 && value < 1.0, || {
        format!("{value} is outside the limits; give a value above 0 and below 1")
    })
}

/// Refuses a value that is not above 0 and at most `limit`.
pub fn positive(path: &str, value: f64, limit: f64) -> Result<(), Problem> {
    require(path, value > 0.0 && value <= limit, || {
        format!("{value} is outside the limits; give a value above 0, up to {limit:?}")
    })
}

/// Refuses with `message` unless `holds`.
pub fn require(path: &str, holds: bool, message: impl FnOnce() -> String) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(Problem::at(path, message())) }
}

/// The place of `name` among `known`, or a problem that offers the nearest and lists the rest.
pub fn find<S: AsRef<str>>(
    path: &str,
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = S> + Clone,
) -> Result<usize, Problem> {
    const LISTED: usize = 16;
    if let Some(index) = known.clone().into_iter().position(|each| each.as_ref() == name) {
        return Ok(index);
    }
    let known: Vec<S> = known.into_iter().collect();
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let hint = nearest(name, &known).map(|near| format!("did you mean {near:?}? "));
    let more = if known.len() > LISTED { ", …" } else { "" };
    let listed = known[..known.len().min(LISTED)].join(", ");
    let hint = hint.unwrap_or_default();
    Err(Problem::at(path, format!("there is no {what} {name:?}; {hint}choose from {listed}{more}")))
}

/// The one of `known` that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let scored =
        known.iter().map(|each| (strsim::jaro_winkler(&name, &each.to_lowercase()), *each));
    scored.filter(|(score, _)| *score > 0.85).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
