//! What NashQ and ParetoQ share: Q-learning over joint actions, where the value of a state comes
//! from a private negotiation instead of a copy of the others' tables.

use super::q_table::{Exploration, QTable};
use super::{DEFAULT_Q_DISCOUNT, entries, joint_names, named};
use crate::learner::TableEntry;
use crate::stage::{Agreement, Maximin, Negotiation, Negotiator, Rule, Standing, maximin};
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::{AgentSet, MAX_DELAY, MAX_TABLE_AGENTS, Phase, Profile};
use sinkward_settings::Problem;
use sinkward_settings::problem::within;
use std::collections::VecDeque;
use std::marker::PhantomData;

/// What tells NashQ from ParetoQ.
pub trait Selection: Send + 'static {
    const ABOUT: About;
    fn rule(literal: bool) -> Result<Rule, Problem>;
}

/// The parameters of both, and last the one that only ParetoQ takes.
pub(super) const PARAMETERS: &[(&str, &str)] = &[
    ("levels", "K, the number of battery levels that it tells apart"),
    (
        "discount",
        "β, the weight of the next state's value; by default the agent's discount, or 0.9",
    ),
    ("min_rate", "the learning rate is the larger of this and 1/visits"),
    ("explore_from", "the chance of exploring in the first training episode"),
    ("explore_to", "the chance in the last; it is 0 in the reported episode"),
    ("patience", "rounds that an update waits for a late announcement"),
    ("literal", "take the first Pareto optimum even if an agent prefers the equilibrium"),
];
pub(super) const DISCLOSES: &str = "its ranking of the joint actions; where the equilibrium is mixed, \
    Lemke-Howson labels, a mixed strategy, and which joint actions it prefers to that equilibrium";

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    levels: u16,
    discount: Option<f64>,
    min_rate: f64,
    explore_from: f64,
    explore_to: f64,
    patience: u16,
    literal: bool,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            levels: 10,
            discount: None,
            min_rate: 0.1,
            explore_from: 1.0,
            explore_to: 0.05,
            patience: 8,
            literal: false,
        }
    }
}

pub struct JointQ<S> {
    negotiator: Negotiator,
    /// The set of all other agents.
    peers: AgentSet,
    names: Vec<String>,
    discount: f64,
    min_rate: f64,
    exploration: Exploration,
    patience: u64,
    frozen: bool,
    selection: PhantomData<S>,
}

/// Every agent's battery level: the state.
type Levels = [u16; MAX_TABLE_AGENTS];

/// A round whose update has yet to be made.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Transition {
    /// The step in which its outcome came.
    step: u64,
    row: usize,
    actions: [u8; MAX_TABLE_AGENTS],
    reward: f64,
    /// None at the end of an episode.
    next: Option<Levels>,
    /// A bit for each peer that has not announced it. A table has at most four agents.
    unheard: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Memory {
    table: QTable,
    /// The last agreement in each row's state.
    agreements: Vec<Option<Agreement>>,
    negotiation: Negotiation,
    levels: Levels,
    /// The highest level heard of each agent, which is where it begins an episode.
    full: Levels,
    /// The row of `levels`, its value when last acted in, and the steps of that act and of the
    /// last agreement.
    row: usize,
    value: f64,
    acted: Option<u64>,
    agreed: Option<u64>,
    step: u64,
    waiting: VecDeque<Transition>,
    /// The last round's update, when it needs the value of the state being negotiated.
    deferred: Option<Transition>,
    skipped: u32,
    /// The sum of all |Q|, and the sum and count of the updates' error rates.
    magnitude: f64,
    errors: (f64, u64),
}

fn state(levels: Levels) -> u64 {
    levels.iter().fold(0, |state, &level| state << 16 | u64::from(level))
}

impl<S> JointQ<S> {
    fn row_of(&self, memory: &mut Memory, levels: Levels) -> usize {
        let row = memory.table.row_of(state(levels));
        memory.agreements.reserve_exact(memory.table.len() - memory.agreements.len());
        memory.agreements.resize(memory.table.len(), None);
        row
    }

    fn security(&self, values: &[f64]) -> Maximin {
        let Negotiator { joints, me, .. } = &self.negotiator;
        maximin(joints, *me, values).unwrap_or_else(|pure| pure)
    }

    /// The value of a state under its last agreement, or else under maximin.
    #[inline]
    fn value(&self, memory: &Memory, row: usize) -> f64 {
        let values = memory.table.row(row);
        match &memory.agreements[row] {
            Some(agreement) => agreement.value(&self.negotiator.joints, values),
            None => self.security(values).value,
        }
    }

    #[inline]
    fn update(&self, memory: &mut Memory, transition: &Transition, next_value: f64) {
        let joint = self.negotiator.joints.index(&transition.actions);
        let target = transition.reward + self.discount * next_value;
        let old = memory.table.update(transition.row, joint, target, self.min_rate);
        let new = memory.table.row(transition.row)[joint];
        memory.magnitude += new.abs() - old.abs();
        let error = if memory.magnitude > 0.0 { (new - old).abs() / memory.magnitude } else { 0.0 };
        memory.errors = (memory.errors.0 + error, memory.errors.1 + 1);
    }

