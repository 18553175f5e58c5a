//! A scenario that has been checked, with its files read and its names resolved.

use super::{AgentSpec, FORMAT, Length, MAX_ROUNDS, SENSOR_KEYS, Scenario};
use crate::fault::{Fault, FaultSpec, MAX_FAULTS, Targets};
use crate::games::{DEFAULT_GAME, Game, GameEntry, GameRegistry, Rules, Setup, Weights};
use crate::input::{FileReading, Files, Input};
use crate::keys::only_keys;
use crate::medium::{self, EndRule, RadioPreset, Site};
use anyhow::Result;
use sinkward_protocol::{AgentId, AgentSet, MAX_DECIDERS};
use sinkward_protocol::{MAX_AGENTS, MAX_GAMES, Profile, Role, Setting, frame, table_size};
use sinkward_settings::Problem;
use sinkward_settings::document::{Document, letter_name};
use sinkward_settings::problem::{find, positive, proper_fraction, require, within};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const GIB: f64 = (1u64 << 30) as f64;
/// The most that the games on one machine may take together.
const MEMORY_BUDGET: f64 = 8.0 * GIB;
const MAX_NAME_BYTES: usize = 64;

/// A scenario that is ready to be played.
pub struct Plan {
    /// With defaults filled in, layouts and games written out, and `inputs` at their copies' paths.
    pub scenario: Scenario,
    pub inputs: Vec<Input>,
    /// How each file that the world reads was understood.
    pub readings: Vec<FileReading>,
    /// The folder of the scenario file.
    pub folder: PathBuf,
    pub roles: Vec<Role>,
    pub fallbacks: Vec<u8>,
    pub length: Length,
    pub game: Box<dyn Game>,
    pub rules: Rules,
    pub reward_terms: &'static [&'static str],
    site: Option<Arc<Site>>,
    /// By agent: those with which it has a direct link.
    pub peers: Vec<AgentSet>,
    /// The agent of each decider, and where each agent's deciders start.
    pub owners: Vec<AgentId>,
    decider_starts: Vec<usize>,
    pub faults: Vec<Fault>,
}

impl Plan {
    /// Reads a scenario file of one of `games`.
    pub fn read(path: &Path, games: &GameRegistry) -> Result<Self> {
        Self::new(&Document::read(path)?, games)
    }

    /// For scenarios of built-in games that a program writes.
    pub fn parse(text: &str) -> Result<Self> {
        Self::new(&Document::parse(Path::new("scenario.toml"), text)?, &GameRegistry::default())
    }

    /// Checks a scenario of one of `games`, and reads the files that it names.
    pub fn new(document: &Document, games: &GameRegistry) -> Result<Self> {
        let kind = document.get("game.kind").and_then(toml::Value::as_str).unwrap_or(DEFAULT_GAME);
        let entry = games.find(kind).map_err(|problem| document.locate(&problem))?;
        let mut scenario = Scenario::read(document, entry.about)?;
        // Such a file has every default written out, so none that came later may be added.
        let always_written = [
            "seed",
            "games",
            "episodes",
            "max_rounds",
            "trace",
            "game.kind",
            "recovery.on_absence",
            "recovery.restarts",
        ];
        let is_stored = scenario.format == 1
            && always_written.iter().all(|key| document.get(key).is_some())
            && (!scenario.has_sensors || document.get("radio.transmit").is_some());
        if scenario.radio.preset != RadioPreset::default() && !is_stored {
            let mut filled = document.clone();
            filled.fill("radio", scenario.radio.preset.keys());
            scenario = Scenario::read(&filled, entry.about)?;
        }
        if scenario.format == 1 && !is_stored {
            scenario.format = FORMAT;
        }
        Self::resolve(scenario, entry, document).map_err(|problem| document.locate(&problem))
    }

