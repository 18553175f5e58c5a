//! A scenario with its learners checked: the one place where both sides meet before a run.

use crate::agent_file::AgentFile;
use crate::deployment::REMOTE_LEARNER;
use crate::party::{check_address, listen};
use anyhow::Result;
use sinkward_agent::{AgentSettings, Context, Registry, exec, registry};
use sinkward_base::document::Document;
use sinkward_base::problem::require;
use sinkward_base::{Problem, bad_input};
use sinkward_coordinator::Plan;
use sinkward_coordinator::scenario::check_memory;
use std::path::Path;
use std::sync::Arc;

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
        Self::of(Plan::new(document)?, registry, batch).map_err(|problem| document.locate(&problem))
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
    listen(file.listen.as_ref())?;
    file.advertise.iter().try_for_each(|address| check_address("advertise", address))?;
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

/// The settings of a learner that runs a command.
pub(crate) fn command_of(learner: &mut toml::Value) -> Option<&mut toml::Table> {
    learner
        .as_table_mut()
        .filter(|table| table.get("kind").and_then(toml::Value::as_str) == Some(exec::NAME))
}

/// Finds the folders of a run's commands again, if they have been moved or copied together with the run's own.
pub fn follow_move(plan: &mut Plan, began_in: Option<&Path>) -> Result<()> {
    let now_in = plan.folder.canonicalize()?;
    for agent in &mut plan.scenario.agents {
        let Some(table) = command_of(&mut agent.learner) else { continue };
        let Some(old) = table.get("folder").and_then(toml::Value::as_str).map(Path::new) else {
            continue;
        };

        let above = began_in.into_iter().flat_map(Path::ancestors).zip(now_in.ancestors());
        let moved =
            above.filter_map(|(then, now)| Some(now.join(old.strip_prefix(then).ok()?))).next();
        // After a copy both folders exist, and the run belongs with the one that has the command's files.
        let words = table.get("command").and_then(toml::Value::as_array).into_iter().flatten();
        let mut files =
            words.filter_map(toml::Value::as_str).filter(|word| Path::new(word).is_relative());
        let is_copy =
            moved.as_ref().is_some_and(|moved| files.any(|file| moved.join(file).is_file()));
        if plan.folder.join(old).is_dir() && !is_copy {
            continue;
        }
        let moved = moved.filter(|folder| folder.is_dir()).ok_or_else(|| {
            bad_input!(
                "the learner of agent {0} ran in {1}, which is gone; say where it is now with --set agent.{0}.learner.folder=FOLDER",
                agent.name,
                old.display()
            )
        })?;
        table.insert("folder".into(), moved.to_string_lossy().as_ref().into());
    }
    Ok(())
}

/// Writes down where each command runs, so that a run's copy of the scenario still finds it.
fn pin_commands(plan: &mut Plan) {
    for table in plan.scenario.agents.iter_mut().filter_map(|agent| command_of(&mut agent.learner))
    {
        let given = table.get("folder").map_or(Some(""), toml::Value::as_str);
        let folder = given.and_then(|given| {
            let folder = Path::new(".").join(&plan.folder).join(given);
            folder.canonicalize().or_else(|_| std::path::absolute(folder)).ok()
        });
        if let Some(folder) = folder {
            table.insert("folder".into(), folder.to_string_lossy().as_ref().into());
        }
    }
}
