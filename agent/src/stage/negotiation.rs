//! Agreeing on a joint action without disclosing a payoff: the dialect `ranks`.
//!
//! All agents speak at once in each exchange, and all pass through the same stages: ranks; then,
//! without a pure equilibrium, Lemke-Howson's labels (two agents only), strategies, and verdicts.

use super::lemke_howson::{DROPPED, Half, Side, is_distribution};
use super::selection::choose;
use super::{Ranks, Rule, maximin, rank};
use serde::{Deserialize, Serialize};
use sinkward_protocol::JointActions;
use std::ops::Range;

// The first byte of a remark.
const SAME_RANKS: u8 = 0;
const RANKS: u8 = 1;
const LABEL: u8 = 2;
const PASS: u8 = 3;
const STRATEGY: u8 = 4;
const VERDICT: u8 = 5;
const STUCK: u8 = 6;

/// What the agents will play.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Agreement {
    Pure(u16),
    /// Every agent's probabilities, agent after agent.
    Mixed(Box<[f64]>),
}

impl Agreement {
    /// Its expected payoff.
    #[inline]
    pub fn value(&self, joints: &JointActions, payoffs: &[f64]) -> f64 {
        match self {
            Self::Pure(joint) => payoffs[usize::from(*joint)],
            Self::Mixed(strategies) => expected(joints, strategies, payoffs),
        }
    }

    /// One agent's probabilities.
    pub fn strategy(&self, joints: &JointActions, agent: usize) -> Vec<f64> {
        match self {
            Self::Pure(joint) => {
                let played = usize::from(joints.actions(usize::from(*joint))[agent]);
                (0..joints.counts()[agent]).map(|action| f64::from(action == played)).collect()
            }
            Self::Mixed(strategies) => strategies[part(joints, agent)].to_vec(),
        }
    }

    /// One agent's action, drawn only if the agreement is mixed.
    #[inline]
    pub fn action(
        &self,
        joints: &JointActions,
        agent: usize,
        random: &mut sinkward_numbers::Stream,
    ) -> usize {
        match self {
            Self::Pure(joint) => joints.actions(usize::from(*joint))[agent].into(),
            Self::Mixed(strategies) => random.pick(&strategies[part(joints, agent)]),
        }
    }

    /// Whether it is an agreement for a game of this shape.
    pub fn fits(&self, joints: &JointActions) -> bool {
        match self {
            Self::Pure(joint) => usize::from(*joint) < joints.len(),
            Self::Mixed(strategies) => strategies.len() == joints.counts().iter().sum::<usize>(),
        }
    }
}

/// Where one agent's probabilities stand among everyone's.
fn part(joints: &JointActions, agent: usize) -> Range<usize> {
    let start = joints.counts()[..agent].iter().sum();
    start..start + joints.counts()[agent]
}

fn expected(joints: &JointActions, strategies: &[f64], payoffs: &[f64]) -> f64 {
    fn over(counts: &[usize], strategies: &[f64], payoffs: &[f64]) -> f64 {
        let (own, rest) = strategies.split_at(counts[0]);
        let played =
            own.iter().zip(payoffs.chunks(payoffs.len() / counts[0])).filter(|(p, _)| **p > 0.0);
        played
            .map(|(p, row)| {
                p * if rest.is_empty() { row[0] } else { over(&counts[1..], rest, row) }
            })
            .sum()
    }
    over(joints.counts(), strategies, payoffs)
}

/// One agent's fixed part in negotiations.
#[derive(Clone)]
pub struct Negotiator {
    pub joints: JointActions,
    pub me: usize,
    pub rule: Rule,
}

impl Negotiator {
    /// This agent's side, if there are just two.
    fn side(&self) -> Option<Side> {
        Some(Side { player: self.me, counts: self.joints.counts().try_into().ok()? })
    }

    fn peers(&self) -> impl Iterator<Item = usize> {
        (0..self.joints.counts().len()).filter(|&agent| agent != self.me)
    }

