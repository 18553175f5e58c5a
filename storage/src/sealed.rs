//! Binary files that say what they are, in which version, and whether they are whole.
//!
//! A file is the line `sinkward KIND VERSION`, a bincode body, and the XXH3 of both.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sinkward_settings::bad_input;
use std::fmt::Display;
use xxhash_rust::xxh3::xxh3_64;

/// The most that one stored value may decode to.
const MAX_BYTES: usize = if usize::BITS < 64 { 1 << 30 } else { usize::MAX >> 30 };

/// One kind of file, at the version that this build writes.
pub struct Format {
    /// Its name in the first line and in messages.
    pub kind: &'static str,
    /// Raised whenever the body changes.
    pub version: u32,
}

impl Format {
    /// The bytes of a file that holds `value`.
    pub fn seal(&self, value: &impl Serialize) -> Result<Vec<u8>> {
        let mut bytes = format!("sinkward {} {}\n", self.kind, self.version).into_bytes();
        bincode::serde::encode_into_std_write(value, &mut bytes, bincode::config::standard())?;
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// The value in the file `name`, refusing one that is of another kind, newer, or damaged.
    pub fn open<T: DeserializeOwned>(&self, name: impl Display, bytes: &[u8]) -> Result<T> {
        self.open_with(name, bytes, |_, body| decode(body))
    }

    /// As [`Format::open`], for a format that has had other bodies. `read` gets the file's version.
    pub fn open_with<T>(
        &self,
        name: impl Display,
        bytes: &[u8],
        read: impl FnOnce(u32, &[u8]) -> Result<T>,
    ) -> Result<T> {
        self.unseal(bytes, read).map_err(|error| bad_input!("{name} {error}"))
    }

    fn unseal<T>(&self, bytes: &[u8], read: impl FnOnce(u32, &[u8]) -> Result<T>) -> Result<T> {
        let kind = self.kind;
        let prefix = format!("sinkward {kind} ");
        let damaged = "is truncated or damaged; restore it from a copy";
        ensure!(!prefix.as_bytes().starts_with(bytes), damaged);
        ensure!(bytes.starts_with(prefix.as_bytes()), "is not a Sinkward {kind} file");
        let (content, checksum) = bytes.split_last_chunk().context(damaged)?;
        ensure!(xxh3_64(content) == u64::from_le_bytes(*checksum), damaged);
        let line_end = content.iter().position(|&byte| byte == b'\n').context(damaged)?;
        let version =
            String::from_utf8_lossy(content.get(prefix.len()..line_end).context(damaged)?);
        let Some(version) =
            version.parse().ok().filter(|version| (1..=self.version).contains(version))
        else {
            bail!(
                "has format {version} and this build reads up to {}; use a newer Sinkward",
                self.version
            );
        };
        read(version, &content[line_end + 1..]).context(damaged)
    }
}

/// A value as the bytes of a body.
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = bincode::serde::encode_to_vec(value, bincode::config::standard())?;
    // A checkpoint holds one of these for every game at once.
    bytes.shrink_to_fit();
    Ok(bytes)
}

/// The value that [`encode`] wrote.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let config = bincode::config::standard().with_limit::<MAX_BYTES>();
    let (value, used) = bincode::serde::borrow_decode_from_slice(bytes, config)?;
    ensure!(used == bytes.len(), "bytes are left over");
    Ok(value)
}

/// A short fingerprint by which stored state recognises the settings it was made under.
pub fn fingerprint(content: impl AsRef<[u8]>) -> u64 {
    xxh3_64(content.as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT: Format = Format { kind: "test", version: 1 };

    #[test]
    fn only_a_whole_file_of_the_right_kind_and_version_opens() {
        let bytes = FORMAT.seal(&vec![1u32, 2, 3]).unwrap();
        assert_eq!(FORMAT.open::<Vec<u32>>("file", &bytes).unwrap(), [1, 2, 3]);

        let error = |format: &Format, bytes| {
            format.open::<Vec<u32>>("file", bytes).unwrap_err().to_string()
        };
        for length in 0..bytes.len() {
            assert!(error(&FORMAT, &bytes[..length]).contains("truncated"), "{length}");
        }
        assert!(error(&Format { kind: "other", version: 1 }, &bytes).contains("not a Sinkward"));
        assert!(error(&Format { kind: "test", version: 0 }, &bytes).contains("has format 1"));
    }
}
