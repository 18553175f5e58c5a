//! From a scenario's field, files and agents to a [`Site`]: which nodes exist and who owns them.

use super::sections::*;
use crate::input::Files;
use crate::input::layout::{self, MAX_SENSORS, Mote, Projection};
use crate::input::movement::Tracks;
use crate::input::{Source, irradiance, link_trace, movement};
use crate::medium::{
    ACTIONS, Harvest, MAX_COORDINATE, MAX_JOULES, Movement, Node, Point, Site, Slot, default_chains,
};
use rustc_hash::FxHashMap;
use sinkward_settings::Problem;
use sinkward_settings::document::{Label, decode};
use sinkward_settings::problem::{find, positive, require, within};
use toml::Value;

const DEFAULT_SENSORS: i64 = 30;

fn in_file(key: &str) -> impl Fn(anyhow::Error) -> Problem {
    move |error| Problem::at(key, format!("{error:#}"))
}

/// `sets_range` says whether the scenario gives `radio.range`, which a layout's then does not replace.
pub(crate) fn site(
    spec: &mut NetworkSpec,
    files: &mut Files,
    sets_range: bool,
) -> Result<Site, Problem> {
    spec.check()?;
    spec.field
        .size
        .iter()
        .try_for_each(|&side| within("field.size", side, 1e-6..=MAX_COORDINATE))?;
    let nodes = layout_nodes(spec, files, sets_range)?;
    let mut site = Site::blank(spec)?;
    site.nodes = nodes;
    read_movement(spec, files, &mut site)?;
    read_links(spec, files, &mut site)?;
    site.harvest = read_harvest(spec, files).map_err(|problem| problem.under("battery.harvest"))?;
    if spec.battery.model == BatteryModel::Markov {
        require("end", spec.end.when == EndRule::FirstDeath, || {
            "markov batteries end an episode themselves; remove this".into()
        })?;
        site.chains = Some(chains(spec)?);
    }
    NodeAssignment::new(&mut site).fill(spec)?;
    site.check_density()?;
    Ok(site)
}

fn layout_nodes(
    spec: &mut NetworkSpec,
    files: &mut Files,
    sets_range: bool,
) -> Result<Vec<Node>, Problem> {
    let key = "field.layout";
    let names: Vec<String> = spec.agents.iter().map(|agent| agent.name.clone()).collect();
    let motes: Vec<Mote> = match spec.field.layout.take() {
        None => return Ok(Vec::new()),
        Some(Value::String(path)) => {
            let (path, options) = (
                files.folder.join(path),
                layout::Options { agents: &names, capacity: spec.battery.capacity },
            );
            let source = Source::open(&path, layout::MAX_BYTES);
            let layout =
                source.and_then(|source| layout::read(source, &options)).map_err(in_file(key))?;
            if let Some(range) = layout.range.filter(|_| !sets_range) {
                within(key, range, 1e-6..=MAX_COORDINATE)?;
                spec.radio.range = range;
            }
            layout.projection.map(|projection| project_sinks(spec, projection)).transpose()?;
            files.note(key, path, &layout.reading);
            layout.motes
        }
        Some(rows) => decode(rows).map_err(|problem| problem.under(key))?,
    };
    require(key, !motes.is_empty(), || "it has no sensors; give some, or remove it".into())?;
    spec.field.layout = Value::try_from(&motes).ok();
    let node = |mote: Mote| {
        let position = [mote.x, mote.y, mote.z.unwrap_or(0.0)];
        let about = |problem: Problem| {
            Problem::at(key, format!("sensor {:?}: {}", mote.id.0, problem.message))
        };
        position
            .iter()
            .try_for_each(|&each| within("", each, -MAX_COORDINATE..=MAX_COORDINATE))
            .map_err(about)?;
        within("", mote.battery.unwrap_or(1.0), 1e-9..=MAX_JOULES).map_err(about)?;
        let agent = mote
            .agent
            .as_ref()
            .map(|name| find("", "agent", &name.0, &names))
            .transpose()
            .map_err(about)?;
        Ok(Node { id: mote.id.0, position, agent, capacity: mote.battery })
    };
    motes.into_iter().map(node).collect()
}

/// Turns each `sink = { lat = …, lon = … }` into metres.
fn project_sinks(spec: &mut NetworkSpec, projection: Projection) -> Result<(), Problem> {
    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Place {
        lat: f64,
        lon: f64,
    }
    for (index, agent) in spec.agents.iter_mut().enumerate() {
        if let Some(sink) = agent.sink.as_mut().filter(|sink| sink.is_table()) {
            let metres = decode(sink.clone()).and_then(|Place { lat, lon }| {
                projection
                    .metres([lon, lat])
                    .map_err(|cause| Problem::at("", format!("it {cause}")))
            });
            *sink = metres
                .map_err(|problem| problem.under(format!("agent.{index}.sink")))?
                .to_vec()
                .into();
        }
    }
    Ok(())
}