    /// Ranks take a byte each if they fit.
    fn rank_bytes(&self) -> usize {
        if self.joints.len() <= 256 { 1 } else { 2 }
    }
}

/// How a negotiation stands after an exchange.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Talking,
    Agreed(Agreement),
    /// A peer was silent or made no sense.
    Failed,
}

/// What this agent says next.
#[derive(Clone, Copy, Default)]
enum NegotiationState {
    #[default]
    Closed,
    Ranks {
        are_new: bool,
    },
    /// It pivoted, and this label left; none if it could not.
    Pivoted(Option<usize>),
    /// It is the other's turn to pivot.
    Waiting,
    Strategy,
    Verdict {
        has_no_regret: bool,
    },
}

/// One agent's state in the negotiations of one game.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Negotiation {
    /// Everyone's ranks as last exchanged, agent after agent.
    ranks: Vec<u16>,
    /// What those ranks chose, if they sufficed.
    chosen: Option<u16>,
    /// The payoffs that its own ranks are of. Empty if that is not known.
    #[serde(skip)]
    ranked: Vec<f64>,
    // The rest lasts for one round.
    #[serde(skip)]
    stage: NegotiationState,
    #[serde(skip)]
    half: Box<Half>,
    #[serde(skip)]
    strategies: Vec<f64>,
    /// A bit for each joint action valued at least as much as the reference equilibrium.
    #[serde(skip)]
    acceptable: Vec<u8>,
}

impl Negotiation {
    /// Begins a negotiation over `payoffs`. `follows_on` says that the peers took part in this
    /// agent's last one and still remember it, so that unchanged ranks need not be repeated.
    pub fn open(&mut self, negotiator: &Negotiator, payoffs: &[f64], follows_on: bool) {
        let size = payoffs.len() * negotiator.joints.counts().len();
        let mut are_new = !follows_on || self.ranks.len() != size;
        self.ranks.resize(size, 0);
        let own = &mut self.ranks[negotiator.me * payoffs.len()..][..payoffs.len()];
        are_new |= rank(payoffs, &mut self.ranked, own);
        self.stage = NegotiationState::Ranks { are_new };
    }

    /// Abandons whatever was going on.
    pub fn close(&mut self) {
        self.stage = NegotiationState::Closed;
    }

    /// Appends this agent's next remark: nothing once the negotiation has ended.
    pub fn speak(&self, negotiator: &Negotiator, remark: &mut Vec<u8>) {
        let Negotiator { joints, me, .. } = negotiator;
        match self.stage {
            NegotiationState::Closed => {}
            NegotiationState::Ranks { are_new: false } => remark.push(SAME_RANKS),
            NegotiationState::Ranks { are_new: true } => {
                remark.push(RANKS);
                let own = self.ranks[me * joints.len()..][..joints.len()].iter();
                match negotiator.rank_bytes() {
                    1 => remark.extend(own.map(|&rank| rank as u8)),
                    _ => remark.extend(own.flat_map(|rank| rank.to_le_bytes())),
                }
            }
            NegotiationState::Pivoted(Some(label)) => remark.extend([LABEL, label as u8]),
            NegotiationState::Pivoted(None) => remark.push(STUCK),
            NegotiationState::Waiting => remark.push(PASS),
            NegotiationState::Strategy => {
                remark.push(STRATEGY);
                let held = &self.strategies[part(joints, Self::holder(negotiator, *me))];
                held.iter().for_each(|probability| remark.extend(probability.to_le_bytes()));
            }
            NegotiationState::Verdict { has_no_regret } => {
                remark.extend([VERDICT, has_no_regret.into()]);
                remark.extend(&self.acceptable);
            }
        }
    }

    /// Whose strategy `agent` comes to hold: Lemke-Howson leaves each with the other's.
    fn holder(negotiator: &Negotiator, agent: usize) -> usize {
        if negotiator.side().is_some() { 1 - agent } else { agent }
    }

