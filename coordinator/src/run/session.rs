//! The coordinator's side of a run: a state machine from messages to messages, with no socket or
//! clock. It gathers the agents, plays steps, takes checkpoints, and recovers from failures.

use super::{Archive, Interruption, Summary, record};
use crate::World;
use crate::scenario::OnAbsence;
use anyhow::Result;
use sinkward_protocol::*;
use tracing::{info, warn};

/// Something for the driver to do.
#[derive(Debug)]
pub enum Output {
    Send(usize, ToAgent),
    /// End the link to an agent, for this reason.
    Drop(usize, String),
}

/// An agent that is connected.
#[derive(Clone, Debug)]
pub struct Member {
    pub profile: Profile,
    /// Where its peers dial it.
    pub address: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum SessionState {
    /// Waiting for agents to join.
    Gathering,
    /// Waiting for them to load their state and link up.
    Starting,
    Playing,
    Saving,
    /// Between steps, with none allowed.
    Held,
    /// The last step is played, and the results have yet to be written.
    Ended,
    Done,
}

pub struct Coordinator {
    pub world: World,
    /// Without one, nothing is written and no failure is survived.
    pub(super) archive: Option<Archive>,
    pub(super) members: Vec<Option<Member>>,
    pub(super) state: SessionState,
    epoch: u32,
    /// The sets of agents in this epoch, and of those whose answer is due.
    present: AgentSet,
    awaited: AgentSet,
    replies: Vec<Reply>,
    /// How many deciders each agent has.
    deciders: Vec<usize>,
    /// For each agent, the sets of peers that it says it waits for, and has lost in this epoch.
    pub(super) waits: Vec<AgentSet>,
    pub(super) lost_peers: Vec<AgentSet>,
    /// The last checkpoint's id, and its step.
    checkpoint: Option<(u64, u64)>,
    /// Whether this process has begun an epoch.
    has_started: bool,
    /// The step that play had reached, and why it was cut short.
    interruption: Option<(u64, String)>,
    /// How many faults there were when the run last went back to a checkpoint.
    pub(super) faults_before_going_back: usize,
    wants_checkpoint: bool,
    wants_relink: bool,
    /// Steps that may be played before it holds.
    allowance: u64,
}

impl Coordinator {
    /// `first_epoch` must differ from the epochs of any process that coordinated this run before.
    pub fn new(mut world: World, mut archive: Option<Archive>, first_epoch: u32) -> Result<Self> {
        let (mut checkpoint, mut interruption, mut state) = (None, None, SessionState::Gathering);
        if let Some(archive) = archive.as_mut().filter(|archive| archive.is_reopened) {
            if archive.summary.complete {
                state = SessionState::Done;
            } else {
                archive
                    .read_faults(world.plan())?
                    .into_iter()
                    .for_each(|faults| world.set_faults(faults));
                checkpoint = archive.restore(&mut world)?.map(|id| (id, world.step()));
                interruption =
                    Some((archive.take_progress()?, "the coordinator was stopped".into()));
            }
        }
        let agents = world.plan().roles.len();
        let faults_before_going_back =
            if interruption.is_some() { world.faults().len() } else { 0 };
        Ok(Self {
            faults_before_going_back,
            deciders: (0..agents).map(|agent| world.plan().deciders(agent).len()).collect(),
            world,
            archive,
            members: vec![None; agents],
            state,
            epoch: first_epoch,
            present: AgentSet::default(),
            awaited: AgentSet::default(),
            replies: vec![Reply::default(); agents],
            waits: vec![AgentSet::default(); agents],
            lost_peers: vec![AgentSet::default(); agents],
            checkpoint,
            has_started: false,
            interruption,
            wants_checkpoint: false,
            wants_relink: false,
            allowance: u64::MAX,
        })
    }

    pub fn summary(&self) -> Option<&Summary> {
        self.archive.as_ref().map(|archive| &archive.summary)
    }

    /// Every game is over. [`Coordinator::conclude`] comes next.
    pub fn has_ended(&self) -> bool {
        self.state == SessionState::Ended
    }

    pub fn is_done(&self) -> bool {
        self.state == SessionState::Done
    }

    /// Whether stopping now would lose no step.
    pub(super) fn is_saved(&self) -> bool {
        self.world.step() == self.checkpoint.map_or(0, |(_, step)| step)
    }

    pub(super) fn carries_on(&self) -> bool {
        self.world.plan().scenario.recovery.on_absence == OnAbsence::CarryOn
    }

    fn connected(&self) -> AgentSet {
        (0..self.members.len()).filter(|&agent| self.members[agent].is_some()).collect()
    }

