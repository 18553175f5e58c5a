//! The dialect `pact`: two exchanges that end with every agent choosing the same joint action.
//!
//! First each says what it stands to get: its grades, how long it would last alone, and what it is
//! still owed. Then each says what every joint action would cost it, or vetoes it.

use serde::{Deserialize, Serialize};

// The first byte of a remark.
const CLAIMS: u8 = 0;
const BURDENS: u8 = 1;
const REFUSAL: u8 = 2;

/// The grade of a joint action that gives an agent its best reward. One that gives nothing has 0.
const TOP_GRADE: f64 = 8.0;
const VETO: u16 = u16::MAX;
/// All play DD.
const ALONE: usize = 0;

pub(super) enum Standing {
    Talking,
    Agreed(u16),
    /// Someone refused, was silent or made no sense.
    Refused,
}

#[derive(Clone, Copy, Default)]
enum BargainState {
    #[default]
    Closed,
    Refusing,
    Claims,
    Burdens,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Bargain {
    payoffs: Vec<f64>,
    /// The grades that it must still collect to do as well as alone. None until it has heard how
    /// long the others would last.
    owed: Option<u32>,
    // The rest lasts for one round, or follows from the payoffs.
    #[serde(skip)]
    stage: BargainState,
    #[serde(skip)]
    grades: Vec<u8>,
    /// The rounds that its batteries would last with all alone: now, and after each joint action.
    #[serde(skip)]
    lasts: u32,
    #[serde(skip)]
    lasts_after: Vec<u32>,
    #[serde(skip)]
    burdens: Vec<u16>,
    /// The sum of everyone's grades.
    #[serde(skip)]
    worth: Vec<u16>,
}

/// What one agent says in the first exchange.
struct Claim<'a> {
    lasts: u32,
    owed: u32,
    grades: &'a [u8],
}

/// A positive number in 16 bits: its exponent and five binary digits, so to about 3%.
fn coarse(burden: f64) -> u16 {
    ((burden.to_bits() >> 47) as u16).min(VETO - 64)
}

fn fine(burden: u16) -> f64 {
    f64::from_bits(u64::from(burden.min(VETO - 64)) << 47)
}

impl Bargain {
    pub fn payoffs(&self) -> &[f64] {
        &self.payoffs
    }

    pub fn best(&self) -> f64 {
        self.payoffs.iter().copied().fold(0.0, f64::max)
    }

    fn grade(reward: f64, best: f64) -> u8 {
        if best > 0.0 { (TOP_GRADE * reward / best + 0.5).clamp(0.0, TOP_GRADE) as u8 } else { 0 }
    }

    /// Whether going it alone gives it less than half of its best.
    pub fn needs_help(&self) -> bool {
        self.payoffs.first().is_some_and(|&alone| self.best() > 0.0 && alone < self.best() / 2.0)
    }

    pub fn is_satisfying(&self, reward: f64) -> bool {
        reward >= self.best() / 2.0
    }

    /// In a new medium, what it could get alone is reckoned anew.
    pub fn take_table(&mut self, payoffs: &[f64]) {
        (self.payoffs, self.owed) = (payoffs.to_vec(), None);
    }

    pub fn credit(&mut self, reward: f64) {
        let grade = Self::grade(reward, self.best());
        self.owed = self.owed.map(|owed| owed.saturating_sub(grade.into()));
    }

    pub fn close(&mut self) {
        self.stage = BargainState::Closed;
        self.burdens.clear();
    }

    pub fn refuse(&mut self) {
        self.stage = BargainState::Refusing;
        self.burdens.clear();
    }

    /// Weighs every joint action against the batteries as they are now.
    pub fn open(&mut self, charges: &[f64], drains: &[f64], sharpness: u8) {
        let (best, alone) = (self.best(), &drains[..charges.len()]);
        let weight = |&charge: &f64| {
            if charge > 0.0 { power(1.0 / charge.max(1e-8), sharpness) } else { 0.0 }
        };
        let weights: Vec<f64> = charges.iter().map(weight).collect();
        let spending: Vec<_> = (0..charges.len())
            .filter(|&sensor| charges[sensor] > 0.0 && alone[sensor] > 0.0)
            .collect();
        let rounds = |left: &dyn Fn(usize) -> f64| {
            spending.iter().map(|&sensor| left(sensor) / alone[sensor]).fold(1e8, f64::min).ceil()
                as u32
        };
        self.lasts = rounds(&|sensor| charges[sensor]);
        self.grades.clear();
        self.grades.extend(self.payoffs.iter().map(|&payoff| Self::grade(payoff, best)));
        self.burdens.clear();
        self.lasts_after.clear();
        for drains in drains.chunks_exact(charges.len()) {
            self.burdens.push(coarse(
                drains.iter().zip(&weights).map(|(drain, weight)| drain * weight).sum(),
            ));
            let kills =
                drains.iter().zip(charges).any(|(drain, &charge)| charge > 0.0 && *drain >= charge);
            self.lasts_after.push(if kills {
                0
            } else {
                rounds(&|sensor| charges[sensor] - drains[sensor])
            });
        }
        self.stage = BargainState::Claims;
    }

