//! Where a party keeps its state. Round logic sees only this trait, so tests can crash it freely.

use crate::files;
use crate::sealed::Format;
use anyhow::{Context, Result};
use sinkward_settings::bad_input;

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

/// Named files that are either replaced whole or grown at the end.
pub trait Storage: Send {
    /// How a message should name a file.
    fn describe(&self, name: &str) -> String;
    /// False if writing is wasted effort.
    fn keeps_files(&self) -> bool {
        true
    }
    fn names(&self) -> Result<Vec<String>>;
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;
    /// Atomic and durable.
    fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()>;
    /// Cheap, and neither: for a short hint of fixed length that may be lost.
    fn overwrite(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.write(name, bytes)
    }
    fn remove(&mut self, name: &str) -> Result<()>;
    /// Cuts a file to `length` and adds `bytes`, durably if `sync` is set. Returns the new length.
    /// A file shorter than `length` is an error.
    fn write_at(&mut self, name: &str, length: u64, bytes: &[u8], sync: bool) -> Result<u64>;
}

impl dyn Storage + '_ {
    /// The value in a sealed file, if the file exists. `read` gets its version and body.
    pub fn open<T>(
        &self,
        name: &str,
        format: &Format,
        read: impl FnOnce(u32, &[u8]) -> Result<T>,
    ) -> Result<Option<T>> {
        self.read(name)?
            .map(|bytes| format.open_with(self.describe(name), &bytes, read))
            .transpose()
    }
}

fn too_short(name: String) -> anyhow::Error {
    bad_input!("{name} is shorter than the checkpoint says; restore it from a copy")
}

/// A folder that this process has to itself.
pub struct Disk {
    folder: PathBuf,
    _lock: files::FolderLock,
}

impl Disk {
    pub fn take(folder: PathBuf) -> Result<Self> {
        Ok(Self { _lock: files::FolderLock::take(&folder)?, folder })
    }
}

impl Storage for Disk {
    fn describe(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }

    fn names(&self) -> Result<Vec<String>> {
        let entries = fs::read_dir(&self.folder).with_context(|| self.describe(""))?;
        Ok(entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match fs::read(self.folder.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).with_context(|| format!("cannot read {}", self.describe(name))),
        }
    }

    fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        files::write(&self.folder.join(name), bytes)
    }

    fn overwrite(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let file = OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.folder.join(name));
        file.and_then(|mut file| file.write_all(bytes))
            .with_context(|| format!("cannot write {}", self.describe(name)))
    }

    fn remove(&mut self, name: &str) -> Result<()> {
        match fs::remove_file(self.folder.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", self.describe(name))),
        }
    }

    fn write_at(&mut self, name: &str, length: u64, bytes: &[u8], sync: bool) -> Result<u64> {
        let path = self.folder.join(name);
        let present = fs::metadata(&path).map_or(0, |metadata| metadata.len());
        if present < length {
            return Err(too_short(self.describe(name)));
        }
        let attempt = || -> std::io::Result<()> {
            let mut file = OpenOptions::new().create(true).append(true).open(&path)?;
            if present > length {
                file.set_len(length)?;
            }
            file.write_all(bytes)?;
            if sync { file.sync_data() } else { Ok(()) }
        };
        attempt().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(length + bytes.len() as u64)
    }
}

/// Files in memory. Clones share them, as a restarted party shares the disk of the one before.
#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<BTreeMap<String, Vec<u8>>>>);

impl Memory {
    fn files(&self) -> MutexGuard<'_, BTreeMap<String, Vec<u8>>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

impl Storage for Memory {
    fn describe(&self, name: &str) -> String {
        name.to_owned()
    }

    fn names(&self) -> Result<Vec<String>> {
        Ok(self.files().keys().cloned().collect())
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.files().get(name).cloned())
    }

    fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.files().insert(name.to_owned(), bytes.to_vec());
        Ok(())
    }

    fn remove(&mut self, name: &str) -> Result<()> {
        self.files().remove(name);
        Ok(())
    }

    fn write_at(&mut self, name: &str, length: u64, bytes: &[u8], _sync: bool) -> Result<u64> {
        let mut files = self.files();
        let file = files.entry(name.to_owned()).or_default();
        if (file.len() as u64) < length {
            return Err(too_short(name.to_owned()));
        }
        file.truncate(length as usize);
        file.extend(bytes);
        Ok(file.len() as u64)
    }
}

/// For play whose files nobody wants.
pub struct Discard;

impl Storage for Discard {
    fn describe(&self, name: &str) -> String {
        name.to_owned()
    }

    fn keeps_files(&self) -> bool {
        false
    }

    fn names(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn read(&self, _: &str) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    fn write(&mut self, _: &str, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn remove(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    fn write_at(&mut self, _: &str, length: u64, bytes: &[u8], _: bool) -> Result<u64> {
        Ok(length + bytes.len() as u64)
    }
}
