//! Keys that apply to some kinds of game or fault only.

use serde::Serialize;
use sinkward_settings::Problem;
use toml::Table;

/// Refuses any key of `value` that `applies` rejects and that is not at its default, since it
/// would be ignored. `what` completes "this does not apply to …".
pub(crate) fn only_keys<T: Serialize + Default>(
    value: &T,
    applies: impl Fn(&str) -> bool,
    what: &str,
) -> Result<(), Problem> {
    let table = |value: &T| Table::try_from(value).unwrap_or_default();
    let defaults = table(&T::default());
    match table(value)
        .iter()
        .find(|(key, value)| !applies(key) && defaults.get(*key) != Some(value))
    {
        Some((key, _)) => {
            Err(Problem::at(key, format!("this does not apply to {what}; remove it")))
        }
        None => Ok(()),
    }
}

/// The name of an enum's variant as files spell it.
pub fn spelled(variant: impl Serialize) -> String {
    toml::Value::try_from(variant)
        .ok()
        .and_then(|value| value.as_str().map(String::from))
        .unwrap_or_default()
}
