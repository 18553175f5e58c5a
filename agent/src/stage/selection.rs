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
    /// Brings one agent's ranks from those of `ranked` to those of `payoffs`, and `ranked` with
    /// them. Returns whether they changed.
    pub fn write(payoffs: &[f64], ranked: &mut Vec<f64>, ranks: &mut [u16]) -> bool {
        let below = |payoff: f64| payoffs.iter().filter(|&&other| other < payoff).count() as u16;
        let mut moved = (0..ranked.len()).filter(|&joint| ranked[joint] != payoffs[joint]);
        let mut changed = false;
        match (moved.next(), moved.next()) {
            (None, _) if !ranked.is_empty() => {}
            // A learner changes one value a round.
            (Some(joint), None) => {
                let (old, new, rank) = (ranked[joint], payoffs[joint], ranks[joint]);
                for (rank, &other) in ranks.iter_mut().zip(payoffs) {
                    *rank = rank.wrapping_add((new < other).into()).wrapping_sub((old < other).into());
                }
                (ranked[joint], ranks[joint]) = (new, below(new));
                let passed = |(other, &payoff): (usize, &f64)| (other != joint) & ((new < payoff) != (old < payoff));
                changed = ranks[joint] != rank || payoffs.iter().enumerate().filter(|&each| passed(each)).count() > 0;
            }
            _ => {
                for (rank, &payoff) in ranks.iter_mut().zip(payoffs) {
                    let new = below(payoff);
                    changed |= std::mem::replace(rank, new) != new;
                }
                payoffs.clone_into(ranked);
            }
        }
        changed
    }

    fn by_agent(&self) -> impl Iterator<Item = &[u16]> {
        let joints = self.joints.len();
        // `chunks` would divide.
        (0..self.joints.counts().len()).map(move |agent| &self.ranks[agent * joints..][..joints])
    }

    /// A joint action that is best for every agent at once.
    pub fn global_optimum(&self) -> Option<usize> {
        let top = |ranks: &[u16]| ranks.iter().copied().max().unwrap_or(0);
        let first = self.by_agent().next()?;
        let best = top(first);
        let is_best_for_others = |joint: &usize| self.by_agent().skip(1).all(|ranks| ranks[*joint] == top(ranks));
        (0..first.len()).filter(|&joint| first[joint] == best).find(is_best_for_others)
    }

    /// Whether no agent gains by deviating alone.
    pub fn is_equilibrium(&self, joint: usize) -> bool {
        self.by_agent().enumerate().all(|(agent, ranks)| {
            self.joints.deviations(joint, agent).fold(0, |best, other| ranks[other].max(best)) == ranks[joint]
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
        let Some(second) = equilibria.next() else { return Some(first) };
        let saddle = [first, second].into_iter().chain(equilibria).find(|&joint| self.is_safe(joint));
        Some(saddle.unwrap_or(first))
    }

    /// Whether every agent values `joint` at least as much as `other`.
    #[inline]
    pub fn is_no_worse(&self, joint: usize, other: usize) -> bool {
        self.by_agent().fold(true, |all, ranks| all & (ranks[joint] >= ranks[other]))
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
