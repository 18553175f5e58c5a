//! Output for people: results on stdout, and the log and the progress bar on stderr.

pub mod summary;

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, Table};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
const BAR_STEPS: u64 = 10_000;

static IS_OUTPUT_CLOSED: AtomicBool = AtomicBool::new(false);

/// Writes a line of results. If nobody reads them any more, the command still does its work.
pub fn say(text: impl Display) -> Result<()> {
    let text = printable(&text.to_string());
    match BARS.suspend(|| writeln!(std::io::stdout(), "{text}")) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            IS_OUTPUT_CLOSED.store(true, Ordering::Relaxed);
            Ok(())
        }
        written => written.context("cannot write to stdout"),
    }
}

/// Whether the reader of stdout, such as `head`, has had enough.
pub fn is_output_closed() -> bool {
    IS_OUTPUT_CLOSED.load(Ordering::Relaxed)
}

pub fn log_line(text: &str) {
    _ = BARS.suspend(|| std::io::stderr().write_all((printable(text) + "\n").as_bytes()));
}

/// Names come from files and peers, and a terminal would obey control characters in them. The
/// escape is JSON's, so printed JSON keeps its meaning.
fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !['\n', '\t'].contains(&character) {
            shown += &format!("\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A path or argument as one word of a shell command that the user may paste.
pub fn quoted(word: impl AsRef<OsStr>) -> String {
    let text = word.as_ref().to_string_lossy();
    shlex::try_quote(&text).unwrap_or_default().into()
}

/// A progress bar with the time left. It shows only on a terminal, and vanishes when dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}  {eta} left")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self(BARS.add(ProgressBar::new(BAR_STEPS).with_style(style)))
    }

    pub fn show(&self, done: f64, message: String) {
        self.0.set_message(message);
        self.0.set_position((done * BAR_STEPS as f64) as u64);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Rows under a header, without borders. The first `text_columns` are aligned left, the rest right.
pub fn table<R: IntoIterator<Item = String>>(
    header: &[&str],
    rows: impl IntoIterator<Item = R>,
    text_columns: usize,
) -> String {
    let mut table = Table::new();
    table.load_preset(comfy_table::presets::NOTHING).set_header(header).add_rows(
        rows.into_iter().map(|row| {
            row.into_iter()
                .map(|cell| printable(&cell).replace(['\n', '\t'], " "))
                .collect::<Vec<_>>()
        }),
    );
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2)).set_cell_alignment(if index < text_columns {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}

/// A report of checks, one a line, as `doctor` and `check-learner` give it.
pub fn finding(subject: &str, finding: &Result<String>) {
    _ = match finding {
        Ok(text) => say(format_args!("ok      {subject}: {text}")),
        Err(error) => say(format_args!("FAILED  {subject}: {error:#}")),
    };
}

/// A count with its noun, such as "1 game" or "2,000 games".
pub fn counted(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        sinkward_numbers::figures::number(count as f64),
        if count == 1 { "" } else { "s" }
    )
}
