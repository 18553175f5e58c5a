//! Every sensor's charge, and a bound on each domain's weakest that saves looking at them all.

use super::{Picojoules, Site};

/// A sensor is dead from the round that takes its charge to 0 or below.
#[derive(Clone)]
pub(super) struct Batteries {
    pub charges: Vec<Picojoules>,
    /// Energy that harvesting has added in this episode.
    pub harvested: i128,
}

impl Batteries {
    pub fn spend(&mut self, drains: &[Picojoules], rounds: u32) {
        let rounds = i64::from(rounds);
        self.charges.iter_mut().zip(drains).for_each(|(charge, drain)| *charge -= rounds * drain);
    }

    /// One round in which each live sensor also gains `harvest`, up to its capacity.
    pub fn spend_and_harvest(
        &mut self,
        drains: &[Picojoules],
        harvest: Picojoules,
        capacities: &[Picojoules],
    ) {
        for ((charge, drain), capacity) in self.charges.iter_mut().zip(drains).zip(capacities) {
            let gained = if *charge > 0 { harvest.min(capacity - (*charge - drain)) } else { 0 };
            *charge += gained - drain;
            self.harvested += i128::from(gained);
        }
    }
}

/// A bound on one domain's lowest live battery. Rounds lower the bound by their worst drain, and
/// only when it nears the next level are the batteries themselves brought up to date.
#[derive(Clone, Copy, Default)]
pub(super) struct ChargeBound {
    /// At most the lowest live charge, and exactly that after a reading.
    pub floor: Picojoules,
    pub dead: u32,
    /// The sensor that was lowest at the reading, counted within the domain.
    pub weakest: u32,
    /// The largest capacity in the domain.
    full: Picojoules,
    /// The level out of `levels` holds for any charge in `(below, up_to]`.
    levels: u16,
    level: u16,
    below: Picojoules,
    up_to: Picojoules,
}

impl ChargeBound {
    pub fn new(site: &Site, agent: usize, capacities: &[Picojoules]) -> Self {
        Self {
            full: capacities[site.domain(agent)].iter().copied().max().unwrap_or(1),
            ..Self::default()
        }
    }

    pub fn read(&mut self, charges: &[Picojoules]) {
        (self.floor, self.dead) = (Picojoules::MAX, 0);
        for (sensor, &charge) in (0..).zip(charges) {
            // A dead sensor wraps round to the top.
            if ((charge - 1) as u64) < (self.floor - 1) as u64 {
                (self.floor, self.weakest) = (charge, sensor);
            }
            self.dead += u32::from(charge <= 0);
        }
    }

    /// The level, if the bound is enough to tell it.
    #[inline]
    pub fn known_level(&self, levels: u16) -> Option<u16> {
        (self.levels == levels && self.floor > self.below && self.floor <= self.up_to)
            .then_some(self.level)
    }

    /// The level, if the lowest charge is at most `ceiling` and that is enough to tell it.
    pub fn level_below(&mut self, levels: u16, ceiling: Picojoules) -> Option<u16> {
        let level = (1..=self.full).contains(&self.floor).then(|| self.level(levels))?;
        if ceiling > self.up_to {
            // The true level may be higher, so this one must not be remembered.
            self.levels = 0;
            return None;
        }
        Some(level)
    }

    /// ⌈(levels − 1) × lowest ÷ full⌉, just after a reading. It is 0 if all are dead.
    pub fn level(&mut self, levels: u16) -> u16 {
        if self.floor > self.full {
            return 0;
        }
        let (steps, full) = (u128::from(levels - 1), self.full as u128);
        let level = (steps * self.floor as u128).div_ceil(full);
        (self.levels, self.level) = (levels, level as u16);
        [self.below, self.up_to] =
            [level - 1, level].map(|level| (level * full / steps) as Picojoules);
        self.level
    }

    /// The lowest live charge as a share of the largest capacity, just after a reading.
    pub fn share(&self) -> f64 {
        if self.floor > self.full { 0.0 } else { self.floor as f64 / self.full as f64 }
    }
}
