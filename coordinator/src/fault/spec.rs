//! A `[[fault]]` as written, and what each kind needs.

use super::{Effect, Fault, LinkFault};
use crate::Plan;
use crate::medium::{MAX_COORDINATE, RadioFault, Site, Target};
use crate::scenario::{only_keys, spelled};
use serde::{Deserialize, Serialize};
use sinkward_protocol::{MAX_DELAY, Status};
use sinkward_settings::Problem;
use sinkward_settings::document::Label;
use sinkward_settings::problem::{find, positive, require, within};

/// The latest round that a fault may name.
const LAST_ROUND: u64 = 1 << 60;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    PeerCut,
    PeerLoss,
    PeerDelay,
    Partition,
    AgentCut,
    AgentCrash,
    LinkCut,
    SensorDown,
    SinkDown,
    Jam,
    RadioLoss,
    PathLoss,
}

impl FaultKind {
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::PeerCut | Self::LinkCut => &["between", "one_way"],
            Self::PeerLoss => &["between", "one_way", "rate", "burst", "good_loss", "bad_loss"],
            Self::PeerDelay => &["between", "one_way", "rounds", "jitter"],
            Self::Partition => &["groups"],
            Self::AgentCut | Self::SinkDown => &["agent"],
            Self::AgentCrash => &["agent", "memory"],
            Self::SensorDown => &["sensor"],
            Self::Jam => &["at", "radius", "rate"],
            Self::RadioLoss => &["rate"],
            Self::PathLoss => &["exponent"],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultPhase {
    Training,
    Reported,
}

/// What a fault's rounds count from: the start of each episode, or of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultClock {
    #[default]
    Episode,
    Run,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CrashMemory {
    Kept,
    Lost,
}

/// The mean rounds between a random fault's spells, and in one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spells {
    pub gap: f64,
    pub length: f64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FaultSpec {
    pub kind: Option<FaultKind>,
    pub between: Option<Vec<Label>>,
    #[serde(skip_serializing_if = "is_default")]
    pub one_way: bool,
    pub groups: Option<Vec<Vec<Label>>>,
    pub agent: Option<Label>,
    pub memory: Option<CrashMemory>,
    pub sensor: Option<Label>,
    pub at: Option<[f64; 2]>,
    pub radius: Option<f64>,
    pub rate: Option<f64>,
    pub burst: Option<f64>,
    pub good_loss: Option<f64>,
    pub bad_loss: Option<f64>,
    pub rounds: Option<u16>,
    pub jitter: Option<u16>,
    pub exponent: Option<f64>,

    #[serde(skip_serializing_if = "is_default")]
    pub clock: FaultClock,
    #[serde(skip_serializing_if = "is_default")]
    pub from: u64,
    pub until: Option<u64>,
    pub every: Option<u64>,
    pub phase: Option<FaultPhase>,
    pub random: Option<Spells>,
    /// The round of the run from which it is gone for good.
    pub healed: Option<u64>,
}

const TIMING: [&str; 8] = ["kind", "clock", "from", "until", "every", "phase", "random", "healed"];

fn needed<T>(value: Option<T>, example: &str) -> Result<T, Problem> {
    value.ok_or_else(|| {
        Problem::at("kind", format!("this fault needs more; add a key such as {example}"))
    })
}

impl FaultSpec {
    /// The same fault with its rounds counted from round `step` of the run.
    pub fn starting_at(mut self, step: u64) -> Self {
        self.clock = FaultClock::Run;
        self.from = self.from.saturating_add(step);
        self.until = self.until.map(|until| until.saturating_add(step));
        self
    }

    /// Whether its last round lies before round `step` of the run.
    pub fn is_past(&self, step: u64) -> bool {
        self.clock == FaultClock::Run
            && self.every.is_none()
            && self.until.is_some_and(|until| until <= step)
    }

    /// The fault on one line, for people.
    pub fn describe(&self) -> String {
        let table = toml::Table::try_from(self).unwrap_or_default();
        let keys = table
            .iter()
            .filter(|(key, _)| *key != "kind")
            .map(|(key, value)| format!(" {key}={value}"));
        format!("{}{}", spelled(self.kind), keys.collect::<String>())
    }

