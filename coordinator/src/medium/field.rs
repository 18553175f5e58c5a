//! One game's field: where each sensor and sink stands, and how large each battery is.

use super::impairment::Impairment;
use super::links::Links;
use super::routes::Routes;
use super::sections::Placement;
use super::{Picojoules, Point, Site, Slot, picojoules};
use anyhow::Result;
use sinkward_numbers::Stream;
use sinkward_settings::bad_input;
use std::sync::Arc;

/// Sensors placed, over all draws, before `connected` placement gives up.
const MAX_PLACEMENTS: usize = 1_000_000;
const MIN_DRAWS: usize = 10;

pub struct Field {
    /// By place: sensors, then sinks.
    pub positions: Vec<Point>,
    /// By place, the site's node that stands there. Empty if the site has no nodes.
    pub(super) nodes: Vec<Option<u32>>,
    /// By sensor.
    pub capacities: Arc<[Picojoules]>,
    /// Fixes each link's shadowing.
    pub(super) shadow_seed: u64,
}

impl Field {
    /// Game `game`'s field, and its routes if placing it took them.
    pub(super) fn draw(site: &Site, game: u32) -> Result<(Self, Option<Routes>)> {
        let mut random = Stream::new(site.seed, "field", game.into());
        let mut field = Self::given(site, &mut random);
        field.size_batteries(site, game);
        let drawn: Vec<usize> = (0..site.agents())
            .filter(|&agent| site.sensors[site.domain(agent).start] == Slot::Drawn)
            .collect();
        let draws = (MAX_PLACEMENTS / site.sensor_count()).max(MIN_DRAWS);
        for _ in 0..draws {
            field.shadow_seed = random.bits();
            for &agent in &drawn {
                let positions = &mut field.positions[site.domain(agent)];
                positions.fill_with(|| {
                    [random.unit() * site.size[0], random.unit() * site.size[1], 0.0]
                });
                // Neighbours then lie close in memory too.
                positions.sort_unstable_by(|one, other| {
                    one[0].total_cmp(&other[0]).then(one[1].total_cmp(&other[1]))
                });
            }
            if drawn.is_empty() || site.placement == Placement::Uniform {
                return Ok((field, None));
            }
            let routes_if_connected = |radio| -> Result<Option<(Routes, Links)>> {
                let links = Links::by_distance(
                    site,
                    radio,
                    &field,
                    &field.positions,
                    &Impairment::none(site),
                )?;
                let shared = Routes::shared(site, &links);
                let reaches =
                    |&agent: &usize| shared.reach_together(site, agent) == site.domain(agent).len();
                Ok(drawn.iter().all(reaches).then_some((shared, links)))
            };
            let mut others = site.connected_for.iter().map(|&radio| routes_if_connected(radio));
            if others.find(|routes| !matches!(routes, Ok(Some(_)))).transpose()?.is_none()
                && let Some((shared, links)) = routes_if_connected(site.radio.reach())?
            {
                return Ok((field, Some(shared.with_own(site, &links))));
            }
        }
        Err(bad_input!(
            "none of {draws} fields drawn for game {game} lets every sensor reach its sink, even with all forwarding; \
             check the sinks and radio.loss, add sensors, lengthen radio.range (in a study, the shortest), shrink field.size, or set field.placement = \"uniform\""
        ))
    }

    fn given(site: &Site, random: &mut Stream) -> Self {
        let mut deck: Vec<u32> = site
            .slots()
            .filter_map(|slot| if let Slot::Dealt(node) = slot { Some(*node) } else { None })
            .collect();
        random.shuffle(&mut deck);
        let (positions, mut nodes): (Vec<_>, Vec<_>) = (site.slots())
            .map(|slot| match *slot {
                Slot::Drawn => ([0.0; 3], None),
                Slot::At(position) => (position, None),
                Slot::Node(node) => (site.nodes[node as usize].position, Some(node)),
                Slot::Dealt(node) => {
                    let node = deck.pop().unwrap_or(node);
                    (site.nodes[node as usize].position, Some(node))
                }
            })
            .unzip();
        if site.nodes.is_empty() {
            nodes = Vec::new();
        }
        Self { positions, nodes, capacities: Arc::default(), shadow_seed: 0 }
    }

    fn size_batteries(&mut self, site: &Site, game: u32) {
        let mut random = Stream::new(site.seed, "batteries", game.into());
        let capacity = |(place, &owner): (usize, &sinkward_protocol::AgentId)| {
            let given = self.node(place).and_then(|node| site.nodes[node].capacity);
            let usual = given.unwrap_or(site.capacities[usize::from(owner)]);
            picojoules(usual * (1.0 + site.battery.spread * (2.0 * random.unit() - 1.0))).max(1)
        };
        let own: Arc<[_]> = site.owners.iter().enumerate().map(capacity).collect();
        let first = site.first_batteries.get_or_init(|| own.clone());
        self.capacities = if own == *first { first.clone() } else { own };
    }

    pub(super) fn node(&self, place: usize) -> Option<usize> {
        self.nodes.get(place)?.map(|node| node as usize)
    }

    /// The name by which faults refer to a place.
    pub fn id(&self, site: &Site, place: usize) -> String {
        match (self.node(place), site.owners.get(place).map(|&owner| usize::from(owner))) {
            (Some(node), _) => site.nodes[node].id.clone(),
            (None, Some(agent)) => {
                format!("{}:{}", site.names[agent], place + 1 - site.domain(agent).start)
            }
            (None, None) => {
                let agent =
                    (0..site.agents()).find(|&agent| site.sink(agent) == place).unwrap_or(0);
                format!("{}:sink", site.names[agent])
            }
        }
    }
}
