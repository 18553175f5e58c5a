//! The log on stderr: short lines for people, or JSON with run, agent and round on each line.

use crate::arguments::{Arguments, Command, LogFormat};
use crate::terminal;
use serde_json::{Map, Value};
use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

/// The run, agent and round that the party's span last gave. A process is one party.
static PARTY: Mutex<Vec<(&'static str, Value)>> = Mutex::new(Vec::new());

pub fn start(arguments: &Arguments) {
    let is_party = matches!(arguments.command, Command::Agent(_) | Command::Coordinator(_));
    let level = [Level::WARN, Level::INFO, Level::DEBUG]
        [usize::from(arguments.verbose.saturating_add(is_party.into()).min(2))];
    let ours = Targets::new().with_target("sinkward", level);
    _ = tracing_subscriber::registry()
        .with(Log { format: arguments.log_format, shows_time: is_party })
        .with(ours)
        .try_init();
}

/// Reports the error that ends the program.
pub fn fatal(error: &anyhow::Error, format: LogFormat) {
    Log { format, shows_time: false }.write(Level::ERROR, &format!("{error:#}"));
}

struct Log {
    format: LogFormat,
    shows_time: bool,
}

impl Log {
    fn write(&self, level: Level, message: &str) {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        if self.format == LogFormat::Json {
            let mut line = Map::new();
            let blank = [("run", Value::Null), ("agent", Value::Null), ("round", Value::Null)];
            let head = [("time", time.into()), ("level", level.as_str().to_lowercase().into())];
            let party = PARTY.lock().unwrap_or_else(PoisonError::into_inner).clone();
            line.extend(
                head.into_iter()
                    .chain(blank)
                    .chain(party)
                    .chain([("message", message.into())])
                    .map(|(key, value)| (key.into(), value)),
            );
            return terminal::log_line(&Value::from(line).to_string());
        }
        let label = match level {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        };
        terminal::log_line(&if self.shows_time {
            format!("{time} {label}{message}")
        } else {
            format!("{label}{message}")
        });
    }
}

struct Fields<'a>(&'a mut Vec<(&'static str, Value)>);

impl Fields<'_> {
    fn set(&mut self, field: &Field, value: Value) {
        self.0.retain(|(name, _)| *name != field.name());
        self.0.push((field.name(), value));
    }
}

impl Visit for Fields<'_> {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field, format!("{value:?}").into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, Some(value).filter(|text| !text.is_empty()).into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value.into());
    }
}

impl<S: Subscriber> Layer<S> for Log {
    fn on_new_span(&self, attributes: &Attributes, _: &Id, _: Context<S>) {
        attributes.record(&mut Fields(&mut PARTY.lock().unwrap_or_else(PoisonError::into_inner)));
    }

    fn on_record(&self, _: &Id, values: &Record, _: Context<S>) {
        values.record(&mut Fields(&mut PARTY.lock().unwrap_or_else(PoisonError::into_inner)));
    }

    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut fields = Vec::new();
        event.record(&mut Fields(&mut fields));
        let message = fields
            .iter()
            .find(|(name, _)| *name == "message")
            .and_then(|(_, value)| value.as_str());
        self.write(*event.metadata().level(), message.unwrap_or_default());
    }
}
