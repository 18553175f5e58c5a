//! How a run is doing, as the operator and the watch page are told.

use super::Coordinator;
use super::archive::faults_as_toml;
use super::session::SessionState;
use crate::fault::FaultSpec;
use crate::world::GameView;
use serde::{Deserialize, Serialize};
use sinkward_protocol::{AgentSet, Role};

/// Where an agent is, if it is connected. Any party may know this much.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemberInfo {
    pub name: String,
    pub address: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Health {
    pub run: String,
    /// What the coordinator is doing, in words.
    pub state: String,
    pub is_paused: bool,
    pub is_over: bool,
    /// Rounds a second that it is held to.
    pub pace: Option<f64>,
    /// The round of the run.
    pub step: u64,
    pub progress: f64,
    pub games: u32,
    pub live_games: usize,
    pub episodes: u32,
    pub agents: Vec<AgentHealth>,
    /// Numbered from 1, each with its description.
    pub faults: Vec<(FaultSpec, String)>,
    /// The same, to paste into a scenario.
    pub faults_toml: String,
    pub view: Option<GameView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentHealth {
    pub role: Role,
    pub learner: Option<String>,
    pub is_connected: bool,
    pub address: Option<String>,
    pub round_trip_ms: Option<f64>,
    /// Whether its learner waits for announcements, so that links into it matter.
    pub listens: bool,
    /// Peers whose real link it has lost, or is waiting on.
    pub unreachable: Vec<usize>,
}

impl Coordinator {
    pub(super) fn member_infos(&self) -> Vec<MemberInfo> {
        let names = self.world.plan().names().zip(&self.members);
        names
            .map(|(name, member)| MemberInfo {
                name: name.into(),
                address: member.as_ref().map(|m| m.address.clone()),
            })
            .collect()
    }

    /// Who is holding the run up, and what to do about it.
    pub fn describe_wait(&self) -> String {
        let names = |set: &AgentSet| {
            set.iter().map(|agent| self.party(agent).to_string()).collect::<Vec<_>>().join(", ")
        };
        let awaited = self.waiting_for();
        // An agent that itself waits for a peer is not the one at fault, unless they all do.
        let silent =
            awaited.iter().filter(|&agent| self.waits[agent].is_empty()).collect::<AgentSet>();
        let stuck = awaited
            .iter()
            .flat_map(|agent| self.waits[agent].iter().map(move |peer| (agent, peer)));
        match (self.state, stuck.min_by_key(|&(agent, peer)| !self.waits[peer].contains(agent))) {
            (SessionState::Gathering, _) => format!(
                "waiting for {} to join; start each with `sinkward agent FOLDER`",
                names(&awaited)
            ),
            (SessionState::Starting, Some((agent, peer))) if silent.is_empty() => format!(
                "waiting for {} and {} to link up; neither can reach the other, so open the UDP port of one, \
                 set its `advertise`, or join their networks with a VPN such as WireGuard",
                self.party(agent),
                self.party(peer)
            ),
            (_, Some((agent, peer))) if silent.is_empty() => format!(
                "waiting for the link between {} and {}",
                self.party(agent),
                self.party(peer)
            ),
            _ => format!("waiting for {} to answer; if it has hung, restart it", names(&silent)),
        }
    }

    pub(super) fn health(&mut self, game: Option<u32>, in_full: bool) -> Health {
        let agents = self.world.plan().roles.iter().zip(&self.members).enumerate().map(
            |(agent, (role, member))| AgentHealth {
                role: role.clone(),
                learner: member.as_ref().map(|member| member.profile.learner.clone()),
                is_connected: member.is_some(),
                address: member.as_ref().map(|member| member.address.clone()),
                round_trip_ms: None,
                listens: member.as_ref().is_some_and(|member| member.profile.listens),
                unreachable: self.lost_peers[agent].union(&self.waits[agent]).iter().collect(),
            },
        );
        let agents = agents.collect();
        let is_over = matches!(self.state, SessionState::Ended | SessionState::Done);
        Health {
            run: self.summary().map(|summary| summary.run.clone()).unwrap_or_default(),
            state: if is_over { "finished" } else { "playing" }.into(),
            is_paused: false,
            is_over,
            pace: None,
            step: self.world.step(),
            progress: self.world.progress(),
            games: self.world.games().len() as u32,
            live_games: self.world.live_games(),
            episodes: self.world.plan().scenario.episodes,
            agents,
            faults: self
                .world
                .faults()
                .iter()
                .map(|fault| (fault.spec.clone(), fault.spec.describe()))
                .collect(),
            faults_toml: faults_as_toml(self.world.faults()).unwrap_or_default(),
            view: game.and_then(|game| self.world.view(game, in_full)),
        }
    }
}
