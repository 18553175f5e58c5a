//! An agent through a whole run: epochs, checkpoints and lost peers. It has no socket or clock.

use crate::Context;
use crate::deciders::stream_index;
use crate::decision_log::DecisionLog;
use crate::inbox::Violation;
use crate::player::{Links, Output, Player};
use crate::registry::{self, LearnerFactory};
use crate::saved::{self, Learned, Owner};
use anyhow::{Result, ensure};
use sinkward_numbers::Stream;
use sinkward_protocol::*;
use sinkward_settings::bad_input;
use sinkward_storage::Storage;
use std::sync::Arc;

/// What an agent's owner decides. None of it crosses the wire, except the learner's profile.
#[derive(Clone)]
pub struct AgentSettings {
    pub name: String,
    pub learner: Arc<dyn LearnerFactory>,
    /// The learner's settings as written, by which a checkpoint knows that it still applies.
    pub learner_text: String,
    pub seed: u64,
    /// The games whose decisions are logged.
    pub trace: Vec<u32>,
    pub start_from: Option<Arc<Learned>>,
    pub frozen: bool,
}

/// Opens the storage for the run with the given id.
pub type OpenStorage = Box<dyn FnMut(u64) -> Result<Box<dyn Storage>> + Send>;

struct Run {
    owner: Owner,
    storage: Box<dyn Storage>,
    player: Player,
    epoch: Epoch,
}

#[derive(Default)]
struct Epoch {
    /// Peers whose links have yet to come up.
    linking: AgentSet,
    carries_on: bool,
    /// A peer is lost and nothing more happens until the next epoch.
    is_broken: bool,
    is_last_round: bool,
}

/// One agent. Give it what arrives, and do what it puts in `out`.
pub struct Agent {
    settings: AgentSettings,
    open_storage: OpenStorage,
    run: Option<Run>,
    has_results: bool,
    is_finished: bool,
}

