//! `forwarding`: each domain chooses whether to ask the others to carry its packets, and whether
//! to carry theirs.

mod gain;

use super::{AboutGame, Cooperation, Episode, Game, GameState, Rules, Setup, Step, Weights};
use crate::medium::{ACTIONS, Network, Site};
use anyhow::Result;
use gain::{Gain, GainRule};
use serde::{Deserialize, Serialize};
use sinkward_protocol::Feature;
use sinkward_settings::Problem;
use sinkward_settings::problem::within;
use std::sync::{Arc, OnceLock};

pub(super) struct Forwarding {
    site: Arc<Site>,
    gain: Gain,
    weights: Arc<[Weights]>,
    checks_batteries: bool,
    /// The network that every replica copies, if all have the same field.
    fixed: OnceLock<Network>,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Params {
    gain: f64,
    gain_rule: GainRule,
    required_delivery: f64,
}

impl Default for Params {
    fn default() -> Self {
        Self { gain: 100.0, gain_rule: GainRule::default(), required_delivery: 1.0 }
    }
}

impl Game for Forwarding {
    type Params = Params;

    fn about() -> AboutGame {
        AboutGame { has_sensors: true, ..AboutGame::new("forwarding", &["gain", "energy"]) }
    }

    fn new(params: &mut Params, setup: &mut Setup) -> Result<Self, Problem> {
        within("game.gain", params.gain, 0.0..=1e15)?;
        within("game.required_delivery", params.required_delivery, 0.0..=1.0)?;
        Ok(Self {
            site: setup.site.clone().ok_or_else(|| Problem::at("game", "it has no field"))?,
            gain: Gain::new(params),
            weights: setup.weights.clone().into(),
            checks_batteries: !setup.is_of_first_release,
            fixed: OnceLock::new(),
        })
    }

    fn rules(&self) -> Rules {
        let agents = self.site.agents();
        Rules {
            features: vec![Feature::new("lowest_charge", 0.0..=1.0)],
            cooperation: vec![Cooperation { cooperate: 3, defect: 0, helpful: 0b1010 }; agents],
            has_payoffs: true,
            rounds: 100_000,
            ..Rules::new(agents, &ACTIONS)
        }
    }

    fn state(&self, replica: u32) -> Result<Box<dyn GameState>> {
        let network = match self.fixed.get() {
            Some(network) => network.for_game(replica),
            None => {
                let mut network = Network::new(&self.site, replica)?;
                if self.checks_batteries {
                    network.check_batteries()?;
                }
                if self.site.is_fixed() {
                    _ = self.fixed.set(network.clone());
                }
                network
            }
        };
        Ok(Box::new(State { network, gain: self.gain, weights: self.weights.clone() }))
    }
}

struct State {
    network: Network,
    gain: Gain,
    weights: Arc<[Weights]>,
}

impl GameState for State {
    fn begin_episode(&mut self, episode: &Episode) {
        self.network.begin_episode(episode.number);
    }

    fn observe(&mut self, agent: usize, features: &mut [f32]) {
        features[0] = self.network.lowest_charge(agent) as f32;
    }

    fn level(&mut self, agent: usize, levels: u16) -> u16 {
        self.network.level(agent, levels)
    }

    fn step(&mut self, actions: &[u8], step: &mut Step) -> Result<()> {
        let domains;
        (domains, step.ends_episode) = self.network.play(actions)?;
        for (agent, domain) in domains.iter().enumerate() {
            let gain = self.gain.of(domain.delivered as u32, domain.made);
            step.rewards[agent] = self.weights[agent].reward(&[gain, -domain.joules]);
            step.domains[agent] = *domain;
        }
        Ok(())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.network.save()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.network.restore(saved)
    }

    fn payoff(&mut self, actions: &[u8], agent: usize) -> f64 {
        let domain = self.network.cost(actions).shares[agent];
        let gain = match self.network.is_lossy() {
            true => self.gain.expected(&self.network.arrival_chances(actions, agent), domain.made),
            false => self.gain.of(domain.delivered as u32, domain.made),
        };
        self.weights[agent].reward(&[gain, -domain.joules])
    }

    fn is_success(&mut self, actions: &[u8], agent: usize) -> bool {
        let domain = self.network.cost(actions).shares[agent];
        domain.delivered as u32 >= self.gain.needed(domain.made)
    }

    fn network(&mut self) -> Option<&mut Network> {
        Some(&mut self.network)
    }
}
