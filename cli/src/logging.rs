//! The log on stderr: short lines for people, or JSON with run, agent and round on each line.

use crate::arguments::{Arguments, Command, LogFormat};
use crate::terminal;
use json_subscriber::JsonLayer;
use std::io;
use tracing::Level;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::time::SystemTime;
use tracing_subscriber::prelude::*;

pub fn start(arguments: &Arguments) {
    let is_party = matches!(arguments.command, Command::Agent(_) | Command::Coordinator(_));
    let level = [Level::WARN, Level::INFO, Level::DEBUG]
        [usize::from(arguments.verbose.saturating_add(is_party.into()).min(2))];
    let text = tracing_subscriber::fmt::layer().with_writer(|| Stderr).with_target(false);
    let only_messages = filter_fn(|metadata| metadata.is_event());
    let layer = match arguments.log_format {
        LogFormat::Text if is_party => text.with_filter(only_messages).boxed(),
        LogFormat::Text => text.without_time().with_filter(only_messages).boxed(),
        LogFormat::Json => json().boxed(),
    };
    let ours = Targets::new().with_target("sinkward", level);
    _ = tracing_subscriber::registry().with(layer).with(ours).try_init();
}

/// tracing-subscriber's own JSON nests a span's fields, and users read them at the top level.
fn json() -> impl tracing_subscriber::Layer<tracing_subscriber::Registry> {
    let mut layer = JsonLayer::new(|| Stderr);
    layer
        .with_timer("time", SystemTime)
        .with_flattened_event()
        .with_top_level_flattened_current_span();
    layer.add_dynamic_field("level", |event, _| {
        Some(event.metadata().level().as_str().to_lowercase())
    });
    for key in ["run", "agent", "round"] {
        layer.add_dynamic_field(key, move |_, context| {
            context
                .lookup_current()
                .is_none_or(|span| span.fields().field(key).is_none())
                .then_some(())
        });
    }
    layer
}

/// Reports the error that ends the program.
pub fn fatal(error: &anyhow::Error, format: LogFormat) {
    match format {
        LogFormat::Json => tracing::error!("{error:#}"),
        LogFormat::Text => terminal::log_line(&format!("error: {error:#}")),
    }
}

/// Standard error, without tearing a progress bar. A formatter writes one whole line at a time.
struct Stderr;

impl io::Write for Stderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        terminal::log_line(String::from_utf8_lossy(line).trim());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
