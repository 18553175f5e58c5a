//! `wban`: two body networks that share a channel, and each transmit (T) or do not (NT).

use super::repeated::Repeated;
use super::{AboutGame, Game, GameState, Rules, Setup};
use serde::{Deserialize, Serialize};
use sinkward_settings::Problem;
use sinkward_settings::problem::within;

pub(super) struct Wban(Repeated);

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Params {
    collision_cost: f64,
}

impl Default for Params {
    fn default() -> Self {
        Self { collision_cost: 628.0 / 960.0 }
    }
}

impl Game for Wban {
    type Params = Params;

    fn about() -> AboutGame {
        AboutGame::new("wban", &["sent", "waited", "collision"])
    }

    fn new(params: &mut Params, setup: &mut Setup) -> Result<Self, Problem> {
        within("game.collision_cost", params.collision_cost, 0.0..=1e15)?;
        setup.require_agents(2)?;
        let (cost, weights) = (params.collision_cost, setup.weights.clone());
        let reward = move |actions: &[u8], agent: usize| {
            // Adding -0.0 changes no bit of a sum, and digests cover every bit.
            weights[agent].reward(&match [actions[agent], actions[1 - agent]] {
                [0, 0] => [0.0; 3],
                [_, 0] => [1.0, 0.0, 0.0],
                [0, _] => [0.0, -1.0, 0.0],
                _ => [-0.0, -0.0, -cost],
            })
        };
        Ok(Self(Repeated::new(Rules::new(2, &["NT", "T"]).actions, 100, reward)))
    }

    fn rules(&self) -> Rules {
        self.0.rules.clone()
    }

    fn state(&self, _: u32) -> anyhow::Result<Box<dyn GameState>> {
        Ok(self.0.state())
    }
}