    /// Takes in the remarks of one exchange, by agent. A silent peer's is empty.
    pub fn hear(
        &mut self,
        negotiator: &Negotiator,
        payoffs: &[f64],
        remarks: &[&[u8]],
    ) -> Standing {
        let standing = match std::mem::take(&mut self.stage) {
            NegotiationState::Closed => None,
            NegotiationState::Ranks { are_new } => {
                self.hear_ranks(negotiator, payoffs, remarks, are_new)
            }
            NegotiationState::Pivoted(left) => match remarks[1 - negotiator.me] {
                [PASS] => self.follow(negotiator, payoffs, left, false),
                _ => None,
            },
            NegotiationState::Waiting => match *remarks[1 - negotiator.me] {
                [LABEL, label] => self.follow(negotiator, payoffs, Some(label.into()), true),
                [STUCK] => self.follow(negotiator, payoffs, None, true),
                _ => None,
            },
            NegotiationState::Strategy => self.hear_strategies(negotiator, payoffs, remarks),
            NegotiationState::Verdict { has_no_regret } => {
                self.hear_verdicts(negotiator, payoffs, remarks, has_no_regret)
            }
        };
        standing.unwrap_or(Standing::Failed)
    }

    fn hear_ranks(
        &mut self,
        negotiator: &Negotiator,
        payoffs: &[f64],
        remarks: &[&[u8]],
        mut are_new: bool,
    ) -> Option<Standing> {
        let Negotiator { joints, me, rule } = negotiator;
        let chosen = self.chosen.take().filter(|&joint| usize::from(joint) < joints.len());
        for peer in negotiator.peers() {
            match remarks[peer] {
                [SAME_RANKS] => {}
                [RANKS, bytes @ ..] if bytes.len() == joints.len() * negotiator.rank_bytes() => {
                    are_new = true;
                    let ranks = self.ranks[peer * joints.len()..].iter_mut();
                    match negotiator.rank_bytes() {
                        1 => ranks.zip(bytes).for_each(|(rank, &byte)| *rank = byte.into()),
                        _ => ranks
                            .zip(bytes.as_chunks().0)
                            .for_each(|(r, b)| *r = u16::from_le_bytes(*b)),
                    }
                }
                _ => return None,
            }
        }
        let choice = || choose(joints, &self.ranks, *rule).map(|joint| joint as u16);
        self.chosen = if are_new { choice() } else { chosen };
        if let Some(joint) = self.chosen {
            return Some(Standing::Agreed(Agreement::Pure(joint)));
        }
        self.strategies.resize(joints.counts().iter().sum(), 0.0);
        if negotiator.side().is_some() {
            return self.start_path(negotiator, payoffs, false);
        }
        self.strategies[part(joints, *me)]
            .copy_from_slice(&maximin(joints, *me, payoffs).ok()?.strategy);
        self.stage = NegotiationState::Strategy;
        Some(Standing::Talking)
    }

    fn start_path(
        &mut self,
        negotiator: &Negotiator,
        payoffs: &[f64],
        exact: bool,
    ) -> Option<Standing> {
        self.half.reset(negotiator.side()?, payoffs, exact);
        let begins = negotiator.me == 1;
        self.stage = if begins {
            NegotiationState::Pivoted(self.half.enter(DROPPED))
        } else {
            NegotiationState::Waiting
        };
        Some(Standing::Talking)
    }

    fn start_exact_path(&mut self, negotiator: &Negotiator, payoffs: &[f64]) -> Option<Standing> {
        if self.half.is_exact() { None } else { self.start_path(negotiator, payoffs, true) }
    }