    /// The set of agents that hold the run up.
    pub fn waiting_for(&self) -> AgentSet {
        match self.state {
            SessionState::Gathering => {
                (0..self.members.len()).filter(|&agent| self.members[agent].is_none()).collect()
            }
            _ => self.awaited.clone(),
        }
    }

    /// An agent as messages name it.
    pub fn party(&self, agent: usize) -> Party {
        Party::Agent(self.world.plan().roles[agent].name.clone())
    }

    /// An agent has said hello. Call [`Coordinator::lose`] first if it had a link before.
    pub fn join(&mut self, agent: usize, mut member: Member, out: &mut Vec<Output>) -> Result<()> {
        if self.state == SessionState::Done {
            out.push(self.finish(agent));
            return Ok(());
        }
        let has_history = self.checkpoint.is_some() || (self.has_started && self.carries_on());
        if has_history && self.world.plan().is_of_first_release() {
            // Its Q-learners declared no discount.
            member.profile.discount =
                self.world.profiles()[agent].discount.and(member.profile.discount);
        }
        let refusal = match self.world.plan().check_profile(
            agent,
            &member.profile,
            self.world.games().len() as u32,
        ) {
            Ok(()) if has_history && member.profile != self.world.profiles()[agent] => Err(
                "its learner has changed since the run began; change it back, or start a new run"
                    .into(),
            ),
            checked => checked,
        };
        if let Err(reason) = refusal {
            warn!("refused {}: {reason}", self.party(agent));
            out.push(Output::Send(agent, ToAgent::Refuse(reason)));
            return Ok(());
        }
        self.members[agent] = Some(member);
        match self.state {
            SessionState::Gathering
                if self.waiting_for().is_empty() || (self.has_started && self.carries_on()) =>
            {
                self.start_epoch(out)
            }
            SessionState::Gathering => Ok(()),
            _ => self.request_relink(out),
        }
    }

    /// An agent's link has ended.
    pub fn lose(&mut self, agent: usize, reason: &str, out: &mut Vec<Output>) -> Result<()> {
        if self.members[agent].take().is_none()
            || matches!(self.state, SessionState::Ended | SessionState::Done)
        {
            return Ok(());
        }
        let cause = format!("lost {}: {reason}", self.party(agent));
        warn!("{cause}");
        if !self.present.contains(agent) {
            return Ok(());
        }
        self.present.set(agent, false);
        if self.carries_on() {
            self.note(Interruption { cause, resumed_at: self.world.step(), rounds_redone: 0 })?;
            if !self.present.is_empty() {
                return self.hear_from(agent, out);
            }
        } else {
            self.interruption.get_or_insert((self.world.step(), cause));
        }
        (self.state, self.present, self.awaited) =
            (SessionState::Gathering, AgentSet::default(), AgentSet::default());
        Ok(())
    }

    /// Drops an agent that has broken the protocol or missed a deadline.
    pub fn expel(&mut self, agent: usize, reason: &str, out: &mut Vec<Output>) -> Result<()> {
        if self.members[agent].is_none() {
            warn!("dropped {}: {reason}", self.party(agent));
        }
        out.push(Output::Drop(agent, format!("dropped: {reason}")));
        self.lose(agent, reason, out)
    }

    pub fn receive(
        &mut self,
        agent: usize,
        message: ToCoordinator,
        out: &mut Vec<Output>,
    ) -> Result<()> {
        use ToCoordinator::*;
        let (Reply(sinkward_protocol::Reply { epoch, .. })
        | Ready { epoch }
        | Saved { epoch, .. }
        | PeerLost { epoch, .. }
        | WaitingFor { epoch, .. }) = message
        else {
            return self.expel(agent, "it said hello twice", out);
        };
        if epoch != self.epoch
            || !self.present.contains(agent)
            || matches!(self.state, SessionState::Ended | SessionState::Done)
        {
            return Ok(());
        }
        match (message, self.state, self.awaited.contains(agent)) {
            (Reply(reply), SessionState::Playing, true) => match self.world.check(agent, &reply) {
                Ok(()) => self.replies[agent] = reply,
                Err(reason) => return self.expel(agent, reason, out),
            },
            (Ready { .. }, SessionState::Starting, true) => {}
            (Saved { id, .. }, SessionState::Saving, true) if id == self.next_checkpoint() => {}
            (WaitingFor { peers, .. }, ..) => {
                self.waits[agent] =
                    peers.iter().filter(|&peer| peer < self.members.len()).collect();
                return Ok(());
            }
            (PeerLost { peer, .. }, ..) if usize::from(peer) < self.members.len() => {
                return self.lose_link(agent, peer.into(), out);
            }
            _ => return self.expel(agent, "it spoke out of turn", out),
        }
        self.hear_from(agent, out)
    }

