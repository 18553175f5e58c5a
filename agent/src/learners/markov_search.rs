use super::{best, scaled};
use crate::stage::extremes;
use crate::{About, Clock, Context, Decision, Learner, Observation, Reason};
use serde::{Deserialize, Serialize};
use sinkward_numbers::Stream;
use sinkward_protocol::{JointActions, Profile};
use sinkward_settings::Problem;
use sinkward_settings::document::Label;
use sinkward_settings::problem::require;

/// The note with which a deviation is declared. In the paper's example the best reply *is* the
/// agreed power and is punished all the same, which no watcher of actions could reproduce.
const LEAVING: [u8; 1] = [1];

/// The power control baseline of the LEWIS paper: a perturbed Markov search, then grim trigger.
pub struct MarkovSearch {
    joints: JointActions,
    me: usize,
    defects: Vec<u8>,
    search_rounds: u32,
    agreed: Option<Vec<u8>>,
    deviate_in: Option<u32>,
    frozen: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    search_rounds: u32,
    agreed: Option<Vec<Label>>,
    deviate_in: Option<u32>,
}

impl Default for Params {
    fn default() -> Self {
        Self { search_rounds: 500, agreed: None, deviate_in: None }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Memory {
    /// Rounds of the search so far.
    searched: u32,
    is_content: bool,
    /// The reward that it has come to expect of its agreed action.
    benchmark: f64,
    /// Each agent's part of the agreement: its own, and what it first heard after the search.
    agreed: Vec<Option<u8>>,
    /// Rounds of this episode since the search ended.
    committed: u32,
    is_triggered: bool,
    best_reply: u8,
}

impl MarkovSearch {
    fn is_searching(&self, memory: &Memory) -> bool {
        self.agreed.is_none() && !self.frozen && memory.searched < self.search_rounds
    }

    fn perturbation(memory: &Memory) -> f64 {
        1.0 / (f64::from(memory.searched) + 1.0).sqrt()
    }

    /// Keeps its mood while all is as expected; otherwise is content more often the more it got.
    fn search(&self, memory: &mut Memory, seen: &Observation, random: &mut Stream) {
        let Some(outcome) = seen.outcome else { return };
        let as_expected =
            memory.agreed[self.me] == Some(outcome.action) && memory.benchmark == outcome.reward;
        if !(memory.is_content && as_expected) {
            let shortfall = 1.0 - scaled(outcome.reward, extremes(seen.payoffs.iter().copied()));
            memory.is_content = random.chance(libm::pow(Self::perturbation(memory), shortfall));
            (memory.agreed[self.me], memory.benchmark) = (Some(outcome.action), outcome.reward);
        }
        memory.searched += 1;
    }

    fn watch(&self, memory: &mut Memory, seen: &Observation, random: &mut Stream) {
        for (heard, action) in
            seen.actions_heard().filter(|(heard, _)| u32::from(heard.age) < memory.committed)
        {
            let agreed = *memory.agreed[heard.peer].get_or_insert(action as u8);
            memory.is_triggered |=
                usize::from(agreed) != action || heard.announcement.note == LEAVING;
        }
        if self.deviate_in == Some(memory.committed) && !seen.payoffs.is_empty() {
            let expected: Vec<u8> =
                memory.agreed.iter().zip(&self.defects).map(|(a, d)| a.unwrap_or(*d)).collect();
            let replies = self.joints.deviations(self.joints.index(&expected), self.me);
            memory.best_reply =
                best(&replies.map(|joint| seen.payoffs[joint]).collect::<Vec<_>>(), random) as u8;
        }
    }
}

impl Learner for MarkovSearch {
    const ABOUT: About = About {
        name: "markov-search",
        summary: "Searches by trial and mood for an action that it is content with, keeps to it, and \
                  defects to the episode's end once anyone deviates.",
        source: "Semasinghe and Hossain, 2016, as the LEWIS paper describes it in section 5",
        parameters: &[
            ("search_rounds", "the rounds of the search, counted across episodes"),
            ("agreed", "an action for each agent, to begin from instead of searching"),
            ("deviate_in", "the round after the search, from 0, in which it plays a best reply"),
        ],
        discloses: "that it is deviating, in the round in which it does",
    };
    type Params = Params;
    type Memory = Memory;

    fn profile(_: &Params) -> Profile {
        Profile { listens: true, keeps_table: true, needs_payoffs: true, ..Profile::default() }
    }

    fn new(params: &Params, context: &Context) -> Result<Self, Problem> {
        let roles = &context.setting.roles;
        let agreed = params.agreed.as_ref().map(|names| {
            require("agreed", names.len() == roles.len(), || {
                format!("give {} actions, one an agent", roles.len())
            })?;
            let action = |(agent, name)| Ok(context.action_named("agreed", agent, name)? as u8);
            names.iter().enumerate().map(action).collect::<Result<Vec<u8>, Problem>>()
        });
        Ok(Self {
            joints: context.joints(),
            me: context.setting.me(),
            defects: roles.iter().map(|role| role.defect).collect(),
            search_rounds: params.search_rounds,
            agreed: agreed.transpose()?,
            deviate_in: params.deviate_in,
            frozen: context.frozen,
        })
    }

    fn memory(&self) -> Memory {
        let agreed =
            (0..self.defects.len()).map(|agent| Some(self.agreed.as_ref()?[agent])).collect();
        Memory {
            searched: 0,
            is_content: false,
            benchmark: 0.0,
            agreed,
            committed: 0,
            is_triggered: false,
            best_reply: 0,
        }
    }

    fn fits(&self, memory: &Memory) -> bool {
        let mut agreed = memory.agreed.iter().zip(self.joints.counts());
        memory.agreed.len() == self.defects.len()
            && agreed.all(|(action, &count)| usize::from(action.unwrap_or(0)) < count)
    }

    fn observe(&self, memory: &mut Memory, seen: &Observation, random: &mut Stream) {
        if seen.new_episode {
            (memory.committed, memory.is_triggered) = (0, false);
        }
        if self.is_searching(memory) {
            self.search(memory, seen, random);
        }
        if !self.is_searching(memory) {
            self.watch(memory, seen, random);
        }
    }

    fn act(&self, memory: &mut Memory, _: &Clock, random: &mut Stream) -> Decision {
        let (actions, defect) = (self.joints.counts()[self.me], self.defects[self.me]);
        let agreed = usize::from(memory.agreed[self.me].unwrap_or(defect));
        if self.is_searching(memory) {
            let perturbation = Self::perturbation(memory);
            return if !memory.is_content {
                Decision::new(random.below(actions), Reason::Explored)
            } else if actions > 1 && random.chance(perturbation * perturbation * perturbation) {
                Decision::new((agreed + 1 + random.below(actions - 1)) % actions, Reason::Explored)
            } else {
                Decision::new(agreed, Reason::Chosen)
            };
        }
        let deviates = self.deviate_in == Some(memory.committed);
        memory.committed = memory.committed.saturating_add(1);
        if memory.is_triggered {
            Decision::new(defect.into(), Reason::Punishment)
        } else if deviates {
            memory.is_triggered = true;
            Decision {
                note: LEAVING.into(),
                ..Decision::new(memory.best_reply.into(), Reason::Chosen)
            }
        } else {
            Decision::new(agreed, Reason::Agreed)
        }
    }

    fn beliefs(&self, memory: &Memory) -> serde_json::Value {
        serde_json::json!({
            "searching": self.is_searching(memory),
            "content": memory.is_content,
            "triggered": memory.is_triggered,
        })
    }
}
