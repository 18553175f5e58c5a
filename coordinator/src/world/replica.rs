//! One replica, which is one of the games that a run plays side by side: its episodes and rounds, and each agent's account.

use super::tally::{DiagnosticCounts, JointTally, OutcomeKind, RecoveryWatch};
use super::{Recordings, SharedSettings, Timeline, TraceRow};
use crate::fault::{FaultState, RoundTime};
use crate::games::{Episode, GameState, Step};
use crate::medium::{EndRule, Network};
use crate::scenario::Plan;
use anyhow::{Result, ensure};
use sinkward_numbers::Stream;
use sinkward_protocol::{ActionSet, AgentSet, MAX_REWARD};
use sinkward_protocol::{Outcome, Phase, RoundDiagnostics, Traffic, Turn};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// One agent's sums over an episode.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub utility: f64,
    /// Σ δᵗ·r, and δᵗ.
    pub discounted: f64,
    pub weight: f64,
    pub joules: f64,
    pub delivered: u64,
    pub made: u64,
    pub diagnostics: DiagnosticCounts,
}

#[derive(Clone, Default)]
pub(super) struct AgentTotals {
    pub outcome: Option<Outcome>,
    pub episode: Sums,
    /// The diagnostics of the episodes before this one, and the last one's utility.
    pub earlier_diagnostics: DiagnosticCounts,
    pub last_utility: Option<f64>,
    pub traffic: Traffic,
}

/// All of a game that changes, but for its game's own state.
#[derive(Clone)]
pub(super) struct ReplicaState {
    pub episode: u32,
    /// Rounds played in this episode, and in all.
    pub round: u32,
    pub rounds_played: u64,
    pub training_episodes: u32,
    pub phase: Phase,
    /// A hash of every joint action and reward so far.
    pub digest: u64,
    pub agents: Vec<AgentTotals>,
    /// The set of agents that say that their next action is a fallback.
    pub falling_back: AgentSet,
    /// Each decider's last action and reward. Empty if every agent has one decider.
    pub decider_outcomes: Vec<(u8, f64)>,
    pub joints: JointTally,
    pub faults: FaultState,
    pub recovery: RecoveryWatch,
    pub timeline: Option<Box<Timeline>>,
    /// Whether a cap ended the latest episode that has ended, and not its end of life.
    pub was_capped: bool,
}

/// What is known of a game before it is played.
#[derive(Default)]
pub(super) struct Baselines {
    /// By agent: its sensors that reach the sink alone, and together.
    pub reach: Vec<(usize, usize)>,
    /// None unless every round is the same game.
    pub all_defect: Option<Baseline>,
}

/// An episode in which all defect throughout.
pub(super) struct Baseline {
    pub rounds: u32,
    pub is_cut_short: bool,
    pub utilities: Vec<f64>,
}

pub(super) struct Replica {
    pub id: u32,
    pub state: ReplicaState,
    pub game_state: Box<dyn GameState>,
    /// The version of the medium that the agents were last told of.
    pub briefed: Option<u64>,
    is_traced: bool,
    /// Somebody is looking, so the timeline is kept in training too.
    pub is_watched: bool,
    pub baselines: Box<Baselines>,
}

impl ReplicaState {
    fn new(id: u32, plan: &Plan) -> Self {
        let blank = AgentTotals {
            episode: Sums { weight: 1.0, ..Sums::default() },
            ..AgentTotals::default()
        };
        Self {
            episode: 0,
            round: 0,
            rounds_played: 0,
            training_episodes: 0,
            phase: if plan.scenario.episodes > 1 { Phase::Training } else { Phase::Reported },
            digest: id.into(),
            agents: vec![blank; plan.roles.len()],
            falling_back: AgentSet::default(),
            decider_outcomes: vec![
                (0, 0.0);
                plan.owners.len() * usize::from(plan.has_several_deciders())
            ],
            joints: JointTally::new(&plan.roles),
            faults: FaultState::default(),
            recovery: RecoveryWatch::default(),
            timeline: None,
            was_capped: false,
        }
    }
}

impl Replica {
    pub fn new(id: u32, mut game_state: Box<dyn GameState>, plan: &Plan) -> Self {
        let agents = 0..plan.roles.len();
        let defects: Vec<u8> = plan.roles.iter().map(|role| role.defect).collect();
        let reach = game_state
            .network()
            .iter()
            .flat_map(|network| agents.clone().map(|agent| network.reach(agent)))
            .collect();
        let all_defect = plan.is_steady().then(|| {
            let lifetime = game_state.network().and_then(|network| network.lifetime(&defects));
            let rewards: Vec<f64> =
                agents.map(|agent| game_state.payoff(&defects, agent)).collect();
            let lifetime = lifetime.filter(|&rounds| rounds <= plan.length.max_rounds.into());
            let rounds = lifetime.map_or(plan.length.rounds_without_end(), |rounds| rounds as u32);
            let utilities = rewards.iter().map(|reward| reward * f64::from(rounds)).collect();
            Baseline {
                rounds,
                is_cut_short: plan.length.is_lifetime && lifetime.is_none(),
                utilities,
            }
        });
        let (is_traced, baselines) =
            (plan.scenario.trace.contains(&id), Baselines { reach, all_defect }.into());
        Self {
            id,
            state: ReplicaState::new(id, plan),
            game_state,
            briefed: None,
            is_traced,
            is_watched: false,
            baselines,
        }
    }