impl Agent {
    pub fn new(settings: AgentSettings, open_storage: OpenStorage) -> Self {
        Self { settings, open_storage, run: None, has_results: false, is_finished: false }
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    pub fn profile(&self) -> Profile {
        self.settings.learner.profile()
    }

    /// The rules, once a run has started.
    pub fn setting(&self) -> Option<&Setting> {
        self.run.as_ref().map(|run| &run.player.setting)
    }

    /// The step that it is in or has last answered.
    pub fn step(&self) -> Option<u64> {
        self.run.as_ref().map(|run| run.player.step()).filter(|&step| step < u64::MAX)
    }

    /// Its own learning curve so far.
    pub fn curve(&self) -> Vec<crate::OwnCurveRow> {
        self.run.as_ref().map(|run| run.player.results.curve()).unwrap_or_default()
    }

    /// It has played the last round and written its own results.
    pub fn has_results(&self) -> bool {
        self.has_results
    }

    /// The coordinator has ended the run.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// The set of peers that hold it up.
    pub fn waiting_for(&self) -> AgentSet {
        let run = self.run.as_ref().filter(|run| !run.epoch.is_broken);
        run.map(|run| run.epoch.linking.union(&run.player.waiting_for())).unwrap_or_default()
    }

    pub fn from_coordinator(&mut self, message: ToAgent, out: &mut Vec<Output>) -> Result<()> {
        match message {
            ToAgent::Start(start) => self.start(start, out),
            ToAgent::Round(round) => {
                let Some(run) = Self::current(&mut self.run, round.epoch) else { return Ok(()) };
                run.epoch.is_last_round = round.last;
                run.player.begin(round, out)?;
                self.advance(out)
            }
            ToAgent::Checkpoint { epoch, id } => {
                let Some(run) = Self::current(&mut self.run, epoch) else { return Ok(()) };
                ensure!(
                    run.player.is_between_rounds(),
                    "the coordinator asked for a checkpoint in mid-round"
                );
                saved::write_checkpoint(id, &run.owner, &mut run.player, &mut *run.storage)?;
                out.push(Output::ToCoordinator(ToCoordinator::Saved { epoch, id }));
                Ok(())
            }
            ToAgent::Refuse(reason) => Err(bad_input!(
                "the coordinator refused this agent: {}",
                reason.replace(char::is_control, " ")
            )),
            ToAgent::Finish { run, setting } => self.finish(run, setting),
        }
    }

    /// Under `carry-on` a run may end without this agent. What it has learned is then in its memory,
    /// or after a restart in its last checkpoint, and is written down before the checkpoints go.
    fn finish(&mut self, id: u64, setting: Setting) -> Result<()> {
        ensure!(self.is_own(&setting), "the coordinator sent a malformed finish");
        self.is_finished = true;
        let owner = Owner::new(id, &self.settings);
        let (mut storage, mut player) = match self.run.take().filter(|run| run.owner == owner) {
            Some(run) => (run.storage, Some(run.player)),
            None => ((self.open_storage)(id)?, None),
        };
        if player.is_none() && saved::has_only_checkpoints(&*storage)? {
            saved::resume(
                Resume::Current,
                &owner,
                player.insert(self.fresh_player(setting)?),
                &*storage,
            )?;
        }
        if let Some(player) = player.as_mut().filter(|_| !self.has_results && storage.keeps_files())
        {
            saved::write_results(&self.settings, player, &mut *storage)?;
        }
        saved::remove_checkpoints(&mut *storage, |_| true)
    }

    fn is_own(&self, setting: &Setting) -> bool {
        setting.is_sound() && setting.role().name == self.settings.name
    }

    pub fn from_peer(&mut self, peer: usize, message: ToPeer, out: &mut Vec<Output>) -> Result<()> {
        let Some(run) = Self::current(&mut self.run, message.epoch) else { return Ok(()) };
        if !run.player.links().includes(peer) {
            return Ok(());
        }
        if let Err(Violation(peer, reason)) = run.player.receive(peer, message) {
            run.lose(peer, reason, out);
        }
        self.advance(out)
    }

    /// The link to `peer` is up in the current epoch.
    pub fn peer_linked(&mut self, peer: usize, out: &mut Vec<Output>) {
        if let Some(run) = &mut self.run {
            run.stop_linking(peer, out);
        }
    }

    /// The link to `peer` has ended, or it has missed its deadline.
    pub fn peer_lost(&mut self, peer: usize, reason: &str, out: &mut Vec<Output>) -> Result<()> {
        if let Some(run) = &mut self.run {
            run.lose(peer, reason, out);
        }
        self.advance(out)
    }

    /// The link to the coordinator has ended, and with it the epoch.
    pub fn coordinator_lost(&mut self) {
        if let Some(run) = &mut self.run {
            run.epoch.is_broken = true;
        }
    }

    #[inline]
    fn current(run: &mut Option<Run>, epoch: u32) -> Option<&mut Run> {
        run.as_mut().filter(|run| run.player.links().epoch == epoch && !run.epoch.is_broken)
    }

    /// Goes on as far as it can. A driver calls this only for a learner that had not yet decided.
    pub fn advance(&mut self, out: &mut Vec<Output>) -> Result<()> {
        while let Some(run) = self.run.as_mut().filter(|run| !run.epoch.is_broken) {
            match run.player.advance(out)? {
                Err(Violation(peer, reason)) => run.lose(peer, reason, out),
                Ok(None) => break,
                Ok(Some(reply)) => {
                    run.player.log.flush(&mut *run.storage, false)?;
                    if run.epoch.is_last_round && run.storage.keeps_files() {
                        saved::write_results(&self.settings, &mut run.player, &mut *run.storage)?;
                        self.has_results = true;
                    }
                    out.push(Output::ToCoordinator(ToCoordinator::Reply(reply)));
                    break;
                }
            }
        }
        Ok(())
    }

    fn start(&mut self, start: Start, out: &mut Vec<Output>) -> Result<()> {
        let Start { epoch, run: id, setting, peers, resume, peer_deadline_ms } = start;
        let is_sound = self.is_own(&setting)
            && peers.iter().all(|peer| setting.peers.contains(peer.id.into()));
        ensure!(is_sound, "the coordinator sent a malformed start");
        let owner = Owner::new(id, &self.settings);
        let earlier =
            self.run.take().filter(|run| run.owner == owner && run.player.setting == setting);
        let (storage, mut player) = match earlier {
            Some(run) if resume == Resume::Current => (run.storage, run.player),
            earlier => {
                let storage = match earlier {
                    Some(run) => run.storage,
                    None => (self.open_storage)(id)?,
                };
                let mut player = self.fresh_player(setting)?;
                saved::resume(resume, &owner, &mut player, &*storage)?;
                (storage, player)
            }
        };

        let those = |test: &dyn Fn(&Peer) -> bool| {
            peers.iter().filter(|peer| test(peer)).map(|peer| usize::from(peer.id)).collect()
        };
        let profile = &player.profile;
        let links = Links {
            epoch,
            listeners: those(&|peer| peer.listens),
            sources: those(&|_| profile.listens),
            partners: those(&|peer| profile.dialect.is_some() && peer.dialect == profile.dialect),
        };
        let linking = links.all();
        player.enter_epoch(links);
        let linked = peers.into_iter().filter(|peer| linking.contains(peer.id.into()));
        out.push(Output::Relink {
            epoch,
            peers: linked.map(|peer| (peer.id.into(), peer.address)).collect(),
        });
        if linking.is_empty() {
            out.push(Output::ToCoordinator(ToCoordinator::Ready { epoch }));
        }
        let epoch = Epoch { linking, carries_on: peer_deadline_ms.is_some(), ..Epoch::default() };
        self.run = Some(Run { owner, storage, player, epoch });
        self.has_results = false;
        Ok(())
    }

    fn fresh_player(&self, setting: Setting) -> Result<Player> {
        let AgentSettings { learner, seed, trace, start_from, frozen, .. } = &self.settings;
        registry::check(&**learner, &setting)
            .map_err(|problem| bad_input!("{}", problem.under("learner")))?;
        let games = setting.first_game..setting.first_game + setting.games;
        let streams: Vec<_> = games
            .flat_map(|game| (0..setting.deciders).map(move |decider| stream_index(game, decider)))
            .map(|index| Stream::new(*seed, "learner", index))
            .collect();
        let mut batch = learner
            .batch(&Context { setting: &setting, frozen: *frozen, trace }, streams.clone())?;
        if let Some(learned) = start_from {
            learned.check(&learner.profile(), &setting)?;
            learned.load_into(&mut *batch, &setting, streams)?;
        }
        let mut player =
            Player::new(setting, learner.profile(), *seed, batch, DecisionLog::new(trace.clone()));
        player.program = learner.program().map(|source| (source.clone(), source.read()));
        Ok(player)
    }
}

impl Run {
    fn stop_linking(&mut self, peer: usize, out: &mut Vec<Output>) {
        if self.epoch.linking.contains(peer) {
            self.epoch.linking.set(peer, false);
            if self.epoch.linking.is_empty() && !self.epoch.is_broken {
                out.push(Output::ToCoordinator(ToCoordinator::Ready {
                    epoch: self.player.links().epoch,
                }));
            }
        }
    }

    fn lose(&mut self, peer: usize, reason: &str, out: &mut Vec<Output>) {
        let links = self.player.links();
        if self.epoch.is_broken || !links.includes(peer) {
            return;
        }
        out.push(Output::Drop(peer, reason.into()));
        out.push(Output::ToCoordinator(ToCoordinator::PeerLost {
            epoch: links.epoch,
            peer: peer as AgentId,
        }));
        self.player.unlink(peer);
        self.epoch.is_broken = !self.epoch.carries_on;
        self.stop_linking(peer, out);
    }
}
