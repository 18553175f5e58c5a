//! An agent's side of a round: a state machine from messages to messages, with no I/O.

use crate::batch::BatchedLearner;
use crate::deciders::{Deciders, stream_index};
use crate::decision_log::DecisionLog;
use crate::inbox::{Inbox, OUT_OF_TURN, RemarkReader, Violation};
use crate::link_layer::LinkLayer;
use crate::results::OwnResults;
use crate::{Clock, Heard, Observation, Reason};
use anyhow::{Result, ensure};
use sinkward_numbers::Stream;
use sinkward_numbers::curve::Moments;
use sinkward_protocol::*;

/// Something for the driver to do.
#[derive(Debug)]
pub enum Output {
    ToCoordinator(ToCoordinator),
    /// To each peer in the set.
    ToPeers(AgentSet, ToPeer),
    /// End the link to a peer, for this reason.
    Drop(usize, String),
    /// End all links to peers, and bring up these, each by its address, for a new epoch.
    Relink {
        epoch: u32,
        peers: Vec<(usize, String)>,
    },
}

/// Who this agent exchanges messages with in one epoch, as sets.
#[derive(Default)]
pub(crate) struct Links {
    pub epoch: u32,
    /// Peers that wait for its announcements.
    pub listeners: AgentSet,
    /// Peers whose announcements it waits for.
    pub sources: AgentSet,
    /// Peers that negotiate in its dialect.
    pub partners: AgentSet,
}

impl Links {
    pub fn all(&self) -> AgentSet {
        self.listeners.union(&self.sources)
    }