fn read_movement(
    spec: &mut NetworkSpec,
    files: &mut Files,
    site: &mut Site,
) -> Result<(), Problem> {
    let Some(movement) = &mut *spec.movement else { return Ok(()) };
    require("movement", spec.radio.links.is_none(), || {
        "measured links do not follow positions; remove this or radio.links".into()
    })?;
    let Some(path) = &mut movement.file else {
        let (low, high) = match site.nodes.is_empty() {
            true => ([0.0; 2], spec.field.size),
            false => bounds(&site.nodes),
        };
        let crossing = libm::hypot(high[0] - low[0], high[1] - low[1]) / movement.speed[1];
        require(
            "movement.speed",
            spec.round_seconds <= 100.0 * (crossing + movement.pause),
            || {
                "sensors would cross the field more than 100 times a round; lower the speed or round_seconds".into()
            },
        )?;
        site.movement =
            Some(Movement::Waypoint { low, high, speed: movement.speed, pause: movement.pause });
        return Ok(());
    };
    let placed: Vec<_> = site.nodes.iter().map(|node| (node.id.clone(), node.position)).collect();
    let path = files.adopt(path, "movement");
    let read =
        Source::open(&path, movement::MAX_BYTES).and_then(|source| movement::read(source, &placed));
    let Tracks { tracks, reading } = read.map_err(in_file("movement.file"))?;
    files.note("movement.file", path, &reading);
    site.nodes
        .extend(tracks[placed.len()..].iter().map(|track| Node::plain(track.id.clone(), [0.0; 3])));
    site.nodes
        .iter_mut()
        .zip(&tracks)
        .for_each(|(node, track)| node.position = track.position(0.0));
    site.movement = Some(Movement::Tracks(tracks));
    Ok(())
}

fn read_links(spec: &mut NetworkSpec, files: &mut Files, site: &mut Site) -> Result<(), Problem> {
    let radio = &mut spec.radio;
    let Some(path) = &mut radio.links else { return Ok(()) };
    let ids: Vec<String> = site.nodes.iter().map(|node| node.id.clone()).collect();
    let options = link_trace::Options {
        ids: (!ids.is_empty()).then_some(&ids),
        channel: radio.channel,
        max_gap: radio.max_gap,
        as_first_release: spec.format == 1,
    };
    let path = files.adopt(path, "links");
    let source = Source::open(&path, link_trace::MAX_BYTES);
    let trace = source
        .and_then(|source| link_trace::read(source, &options))
        .map_err(in_file("radio.links"))?;
    files.note("radio.links", path, &trace.reading);
    if ids.is_empty() {
        require("radio.range", radio.range.is_finite(), || {
            "without positions, nodes send at the power for this range; give a finite one".into()
        })?;
        // Only pictures use these positions.
        let angle = |index: usize| std::f64::consts::TAU * index as f64 / trace.ids.len() as f64;
        let on_circle = |(index, id): (usize, &String)| {
            Node::plain(id.clone(), [libm::cos(angle(index)), libm::sin(angle(index)), 0.0])
        };
        site.nodes = trace.ids.iter().enumerate().map(on_circle).collect();
        site.has_positions = false;
    }
    site.trace = Some(trace);
    Ok(())
}

fn read_harvest(spec: &mut NetworkSpec, files: &mut Files) -> Result<Option<Harvest>, Problem> {
    let Some(value) = &mut spec.battery.harvest else { return Ok(None) };
    if !value.is_table() {
        let joules: f64 = decode(value.clone())?;
        within("", joules, 0.0..=MAX_JOULES)?;
        return Ok((joules > 0.0).then_some(Harvest::Steady(joules)));
    }
    let mut panel: Panel = decode(value.clone())?;
    positive("panel_cm2", panel.panel_cm2, 1e6)?;
    positive("efficiency", panel.efficiency, 1.0)?;
    within("start", panel.start, 0.0..=1e12)?;
    positive("max_gap", panel.max_gap.unwrap_or(1.0), f64::INFINITY)?;
    let path = files.adopt(&mut panel.file, "irradiance");
    let options = irradiance::Options {
        column: panel.column.as_deref(),
        max_gap: panel.max_gap,
        as_first_release: spec.format == 1,
    };
    let source = Source::open(&path, irradiance::MAX_BYTES);
    let sky =
        source.and_then(|source| irradiance::read(source, &options)).map_err(in_file("file"))?;
    files.note("battery.harvest.file", path, &sky.reading);
    *value = Value::try_from(&panel).map_err(|error| Problem::at("", error.to_string()))?;
    Ok(Some(Harvest::Solar {
        sky,
        square_metres: panel.panel_cm2 * 1e-4 * panel.efficiency,
        start: panel.start,
    }))
}

