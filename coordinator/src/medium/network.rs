//! One game's sensor network from round to round. Routes are found when the medium changes, and
//! a joint action's cost on first use; a usual round only notes that the cost is owed once more.

use super::batteries::{Batteries, ChargeBound};
use super::impairment::{Impairment, RadioFault};
use super::links::Links;
use super::motion::Motion;
use super::routes::Routes;
use super::sections::EndRule;
use super::{ACTIONS, Field, Harvest, Picojoules, Point, Site, joules, markov, picojoules};
use super::{DomainTotals, ForwardingMask, Medium, RoundCost, Routing};
use anyhow::{Result, ensure};
use sinkward_numbers::Stream;
use sinkward_numbers::figures::number;
use sinkward_settings::bad_input;
use sinkward_storage::Stored;
use sinkward_storage::sealed::{decode, encode};
use std::sync::Arc;

/// The medium under one set of faults and deaths.
#[derive(Clone)]
pub(super) struct Topology {
    faults: Vec<RadioFault>,
    deaths: u32,
    pub routes: Arc<Routes>,
    /// By place. Empty if all are up.
    pub is_up: Vec<bool>,
    pub made: Vec<u32>,
    /// The joint actions whose costs are known, and for each the cost and the rounds of it that
    /// the batteries still owe.
    masks: Vec<ForwardingMask>,
    costs: Vec<(RoundCost, u32)>,
}

/// What a checkpoint holds of a network. The rest follows from the scenario.
#[derive(Clone)]
struct NetworkState {
    batteries: Batteries,
    /// Each domain's state under the markov battery model.
    chains: Vec<u8>,
    random: Stream,
    /// Each sensor's lowest charge at any [`Network::is_end_coming`] of this episode. Empty before the first.
    lowest: Vec<Picojoules>,
}

sinkward_storage::stored! {
    struct StoredNetwork for NetworkState { batteries: StoredBatteries, chains: Vec<u8>, random: Stream, lowest: Vec<i64> }
    struct StoredBatteries for Batteries { charges: Vec<i64>, harvested: i128 }
}

impl Clone for Box<dyn Medium> {
    fn clone(&self) -> Self {
        self.copy()
    }
}

#[derive(Clone)]
pub struct Network {
    pub(super) site: Arc<Site>,
    pub(super) field: Arc<Field>,
    medium: Box<dyn Medium>,
    game: u32,
    round: u32,
    state: NetworkState,
    bounds: Vec<ChargeBound>,
    /// Whether the bounds were read after the last spending.
    is_settled: bool,
    pub(super) topology: Topology,
    /// The medium before this one, since faults that come and go alternate between two.
    spare: Option<Box<Topology>>,
    motion: Motion,
    /// Counts changes of the medium.
    version: u64,
    /// The last round's cost, where it was drawn.
    drawn: RoundCost,
}

impl Network {
    /// The network of game `game`, at the start of its first episode and without faults.
    pub fn new(site: &Arc<Site>, game: u32) -> Result<Self> {
        let (field, routes) = Field::draw(site, game)?;
        let mut motion = Motion::default();
        if !site.stands_still() {
            motion.advance(site, &field, game, 0, 0);
        }
        let batteries = Batteries { charges: field.capacities.to_vec(), harvested: 0 };
        let topology =
            Topology::new(site, &field, &motion, &batteries.charges, Vec::new(), routes)?;
        let mut network = Self {
            bounds: (0..site.agents())
                .map(|agent| ChargeBound::new(site, agent, &field.capacities))
                .collect(),
            state: NetworkState {
                batteries,
                chains: Vec::new(),
                random: Stream::new(0, "", 0),
                lowest: Vec::new(),
            },
            site: site.clone(),
            medium: (site.medium)(),
            field: field.into(),
            game,
            round: 0,
            is_settled: false,
            topology,
            spare: None,
            motion,
            version: 0,
            drawn: RoundCost::default(),
        };
        network.begin_episode(0);
        Ok(network)
    }