    pub fn begin(&mut self, shared: &SharedSettings) -> Result<()> {
        self.state = ReplicaState::new(self.id, &shared.plan);
        self.begin_episode(&shared.plan);
        self.prepare(0, shared)
    }

    pub fn restore(
        &mut self,
        state: ReplicaState,
        game_state: &[u8],
        shared: &SharedSettings,
    ) -> Result<()> {
        let roles = &shared.plan.roles;
        ensure!(
            state.agents.len() == roles.len()
                && state.joints.fits(roles)
                && state.decider_outcomes.len() == self.state.decider_outcomes.len(),
            "it holds other agents"
        );
        self.state = state;
        self.game_state.restore(game_state)?;
        self.prepare_network(shared)
    }

    fn begin_episode(&mut self, plan: &Plan) {
        let state = &mut self.state;
        // The report shows the first game's reported episode.
        let is_shown = self.is_watched || (self.id == 0 && state.phase == Phase::Reported);
        state.timeline = is_shown.then(Box::default);
        self.game_state.begin_episode(&Episode {
            seed: plan.scenario.seed,
            replica: self.id,
            number: state.episode,
        });
    }

    /// Applies the faults of the coming round, which is step `step` of the run.
    #[inline]
    fn prepare(&mut self, step: u64, shared: &SharedSettings) -> Result<()> {
        let state = &mut self.state;
        if !shared.faults.is_empty() {
            let now = RoundTime { step, round: state.round, phase: state.phase };
            let stream = |fault| {
                Stream::new(shared.plan.scenario.seed, &format!("fault {fault}"), self.id.into())
            };
            state.faults.advance(
                &shared.faults,
                now,
                state.agents.len(),
                &shared.listeners,
                stream,
            );
        }
        self.prepare_network(shared)
    }