    fn check_timing(&self) -> Result<(), Problem> {
        within("from", self.from, 0..=LAST_ROUND)?;
        within("healed", self.healed.unwrap_or(0), 0..=LAST_ROUND)?;
        within("until", self.until.unwrap_or(LAST_ROUND + 1), self.from + 1..=LAST_ROUND + 1)?;
        if let Some(every) = self.every {
            let until = self.until.ok_or_else(|| {
                Problem::at("every", "a fault that repeats must end; add `until`")
            })?;
            within("every", every, until - self.from..=LAST_ROUND)?;
        }
        self.random.map_or(Ok(()), |Spells { gap, length }| {
            within("random.gap", gap, 1.0..=1e15)?;
            within("random.length", length, 1.0..=1e15)
        })
    }

    fn agent(&self, plan: &Plan) -> Result<usize, Problem> {
        find("agent", "agent", &needed(self.agent.as_ref(), "agent = \"a\"")?.0, plan.names())
    }

    fn rate(&self) -> Result<f64, Problem> {
        let rate = needed(self.rate, "rate = 0.3")?;
        within("rate", rate, 0.0..=1.0).map(|()| rate)
    }

    /// Every link among the agents in `between`, or among all.
    fn links(&self, plan: &Plan) -> Result<Vec<(u8, u8)>, Problem> {
        let agents = match &self.between {
            Some(names) => distinct_agents("between", names, plan)?,
            None => (0..plan.roles.len() as u8).collect(),
        };
        require("between", agents.len() >= 2, || "name at least two agents".into())?;
        require("one_way", !self.one_way || (self.between.is_some() && agents.len() == 2), || {
            "give between = [sender, receiver] with this".into()
        })?;
        let pairs = agents.iter().flat_map(|&from| agents.iter().map(move |&to| (from, to)));
        Ok(pairs
            .filter(|(from, to)| from != to)
            .take(if self.one_way { 1 } else { usize::MAX })
            .collect())
    }

    /// The links between groups. Agents that are in none form one more.
    fn partition(&self, plan: &Plan) -> Result<Vec<(u8, u8)>, Problem> {
        let groups = needed(self.groups.as_ref(), "groups = [[\"a\"], [\"b\", \"c\"]]")?;
        distinct_agents("groups", &groups.concat(), plan)?;
        let group_of = |agent: u8| {
            groups.iter().position(|group| {
                group.iter().any(|name| name.0 == plan.roles[usize::from(agent)].name)
            })
        };
        let links: Vec<_> = self
            .links(plan)?
            .into_iter()
            .filter(|&(from, to)| group_of(from) != group_of(to))
            .collect();
        require("groups", !links.is_empty(), || {
            "this leaves everyone in one group; split them".into()
        })
        .map(|()| links)
    }

    fn loss(&self) -> Result<LinkFault, Problem> {
        let rate = self.rate()?;
        let Some(burst) = self.burst else {
            only_keys(self, |key| !key.ends_with("_loss"), "loss without `burst`")?;
            return Ok(LinkFault::Loss(rate));
        };
        let loss = [self.good_loss.unwrap_or(0.0), self.bad_loss.unwrap_or(1.0)];
        within("burst", burst, 1.0..=1e15)?;
        within("good_loss", loss[0], 0.0..=rate)?;
        require("bad_loss", loss[1] > rate && loss[1] <= 1.0, || {
            "in bursts, the rate must be below bad_loss, which is at most 1".into()
        })?;
        let bad_share = (rate - loss[0]) / (loss[1] - loss[0]);
        let odds = bad_share / (1.0 - bad_share);
        require("burst", burst >= odds, || {
            format!("bursts this short cannot lose that much; give at least {odds:.2}")
        })?;
        Ok(LinkFault::Bursts { loss, bad_share, leave: [odds / burst, 1.0 / burst] })
    }

