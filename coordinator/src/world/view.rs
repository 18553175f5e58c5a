//! One game as people look at it. Looking changes nothing that a result depends on.

use super::{Timeline, World};
use crate::medium::Picture;
use serde::{Deserialize, Serialize};
use sinkward_protocol::{AgentId, Phase, Status};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GameView {
    pub game: u32,
    pub episode: u32,
    pub round: u32,
    pub phase: Phase,
    pub agents: Vec<AgentView>,
    /// Links between agents that are not clear: sender, receiver, and the delay unless it is lost.
    pub verdicts: Vec<(AgentId, AgentId, Option<u16>)>,
    /// The numbers, from 1, of the faults that are active.
    pub active_faults: Vec<usize>,
    pub picture: Option<Picture>,
    pub timeline: Timeline,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentView {
    pub action: Option<String>,
    pub reward: Option<f64>,
    pub utility: f64,
    /// Its lowest battery's share.
    pub charge: Option<f64>,
    pub status: Status,
}

impl World {
    /// How a game stands. With `in_full` it has a picture, and its timeline is kept from now on.
    pub fn view(&mut self, game: u32, in_full: bool) -> Option<GameView> {
        let (roles, index) = (&self.shared.plan.roles, game.checked_sub(self.games().start)?);
        let game = self.games.get_mut(index as usize)?;
        if in_full {
            game.is_watched = true;
            game.state.timeline.get_or_insert_default();
            game.read_into_timeline();
        }
        let (state, network) = (&game.state, &mut game.game_state.network());
        let agents =
            state.agents.iter().zip(roles).enumerate().map(|(agent, (totals, role))| AgentView {
                action: totals
                    .outcome
                    .and_then(|outcome| role.actions.get(usize::from(outcome.action)).cloned()),
                reward: totals.outcome.map(|outcome| outcome.reward),
                utility: totals.episode.utility,
                charge: network.as_mut().map(|network| network.lowest_charge(agent)),
                status: state.faults.status(agent),
            });
        let into = |to: usize| {
            state
                .faults
                .verdicts(to, roles.len())
                .map(move |(from, delay)| (from, to as AgentId, delay))
        };
        Some(GameView {
            game: game.id,
            episode: state.episode,
            round: state.round,
            phase: state.phase,
            agents: agents.collect(),
            verdicts: (0..roles.len()).flat_map(into).collect(),
            active_faults: (1..=self.shared.faults.len())
                .filter(|number| state.faults.is_active(number - 1))
                .collect(),
            picture: network
                .as_mut()
                .filter(|_| in_full)
                .map(|network| network.picture(&state.joints.last)),
            timeline: state.timeline.as_deref().filter(|_| in_full).cloned().unwrap_or_default(),
        })
    }
}
