//! A TOML file that remembers where each of its values came from.

use crate::bad_input;
use crate::problem::{Problem, nearest};
use anyhow::Result;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_path_to_error::Segment;
use std::path::{Path, PathBuf};
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

const MAX_BYTES: u64 = 32 << 20;

/// A parsed TOML file, with any overrides applied.
#[derive(Clone)]
pub struct Document {
    path: PathBuf,
    text: std::sync::Arc<str>,
    root: Value,
    /// Each overridden path, and how to name the override in a message.
    overrides: Vec<(Vec<String>, String)>,
}

impl Document {
    /// Reads and parses a file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, &crate::read_text(path, MAX_BYTES)?)
    }

    /// Parses `text` as if it stood in a file at `path`.
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let root = text.parse::<Table>().map_err(|error| {
            let place = place(path, text, error.span().map(|span| span.start));
            bad_input!("{place}: this is not valid TOML: {}", error.message().trim_end())
        })?;
        Ok(Self { path: path.into(), text: text.into(), root: root.into(), overrides: Vec::new() })
    }

    /// The folder that the file's own paths are relative to.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// The file's name without its extension.
    pub fn stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// The file and line of the deepest written part of `path`.
    pub fn place_of(&self, path: &[String]) -> String {
        place(&self.path, &self.text, self.offset(path).0)
    }

    /// The value that is written, or set by an override, at a dotted key of tables.
    pub fn get(&self, key: &str) -> Option<&Value> {
        key.split('.').try_fold(&self.root, |value, key| value.get(key))
    }

    /// Removes a top-level key.
    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.root.as_table_mut()?.remove(key)
    }

    /// Fills in the keys of a top-level table that are not written.
    pub fn fill(&mut self, key: &str, defaults: Table) {
        if let Some(Value::Table(table)) = self.root.get_mut(key) {
            defaults.into_iter().for_each(|(key, value)| _ = table.entry(key).or_insert(value));
        }
    }

    /// Applies `KEY=VALUE` from a command line.
    pub fn set_from_argument(&mut self, argument: &str) -> Result<()> {
        let (key, value) = argument.split_once('=').ok_or_else(|| {
            bad_input!("--set {argument}: write KEY=VALUE, such as --set radio.range=8")
        })?;
        self.set(key.trim(), loose_value(value), &format!("--set {argument}"))
    }

    /// Sets the value at a dotted key. In a list, a key is an index from 0, an entry's `name`,
    /// or `*` for every entry. `origin` stands in for file and line in messages.
    pub fn set(&mut self, key: &str, value: Value, origin: &str) -> Result<()> {
        let keys: Vec<&str> = key.split('.').collect();
        let mut paths = Vec::new();
        assign(&mut self.root, &keys, &value, &mut Vec::new(), &mut paths)
            .map_err(|message| bad_input!("{origin}: {message}"))?;
        self.overrides.extend(paths.into_iter().map(|path| (path, origin.to_owned())));
        Ok(())
    }

    /// The document as a `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        decode(self.root.clone()).map_err(|problem| self.locate(&problem))
    }

    /// A problem as an error that names the file and line, or the override, at fault.
    pub fn locate(&self, problem: &Problem) -> anyhow::Error {
        let touches = |path: &[String]| {
            problem.path.starts_with(path)
                || (path.starts_with(&problem.path) && self.offset(&problem.path).1)
        };
        match self.overrides.iter().rev().find(|(path, _)| touches(path)) {
            Some((_, origin)) => bad_input!("{origin}: {problem}"),
            None => bad_input!("{}: {problem}", self.place_of(&problem.path)),
        }
    }

    /// Where the deepest written part of `path` starts, and whether some of it is not written.
    fn offset(&self, path: &[String]) -> (Option<usize>, bool) {
        let Ok(root) = DeTable::parse(&self.text) else { return (None, true) };
        let root = DeValue::Table(root.into_inner());
        let (mut value, mut offset) = (&root, None);
        for key in path {
            let next = match key.parse::<usize>() {
                Ok(index) if value.is_array() => value.get(index),
                _ => value.get(key.as_str()),
            };
            let Some(next) = next else { return (offset, true) };
            (value, offset) = (next.get_ref(), Some(next.span().start));
        }
        (offset, false)
    }
}

/// A name that users may also write as a number, such as the power level `25` or the sensor `17`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Label(pub String);

impl<'de> Deserialize<'de> for Label {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            Value::Integer(number) => Ok(Self(number.to_string())),
            Value::Float(number) => Ok(Self(number.to_string())),
            other => Err(D::Error::custom(format!("expected a name, not a {}", other.type_str()))),
        }
    }
}

/// A value typed on a command line: TOML if it parses, else plain text.
pub fn loose_value(text: &str) -> Value {
    text.trim().parse().unwrap_or_else(|_| Value::from(text.trim()))
}

/// A TOML value as a `T`, or the path to the part that does not fit.
pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let keys = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        Problem { path: keys.collect(), message: reword(error.inner().message()) }
    })
}