fn chains(spec: &mut NetworkSpec) -> Result<[Chain; 4], Problem> {
    let mut chains = default_chains();
    for (name, &chain) in &spec.battery.chain {
        let mut check = || {
            chains[find("", "action", name, ACTIONS)?] = chain;
            within("high_to_medium", chain.high_to_medium, 0.0..=1.0)?;
            within("high_to_low", chain.high_to_low, 0.0..=1.0 - chain.high_to_medium + 1e-12)?;
            within("medium_to_low", chain.medium_to_low, 0.0..=1.0)
        };
        check().map_err(|problem| problem.under(format!("battery.chain.{name}")))?;
    }
    spec.battery.chain = ACTIONS.map(String::from).into_iter().zip(chains).collect();
    Ok(chains)
}

fn bounds(nodes: &[Node]) -> ([f64; 2], [f64; 2]) {
    let along = |axis: usize| nodes.iter().map(move |node| node.position[axis]);
    (
        [0, 1].map(|axis| along(axis).fold(f64::MAX, f64::min)),
        [0, 1].map(|axis| along(axis).fold(f64::MIN, f64::max)),
    )
}

fn point(value: &Value) -> Result<Point, Problem> {
    let coordinates: Vec<f64> = decode(value.clone())?;
    coordinates.iter().try_for_each(|&each| within("", each, -MAX_COORDINATE..=MAX_COORDINATE))?;
    match coordinates[..] {
        [x, y] => Ok([x, y, 0.0]),
        [x, y, z] => Ok([x, y, z]),
        _ => Err(Problem::at("", "write a position as [x, y] or [x, y, z], in metres")),
    }
}

/// Hands out nodes as sinks and sensors.
struct NodeAssignment<'a> {
    site: &'a mut Site,
    /// Nodes that a file gave, by id, and whether each is spoken for.
    named: FxHashMap<String, u32>,
    taken: Vec<bool>,
}

impl<'a> NodeAssignment<'a> {
    fn new(site: &'a mut Site) -> Self {
        let named = site.nodes.iter().map(|node| node.id.clone()).zip(0..).collect();
        Self { taken: vec![false; site.nodes.len()], named, site }
    }

    fn fill(mut self, spec: &mut NetworkSpec) -> Result<(), Problem> {
        require("field.layout", self.named.len() == self.taken.len(), || {
            "two sensors have the same id; give each its own".into()
        })?;
        let centre = match self.taken.is_empty() {
            true => spec.field.size.map(|side| side / 2.0),
            false => {
                let (low, high) = bounds(&self.site.nodes);
                [0, 1].map(|axis| low[axis].midpoint(high[axis]))
            }
        };
        let key =
            |index, name| move |problem: Problem| problem.under(format!("agent.{index}.{name}"));
        for (index, agent) in spec.agents.iter_mut().enumerate() {
            self.add_sink(agent.sink.get_or_insert_with(|| centre.to_vec().into()))
                .map_err(key(index, "sink"))?;
            let capacity = agent.capacity.unwrap_or(spec.battery.capacity);
            within("", capacity, 1e-9..=MAX_JOULES).map_err(key(index, "capacity"))?;
            self.site.capacities.push(capacity);
        }
        let (mut domains, mut room) = (Vec::new(), MAX_SENSORS);
        for (index, agent) in spec.agents.iter_mut().enumerate() {
            if self.taken.is_empty() {
                agent.sensors.get_or_insert(DEFAULT_SENSORS.into());
            }
            let listed =
                agent.sensors.as_ref().map(|sensors| self.listed(sensors, &agent.name, room));
            let listed = listed.transpose().map_err(key(index, "sensors"))?;
            room -= listed.as_ref().map_or(0, Vec::len);
            domains.push(listed);
        }
        let domains = self.deal(domains, spec.field.ownership)?;
        for (index, domain) in domains.iter().enumerate() {
            require(&format!("agent.{index}"), !domain.is_empty(), || {
                "this agent has no sensors; give it some".into()
            })?;
        }
        self.site.assign_domains(domains);
        Ok(())
    }

