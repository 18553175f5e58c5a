//! `solve`.

use crate::terminal::{say, table};
use anyhow::{Context, Result};
use clap::Args;
use sinkward_coordinator::input::game_file::NormalForm;
use sinkward_numbers::figures::number;
use std::path::PathBuf;

/// Joint actions listed in one line of text.
const MAX_LISTED: usize = 40;

#[derive(Args)]
pub struct Solve {
    /// A Gambit .nfg file, or JSON such as {"a": [[3, 0], [5, 1]], "b": [[3, 5], [0, 1]]}
    game: PathBuf,
    /// Print JSON instead
    #[arg(long)]
    json: bool,
}

/// A mixed strategy as its actions and their probabilities.
pub fn mixture<'a>(strategy: impl IntoIterator<Item = (&'a String, &'a f64)>) -> String {
    let played = strategy.into_iter().filter(|(_, probability)| **probability > 0.0);
    let parts = played.map(|(action, &probability)| {
        if probability == 1.0 {
            action.clone()
        } else {
            format!("{action} ({})", number(probability))
        }
    });
    parts.collect::<Vec<_>>().join(", ")
}

impl Solve {
    pub fn run(self) -> Result<()> {
        let game = NormalForm::read(&self.game)?;
        let solution =
            sinkward_lab::solve::solve(&game).with_context(|| self.game.display().to_string())?;
        if self.json {
            return say(serde_json::to_string(&solution)?);
        }
        let rows = game.actions.iter().zip(&solution.maximin).enumerate().map(
            |(player, (actions, maximin))| {
                let (equilibrium, security) = (
                    mixture(actions.iter().zip(&solution.strategies[player])),
                    mixture(actions.iter().zip(&maximin.strategy)),
                );
                [
                    (player + 1).to_string(),
                    equilibrium,
                    number(solution.payoffs[player]),
                    security,
                    number(maximin.value),
                ]
            },
        );
        say(table(&["player", "equilibrium", "payoff", "maximin strategy", "value"], rows, 5))?;
        let listed = |joints: &[Vec<u8>]| {
            let name = |joint: &Vec<u8>| {
                joint
                    .iter()
                    .zip(&game.actions)
                    .map(|(&action, names)| &*names[usize::from(action)])
                    .collect::<Vec<_>>()
                    .join("/")
            };
            let more = (joints.len() > MAX_LISTED)
                .then(|| format!("and {} more", joints.len() - MAX_LISTED));
            let names: Vec<_> = joints.iter().take(MAX_LISTED).map(name).chain(more).collect();
            if names.is_empty() { "none".into() } else { names.join(", ") }
        };
        say(format_args!(
            "\nPure equilibria  {}\nPareto set       {}",
            listed(&solution.pure_equilibria),
            listed(&solution.pareto_set)
        ))
    }
}
