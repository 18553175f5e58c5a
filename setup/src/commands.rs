//! The folders in which a scenario's `exec` learners run.

use anyhow::Result;
use sinkward_agent::exec;
use sinkward_coordinator::Plan;
use sinkward_settings::bad_input;
use std::path::Path;

/// The settings of a learner that runs a command.
pub fn command_of(learner: &mut toml::Value) -> Option<&mut toml::Table> {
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
pub(crate) fn pin_commands(plan: &mut Plan) {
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