    /// Makes a transition's update now, unless it needs this round's negotiation first.
    #[inline]
    fn learn(&self, memory: &mut Memory, transition: Transition) {
        let next_value = match transition.next {
            None => 0.0,
            Some(_) if transition.step == memory.step && transition.row == memory.row => {
                memory.value
            }
            Some(_) if transition.step == memory.step => return memory.deferred = Some(transition),
            Some(levels) => {
                let row = self.row_of(memory, levels);
                self.value(memory, row)
            }
        };
        self.update(memory, &transition, next_value);
    }

    fn track_levels(&self, memory: &mut Memory, seen: &Observation) {
        let mut levels = if seen.new_episode { memory.full } else { memory.levels };
        let me = self.negotiator.me;
        levels[me] = seen.level.unwrap_or(levels[me]);
        for heard in seen
            .heard
            .iter()
            .filter(|heard| !heard.overtaken && u32::from(heard.age) <= seen.clock.round)
        {
            levels[heard.peer] = heard.announcement.level;
        }
        if levels != memory.levels || memory.agreements.is_empty() {
            memory.full = std::array::from_fn(|agent| memory.full[agent].max(levels[agent]));
            (memory.levels, memory.row) = (levels, self.row_of(memory, levels));
        }
    }

    /// Fills a transition in with what was heard of it.
    #[inline]
    fn complete(transition: &mut Transition, seen: &Observation) {
        let age = seen.clock.step.wrapping_sub(transition.step);
        for heard in seen.heard.iter().filter(|heard| u64::from(heard.age) == age) {
            if let Some(action) = heard.announcement.action {
                transition.actions[heard.peer] = action;
                transition.unheard &= !(1 << heard.peer);
                transition
                    .next
                    .iter_mut()
                    .for_each(|next| next[heard.peer] = heard.announcement.level);
            }
        }
    }

    /// Learns from each waiting transition that is now complete, and gives up on old ones.
    fn catch_up(&self, memory: &mut Memory, seen: &Observation) {
        let has_late_news = seen.heard.iter().any(|heard| heard.age > 0);
        for _ in 0..if has_late_news { memory.waiting.len() } else { 0 } {
            let Some(mut transition) = memory.waiting.pop_front() else { break };
            Self::complete(&mut transition, seen);
            if transition.unheard == 0 {
                self.learn(memory, transition)
            } else {
                memory.waiting.push_back(transition)
            }
        }
        let is_overdue =
            |waiting: &mut Transition| seen.clock.step.wrapping_sub(waiting.step) >= self.patience;
        while memory.waiting.pop_front_if(is_overdue).is_some() {
            memory.skipped += 1;
        }
    }
}

impl<S: Selection> Learner for JointQ<S> {
    const ABOUT: About = S::ABOUT;
    type Params = Params;
    type Memory = Memory;

    fn profile(params: &Params) -> Profile {
        let dialect = Some("ranks".into());
        Profile {
            listens: true,
            dialect,
            keeps_table: true,
            levels: params.levels,
            discount: params.discount,
            ..Profile::default()
        }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        within("min_rate", params.min_rate, 0.0..=1.0)?;
        within("patience", params.patience, 0..=MAX_DELAY)?;
        let (joints, me) = (context.joints(), context.setting.me());
        Ok(Self {
            peers: context.setting.peers.clone(),
            names: joint_names(context.setting, &joints),
            negotiator: Negotiator { joints, me, rule: S::rule(params.literal)? },
            discount: context.discount(params.discount, DEFAULT_Q_DISCOUNT),
            min_rate: params.min_rate,
            exploration: Exploration::new(params.explore_from, params.explore_to, context)?,
            patience: params.patience.into(),
            frozen: context.frozen,
            selection: PhantomData,
        })
    }

    fn memory(&self) -> Memory {
        Memory {
            table: QTable::new(self.names.len()),
            agreements: Vec::new(),
            negotiation: Negotiation::default(),
            levels: Levels::default(),
            full: Levels::default(),
            row: 0,
            value: 0.0,
            acted: None,
            agreed: None,
            step: 0,
            waiting: VecDeque::new(),
            deferred: None,
            skipped: 0,
            magnitude: 0.0,
            errors: (0.0, 0),
        }
    }

    fn growth(&self, _: f64, states: f64) -> f64 {
        states * (QTable::row_bytes(self.names.len()) + size_of::<Option<Agreement>>() as f64)
    }

    fn fits(&self, memory: &Memory) -> bool {
        let (joints, rows) = (&self.negotiator.joints, memory.table.len());
        let is_legal = |transition: &Transition| {
            let mut actions = transition.actions.iter().zip(joints.counts());
            transition.row < rows && actions.all(|(&action, &count)| usize::from(action) < count)
        };
        memory.table.fits(joints.len())
            && memory.agreements.len() == rows
            && (memory.row < rows || (rows == 0 && memory.acted.is_none()))
            && memory.agreements.iter().flatten().all(|agreement| agreement.fits(joints))
            && memory.waiting.iter().chain(&memory.deferred).all(is_legal)
    }

