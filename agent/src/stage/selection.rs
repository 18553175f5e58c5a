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

/// How joint actions are numbered, in lexicographic order.
pub trait Shape: Copy {
    fn counts(&self) -> &[usize];
    fn size(&self) -> usize;
    fn stride(&self, agent: usize) -> usize;
    fn action(&self, joint: usize, agent: usize) -> usize;
}

impl Shape for &JointActions {
    fn counts(&self) -> &[usize] {
        JointActions::counts(self)
    }

    fn size(&self) -> usize {
        self.len()
    }

    fn stride(&self, agent: usize) -> usize {
        JointActions::stride(self, agent)
    }

    fn action(&self, joint: usize, agent: usize) -> usize {
        self.actions(joint)[agent].into()
    }
}

/// The usual game. With its sizes known, the compiler unrolls every loop below.
#[derive(Clone, Copy)]
struct FourByFour;

impl Shape for FourByFour {
    fn counts(&self) -> &[usize] {
        &[4, 4]
    }

    fn size(&self) -> usize {
        16
    }

    fn stride(&self, agent: usize) -> usize {
        if agent == 0 { 4 } else { 1 }
    }

    fn action(&self, joint: usize, agent: usize) -> usize {
        joint / self.stride(agent) % 4
    }
}

/// Brings one agent's ranks from those of `ranked` to those of `payoffs`, and `ranked` with them.
/// Returns whether they changed. `ranked` may be empty.
pub fn rank(payoffs: &[f64], ranked: &mut Vec<f64>, ranks: &mut [u16]) -> bool {
    ranked.resize(payoffs.len(), f64::NAN);
    match payoffs.len() {
        16 => rerank(&payoffs[..16], &mut ranked[..16], &mut ranks[..16]),
        _ => rerank(payoffs, ranked, ranks),
    }
}

#[inline(always)]
fn rerank(payoffs: &[f64], ranked: &mut [f64], ranks: &mut [u16]) -> bool {
    let below = |payoff: f64| payoffs.iter().map(|&other| u16::from(other < payoff)).sum();
    let (mut moved, mut joint, mut changes) = (0, 0, 0);
    for (each, (old, new)) in ranked.iter().zip(payoffs).enumerate() {
        moved += usize::from(old != new);
        joint += usize::from(old != new) * each;
    }
    if moved == 1 && !ranked[joint].is_nan() {
        // A learner changes one value a round.
        let (old, new, rank) = (ranked[joint], payoffs[joint], ranks[joint]);
        for (rank, &other) in ranks.iter_mut().zip(payoffs) {
            let step = u16::from(new < other).wrapping_sub(u16::from(old < other));
            (*rank, changes) = (rank.wrapping_add(step), changes + (step & 1));
        }
        (ranked[joint], ranks[joint]) = (new, below(new));
        return changes > u16::from(old < new) || ranks[joint] != rank;
    }
    if moved > 0 {
        for (rank, &payoff) in ranks.iter_mut().zip(payoffs) {
            changes |= std::mem::replace(rank, below(payoff)) ^ *rank;
        }
        ranked.copy_from_slice(payoffs);
    }
    changes != 0
}

/// The choice of `rule` among everyone's `ranks`, unless it depends on a mixed equilibrium.
pub(super) fn choose(joints: &JointActions, ranks: &[u16], rule: Rule) -> Option<usize> {
    match joints.counts() {
        [4, 4] => Ranks { joints: FourByFour, ranks }.choose(rule),
        _ => Ranks { joints, ranks }.choose(rule),
    }
}

/// Each agent's ranking of the joint actions: how many it values strictly less.
#[derive(Clone, Copy)]
pub struct Ranks<'a, S> {
    pub joints: S,
    /// Agent after agent.
    pub ranks: &'a [u16],
}

impl<S: Shape> Ranks<'_, S> {
    #[inline(always)]
    fn of(&self, agent: usize) -> &[u16] {
        &self.ranks[agent * self.joints.size()..][..self.joints.size()]
    }

    /// Every agent is asked, since a branch costs more than a test.
    #[inline(always)]
    fn for_all(&self, holds: impl Fn(usize, &[u16]) -> bool) -> bool {
        (0..self.joints.counts().len()).fold(true, |all, agent| all & holds(agent, self.of(agent)))
    }

    /// A joint action that is best for every agent at once.
    fn global_optimum(&self) -> Option<usize> {
        let top = |ranks: &[u16]| ranks.iter().fold(0, |top, &rank| rank.max(top));
        let best = top(self.of(0));
        (0..self.joints.size()).find(|&joint| {
            self.of(0)[joint] == best && self.for_all(|_, ranks| ranks[joint] == top(ranks))
        })
    }

    /// Whether no agent gains by deviating alone.
    #[inline(always)]
    pub fn is_equilibrium(&self, joint: usize) -> bool {
        self.for_all(|agent, ranks| {
            let stride = self.joints.stride(agent);
            let first = joint - self.joints.action(joint, agent) * stride;
            let replies =
                (0..self.joints.counts()[agent]).map(|action| ranks[first + action * stride]);
            replies.fold(0, u16::max) == ranks[joint]
        })
    }

    /// Whether no agent that keeps its action loses when others deviate.
    fn is_safe(&self, joint: usize) -> bool {
        self.for_all(|agent, ranks| {
            let action = |joint| self.joints.action(joint, agent);
            (0..ranks.len())
                .all(|other| (ranks[other] >= ranks[joint]) | (action(other) != action(joint)))
        })
    }

    /// A saddle point, else another pure equilibrium.
    fn pure_reference(&self) -> Option<usize> {
        let mut first = None;
        for joint in (0..self.joints.size()).filter(|&joint| self.is_equilibrium(joint)) {
            if self.is_safe(joint) {
                return Some(joint);
            }
            first = first.or(Some(joint));
        }
        first
    }

    /// Whether every agent values `joint` at least as much as `other`.
    #[inline(always)]
    fn is_no_worse(&self, joint: usize, other: usize) -> bool {
        self.for_all(|_, ranks| ranks[joint] >= ranks[other])
    }

    /// Whether no agent can gain without another losing.
    pub fn is_pareto_optimal(&self, joint: usize) -> bool {
        let beats = |other| self.is_no_worse(other, joint) & !self.is_no_worse(joint, other);
        !(0..self.joints.size()).fold(false, |any, other| any | beats(other))
    }

    /// What `rule` plays instead of the reference equilibrium, if anything. `is_acceptable` says
    /// whether all agents value a joint action at least as much as that equilibrium.
    pub(super) fn improvement(
        &self,
        rule: Rule,
        is_acceptable: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let mut joints = 0..self.joints.size();
        match rule {
            Rule::Nash => None,
            Rule::Pareto => {
                joints.find(|&joint| is_acceptable(joint) && self.is_pareto_optimal(joint))
            }
            Rule::LiteralPareto => joints.find(|&joint| self.is_pareto_optimal(joint)),
        }
    }

    fn choose(&self, rule: Rule) -> Option<usize> {
        self.global_optimum().or_else(|| {
            let reference = self.pure_reference()?;
            Some(
                self.improvement(rule, |joint| self.is_no_worse(joint, reference))
                    .unwrap_or(reference),
            )
        })
    }
}
