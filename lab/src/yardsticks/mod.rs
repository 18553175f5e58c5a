//! What someone who sees the whole game would play. These are analysis, never agents. They assume
//! that every round is the same game until the first battery is empty, and are left out elsewhere.

mod offline;
mod optimum;

pub use offline::Offline;
pub use optimum::Optimum;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sinkward_coordinator::Plan;
use sinkward_coordinator::games::GameState;
use sinkward_coordinator::medium::Picojoules;
use sinkward_coordinator::scenario::Length;
use sinkward_protocol::{JointActions, MAX_JOINT_ACTIONS, MAX_TABLE_AGENTS, Role, table_size};
use sinkward_settings::bad_input;

/// Entries of all joint actions' drains that are held at once.
const MAX_DRAIN_ENTRIES: usize = 1 << 25;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Yardstick {
    OfflineNash,
    OfflinePareto,
    ReactiveNash,
    ReactivePareto,
}

impl Yardstick {
    pub const ALL: [Self; 4] =
        [Self::OfflineNash, Self::OfflinePareto, Self::ReactiveNash, Self::ReactivePareto];
}

/// The expected round of one joint action.
pub struct ExpectedRound {
    /// By sensor.
    pub drains: Box<[Picojoules]>,
    /// By agent.
    pub shares: Vec<AgentRound>,
}

/// One agent's part in an [`ExpectedRound`].
pub struct AgentRound {
    pub reward: f64,
    succeeds: bool,
    joules: f64,
    delivered: f64,
    made: u32,
}

/// An episode that a yardstick works out.
pub struct Episode {
    /// Joint actions, each with the rounds in which it is played.
    played: Vec<(usize, u32)>,
    /// Whether a cap ends it before a battery is empty.
    pub is_cut_short: bool,
}

impl Episode {
    pub fn rounds(&self) -> u32 {
        self.played.iter().map(|played| played.1).sum()
    }
}

/// One game of a scenario, with every joint action's cost at the start and without faults.
pub struct WholeGame<'a> {
    pub roles: &'a [Role],
    pub joints: JointActions,
    pub costs: Vec<ExpectedRound>,
    /// By agent: its sensors, those that reach the sink alone, and those that do together.
    pub sensors: Vec<[usize; 3]>,
    capacities: Vec<Picojoules>,
    length: Length,
    is_steady: bool,
}

impl<'a> WholeGame<'a> {
    /// Whether a scenario is small enough for a table over its joint actions.
    pub fn fits(plan: &Plan) -> bool {
        let sensors = plan.site().map_or(0, |site| site.sensor_count());
        table_size(&plan.roles).is_some_and(|size| size * sensors <= MAX_DRAIN_ENTRIES)
    }

    pub fn new(plan: &'a Plan, game: u32) -> Result<Self> {
        if !plan.rules.has_payoffs {
            return Err(bad_input!("the {} game has no payoff table", plan.scenario.game.kind));
        }
        if !Self::fits(plan) {
            return Err(bad_input!(
                "a table over these joint actions is past the limit of {MAX_TABLE_AGENTS} agents and {MAX_JOINT_ACTIONS} entries"
            ));
        }
        Ok(Self::of(plan, &mut *plan.game.state(game)?))
    }

    /// From a game's state, in a plan that [`WholeGame::fits`].
    pub(crate) fn of(plan: &'a Plan, state: &mut dyn GameState) -> Self {
        let joints = JointActions::new(plan.roles.iter().map(|role| role.actions.len()).collect());
        let agents = || 0..plan.roles.len();
        let mut expected = |actions| {
            let cost =
                state.network().map(|network| network.cost(actions).clone()).unwrap_or_default();
            let of_agent = |agent| {
                let domain = cost.shares.get(agent).copied().unwrap_or_default();
                AgentRound {
                    reward: state.payoff(actions, agent),
                    succeeds: state.is_success(actions, agent),
                    joules: domain.joules,
                    delivered: domain.delivered,
                    made: domain.made,
                }
            };
            ExpectedRound { shares: agents().map(of_agent).collect(), drains: cost.drains }
        };
        let costs = (0..joints.len()).map(|joint| expected(joints.actions(joint))).collect();
        let network = state.network();
        let sensors = network.iter().flat_map(|network| {
            agents().map(|agent| {
                [network.site().domain(agent).len(), network.reach(agent).0, network.reach(agent).1]
            })
        });
        Self {
            roles: &plan.roles,
            costs,
            joints,
            sensors: sensors.collect(),
            capacities: network
                .map(|network| network.field().capacities.to_vec())
                .unwrap_or_default(),
            length: plan.length,
            is_steady: plan.is_steady(),
        }
    }

    /// One agent's reward under each joint action.
    pub fn rewards(&self, agent: usize) -> Vec<f64> {
        self.costs.iter().map(|cost| cost.shares[agent].reward).collect()
    }

    /// The episode of each joint action played throughout.
    pub fn episodes(&self) -> Option<Vec<Episode>> {
        self.is_steady
            .then(|| (0..self.joints.len()).map(|joint| self.life(&[], &[joint])).collect())
    }

    /// The episode of the joint actions of `prefix`, and then of `cycle` over and over.
    fn life(&self, prefix: &[usize], cycle: &[usize]) -> Episode {
        let whole = self.life_within(prefix, cycle, self.length.max_rounds);
        if whole.is_cut_short {
            self.life_within(prefix, cycle, self.length.rounds_without_end())
        } else {
            whole
        }
    }

    fn life_within(&self, prefix: &[usize], cycle: &[usize], mut left: u32) -> Episode {
        let mut charges = self.capacities.clone();
        let mut played: Vec<(usize, u32)> =
            prefix.iter().chain(cycle).map(|&joint| (joint, 0)).collect();

        let mut spend = |charges: &mut [Picojoules], left: &mut u32, place: usize, rounds: u32| {
            charges
                .iter_mut()
                .zip(&self.costs[played[place].0].drains)
                .for_each(|(charge, drain)| *charge -= drain * i64::from(rounds));
            played[place].1 += rounds;
            *left -= rounds;
            *left > 0 && charges.iter().all(|&charge| charge > 0)
        };
        if (0..prefix.len()).all(|place| spend(&mut charges, &mut left, place, 1)) {
            // Whole cycles that leave every battery some charge are played at once.
            let drain = |sensor: usize| {
                cycle.iter().map(|&joint| self.costs[joint].drains[sensor] as u64).sum::<u64>()
            };
            let affordable = charges
                .iter()
                .enumerate()
                .filter_map(|(sensor, &charge)| (charge as u64 - 1).checked_div(drain(sensor)));
            let cycles = affordable.fold(u64::from(left - 1) / cycle.len() as u64, u64::min) as u32;
            let places = prefix.len()..prefix.len() + cycle.len();
            _ = [cycles, 1].iter().all(|&rounds| {
                places.clone().all(|place| spend(&mut charges, &mut left, place, rounds))
            });
        }
        Episode {
            played,
            is_cut_short: self.length.is_lifetime && charges.iter().all(|&charge| charge > 0),
        }
    }
}
