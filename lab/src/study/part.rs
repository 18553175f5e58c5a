//! One batch of one cell's games: playing it, and its file.

use super::manifest::{CellInfo, Manifest};
use super::measures::{Bounds, Record};
use crate::local::{Table, play_with};
use crate::yardsticks::WholeGame;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sinkward_agent::{CURVE_FILE, OwnCurveRow};
use sinkward_base::curve::Moments;
use sinkward_base::sealed::Format;
use sinkward_base::storage::{Memory, Storage};
use sinkward_base::{bad_input, files, random, sheet};
use sinkward_coordinator::run::{Controls, folder};
use sinkward_coordinator::{Coordinator, Plan, World};
use sinkward_deploy::{LineUp, launcher};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

const FORMAT: Format = Format { kind: "sweep-part", version: 1 };
pub(super) const PARTS: &str = "parts";

/// Utility and Q error rate, by first episode and agent.
pub(super) type Curves = BTreeMap<(u32, usize), [Moments; 2]>;

/// Which part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PartId {
    pub cell: usize,
    pub games: Range<u32>,
}

impl PartId {
    pub fn all(manifest: &Manifest) -> impl Iterator<Item = Self> {
        manifest
            .cells
            .iter()
            .enumerate()
            .flat_map(|(cell, info)| info.parts().map(move |games| Self { cell, games }))
    }

    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(PARTS).join(format!("{}-{}", self.cell, self.games.start))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    study: String,
    id: PartId,
    pub records: Vec<Record>,
    pub curves: Curves,
}

impl Part {
    pub fn play(
        manifest: &Manifest,
        id: PartId,
        line_up: &LineUp,
        over_quic: bool,
        stop: &AtomicBool,
    ) -> Result<Self> {
        let (plan, games) = (&line_up.plan, id.games.clone());
        let (records, curves) = match manifest.cells[id.cell].yardstick {
            Some(yardstick) => {
                let search = |game| {
                    ensure!(!stop.load(Ordering::Relaxed), "stopped");
                    let whole = WholeGame::new(plan, game)?;
                    let choice = whole.offline(yardstick).ok_or_else(|| bad_input!("this yardstick cannot be found here; reactive ones need the forwarding game and at most 3 agents"))?;
                    Ok(Record::of_yardstick(game, &choice, plan, bounds(&whole)?.as_ref()))
                };
                (games.map(search).collect::<Result<_>>()?, Curves::new())
            }
            None => {
                let world = World::lay_out(plan.clone(), games, stop)?;
                let (mut world, own_curves) = if over_quic {
                    play_over_quic(world, stop)?
                } else {
                    play_here(world, line_up, stop)?
                };
                (measure(&mut world, plan)?, curves(&world, &own_curves)?)
            }
        };
        Ok(Self { study: manifest.fingerprint.clone(), id, records, curves })
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        files::write(&self.id.path(folder), FORMAT.seal(self)?)
    }

    pub fn read(manifest: &Manifest, id: &PartId, folder: &Path) -> Result<Self> {
        let (path, CellInfo { agents, .. }) = (id.path(folder), &manifest.cells[id.cell]);
        let bytes =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let part: Self = FORMAT
            .open(path.display(), &bytes)
            .context("delete this part, and sweep again to redo it")?;
        let fits = part.records.len() == id.games.len()
            && part.records.iter().all(|record| record.fits(agents.len()))
            && part.curves.keys().all(|&(_, agent)| agent < agents.len());
        if part.study == manifest.fingerprint && part.id == *id && fits {
            return Ok(part);
        }
        Err(bad_input!(
            "{} belongs to another study or cell; delete it, and sweep again to redo it",
            path.display()
        ))
    }
}

/// The finished world, and each agent's own curve.csv.
type Played = (World, Vec<Vec<u8>>);

fn play_here(world: World, line_up: &LineUp, stop: &AtomicBool) -> Result<Played> {
    let disks: Vec<_> = line_up.agents.iter().map(|_| Memory::default()).collect();
    let shared = disks.clone();
    let world = play_with(
        Table::new(&line_up.agents, move |agent| Ok(shared[agent].clone())),
        world,
        stop,
    )?;
    Ok((
        world,
        disks
            .iter()
            .map(|disk| Ok(disk.read(CURVE_FILE)?.unwrap_or_default()))
            .collect::<Result<_>>()?,
    ))
}

fn play_over_quic(world: World, stop: &AtomicBool) -> Result<Played> {
    let (scratch, plan) = (tempfile::tempdir()?, world.plan().clone());
    let for_agents = plan
        .inputs
        .iter()
        .filter(|input| plan.world_inputs().all(|other| other.copy != input.copy));
    folder::copy_inputs(for_agents, scratch.path())?;
    let coordinator = Coordinator::new(world, None, random::unique()? as u32)?;
    let coordinator =
        launcher::launch(coordinator, scratch.path(), Controls { stop, ..Controls::default() })?;
    let own = plan
        .names()
        .map(|name| std::fs::read(launcher::agent_folder(scratch.path(), name).join(CURVE_FILE)));
    Ok((coordinator.world, own.collect::<Result<_, _>>()?))
}

fn measure(world: &mut World, plan: &Plan) -> Result<Vec<Record>> {
    let has_bounds = plan.is_steady() && WholeGame::fits(plan);
    let records = world.results().into_iter().map(|result| {
        let whole = has_bounds.then(|| WholeGame::of(plan, world.network(result.game).cloned()));
        let bounds = whole
            .map(|whole| bounds(&whole))
            .transpose()
            .with_context(|| format!("in game {}", result.game))?;
        Ok(Record::of_play(&result, plan, bounds.flatten().as_ref()))
    });
    records.collect()
}

fn bounds(whole: &WholeGame) -> Result<Option<Bounds>> {
    let Some((optimum, episodes)) = whole.optimum()?.zip(whole.episodes()) else {
        return Ok(None);
    };
    let all_forward =
        whole.joints.index(&whole.roles.iter().map(|role| role.cooperate).collect::<Vec<_>>());
    let round_gains = (0..whole.roles.len())
        .map(|agent| whole.rewards(agent).into_iter().fold(0.0, f64::max))
        .collect();
    let full_delivery = (0..whole.sensors.len())
        .map(|agent| {
            whole.tolls[all_forward].shares[agent].reward
                * f64::from(episodes[all_forward].rounds())
        })
        .collect();
    Ok(Some(Bounds { optimum, round_gains, full_delivery }))
}

fn curves(world: &World, own: &[Vec<u8>]) -> Result<Curves> {
    let mut curves = Curves::new();
    for (row, agent) in world.curve().into_iter().zip((0..own.len()).cycle()) {
        curves.entry((row.episode, agent)).or_default()[0] =
            Moments::from_summary(row.samples, row.utility, row.utility_sd);
    }
    for (agent, csv) in own.iter().enumerate() {
        for row in sheet::parse::<OwnCurveRow>(CURVE_FILE, csv)? {
            let error_rate =
                Moments::from_summary(row.samples, row.q_error_percent, row.q_error_sd);
            curves.entry((row.episode, agent)).and_modify(|point| point[1] = error_rate);
        }
    }
    Ok(curves)
}
