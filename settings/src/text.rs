//! Text files of bounded size.

use crate::bad_input;
use anyhow::Result;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The text of a file that the user named, up to `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let name = path.display();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| bad_input!("cannot read {name}: {error}; check the path"))?;
    if bytes.len() as u64 > limit {
        return Err(bad_input!("{name} is past the limit of {} MiB", limit >> 20));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
