//! What delivery is worth.

use super::Params;
use serde::{Deserialize, Serialize};

/// Chances below this are left out of a distribution.
const NEGLIGIBLE: f64 = 1e-18;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GainRule {
    /// For each packet delivered, if the required share is.
    #[default]
    PerPacket,
    /// Once, if the required share is delivered.
    Flat,
    /// For each packet delivered, whatever the share.
    Proportional,
}

#[derive(Clone, Copy)]
pub(super) struct Gain {
    amount: f64,
    rule: GainRule,
    required: f64,
}

impl Gain {
    pub fn new(game: &Params) -> Self {
        Self { amount: game.gain, rule: game.gain_rule, required: game.required_delivery }
    }

    /// The packets that must arrive, of those made, for a round to succeed.
    pub fn needed(&self, made: u32) -> u32 {
        // Rounding up by hand, since `ceil` is a call on many processors and this runs every round.
        let exact = self.required * f64::from(made) - 1e-9;
        exact as u32 + u32::from(f64::from(exact as u32) < exact)
    }

    pub fn of(&self, delivered: u32, made: u32) -> f64 {
        let succeeded = made > 0 && delivered >= self.needed(made);
        match self.rule {
            GainRule::Flat if succeeded => self.amount,
            GainRule::Flat | GainRule::PerPacket if !succeeded => 0.0,
            _ => self.amount * f64::from(delivered),
        }
    }

    /// The mean gain when packets arrive independently with these chances. Packets that have no
    /// path are among those `made`, and have no chance listed.
    pub fn expected(&self, chances: &[f64], made: u32) -> f64 {
        if self.rule == GainRule::Proportional {
            return self.amount * chances.iter().sum::<f64>();
        }
        let Some(spare) = chances.len().checked_sub(self.needed(made) as usize) else { return 0.0 };
        // The distribution of the number lost, from `fewest` up to as many as can be spared.
        let (mut fewest, mut losses) = (0, std::collections::VecDeque::from([1.0]));
        for &chance in chances.iter().filter(|&&chance| chance < 1.0) {
            let mut carried = 0.0;
            for share in &mut losses {
                (*share, carried) = (*share * chance + carried, *share * (1.0 - chance));
            }
            if carried > NEGLIGIBLE && fewest + losses.len() <= spare {
                losses.push_back(carried);
            }
            while losses.len() > 1 && losses.pop_front_if(|share| *share < NEGLIGIBLE).is_some() {
                fewest += 1;
            }
        }
        (fewest..)
            .zip(losses)
            .map(|(lost, share)| share * self.of((chances.len() - lost) as u32, made))
            .sum()
    }
}
