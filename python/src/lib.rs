//! `sinkward._native`: the lab's environment, in types that Python takes.

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use sinkward_lab::environment::{AgentObservation, Ending, Environment};
use sinkward_settings::BadInput;
use sinkward_settings::document::Document;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// An observation, the reward, the packets delivered, and each peer's lateness.
type Seen = (Vec<u32>, Option<f64>, Option<u32>, Vec<Option<u16>>);

#[pyclass(frozen)]
struct Native(Mutex<Environment>);

fn raised(error: anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    if BadInput::is_behind(&error) {
        PyValueError::new_err(message)
    } else {
        PyRuntimeError::new_err(message)
    }
}

/// An agent, and then the others in order.
fn own_first(me: usize, agents: usize) -> impl Iterator<Item = usize> {
    [me].into_iter().chain((0..agents).filter(move |&agent| agent != me))
}

fn seen(environment: &Environment, observations: Vec<AgentObservation>) -> Vec<Seen> {
    let one = |(me, AgentObservation { outcome, news }): (usize, AgentObservation)| {
        let news = || own_first(me, news.len()).map(|agent| news[agent]);
        let pairs = news()
            .map(|told| [told.and_then(|told| told.0).map(u16::from), told.map(|told| told.1)]);
        (
            pairs.flatten().map(|value| value.map_or(0, |value| u32::from(value) + 1)).collect(),
            outcome.map(|outcome| outcome.reward),
            outcome.map(|outcome| outcome.delivered),
            news().skip(1).map(|told| told.map(|told| told.2)).collect(),
        )
    };
    environment.agents().zip(observations).map(one).collect()
}

impl Native {
    fn environment(&self) -> MutexGuard<'_, Environment> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Native {
    #[new]
    fn new(
        path: Option<PathBuf>,
        agents: Option<Vec<String>>,
        overrides: Vec<String>,
    ) -> PyResult<Self> {
        let open = || {
            let default = || Document::parse("the default scenario".as_ref(), "agent = [{}, {}]");
            let mut document = path.as_deref().map_or_else(default, Document::read)?;
            overrides.iter().try_for_each(|argument| document.set_from_argument(argument))?;
            Environment::new(document, agents.as_deref())
        };
        open().map(|environment| Self(environment.into())).map_err(raised)
    }

    /// Each of the caller's agents: its name, its actions, and the sizes of its observation.
    fn agents(&self) -> Vec<(String, Vec<String>, Vec<usize>)> {
        let environment = self.environment();
        let roles: Vec<_> = environment.roles().collect();
        let sizes =
            |agent: usize| [roles[agent].0.actions.len() + 1, usize::from(roles[agent].1) + 1];
        let seat = |me: usize| {
            let role = roles[me].0;
            (
                role.name.clone(),
                role.actions.clone(),
                own_first(me, roles.len()).flat_map(sizes).collect(),
            )
        };
        environment.agents().map(seat).collect()
    }

    fn reset(&self, seed: Option<u64>) -> PyResult<Vec<Seen>> {
        let mut environment = self.environment();
        let observations = environment.reset(seed).map_err(raised)?;
        Ok(seen(&environment, observations))
    }

    /// Also says whether the episode is terminated, and whether it is truncated.
    fn step(&self, actions: Vec<usize>) -> PyResult<(Vec<Seen>, bool, bool)> {
        let mut environment = self.environment();
        let (observations, ending) = environment.step(&actions).map_err(raised)?;
        Ok((
            seen(&environment, observations),
            ending == Some(Ending::Died),
            ending == Some(Ending::OutOfRounds),
        ))
    }
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Native>()
}