    /// Goes on after a pivot, this agent's or the other's, in which `left` left.
    fn follow(
        &mut self,
        negotiator: &Negotiator,
        payoffs: &[f64],
        left: Option<usize>,
        is_my_turn: bool,
    ) -> Option<Standing> {
        self.stage = match left {
            None => return self.start_exact_path(negotiator, payoffs),
            Some(DROPPED) => {
                self.half.write_strategy(&mut self.strategies);
                NegotiationState::Strategy
            }
            Some(label) if is_my_turn => NegotiationState::Pivoted(self.half.enter(label)),
            Some(_) => NegotiationState::Waiting,
        };
        Some(Standing::Talking)
    }

    fn hear_strategies(
        &mut self,
        negotiator: &Negotiator,
        payoffs: &[f64],
        remarks: &[&[u8]],
    ) -> Option<Standing> {
        let joints = &negotiator.joints;
        for peer in negotiator.peers() {
            let strategy = &mut self.strategies[part(joints, Self::holder(negotiator, peer))];
            let bytes = remarks[peer]
                .strip_prefix(&[STRATEGY])
                .filter(|b| b.len() == 8 * strategy.len())?;
            strategy
                .iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(p, b)| *p = f64::from_le_bytes(*b));
        }
        let has_no_regret = match negotiator.side() {
            Some(side) => side.has_no_regret(payoffs, &self.strategies),
            None => {
                negotiator.peers().all(|peer| is_distribution(&self.strategies[part(joints, peer)]))
            }
        };
        let value = expected(joints, &self.strategies, payoffs);
        let bits =
            |eight: &[f64]| eight.iter().rev().fold(0, |bits, &v| bits << 1 | u8::from(v >= value));
        self.acceptable.clear();
        self.acceptable
            .extend(payoffs.chunks(8).map(|eight| if has_no_regret { bits(eight) } else { 0 }));
        self.stage = NegotiationState::Verdict { has_no_regret };
        Some(Standing::Talking)
    }

    fn hear_verdicts(
        &mut self,
        negotiator: &Negotiator,
        payoffs: &[f64],
        remarks: &[&[u8]],
        mut all_passed: bool,
    ) -> Option<Standing> {
        for peer in negotiator.peers() {
            let [VERDICT, passed, bits @ ..] = remarks[peer] else { return None };
            if bits.len() != self.acceptable.len() {
                return None;
            }
            all_passed &= *passed == 1;
            self.acceptable.iter_mut().zip(bits).for_each(|(ours, theirs)| *ours &= theirs);
        }
        if !all_passed {
            return self.start_exact_path(negotiator, payoffs);
        }
        let ranks = Ranks { joints: &negotiator.joints, ranks: &self.ranks };
        let is_acceptable = |joint: usize| self.acceptable[joint / 8] >> (joint % 8) & 1 == 1;
        Some(Standing::Agreed(match ranks.improvement(negotiator.rule, is_acceptable) {
            Some(joint) => Agreement::Pure(joint as u16),
            None => Agreement::Mixed(self.strategies.as_slice().into()),
        }))
    }
}

/// What agents with these payoffs would agree on under `rule`: the same negotiation, in one place.
pub fn agree(joints: &JointActions, payoffs: &[Vec<f64>], rule: Rule) -> Option<Agreement> {
    let mut agents: Vec<_> = (0..payoffs.len())
        .map(|me| (Negotiator { joints: joints.clone(), me, rule }, Negotiation::default()))
        .collect();
    for (negotiator, negotiation) in &mut agents {
        negotiation.open(negotiator, &payoffs[negotiator.me], false);
    }
    loop {
        let mut remarks = vec![Vec::new(); agents.len()];
        for (negotiator, negotiation) in &agents {
            negotiation.speak(negotiator, &mut remarks[negotiator.me]);
        }
        let remarks: Vec<&[u8]> = remarks.iter().map(Vec::as_slice).collect();
        let mut standing = Standing::Failed;
        for (negotiator, negotiation) in &mut agents {
            standing = negotiation.hear(negotiator, &payoffs[negotiator.me], &remarks);
        }
        match standing {
            Standing::Talking => {}
            Standing::Agreed(agreement) => return Some(agreement),
            Standing::Failed => return None,
        }
    }
}
