//! CSV that pandas, R and spreadsheets all read as it is.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use std::fmt::Display;
use std::path::Path;

/// Text that a user chose. A spreadsheet would run it as a formula if it began with one of
/// `= + - @`, so such text gets a leading apostrophe.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct Text(pub String);

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl Text {
    /// The text as it stands in a file.
    pub fn as_cell(&self) -> String {
        let is_formula =
            self.0.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
        if is_formula && self.0.parse::<f64>().is_err() {
            format!("'{}", self.0)
        } else {
            self.0.clone()
        }
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.as_cell())
    }
}

/// Rows as CSV, under a header of their field names if `header` is set.
pub fn to_csv<R: Serialize>(rows: impl IntoIterator<Item = R>, header: bool) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().has_headers(header).from_writer(Vec::new());
    for row in rows {
        writer.serialize(row)?;
    }
    Ok(writer.into_inner()?)
}

/// The rows of a file that [`to_csv`] wrote. Columns that `R` lacks are passed over.
pub fn parse<R: DeserializeOwned>(name: impl Display, bytes: &[u8]) -> Result<Vec<R>> {
    let rows = csv::Reader::from_reader(bytes).into_deserialize().collect::<Result<_, _>>();
    rows.map_err(|error| sinkward_settings::bad_input!("{name} is damaged: {error}"))
}

/// As [`parse`], from a path.
pub fn read<R: DeserializeOwned>(path: &Path) -> Result<Vec<R>> {
    parse(path.display(), sinkward_settings::read_text(path, 1 << 30)?.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_defused_and_numbers_are_not() {
        let row = ["=1+1", "-5", "a,\"b\"", "@x"].map(Text::from);
        let csv = String::from_utf8(to_csv([row], false).unwrap()).unwrap();
        assert_eq!(csv, "'=1+1,-5,\"a,\"\"b\"\"\",'@x\n");
    }
}