    fn lose_link(&mut self, agent: usize, peer: usize, out: &mut Vec<Output>) -> Result<()> {
        let is_news = !self.lost_peers[agent].contains(peer)
            && !self.lost_peers[peer].contains(agent)
            && self.present.contains(peer);
        self.lost_peers[agent].set(peer, true);
        if !is_news {
            return Ok(());
        }
        let cause = format!("{} lost its link to {}", self.party(agent), self.party(peer));
        warn!("{cause}");
        if self.carries_on() {
            return self.note(Interruption {
                cause,
                resumed_at: self.world.step(),
                rounds_redone: 0,
            });
        }
        self.interruption.get_or_insert((self.world.step(), cause));
        self.start_epoch(out)
    }

    fn note(&mut self, interruption: Interruption) -> Result<()> {
        self.archive.as_mut().map_or(Ok(()), |archive| archive.note_interruption(interruption))
    }

    /// Under `carry-on`: goes on without those that it is waiting for.
    pub fn miss_deadline(&mut self, out: &mut Vec<Output>) -> Result<()> {
        if self.state == SessionState::Gathering
            && !self.connected().is_empty()
            && (self.has_started || self.checkpoint.is_some())
        {
            return self.start_epoch(out);
        }
        self.awaited
            .clone()
            .iter()
            .try_for_each(|agent| self.expel(agent, "it missed the round's deadline", out))
    }

    fn start_epoch(&mut self, out: &mut Vec<Output>) -> Result<()> {
        let resume =
            if self.has_started && self.carries_on() { Resume::Current } else { self.roll_back()? };
        let known = self.members.iter().zip(self.world.profiles());
        self.world.set_profiles(
            known
                .map(|(member, known)| {
                    member.as_ref().map_or(known, |member| &member.profile).clone()
                })
                .collect(),
        );
        if resume == Resume::Fresh {
            self.world.begin()?;
        }
        if let Some((reached, cause)) = self.interruption.take() {
            let (resumed_at, rounds_redone) =
                (self.world.step(), reached.saturating_sub(self.world.step()));
            info!("resuming at round {resumed_at}, with {rounds_redone} rounds to do again");
            self.note(Interruption { cause, resumed_at, rounds_redone })?;
        }
        (self.epoch, self.present) = (self.epoch.wrapping_add(1), self.connected());
        (self.has_started, self.wants_relink) = (true, false);
        self.lost_peers.fill(AgentSet::default());

        let plan = self.world.plan().clone();
        let peer = |id, member: &Member| Peer {
            id,
            address: member.address.clone(),
            listens: member.profile.listens,
            dialect: member.profile.dialect.clone(),
        };
        let peers: Vec<_> =
            (0..).zip(&self.members).map(|(id, member)| Some(peer(id, member.as_ref()?))).collect();
        // Half, so that an agent that waits for an absent peer still answers in time itself.
        let peer_deadline_ms =
            self.carries_on().then(|| plan.scenario.recovery.round_deadline.as_millis() as u32 / 2);
        let (epoch, run, games) =
            (self.epoch, self.summary().map_or(0, Summary::run_id), self.world.games());
        self.ask(SessionState::Starting, out, |_, agent| {
            ToAgent::Start(Start {
                epoch,
                run,
                setting: plan.setting(agent, games.clone()),
                peers: plan.peers[agent].iter().filter_map(|peer| peers[peer].clone()).collect(),
                resume,
                peer_deadline_ms,
            })
        });
        Ok(())
    }

    /// Takes the world back to the last checkpoint, and says what the agents should load.
    fn roll_back(&mut self) -> Result<Resume> {
        if let Some(archive) = self.archive.as_mut().filter(|_| self.has_started) {
            archive.furthest = archive.furthest.max(self.world.step());
            self.faults_before_going_back = self.world.faults().len();
            self.checkpoint = archive.restore(&mut self.world)?.map(|id| (id, self.world.step()));
        }
        Ok(match self.checkpoint {
            None => Resume::Fresh,
            Some((id, _)) if self.carries_on() => Resume::AtMost(id),
            Some((id, _)) => Resume::Checkpoint(id),
        })
    }

    /// Sends every present agent a message that it must answer.
    fn ask(
        &mut self,
        state: SessionState,
        out: &mut Vec<Output>,
        mut message: impl FnMut(&mut World, usize) -> ToAgent,
    ) {
        (self.state, self.awaited) = (state, self.present.clone());
        out.extend(
            self.present.iter().map(|agent| Output::Send(agent, message(&mut self.world, agent))),
        );
    }

