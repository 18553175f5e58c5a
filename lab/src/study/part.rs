//! One batch of one cell's games: playing it, and its file.

use super::manifest::{CellInfo, Manifest};
use super::measures::{Bounds, Order, Record, order, order_of_format_1};
use crate::local::{LocalAgents, play_with};
use crate::yardsticks::WholeGame;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sinkward_agent::{CURVE_FILE, OwnCurveRow};
use sinkward_coordinator::run::{Controls, folder};
use sinkward_coordinator::world::{CurveRow, FaultReport};
use sinkward_coordinator::{Coordinator, Plan, World};
use sinkward_numbers::curve::Moments;
use sinkward_numbers::random;
use sinkward_settings::bad_input;
use sinkward_setup::{RunSetup, agent_folder};
use sinkward_storage::sealed::{Format, decode};

use sinkward_storage::{files, sheet};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

const FORMAT: Format = Format { kind: "sweep-part", version: 2 };
pub(super) const PARTS: &str = "parts";

/// Utility and Q error rate, by first episode and agent.
pub(super) type Curves = BTreeMap<(u32, usize), [Moments; 2]>;

/// Plays a run in the given folder, with a process for each agent.
pub type Launch = fn(Coordinator, &Path, Controls) -> Result<Coordinator>;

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
    #[serde(skip)]
    pub added: Added,
}

/// What follows a [`Part`] in its file since format 2.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Added {
    order: Order,
    pub faults: Vec<FaultReport>,
    /// By first episode: 1 for each episode that was cut short, and 0 for the others.
    pub cut_short: BTreeMap<u32, Moments>,
}

impl Part {
    /// One cell's parts, read one at a time.
    pub fn of_cell(
        manifest: &Manifest,
        cell: usize,
        folder: &Path,
    ) -> impl Iterator<Item = Result<Self>> {
        manifest.cells[cell]
            .parts()
            .map(move |games| Self::read(manifest, &PartId { cell, games }, folder))
    }

    /// A part of format 1 with today's measures, unless its games might be played otherwise today.
    pub fn renewed(mut self, manifest: &Manifest, setup: &RunSetup) -> Result<Option<Self>> {
        let plan = &setup.plan;
        if manifest.cells[self.id.cell].yardstick.is_some() || !super::format_1::plays_alike(setup)
        {
            return Ok(None);
        }
        let cap = f64::from(plan.length.rounds_without_end());
        for record in &mut self.records {
            let rounds = record.named("rounds", 0).unwrap_or(cap);
            // Training episodes are not recorded one by one, so any might have reached the cap.
            let training = record.named("training_rounds", 0).unwrap_or(cap);
            if plan.length.is_lifetime && rounds.max(training) >= cap {
                return Ok(None);
            }
            let whole = (plan.is_steady() && WholeGame::fits(plan))
                .then(|| WholeGame::new(plan, record.game));
            let bounds = whole.map(|whole| bounds(&whole?)).transpose()?.flatten();
            let utilities: Vec<f64> =
                (0..plan.roles.len()).filter_map(|agent| record.named("utility", agent)).collect();
            record.set_length(rounds, false, plan);
            record.set_utilities(&utilities, bounds.as_ref());
        }
        Ok(Some(Self { study: manifest.fingerprint.clone(), ..self }))
    }