    #[inline]
    fn prepare_network(&mut self, shared: &SharedSettings) -> Result<()> {
        let ReplicaState { faults, episode, round, phase, .. } = &mut self.state;
        match self.game_state.network() {
            Some(network) if *phase != Phase::Over => {
                faults.prepare(&shared.faults, network, *episode, *round)
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn turn(&mut self, agent: usize, levels: u16) -> Turn {
        let ReplicaState { episode, round, phase, .. } = self.state;
        let status = self.state.faults.status(agent);
        let (level, outcome) = match status.is_away() {
            true => (0, None),
            false => (self.game_state.level(agent, levels), self.state.agents[agent].outcome),
        };
        Turn {
            game: self.id,
            episode,
            round: if phase == Phase::Over { 0 } else { round },
            phase,
            status,
            level,
            outcome,
        }
    }

    #[inline]
    fn medium_version(&mut self) -> u64 {
        self.game_state.network().as_deref().map_or(0, Network::version)
    }

    /// The actions that a decider may choose in the coming round.
    pub fn legal(&self, decider: usize, plan: &Plan) -> ActionSet {
        let all = ActionSet::first(plan.roles[usize::from(plan.owners[decider])].actions.len());
        // A game that is over takes no action, so it need not have a legal one.
        if self.state.phase == Phase::Over {
            all
        } else {
            ActionSet(all.0 & self.game_state.legal(decider).0)
        }
    }

    #[inline]
    pub fn needs_briefing(&mut self) -> bool {
        Some(self.medium_version()) != self.briefed
    }

    pub fn note(&mut self, agent: usize, diagnostic: &RoundDiagnostics) {
        if self.state.phase != Phase::Over {
            self.state.agents[agent].episode.diagnostics += diagnostic.into();
            self.state.falling_back.set(agent, diagnostic.fell_back);
        }
    }

    /// Plays a round, after which the run is at step `step`.
    pub fn play(
        &mut self,
        chosen: &mut [u8],
        absent: &AgentSet,
        step: u64,
        shared: &SharedSettings,
        recordings: &mut Recordings,
        result: &mut Step,
    ) -> Result<()> {
        let plan = &*shared.plan;
        if shared.briefs_anyone {
            self.briefed = Some(self.medium_version());
        }
        let fell_back = self.fall_back(chosen, absent, plan);
        result.rewards.iter_mut().for_each(|reward| *reward = 0.0);
        result.ends_episode = false;
        self.game_state.step(chosen, result)?;
        ensure!(
            result.rewards.len() == chosen.len()
                && result.domains.len() == plan.roles.len()
                && result.rewards.iter().all(|reward| reward.abs() <= MAX_REWARD),
            "the {} game gave a reward that is missing, no number, or beyond {MAX_REWARD:e}",
            plan.scenario.game.kind
        );
        let of_agents;
        let (actions, rewards) = if plan.has_several_deciders() {
            of_agents = self.sum_deciders(chosen, &result.rewards, plan);
            (&of_agents.0[..], &of_agents.1[..])
        } else {
            (&*chosen, &result.rewards[..])
        };
        let (state, has_ended) = (&mut self.state, result.ends_episode);
        let (round, is_faulty) = (state.round, state.faults.is_faulty);
        if !shared.faults.is_empty() {
            let usual = || Some(state.joints.most_played(round, &plan.roles)?.0);
            state.recovery.watch(is_faulty, actions, fell_back, usual);
        }
        state.joints.add(round, actions, &plan.roles);

        for (agent, totals) in state.agents.iter_mut().enumerate() {
            let (action, sums) = (actions[agent], &mut totals.episode);
            let domain = &result.domains[agent];
            let outcome = Outcome {
                action,
                reward: rewards[agent],
                delivered: domain.delivered as u32,
                made: domain.made,
            };
            sums.joules += domain.joules;
            sums.utility += outcome.reward;
            sums.discounted += sums.weight * outcome.reward;
            // Weights this small add nothing, and arithmetic on smaller ones is very slow.
            sums.weight =
                if sums.weight > 1e-200 { sums.weight * shared.discounts[agent] } else { 0.0 };
            sums.delivered += u64::from(outcome.delivered);
            sums.made += u64::from(outcome.made);
            totals.outcome = Some(outcome);
            let seed = state.digest.wrapping_add(action.into());
            state.digest = xxh3_64_with_seed(&outcome.reward.to_le_bytes(), seed);
        }
        state.round += 1;
        state.rounds_played += 1;

        let is_capped = !has_ended && self.is_capped(plan);
        let has_ended = has_ended || is_capped;
        if self.state.timeline.as_mut().is_some_and(|timeline| {
            timeline.add(round, actions, is_faulty, &plan.roles) || has_ended
        }) {
            self.read_into_timeline();
        }
        if self.is_traced {
            self.trace(round, plan, &mut recordings.trace);
        }
        if has_ended {
            self.state.was_capped = is_capped;
            self.end_episode(plan, recordings);
        }
        self.prepare(step, shared)
    }

    /// Counts each decider's outcome, and returns each agent's most common action and total reward.
    fn sum_deciders(&mut self, chosen: &[u8], rewards: &[f64], plan: &Plan) -> (Vec<u8>, Vec<f64>) {
        let (state, mut first_action) = (&mut self.state, 0);
        for (outcome, (&action, &reward)) in
            state.decider_outcomes.iter_mut().zip(chosen.iter().zip(rewards))
        {
            *outcome = (action, reward);
            state.digest =
                xxh3_64_with_seed(&reward.to_le_bytes(), state.digest.wrapping_add(action.into()));
        }
        let of_agent = |(agent, role): (usize, &sinkward_protocol::Role)| {
            let (own, mut counts) = (&chosen[plan.deciders(agent)], vec![0u32; role.actions.len()]);
            own.iter().for_each(|&action| counts[usize::from(action)] += 1);
            let most_common =
                (0..counts.len()).rev().max_by_key(|&action| counts[action]).unwrap_or(0) as u8;
            state.joints.add_deciders(first_action, own, most_common);
            first_action += counts.len();
            (most_common, rewards[plan.deciders(agent)].iter().sum::<f64>())
        };
        plan.roles.iter().enumerate().map(of_agent).unzip()
    }

    /// Whether the episode stops here, before its end of life.
    #[inline]
    fn is_capped(&mut self, plan: &Plan) -> bool {
        let (round, length) = (self.state.round, plan.length);
        round >= length.max_rounds
            || length.check_every.is_some_and(|stretch| {
                round >= stretch
                    && round.is_multiple_of(stretch)
                    && !self.is_end_coming(stretch, plan)
            })
    }

    #[cold]
    fn is_end_coming(&mut self, stretch: u32, plan: &Plan) -> bool {
        let ReplicaState { joints, round, .. } = &mut self.state;
        joints.count_until(*round, &plan.roles);
        let share = |agent, action: usize| {
            joints.own(agent, &plan.roles)[action] as f64 / f64::from(*round)
        };
        let left = plan.length.max_rounds - *round;
        self.game_state.network().is_some_and(|network| network.is_end_coming(stretch, left, share))
    }

    /// Gives the domains of agents that are away their fallback. Returns whether anyone fell back.
    #[inline]
    fn fall_back(&mut self, actions: &mut [u8], absent: &AgentSet, plan: &Plan) -> bool {
        if self.state.falling_back.is_empty() && absent.is_empty() && !self.state.faults.is_faulty {
            return false;
        }
        let (said, mut any) = (std::mem::take(&mut self.state.falling_back), false);
        for agent in 0..plan.roles.len() {
            let is_away = absent.contains(agent) || self.state.faults.status(agent).is_away();
            for decider in plan.deciders(agent).filter(|_| is_away) {
                actions[decider] =
                    self.legal(decider, plan).or_first(plan.fallbacks[agent].into()) as u8;
            }
            let counts = &mut self.state.agents[agent].episode.diagnostics;
            counts.absent_rounds += u64::from(absent.contains(agent));
            counts.fallback_rounds += u64::from(is_away || said.contains(agent));
            any |= is_away || said.contains(agent);
        }
        any
    }

    pub fn read_into_timeline(&mut self) {
        if let Some(timeline) = &mut self.state.timeline {
            let (all_totals, network) = (&self.state.agents, &mut self.game_state.network());
            timeline.read(|agent| {
                let utility = all_totals.get(agent).map(|totals| totals.episode.utility);
                (
                    utility.unwrap_or(0.0),
                    utility.and(network.as_mut()).map(|network| network.lowest_charge(agent)),
                )
            });
        }
    }

    #[cold]
    fn trace(&mut self, round: u32, plan: &Plan, rows: &mut Vec<TraceRow>) {
        for (agent, (totals, role)) in self.state.agents.iter().zip(&plan.roles).enumerate() {
            let outcome = totals.outcome.unwrap_or_default();
            rows.push(TraceRow {
                game: self.id,
                episode: self.state.episode,
                round,
                agent: role.name.as_str().into(),
                action: role.actions[usize::from(outcome.action)].as_str().into(),
                reward: outcome.reward,
                delivered: outcome.delivered,
                made: outcome.made,
                lowest_charge: self
                    .game_state
                    .network()
                    .map(|network| network.lowest_charge(agent)),
                fault_active: self.state.faults.is_faulty.into(),
            });
        }
    }

    #[cold]
    fn end_episode(&mut self, plan: &Plan, recordings: &mut Recordings) {
        let state = &mut self.state;
        state.recovery.end_episode();
        let usual = state.joints.most_played(state.round, &plan.roles);
        if let Some(point) = recordings.curve.point(state.episode) {
            point.cut_short += u64::from(state.was_capped && plan.length.is_lifetime);
            point.rounds.add(state.round.into());
            point.cooperative += u64::from(usual.is_some_and(|(joint, _)| {
                OutcomeKind::of(&joint, &plan.roles) == OutcomeKind::Cooperative
            }));
            point
                .utilities
                .iter_mut()
                .zip(&state.agents)
                .for_each(|(utility, totals)| utility.add(totals.episode.utility));
        }
        if state.phase == Phase::Reported {
            state.phase = Phase::Over;
            return;
        }
        let has_settled = |totals: &AgentTotals| {
            let (within, before) = plan.scenario.stop_training_within.zip(totals.last_utility)?;
            let change = (totals.episode.utility - before).abs();
            Some(change == 0.0 || change < within * before.abs())
        };
        let reported = plan.scenario.episodes - 1;
        let stops = state.agents.iter().all(|totals| has_settled(totals) == Some(true));
        (state.episode, state.round) = (if stops { reported } else { state.episode + 1 }, 0);
        state.training_episodes += 1;
        if state.episode >= reported {
            state.phase = Phase::Reported;
        }
        for totals in &mut state.agents {
            totals.earlier_diagnostics += totals.episode.diagnostics;
            totals.last_utility = Some(totals.episode.utility);
            totals.episode = Sums { weight: 1.0, ..Sums::default() };
        }
        state.joints.restart();
        self.begin_episode(plan);
    }

    /// Roughly how much of this game is done, from 0 to 1.
    pub fn progress(&mut self, plan: &Plan) -> f64 {
        let mut episode = f64::from(self.state.round) / f64::from(plan.length.max_rounds);
        if let Some(network) =
            self.game_state.network().filter(|_| plan.scenario.end.when == EndRule::FirstDeath)
        {
            episode = (0..plan.roles.len())
                .map(|agent| 1.0 - network.lowest_charge(agent))
                .fold(episode, f64::max);
        }
        match self.state.phase {
            Phase::Over => 1.0,
            _ => (f64::from(self.state.episode) + episode) / f64::from(plan.scenario.episodes),
        }
    }
}
