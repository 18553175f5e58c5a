//! What a scenario gives a game beside its `[game]` table.

use crate::input::Files;
use crate::medium::Site;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sinkward_settings::Problem;
use sinkward_settings::document::decode;
use sinkward_settings::problem::{find, require, within};
use std::collections::BTreeMap;
use std::sync::Arc;
use toml::Table;

/// What a game is made from.
pub struct Setup<'a> {
    /// By agent: the weights of its reward's terms.
    pub weights: Vec<Weights>,
    /// The sensor network, for a game that has sensors.
    pub site: Option<Arc<Site>>,
    pub(crate) agent_params: Vec<Table>,
    pub(crate) files: Files<'a>,
    pub(crate) is_of_first_release: bool,
}

impl Setup<'_> {
    /// How many agents the scenario has.
    pub fn agents(&self) -> usize {
        self.weights.len()
    }

    /// Refuses any other number of agents.
    pub fn require_agents(&self, players: usize) -> Result<(), Problem> {
        require("agent", players == self.agents(), || {
            format!("this game has {players} players; give that many agents, not {}", self.agents())
        })
    }

    /// Gives `read` each agent's keys of this game, and keeps any defaults that it fills in.
    pub fn with_agent_params<P: Serialize + DeserializeOwned, T>(
        &mut self,
        read: impl FnOnce(&mut [P]) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let decoded = self.agent_params.iter().enumerate().map(|(agent, table)| {
            decode(table.clone().into()).map_err(|problem| problem.under(format!("agent.{agent}")))
        });
        let mut params = decoded.collect::<Result<Vec<P>, _>>()?;
        let result = read(&mut params)?;
        self.agent_params = params.iter().map(as_table).collect::<Result<_, _>>()?;
        Ok(result)
    }
}

pub(super) fn as_table(params: &impl Serialize) -> Result<Table, Problem> {
    Table::try_from(params).map_err(|error| Problem::at("game", error.to_string()))
}

/// What the terms of one agent's reward count for, in the order of the game's `reward_terms`.
#[derive(Clone)]
pub struct Weights(Box<[f64]>);

impl Weights {
    /// A term that is not `given` has the weight 1.
    pub(crate) fn new(terms: &[&str], given: &BTreeMap<String, f64>) -> Result<Self, Problem> {
        let mut weights = vec![1.0; terms.len()];
        for (term, &weight) in given {
            within(term, weight, -1e15..=1e15)?;
            weights[find(term, "reward term", term, terms)?] = weight;
        }
        Ok(Self(weights.into()))
    }

    /// The weighted sum of a reward's terms. Give a cost as a negative term.
    #[inline]
    pub fn reward(&self, terms: &[f64]) -> f64 {
        self.0.iter().zip(terms).map(|(weight, term)| weight * term).sum()
    }
}
