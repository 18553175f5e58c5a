//! Finding a learner by the name that a settings file gives.

use crate::batch::{BatchedLearner, Native};
use crate::program::ProgramSource;
use crate::{About, Context, Learner};
use anyhow::Result;
use sinkward_numbers::Stream;
use sinkward_protocol::{Profile, Setting};
use sinkward_settings::problem::{find, require, within};
use sinkward_settings::{Problem, document};
use std::path::Path;
use std::sync::Arc;
use toml::{Table, Value};

/// A learner with its parameters, ready to be made for a run.
pub trait LearnerFactory: Send + Sync {
    fn profile(&self) -> Profile;
    /// Where its code is, unless it is built in.
    fn program(&self) -> Option<ProgramSource> {
        None
    }

    /// See [`Learner::OBEYS_MASKS`].
    fn obeys_masks(&self) -> bool {
        true
    }

    /// Checks the parameters against a game.
    fn check(&self, context: &Context) -> Result<(), Problem>;
    /// About the most that it holds for one game. See [`Learner::growth`].
    fn bytes_a_game(&self, _context: &Context, _levels: f64, _states: f64) -> f64 {
        0.0
    }

    /// A batched learner with one stream for each game.
    fn batch(&self, context: &Context, streams: Vec<Stream>) -> Result<Box<dyn BatchedLearner>>;
}

struct Params<L: Learner>(L::Params);

impl<L: Learner> LearnerFactory for Params<L> {
    fn program(&self) -> Option<ProgramSource> {
        let is_built_in =
            std::any::type_name::<L>().starts_with(concat!(env!("CARGO_CRATE_NAME"), "::"));
        (!is_built_in).then_some(ProgramSource::ThisExecutable)
    }

    fn profile(&self) -> Profile {
        Profile { learner: L::ABOUT.name.into(), ..L::profile(&self.0) }
    }

    fn obeys_masks(&self) -> bool {
        L::OBEYS_MASKS
    }

    fn check(&self, context: &Context) -> Result<(), Problem> {
        L::new(&self.0, context).map(drop)
    }

    fn bytes_a_game(&self, context: &Context, levels: f64, states: f64) -> f64 {
        L::new(&self.0, context).map_or(0.0, |learner| {
            // A small number takes one byte when stored, and up to eight in memory.
            let stored =
                sinkward_storage::sealed::encode(&learner.memory()).map_or(0, |bytes| bytes.len());
            (size_of::<L::Memory>() + 2 * stored) as f64 + learner.growth(levels, states)
        })
    }

    fn batch(&self, context: &Context, streams: Vec<Stream>) -> Result<Box<dyn BatchedLearner>> {
        Ok(Box::new(Native::new(L::new(&self.0, context)?, streams)))
    }
}

/// Reads a learner's parameters. Paths in them are relative to the given folder.
type Prepare = fn(Table, &Path) -> Result<Arc<dyn LearnerFactory>, Problem>;

/// One kind of learner.
#[derive(Clone)]
pub struct Entry {
    pub about: About,
    /// The parameters that have a default, and the profile under those.
    pub defaults: fn() -> (Table, Profile),
    pub(crate) prepare: Prepare,
}

/// The learners that a program knows. The default holds the built-in ones.
#[derive(Clone)]
pub struct Registry(pub(crate) Vec<Entry>);

impl Registry {
    /// Adds a learner, in place of any with the same name.
    #[must_use]
    pub fn with<L: Learner>(self) -> Self {
        self.with_entry(Entry {
            about: L::ABOUT,
            defaults: || {
                let params = L::Params::default();
                (Table::try_from(&params).unwrap_or_default(), L::profile(&params))
            },
            prepare: |params, _| Ok(Arc::new(Params::<L>(document::decode(params.into())?))),
        })
    }

    pub(crate) fn with_entry(mut self, entry: Entry) -> Self {
        self.0.retain(|other| other.about.name != entry.about.name);
        self.0.push(entry);
        self
    }

    pub fn entries(&self) -> &[Entry] {
        &self.0
    }

    /// Reads `"kind"` or `{ kind = "kind", … }`, as written in a file in `folder`.
    pub fn prepare(
        &self,
        learner: &Value,
        folder: &Path,
    ) -> Result<Arc<dyn LearnerFactory>, Problem> {
        let mut params = learner.as_table().cloned().unwrap_or_default();
        let kind = params.remove("kind");
        let kind = kind.as_ref().unwrap_or(learner).as_str().ok_or_else(|| {
            Problem::at("", r#"write a name such as "lewis", or { kind = "lewis", epsilon = 1 }"#)
        })?;
        let index = find("", "learner", kind, self.0.iter().map(|entry| entry.about.name))?;
        let factory = (self.0[index].prepare)(params, folder)?;
        within("levels", factory.profile().levels, 2..=u16::MAX)?;
        Ok(factory)
    }
}

/// Checks that a learner can play the game that `setting` describes.
pub fn check(factory: &dyn LearnerFactory, setting: &Setting) -> Result<(), Problem> {
    let profile = factory.profile();
    if let Some(discount) = profile.discount {
        crate::learner::check_discount(discount)?;
    }
    profile.check(&setting.roles).map_err(|message| Problem::at("", message))?;
    let name = &profile.learner;
    require("", !setting.has_masks || factory.obeys_masks(), || {
        format!(
            "{name} may choose any action, and in this game some are at times illegal; choose another learner, such as q-learning"
        )
    })?;
    require(
        "",
        setting.deciders == 1 || !(profile.listens || profile.keeps_table || profile.is_briefed()),
        || {
            format!(
                "{name} plays for a whole agent, and this agent has {} deciders; choose a learner that needs only its own rewards",
                setting.deciders
            )
        },
    )?;
    factory.check(&Context::new(setting))
}
