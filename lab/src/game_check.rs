//! The test that every game must pass, built in or a user's: `sinkward check-game`.

use crate::conformance::play_with_restarts;
use crate::local::{LocalAgents, play};
use anyhow::{Result, ensure};
use sinkward_coordinator::{Coordinator, World};
use sinkward_numbers::Stream;
use sinkward_numbers::figures::number;
use sinkward_protocol::{ActionSet, AgentSet, Phase, Profile, Round};
use sinkward_settings::document::Document;
use sinkward_setup::{Registry, RunSetup};

const GAMES: u32 = 3;
const MAX_ROUNDS: i64 = 200;
const PLAYTHROUGH_ROUNDS: usize = 6;

/// A scenario's game under test. Every agent plays at random, in a few short episodes.
pub struct GameCheck<'a> {
    document: Document,
    registry: &'a Registry,
    setup: RunSetup,
}

/// One step of random play: what each agent was told, and then each decider's action in game 0.
type RecordedStep = (Vec<Round>, Vec<u8>);

impl<'a> GameCheck<'a> {
    pub fn new(mut document: Document, registry: &'a Registry) -> Result<Self> {
        let rounds = document.get("max_rounds").and_then(toml::Value::as_integer);
        let rounds = rounds.unwrap_or(MAX_ROUNDS).min(MAX_ROUNDS);
        _ = ["axis", "study", "trace"].map(|key| document.take(key));
        for setting in [
            &format!("max_rounds={rounds}"),
            &format!("games={GAMES}"),
            "episodes=3",
            "recovery.checkpoint_rounds=7",
            "agent.*.learner=random",
        ] {
            document.set_from_argument(setting)?;
        }
        Ok(Self { setup: RunSetup::new(&document, registry)?, document, registry })
    }

    /// Runs every check, telling `report` of each. Returns whether all passed.
    pub fn run(&self, report: &mut dyn FnMut(&str, &Result<String>)) -> bool {
        let findings = [
            ("same seed, same result", self.repeats_itself()),
            ("save and restore", self.resumes()),
            ("observations", self.observes_within_ranges()),
            ("masks", self.enforces_masks()),
            ("privacy", self.keeps_rewards_private()),
        ];
        findings.iter().for_each(|(subject, finding)| report(subject, finding));
        findings.iter().all(|(_, finding)| finding.is_ok())
    }

    /// The first rounds of random play in game 0, as text to keep and compare.
    pub fn playthrough(&self) -> Result<String> {
        let (plan, steps) = (&self.setup.plan, play_at_random(&self.setup)?);
        let mut lines = vec![format!("game {}", plan.scenario.game.kind)];
        for (round, pair) in steps.windows(2).take(PLAYTHROUGH_ROUNDS).enumerate() {
            let [(before, actions), (after, _)] = pair else { continue };
            if before[0].turns[0].phase == Phase::Over {
                break;
            }
            lines.push(format!("round {round}"));
            for (agent, role) in plan.roles.iter().enumerate() {
                let values = before[agent].deciders.iter().flat_map(|inputs| &inputs.features);
                let seen: String = plan
                    .rules
                    .features
                    .iter()
                    .zip(values)
                    .map(|(feature, &value)| {
                        format!(" sees {} {},", feature.name, number(value.into()))
                    })
                    .collect();
                let played: Vec<_> = actions[plan.deciders(agent)]
                    .iter()
                    .map(|&action| &*role.actions[usize::from(action)])
                    .collect();
                let reward = after[agent].turns[0]
                    .outcome
                    .map_or("unseen".into(), |outcome| format!("{:.6}", outcome.reward));
                lines.push(format!(
                    "  {}{seen} plays {}, earns {reward}",
                    role.name,
                    played.join(" ")
                ));
            }
        }
        Ok(lines.join("\n"))
    }

    fn repeats_itself(&self) -> Result<String> {
        let (mut first, second) = (play(&self.setup, 0..GAMES)?, play(&self.setup, 0..GAMES)?);
        ensure!(
            first.digest() == second.digest(),
            "two runs differ; draw only from the episode's stream"
        );
        ensure!(
            first.results()[1] == play(&self.setup, 1..2)?.results()[0],
            "a game alone differs from the same game among others; share no changing state between games"
        );
        Ok(format!("{} rounds came out alike twice", first.game_rounds()))
    }

    fn resumes(&self) -> Result<String> {
        let (digest, restarts) = play_with_restarts(&self.setup)?;
        ensure!(
            digest == play(&self.setup, 0..GAMES)?.digest(),
            "it plays differently after a restart; save all that changes, its stream included"
        );
        Ok(format!("{restarts} restarts from checkpoints changed nothing"))
    }

