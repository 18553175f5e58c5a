//! `exec`: a learner in any language, run as a child that speaks JSON lines. docs/own-learner.md
//! specifies them. The command comes from the agent's own settings, never from the network.

mod batch;
mod child;
mod lines;

use crate::batch::BatchedLearner;
use crate::program::ProgramSource;
use crate::registry::{Entry, LearnerFactory};
use crate::{About, Context};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::Profile;
use sinkward_settings::problem::{require, within};
use sinkward_settings::{Problem, document};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use toml::{Table, Value};

pub const NAME: &str = "exec";

const ABOUT: About = About {
    name: NAME,
    summary: "Your own learner, as a program that reads and writes JSON lines.",
    source: "docs/own-learner.md; `sinkward init python` writes one",
    parameters: &[
        ("command", "the program and its arguments, such as [\"python3\", \"mine.py\"]"),
        ("folder", "where it runs; by default the folder of the settings file"),
        ("name", "what results call it"),
        ("params", "a table that is passed to it"),
        ("listens", "it hears its peers' announcements"),
        ("payoffs", "it gets its own payoff table"),
        ("sensors", "it gets its sensors' charge and drain"),
        ("observes", "it gets the values of the game's features"),
        ("dialect", "it negotiates with peers that name the same"),
        ("levels", "the number of battery levels that it is told"),
        ("timeout", "how long it may take over one line"),
        ("unchecked", "files and folders whose changes do not make it another program"),
    ],
    discloses: "the notes and remarks that it writes",
};

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Exec {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    command: Vec<String>,
    folder: Option<PathBuf>,
    name: String,
    #[serde(skip_serializing_if = "Table::is_empty")]
    params: Table,
    listens: bool,
    payoffs: bool,
    sensors: bool,
    observes: bool,
    dialect: Option<String>,
    levels: u16,
    #[serde(with = "humantime_serde")]
    timeout: Duration,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unchecked: Vec<PathBuf>,
}

impl Default for Exec {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            folder: None,
            name: NAME.into(),
            params: Table::new(),
            listens: false,
            payoffs: false,
            sensors: false,
            observes: false,
            dialect: None,
            levels: Profile::default().levels,
            timeout: Duration::from_secs(30),
            unchecked: Vec::new(),
        }
    }
}

pub(crate) fn entry() -> Entry {
    Entry {
        about: ABOUT,
        defaults: || (Table::try_from(Exec::default()).unwrap_or_default(), Profile::default()),
        prepare: |params, folder| {
            let mut exec: Exec = document::decode(params.into())?;
            require("command", !exec.command.is_empty(), || {
                "add command = [\"python3\", \"mine.py\"], or the like".into()
            })?;
            within(
                "timeout",
                exec.timeout,
                Duration::from_millis(10)..=Duration::from_secs(86_400),
            )?;
            exec.folder =
                Some(std::path::Path::new(".").join(folder).join(exec.folder.unwrap_or_default()));
            Ok(Arc::new(exec))
        },
    }
}

fn texts_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(list) => list.iter().flat_map(texts_in).collect(),
        Value::Table(table) => table.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

impl LearnerFactory for Exec {
    fn program(&self) -> Option<ProgramSource> {
        Some(ProgramSource::Command {
            folder: self.folder.clone().unwrap_or_default(),
            command: self.command.clone(),
            parameters: self.params.values().flat_map(texts_in).collect(),
            unchecked: self.unchecked.clone(),
        })
    }

    fn profile(&self) -> Profile {
        Profile {
            learner: self.name.clone(),
            listens: self.listens || self.dialect.is_some(),
            dialect: self.dialect.clone(),
            needs_payoffs: self.payoffs,
            needs_sensors: self.sensors,
            observes: self.observes,
            levels: self.levels,
            ..Profile::default()
        }
    }

    fn check(&self, _: &Context) -> Result<(), Problem> {
        Ok(())
    }

    fn batch(&self, context: &Context, streams: Vec<Stream>) -> Result<Box<dyn BatchedLearner>> {
        Ok(Box::new(batch::BatchedExec::new(self.clone(), context, streams)))
    }
}