    pub fn includes(&self, peer: usize) -> bool {
        self.sources.contains(peer) || self.listeners.contains(peer)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum RoundState {
    Listening,
    Negotiating { exchange: u32 },
    Deciding,
    Answered,
}

pub(crate) struct Player {
    pub setting: Setting,
    pub profile: Profile,
    pub seed: u64,
    pub batch: Box<dyn BatchedLearner>,
    pub link_layers: Vec<LinkLayer>,
    pub results: OwnResults,
    pub log: DecisionLog,
    pub program: crate::saved::Started,
    links: Links,
    inbox: Inbox,
    state: RoundState,
    round: Round,
    /// The turns in which the learner spoke in the current exchange.
    speaking: Vec<u32>,
    /// Each peer's message of the current stage.
    received: Vec<Option<PeerBody>>,
    heard: Vec<Heard>,
    /// What the link layer noticed in this step, ascending.
    diagnostics: Vec<RoundDiagnostics>,
}

impl Player {
    pub fn new(
        setting: Setting,
        profile: Profile,
        seed: u64,
        batch: Box<dyn BatchedLearner>,
        log: DecisionLog,
    ) -> Self {
        Self {
            link_layers: vec![LinkLayer::default(); setting.games as usize],
            results: OwnResults::new(&setting),
            inbox: Inbox::new(setting.roles.len()),
            received: vec![None; setting.roles.len()],
            setting,
            profile,
            seed,
            batch,
            log,
            program: None,
            links: Links::default(),
            state: RoundState::Answered,
            round: Round::default(),
            speaking: Vec::new(),
            heard: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    /// Abandons any round in progress.
    pub fn enter_epoch(&mut self, links: Links) {
        self.links = links;
        self.inbox = Inbox::new(self.setting.roles.len());
        self.state = RoundState::Answered;
        // No step has this number, so a peer's early message waits for the first round.
        self.round = Round { step: u64::MAX, ..Round::default() };
    }

    pub fn links(&self) -> &Links {
        &self.links
    }

    pub fn step(&self) -> u64 {
        self.round.step
    }

    pub fn is_between_rounds(&self) -> bool {
        self.state == RoundState::Answered
    }

    /// The set of peers that hold this round up.
    pub fn waiting_for(&self) -> AgentSet {
        self.needed().difference(self.inbox.filled())
    }

    /// The peers from which the round needs a message next.
    #[inline]
    fn needed(&self) -> &AgentSet {
        match self.state {
            RoundState::Listening => &self.links.sources,
            RoundState::Negotiating { .. } => &self.links.partners,
            RoundState::Deciding | RoundState::Answered => AgentSet::EMPTY,
        }
    }

    /// Treats a peer as silent for the rest of the epoch.
    pub fn unlink(&mut self, peer: usize) {
        let Links { listeners, sources, partners, .. } = &mut self.links;
        for set in [listeners, sources, partners] {
            set.set(peer, false);
        }
        self.inbox.clear(peer);
    }

    pub fn receive(&mut self, peer: usize, message: ToPeer) -> Result<(), Violation> {
        if !self.links.sources.contains(peer) {
            return Err(Violation(peer, OUT_OF_TURN));
        }
        self.inbox.push(peer, message)
    }

    /// Takes in a round and announces its outcome.
    pub fn begin(&mut self, mut round: Round, out: &mut Vec<Output>) -> Result<()> {
        ensure!(
            self.is_between_rounds() && self.is_sound(&round),
            "the coordinator sent a malformed round"
        );
        let first = self.setting.first_game;
        for briefing in std::mem::take(&mut round.briefings) {
            self.link_layers[(round.turns[briefing.turn as usize].game - first) as usize]
                .brief(briefing);
        }
        self.round = round;
        self.state = RoundState::Listening;
        if !self.links.listeners.is_empty() {
            let listeners = self.links.listeners.len();
            let announce = |turn: &Turn| {
                self.link_layers[(turn.game - first) as usize].announce(turn, listeners)
            };
            let all = self.round.turns.iter().map(announce).collect();
            self.send(self.links.listeners.clone(), PeerBody::Announcements(all), out);
        }
        Ok(())
    }

    fn is_sound(&self, round: &Round) -> bool {
        let games = self.setting.first_game..self.setting.first_game + self.setting.games;
        let actions = self.setting.role().actions.len();
        let outcome_is_sound = |outcome: Outcome| {
            usize::from(outcome.action) < actions && outcome.reward.abs() <= MAX_REWARD
        };
        let table = table_size(&self.setting.roles).unwrap_or(0);
        let briefing_is_sound = |briefing: &Briefing| {
            (briefing.turn as usize) < round.turns.len()
                && briefing.payoffs.len() == table
                && briefing.drains.len().is_multiple_of(table)
                && briefing
                    .payoffs
                    .iter()
                    .chain(&briefing.drains)
                    .all(|each| each.abs() <= MAX_REWARD)
        };
        round.step < u64::MAX
            && round.turns.is_sorted_by(|one, next| one.game < next.game)
            && round
                .turns
                .iter()
                .all(|t| games.contains(&t.game) && t.outcome.is_none_or(outcome_is_sound))
            && round.verdicts.iter().all(|verdict| verdict.delay.unwrap_or(0) <= MAX_DELAY)
            && round.briefings.iter().all(briefing_is_sound)
            && Deciders::are_sound(round, &self.setting, &self.profile)
    }

    /// Goes on as far as the messages at hand allow. Returns the reply once it is complete.
    /// After a violation, unlink that peer and call this again.
    pub fn advance(&mut self, out: &mut Vec<Output>) -> Result<Result<Option<Reply>, Violation>> {
        let mut reply = None;
        while !matches!(self.state, RoundState::Deciding | RoundState::Answered)
            && self.needed().is_subset(self.inbox.filled())
        {
            let next_exchange = match self.take_messages() {
                Ok(next_exchange) => next_exchange,
                Err(violation) => return Ok(Err(violation)),
            };
            if next_exchange == 0 {
                self.observe()
            } else {
                self.hear()
            }
            self.batch.think()?;
            if !self.speak(next_exchange, out)? {
                self.state = RoundState::Deciding;
            }
        }
        if self.state == RoundState::Deciding && self.batch.has_decided() {
            reply = Some(self.act()?);
            self.state = RoundState::Answered;
        }
        if self.state == RoundState::Answered {
            self.end_negotiations(out);
        }
        Ok(Ok(reply))
    }

    /// Moves the peers' messages of this stage to `received`, and returns the next exchange.
    fn take_messages(&mut self) -> Result<u32, Violation> {
        let step = self.round.step;
        let (peers, next_exchange) = match self.state {
            RoundState::Negotiating { exchange } => {
                self.inbox.check_remarks(&self.links.partners, step, exchange)?;
                (&self.links.partners, exchange + 1)
            }
            _ => {
                let turns = self.round.turns.len();
                self.inbox.check_announcements(&self.links.sources, step, turns, &self.setting)?;
                (&self.links.sources, 0)
            }
        };
        for (peer, received) in self.received.iter_mut().enumerate() {
            *received = if peers.contains(peer) { self.inbox.pop(peer, step) } else { None };
        }
        Ok(next_exchange)
    }

    fn observe(&mut self) {
        let round = std::mem::take(&mut self.round);
        let (mut verdicts, mut charges) = (round.verdicts.as_slice(), round.charges.as_slice());
        self.diagnostics.clear();
        self.speaking.clear();
        for (index, turn) in (0u32..).zip(&round.turns) {
            let game = (turn.game - self.setting.first_game) as usize;
            let own_verdicts;
            (own_verdicts, verdicts) = verdicts
                .split_at(verdicts.iter().take_while(|verdict| verdict.turn <= index).count());
            self.results.count(game, turn);
            if turn.status == Status::Wiped && self.link_layers[game].episode.is_some() {
                self.forget(game, round.step);
            }
            if !is_crashed(turn) {
                self.heard.clear();
                if self.profile.listens {
                    self.receive_announcements(game, index, round.step, own_verdicts);
                }
                self.observe_turn(&round, index, &mut charges);
            }
        }
        self.round = round;
    }

    /// Wipes what one game's deciders have learned.
    #[cold]
    fn forget(&mut self, game: usize, step: u64) {
        let deciders = self.setting.deciders;
        for decider in 0..deciders {
            let index = stream_index(self.setting.first_game + game as u32, decider);
            let random = Stream::new(self.seed, &format!("after step {step}"), index);
            self.batch.forget(game * deciders as usize + decider as usize, random);
        }
        self.link_layers[game].forget();
    }

    /// Puts the announcements that arrive in turn `index` into `heard`, and counts the others.
    #[inline]
    fn receive_announcements(&mut self, game: usize, index: u32, step: u64, verdicts: &[Verdict]) {
        let link_layer = &mut self.link_layers[game];
        link_layer.release(step, &mut self.heard);
        let (late, mut lost) = (self.heard.len() as u32, 0);
        for peer in self.setting.peers.iter() {
            let announcement = match &mut self.received[peer] {
                Some(PeerBody::Announcements(all)) => all[index as usize].take(),
                _ => None,
            };
            let verdict = verdicts.iter().find(|verdict| usize::from(verdict.from) == peer);
            match announcement.zip(verdict.map_or(Some(0), |verdict| verdict.delay)) {
                Some((announcement, age)) => link_layer.admit(
                    step,
                    Heard { peer, age, overtaken: false, announcement },
                    &mut self.heard,
                ),
                None => lost += 1,
            }
        }
        if lost != 0 || late != 0 {
            self.diagnostics.push(RoundDiagnostics {
                turn: index,
                lost,
                late,
                ..Default::default()
            });
        }
    }

    /// Tells each decider of turn `index`, and takes that turn's share of `charges`.
    #[inline]
    fn observe_turn(&mut self, round: &Round, index: u32, charges: &mut &[f64]) {
        let (turn, deciders) = (&round.turns[index as usize], Deciders::of(round, &self.setting));
        let game = (turn.game - self.setting.first_game) as usize;
        let link_layer = &mut self.link_layers[game];
        let is_cut_off = turn.status == Status::CutOff;
        let sensors =
            if is_cut_off { 0 } else { link_layer.drains.len() / link_layer.payoffs.len().max(1) };
        let mut seen = Observation {
            clock: clock(round.step, turn),
            new_episode: link_layer.episode.replace(turn.episode) != Some(turn.episode),
            outcome: turn.outcome,
            level: (!is_cut_off).then_some(turn.level),
            heard: &self.heard,
            partners: if turn.status == Status::Clear {
                &self.links.partners
            } else {
                AgentSet::EMPTY
            },
            decider: 0,
            features: &[],
            legal: deciders.all_actions,
            payoffs: &link_layer.payoffs,
            drains: &link_layer.drains,
            charges: charges.split_off(..sensors).unwrap_or_default(),
            new_briefing: std::mem::take(&mut link_layer.new_briefing),
        };
        for decider in 0..deciders.count {
            deciders.fill(&mut seen, index as usize, decider);
            self.batch.observe(game * deciders.count + decider, &seen);
            if decider == 0 {
                self.log.saw(turn.game, &seen, &self.setting);
            }
        }
        if !seen.partners.is_empty() {
            self.speaking.push(index);
        }
    }

    fn hear(&mut self) {
        let agents = self.received.len();
        let mut remarks = Vec::with_capacity(agents);
        let mut readers: Vec<_> = (self.received.iter())
            .map(|body| match body {
                Some(PeerBody::Remarks { remarks, .. }) => RemarkReader::new(remarks),
                _ => RemarkReader::default(),
            })
            .collect();
        for &turn in &self.speaking {
            remarks.clear();
            remarks.extend(readers.iter_mut().map(|reader| reader.seek(turn)));
            let game = self.round.turns[turn as usize].game - self.setting.first_game;
            self.batch.hear(game as usize, &remarks);
        }
    }

    /// Sends what the learner has to say, and returns whether there was anything.
    fn speak(&mut self, exchange: u32, out: &mut Vec<Output>) -> Result<bool> {
        let name = &self.profile.learner;
        let (games, partners) = (self.speaking.len(), self.links.partners.len());
        let mut remarks =
            Remarks { lengths: Vec::with_capacity(games), bytes: Vec::with_capacity(32 * games) };
        for &turn in &self.speaking {
            let game = self.round.turns[turn as usize].game - self.setting.first_game;
            let before = remarks.bytes.len();
            self.batch.speak(game as usize, &mut remarks.bytes);
            let length = remarks.bytes.len().wrapping_sub(before);
            ensure!(
                length <= MAX_REMARK_BYTES,
                "{name} made a remark past the limit of {MAX_REMARK_BYTES} bytes"
            );
            if length > 0 {
                remarks.lengths.push((turn, length as u16));
                self.link_layers[game as usize].traffic.count(partners, length);
            }
        }
        self.speaking.clear();
        self.speaking.extend(remarks.lengths.iter().map(|&(turn, _)| turn));
        if self.speaking.is_empty() {
            return Ok(false);
        }
        ensure!(
            exchange < MAX_EXCHANGES,
            "{name} still negotiates after {MAX_EXCHANGES} exchanges"
        );
        self.send(self.links.partners.clone(), PeerBody::Remarks { exchange, remarks }, out);
        self.state = RoundState::Negotiating { exchange };
        Ok(true)
    }

    fn act(&mut self) -> Result<Reply> {
        let (round, deciders) = (&self.round, Deciders::of(&self.round, &self.setting));
        let mut reply = Reply { epoch: round.epoch, step: round.step, ..Reply::default() };
        let mut noticed = self.diagnostics.iter().peekable();
        reply.actions.reserve_exact(round.turns.len() * deciders.count);
        for (index, turn) in (0u32..).zip(&round.turns) {
            let game = (turn.game - self.setting.first_game) as usize;
            let (first, blank) =
                (game * deciders.count, RoundDiagnostics { turn: index, ..Default::default() });
            let mut diagnostics =
                noticed.next_if(|each| each.turn == index).copied().unwrap_or(blank);
            for decider in 0..deciders.count {
                if is_crashed(turn) {
                    reply.actions.push(0);
                    continue;
                }
                let legal = deciders.legal(index as usize, decider);
                let decision = self.batch.act(first + decider, &clock(round.step, turn), legal);
                deciders.check(&decision, legal, &self.profile.learner)?;
                reply.actions.push(decision.action as u8);
                diagnostics.skipped = diagnostics.skipped.saturating_add(decision.skipped);
                diagnostics.negotiation_failed |= decision.negotiation_failed;
                diagnostics.fell_back |=
                    matches!(decision.reason, Reason::StaleAgreement | Reason::Fallback);
                if decider == 0 {
                    self.log
                        .chose(turn.game, &decision, &self.setting, || self.batch.beliefs(first))?;
                    let link_layer = &mut self.link_layers[game];
                    (link_layer.note, link_layer.claim) =
                        (decision.note, decision.claim.map(|claim| claim as u8));
                }
            }
            if diagnostics != blank {
                reply.diagnostics.push(diagnostics);
            }
            if turn.round == 0 {
                let rates = (first..first + deciders.count)
                    .filter_map(|each| self.batch.take_error_rate(each));
                self.results.end_episode(game, turn, rates.collect::<Moments>().mean());
            }
            if turn.phase == Phase::Over {
                reply.traffic.push(self.link_layers[game].traffic);
            }
        }
        Ok(reply)
    }

    /// Tells partners that are still negotiating that this agent has no more to say.
    fn end_negotiations(&mut self, out: &mut Vec<Output>) {
        if self.inbox.filled().is_empty() {
            return;
        }
        for peer in self.inbox.filled().clone().iter() {
            if let Some(PeerBody::Remarks { exchange, remarks }) =
                self.inbox.pop(peer, self.round.step)
                && !remarks.lengths.is_empty()
            {
                self.send(
                    [peer].into_iter().collect(),
                    PeerBody::Remarks { exchange, remarks: Remarks::default() },
                    out,
                );
            }
        }
    }

    fn send(&self, to: AgentSet, body: PeerBody, out: &mut Vec<Output>) {
        out.push(Output::ToPeers(
            to,
            ToPeer { epoch: self.links.epoch, step: self.round.step, body },
        ));
    }
}

fn is_crashed(turn: &Turn) -> bool {
    matches!(turn.status, Status::Crashed | Status::Wiped)
}

fn clock(step: u64, turn: &Turn) -> Clock {
    Clock { step, episode: turn.episode, round: turn.round, phase: turn.phase }
}