    fn observes_within_ranges(&self) -> Result<String> {
        let (plan, mut count) = (&self.setup.plan, 0);
        for (agent, round) in
            play_at_random(&self.setup)?.iter().flat_map(|(rounds, _)| rounds.iter().enumerate())
        {
            let per_turn = plan.deciders(agent).len() * plan.rules.features.len();
            let turns = round
                .deciders
                .iter()
                .flat_map(|inputs| inputs.features.chunks(per_turn.max(1)).zip(&round.turns));
            for (values, _) in turns.filter(|(_, turn)| !turn.status.is_away()) {
                for (value, feature) in values.iter().zip(plan.rules.features.iter().cycle()) {
                    ensure!(
                        (feature.low..=feature.high).contains(value),
                        "{} was {value}, outside its range of {} to {}",
                        feature.name,
                        feature.low,
                        feature.high
                    );
                    count += 1;
                }
            }
        }
        Ok(if count == 0 {
            "it has no features".into()
        } else {
            format!("{count} values were within their ranges")
        })
    }

    /// Every decider always has a legal action, and a game that declares no masks has none.
    fn enforces_masks(&self) -> Result<String> {
        let plan = &self.setup.plan;
        let (mut coordinator, mut out) =
            (Coordinator::new(World::new(plan.clone(), 0..1)?, None, 0)?, Vec::new());
        let (mut agents, mut restricted) = (LocalAgents::without_storage(&self.setup.agents), 0);
        agents.join(&mut coordinator, &mut out)?;
        while !coordinator.has_ended() {
            let is_over =
                coordinator.world.view(0, false).is_none_or(|view| view.phase == Phase::Over);
            let has_begun = coordinator.world.step() > 0;
            if let Some(state) = coordinator.world.game_state(0).filter(|_| has_begun && !is_over) {
                for (decider, &agent) in plan.owners.iter().enumerate() {
                    let all = ActionSet::first(plan.roles[usize::from(agent)].actions.len()).0;
                    let legal = state.legal(decider).0 & all;
                    ensure!(legal != 0, "decider {decider} has no legal action; leave it one");
                    ensure!(
                        legal == all || plan.rules.has_masks,
                        "it has illegal actions; set `has_masks` in its rules"
                    );
                    restricted += u64::from(legal != all);
                }
            }
            // The coordinator drops an agent that answers with an illegal action, which fails this.
            agents.deliver(&mut out, |_, _| {})?;
            agents.answer(&mut coordinator, &mut out)?;
        }
        Ok(format!("only legal actions were played; {restricted} choices were restricted"))
    }

    /// What the first agent is told must not depend on the size of the others' rewards.
    fn keeps_rewards_private(&self) -> Result<String> {
        let (mut doubled, plan) = (self.document.clone(), &self.setup.plan);
        for (agent, spec) in plan.scenario.agents.iter().enumerate().skip(1) {
            for term in plan.reward_terms {
                let weight = 2.0 * spec.weights.get(*term).unwrap_or(&1.0);
                doubled.set(
                    &format!("agent.{agent}.weights.{term}"),
                    weight.into(),
                    "check-game",
                )?;
            }
        }
        let (usual, doubled) = (
            play_at_random(&self.setup)?,
            play_at_random(&RunSetup::new(&doubled, self.registry)?)?,
        );
        let is_alike = |agent: usize| {
            usual.iter().map(|step| &step.0[agent]).eq(doubled.iter().map(|step| &step.0[agent]))
        };
        ensure!(
            is_alike(0),
            "doubling the others' rewards changes what {} is told; keep rewards out of observations and state",
            plan.roles[0].name
        );
        ensure!(
            !(1..plan.roles.len()).all(is_alike),
            "the weights change no reward; compute each reward with its agent's `Weights`"
        );
        Ok(format!(
            "doubling the others' rewards changed nothing that {} is told",
            plan.roles[0].name
        ))
    }
}

/// Plays legal actions at random, with every agent told all that a learner can ask for.
fn play_at_random(setup: &RunSetup) -> Result<Vec<RecordedStep>> {
    let (plan, mut random) = (&setup.plan, Stream::new(setup.plan.scenario.seed, "check-game", 0));
    let (mut world, mut steps) = (World::new(plan.clone(), 0..1)?, Vec::new());
    let profile =
        Profile { observes: true, needs_payoffs: plan.rules.has_payoffs, ..Profile::default() };
    world.set_profiles(vec![profile; plan.roles.len()]);
    world.begin()?;
    while !world.is_over() {
        let rounds: Vec<Round> =
            (0..plan.roles.len()).map(|agent| world.round_for(agent, 0)).collect();
        let mut chosen = Vec::new();
        for (agent, (round, role)) in rounds.iter().zip(&plan.roles).enumerate() {
            for decider in 0..plan.deciders(agent).len() {
                let legal =
                    round.deciders.as_ref().and_then(|inputs| inputs.legal.get(decider).copied());
                let legal: Vec<_> =
                    legal.unwrap_or(ActionSet::first(role.actions.len())).iter().collect();
                ensure!(!legal.is_empty(), "a decider of {} has no legal action", role.name);
                chosen.push(legal[random.below(legal.len())] as u8);
            }
        }
        let choose = |_, actions: &mut [u8]| {
            actions.copy_from_slice(&chosen);
            Ok(())
        };
        world.advance(AgentSet::EMPTY, choose, |_| {})?;
        steps.push((rounds, chosen));
    }
    Ok(steps)
}
