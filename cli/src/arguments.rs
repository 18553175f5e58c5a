//! The commands and their flags.

use crate::commands::{
    agent, check_game, coordinator, deploy, explain, fault, init, inspect, learners, payoffs, run,
    solve, sweep,
};
use crate::terminal::say;
use anyhow::Result;
use clap::CommandFactory;
use clap::{Parser, Subcommand, ValueEnum};
use sinkward_setup::Registry;
use std::path::PathBuf;

/// A testbed for decentralized learning in overlapping wireless sensor networks.
#[derive(Parser)]
#[command(
    name = "sinkward",
    version,
    after_help = "To begin: sinkward init && sinkward run scenario.toml"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Log more: -v for who joins and waits, -vv for what children and learners log too
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
    /// How to write the log, which goes to stderr
    #[arg(
        long,
        global = true,
        value_name = "FORMAT",
        default_value = "text",
        env = "SINKWARD_LOG_FORMAT"
    )]
    pub log_format: LogFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write an example scenario to start from
    Init(init::Init),
    /// Play a scenario, with each agent as a process of its own
    Run(run::Run),
    /// Go on with a run that was stopped or killed
    Resume(run::Resume),
    /// Check a finished run against its record, without any learner
    Replay {
        /// The run's folder
        dir: PathBuf,
    },
    /// Play a study: a scenario over axes of settings, on all cores
    Sweep(sweep::Sweep),
    /// Bring the shards of a sweep together, and write its tables and report
    Merge {
        /// The --out of the shards. The results are written here
        dir: PathBuf,
        /// Other folders that hold shards
        more: Vec<PathBuf>,
    },
    /// Play the experiments of both papers, and Sinkward's own studies
    Reproduce(sweep::Reproduce),
    /// Write the HTML report of a run or a sweep again
    Report { dir: PathBuf },
    /// Show what is understood from each file that a scenario names, without playing
    Inspect(inspect::Inspect),
    /// Show a scenario's payoff tables, and what an all-knowing planner would play
    Payoffs(payoffs::Payoffs),
    /// Find a Nash equilibrium of a .nfg or JSON game
    Solve(solve::Solve),
    /// List the learners, with what each needs and discloses
    Learners(learners::Learners),
    /// Run the test that every learner must pass on one of yours
    CheckLearner(learners::CheckLearner),
    /// Run the test that every game must pass on a scenario of one of yours
    CheckGame(check_game::CheckGame),
    /// Show what an agent saw, believed and chose in a round, or export what it learned
    Explain(explain::Explain),
    /// Add, list and heal faults in a live run
    Fault(fault::Fault),
    /// Show the health of a live run
    Status(fault::Status),
    /// Prepare a scenario for separate machines, Compose or Kubernetes
    #[command(subcommand)]
    Deploy(deploy::Deploy),
    /// Run the coordinator from its folder
    Coordinator(coordinator::Coordinator),
    /// Run an agent from its folder
    Agent(agent::Agent),
    /// Find out why a party's links do not come up
    Doctor(agent::Doctor),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = sinkward_deploy::launcher::CHILD_COMMAND, hide = true)]
    Child,
}

/// Carries a command out.
pub fn run(command: Command, registry: &Registry) -> Result<()> {
    match command {
        Command::Init(init) => init.run(),
        Command::Run(run) => run.run(registry),
        Command::Resume(resume) => resume.run(registry),
        Command::Replay { dir } => run::replay(&dir, registry),
        Command::Sweep(sweep) => sweep.run(registry),
        Command::Merge { dir, more } => sweep::merge(&dir, &more),
        Command::Reproduce(reproduce) => reproduce.run(registry),
        Command::Report { dir } => sweep::write_report(&dir),
        Command::Inspect(inspect) => inspect.run(registry),
        Command::Payoffs(payoffs) => payoffs.run(registry),
        Command::Solve(solve) => solve.run(),
        Command::Learners(learners) => learners.run(registry),
        Command::CheckLearner(check) => check.run(registry),
        Command::CheckGame(check) => check.run(registry),
        Command::Explain(explain) => explain.run(registry),
        Command::Fault(fault) => fault.run(),
        Command::Status(status) => status.run(),
        Command::Deploy(deploy) => deploy.run(registry),
        Command::Coordinator(coordinator) => coordinator.run(registry),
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
