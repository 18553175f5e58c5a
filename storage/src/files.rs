//! Writing files so that a crash leaves the old one or the new.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

pub(crate) const PARTIAL: &str = ".partial-";
pub use crate::lock::FolderLock;

/// Replaces a file atomically and durably.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |file| Ok(file.write_all(bytes.as_ref())?))
}

/// As [`write`], readable by the owner alone.
pub fn write_private(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, 0o600, true, |file| Ok(file.write_all(bytes.as_ref())?))
}

/// As [`write`], for content that is made as it is written.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    replace(path, 0o666, true, fill)
}

/// As [`write`], without waiting for the disk: for files that can be made again from others.
pub fn write_derived(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, 0o666, false, |file| Ok(file.write_all(bytes.as_ref())?))
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn replace(
    path: &Path,
    mode: u32,
    is_durable: bool,
    fill: impl FnOnce(&mut File) -> Result<()>,
) -> Result<()> {
    let folder = path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."));
    let attempt = || -> Result<()> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
        let mut file = builder.prefix(PARTIAL).tempfile_in(folder)?;
        fill(file.as_file_mut())?;
        if is_durable {
            file.as_file().sync_all()?;
        }
        file.persist(path)?;
        if is_durable && cfg!(unix) {
            File::open(folder)?.sync_all()?;
        }
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Call this before writing `bytes` over a generated file that its user may have edited. A file
/// with other content moves to `NAME.old-N`.
pub fn set_aside(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if !differs(path, bytes) {
        return Ok(());
    }
    let mut names = (1..).map(|number| path.with_added_extension(format!("old-{number}")));
    let kept = names.find(|name| !name.exists()).unwrap_or_default();
    fs::rename(path, &kept).with_context(|| format!("cannot move {}", path.display()))?;
    tracing::warn!("the earlier {} is now {}", path.display(), kept.display());
    Ok(())
}

/// Whether a file exists and holds anything but `bytes`.
pub fn differs(path: &Path, bytes: impl AsRef<[u8]>) -> bool {
    path.exists() && !fs::read(path).is_ok_and(|present| present == bytes.as_ref())
}

/// Creates a folder and those above it.
pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

/// Whether `path` is missing, or a folder with nothing in it but what a killed writer left.
pub fn is_vacant(path: &Path) -> bool {
    let is_litter = |name: &str| name == ".lock" || name.starts_with(PARTIAL);
    match fs::read_dir(path) {
        Ok(entries) => {
            entries.flatten().all(|entry| is_litter(&entry.file_name().to_string_lossy()))
        }
        Err(_) => !path.exists(),
    }
}
