//! Choosing a joint action from the agents' rankings alone. The first that qualifies is taken.

use sinkward_protocol::JointActions;

/// How a joint action follows from the reference equilibrium.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// The reference equilibrium itself.
    Nash,
    /// A Pareto optimum that every agent values at least as much as the reference equilibrium.
    Pareto,
    /// Any Pareto optimum, as the thesis words it.
    LiteralPareto,
}

/// Each agent's ranking of the joint actions: how many it values strictly less.
#[derive(Clone, Copy)]
pub struct Ranks<'a> {
    pub joints: &'a JointActions,
    /// Agent after agent.
    pub ranks: &'a [u16],
}

impl Ranks<'_> {
    /// Writes one agent's ranks, and returns whether they differ from those that were there.
    pub fn write(payoffs: &[f64], ranks: &mut [u16]) -> bool {
        let mut changed = false;
        for (rank, payoff) in ranks.iter_mut().zip(payoffs) {
            let below = payoffs.iter().filter(|&other| other < payoff).count() as u16;
            changed |= std::mem::replace(rank, below) != below;
        }
        changed
    }

    fn by_agent(&self) -> impl Iterator<Item = &[u16]> {
        self.ranks.chunks_exact(self.joints.len())
    }

    /// A joint action that is best for every agent at once.
    pub fn global_optimum(&self) -> Option<usize> {
        let top = |ranks: &[u16]| ranks.iter().copied().max().unwrap_or(0);
        let first = self.by_agent().next()?;
        let best = top(first);
        (0..first.len()).find(|&joint| {
            first[joint] == best && self.by_agent().skip(1).all(|ranks| ranks[joint] == top(ranks))
        })
    }

    /// Whether no agent gains by deviating alone.
    pub fn is_equilibrium(&self, joint: usize) -> bool {
        self.by_agent().enumerate().all(|(agent, ranks)| {
            self.joints.deviations(joint, agent).all(|other| ranks[other] <= ranks[joint])
        })
    }

    /// Whether no agent that keeps its action loses when others deviate.
    fn is_safe(&self, joint: usize) -> bool {
        self.by_agent().enumerate().all(|(agent, ranks)| {
            let action = |joint| self.joints.actions(joint)[agent];
            (0..ranks.len())
                .all(|other| ranks[other] >= ranks[joint] || action(other) != action(joint))
        })
    }

    /// A saddle point, else another pure equilibrium.
    pub fn pure_reference(&self) -> Option<usize> {
        let mut equilibria = (0..self.joints.len()).filter(|&joint| self.is_equilibrium(joint));
        let first = equilibria.next()?;
        let saddle = std::iter::once(first).chain(equilibria).find(|&joint| self.is_safe(joint));
        Some(saddle.unwrap_or(first))
    }

    /// Whether every agent values `joint` at least as much as `other`.
    #[inline]
    pub fn is_no_worse(&self, joint: usize, other: usize) -> bool {
        self.by_agent().all(|ranks| ranks[joint] >= ranks[other])
    }

    /// Whether no agent can gain without another losing.
    pub fn is_pareto_optimal(&self, joint: usize) -> bool {
        !(0..self.joints.len())
            .any(|other| self.is_no_worse(other, joint) && !self.is_no_worse(joint, other))
    }

    /// What `rule` plays instead of the reference equilibrium, if anything. `is_acceptable` says
    /// whether all agents value a joint action at least as much as that equilibrium.
    pub fn improvement(&self, rule: Rule, is_acceptable: impl Fn(usize) -> bool) -> Option<usize> {
        let mut joints = 0..self.joints.len();
        match rule {
            Rule::Nash => None,
            Rule::Pareto => {
                joints.find(|&joint| is_acceptable(joint) && self.is_pareto_optimal(joint))
            }
            Rule::LiteralPareto => joints.find(|&joint| self.is_pareto_optimal(joint)),
        }
    }

    /// The choice of `rule`, unless it depends on a mixed equilibrium.
    pub fn choose(&self, rule: Rule) -> Option<usize> {
        self.global_optimum().or_else(|| {
            let reference = self.pure_reference()?;
            Some(
                self.improvement(rule, |joint| self.is_no_worse(joint, reference))
                    .unwrap_or(reference),
            )
        })
    }
}
