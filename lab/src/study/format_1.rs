//! Going on with a sweep whose folder is of format 1. Release 0.1 wrote those, and some of its
//! results were wrong, so a part is kept only if its games would be played the same today.

use super::Study;
use super::manifest::Manifest;
use super::part::{Part, PartId};
use anyhow::Result;
use sinkward_coordinator::medium::RadioPreset;
use sinkward_coordinator::run::folder::fingerprint_of;
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;
use sinkward_storage::sealed::fingerprint;
use std::path::Path;

/// Whether `stored`, of format 1, is of this study.
pub(super) fn is_of(stored: &Manifest, study: &Study, registry: &Registry) -> Result<bool> {
    let mut prints = study.manifest.axes_print(&stored.version);
    for (cell, info) in study.manifest.cells.iter().enumerate() {
        let setup = study.setup(cell, registry)?;
        let mut scenario = setup.plan.scenario.clone();
        (scenario.format, scenario.field.connected_for) = (1, Vec::new());
        scenario.max_rounds.get_or_insert(100_000);
        if scenario.radio.preset == RadioPreset::Cc2420 {
            let radio = &mut scenario.radio;
            (radio.duty_cycle, radio.listen_power, radio.sleep_power) = (None, None, None);
        }
        prints += &fingerprint_of(&scenario.to_toml()?, &setup.plan, &["folder"])?;
        prints += &super::design::cell_print(&setup, info.yardstick);
    }
    Ok(format!("{:016x}", fingerprint(&prints)) == stored.fingerprint)
}

/// Rewrites the parts that still hold, and removes the others so that they are played again.
pub(super) fn renew(
    stored: &Manifest,
    study: &Study,
    folder: &Path,
    registry: &Registry,
) -> Result<()> {
    let mut removed = 0;
    for (cell, (info, now)) in stored.cells.iter().zip(&study.manifest.cells).enumerate() {
        let setup = study.setup(cell, registry)?;
        for id in info.parts().map(|games| PartId { cell, games }) {
            // An earlier attempt may have got this far.
            if !id.path(folder).exists() || Part::read(&study.manifest, &id, folder).is_ok() {
                continue;
            }
            let part = Part::read(stored, &id, folder)?.renewed(&study.manifest, &setup)?;
            match part.filter(|_| info.part_games == now.part_games) {
                Some(part) => part.write(folder)?,
                None => {
                    std::fs::remove_file(id.path(folder))?;
                    removed += 1;
                }
            }
        }
    }
    if removed > 0 {
        tracing::warn!(
            "{removed} of the parts that Sinkward {} played may come out otherwise today, and are played again",
            stored.version
        );
    }
    Ok(())
}

/// Whether no correction since release 0.1, other than that of the cap, bears on these games.
pub(super) fn plays_alike(RunSetup { plan, agents }: &RunSetup) -> bool {
    let scenario = &plan.scenario;
    let learners_are_alike = agents.iter().zip(&scenario.agents).all(|(agent, spec)| {
        let profile = agent.learner.profile();
        agent.learner.program().is_none()
            && (plan.is_steady() || !["exp3", "m-qubed"].contains(&&*profile.learner))
            && (spec.discount.or(profile.discount).is_none()
                || ["lewis", "two-phase"].contains(&&*profile.learner))
    });
    let joint_actions: f64 = plan.roles.iter().map(|role| role.actions.len() as f64).product();
    // Some link traces and irradiance files were misread.
    let has_series = plan
        .readings
        .iter()
        .any(|file| ["radio.links", "battery.harvest.file"].contains(&file.key));
    learners_are_alike
        && !has_series
        && joint_actions <= 4096.0
        && scenario.radio.preset != RadioPreset::Cc2420
        && scenario.field.connected_for.is_empty()
}
