//! Games whose rounds are all alike: power control, WBAN interference, and any matrix.

use crate::input::game_file::{NormalForm, nested};
use crate::medium::{MAX_COORDINATE, squared_distance};
use crate::scenario::{AgentSpec, GameKind, GameSpec, Scenario};
use sinkward_protocol::{JointActions, MAX_ACTIONS, Role, table_size};
use sinkward_settings::Problem;
use sinkward_settings::document::Label;
use sinkward_settings::problem::{find, require, within};
use std::path::Path;

/// The base station and user of each cell in the LEWIS paper.
const PAPER_CELLS: [([f64; 2], [f64; 2]); 2] =
    [([10.0, 10.0], [1.0, 8.0]), ([0.0, 0.0], [5.0, 5.0])];
const MAX_USERS: usize = 64;

pub enum RepeatedGame {
    /// Each agent's payoffs by joint action.
    Table(JointActions, Vec<Vec<f64>>),
    /// Too many cells for a table.
    Cells(PowerControl),
}

impl RepeatedGame {
    pub(crate) fn new(
        scenario: &mut Scenario,
        folder: &Path,
    ) -> Result<(Vec<Role>, Self), Problem> {
        let form = match scenario.game.kind {
            GameKind::PowerControl => return Self::power_control(scenario),
            GameKind::Wban => {
                let collision = -scenario.game.collision_cost;
                let payoffs =
                    vec![vec![0.0, -1.0, 1.0, collision], vec![0.0, 1.0, -1.0, collision]];
                NormalForm { actions: vec![vec!["NT".into(), "T".into()]; 2], payoffs }
            }
            _ => matrix(&mut scenario.game, folder).map_err(|problem| problem.under("game"))?,
        };
        let (players, agents) = (form.actions.len(), scenario.agents.len());
        require("agent", players == agents, || {
            format!("this game has {players} players; give that many agents, not {agents}")
        })?;
        let joints = JointActions::new(form.counts());
        Ok((roles(scenario, form.actions)?, Self::Table(joints, form.payoffs)))
    }

    fn power_control(scenario: &mut Scenario) -> Result<(Vec<Role>, Self), Problem> {
        let cells = PowerControl::new(scenario)?;
        let roles = roles(
            scenario,
            cells.powers.iter().map(|powers| powers.iter().map(f64::to_string).collect()).collect(),
        )?;
        let joints = roles
            .iter()
            .try_fold(1u128, |joints, role| joints.checked_mul(role.actions.len() as u128));
        require("agent", joints.is_some(), || {
            "this is past the limit of 2¹²⁸ joint actions; use fewer cells or powers".into()
        })?;
        if table_size(&roles).is_none() {
            return Ok((roles, Self::Cells(cells)));
        }
        let joints = JointActions::new(cells.powers.iter().map(Vec::len).collect());
        let table = |agent| {
            (0..joints.len()).map(|joint| cells.reward(joints.actions(joint), agent)).collect()
        };
        let payoffs = (0..roles.len()).map(table).collect();
        Ok((roles, Self::Table(joints, payoffs)))
    }

    #[inline]
    pub fn reward(&self, actions: &[u8], agent: usize) -> f64 {
        match self {
            Self::Table(joints, payoffs) => payoffs[agent][joints.index(actions)],
            Self::Cells(cells) => cells.reward(actions, agent),
        }
    }
}

/// Reads the game, and writes it back as lists so that the scenario needs no other file.
fn matrix(game: &mut GameSpec, folder: &Path) -> Result<NormalForm, Problem> {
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

/// An agent's first action counts as cooperating and its last as defecting, unless others are named.
fn roles(scenario: &Scenario, actions: Vec<Vec<String>>) -> Result<Vec<Role>, Problem> {
    let role = |(index, (agent, actions)): (usize, (&AgentSpec, Vec<String>))| {
        let named = |key: &str, names: &Option<Vec<Label>>, default: usize| {
            let Some(names) = names else { return Ok(default as u8) };
            require(key, names.len() == scenario.agents.len(), || {
                "give one action for each agent".into()
            })?;
            find(key, "action", &names[index].0, &actions).map(|action| action as u8)
        };
        let cooperate = named("game.cooperate", &scenario.game.cooperate, 0)?;
        let defect = named("game.defect", &scenario.game.defect, actions.len() - 1)?;
        Ok(Role { name: agent.name.clone(), actions, cooperate, defect, helpful: 1 << cooperate })
    };
    scenario.agents.iter().zip(actions).enumerate().map(role).collect()
}

/// Equations 14 to 16 of the LEWIS paper. With more cells every other one interferes; with more
/// users, each cell's nth user shares a channel with the other cells' nth.
pub struct PowerControl {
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

impl PowerControl {
    fn new(scenario: &mut Scenario) -> Result<Self, Problem> {
        let game = &scenario.game;
        let (mut cells, mut powers) = (Vec::new(), Vec::new());
        for (index, agent) in scenario.agents.iter_mut().enumerate() {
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
            libm::log(user.uplink_signal / noise(&user.uplink))
                + libm::log(power(cell) * user.own_gain / noise(&user.downlink))
        };
        self.channels[cell].iter().map(of_user).sum()
    }
}
