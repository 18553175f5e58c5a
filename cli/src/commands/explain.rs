//! `explain`. It reads an agent's own files, and runs no learner's command.

use crate::terminal::say;
use anyhow::Result;
use clap::Args;
use serde_json::Value;
use sinkward_agent::saved::{LEARNED_FILE, Learned};
use sinkward_agent::{DECISIONS_FILE, LoggedDecision, Reason};
use sinkward_coordinator::scenario::spelled;
use sinkward_numbers::figures::number;
use sinkward_settings::bad_input;
use sinkward_setup::Registry;
use sinkward_storage::sheet::{Text, to_csv};
use std::io::BufRead;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Explain {
    /// The agent's own results: RUN/agents/NAME, or FOLDER/runs/ID of a deployed agent
    folder: PathBuf,
    /// The round, from 0. The game must be in the scenario's `trace`
    #[arg(long, required_unless_present = "table")]
    round: Option<u32>,
    /// The episode, from 0 [default: the last]
    #[arg(long)]
    episode: Option<u32>,
    #[arg(long, default_value_t = 0)]
    game: u32,
    /// Print all that it had learned by the end, as CSV
    #[arg(long, conflicts_with_all = ["round", "episode"])]
    table: bool,
}

impl Explain {
    pub fn run(self, registry: &Registry) -> Result<()> {
        if self.folder.join("agents").is_dir() {
            return Err(bad_input!(
                "{0} is a whole run; give one agent's folder, {0}/agents/NAME",
                self.folder.display()
            ));
        }
        if ![LEARNED_FILE, DECISIONS_FILE].iter().any(|file| self.folder.join(file).exists()) {
            return Err(bad_input!(
                "{} holds no agent's results; give RUN/agents/NAME, or FOLDER/runs/ID of a deployed agent",
                self.folder.display()
            ));
        }
        match self.round {
            Some(round) => say(describe(&self.find(round)?)),
            None => {
                let entries = Learned::read(&self.folder.join(LEARNED_FILE))?
                    .table(self.game, &registry.learners)?;
                let rows = entries
                    .into_iter()
                    .map(|entry| (Text(entry.state), Text(entry.action), entry.value));
                say(format_args!(
                    "state,action,value\n{}",
                    String::from_utf8_lossy(&to_csv(rows, false)?).trim_end()
                ))
            }
        }
    }

    fn find(&self, round: u32) -> Result<LoggedDecision> {
        let (path, game) = (self.folder.join(DECISIONS_FILE), self.game);
        let untraced = || {
            bad_input!(
                "{} logs no such episode of game {game}; play it with `--set 'trace=[{game}]'`",
                self.folder.display()
            )
        };
        let (mut found, mut last) = (None, None);
        for decision in read_log(&path).ok_or_else(untraced)? {
            let decision = decision?;
            if decision.game == game
                && self.episode.is_none_or(|episode| episode == decision.episode)
            {
                found =
                    found.filter(|earlier: &LoggedDecision| earlier.episode == decision.episode);
                last = Some((decision.episode, decision.round));
                if decision.round == round {
                    found = Some(decision);
                }
            }
        }
        let (episode, last_round) = last.ok_or_else(untraced)?;
        found.ok_or_else(|| bad_input!("episode {episode} has rounds 0 to {last_round}, and no decision in round {round}; a crashed agent makes none"))
    }
}

fn read_log(path: &Path) -> Option<impl Iterator<Item = Result<LoggedDecision>>> {
    let lines = std::io::BufReader::new(std::fs::File::open(path).ok()?).lines();
    Some((1..).zip(lines).map(move |(number, line)| {
        serde_json::from_str(&line?)
            .map_err(|error| bad_input!("{}:{number}: {error}", path.display()))
    }))
}

fn describe(decision: &LoggedDecision) -> String {
    let mut saw = vec![match (&decision.played, decision.reward, decision.level) {
        (_, _, None) => "nothing from the coordinator: it was cut off".into(),
        (Some(played), Some(reward), Some(level)) => format!(
            "it had played {played} for a reward of {}; its battery level was {level}",
            number(reward)
        ),
        (.., Some(level)) => format!("no earlier round; its battery level was {level}"),
    }];
    saw.extend(decision.heard.iter().map(|heard| {
        let played = heard
            .action
            .as_ref()
            .map(|action| format!("had played {action} and "))
            .unwrap_or_default();
        let late =
            if heard.age > 0 { format!(" ({} rounds late)", heard.age) } else { String::new() };
        format!("{} {played}was at level {}{late}", heard.peer, heard.level)
    }));
    if decision.heard.is_empty() {
        saw.push("nothing from its peers".into());
    }
    let believed = match &decision.beliefs {
        Value::Object(beliefs) => {
            beliefs.iter().map(|(name, value)| format!("{name}: {}", plain(value))).collect()
        }
        Value::Null => vec!["this learner states no beliefs".into()],
        other => vec![plain(other)],
    };
    let why = match decision.reason {
        Reason::Chosen => "its own policy picks it",
        Reason::Explored => "it drew a random action in order to learn",
        Reason::Agreed => "it is this agent's part of the agreement",
        Reason::StaleAgreement => {
            "no new agreement could be made, so it kept to the last for this state"
        }
        Reason::Fallback => "it lacked the information or the agreement to do better",
        Reason::Security => "its favourite action could have cost more than it will risk",
        Reason::Punishment => "a peer had not helped",
    };
    let LoggedDecision { game, episode, round, action, reason, .. } = decision;
    let (saw, believed, reason) =
        (saw.join("\n          "), believed.join("\n          "), spelled(reason));
    format!(
        "Game {game}, episode {episode}, round {round}\nSaw       {saw}\nBelieved  {believed}\nChose     {action} ({reason}): {why}"
    )
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::String(text) => text.escape_debug().to_string(),
        Value::Number(figure) => number(figure.as_f64().unwrap_or_default()),
        Value::Array(list) => {
            format!("[{}]", list.iter().map(plain).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => map
            .iter()
            .map(|(name, value)| format!("{name} {}", plain(value)))
            .collect::<Vec<_>>()
            .join(", "),
        Value::Bool(flag) => flag.to_string(),
    }
}
