//! What the games whose rounds are all alike have in common.

use super::{Cooperation, GameState, Rules, Step};
use anyhow::Result;
use sinkward_protocol::{JointActions, MAX_JOINT_ACTIONS, MAX_TABLE_AGENTS};
use std::sync::Arc;

type Reward = dyn Fn(&[u8], usize) -> f64 + Send + Sync;

pub(super) struct Repeated {
    pub rules: Rules,
    rewards: Arc<Rewards>,
}

enum Rewards {
    /// By joint action and then agent.
    Table(JointActions, Vec<f64>),
    Computed(Box<Reward>),
}

impl Repeated {
    /// Each agent's first action counts as cooperating, and its last as defecting.
    pub fn new(
        actions: Vec<Vec<String>>,
        rounds: u32,
        reward: impl Fn(&[u8], usize) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let counts: Vec<usize> = actions.iter().map(Vec::len).collect();
        let agents = counts.len();
        let cooperation =
            counts.iter().map(|&count| Cooperation::new(0, count as u8 - 1)).collect();
        let rewards = if agents <= MAX_TABLE_AGENTS
            && counts.iter().product::<usize>() <= MAX_JOINT_ACTIONS
        {
            let joints = JointActions::new(counts);
            let table = (0..joints.len() * agents)
                .map(|index| reward(joints.actions(index / agents), index % agents))
                .collect();
            Rewards::Table(joints, table)
        } else {
            Rewards::Computed(Box::new(reward))
        };
        Self {
            rules: Rules {
                actions,
                cooperation,
                has_payoffs: true,
                rounds,
                ..Rules::new(agents, &[])
            },
            rewards: rewards.into(),
        }
    }

    pub fn state(&self) -> Box<dyn GameState> {
        Box::new(self.rewards.clone())
    }
}

impl GameState for Arc<Rewards> {
    fn step(&mut self, actions: &[u8], step: &mut Step) -> Result<()> {
        step.rewards
            .iter_mut()
            .enumerate()
            .for_each(|(agent, reward)| *reward = self.payoff(actions, agent));
        Ok(())
    }

    #[inline]
    fn payoff(&mut self, actions: &[u8], agent: usize) -> f64 {
        match &**self {
            Rewards::Table(joints, table) => table[joints.index(actions) * actions.len() + agent],
            Rewards::Computed(reward) => reward(actions, agent),
        }
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}