    /// The same field for another game, where [`Site::is_fixed`].
    pub fn for_game(&self, game: u32) -> Self {
        let mut network = Self { game, ..self.clone() };
        network.begin_episode(0);
        network
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    pub fn field(&self) -> &Field {
        &self.field
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub(super) fn positions(&self) -> &[Point] {
        if self.motion.positions.is_empty() {
            &self.field.positions
        } else {
            &self.motion.positions
        }
    }

    /// How many of an agent's sensors have a path to its sink over its own, and over all.
    pub fn reach(&self, agent: usize) -> (usize, usize) {
        (
            self.topology.routes.reach_alone(agent),
            self.topology.routes.reach_together(&self.site, agent),
        )
    }

    /// Fills every battery. Each episode draws from its own stream.
    pub fn begin_episode(&mut self, episode: u32) {
        self.topology.costs.iter_mut().for_each(|(_, pending)| *pending = 0);
        self.state.batteries.charges.copy_from_slice(&self.field.capacities);
        self.state.batteries.harvested = 0;
        self.state.lowest.clear();
        self.state.chains =
            vec![markov::HIGH; if self.site.chains.is_some() { self.site.agents() } else { 0 }];
        self.state.random =
            Stream::new(self.site.seed, "medium", u64::from(episode) << 32 | u64::from(self.game));
        self.is_settled = false;
        self.settle();
    }

    /// Brings the medium to a round about to be played under `faults`.
    #[inline]
    pub fn prepare(&mut self, episode: u32, round: u32, faults: &[RadioFault]) -> Result<()> {
        self.round = round;
        let has_moved = !self.site.stands_still()
            && self.motion.advance(&self.site, &self.field, self.game, episode, round);
        if has_moved || self.topology.deaths != self.deaths() || self.topology.faults != faults {
            self.change_topology(faults)?;
        }
        Ok(())
    }

    fn change_topology(&mut self, faults: &[RadioFault]) -> Result<()> {
        self.settle();
        let topology = match self.spare.take() {
            Some(spare) if spare.faults == faults && self.deaths() == 0 => *spare,
            _ => self.topology_under(faults.to_vec())?,
        };
        let old = std::mem::replace(&mut self.topology, topology);
        self.spare = (self.site.stands_still() && old.deaths == 0).then(|| old.into());
        self.version += 1;
        Ok(())
    }

    fn topology_under(&self, faults: Vec<RadioFault>) -> Result<Topology> {
        Topology::new(
            &self.site,
            &self.field,
            &self.motion,
            &self.state.batteries.charges,
            faults,
            None,
        )
    }

    /// Whether the medium would be any different without the active fault at `index`.
    pub fn is_changed_by(&self, index: usize) -> Result<bool> {
        let mut others = self.topology.faults.clone();
        others.remove(index);
        let without = self.topology_under(others)?;
        Ok(without.routes != self.topology.routes || without.made != self.topology.made)
    }

    #[inline]
    fn deaths(&self) -> u32 {
        self.bounds.iter().map(|bound| bound.dead).sum()
    }

    /// Whether a hop may lose a packet.
    pub fn is_lossy(&self) -> bool {
        self.topology.routes.is_lossy
    }

    /// The chance of arriving of each packet of `agent` that has a path.
    pub fn arrival_chances(&self, actions: &[u8], agent: usize) -> Vec<f64> {
        self.medium
            .arrival_chances(self.topology.routing(&self.site, &ForwardingMask::of(actions)), agent)
    }

    fn expected(&self, topology: &Topology, mask: &ForwardingMask) -> RoundCost {
        self.medium.expected(topology.routing(&self.site, mask))
    }

    /// The mean cost of a joint action in the medium as it stands.
    pub fn cost(&mut self, actions: &[u8]) -> &RoundCost {
        let index = self.cost_index(ForwardingMask::of(actions));
        &self.topology.costs[index].0
    }

    /// Refuses a battery that cannot pay for the first round, if all cooperate or all defect. That
    /// round would count in full, and deliver on energy that never existed.
    pub fn check_batteries(&mut self) -> Result<()> {
        let harvest = match self.site.harvest {
            Some(Harvest::Steady(joules)) => picojoules(joules),
            _ => 0,
        };
        for action in [3, 0].into_iter().filter(|_| self.site.chains.is_none()) {
            let cost = self
                .expected(&self.topology, &ForwardingMask::of(&vec![action; self.site.agents()]));
            let sensors = cost.drains.iter().zip(self.field.capacities.iter()).enumerate();
            let short = sensors.filter(|(_, (drain, capacity))| **drain > **capacity + harvest);
            if let Some((sensor, (&drain, &capacity))) = short.max_by_key(|(_, (drain, _))| **drain)
            {
                return Err(bad_input!(
                    "a battery cannot pay for one round: in game {}, sensor {} holds {} J, and a round of all-{} takes {} J from it; raise battery.capacity, or lower radio.packet_bits",
                    self.game,
                    self.field.id(&self.site, sensor),
                    number(joules(capacity)),
                    ACTIONS[usize::from(action)],
                    number(joules(drain)),
                ));
            }
        }
        Ok(())
    }

    /// How long full batteries last under one joint action. None if it spends nothing.
    pub fn lifetime(&mut self, actions: &[u8]) -> Option<u64> {
        let index = self.cost_index(ForwardingMask::of(actions));
        let sensors = self.topology.costs[index].0.drains.iter().zip(self.field.capacities.iter());
        let spending = sensors.filter(|(drain, _)| **drain > 0);
        spending.map(|(&drain, &capacity)| (capacity as u64).div_ceil(drain as u64)).min()
    }

    /// Whether a battery would be empty within `left` more rounds, if it went on sinking to new lows
    /// as it has in the last `stretch`. `shares` gives how often an agent has played each action.
    pub fn is_end_coming(
        &mut self,
        stretch: u32,
        left: u32,
        shares: impl Fn(usize, usize) -> f64,
    ) -> bool {
        if let Some(chains) = &self.site.chains {
            let fall = |agent: usize, state: u8| -> f64 {
                chains
                    .iter()
                    .enumerate()
                    .map(|(action, chain)| {
                        shares(agent, action) * markov::chance_to_fall(state, chain)
                    })
                    .sum()
            };
            return self
                .state
                .chains
                .iter()
                .enumerate()
                .any(|(agent, &state)| fall(agent, state) * f64::from(left) >= 1.0);
        }
        self.settle();
        let NetworkState { batteries, lowest, .. } = &mut self.state;
        if lowest.is_empty() {
            lowest.extend(self.field.capacities.iter());
        }
        let mut is_coming = false;
        for (lowest, &charge) in
            lowest.iter_mut().zip(&batteries.charges).filter(|(lowest, charge)| *charge < *lowest)
        {
            let fall = i128::from(std::mem::replace(lowest, charge)) - i128::from(charge);
            is_coming |= i128::from(charge) * i128::from(stretch) <= fall * i128::from(left);
        }
        is_coming
    }

    #[inline]
    fn cost_index(&mut self, mask: ForwardingMask) -> usize {
        self.topology
            .masks
            .iter()
            .position(|known| *known == mask)
            .unwrap_or_else(|| self.add_cost(mask))
    }

    #[cold]
    fn add_cost(&mut self, mask: ForwardingMask) -> usize {
        if self.topology.costs.len() >= self.site.cached_drains() {
            self.settle();
            self.topology.masks.clear();
            self.topology.costs.clear();
        }
        self.topology.costs.reserve_exact(1);
        self.topology.costs.push((self.expected(&self.topology, &mask), 0));
        self.topology.masks.push(mask);
        self.topology.costs.len() - 1
    }

    /// Plays one round. Returns each domain's share, and whether the episode has ended.
    #[inline]
    pub fn play(&mut self, actions: &[u8]) -> Result<(&[DomainTotals], bool)> {
        let mask = ForwardingMask::of(actions);
        let cached = if !self.medium.is_always_as_expected(self.is_lossy()) {
            self.drawn =
                self.medium.carry(self.topology.routing(&self.site, &mask), &mut self.state.random);
            None
        } else {
            Some(self.cost_index(mask))
        };
        let has_ended =
            match (self.site.chains.is_some(), cached.filter(|_| self.site.harvest.is_none())) {
                (true, _) => self.step_chains(actions),
                (false, Some(index)) => self.defer_drain(index) && self.has_ended()?,
                (false, None) => self.spend_now(cached) && self.has_ended()?,
            };
        Ok((
            cached.map_or(&self.drawn.shares, |index| &self.topology.costs[index].0.shares),
            has_ended,
        ))
    }

    /// Returns whether a sensor has died.
    #[inline]
    fn defer_drain(&mut self, index: usize) -> bool {
        let (cost, pending) = &mut self.topology.costs[index];
        *pending += 1;
        self.is_settled = false;
        let mut may_have_died = false;
        for (bound, share) in self.bounds.iter_mut().zip(&cost.shares) {
            bound.floor -= share.worst_drain;
            may_have_died |= bound.floor <= 0;
        }
        may_have_died && self.has_new_deaths()
    }

    /// Returns whether a sensor has died.
    fn spend_now(&mut self, cached: Option<usize>) -> bool {
        self.settle();
        let drains =
            cached.map_or(&self.drawn.drains, |index| &self.topology.costs[index].0.drains);
        match &self.site.harvest {
            None => self.state.batteries.spend(drains, 1),
            Some(harvest) => {
                let gained = harvested(harvest, self.round, self.site.round_seconds);
                self.state.batteries.spend_and_harvest(drains, gained, &self.field.capacities);
            }
        }
        self.is_settled = false;
        self.has_new_deaths()
    }

    fn has_new_deaths(&mut self) -> bool {
        self.settle();
        self.deaths() > self.topology.deaths
    }

    /// Returns whether the episode has ended.
    fn step_chains(&mut self, actions: &[u8]) -> bool {
        let NetworkState { chains: states, random, .. } = &mut self.state;
        let was_low = states.contains(&markov::LOW);
        for ((state, &action), chains) in
            states.iter_mut().zip(actions).zip(self.site.chains.iter().cycle())
        {
            *state = markov::next(*state, &chains[usize::from(action)], random);
        }
        was_low || (!self.site.battery.last_round_at_low && states.contains(&markov::LOW))
    }

    /// Whether the death that has just happened ends the episode.
    #[cold]
    fn has_ended(&self) -> Result<bool> {
        let (sensors, share) =
            (self.site.sensor_count() as f64, self.site.end.share.unwrap_or(1.0));
        Ok(match self.site.end.when {
            EndRule::FirstDeath => true,
            EndRule::Horizon => false,
            EndRule::DeadShare => f64::from(self.deaths()) >= share * sensors - 1e-9,
            EndRule::LowDelivery => {
                let topology = self.topology_under(Vec::new())?;
                let best =
                    self.expected(&topology, &ForwardingMask::of(&vec![3; self.site.agents()]));
                best.shares.iter().map(|share| share.delivered).sum::<f64>()
                    < share * sensors - 1e-9
            }
        })
    }

    /// Takes what is owed from the batteries, and reads the bounds.
    fn settle(&mut self) {
        if std::mem::replace(&mut self.is_settled, true) {
            return;
        }
        for (cost, pending) in self.topology.costs.iter_mut().filter(|(_, pending)| *pending > 0) {
            self.state.batteries.spend(&cost.drains, std::mem::take(pending));
        }
        for (agent, bound) in self.bounds.iter_mut().enumerate() {
            bound.read(&self.state.batteries.charges[self.site.domain(agent)]);
        }
    }

    /// Whether a domain's dead sensor ends its life, and not only that sensor's.
    #[inline]
    fn is_spent(&self, agent: usize) -> bool {
        self.bounds[agent].dead > 0 && self.site.end.when == EndRule::FirstDeath
    }

    /// A domain's battery level out of `levels`. Markov batteries have 2, 1 and 0 in any case.
    #[inline]
    pub fn level(&mut self, agent: usize, levels: u16) -> u16 {
        if self.is_spent(agent) {
            return 0;
        }
        let known = self.state.chains.get(agent).map(|&state| state.into());
        known
            .or(self.bounds[agent].known_level(levels))
            .unwrap_or_else(|| self.new_level(agent, levels))
    }

    /// The sensor that was weakest usually still is, so it is asked before all are.
    #[cold]
    fn new_level(&mut self, agent: usize, levels: u16) -> u16 {
        let weakest = self.site.domain(agent).start + self.bounds[agent].weakest as usize;
        let unsettled = self.topology.costs.iter().filter(|(_, pending)| *pending > 0);
        let pending: Picojoules =
            unsettled.map(|(cost, pending)| i64::from(*pending) * cost.drains[weakest]).sum();
        let ceiling = self.state.batteries.charges[weakest] - pending;
        self.bounds[agent].level_below(levels, ceiling).unwrap_or_else(|| {
            self.settle();
            self.bounds[agent].level(levels)
        })
    }

    /// A domain's lowest live battery as a share of its largest.
    pub fn lowest_charge(&mut self, agent: usize) -> f64 {
        self.settle();
        let share = if self.is_spent(agent) { 0.0 } else { self.bounds[agent].share() };
        self.state
            .chains
            .get(agent)
            .map_or(share, |&state| f64::from(state) / f64::from(markov::HIGH))
    }

    /// Every sensor's charge. The round that empties a battery may overdraw it.
    pub fn charges(&mut self) -> &[Picojoules] {
        self.settle();
        &self.state.batteries.charges
    }

    /// The energy that harvesting has added in this episode.
    pub fn harvested(&self) -> i128 {
        self.state.batteries.harvested
    }

    /// What a checkpoint holds of it.
    pub fn save(&mut self) -> Result<Vec<u8>> {
        self.settle();
        encode(&StoredNetwork::store(&self.state))
    }

    /// Takes what [`Network::save`] gave. Call [`Network::prepare`] next.
    pub fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let state = decode::<StoredNetwork>(saved)?.load();
        let capacities = &self.field.capacities;
        let fits = state.batteries.charges.len() == capacities.len()
            && state
                .batteries
                .charges
                .iter()
                .zip(capacities.iter())
                .all(|(charge, capacity)| (Picojoules::MIN / 2..=*capacity).contains(charge))
            && state.chains.len() == self.state.chains.len();
        ensure!(fits, "it holds another field");
        self.settle();
        (self.state, self.is_settled) = (state, false);
        self.settle();
        if self.topology.deaths > 0 {
            // As many may be dead now, and not the same ones.
            self.topology.deaths = u32::MAX;
        }
        Ok(())
    }
}

impl Topology {
    #[inline]
    pub(super) fn routing<'a>(&'a self, site: &'a Site, mask: &'a ForwardingMask) -> Routing<'a> {
        Routing { site, mask, routes: &self.routes, made: &self.made, is_up: &self.is_up }
    }

    fn new(
        site: &Site,
        field: &Field,
        motion: &Motion,
        charges: &[Picojoules],
        faults: Vec<RadioFault>,
        routes: Option<Routes>,
    ) -> Result<Self> {
        let positions =
            if motion.positions.is_empty() { &field.positions } else { &motion.positions };
        let mut impairment = Impairment::none(site);
        impairment.is_up.iter_mut().zip(charges).for_each(|(is_up, &charge)| *is_up = charge > 0);
        let deaths = impairment.is_up.iter().filter(|is_up| !**is_up).count() as u32;
        faults.iter().for_each(|fault| impairment.add(fault, field, positions));
        let routes = match (routes, &site.trace) {
            (Some(routes), _) => routes,
            (None, Some(trace)) => {
                Routes::new(site, &Links::by_trace(site, field, trace, &motion.ratios, &impairment))
            }
            (None, None) => Routes::new(
                site,
                &Links::by_distance(site, site.radio.reach(), field, positions, &impairment)?,
            ),
        };
        let made = (0..site.agents())
            .map(|agent| impairment.is_up[site.domain(agent)].iter().map(|&up| u32::from(up)).sum())
            .collect();
        let is_up = if impairment.is_up.contains(&false) { impairment.is_up } else { Vec::new() };
        Ok(Self {
            faults,
            deaths,
            routes: routes.into(),
            is_up,
            made,
            masks: Vec::new(),
            costs: Vec::new(),
        })
    }
}

/// What each sensor can gain in a round.
fn harvested(harvest: &Harvest, round: u32, round_seconds: f64) -> Picojoules {
    picojoules(match harvest {
        Harvest::Steady(joules) => *joules,
        Harvest::Solar { sky, square_metres, start } => {
            let until = |round: u32| sky.joules_until(start + f64::from(round) * round_seconds);
            square_metres * (until(round + 1) - until(round)).max(0.0)
        }
    })
}