    fn resolve(
        mut scenario: Scenario,
        entry: GameEntry,
        document: &Document,
    ) -> Result<Self, Problem> {
        let (folder, sets_range) = (document.folder(), document.get("radio.range").is_some());
        check_sizes(&scenario)?;
        name_agents(&mut scenario)?;
        check_sections(&scenario)?;
        let mut files = Files { folder, inputs: Vec::new(), readings: Vec::new() };
        let site = scenario
            .has_sensors
            .then(|| medium::site(&mut scenario.network(), &mut files, sets_range))
            .transpose()?
            .map(Arc::new);
        let (game, mut files) = make_game(&mut scenario, entry, site.clone(), files)?;
        let (rules, agents) = (game.rules(), 0..scenario.agents.len());
        let names: Vec<_> = scenario.agents.iter().map(|agent| agent.name.clone()).collect();
        let roles = rules
            .roles(&names)
            .map_err(|fault| Problem::at("game", format!("its rules {fault}")))?;
        let peers: Vec<AgentSet> =
            agents.clone().map(|me| agents.clone().filter(|&peer| peer != me).collect()).collect();
        let targets = Targets { roles: &roles, peers: &peers, site: site.as_deref() };
        let faults = read_faults(std::mem::take(&mut scenario.faults), &targets)?;
        scenario.faults = faults.iter().map(|fault| fault.spec.to_table()).collect();
        let length =
            Length::new(&mut scenario, site.as_deref(), &faults, rules.rounds.clamp(1, MAX_ROUNDS));
        let (mut owners, mut decider_starts) = (Vec::new(), vec![0]);
        for (agent, &count) in (0..).zip(&rules.deciders) {
            owners.resize(owners.len() + count as usize, agent);
            decider_starts.push(owners.len());
        }
        let mut fallbacks = Vec::new();
        for (index, (agent, role)) in scenario.agents.iter_mut().zip(&roles).enumerate() {
            if let Some(learner) = agent.learner.as_table_mut() {
                learner.entry("kind").or_insert(AgentSpec::default().learner);
            }
            let named = agent
                .fallback
                .as_ref()
                .map(|name| find("fallback", "action", &name.0, &role.actions));
            let named =
                named.transpose().map_err(|problem| problem.under(format!("agent.{index}")))?;
            fallbacks.push(named.map_or(role.defect, |action| action as u8));
            if let Some(path) = &mut agent.start_from {
                Input::adopt(path, &format!("agent-{index}"), folder, &mut files.inputs);
            }
        }
        let (Files { inputs, readings, .. }, folder) = (files, folder.into());
        Ok(Self {
            scenario,
            inputs,
            readings,
            folder,
            roles,
            fallbacks,
            length,
            game,
            rules,
            reward_terms: entry.about.reward_terms,
            site,
            peers,
            owners,
            decider_starts,
            faults,
        })
    }