    pub fn speak(&self, remark: &mut Vec<u8>) {
        match self.stage {
            BargainState::Closed => {}
            BargainState::Refusing => remark.push(REFUSAL),
            BargainState::Claims => {
                remark.push(CLAIMS);
                remark.extend(
                    [self.lasts, self.owed.unwrap_or(u32::MAX)]
                        .iter()
                        .flat_map(|count| count.to_le_bytes()),
                );
                remark.extend(&self.grades);
            }
            BargainState::Burdens => {
                remark.push(BURDENS);
                remark.extend(self.burdens.iter().flat_map(|burden| burden.to_le_bytes()));
            }
        }
    }

    pub fn hear(&mut self, me: usize, remarks: &[&[u8]]) -> Standing {
        let standing = match std::mem::take(&mut self.stage) {
            BargainState::Closed | BargainState::Refusing => None,
            BargainState::Claims => self.hear_claims(me, remarks),
            BargainState::Burdens => self.hear_burdens(me, remarks),
        };
        standing.unwrap_or(Standing::Refused)
    }

    /// Vetoes each joint action after which going it alone would no longer pay someone what it is owed.
    fn hear_claims(&mut self, me: usize, remarks: &[&[u8]]) -> Option<Standing> {
        let claim = |(agent, remark): (usize, &&'_ [u8])| {
            if agent == me {
                return Some(Claim {
                    lasts: self.lasts,
                    owed: self.owed.unwrap_or(u32::MAX),
                    grades: &self.grades,
                });
            }
            let (lasts, rest) = remarks[agent]
                .strip_prefix(&[CLAIMS])
                .filter(|_| remark.len() == 9 + self.grades.len())?
                .split_first_chunk()?;
            let (owed, grades) = rest.split_first_chunk()?;
            Some(Claim {
                lasts: u32::from_le_bytes(*lasts),
                owed: u32::from_le_bytes(*owed),
                grades,
            })
        };
        let claims: Vec<Claim> = remarks.iter().enumerate().map(claim).collect::<Option<_>>()?;
        let lasts = u64::from(claims.iter().map(|claim| claim.lasts).min()?);
        self.worth.clear();
        self.worth.resize(self.grades.len(), 0);
        for Claim { owed, grades, .. } in &claims {
            let each_round = u64::from(grades[ALONE]);
            let owed = u64::from(*owed).min(lasts * each_round);
            for (joint, &grade) in grades.iter().enumerate() {
                self.worth[joint] += u16::from(grade.min(TOP_GRADE as u8));
                if joint != ALONE
                    && u64::from(grade) + u64::from(self.lasts_after[joint]) * each_round < owed
                {
                    self.burdens[joint] = VETO;
                }
            }
        }
        self.owed.get_or_insert((lasts * u64::from(self.grades[ALONE])) as u32);
        self.stage = BargainState::Burdens;
        Some(Standing::Talking)
    }

    /// Takes the joint action with the most worth for its burden, of those that nobody vetoes.
    fn hear_burdens(&mut self, me: usize, remarks: &[&[u8]]) -> Option<Standing> {
        let is_sound = |(agent, remark): (usize, &&[u8])| {
            agent == me || (remark.len() == 1 + 2 * self.burdens.len() && remark[0] == BURDENS)
        };
        if !remarks.iter().enumerate().all(is_sound) {
            return None;
        }
        let burden = |agent: usize, joint: usize| match agent == me {
            true => self.burdens[joint],
            false => {
                u16::from_le_bytes([remarks[agent][1 + 2 * joint], remarks[agent][2 + 2 * joint]])
            }
        };
        let (mut chosen, mut best) = (ALONE, 0.0);
        for (joint, &worth) in self.worth.iter().enumerate() {
            let all = || (0..remarks.len()).map(|agent| burden(agent, joint));
            let merit = f64::from(worth) / all().map(fine).sum::<f64>();
            if merit > best && all().all(|burden| burden != VETO) {
                (chosen, best) = (joint, merit);
            }
        }
        Some(Standing::Agreed(chosen as u16))
    }

    pub fn beliefs(&self, names: &[String]) -> serde_json::Value {
        let vetoed: Vec<_> = names
            .iter()
            .zip(&self.burdens)
            .filter(|(_, burden)| **burden == VETO)
            .map(|(name, _)| name)
            .collect();
        let graded = names
            .iter()
            .zip(&self.payoffs)
            .filter(|(_, payoff)| self.best() > 0.0 && self.is_satisfying(**payoff));
        let mut beliefs = serde_json::json!({
            "delivers under": graded.map(|(name, _)| name).collect::<Vec<_>>(),
            "rounds still owed": self.owed.map(|owed| f64::from(owed) / TOP_GRADE),
        });
        if !self.burdens.is_empty() {
            beliefs["would last alone"] = self.lasts.into();
            beliefs["vetoes"] = serde_json::json!(vetoed);
        }
        beliefs
    }
}

/// By squaring, since `powi` may round differently on other machines.
fn power(mut base: f64, mut exponent: u8) -> f64 {
    let mut result = 1.0;
    while exponent > 0 {
        if exponent & 1 == 1 {
            result *= base;
        }
        (base, exponent) = (base * base, exponent >> 1);
    }
    result
}