    fn node_named(&self, id: &Value) -> Result<u32, Problem> {
        let Label(id) = decode(id.clone())?;
        let ids = self.site.nodes[..self.taken.len()].iter().map(|node| &node.id);
        require("", !self.taken.is_empty(), || {
            format!("{id:?} is an id, and no file names any nodes; write a position as [x, y]")
        })?;
        self.named
            .get(&id)
            .map_or_else(|| find("", "node", &id, ids).map(|node| node as u32), |&node| Ok(node))
    }

    fn add_sink(&mut self, sink: &Value) -> Result<(), Problem> {
        require("", !sink.is_table(), || {
            "a sink in degrees needs a field.layout in degrees; write [x, y] in metres".into()
        })?;
        let sink = if sink.is_array() {
            require("", self.site.trace.is_none(), || {
                "with measured links a sink is one of the nodes; write sink = \"ID\"".into()
            })?;
            Slot::At(point(sink)?)
        } else {
            let node = self.node_named(sink)?;
            self.taken[node as usize] = true;
            Slot::Node(node)
        };
        let place = self
            .site
            .sinks
            .iter()
            .position(|other| *other == sink)
            .unwrap_or(self.site.sinks.len());
        self.site.sink_of.push(place);
        if place == self.site.sinks.len() {
            self.site.sinks.push(sink);
        }
        Ok(())
    }

    /// The sensors that an agent's own key gives it, of which there is room for `room`.
    fn listed(&mut self, sensors: &Value, agent: &str, room: usize) -> Result<Vec<Slot>, Problem> {
        let count = sensors.as_array().map(|list| list.len() as i64).or(sensors.as_integer());
        let count = count.filter(|&count| count > 0).ok_or_else(|| {
            Problem::at("", "give a count above 0, positions such as [[5, 0], [15, 0]], or ids")
        })?;
        require("", count <= room as i64, || {
            format!("this is past the limit of {MAX_SENSORS} sensors a field; use fewer")
        })?;
        let is_from_file = sensors.get(0).is_some_and(|first| !first.is_array());
        require("", is_from_file || self.taken.is_empty(), || {
            "a file gives the sensors; leave this out, or list their ids".into()
        })?;
        let Value::Array(list) = sensors else { return Ok(vec![Slot::Drawn; count as usize]) };
        let mut slot = |index: usize, entry| {
            if !is_from_file {
                self.site.nodes.push(Node::plain(format!("{agent}:{}", index + 1), point(entry)?));
                return Ok(Slot::Node(self.site.nodes.len() as u32 - 1));
            }
            let node = self.node_named(entry)?;
            let was_taken = std::mem::replace(&mut self.taken[node as usize], true);
            require("", !was_taken, || {
                format!("{entry} is already a sink or listed; list each node once")
            })?;
            Ok(Slot::Node(node))
        };
        list.iter()
            .enumerate()
            .map(|(index, entry)| slot(index, entry).map_err(|p: Problem| p.under(index)))
            .collect()
    }

    /// Gives the file's other nodes to the agents that list none: by the agent column, or in turn.
    fn deal(
        &self,
        domains: Vec<Option<Vec<Slot>>>,
        ownership: Ownership,
    ) -> Result<Vec<Vec<Slot>>, Problem> {
        let takers: Vec<usize> =
            (0..domains.len()).filter(|&agent| domains[agent].is_none()).collect();
        let mut domains: Vec<Vec<Slot>> =
            domains.into_iter().map(Option::unwrap_or_default).collect();
        let mut turns = takers.iter().cycle();
        let mut dealt = false;
        for node in (0..self.taken.len()).filter(|&node| !self.taken[node]) {
            match self.site.nodes[node].agent {
                Some(agent) if takers.contains(&agent) => {
                    domains[agent].push(Slot::Node(node as u32))
                }
                Some(_) => {}
                None => {
                    let slot =
                        if ownership == Ownership::Random { Slot::Dealt } else { Slot::Node };
                    turns
                        .next()
                        .into_iter()
                        .for_each(|&agent| domains[agent].push(slot(node as u32)));
                    dealt = !takers.is_empty();
                }
            }
        }
        require("field.ownership", dealt || ownership == Ownership::default(), || {
            "this deals out a file's nodes that have no agent, and there are none; remove it".into()
        })?;
        require(
            "field.layout",
            domains.iter().map(Vec::len).sum::<usize>() <= MAX_SENSORS,
            || format!("this is past the limit of {MAX_SENSORS} sensors a field; use fewer"),
        )?;
        Ok(domains)
    }
}
