//! `run`, `resume` and `replay`.

use crate::scenario_file::ScenarioFile;
use crate::signals::stop_flag;
use crate::terminal::{Bar, counted, log_line, quoted, say, summary};
use anyhow::{Context, Result};
use clap::Args;
use sinkward_coordinator::run::{self, Controls, Progress, Summary, folder};
use sinkward_coordinator::{Coordinator, Plan};
use sinkward_deploy::launcher;
use sinkward_lab::local;
use sinkward_settings::bad_input;
use sinkward_settings::document::Document;
use sinkward_setup::REMOTE_LEARNER;
use sinkward_setup::Registry;
use sinkward_setup::coordinator_for;
use sinkward_setup::{RunSetup, follow_move};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

/// Rounds a second at which a watched run begins.
const HUMAN_PACE: f64 = 10.0;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    scenario: ScenarioFile,
    /// The folder for the results, which must hold nothing [default: runs/NAME-N]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    transport: Transport,
}

#[derive(Args)]
pub struct Resume {
    /// The run's folder
    dir: PathBuf,
    /// Change a key that no result depends on: recovery.*, or an exec learner's timeout, folder or unchecked
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    transport: Transport,
}

#[derive(Args)]
struct Transport {
    /// Play in this one process, without QUIC. The results are the same
    #[arg(long)]
    in_process: bool,
    #[command(flatten)]
    live: Live,
}

/// The flags of every command that coordinates a run.
#[derive(Args)]
pub struct Live {
    /// Slow the run to this many rounds a second
    #[arg(long, value_name = "ROUNDS")]
    pace: Option<f64>,
    /// Serve a live page, by default on a free loopback port, and begin at 10 rounds a second
    #[arg(long, value_name = "IP:PORT", num_args = 0..=1, require_equals = true, default_missing_value = "127.0.0.1:0")]
    watch: Option<SocketAddr>,
}

impl Live {
    /// A progress bar, a way to stop, and the page if it is wanted.
    pub fn controls(&self) -> Result<Controls<'static>> {
        let pace = run::check_pace(self.pace.or(self.watch.map(|_| HUMAN_PACE)))?;
        let (page, requests) = self.watch.map(crate::watch::serve).transpose()?.unzip();
        page.iter().for_each(|page| log_line(&format!("Watch at {page}")));
        let bar = Bar::new();
        let on_tick = move |progress: Progress| {
            bar.show(progress.done, counted(progress.game_rounds, "round"));
            Ok(())
        };
        Ok(Controls { stop: stop_flag()?, pace, requests, on_tick: Box::new(on_tick) })
    }
}

/// Writes a finished run's report, and prints its summary.
pub fn conclude(summary: Option<&Summary>, folder: &Path) -> Result<()> {
    let summary = summary.context("the run kept no results")?;
    let report = sinkward_lab::report::write(folder);
    say(summary::describe(summary, folder))?;
    say(format_args!("Report  {}", report?.display()))
}

/// The first of `runs/NAME-1`, `runs/NAME-2`, … that this process can claim.
pub fn fresh_folder(name: &Path) -> Result<PathBuf> {
    sinkward_storage::files::create_folder(Path::new("runs"))?;
    let stem = name.file_stem().unwrap_or_default().to_string_lossy();
    let mut number = 1;
    loop {
        let folder = Path::new("runs").join(format!("{stem}-{number}"));
        match std::fs::create_dir(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            made => {
                return made
                    .map(|()| folder.clone())
                    .with_context(|| format!("cannot create {}", folder.display()));
            }
        }
    }
}

impl Transport {
    fn play(
        &self,
        coordinator: Coordinator,
        setup: &RunSetup,
        folder: &Path,
        controls: Controls,
    ) -> Result<()> {
        let _span = run::span(coordinator.summary()).entered();
        let played = match self.in_process {
            true => local::run(coordinator, &setup.agents, folder, controls),
            false => launcher::launch(coordinator, folder, controls),
        };
        let hint = |_: &_| {
            tracing::warn!(
                "the run is not complete; `sinkward resume {}` goes on with it",
                quoted(folder)
            )
        };
        conclude(played.inspect_err(hint)?.summary(), folder)
    }
}

impl Run {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let setup = RunSetup::new(&self.scenario.read()?, registry)?;
        let (controls, mut out) = (self.transport.live.controls()?, PathBuf::new());
        let coordinator = coordinator_for(&setup.plan, controls.stop, || {
            out = self.out.map_or_else(|| fresh_folder(&self.scenario.scenario), Ok)?;
            folder::create(&setup.plan, &out)
        })?;
        self.transport.play(coordinator, &setup, &out, controls)
    }
}

impl Resume {
    fn with_overrides(&self, stored: Plan, registry: &Registry) -> Result<Plan> {
        if self.set.is_empty() {
            return Ok(stored);
        }
        let mut document = Document::read(&self.dir.join(folder::SCENARIO))?;
        for argument in &self.set {
            match argument.split_once(".learner.folder=") {
                // It is typed here, not written in the run's folder.
                Some((agent, path)) => {
                    let path = std::path::absolute(path)?.to_string_lossy().as_ref().into();
                    document.set(&format!("{agent}.learner.folder"), path, argument)?
                }
                None => document.set_from_argument(argument)?,
            }
        }
        let plan = Plan::new(&document, &registry.games)?;
        if folder::is_same_run(&stored, &plan)? {
            Ok(plan)
        } else {
            Err(bad_input!("--set would change the run's results; {}", folder::MAY_DIFFER))
        }
    }

    pub fn run(self, registry: &Registry) -> Result<()> {
        let (plan, archive) = folder::reopen(&self.dir, &registry.games)?;
        if archive.summary.complete {
            return conclude(Some(&archive.summary), &self.dir);
        }
        if plan.scenario.agents.iter().any(|agent| agent.learner.as_str() == Some(REMOTE_LEARNER)) {
            return Err(bad_input!(
                "this run's agents are elsewhere; go on with `sinkward coordinator FOLDER --out {}`",
                quoted(&self.dir)
            ));
        }
        let mut plan = self.with_overrides(plan, registry)?;
        follow_move(&mut plan, archive.summary.began_in.as_deref())?;
        let setup = RunSetup::of(plan, registry, u32::MAX).map_err(|problem| {
            bad_input!("{}: {problem}", self.dir.join(folder::SCENARIO).display())
        })?;
        let controls = self.transport.live.controls()?;
        let coordinator = coordinator_for(&setup.plan, controls.stop, || Ok(archive))?;
        self.transport.play(coordinator, &setup, &self.dir, controls)
    }
}

pub fn replay(folder: &Path, registry: &Registry) -> Result<()> {
    let summary = run::replay(folder, &registry.games)?;
    say(format_args!(
        "The record's {} give the digest {}, as the summary says.",
        counted(summary.game_rounds, "round"),
        summary.digest.unwrap_or_default()
    ))
}
