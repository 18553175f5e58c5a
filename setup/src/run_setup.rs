//! A scenario with its learners checked: the one place where both sides meet before a run.

use crate::Registry;
use crate::agent_file::AgentFile;
use crate::commands::pin_commands;
use anyhow::Result;
use sinkward_agent::{AgentSettings, Context, registry};
use sinkward_coordinator::Plan;
use sinkward_coordinator::run::Archive;
use sinkward_coordinator::scenario::check_memory;
use sinkward_coordinator::{Coordinator, World};
use sinkward_numbers::random;
use sinkward_settings::Problem;
use sinkward_settings::document::Document;
use sinkward_settings::problem::require;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// What stands for a learner in the coordinator's scenario. Its owner chooses it.
pub const REMOTE_LEARNER: &str = "remote";

/// The coordinator's plan and each agent's settings, checked against each other.
#[derive(Clone)]
pub struct RunSetup {
    pub plan: Arc<Plan>,
    pub agents: Vec<AgentSettings>,
}

impl RunSetup {
    /// For a run of all the scenario's games side by side.
    pub fn new(document: &Document, registry: &Registry) -> Result<Self> {
        let setup = Self::in_batches(document, registry, u32::MAX)?;
        setup.plan.notes().for_each(|note| tracing::warn!("{note}"));
        setup.check_memory(document, setup.bytes_a_game().sum()).map(|()| setup)
    }

    /// As [`RunSetup::new`], for parties that each have a machine.
    pub fn for_deployment(document: &Document, registry: &Registry) -> Result<Self> {
        let setup = Self::in_batches(document, registry, u32::MAX)?;
        setup.plan.notes().for_each(|note| tracing::warn!("{note}"));
        setup.check_memory(document, setup.bytes_a_game().fold(0.0, f64::max)).map(|()| setup)
    }

    fn check_memory(&self, document: &Document, bytes_a_game: f64) -> Result<()> {
        check_memory(self.plan.scenario.games, bytes_a_game)
            .map_err(|problem| document.locate(&problem))
    }

    /// About the most that each party holds for one game, the coordinator first.
    pub fn bytes_a_game(&self) -> impl Iterator<Item = f64> {
        let levels: Vec<u16> =
            self.agents.iter().map(|agent| agent.learner.profile().levels).collect();
        let states = self.plan.battery_states(&levels);
        let learners =
            self.agents.iter().zip(levels).enumerate().map(move |(index, (agent, levels))| {
                let setting = self.plan.setting(index, 0..1);
                let learned =
                    agent.start_from.as_ref().map_or(0.0, |learned| learned.bytes_a_game());
                learned
                    + agent.learner.bytes_a_game(
                        &Context::new(&setting),
                        self.plan.battery_states(&[levels]),
                        states,
                    )
            });
        [self.plan.bytes_a_game()].into_iter().chain(learners)
    }

    /// For scenarios that a program writes.
    pub fn parse(text: &str, registry: &Registry) -> Result<Self> {
        Self::new(&Document::parse(Path::new("scenario.toml"), text)?, registry)
    }

    /// For playing at most `batch` of its games at a time.
    pub fn in_batches(document: &Document, registry: &Registry, batch: u32) -> Result<Self> {
        Self::of(Plan::new(document, &registry.games)?, registry, batch)
            .map_err(|problem| document.locate(&problem))
    }

    pub fn of(mut plan: Plan, registry: &Registry, batch: u32) -> Result<Self, Problem> {
        let games = plan.scenario.games.min(batch);
        check_memory(games, plan.bytes_a_game())?;
        pin_commands(&mut plan);
        let agent = |agent| {
            settings(&plan, agent, games, registry)
                .map_err(|problem| problem.under(format!("agent.{agent}")))
        };
        let agents = (0..plan.roles.len()).map(agent).collect::<Result<_, _>>()?;
        Ok(Self { plan: plan.into(), agents })
    }
}

fn settings(
    plan: &Plan,
    agent: usize,
    games: u32,
    registry: &Registry,
) -> Result<AgentSettings, Problem> {
    let mut file = AgentFile::of(plan, agent, "");
    require("learner", file.learner.as_str() != Some(REMOTE_LEARNER), || {
        "in a deployment only the agent knows its learner; name one, as with --set 'agent.*.learner=lewis'".into()
    })?;

    let original = plan.inputs.iter().find(|input| Some(&input.copy) == file.start_from.as_ref());
    file.start_from = original.map(|input| input.source.clone());
    let (settings, setting) =
        (file.settings(registry, Path::new(""))?, plan.setting(agent, 0..games));
    let profile = settings.learner.profile();
    registry::check(&*settings.learner, &setting).map_err(|problem| problem.under("learner"))?;
    plan.check_profile(agent, &profile, games)
        .map_err(|message| Problem::at("learner", message))?;
    let fits = settings.start_from.iter().try_for_each(|learned| learned.check(&profile, &setting));
    fits.map(|()| settings).map_err(|error| Problem::at("start_from", error.to_string()))
}

/// A coordinator for all of a plan's games, with the archive that `open` gives. The fields are
/// laid out first, so that a scenario that cannot be played leaves no folder behind.
pub fn coordinator_for(
    plan: &Arc<Plan>,
    stop: &AtomicBool,
    open: impl FnOnce() -> Result<Archive>,
) -> Result<Coordinator> {
    let world = World::lay_out(plan.clone(), 0..plan.scenario.games, stop)?;
    Coordinator::new(world, Some(open()?), random::unique()? as u32)
}
