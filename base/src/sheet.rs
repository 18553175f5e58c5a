//! CSV that pandas, R and spreadsheets all read as it is.

use anyhow::Result;
use serde::{Serialize, Serializer};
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

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_formula =
            self.0.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
        if is_formula && self.0.parse::<f64>().is_err() {
            serializer.collect_str(&format_args!("'{}", self.0))
        } else {
            serializer.serialize_str(&self.0)
        }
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

/// Writes rows and their header atomically.
pub fn write<R: Serialize>(path: &Path, rows: impl IntoIterator<Item = R>) -> Result<()> {
    crate::files::write(path, to_csv(rows, true)?)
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
