//! `matrix`: any game in normal form, from lists or from a file.

use super::repeated::Repeated;
use super::{AboutGame, Cooperation, Game, GameState, Rules, Setup};
use crate::input::Reading;
use crate::input::game_file::{NormalForm, nested};
use serde::{Deserialize, Serialize};
use sinkward_protocol::JointActions;
use sinkward_settings::Problem;
use sinkward_settings::document::Label;
use sinkward_settings::problem::{find, require};
use std::path::{Path, PathBuf};

pub(super) struct Matrix(Repeated);

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Params {
    file: Option<PathBuf>,
    payoffs: Option<Vec<toml::Value>>,
    actions: Option<Vec<Vec<Label>>>,
    cooperate: Option<Vec<Label>>,
    defect: Option<Vec<Label>>,
}

impl Game for Matrix {
    type Params = Params;

    fn about() -> AboutGame {
        AboutGame::new("matrix", &["payoff"])
    }

    fn new(params: &mut Params, setup: &mut Setup) -> Result<Self, Problem> {
        if let Some(path) = &params.file {
            setup.files.note(
                "game.file",
                setup.files.folder.join(path),
                &Reading { format: "game in normal form", notes: Vec::new() },
            );
        }
        let form = read(params, setup.files.folder).map_err(|problem| problem.under("game"))?;
        setup.require_agents(form.actions.len())?;
        let (joints, weights) = (JointActions::new(form.counts()), setup.weights.clone());
        let reward = move |actions: &[u8], agent: usize| {
            weights[agent].reward(&[form.payoffs[agent][joints.index(actions)]])
        };
        let mut game = Repeated::new(form.actions, 1000, reward);
        let Rules { actions, cooperation, .. } = &mut game.rules;
        for (agent, usual) in cooperation.iter_mut().enumerate() {
            let named = |key: &str, names: &Option<Vec<Label>>, default: u8| {
                let Some(names) = names else { return Ok(default) };
                require(key, names.len() == actions.len(), || {
                    "give one action for each agent".into()
                })?;
                find(key, "action", &names[agent].0, &actions[agent]).map(|action| action as u8)
            };
            *usual = Cooperation::new(
                named("game.cooperate", &params.cooperate, usual.cooperate)?,
                named("game.defect", &params.defect, usual.defect)?,
            );
        }
        Ok(Self(game))
    }

    fn rules(&self) -> Rules {
        self.0.rules.clone()
    }

    fn state(&self, _: u32) -> anyhow::Result<Box<dyn GameState>> {
        Ok(self.0.state())
    }
}

/// Reads the game, and writes it back as lists so that the scenario needs no other file.
fn read(game: &mut Params, folder: &Path) -> Result<NormalForm, Problem> {
    let mut form = match (game.file.take(), &game.payoffs) {
        (Some(file), None) => NormalForm::read(&folder.join(file))
            .map_err(|error| Problem::at("file", format!("{error:#}")))?,
        (None, Some(tables)) => {
            NormalForm::from_lists(tables).map_err(|problem| problem.under("payoffs"))?
        }
        _ => {
            return Err(Problem::at(
                "kind",
                "give either a file, or payoffs such as [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]",
            ));
        }
    };
    let counts = form.counts();
    if let Some(names) = &game.actions {
        let are_distinct = |names: &Vec<Label>| {
            (0..names.len()).all(|index| !names[..index].contains(&names[index]))
        };
        let fit =
            names.iter().map(Vec::len).eq(counts.iter().copied()) && names.iter().all(are_distinct);
        require("actions", fit, || {
            format!("give a list of distinct names for each agent, of the lengths {counts:?}")
        })?;
        form.actions =
            names.iter().map(|names| names.iter().map(|name| name.0.clone()).collect()).collect();
    }
    game.actions =
        Some(form.actions.iter().map(|names| names.iter().cloned().map(Label).collect()).collect());
    let as_lists = |table: &Vec<f64>| {
        nested(&table.iter().map(|&payoff| toml::Value::from(payoff)).collect::<Vec<_>>(), &counts)
    };
    game.payoffs = Some(form.payoffs.iter().map(as_lists).collect());
    Ok(form)
}
