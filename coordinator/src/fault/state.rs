//! What the faults do to one game in the round about to be played.

use super::{Effect, Fault, LinkFault, RoundTime};
use crate::medium::{Network, RadioFault};
use anyhow::Result;
use sinkward_numbers::Stream;
use sinkward_protocol::{AgentId, AgentSet, MAX_DELAY, Phase, Status};

/// The delay of an announcement that never arrives.
const LOST: u16 = u16::MAX;

/// One fault in one game. Each draws from its own stream, and only while it is due.
#[derive(Clone)]
pub(super) struct FaultProgress {
    pub(super) random: Stream,
    pub(super) is_active: bool,
    /// Under bursts, whether each link is in the bad state. Empty between spells.
    pub(super) bad: Vec<bool>,
    pub(super) active_rounds: u64,
    /// Whether it has met an announcement that someone waits for, an agent, or a route.
    pub(super) took_effect: bool,
}

#[derive(Clone, Default)]
pub(crate) struct FaultState {
    pub(super) progress_by_fault: Vec<FaultProgress>,
    /// Each link's delay, by receiver and then sender. Empty while all are clear.
    pub(super) delays: Vec<u16>,
    /// By agent. Empty while none is away.
    pub(super) statuses: Vec<Status>,
    /// Whether any fault is active.
    pub is_faulty: bool,
    pub(super) radio: Vec<RadioFault>,
}

impl FaultState {
    /// Decides the coming round. `listeners` is the set of agents that wait for announcements.
    pub fn advance(
        &mut self,
        faults: &[Fault],
        now: RoundTime,
        agents: usize,
        listeners: &AgentSet,
        stream: impl Fn(usize) -> Stream,
    ) {
        for index in self.progress_by_fault.len()..faults.len() {
            self.progress_by_fault.push(FaultProgress {
                random: stream(index),
                is_active: false,
                bad: Vec::new(),
                active_rounds: 0,
                took_effect: false,
            });
        }
        self.delays.clear();
        self.statuses.clear();
        self.is_faulty = false;
        for (fault, progress) in faults.iter().zip(&mut self.progress_by_fault) {
            progress.is_active = fault.spec.timing.is_due(now)
                && fault.spec.timing.random.is_none_or(|spells| {
                    progress.is_active
                        ^ progress.random.chance(
                            1.0 / if progress.is_active { spells.length } else { spells.gap },
                        )
                });
            if !progress.is_active {
                progress.bad.clear();
                continue;
            }
            self.is_faulty = true;
            let is_played = now.phase != Phase::Over;
            progress.active_rounds += u64::from(is_played);
            match &fault.effect {
                Effect::Radio(_) => {}
                Effect::Away(agent, status) => {
                    self.statuses.resize(agents, Status::Disturbed);
                    self.statuses[*agent] = self.statuses[*agent].max(*status);
                    progress.took_effect |= is_played;
                }
                Effect::Links(links, fault_kind) => {
                    for (index, &(from, to)) in links.iter().enumerate() {
                        let delay = progress.delay(*fault_kind, index);
                        if delay > 0 {
                            self.delays.resize(agents * agents, 0);
                            let total =
                                &mut self.delays[usize::from(to) * agents + usize::from(from)];
                            *total = Some(total.saturating_add(delay))
                                .filter(|&total| total <= MAX_DELAY)
                                .unwrap_or(LOST);
                            progress.took_effect |= is_played && listeners.contains(to.into());
                        }
                    }
                }
            }
        }
    }

    /// Brings a network to the coming round under the active radio faults.
    #[inline]
    pub fn prepare(
        &mut self,
        faults: &[Fault],
        network: &mut Network,
        episode: u32,
        round: u32,
    ) -> Result<()> {
        fn active<'a>(
            faults: &'a [Fault],
            progress_by_fault: &'a mut [FaultProgress],
        ) -> impl Iterator<Item = (&'a RadioFault, &'a mut FaultProgress)> {
            faults.iter().zip(progress_by_fault).filter_map(|(fault, progress)| {
                match &fault.effect {
                    Effect::Radio(radio) if progress.is_active => Some((radio, progress)),
                    _ => None,
                }
            })
        }
        self.radio.clear();
        self.radio
            .extend(active(faults, &mut self.progress_by_fault).map(|(radio, _)| radio.clone()));
        let version = network.version();
        network.prepare(episode, round, &self.radio)?;
        if network.version() != version {
            for (index, (_, progress)) in active(faults, &mut self.progress_by_fault).enumerate() {
                progress.took_effect = progress.took_effect || network.is_changed_by(index)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn status(&self, agent: usize) -> Status {
        let of_links = if self.delays.is_empty() { Status::Clear } else { Status::Disturbed };
        self.statuses.get(agent).copied().unwrap_or(of_links)
    }

    /// Each link into `agent` that is not clear: its sender, and its delay unless it is lost.
    #[inline]
    pub fn verdicts(
        &self,
        agent: usize,
        agents: usize,
    ) -> impl Iterator<Item = (AgentId, Option<u16>)> {
        let delays = self.delays.get(agent * agents..(agent + 1) * agents).unwrap_or_default();
        (0..)
            .zip(delays)
            .filter(|(_, delay)| **delay > 0)
            .map(|(from, &delay)| (from, (delay != LOST).then_some(delay)))
    }

    pub fn is_active(&self, fault: usize) -> bool {
        self.progress_by_fault.get(fault).is_some_and(|progress| progress.is_active)
    }

    /// The rounds in which a fault was active, and whether it changed anything.
    pub fn history(&self, fault: usize) -> (u64, bool) {
        self.progress_by_fault
            .get(fault)
            .map_or((0, false), |progress| (progress.active_rounds, progress.took_effect))
    }
}

impl FaultProgress {
    #[inline]
    fn delay(&mut self, fault_kind: LinkFault, link: usize) -> u16 {
        let loss = match fault_kind {
            LinkFault::Cut => return LOST,
            LinkFault::Delay { rounds, jitter } => {
                return rounds - jitter + self.random.below(2 * usize::from(jitter) + 1) as u16;
            }
            LinkFault::Loss(rate) => rate,
            LinkFault::Bursts { loss, bad_share, leave } => {
                match self.bad.get_mut(link) {
                    Some(is_bad) => *is_bad ^= self.random.chance(leave[usize::from(*is_bad)]),
                    None => self.bad.push(self.random.chance(bad_share)),
                }
                loss[usize::from(self.bad[link])]
            }
        };
        if self.random.chance(loss) { LOST } else { 0 }
    }
}
