//! One process at a time in a folder.

use crate::files::{PARTIAL, create_folder};
use anyhow::{Context, Result, ensure};
use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::Path;

/// Holds a folder for this process until it is dropped or the process ends.
pub struct FolderLock(File);

impl FolderLock {
    /// Creates the folder if need be, takes it, and clears what a killed writer left half done.
    pub fn take(folder: &Path) -> Result<Self> {
        create_folder(folder)?;
        let (name, path) = (folder.display(), folder.join(".lock"));
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let mut file = file.with_context(|| format!("cannot write in {name}"))?;
        let is_taken = match file.try_lock() {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => false,
            // Some cluster file systems have no locks.
            Err(TryLockError::Error(_)) => take_by_name(&mut file)?,
        };
        ensure!(is_taken, "another Sinkward process is using {name}; wait for it or stop it");
        for entry in fs::read_dir(folder)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(PARTIAL) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(Self(file))
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        _ = self.0.set_len(0);
    }
}

/// Writes this process's name into the file, unless that names another live process on this host.
/// A process on another host cannot be asked, and is taken for one that a scheduler has killed.
fn take_by_name(file: &mut File) -> Result<bool> {
    let (mut holder, host, me) = (String::new(), host_name(), std::process::id());
    _ = file.read_to_string(&mut holder);
    let holder = holder.strip_suffix(&host).and_then(|id| id.trim().parse().ok());
    if holder.is_some_and(|holder| holder != me && is_alive(holder)) {
        return Ok(false);
    }
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(format!("{me} {host}").as_bytes())?;
    Ok(true)
}

#[cfg(unix)]
fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the call writes at most the given length into the buffer.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    String::from_utf8_lossy(&name).trim_end_matches('\0').into()
}

#[cfg(unix)]
fn is_alive(process: u32) -> bool {
    // SAFETY: signal 0 only asks whether the process exists.
    libc::pid_t::try_from(process).is_ok_and(|id| id > 0 && unsafe { libc::kill(id, 0) } == 0)
}

#[cfg(not(unix))]
fn host_name() -> String {
    String::new()
}

#[cfg(not(unix))]
fn is_alive(_: u32) -> bool {
    false
}
