//! `fault` and `status`: the operator's commands.

use crate::terminal::{counted, say, table};
use anyhow::Result;
use clap::{Args, Subcommand};
use serde::de::DeserializeOwned;
use sinkward_coordinator::fault::{FaultClock, FaultSpec};
use sinkward_coordinator::run::{AgentHealth, Health};
use sinkward_coordinator::world::GameView;
use sinkward_deploy::operator;
use sinkward_numbers::figures::{number, percent};
use sinkward_protocol::Command;
use sinkward_settings::bad_input;
use sinkward_settings::document::loose_value;
use std::path::PathBuf;

#[derive(Args)]
struct Target {
    /// The operator's folder, or the folder of a `run` that is playing
    folder: PathBuf,
    /// Reach the coordinator here, instead of where the folder says
    #[arg(long, value_name = "HOST:PORT", env = "SINKWARD_COORDINATOR")]
    coordinator: Option<String>,
}

impl Target {
    fn ask<T: DeserializeOwned>(&self, command: Command) -> Result<T> {
        operator::command(&self.folder, self.coordinator.as_deref(), &command)
    }
}

#[derive(Args)]
pub struct Fault {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add a fault from the next round. `from` and `until` count from there
    #[command(
        after_help = "Examples:\n  sinkward fault add DIR peer-loss between=a,b rate=0.3\n  sinkward fault add DIR jam at=20,10 radius=5 until=200"
    )]
    Add {
        #[command(flatten)]
        target: Target,
        /// Its kind, as in a scenario's [[fault]]
        kind: String,
        /// Its other keys. Write a list as a,b or in TOML
        #[arg(value_name = "KEY=VALUE")]
        keys: Vec<String>,
    },
    /// List the faults, by number
    List {
        #[command(flatten)]
        target: Target,
        /// As [[fault]] tables to paste into a scenario
        #[arg(long)]
        toml: bool,
    },
    /// End a fault for good, or all of them
    Heal {
        #[command(flatten)]
        target: Target,
        number: Option<u32>,
    },
}

fn as_toml(kind: &str, keys: &[String]) -> Result<String> {
    let mut table = toml::Table::from_iter([("kind".into(), kind.into())]);
    for argument in keys {
        let (key, text) = argument
            .split_once('=')
            .ok_or_else(|| bad_input!("{argument}: write KEY=VALUE, such as rate=0.3"))?;
        let is_short_list = ["between", "at"].contains(&key) && !text.starts_with('[');
        table.insert(
            key.into(),
            if is_short_list {
                text.split(',').map(loose_value).collect::<Vec<_>>().into()
            } else {
                loose_value(text)
            },
        );
    }
    Ok(table.to_string())
}

fn fault_table(health: &Health) -> String {
    let state = |spec: &FaultSpec| match spec.timing.healed {
        Some(healed) if healed > health.step + 1 => "to be healed",
        Some(_) => "healed",
        None if spec.timing.is_past(health.step) => "over",
        None if spec.timing.clock == FaultClock::Run && spec.timing.from > health.step + 1 => {
            "to come"
        }
        None => "in force",
    };
    let rows = (1..)
        .zip(&health.faults)
        .map(|(number, (spec, text))| [format!("{number}"), state(spec).into(), text.clone()]);
    if health.faults.is_empty() {
        "No faults.".into()
    } else {
        table(&["fault", "state", "what"], rows, 3)
    }
}

impl Fault {
    pub fn run(self) -> Result<()> {
        match self.action {
            Action::Add { target, kind, keys } => {
                let (number, fault): (usize, String) =
                    target.ask(Command::AddFault(as_toml(&kind, &keys)?))?;
                say(format_args!("Added fault {number}: {fault}"))
            }
            Action::List { target, toml } => {
                let health: Health = target.ask(Command::Status(None))?;
                say(if toml { health.faults_toml } else { fault_table(&health) })
            }
            Action::Heal { target, number } => {
                let healed: Vec<usize> = target.ask(Command::Heal(number))?;
                let numbers: Vec<_> = healed.iter().map(usize::to_string).collect();
                say(if healed.is_empty() {
                    "There was nothing to heal.".into()
                } else {
                    format!("Healed fault {}.", numbers.join(", "))
                })
            }
        }
    }
}

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    target: Target,
    /// The game whose actions, utilities and batteries are shown
    #[arg(long, default_value_t = 0)]
    game: u32,
    /// Print JSON instead
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self) -> Result<()> {
        let health: Health = self.target.ask(Command::Status(Some(self.game)))?;
        let view = health.view.as_ref().ok_or_else(|| {
            bad_input!("--game {}: the games are 0 to {}", self.game, health.games - 1)
        })?;
        if self.json {
            return say(serde_json::to_string_pretty(&health)?);
        }
        let pace = health
            .pace
            .map(|pace| format!(", at {} rounds a second", number(pace)))
            .unwrap_or_default();
        say(format_args!("Run {}: {}{pace}", health.run, health.state))?;
        let (step, live) = (number(health.step as f64), counted(health.live_games as u64, "game"));
        say(format_args!(
            "Round {step}, about {} done, {live} of {} still playing",
            percent(health.progress),
            health.games
        ))?;
        say(format_args!(
            "Game {} is in round {} of episode {}\n",
            view.game, view.round, view.episode
        ))?;
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
        let rows = health.agents.iter().zip(&view.agents).map(|(agent, seen)| {
            let link = if agent.is_connected {
                or_dash(agent.address.clone())
            } else {
                "NOT CONNECTED".into()
            };
            let state = if seen.status.is_away() {
                format!("{:?}", seen.status).to_lowercase()
            } else {
                or_dash(seen.action.clone())
            };
            let round_trip = or_dash(agent.round_trip_ms.map(|ms| format!("{ms:.2} ms")));
            [
                agent.role.name.clone(),
                or_dash(agent.learner.clone()),
                link,
                state,
                round_trip,
                number(seen.utility),
                or_dash(seen.charge.map(percent)),
            ]
        });
        say(table(
            &["agent", "learner", "address", "action", "round trip", "utility", "battery"],
            rows,
            4,
        ))?;
        say(format_args!("\n{}\n{}", links(&health.agents, view), fault_table(&health)))
    }
}

fn links(agents: &[AgentHealth], view: &GameView) -> String {
    let name = |agent: usize| agents.get(agent).map_or("?", |agent| &agent.role.name);
    let injected = view.verdicts.iter().map(|&(from, to, delay)| {
        let fate = delay
            .map_or("lost".into(), |rounds| format!("{} late", counted(rounds.into(), "round")));
        format!("Link {} → {}: {fate}, by an injected fault", name(from.into()), name(to.into()))
    });
    let real = agents.iter().flat_map(|agent| {
        agent
            .unreachable
            .iter()
            .map(|&peer| format!("Link {} → {}: DOWN", name(peer), agent.role.name))
    });
    let lines: Vec<String> = real.chain(injected).collect();
    if lines.is_empty() { "All links between agents are clear.".into() } else { lines.join("\n") }
}
