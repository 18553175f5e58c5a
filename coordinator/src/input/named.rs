//! The files that one scenario names.

use super::Reading;
use std::path::{Path, PathBuf};

/// A file too large to write into the scenario. A run's folder gets a copy.
#[derive(Clone, Debug)]
pub struct Input {
    pub source: PathBuf,
    /// Where the resolved scenario says that it is.
    pub copy: PathBuf,
}

impl Input {
    /// Notes the file at `path`, and changes `path` to that of the copy. Returns the original's.
    pub(crate) fn adopt(
        path: &mut PathBuf,
        purpose: &str,
        folder: &Path,
        inputs: &mut Vec<Input>,
    ) -> PathBuf {
        let source = folder.join(&*path);
        *path = Path::new("inputs").join(purpose).join(source.file_name().unwrap_or_default());
        inputs.push(Input { source: source.clone(), copy: path.clone() });
        source
    }
}

/// A file that a scenario names, and what was made of it.
#[derive(Clone, Debug)]
pub struct FileReading {
    pub key: &'static str,
    pub path: PathBuf,
    pub reading: Reading,
}

/// The files that a scenario names, as they are read.
pub(crate) struct Files<'a> {
    pub folder: &'a Path,
    pub inputs: Vec<Input>,
    pub readings: Vec<FileReading>,
}

impl Files<'_> {
    pub fn note(&mut self, key: &'static str, path: PathBuf, reading: &Reading) {
        self.readings.push(FileReading { key, path, reading: reading.clone() });
    }

    /// Notes that a run needs a copy of the file at `path`, and returns where the file is.
    pub fn adopt(&mut self, path: &mut PathBuf, purpose: &str) -> PathBuf {
        Input::adopt(path, purpose, self.folder, &mut self.inputs)
    }
}
