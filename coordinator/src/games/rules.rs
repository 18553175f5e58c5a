//! What a game declares about itself.

use sinkward_protocol::{Feature, MAX_ACTIONS, MAX_DECIDERS, MAX_FEATURES, Role};

/// What is known of a game before a scenario is read.
#[derive(Clone, Copy)]
pub struct AboutGame {
    /// Its `kind` in a scenario.
    pub name: &'static str,
    /// The terms whose weighted sum is a reward.
    pub reward_terms: &'static [&'static str],
    /// The keys that it adds to each `[[agent]]`.
    pub agent_keys: &'static [&'static str],
    /// Whether it is played on a scenario's field, radio and batteries.
    pub has_sensors: bool,
}

impl AboutGame {
    /// A game without sensors or keys of its agents.
    pub fn new(name: &'static str, reward_terms: &'static [&'static str]) -> Self {
        Self { name, reward_terms, agent_keys: &[], has_sensors: false }
    }
}

/// The shape of a game in one scenario.
#[derive(Clone)]
pub struct Rules {
    /// By agent: the names of the actions of each of its deciders.
    pub actions: Vec<Vec<String>>,
    /// By agent: how many deciders it has.
    pub deciders: Vec<u32>,
    /// What each decider observes.
    pub features: Vec<Feature>,
    /// Whether some actions are at times illegal.
    pub has_masks: bool,
    /// By agent. Empty if no action counts as cooperating.
    pub cooperation: Vec<Cooperation>,
    /// Whether it has a payoff table, which holds in every round unless its network changes.
    pub has_payoffs: bool,
    /// The default of `max_rounds`.
    pub rounds: u32,
}

/// Which of an agent's actions cooperate.
#[derive(Clone, Copy)]
pub struct Cooperation {
    pub cooperate: u8,
    pub defect: u8,
    /// Bit `n` is set if action `n` helps the others.
    pub helpful: u64,
}

impl Cooperation {
    /// For a game in which only full cooperation helps.
    pub fn new(cooperate: u8, defect: u8) -> Self {
        Self { cooperate, defect, helpful: 1u64.unbounded_shl(cooperate.into()) }
    }
}

impl Rules {
    /// Agents with one decider each and the same actions, in episodes of 1,000 rounds.
    pub fn new(agents: usize, actions: &[&str]) -> Self {
        Self {
            actions: vec![actions.iter().map(|&name| name.into()).collect(); agents],
            deciders: vec![1; agents],
            features: Vec::new(),
            has_masks: false,
            cooperation: Vec::new(),
            has_payoffs: false,
            rounds: 1000,
        }
    }

    /// The roles of the named agents, or what is wrong with these rules.
    pub(crate) fn roles(&self, names: &[String]) -> Result<Vec<Role>, String> {
        let agents = names.len();
        if [self.actions.len(), self.deciders.len()] != [agents; 2]
            || ![0, agents].contains(&self.cooperation.len())
        {
            return Err("are for another number of agents".into());
        }
        if self.deciders.contains(&0)
            || self.deciders.iter().map(|&count| u64::from(count)).sum::<u64>() > MAX_DECIDERS
        {
            return Err(format!(
                "need a decider for each agent, and at most {MAX_DECIDERS} in all"
            ));
        }
        if self.features.len() > MAX_FEATURES {
            return Err(format!("are past the limit of {MAX_FEATURES} features"));
        }
        if self.has_payoffs && (self.has_masks || self.deciders.iter().any(|&count| count > 1)) {
            return Err(
                "can have payoffs only with one decider for each agent, and no masks".into()
            );
        }
        let role = |(agent, (name, actions)): (usize, (&String, &Vec<String>))| {
            let none = Cooperation { cooperate: 0, defect: 0, helpful: 0 };
            let Cooperation { cooperate, defect, helpful } =
                self.cooperation.get(agent).copied().unwrap_or(none);
            let fits =
                actions.len() <= MAX_ACTIONS && usize::from(cooperate.max(defect)) < actions.len();
            let role =
                Role { name: name.clone(), actions: actions.clone(), cooperate, defect, helpful };
            fits.then_some(role).ok_or_else(|| {
                format!(
                    "need 1 to {MAX_ACTIONS} actions, among them any that cooperates or defects"
                )
            })
        };
        names.iter().zip(&self.actions).enumerate().map(role).collect()
    }
}