/// Serde's message in the words of someone who writes settings, not Rust.
fn reword(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let hint = match (message.starts_with("unknown"), quoted.next()) {
        (true, Some(name)) => nearest(name, &quoted.collect::<Vec<_>>()),
        _ => None,
    };
    let whole = "a whole number that is not negative or too large";
    let words = [
        ("unknown field", "unknown key"),
        ("unknown variant", "unknown choice"),
        ("missing field", "add the missing key"),
        ("there are no fields", "this takes none"),
        ("expected f64", "expected a number"),
        ("a sequence", "a list in [ ]"),
    ];
    let mut text = words.iter().fold(message.to_owned(), |text, (old, new)| text.replace(old, new));
    for integer in ["u8", "u16", "u32", "u64"] {
        text = text.replace(&format!("expected {integer}"), &format!("expected {whole}"));
    }
    match hint {
        Some(near) => format!("{text}; did you mean `{near}`?"),
        None => text,
    }
}

/// The keys of an `exec` learner that change no result, so a run may go on with other values.
pub const OPERATING_KEYS: [&str; 3] = ["timeout", "folder", "unchecked"];

/// Removes these keys from a learner's settings if it is an `exec` learner.
pub fn strip_command(learner: &mut Value, keys: &[&str]) {
    if let Some(table) =
        learner.as_table_mut().filter(|table| table.get("kind") == Some(&"exec".into()))
    {
        table.retain(|key, _| !keys.contains(&key));
    }
}

/// What an agent without a name is called: a to z, then aa, bb and so on.
pub fn letter_name(index: usize) -> String {
    String::from(char::from(b'a' + (index % 26) as u8)).repeat(1 + index / 26)
}

fn assign(
    target: &mut Value,
    keys: &[&str],
    value: &Value,
    path: &mut Vec<String>,
    assigned: &mut Vec<Vec<String>>,
) -> Result<(), String> {
    let Some((&key, rest)) = keys.split_first() else {
        *target = value.clone();
        assigned.push(path.clone());
        return Ok(());
    };
    // `learner = "lewis"` is short for `{ kind = "lewis" }`, so its keys can be set too.
    if let (Value::String(kind), Some("learner")) = (&*target, path.last().map(String::as_str)) {
        *target = Table::from_iter([("kind".to_owned(), Value::from(kind.as_str()))]).into();
    }
    let children: Vec<(String, &mut Value)> = match target {
        Value::Table(table) => {
            vec![(key.to_owned(), table.entry(key).or_insert_with(|| Table::new().into()))]
        }
        Value::Array(list) => {
            let is_named = |(index, entry): (usize, &Value)| match entry.get("name") {
                Some(name) => name.as_str() == Some(key),
                None => path == &["agent"] && letter_name(index) == key,
            };
            let place = list.iter().enumerate().position(is_named).or(key.parse().ok());
            let entries = list.iter_mut().enumerate();
            let chosen = entries.filter(|(index, _)| key == "*" || Some(*index) == place);
            chosen.map(|(index, entry)| (index.to_string(), entry)).collect()
        }
        _ => return Err(format!("{} has no keys to set", path.join("."))),
    };
    if children.is_empty() {
        let list = path.join(".");
        return Err(format!(
            "{list} has no entry {key:?}; add one, or give a name, an index from 0, or *"
        ));
    }
    for (key, child) in children {
        path.push(key);
        assign(child, rest, value, path, assigned)?;
        path.pop();
    }
    Ok(())
}

fn place(path: &Path, text: &str, offset: Option<usize>) -> String {
    match offset.and_then(|offset| text.as_bytes().get(..offset)) {
        Some(before) => {
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            format!("{}:{line}", path.display())
        }
        None => path.display().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize, Debug)]
    #[serde(deny_unknown_fields)]
    struct Entry {
        name: String,
        size: Option<u32>,
    }

    #[derive(Deserialize, Debug)]
    struct File {
        entry: Vec<Entry>,
    }

    fn document(last_line: &str) -> Document {
        let text = format!("[[entry]]\nname = 'a'\n\n[[entry]]\nname = 'b'\n{last_line}\n");
        Document::parse(Path::new("f.toml"), &text).unwrap()
    }

    #[test]
    fn a_misspelt_key_is_located_and_corrected() {
        let error = document("siez = 3").decode::<File>().unwrap_err().to_string();
        assert!(error.starts_with("f.toml:6: entry.1.siez: unknown key"), "{error}");
        assert!(error.ends_with("did you mean `size`?"), "{error}");
    }

    #[test]
    fn overrides_address_lists_by_name_index_and_star() {
        let sizes = |argument| {
            let mut document = document("");
            document.set_from_argument(argument).unwrap();
            let file: File = document.decode().unwrap();
            assert_eq!(file.entry[1].name, "b");
            file.entry.iter().map(|entry| entry.size).collect::<Vec<_>>()
        };
        assert_eq!(sizes("entry.b.size=2"), [None, Some(2)]);
        assert_eq!(sizes("entry.0.size=2"), [Some(2), None]);
        assert_eq!(sizes("entry.*.size=2"), [Some(2), Some(2)]);
    }

    #[test]
    fn a_bad_override_is_blamed_instead_of_the_file() {
        let mut document = document("size = 1");
        document.set_from_argument("entry.b.size=big").unwrap();
        let error = document.decode::<File>().unwrap_err().to_string();
        assert!(error.starts_with("--set entry.b.size=big: "), "{error}");
    }
}
