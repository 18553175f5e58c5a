//! `sweep`, `merge`, `reproduce` and `report`.

use super::run::fresh_folder;
use crate::scenario_file::Overrides;
use crate::signals::stop_flag;
use crate::terminal::{Bar, counted, quoted, say, table};
use anyhow::Result;
use clap::Args;
use sinkward_lab::report;
use sinkward_lab::reproduce::{self, STUDIES, THEORY};
use sinkward_lab::study::{self, Shard, Study, SweepOptions};
use sinkward_settings::document::Document;
use sinkward_settings::problem::find;
use sinkward_settings::{BadInput, bad_input};
use sinkward_setup::Registry;
use sinkward_storage::files;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

#[derive(Args)]
struct Work {
    /// Parts played at once [default: one for each core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// Play over QUIC, with a process for each agent. The results are the same
    #[arg(long)]
    quic: bool,
}

impl Work {
    /// Sweeps with a progress bar, and says how much of it had been done before.
    fn sweep(
        &self,
        study: &Study,
        out: &Path,
        shard: Option<Shard>,
        stop: &AtomicBool,
        registry: &Registry,
    ) -> Result<()> {
        let (bar, logged) = (Bar::new(), AtomicUsize::new(0));
        let on_progress = |done: usize, total: usize| {
            bar.show(done as f64 / total.max(1) as f64, format!("{done} of {total} parts"));
            let tenths = 10 * done / total.max(1);
            if logged.fetch_max(tenths, Ordering::Relaxed) < tenths {
                tracing::info!("{done} of {total} parts are done");
            }
        };
        let threads =
            self.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let kept = study::sweep(
            study,
            out,
            registry,
            &SweepOptions {
                threads,
                shard,
                launch: self.quic.then_some(sinkward_deploy::launcher::launch),
                stop,
                on_progress: &on_progress,
            },
        )?;
        if kept > 0 {
            say(format_args!("Kept {} that had been played before.", counted(kept as u64, "part")))
        } else {
            Ok(())
        }
    }
}

#[derive(Args)]
pub struct Sweep {
    /// A scenario with [[axis]] tables; `sinkward init study` writes one
    study: PathBuf,
    /// The folder for the results. An unfinished sweep there goes on [default: runs/NAME-N]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    work: Work,
    /// Play only share I of N, into DIR/shard-I-of-N; `sinkward merge` brings them together
    #[arg(long, value_name = "I/N", requires = "out")]
    shard: Option<Shard>,
    /// Play nothing, and write a script that has Slurm play N shards, up to 1000, and merge them
    #[arg(long, value_name = "N", conflicts_with_all = ["shard", "threads"], value_parser = clap::value_parser!(u16).range(1..=study::MAX_SLURM_SHARDS))]
    slurm: Option<u16>,
}

impl Sweep {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let study = Study::new(Document::read(&self.study)?, &self.overrides.set, registry)?;
        let out = self.out.map_or_else(|| fresh_folder(&self.study), Ok)?;
        if let Some(shards) = self.slurm {
            let flags = self
                .overrides
                .set
                .iter()
                .map(|argument| format!("--set={argument}"))
                .chain(self.work.quic.then(|| "--quic".into()));
            let script = study::write_slurm_script(
                &self.study,
                &out,
                shards.into(),
                &flags.collect::<Vec<_>>(),
            )?;
            return say(format_args!("Submit it with: sh {}", quoted(&script)));
        }
        let swept = self.work.sweep(&study, &out, self.shard, stop_flag()?, registry);
        swept.inspect_err(|error| {
            if !BadInput::is_behind(error) && out.join(study::MANIFEST).exists() {
                tracing::warn!("finished parts are kept; go on with --out {}", quoted(&out));
            }
        })?;
        match self.shard {
            Some(shard) => say(format_args!(
                "Wrote {}. Once all shards are done: sinkward merge {}",
                shard.folder(&out).display(),
                quoted(&out)
            )),
            None => conclude(&study.manifest, &out),
        }
    }
}

fn conclude(manifest: &study::Manifest, out: &Path) -> Result<()> {
    let (cells, games) = (
        manifest.cells.len() as u64,
        manifest.cells.iter().map(|cell| u64::from(cell.games)).sum(),
    );
    let report = report::write(out)?;
    report::notes_on_sweep(out)?.into_iter().try_for_each(say)?;
    say(format_args!(
        "Played {} with {} in all.\nTables  {}\nReport  {}",
        counted(cells, "cell"),
        counted(games, "game"),
        out.join("*.csv").display(),
        report.display()
    ))
}

pub fn write_report(folder: &Path) -> Result<()> {
    say(format_args!("Report  {}", report::write(folder)?.display()))
}

pub fn merge(out: &Path, others: &[PathBuf]) -> Result<()> {
    conclude(&study::merge(out, others)?, out)
}

#[derive(Args)]
pub struct Reproduce {
    /// A study, or the start of several names such as thesis or lewis [default: all]
    name: Option<String>,
    /// The folder for the results, a folder for each study. Unfinished ones there go on
    #[arg(long, value_name = "DIR", required_unless_present = "list")]
    out: Option<PathBuf>,
    /// A small version, with a few games a cell
    #[arg(long)]
    quick: bool,
    /// Only list the studies
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    work: Work,
}

impl Reproduce {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let names = || [THEORY].into_iter().chain(STUDIES.iter().map(|study| study.name));
        let Some(out) = self.out.as_ref().filter(|_| !self.list) else {
            let titles = [reproduce::THEORY_TITLE.into()]
                .into_iter()
                .chain(STUDIES.iter().map(|study| study.title()));
            return say(table(
                &["study", "what it shows"],
                names().zip(titles).map(|(name, title)| [name.into(), title]),
                2,
            ));
        };
        let wanted = self.name.as_deref().unwrap_or_default();
        let is_wanted = |name: &str| {
            name == wanted || (name.starts_with(wanted) && names().all(|name| name != wanted))
        };
        if !names().any(is_wanted) {
            find("", "study", wanted, names().collect::<Vec<_>>())
                .map_err(|problem| bad_input!("{problem}"))?;
        }
        let studies: Vec<_> = STUDIES.iter().filter(|study| is_wanted(study.name)).collect();
        reproduce::check_folder(out, &studies)?;
        files::create_folder(&out.join("studies"))?;
        let stop = stop_flag()?;
        if is_wanted(THEORY) {
            say(format_args!(
                "Report  {}",
                reproduce::write_theory(&out.join(THEORY), self.quick)?.display()
            ))?;
        }
        for built_in in studies {
            self.work.sweep(
                &built_in.study(out, self.quick, registry)?,
                &out.join(built_in.name),
                None,
                stop,
                registry,
            )?;
            write_report(&out.join(built_in.name))?;
        }
        say(format_args!("Index   {}", reproduce::write_index(out)?.display()))
    }
}