    fn delay(&self) -> Result<LinkFault, Problem> {
        let (rounds, jitter) = (needed(self.rounds, "rounds = 3")?, self.jitter.unwrap_or(0));
        within("rounds", rounds, 0..=MAX_DELAY)?;
        within("jitter", jitter, 0..=rounds.min(MAX_DELAY - rounds))?;
        Ok(LinkFault::Delay { rounds, jitter })
    }

    fn radio(&self, kind: FaultKind, plan: &Plan, site: &Site) -> Result<RadioFault, Problem> {
        let target = |key: &str, id: &Label| {
            Target::named(site, &id.0).map_err(|problem| problem.under(key))
        };
        Ok(match kind {
            FaultKind::LinkCut => {
                match &needed(self.between.as_ref(), "between = [\"a:1\", \"b:2\"]")?[..] {
                    [from, to] => RadioFault::LinkCut {
                        ends: [target("between", from)?, target("between", to)?],
                        one_way: self.one_way,
                    },
                    _ => return Err(Problem::at("between", "name the link's two ends")),
                }
            }
            FaultKind::SensorDown => RadioFault::Down(target(
                "sensor",
                needed(self.sensor.as_ref(), "sensor = \"a:1\"")?,
            )?),
            FaultKind::SinkDown => RadioFault::Down(Target::Place(site.sink(self.agent(plan)?))),
            FaultKind::Jam => {
                require("kind", site.has_positions, || {
                    "an area needs positions; add a field.layout".into()
                })?;
                let (at, radius) =
                    (needed(self.at, "at = [20, 10]")?, needed(self.radius, "radius = 5")?);
                at.iter()
                    .try_for_each(|&each| within("at", each, -MAX_COORDINATE..=MAX_COORDINATE))?;
                positive("radius", radius, MAX_COORDINATE)?;
                RadioFault::Jam { at, radius, rate: self.rate.map_or(Ok(1.0), |_| self.rate())? }
            }
            FaultKind::RadioLoss => RadioFault::Loss(self.rate()?),
            _ => {
                let exponent = needed(self.exponent, "exponent = 4")?;
                within("exponent", exponent, 1.0..=10.0)?;
                RadioFault::PathLoss(exponent)
            }
        })
    }
}

fn distinct_agents(key: &str, names: &[Label], plan: &Plan) -> Result<Vec<u8>, Problem> {
    let mut agents = Vec::new();
    for name in names {
        let agent = find(key, "agent", &name.0, plan.names())? as u8;
        require(key, !agents.contains(&agent), || {
            format!("{:?} is named twice; name each agent once", name.0)
        })?;
        agents.push(agent);
    }
    Ok(agents)
}

impl Fault {
    pub fn new(spec: &FaultSpec, plan: &Plan) -> Result<Self, Problem> {
        let kind = needed(spec.kind, "kind = \"peer-loss\"")?;
        only_keys(
            spec,
            |key| TIMING.contains(&key) || kind.keys().contains(&key),
            &format!("a {} fault", spelled(kind)),
        )?;
        spec.check_timing()?;
        let effect = match (kind, plan.site()) {
            (FaultKind::PeerCut, _) => Effect::Links(spec.links(plan)?, LinkFault::Cut),
            (FaultKind::PeerLoss, _) => Effect::Links(spec.links(plan)?, spec.loss()?),
            (FaultKind::PeerDelay, _) => Effect::Links(spec.links(plan)?, spec.delay()?),
            (FaultKind::Partition, _) => Effect::Links(spec.partition(plan)?, LinkFault::Cut),
            (FaultKind::AgentCut, _) => Effect::Away(spec.agent(plan)?, Status::CutOff),
            (FaultKind::AgentCrash, _) if spec.memory == Some(CrashMemory::Lost) => {
                Effect::Away(spec.agent(plan)?, Status::Wiped)
            }
            (FaultKind::AgentCrash, _) => Effect::Away(spec.agent(plan)?, Status::Crashed),
            (_, Some(site)) => Effect::Radio(spec.radio(kind, plan, site)?),
            (_, None) => {
                return Err(Problem::at(
                    "kind",
                    "only the forwarding game has a radio medium; remove this fault",
                ));
            }
        };
        Ok(Self { spec: spec.clone(), effect })
    }
}
