//! A `[[fault]]` as written: one table with the keys of its kind and of its timing.

use super::{FaultKind, Timing};
use serde::{Deserialize, Serialize, Serializer};
use sinkward_settings::Problem;
use sinkward_settings::document::decode;
use sinkward_settings::problem::nearest;
use std::collections::BTreeMap;
use toml::{Table, Value};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "BTreeMap<String, Option<Value>>")]
pub struct FaultSpec {
    pub kind: FaultKind,
    pub timing: Timing,
}

impl FaultSpec {
    /// Reads a `[[fault]]` table.
    pub fn from_table(mut table: Table) -> Result<Self, Problem> {
        let Some(Value::String(name)) = table.remove("kind") else {
            return Err(Problem::at("kind", "add a kind, such as kind = \"peer-loss\""));
        };
        // A misspelt key of the timing goes with it, so that its error can offer the right one.
        let (timing, own): (Table, Table) =
            table.into_iter().partition(|(key, _)| nearest(key, &Timing::KEYS).is_some());
        let kind = decode(Table::from_iter([(name, own.into())]).into());
        let kind =
            kind.map_err(
                |problem| if problem.path.is_empty() { problem.under("kind") } else { problem },
            )?;
        Ok(Self { kind, timing: decode(timing.into())? })
    }

    /// The table that [`FaultSpec::from_table`] reads.
    pub fn to_table(&self) -> Table {
        // TOML has no null, so a key without a value is left out.
        self.keys()
            .into_iter()
            .filter_map(|(key, value)| Some((key, Value::try_from(value).ok()?)))
            .collect()
    }

    /// `kind`, the keys of that kind, and those of the timing.
    fn keys(&self) -> serde_json::Map<String, serde_json::Value> {
        let entries = |value: serde_json::Value| value.as_object().cloned().unwrap_or_default();
        let mut keys = serde_json::Map::new();
        for (name, own) in entries(serde_json::json!(self.kind)) {
            keys.insert("kind".into(), name.into());
            keys.extend(entries(own));
        }
        keys.extend(entries(serde_json::json!(self.timing)));
        keys
    }

    /// The fault on one line, for people.
    pub fn describe(&self) -> String {
        let word = |(key, value): (String, Value)| match value {
            Value::String(name) if key == "kind" => name,
            _ => format!(" {key}={value}"),
        };
        self.to_table().into_iter().map(word).collect()
    }
}

impl TryFrom<BTreeMap<String, Option<Value>>> for FaultSpec {
    type Error = Problem;

    fn try_from(keys: BTreeMap<String, Option<Value>>) -> Result<Self, Problem> {
        Self::from_table(keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
    }
}

impl Serialize for FaultSpec {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.keys().serialize(to)
    }
}
