//! Each kind of fault: its keys, and the effect that they come to.

use super::timing::is_default;
use super::{Effect, LinkFault, Targets};
use crate::medium::{MAX_COORDINATE, RadioFault, Site, Target};
use serde::{Deserialize, Serialize};
use sinkward_protocol::{AgentId, AgentSet, MAX_DELAY, Status};
use sinkward_settings::Problem;
use sinkward_settings::document::Label;
use sinkward_settings::problem::{find, positive, require, within};

/// docs/faults.md describes each kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum FaultKind {
    PeerCut {
        between: Option<Vec<Label>>,
        #[serde(default, skip_serializing_if = "is_default")]
        one_way: bool,
    },
    PeerLoss {
        between: Option<Vec<Label>>,
        #[serde(default, skip_serializing_if = "is_default")]
        one_way: bool,
        rate: f64,
        burst: Option<f64>,
        good_loss: Option<f64>,
        bad_loss: Option<f64>,
    },
    PeerDelay {
        between: Option<Vec<Label>>,
        #[serde(default, skip_serializing_if = "is_default")]
        one_way: bool,
        rounds: u16,
        jitter: Option<u16>,
    },
    Partition {
        groups: Vec<Vec<Label>>,
    },
    AgentCut {
        agent: Label,
    },
    AgentCrash {
        agent: Label,
        memory: Option<CrashMemory>,
    },
    LinkCut {
        between: Vec<Label>,
        #[serde(default, skip_serializing_if = "is_default")]
        one_way: bool,
    },
    SensorDown {
        sensor: Label,
    },
    SinkDown {
        agent: Label,
    },
    Jam {
        at: [f64; 2],
        radius: f64,
        rate: Option<f64>,
    },
    RadioLoss {
        rate: f64,
    },
    PathLoss {
        exponent: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CrashMemory {
    Kept,
    Lost,
}

impl FaultKind {
    pub(super) fn effect(&self, targets: &Targets) -> Result<Effect, Problem> {
        Ok(match self {
            Self::PeerCut { between, one_way } => {
                Effect::Links(targets.links(between.as_deref(), *one_way)?, LinkFault::Cut)
            }
            Self::PeerLoss { between, one_way, rate, burst, good_loss, bad_loss } => Effect::Links(
                targets.links(between.as_deref(), *one_way)?,
                loss(chance(*rate)?, *burst, *good_loss, *bad_loss)?,
            ),
            Self::PeerDelay { between, one_way, rounds, jitter } => {
                let (rounds, jitter) = (*rounds, jitter.unwrap_or(0));
                within("rounds", rounds, 0..=MAX_DELAY)?;
                within("jitter", jitter, 0..=rounds.min(MAX_DELAY - rounds))?;
                Effect::Links(
                    targets.links(between.as_deref(), *one_way)?,
                    LinkFault::Delay { rounds, jitter },
                )
            }
            Self::Partition { groups } => {
                Effect::Links(targets.links_across(groups)?, LinkFault::Cut)
            }
            Self::AgentCut { agent } => {
                Effect::Away(targets.agent("agent", agent)?, Status::CutOff)
            }
            Self::AgentCrash { agent, memory } => {
                let status = if *memory == Some(CrashMemory::Lost) {
                    Status::Wiped
                } else {
                    Status::Crashed
                };
                Effect::Away(targets.agent("agent", agent)?, status)
            }
            Self::LinkCut { between, one_way } => {
                let [from, to] = &between[..] else {
                    return Err(Problem::at("between", "name the link's two ends"));
                };
                let ends = [targets.node("between", from)?, targets.node("between", to)?];
                Effect::Radio(RadioFault::LinkCut { ends, one_way: *one_way })
            }
            Self::SensorDown { sensor } => {
                Effect::Radio(RadioFault::Down(targets.node("sensor", sensor)?))
            }
            Self::SinkDown { agent } => Effect::Radio(RadioFault::Down(Target::Place(
                targets.site()?.sink(targets.agent("agent", agent)?),
            ))),
            &Self::Jam { at, radius, rate } => {
                require("kind", targets.site()?.has_positions, || {
                    "an area needs positions; add a field.layout".into()
                })?;
                at.iter()
                    .try_for_each(|&each| within("at", each, -MAX_COORDINATE..=MAX_COORDINATE))?;
                positive("radius", radius, MAX_COORDINATE)?;
                Effect::Radio(RadioFault::Jam { at, radius, rate: chance(rate.unwrap_or(1.0))? })
            }
            &Self::RadioLoss { rate } => {
                Effect::Radio(RadioFault::Loss(targets.site().and(chance(rate))?))
            }
            &Self::PathLoss { exponent } => {
                targets.site().and(within("exponent", exponent, 1.0..=10.0))?;
                Effect::Radio(RadioFault::PathLoss(exponent))
            }
        })
    }
}

fn chance(rate: f64) -> Result<f64, Problem> {
    within("rate", rate, 0.0..=1.0).map(|()| rate)
}

fn loss(
    rate: f64,
    burst: Option<f64>,
    good: Option<f64>,
    bad: Option<f64>,
) -> Result<LinkFault, Problem> {
    let Some(burst) = burst else {
        for (key, value) in [("good_loss", good), ("bad_loss", bad)] {
            require(key, value.is_none(), || {
                "this does not apply to loss without `burst`; remove it".into()
            })?;
        }
        return Ok(LinkFault::Loss(rate));
    };
    let loss = [good.unwrap_or(0.0), bad.unwrap_or(1.0)];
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

impl Targets<'_> {
    fn site(&self) -> Result<&Site, Problem> {
        self.site
            .ok_or_else(|| Problem::at("kind", "this game has no radio medium; remove this fault"))
    }

    fn node(&self, key: &str, id: &Label) -> Result<Target, Problem> {
        Target::named(self.site()?, &id.0).map_err(|problem| problem.under(key))
    }

    fn agent(&self, key: &str, name: &Label) -> Result<usize, Problem> {
        find(key, "agent", &name.0, self.roles.iter().map(|role| &role.name))
    }

    fn distinct_agents(&self, key: &str, names: &[Label]) -> Result<Vec<usize>, Problem> {
        let mut seen = AgentSet::default();
        let agent = |name| {
            let agent = self.agent(key, name)?;
            require(key, !seen.contains(agent), || {
                format!("{:?} is named twice; name each agent once", name.0)
            })?;
            seen.set(agent, true);
            Ok(agent)
        };
        names.iter().map(agent).collect()
    }

    /// Every link among the agents in `between`, or among all.
    fn links(
        &self,
        between: Option<&[Label]>,
        one_way: bool,
    ) -> Result<Vec<(AgentId, AgentId)>, Problem> {
        let agents = match between {
            Some(names) => self.distinct_agents("between", names)?,
            None => (0..self.roles.len()).collect(),
        };
        require("between", agents.len() >= 2, || "name at least two agents".into())?;
        require("one_way", !one_way || (between.is_some() && agents.len() == 2), || {
            "give between = [sender, receiver] with this".into()
        })?;
        let pairs = agents.iter().flat_map(|&from| agents.iter().map(move |&to| (from, to)));
        let links = pairs
            .filter(|&(from, to)| self.peers[from].contains(to))
            .map(|(from, to)| (from as AgentId, to as AgentId));
        Ok(links.take(if one_way { 1 } else { usize::MAX }).collect())
    }

    /// The links between groups. Agents that are in no group form one more group.
    fn links_across(&self, groups: &[Vec<Label>]) -> Result<Vec<(AgentId, AgentId)>, Problem> {
        let mut group_of = vec![None; self.roles.len()];
        let numbers =
            groups.iter().enumerate().flat_map(|(number, group)| group.iter().map(move |_| number));
        for (agent, number) in
            self.distinct_agents("groups", &groups.concat())?.into_iter().zip(numbers)
        {
            group_of[agent] = Some(number);
        }
        let mut links = self.links(None, false)?;
        links.retain(|&(from, to)| group_of[usize::from(from)] != group_of[usize::from(to)]);
        require("groups", !links.is_empty(), || {
            "this leaves everyone in one group; split them".into()
        })?;
        Ok(links)
    }
}
