//! One file for each command or family of commands.

pub mod agent;
pub mod coordinator;
pub mod deploy;
pub mod explain;
pub mod fault;
pub mod init;
pub mod inspect;
pub mod learners;
pub mod payoffs;
pub mod run;
pub mod solve;
pub mod sweep;

use crate::arguments::{Arguments, Command};
use crate::terminal::say;
use anyhow::Result;
use clap::CommandFactory;
use sinkward_agent::Registry;

pub fn run(command: Command, registry: &Registry) -> Result<()> {
    match command {
        Command::Init(init) => init.run(),
        Command::Run(run) => run.run(registry),
        Command::Resume(resume) => resume.run(registry),
        Command::Replay { dir } => run::replay(&dir),
        Command::Sweep(sweep) => sweep.run(registry),
        Command::Merge { dir, more } => sweep::merge(&dir, &more),
        Command::Reproduce(reproduce) => reproduce.run(registry),
        Command::Report { dir } => sweep::write_report(&dir),
        Command::Inspect(inspect) => inspect.run(),
        Command::Payoffs(payoffs) => payoffs.run(),
        Command::Solve(solve) => solve.run(),
        Command::Learners(learners) => learners.run(registry),
        Command::CheckLearner(check) => check.run(registry),
        Command::Explain(explain) => explain.run(registry),
        Command::Fault(fault) => fault.run(),
        Command::Status(status) => status.run(),
        Command::Deploy(deploy) => deploy.run(registry),
        Command::Coordinator(coordinator) => coordinator.run(),
        Command::Agent(agent) => agent.run(registry),
        Command::Doctor(doctor) => doctor.run(registry),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "sinkward", &mut script);
            say(String::from_utf8_lossy(&script))
        }
        Command::Child => sinkward_deploy::launcher::run_child(registry),
    }
}
