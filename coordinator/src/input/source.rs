//! A text file, read line by line within a limit.

use super::foreign;
use anyhow::Result;
use sinkward_settings::bad_input;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

const MAX_LINE_BYTES: usize = 16 << 20;
/// What is looked at to tell a file's format.
const START_BYTES: u64 = 16 << 10;

/// A text file being read line by line.
pub struct Source {
    name: String,
    reader: Box<dyn BufRead>,
    /// Unpacked bytes: the limit, and those read.
    limit: u64,
    read: u64,
    line: usize,
    /// The last line ended with a CR, so an LF next belongs to it.
    follows_cr: bool,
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
            follows_cr: false,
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

    fn unreadable(&self, error: std::io::Error) -> anyhow::Error {
        self.error(0, format_args!("cannot be read: {error}"))
    }

    /// An error for a file that is in a format which this reader does not take.
    pub(super) fn foreign(&self, format: &str, remedy: &str) -> anyhow::Error {
        self.error(0, format_args!("this looks like {format}; {remedy}"))
    }

    /// The start of the file, which is still to be read afterwards. A binary file is refused.
    pub(super) fn start(&mut self) -> Result<String> {
        let mut start = Vec::new();
        self.reader
            .by_ref()
            .take(START_BYTES)
            .read_to_end(&mut start)
            .map_err(|error| self.unreadable(error))?;
        if let Some(format) = foreign::binary(&start) {
            return Err(self.foreign(format, "unpack it, or save its table as CSV"));
        }
        let text = String::from_utf8_lossy(&start).trim_start().into();
        let rest = std::mem::replace(&mut self.reader, Box::new(std::io::empty()));
        self.reader = Box::new(std::io::Cursor::new(start).chain(rest));
        Ok(text)
    }

    /// All that is left, for formats that do not go by lines.
    pub(super) fn rest(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        self.reader
            .by_ref()
            .take(self.limit + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| self.unreadable(error))?;
        if bytes.len() as u64 > self.limit {
            return Err(self.too_large());
        }
        Ok(as_text(bytes))
    }

    /// The same file's name and limit over other text, into which it has been turned.
    pub(super) fn with_text(self, text: String) -> Self {
        Self::new(&self.name, std::io::Cursor::new(text), self.limit)
    }

    /// Puts the next line that is not blank in `text`, and returns its number.
    pub(super) fn next_line(&mut self, text: &mut String) -> Result<Option<usize>> {
        let mut bytes = std::mem::take(text).into_bytes();
        loop {
            bytes.clear();
            let has_more = self.read_line(&mut bytes)?;
            self.line += 1;
            if bytes.len() > MAX_LINE_BYTES || bytes.contains(&0) {
                return Err(self.error(
                    self.line,
                    "this is not a line of text; save the file as CSV in UTF-8",
                ));
            }
            bytes.truncate(bytes.trim_ascii_end().len());
            if !has_more || !bytes.is_empty() {
                *text = as_text(bytes);
                return Ok((!text.is_empty()).then_some(self.line));
            }
        }
    }

    /// Appends up to the next LF, CR or CRLF. Returns false at the end of the file.
    fn read_line(&mut self, line: &mut Vec<u8>) -> Result<bool> {
        while line.len() <= MAX_LINE_BYTES {
            let buffer = match self.reader.fill_buf() {
                Ok([]) => return Ok(false),
                Ok(buffer) => buffer,
                Err(error) => return Err(self.unreadable(error)),
            };
            let first = usize::from(std::mem::take(&mut self.follows_cr) && buffer[0] == b'\n');
            let end = memchr::memchr2(b'\n', b'\r', &buffer[first..]).map(|end| first + end);
            line.extend(&buffer[first..end.unwrap_or(buffer.len())]);
            self.follows_cr = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(used);
            self.read += used as u64;
            if self.read > self.limit {
                return Err(self.too_large());
            }
            if end.is_some() {
                break;
            }
        }
        Ok(true)
    }
}

fn as_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}