    /// An agent is no longer awaited. Once none is, the stage is complete.
    fn hear_from(&mut self, agent: usize, out: &mut Vec<Output>) -> Result<()> {
        let was_awaited = self.awaited.contains(agent);
        self.awaited.set(agent, false);
        self.waits[agent] = AgentSet::default();
        if !was_awaited || !self.awaited.is_empty() {
            return Ok(());
        }
        match self.state {
            SessionState::Playing => self.play_step()?,
            SessionState::Saving => {
                let id = self.next_checkpoint();
                self.archive
                    .as_mut()
                    .map(|archive| archive.save(id, &mut self.world))
                    .transpose()?;
                self.checkpoint = Some((id, self.world.step()));
            }
            _ => {}
        }
        self.proceed(out)
    }

    fn next_checkpoint(&self) -> u64 {
        self.checkpoint.map_or(1, |(id, _)| id.wrapping_add(1))
    }

    fn play_step(&mut self) -> Result<()> {
        let Self { world, archive, replies, present, .. } = self;
        let absent = (0..replies.len()).filter(|&agent| !present.contains(agent)).collect();
        present.iter().for_each(|agent| world.note(agent, &replies[agent]));
        let choose = |turn: usize, actions: &mut [u8]| {
            let mut rest = actions;
            for (reply, &count) in replies.iter().zip(&self.deciders) {
                let own = rest.split_off_mut(..count).unwrap_or_default();
                own.iter_mut().zip(turn * count..).for_each(|(action, place)| {
                    *action = reply.actions.get(place).copied().unwrap_or(0)
                });
            }
            Ok(())
        };
        let Some(archive) = archive else {
            world.advance(&absent, choose, |_| {})?;
            world.take_trace();
            return Ok(());
        };
        record::begin_step(&mut archive.steps, &absent);
        world.advance(&absent, choose, |actions| {
            actions.iter().for_each(|&action| archive.steps.push(action))
        })?;
        archive.flush(world, false)
    }

    /// Between steps: does whatever is next.
    fn proceed(&mut self, out: &mut Vec<Output>) -> Result<()> {
        let unsaved = self.world.step() - self.checkpoint.map_or(0, |(_, step)| step);
        let is_due = self
            .world
            .plan()
            .scenario
            .recovery
            .checkpoint_rounds
            .is_some_and(|rounds| unsaved >= rounds);
        let epoch = self.epoch;
        if self.world.is_over() {
            self.state = SessionState::Ended;
        } else if self.wants_relink && self.state != SessionState::Starting {
            self.start_epoch(out)?;
        } else if (std::mem::take(&mut self.wants_checkpoint) || is_due)
            && unsaved > 0
            && self.archive.is_some()
        {
            let id = self.next_checkpoint();
            self.ask(SessionState::Saving, out, |_, _| ToAgent::Checkpoint { epoch, id });
        } else if self.allowance == 0 {
            self.state = SessionState::Held;
        } else {
            self.allowance -= 1;
            self.ask(SessionState::Playing, out, |world, agent| {
                ToAgent::Round(world.round_for(agent, epoch))
            });
        }
        Ok(())
    }

    fn wake(&mut self, out: &mut Vec<Output>) -> Result<()> {
        if self.state == SessionState::Held { self.proceed(out) } else { Ok(()) }
    }

    /// Takes a checkpoint after the current step.
    pub fn request_checkpoint(&mut self, out: &mut Vec<Output>) -> Result<()> {
        self.wants_checkpoint = true;
        self.wake(out)
    }

    /// Under `carry-on`: begins a new epoch after the current step, with all who are connected.
    pub fn request_relink(&mut self, out: &mut Vec<Output>) -> Result<()> {
        self.wants_relink = true;
        self.wake(out)
    }

    /// Plays this many more steps, and then holds.
    pub fn allow(&mut self, steps: u64, out: &mut Vec<Output>) -> Result<()> {
        self.allowance = steps;
        self.wake(out)
    }

    /// Writes the results, and tells the agents to leave.
    pub fn conclude(&mut self, out: &mut Vec<Output>) -> Result<()> {
        self.archive.as_mut().map(|archive| archive.conclude(&mut self.world)).transpose()?;
        self.state = SessionState::Done;
        out.extend(self.connected().iter().map(|agent| self.finish(agent)));
        Ok(())
    }

    fn finish(&self, agent: usize) -> Output {
        let setting = self.world.plan().setting(agent, self.world.games());
        Output::Send(
            agent,
            ToAgent::Finish { run: self.summary().map_or(0, Summary::run_id), setting },
        )
    }

    /// The first round whose faults are not yet decided.
    pub(super) fn next_free_step(&self) -> u64 {
        self.world.step() + u64::from(self.has_started || self.checkpoint.is_some())
    }
}
