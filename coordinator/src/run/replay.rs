//! Checking a run against its record. No learner takes part.

use super::Summary;
use super::archive::parse_faults;
use super::folder::{self, FAULTS, RECORD};
use super::record::Reader;
use crate::World;
use anyhow::{Context, Result, ensure};
use sinkward_settings::bad_input;
use std::io::BufRead;
use std::path::Path;
use std::sync::Arc;

/// Plays the recorded joint actions and faults in a fresh world, and checks that the digest is
/// the summary's. Returns that summary.
pub fn replay(folder: &Path, games: &crate::GameRegistry) -> Result<Summary> {
    let (plan, summary) = folder::read(folder, games)?;
    let claimed = summary.digest.as_ref().ok_or_else(|| {
        bad_input!("the run in {} is not complete; `sinkward resume` it first", folder.display())
    })?;
    let games = 0..plan.scenario.games;
    let mut world = World::new(Arc::new(plan), games)?;
    let faults = folder.join(FAULTS);
    if faults.exists() {
        world.set_faults(parse_faults(
            &faults.display().to_string(),
            &sinkward_settings::read_text(&faults, 16 << 20)?,
            world.plan(),
        )?);
    }
    let path = folder.join(RECORD);
    let file = std::fs::File::open(&path)
        .map_err(|error| bad_input!("cannot read {}: {error}", path.display()))?;
    let mismatch = || {
        format!("{} does not match the run; it or the scenario has been altered", path.display())
    };
    play_record(&mut world, std::io::BufReader::new(file)).with_context(mismatch)?;
    let digest = world.digest();
    ensure!(
        digest == *claimed,
        "{}: it gives the digest {digest}, and the summary says {claimed}",
        mismatch()
    );
    ensure!(
        world.game_rounds() == summary.game_rounds,
        "{}: it has another number of rounds",
        mismatch()
    );
    Ok(summary)
}

/// Plays a record to its end.
pub fn play_record(world: &mut World, record: impl BufRead) -> Result<()> {
    let (mut reader, plan) = (Reader::new(record)?, world.plan().clone());
    world.begin()?;
    while !world.is_over() {
        let absent = reader.begin_step()?;
        let choose = |_, actions: &mut [u8]| {
            reader.fill(actions)?;
            for (&action, agent) in
                actions.iter().zip(plan.owners.iter().map(|&agent| usize::from(agent)))
            {
                let role = &plan.roles[agent];
                ensure!(usize::from(action) < role.actions.len(), "it has an illegal action");
                ensure!(
                    !absent.contains(agent)
                        || plan.rules.has_masks
                        || action == plan.fallbacks[agent],
                    "an absent agent acts in it"
                );
            }
            Ok(())
        };
        world.advance(&absent, choose, |_| {})?;
        world.take_trace();
    }
    ensure!(reader.is_at_end()?, "it goes on after the run ends");
    Ok(())
}
