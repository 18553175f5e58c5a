//! The test that every learner must pass, built in or a user's: `sinkward check-learner`.

use crate::local::{LocalAgents, play};
use anyhow::{Context, Result, ensure};
use sinkward_coordinator::run::{Archive, Summary};
use sinkward_coordinator::{Coordinator, World};
use sinkward_settings::document::Document;
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;
use sinkward_storage::Memory;
use std::path::Path;
use toml::Value;

const FORWARDING: &str =
    "[battery]\ncapacity = 8\n[[agent]]\nsensors = 24\n[[agent]]\nsensors = 24";
const WBAN: &str = "max_rounds = 60\n[game]\nkind = 'wban'\n[[agent]]\n[[agent]]";
const POWER_CONTROL: &str = "max_rounds = 60\n[game]\nkind = 'power-control'\n[[agent]]\n[[agent]]";
const FAULTS: &str = r#"fault = [
    { kind = "peer-loss", rate = 0.3, until = 25 },
    { kind = "peer-delay", rounds = 3, jitter = 3, from = 15, until = 30 },
    { kind = "agent-cut", agent = "a", from = 5, until = 8 },
    { kind = "agent-crash", agent = "a", from = 12, until = 14 },
    { kind = "agent-crash", agent = "a", memory = "lost", clock = "run", from = 45, until = 47 },
    { kind = "agent-crash", agent = "b", from = 18, until = 21 },
]"#;

/// A learner under test.
pub struct Candidate<'a> {
    /// As a scenario would write it.
    pub learner: Value,
    /// What paths in its settings are relative to.
    pub folder: &'a Path,
    pub registry: &'a Registry,
}

/// Built-in learners that need settings, with some that suit any game that they can play.
pub fn example_of(name: &str) -> Option<Value> {
    match name {
        "exec" => None,
        "fixed" => "{ kind = 'fixed', action = 'AF' }".parse().ok(),
        "two-phase" => "{ kind = 'two-phase', discount = 0.9, peer_discount = 0.95 }".parse().ok(),
        "markov-search" => "{ kind = 'markov-search', search_rounds = 20 }".parse().ok(),
        _ => Some(name.into()),
    }
}

impl Candidate<'_> {
    /// Runs every check, telling `report` of each. Returns whether all passed.
    pub fn check(&self, report: &mut dyn FnMut(&str, &Result<String>)) -> Result<bool> {
        let games = [FORWARDING, WBAN, POWER_CONTROL];
        let playable: Vec<_> = games
            .into_iter()
            .filter(|game| self.setup(game, "", [&self.learner, &"random".into()]).is_ok())
            .collect();
        let Some(&game) = playable.first() else {
            return self.setup(FORWARDING, "", [&self.learner; 2]).map(|_| false);
        };
        let mut has_passed = true;
        let mut check = |subject: &str, finding: Result<String>| {
            report(subject, &finding);
            has_passed &= finding.is_ok();
            finding.is_ok()
        };
        if check("same seed, same moves", self.repeats_itself(game)) {
            check("save and restore", self.resumes(game, ""));
            check("missing announcements", self.resumes(game, FAULTS));
            check("games apart", self.keeps_games_apart(game));
            check("every opponent", self.meets_everyone(&playable));
        }
        Ok(has_passed)
    }

    fn setup(&self, game: &str, keys: &str, learners: [&Value; 2]) -> Result<RunSetup> {
        let text =
            format!("games = 3\nepisodes = 3\nrecovery.checkpoint_rounds = 7\n{keys}\n{game}");
        let mut document = Document::parse(&self.folder.join("check-learner"), &text)?;
        for (agent, learner) in learners.into_iter().enumerate() {
            document.set(&format!("agent.{agent}.learner"), learner.clone(), "the learner")?;
        }
        RunSetup::new(&document, self.registry)
    }

    /// Against itself, so that its notes and negotiation are used, and against chance.
    fn matches(&self, game: &str, keys: &str) -> Result<[RunSetup; 2]> {
        let itself = self.setup(game, keys, [&self.learner; 2])?;
        Ok([itself, self.setup(game, keys, [&self.learner, &"random".into()])?])
    }

    fn repeats_itself(&self, game: &str) -> Result<String> {
        let mut rounds = 0;
        for setup in self.matches(game, "")? {
            let (first, second) = (play(&setup, 0..3)?, play(&setup, 0..3)?);
            ensure!(
                first.digest() == second.digest(),
                "two runs differ; draw only from the seed or the draws that it is given"
            );
            rounds += first.game_rounds();
        }
        Ok(format!("{rounds} rounds came out alike twice"))
    }

    fn resumes(&self, game: &str, faults: &str) -> Result<String> {
        let mut restarts = 0;
        for setup in self.matches(game, faults)? {
            let (digest, count) = play_with_restarts(&setup)?;
            ensure!(
                digest == play(&setup, 0..3)?.digest(),
                "it plays differently after a restart; save all that it knows, its random state included"
            );
            restarts += count;
        }
        let under = if faults.is_empty() { "" } else { "under loss, delay, cuts and crashes, " };
        Ok(format!("{under}{restarts} restarts from checkpoints changed nothing"))
    }

    fn keeps_games_apart(&self, game: &str) -> Result<String> {
        let [setup, _] = self.matches(game, "")?;
        let is_alike = play(&setup, 0..3)?.results()[1] == play(&setup, 1..2)?.results()[0];
        Ok(if is_alike {
            "a game is the same alone as among others"
        } else {
            "it shares state between games, so results depend on their number"
        }
        .into())
    }

    fn meets_everyone(&self, games: &[&str]) -> Result<String> {
        let mut matches = 0;
        for (name, other) in self
            .registry
            .learners
            .entries()
            .iter()
            .filter_map(|entry| Some((entry.about.name, example_of(entry.about.name)?)))
        {
            let seatings = games.iter().flat_map(|game| {
                [(game, [&self.learner, &other]), (game, [&other, &self.learner])]
            });
            for setup in
                seatings.filter_map(|(game, learners)| self.setup(game, "", learners).ok()).take(2)
            {
                play(&setup, 0..2).with_context(|| format!("against {name}"))?;
                matches += 1;
            }
        }
        Ok(format!("{matches} matches were played to their end"))
    }
}

/// Plays with every agent replaced by a new one now and then. Returns the digest, and how often.
pub(crate) fn play_with_restarts(setup: &RunSetup) -> Result<(String, u32)> {
    let (plan, disks): (_, Vec<_>) =
        (&setup.plan, setup.agents.iter().map(|_| Memory::default()).collect());
    let archive =
        Archive::create(Box::new(Memory::default()), Summary::new(plan, 0, String::new()))?;
    let mut coordinator =
        Coordinator::new(World::new(plan.clone(), 0..plan.scenario.games)?, Some(archive), 0)?;
    let (mut restarts, mut out) = (0, Vec::new());
    loop {
        let disks = disks.clone();
        let mut table = LocalAgents::new(&setup.agents, move |agent| Ok(disks[agent].clone()));
        table.join(&mut coordinator, &mut out)?;
        while coordinator.world.step() < 11 << restarts.min(32) {
            table.deliver(&mut out, |_, _| {})?;
            table.answer(&mut coordinator, &mut out)?;
            if coordinator.has_ended() {
                return Ok((coordinator.world.digest(), restarts));
            }
        }
        out.clear();
        tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::new(), || {
            (0..setup.agents.len())
                .try_for_each(|agent| coordinator.lose(agent, "restarted", &mut out))
        })?;
        restarts += 1;
    }
}
