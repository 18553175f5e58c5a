//! A text file, read line by line within a limit.

use anyhow::Result;
use sinkward_base::bad_input;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

const MAX_LINE_BYTES: u64 = 16 << 20;

/// A text file being read line by line.
pub struct Source {
    name: String,
    reader: Box<dyn BufRead>,
    /// Unpacked bytes: the limit, and those read.
    limit: u64,
    read: u64,
    line: usize,
}

impl Source {
    /// Opens a file, unpacking it if its name ends in `.gz`. Past `limit` bytes it is refused.
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        let name = path.display().to_string();
        let file = std::fs::File::open(path)
            .map_err(|error| bad_input!("cannot read {name}: {error}; check the path"))?;
        let size = file.metadata()?.len();
        let source = match path.extension() {
            Some(extension) if extension == "gz" => {
                Self::new(&name, flate2::read::MultiGzDecoder::new(file), limit)
            }
            _ => Self::new(&name, file, limit),
        };
        if size > limit { Err(source.too_large()) } else { Ok(source) }
    }

    /// Reads from anywhere; `name` is for messages.
    pub fn new(name: &str, bytes: impl Read + 'static, limit: u64) -> Self {
        let text = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes);
        Self {
            name: name.into(),
            reader: Box::new(BufReader::with_capacity(1 << 16, text)),
            limit,
            read: 0,
            line: 0,
        }
    }

    fn too_large(&self) -> anyhow::Error {
        bad_input!(
            "{} is past the limit of {} MiB, unpacked; use a part of it",
            self.name,
            self.limit >> 20
        )
    }

    /// An error at a line, or about the whole file if that is 0.
    pub(super) fn error(&self, line: usize, message: impl Display) -> anyhow::Error {
        match line {
            0 => bad_input!("{}: {message}", self.name),
            _ => bad_input!("{}:{line}: {message}", self.name),
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Puts the next line that is not blank in `text`, and returns its number.
    pub(super) fn next_line(&mut self, text: &mut String) -> Result<Option<usize>> {
        let mut bytes = std::mem::take(text).into_bytes();
        loop {
            bytes.clear();
            let read = self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes);
            let read = read
                .map_err(|error| self.error(0, format_args!("cannot be read: {error}")))?
                as u64;
            (self.read, self.line) = (self.read + read, self.line + 1);
            if self.read > self.limit {
                return Err(self.too_large());
            }
            let content = bytes.trim_ascii();
            if read == MAX_LINE_BYTES || content.contains(&b'\r') || content.contains(&0) {
                return Err(self.error(
                    self.line,
                    "this is not text with LF or CRLF line ends; save it as CSV in UTF-8",
                ));
            }
            if read == 0 || !content.is_empty() {
                bytes.truncate(bytes.trim_ascii_end().len());
                *text = String::from_utf8(bytes)
                    .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
                return Ok((read > 0).then_some(self.line));
            }
        }
    }
}