    pub(crate) fn fault_targets(&self) -> Targets<'_> {
        Targets { roles: &self.roles, peers: &self.peers, site: self.site.as_deref() }
    }

    /// The numbers of one agent's deciders.
    #[inline]
    pub fn deciders(&self, agent: usize) -> Range<usize> {
        self.decider_starts[agent]..self.decider_starts[agent + 1]
    }

    /// Whether any agent has more than one decider.
    #[inline]
    pub fn has_several_deciders(&self) -> bool {
        self.owners.len() > self.roles.len()
    }

    /// About the most that the coordinator holds for one game.
    pub fn bytes_a_game(&self) -> f64 {
        let agents = self.roles.len() as f64;
        let tallies = self.roles.iter().map(|role| role.actions.len() as f64).product::<f64>();
        let tallies = tallies.min(4096.0).min(self.length.max_rounds.into()) * 48.0;
        let faults = self.faults.len() as f64 * (96.0 + agents * agents);
        let field = self
            .site()
            .map_or(0.0, |site| site.bytes_a_game(self.faults.iter().any(Fault::is_radio)));
        1024.0 + 512.0 * agents + 32.0 * self.owners.len() as f64 + tallies + faults + field
    }

    /// The most combinations of battery levels that one game can meet, if agents tell this many apart.
    pub fn battery_states(&self, levels: &[u16]) -> f64 {
        let Some(site) = self.site() else { return 1.0 };
        let levels = || {
            levels.iter().map(|&levels| if site.chains.is_some() { 3.0 } else { f64::from(levels) })
        };
        // Until a sensor dies or harvests, every change of state takes some level down.
        let only_fall = site.harvest.is_none() && self.scenario.end.when == EndRule::FirstDeath;
        let in_episode = if only_fall { levels().sum() } else { f64::INFINITY };
        let in_run =
            in_episode.min(self.length.max_rounds.into()) * f64::from(self.scenario.episodes);
        in_run.min(levels().product())
    }

    /// Refuses a learner that cannot play here, or whose messages would be too long.
    pub fn check_profile(&self, agent: usize, profile: &Profile, games: u32) -> Result<(), String> {
        profile.check(&self.roles)?;
        if let Some((scored, played)) = self.scenario.agents[agent].discount.zip(profile.discount)
            && scored != played
            && !self.is_of_first_release()
        {
            return Err(format!(
                "{} would play by the discount {played}, and its agent be scored by {scored}; give only one of the two",
                profile.learner
            ));
        }
        if profile.needs_sensors && self.site().is_none_or(|site| site.chains.is_some()) {
            return Err(format!(
                "{} needs sensors with batteries: the forwarding game, with the radio battery model",
                profile.learner
            ));
        }
        if profile.is_briefed() && !self.rules.has_payoffs {
            return Err(format!(
                "{} needs a payoff table, and this game has none; choose another learner",
                profile.learner
            ));
        }
        let deciders = self.deciders(agent).len();
        let inputs =
            deciders * (20 + 4 * self.rules.features.len() * usize::from(profile.observes)) - 20;
        let table = table_size(&self.roles).unwrap_or(0);
        let sensors = self
            .site()
            .filter(|_| profile.needs_sensors)
            .map_or(0, |site| site.domain(agent).len());
        let briefing =
            if profile.is_briefed() { 8 * table * (1 + sensors) + 8 * sensors } else { 0 };
        let remark = if profile.dialect.is_some() { 2 * table } else { 0 };
        let verdicts = if self.faults.is_empty() { 0 } else { 10 * self.roles.len() };
        let most = (frame::MAX_BYTES / (64 + inputs + verdicts + briefing.max(remark)))
            .min(MAX_DECIDERS as usize / deciders);
        if games as usize > most {
            let limit = frame::MAX_BYTES >> 20;
            return Err(format!(
                "{}'s messages would be past the limit of {limit} MiB; play up to {most} games",
                profile.learner
            ));
        }
        Ok(())
    }

    /// Whether this is the scenario that release 0.1 wrote into a run's or a deployment's folder. It
    /// must go on playing, so it is spared the checks that came later.
    pub fn is_of_first_release(&self) -> bool {
        self.scenario.format == 1
    }

    /// The sensor network, if the game has sensors.
    pub fn site(&self) -> Option<&Arc<Site>> {
        self.site.as_ref()
    }

    /// What was left out of the input files or filled in, for the user.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.readings.iter().flat_map(|file| {
            file.reading.notes.iter().map(|note| format!("{}: {note}", file.path.display()))
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.roles.iter().map(|role| role.name.as_str())
    }

    /// Whether every round of an episode is the same game, as yardsticks assume.
    pub fn is_steady(&self) -> bool {
        self.rules.has_payoffs
            && self.site().is_none_or(|site| site.is_steady())
            && !self.faults.iter().any(Fault::is_radio)
    }

    /// How long this many rounds take, if they are a whole lifetime.
    pub fn lifetime_seconds(&self, rounds: f64, is_cut_short: bool) -> Option<f64> {
        (self.length.is_lifetime && !is_cut_short).then_some(rounds * self.scenario.round_seconds)
    }

    /// What one agent is told of the rules when these games are played.
    pub fn setting(&self, agent: usize, games: Range<u32>) -> Setting {
        Setting {
            game: self.scenario.game.kind.clone(),
            roles: self.roles.clone(),
            me: agent as AgentId,
            peers: self.peers[agent].clone(),
            deciders: self.rules.deciders[agent],
            features: self.rules.features.clone(),
            has_masks: self.rules.has_masks,
            discount: self.scenario.agents[agent].discount,
            first_game: games.start,
            games: games.len() as u32,
            episodes: self.scenario.episodes,
        }
    }

    /// A joint action's name, such as `AF/DD`.
    pub fn joint_name(&self, actions: &[u8]) -> String {
        let names = actions
            .iter()
            .zip(&self.roles)
            .map(|(&action, role)| &*role.actions[usize::from(action)]);
        names.collect::<Vec<_>>().join("/")
    }

    /// The inputs that the world reads, as opposed to an agent.
    pub fn world_inputs(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| {
            self.scenario.agents.iter().all(|agent| agent.start_from.as_ref() != Some(&input.copy))
        })
    }
}

fn make_game<'a>(
    scenario: &mut Scenario,
    entry: GameEntry,
    site: Option<Arc<Site>>,
    files: Files<'a>,
) -> Result<(Box<dyn Game>, Files<'a>), Problem> {
    let weights = scenario.agents.iter().enumerate().map(|(index, agent)| {
        Weights::new(entry.about.reward_terms, &agent.weights)
            .map_err(|problem| problem.under(format!("agent.{index}.weights")))
    });
    let mut setup = Setup {
        weights: weights.collect::<Result<_, _>>()?,
        site,
        agent_params: scenario.agents.iter().map(|agent| agent.game_params.clone()).collect(),
        files,
        is_of_first_release: scenario.format == 1,
    };
    let game = (entry.new)(&mut scenario.game.params, &mut setup)?;
    scenario
        .agents
        .iter_mut()
        .zip(setup.agent_params)
        .for_each(|(agent, params)| agent.game_params = params);
    Ok((game, setup.files))
}

