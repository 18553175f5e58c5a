//! `power-control`: full-duplex cells that each choose a downlink power.

use super::repeated::Repeated;
use super::{AboutGame, Game, GameState, Rules, Setup, Weights};
use crate::medium::{MAX_COORDINATE, squared_distance};
use serde::{Deserialize, Serialize};
use sinkward_protocol::MAX_ACTIONS;
use sinkward_settings::Problem;
use sinkward_settings::problem::{positive, require, within};

/// The base station and user of each cell in the LEWIS paper.
const PAPER_CELLS: [([f64; 2], [f64; 2]); 2] =
    [([10.0, 10.0], [1.0, 8.0]), ([0.0, 0.0], [5.0, 5.0])];
const MAX_USERS: usize = 64;

pub(super) struct PowerControl(Repeated);

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Params {
    powers: Vec<f64>,
    uplink_power: f64,
    noise: f64,
    self_interference: f64,
    path_loss: f64,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            powers: vec![5.0, 10.0, 15.0, 20.0, 25.0, 30.0],
            uplink_power: 5.0,
            noise: 0.001,
            self_interference: 0.001,
            path_loss: 4.0,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct AgentParams {
    base: Option<[f64; 2]>,
    users: Option<Vec<[f64; 2]>>,
    powers: Option<Vec<f64>>,
}

impl Game for PowerControl {
    type Params = Params;

    fn about() -> AboutGame {
        AboutGame {
            agent_keys: &["base", "users", "powers"],
            ..AboutGame::new("power-control", &["uplink", "downlink"])
        }
    }

    fn new(params: &mut Params, setup: &mut Setup) -> Result<Self, Problem> {
        positive("game.uplink_power", params.uplink_power, 1e9)?;
        within("game.noise", params.noise, 1e-30..=1e9)?;
        within("game.self_interference", params.self_interference, 0.0..=1.0)?;
        within("game.path_loss", params.path_loss, 0.0..=10.0)?;
        let weights = setup.weights.clone();
        let cells = setup.with_agent_params(|agents| Cells::new(params, agents, weights))?;
        let actions = cells.powers.iter().map(|powers| powers.iter().map(f64::to_string).collect());
        Ok(Self(Repeated::new(actions.collect(), 500, move |actions, cell| {
            cells.reward(actions, cell)
        })))
    }

    fn rules(&self) -> Rules {
        self.0.rules.clone()
    }

    fn state(&self, _: u32) -> anyhow::Result<Box<dyn GameState>> {
        Ok(self.0.state())
    }
}

/// Equations 14 to 16 of the LEWIS paper. With more cells every other one interferes; with more
/// users, each cell's nth user shares a channel with the other cells' nth.
struct Cells {
    weights: Vec<Weights>,
    /// Each cell's downlink powers.
    powers: Vec<Vec<f64>>,
    /// By cell, then user.
    channels: Vec<Vec<Channel>>,
}

/// One user's uplink and downlink.
struct Channel {
    own_gain: f64,
    uplink_signal: f64,
    /// For each direction: the interference that no base station's power changes, and by cell
    /// the interference of each of its watts.
    uplink: (f64, Vec<f64>),
    downlink: (f64, Vec<f64>),
}

impl Cells {
    fn new(
        game: &Params,
        agents: &mut [AgentParams],
        weights: Vec<Weights>,
    ) -> Result<Self, Problem> {
        let (mut cells, mut powers) = (Vec::new(), Vec::new());
        for (index, agent) in agents.iter_mut().enumerate() {
            let key = |name: &str| format!("agent.{index}.{name}");
            let paper = PAPER_CELLS.get(index);
            let missing = |name: &str| {
                Problem::at(
                    &key(name),
                    "only the first two cells have default positions; give base = [x, y] and users = [[x, y]]",
                )
            };
            let base = *agent
                .base
                .insert(agent.base.or(paper.map(|cell| cell.0)).ok_or_else(|| missing("base"))?);
            let users = agent
                .users
                .take()
                .or(paper.map(|cell| vec![cell.1]))
                .ok_or_else(|| missing("users"))?;
            within(&key("users"), users.len(), 1..=MAX_USERS)?;
            base.iter().try_for_each(|&each| {
                within(&key("base"), each, -MAX_COORDINATE..=MAX_COORDINATE)
            })?;
            users.iter().flatten().try_for_each(|&each| {
                within(&key("users"), each, -MAX_COORDINATE..=MAX_COORDINATE)
            })?;
            let (own, key) = agent
                .powers
                .as_ref()
                .map_or((&game.powers, "game.powers".into()), |own| (own, key("powers")));
            let are_usable = (1..=MAX_ACTIONS).contains(&own.len())
                && own.is_sorted_by(|one, next| one < next)
                && own.iter().all(|power| (1e-12..=1e9).contains(power));
            require(&key, are_usable, || {
                format!("give 1 to {MAX_ACTIONS} powers in watts, above 0 and rising")
            })?;
            powers.push(own.clone());
            cells.push((base, agent.users.insert(users).clone()));
        }
        let gain = |[x, y]: [f64; 2], [other_x, other_y]: [f64; 2]| {
            let squared = squared_distance([x, y, 0.0], [other_x, other_y, 0.0]);
            require("agent", squared >= 1e-12, || {
                format!("two stations or users stand at ({x}, {y}); move one")
            })?;
            Ok(libm::pow(squared, -game.path_loss / 2.0))
        };
        let channel = |cell: usize, user: usize| {
            let (base, me) = (cells[cell].0, cells[cell].1[user]);
            let (leak, sent) = (game.self_interference, game.uplink_power);
            let mut uplink = (game.noise, vec![0.0; cells.len()]);
            let mut downlink = (game.noise + leak * sent, vec![0.0; cells.len()]);
            uplink.1[cell] = leak;
            for (other, (other_base, users)) in
                cells.iter().enumerate().filter(|(other, _)| *other != cell)
            {
                let Some(&rival) = users.get(user) else { continue };
                uplink.0 += sent * gain(base, rival)?;
                uplink.1[other] = leak * gain(base, *other_base)?;
                downlink.0 += leak * sent * gain(me, rival)?;
                downlink.1[other] = gain(*other_base, me)?;
            }
            let own_gain = gain(base, me)?;
            Ok(Channel { own_gain, uplink_signal: sent * own_gain, uplink, downlink })
        };
        let of_cell =
            |cell: usize| (0..cells[cell].1.len()).map(|user| channel(cell, user)).collect();
        Ok(Self {
            weights,
            channels: (0..cells.len()).map(of_cell).collect::<Result<_, Problem>>()?,
            powers,
        })
    }

    fn reward(&self, actions: &[u8], cell: usize) -> f64 {
        let power = |cell: usize| self.powers[cell][usize::from(actions[cell])];
        let noise = |(fixed, per_watt): &(f64, Vec<f64>)| {
            fixed
                + per_watt.iter().enumerate().map(|(cell, share)| share * power(cell)).sum::<f64>()
        };
        let of_user = |user: &Channel| {
            self.weights[cell].reward(&[
                libm::log(user.uplink_signal / noise(&user.uplink)),
                libm::log(power(cell) * user.own_gain / noise(&user.downlink)),
            ])
        };
        self.channels[cell].iter().map(of_user).sum()
    }
}