    fn observe(&self, memory: &mut Memory, seen: &Observation, _: &mut Stream) {
        let (step, last_row) = (seen.clock.step, memory.row);
        let is_last = |earlier: Option<u64>| {
            earlier.is_some_and(|earlier| step.checked_sub(1) == Some(earlier))
        };
        let (follows_act, follows_agreement) = (is_last(memory.acted), is_last(memory.agreed));
        if step == 0 {
            // This may be the memory of another run.
            memory.waiting.clear();
        }
        (memory.step, memory.deferred, memory.agreed) = (step, None, None);
        self.track_levels(memory, seen);
        if !memory.waiting.is_empty() {
            self.catch_up(memory, seen);
        }
        match seen.outcome.filter(|_| follows_act) {
            _ if self.frozen || step == 0 => {}
            None => memory.skipped += 1,
            Some(outcome) => {
                let mut transition = Transition {
                    step,
                    row: last_row,
                    actions: Default::default(),
                    reward: outcome.reward,
                    next: (seen.clock.round > 0).then_some(memory.levels),
                    unheard: self.peers.iter().map(|peer| 1 << peer).sum(),
                };
                transition.actions[self.negotiator.me] = outcome.action;
                Self::complete(&mut transition, seen);
                match transition.unheard {
                    0 => self.learn(memory, transition),
                    _ if self.patience == 0 => memory.skipped += 1,
                    _ => memory.waiting.push_back(transition),
                }
            }
        }
        if *seen.partners == self.peers && seen.clock.phase != Phase::Over {
            memory.negotiation.open(
                &self.negotiator,
                memory.table.row(memory.row),
                follows_agreement,
            );
        } else {
            memory.negotiation.close();
        }
    }

    fn speak(&self, memory: &Memory, remark: &mut Vec<u8>) {
        memory.negotiation.speak(&self.negotiator, remark);
    }

    fn hear(&self, memory: &mut Memory, remarks: &[&[u8]]) {
        let values = memory.table.row(memory.row);
        if let Standing::Agreed(agreement) =
            memory.negotiation.hear(&self.negotiator, values, remarks)
        {
            memory.agreements[memory.row] = Some(agreement);
            memory.agreed = Some(memory.step);
        }
    }

    fn act(&self, memory: &mut Memory, clock: &Clock, random: &mut Stream) -> Decision {
        let Negotiator { joints, me, .. } = &self.negotiator;
        let values = memory.table.row(memory.row);
        let explored =
            self.exploration.explores(clock, random).then(|| random.below(joints.counts()[*me]));
        let (value, action, reason) = match &memory.agreements[memory.row] {
            Some(agreement) => (
                agreement.value(joints, values),
                explored.unwrap_or_else(|| agreement.action(joints, *me, random)),
                if memory.agreed.is_some() { Reason::Agreed } else { Reason::StaleAgreement },
            ),
            None => {
                let security = self.security(values);
                (
                    security.value,
                    explored.unwrap_or_else(|| random.pick(&security.strategy)),
                    Reason::Fallback,
                )
            }
        };
        (memory.value, memory.acted) = (value, Some(clock.step));
        if let Some(transition) = memory.deferred.take() {
            self.update(memory, &transition, value);
        }
        Decision {
            skipped: std::mem::take(&mut memory.skipped),
            negotiation_failed: memory.agreed.is_none(),
            ..Decision::new(action, if explored.is_some() { Reason::Explored } else { reason })
        }
    }

    fn beliefs(&self, memory: &Memory) -> serde_json::Value {
        let joints = &self.negotiator.joints;
        let agreement = memory.agreements[memory.row].as_ref().map(|agreement| match agreement {
            Agreement::Pure(joint) => serde_json::json!(self.names[usize::from(*joint)]),
            mixed => (0..=self.peers.len()).map(|agent| mixed.strategy(joints, agent)).collect(),
        });
        serde_json::json!({
            "levels": memory.levels[..joints.counts().len()],
            "agreement": agreement,
            "value": memory.value,
            "q": named(&self.names, memory.table.row(memory.row)),
        })
    }

    fn table(&self, memory: &Memory) -> Vec<TableEntry> {
        let rows = memory.table.states().into_iter().flat_map(|(state, row)| {
            let level =
                |agent| ((state >> (16 * (MAX_TABLE_AGENTS - 1 - agent))) as u16).to_string();
            let levels: Vec<_> = (0..self.negotiator.joints.counts().len()).map(level).collect();
            entries(&levels.join("/"), &self.names, memory.table.row(row))
        });
        rows.collect()
    }

    fn take_error_rate(&self, memory: &mut Memory) -> Option<f64> {
        let (sum, count) = std::mem::take(&mut memory.errors);
        (count > 0).then(|| 100.0 * sum / count as f64)
    }
}