    pub fn play(
        manifest: &Manifest,
        id: PartId,
        setup: &RunSetup,
        launch: Option<Launch>,
        stop: &AtomicBool,
    ) -> Result<Self> {
        let (plan, games) = (&setup.plan, id.games.clone());
        let mut added = Added { order: order(), ..Added::default() };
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
                let (mut world, own_curves) = if let Some(launch) = launch {
                    play_in_processes(world, launch, stop)?
                } else {
                    play_here(world, setup, stop)?
                };
                added.faults = world.fault_reports();
                let cut = |row: CurveRow| {
                    (row.episode, Moments::from_summary(row.samples, Some(row.cut_short), None))
                };
                added.cut_short = world.curve().into_iter().map(cut).collect();
                (measure(&mut world, plan)?, curves(&world, &own_curves))
            }
        };
        Ok(Self { study: manifest.fingerprint.clone(), id, records, curves, added })
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        files::write(&self.id.path(folder), FORMAT.seal(&(self, &self.added))?)
    }

    pub fn read(manifest: &Manifest, id: &PartId, folder: &Path) -> Result<Self> {
        let (path, CellInfo { agents, .. }) = (id.path(folder), &manifest.cells[id.cell]);
        let bytes =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let read = |version, body: &[u8]| match version {
            1 => Ok((
                decode::<Self>(body)?,
                Added { order: order_of_format_1(), ..Added::default() },
            )),
            _ => decode(body),
        };
        let (mut part, mut added) = FORMAT
            .open_with(path.display(), &bytes, read)
            .context("delete this part, and sweep again to redo it")?;
        let stored = std::mem::replace(&mut added.order, order());
        if stored != added.order || part.records.iter().any(|record| !record.fits(agents.len())) {
            part.records = part
                .records
                .into_iter()
                .filter_map(|record| record.reordered(&stored, agents.len()))
                .collect();
        }
        part.added = added;
        if manifest.format == 1 {
            part.records.iter_mut().for_each(Record::mend_format_1);
        }
        let fits = part.records.len() == id.games.len()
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

/// The finished world, and each agent's own curve.
type Played = (World, Vec<Vec<OwnCurveRow>>);

fn play_here(world: World, setup: &RunSetup, stop: &AtomicBool) -> Result<Played> {
    let mut agents = LocalAgents::without_storage(&setup.agents);
    Ok((play_with(&mut agents, world, stop)?, agents.curves()))
}

fn play_in_processes(world: World, launch: Launch, stop: &AtomicBool) -> Result<Played> {
    let (scratch, plan) = (tempfile::tempdir()?, world.plan().clone());
    let for_agents = plan
        .inputs
        .iter()
        .filter(|input| plan.world_inputs().all(|other| other.copy != input.copy));
    folder::copy_inputs(for_agents, scratch.path())?;
    let coordinator = Coordinator::new(world, None, random::unique()? as u32)?;
    let coordinator =
        launch(coordinator, scratch.path(), Controls { stop, ..Controls::default() })?;
    let own =
        plan.names().map(|name| sheet::read(&agent_folder(scratch.path(), name).join(CURVE_FILE)));
    Ok((coordinator.world, own.collect::<Result<_, _>>()?))
}

fn measure(world: &mut World, plan: &Plan) -> Result<Vec<Record>> {
    let has_bounds = plan.is_steady() && WholeGame::fits(plan);
    let records = world.results().into_iter().map(|result| {
        let whole = has_bounds
            .then(|| world.game_state(result.game))
            .flatten()
            .map(|state| WholeGame::of(plan, state));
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
            whole.costs[all_forward].shares[agent].reward
                * f64::from(episodes[all_forward].rounds())
        })
        .collect();
    let all_defect =
        whole.joints.index(&whole.roles.iter().map(|role| role.defect).collect::<Vec<_>>());
    let all_defect_cut_short =
        (!whole.sensors.is_empty()).then_some(episodes[all_defect].is_cut_short);
    Ok(Some(Bounds { all_defect_cut_short, optimum, round_gains, full_delivery }))
}

fn curves(world: &World, own: &[Vec<OwnCurveRow>]) -> Curves {
    let mut curves = Curves::new();
    for (row, agent) in world.curve().into_iter().zip((0..own.len()).cycle()) {
        curves.entry((row.episode, agent)).or_default()[0] =
            Moments::from_summary(row.samples, row.utility, row.utility_sd);
    }
    for (agent, rows) in own.iter().enumerate() {
        for row in rows {
            let error_rate =
                Moments::from_summary(row.samples, row.q_error_percent, row.q_error_sd);
            curves.entry((row.episode, agent)).and_modify(|point| point[1] = error_rate);
        }
    }
    curves
}