/// Reads and checks `[[fault]]` tables.
pub(crate) fn read_faults(
    tables: Vec<toml::Table>,
    targets: &Targets,
) -> Result<Vec<Fault>, Problem> {
    let fault = |(index, table)| {
        FaultSpec::from_table(table)
            .and_then(|spec| Fault::new(spec, targets))
            .map_err(|problem| problem.under(format!("fault.{index}")))
    };
    tables.into_iter().enumerate().map(fault).collect()
}

/// Refuses this many games of this size side by side if they would not fit the memory budget.
pub fn check_memory(games: u32, bytes_a_game: f64) -> Result<(), Problem> {
    let (gib, most) =
        (f64::from(games) * bytes_a_game / GIB, (MEMORY_BUDGET / bytes_a_game) as u32);
    require("games", games <= most, || {
        let remedy = match most {
            0 => "use fewer levels or episodes".into(),
            _ => format!("play up to {most}, give the learners fewer levels, or use `sweep`"),
        };
        format!(
            "{games} games and their learners could take {gib:.0} GiB, past the limit of 8 GiB; {remedy}"
        )
    })
}

fn check_sizes(scenario: &Scenario) -> Result<(), Problem> {
    require("format", (1..=FORMAT).contains(&scenario.format), || {
        format!("this build reads formats 1 to {FORMAT}; use a newer Sinkward")
    })?;
    within("seed", scenario.seed, 0..=i64::MAX as u64)?;
    within("games", scenario.games, 1..=MAX_GAMES)?;
    within("episodes", scenario.episodes, 1..=1_000_000_000)?;
    within("max_rounds", scenario.max_rounds.unwrap_or(1), 1..=MAX_ROUNDS)?;
    positive("stop_training_within", scenario.stop_training_within.unwrap_or(1.0), 1.0)?;
    within("round_seconds", scenario.round_seconds, 1e-6..=1e6)?;
    scenario.trace.iter().try_for_each(|&game| within("trace", game, 0..=scenario.games - 1))?;
    let agents = scenario.agents.len();
    require("agent", agents >= 2, || {
        format!("a game needs two [[agent]] tables or more, and this has {agents}; add them")
    })?;
    require(&format!("agent.{MAX_AGENTS}"), agents <= MAX_AGENTS, || {
        format!("this is past the limit of {MAX_AGENTS} agents; use fewer")
    })?;
    require(&format!("fault.{MAX_FAULTS}"), scenario.faults.len() <= MAX_FAULTS, || {
        format!("this is past the limit of {MAX_FAULTS} faults; use `every` to repeat one")
    })
}

/// Gives unnamed agents letters, and checks that every name can name a folder on any system.
fn name_agents(scenario: &mut Scenario) -> Result<(), Problem> {
    for index in 0..scenario.agents.len() {
        let (earlier, rest) = scenario.agents.split_at_mut(index);
        let (name, key) = (&mut rest[0].name, format!("agent.{index}.name"));
        if name.is_empty() {
            *name = letter_name(index);
        }
        let is_barred =
            |c: char| c.is_control() || ['/', '\\', char::REPLACEMENT_CHARACTER].contains(&c);
        let is_usable = name.len() <= MAX_NAME_BYTES
            && !name.contains(is_barred)
            && !name.starts_with('.')
            && name.trim() == name;
        require(&key, is_usable, || {
            format!(
                "{name:?} cannot name a folder; use up to {MAX_NAME_BYTES} bytes of UTF-8, with no slash, first dot or outer space"
            )
        })?;
        require(
            &key,
            !earlier.iter().any(|other| other.name.to_lowercase() == name.to_lowercase()),
            || {
                format!(
                    "{name:?} is a duplicate of an earlier agent's name; give each its own, in more than case"
                )
            },
        )?;
    }
    Ok(())
}

fn check_sections(scenario: &Scenario) -> Result<(), Problem> {
    let game = format!("the {} game", scenario.game.kind);
    let applies = |key: &str| scenario.has_sensors || !SENSOR_KEYS.contains(&key);
    scenario.recovery.check().map_err(|problem| problem.under("recovery"))?;
    if !scenario.has_sensors {
        only_keys(scenario, applies, &game)?;
    }
    for (index, agent) in scenario.agents.iter().enumerate() {
        let check = || {
            only_keys(agent, applies, &game)?;
            within("seed", agent.seed.unwrap_or(0), 0..=i64::MAX as u64)?;
            agent.discount.map_or(Ok(()), |discount| proper_fraction("discount", discount))
        };
        check().map_err(|problem| problem.under(format!("agent.{index}")))?;
    }
    Ok(())
}
