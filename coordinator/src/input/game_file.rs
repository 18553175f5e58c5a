//! A game in normal form, from a Gambit .nfg file, from JSON, or from nested lists.

use anyhow::Result;
use serde::Deserialize;
use sinkward_protocol::{MAX_ACTIONS, MAX_JOINT_ACTIONS, MAX_REWARD, MAX_TABLE_AGENTS};
use sinkward_settings::problem::require;
use sinkward_settings::{Problem, bad_input};
use std::path::Path;
use toml::Value;

const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct NormalForm {
    /// Each player's actions.
    pub actions: Vec<Vec<String>>,
    /// Each player's payoffs, by joint action in lexicographic order.
    pub payoffs: Vec<Vec<f64>>,
}

impl NormalForm {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &sinkward_settings::read_text(path, MAX_BYTES)?)
    }

    /// From the text of a file: JSON if it begins with a brace, else .nfg.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Bimatrix {
            a: Vec<Vec<f64>>,
            b: Vec<Vec<f64>>,
        }
        if !text.trim_start().starts_with(['{', '[']) {
            return super::nfg::parse(text)
                .map_err(|(line, message)| bad_input!("{name}:{line}: {message}"));
        }
        let Bimatrix { a, b } = serde_json::from_str(text).map_err(|error| {
            bad_input!(
                r#"{name}:{}: {error}; write {{"a": [[1, 0], [0, 1]], "b": [[0, 1], [1, 0]]}}"#,
                error.line()
            )
        })?;
        Self::from_lists(&[a.into(), b.into()]).map_err(|mut problem| {
            problem
                .path
                .iter_mut()
                .take(1)
                .for_each(|player| *player = if player == "0" { "a" } else { "b" }.into());
            bad_input!("{name}: {problem}")
        })
    }

    /// From a table for each player, each nested as `[first's action][second's action]…`.
    pub fn from_lists(tables: &[Value]) -> Result<Self, Problem> {
        let depths = std::iter::successors(tables.first().and_then(Value::as_array), |list| {
            list.first()?.as_array()
        });
        let counts: Vec<usize> = depths.map(Vec::len).collect();
        check_size(&counts).map_err(|message| Problem::at("", message))?;
        require("", counts.len() == tables.len(), || {
            format!(
                "the tables are nested {} deep, so give that many of them, one a player",
                counts.len()
            )
        })?;
        let mut payoffs = vec![Vec::new(); tables.len()];
        for (player, table) in tables.iter().enumerate() {
            flatten(table, &counts, &mut payoffs[player])
                .map_err(|problem| problem.under(player))?;
        }
        Ok(Self { actions: counts.into_iter().map(numbered).collect(), payoffs })
    }

    pub fn counts(&self) -> Vec<usize> {
        self.actions.iter().map(Vec::len).collect()
    }
}

/// Values by joint action as lists nested by player.
pub fn nested<T: Clone + From<Vec<T>>>(values: &[T], counts: &[usize]) -> T {
    match counts.split_first() {
        None => values[0].clone(),
        Some((count, rest)) => values
            .chunks(values.len() / count)
            .map(|part| nested(part, rest))
            .collect::<Vec<_>>()
            .into(),
    }
}

/// The names of actions that have none.
pub(super) fn numbered(count: usize) -> Vec<String> {
    (1..=count).map(|number| number.to_string()).collect()
}

pub(super) fn check_size(counts: &[usize]) -> Result<(), String> {
    if counts.len() < 2 || counts.contains(&0) {
        return Err("a game needs at least two players, each with an action".into());
    }
    let fits = counts.len() <= MAX_TABLE_AGENTS
        && counts.iter().all(|&count| count <= MAX_ACTIONS)
        && counts.iter().product::<usize>() <= MAX_JOINT_ACTIONS;
    if fits {
        return Ok(());
    }
    Err(format!(
        "this game is past the limit of {MAX_TABLE_AGENTS} players, {MAX_ACTIONS} actions each and \
         {MAX_JOINT_ACTIONS} joint actions"
    ))
}

fn flatten(value: &Value, counts: &[usize], into: &mut Vec<f64>) -> Result<(), Problem> {
    let Some((&count, rest)) = counts.split_first() else {
        let payoff = value.as_float().or(value.as_integer().map(|whole| whole as f64));
        let payoff = payoff.filter(|payoff| payoff.abs() <= MAX_REWARD);
        into.push(payoff.ok_or_else(|| {
            Problem::at("", format!("give a number up to the limit of ±{MAX_REWARD:e}"))
        })?);
        return Ok(());
    };
    let list = value.as_array().filter(|list| list.len() == count);
    let list = list
        .ok_or_else(|| Problem::at("", format!("give a list of {count} here, like the first")))?;
    list.iter().enumerate().try_for_each(|(index, each)| {
        flatten(each, rest, into).map_err(|problem| problem.under(index))
    })
}
