//! What Compose and Kubernetes have in common: one container a party, and what each runs.

use crate::address::AddressFile;
use crate::credentials::KEY;
use crate::deployment::Manifest;
use anyhow::Result;
use sinkward_protocol::Party;
use sinkward_settings::bad_input;
use sinkward_setup::home;
use std::path::{Path, PathBuf};

/// Where a container finds its party's folder, and keeps its state.
pub(crate) const HOME: &str = "/party";
pub(crate) const STATE: &str = "/state";
/// The image's user, who is not root.
pub(crate) const USER: u32 = 65532;

pub struct ContainerOptions {
    /// For every party that names none of its own.
    pub image: String,
    /// The Compose project, or the start of the Kubernetes objects' names.
    pub name: String,
}

pub(crate) struct Container {
    /// A DNS label.
    pub name: String,
    pub party: Party,
    /// Relative to the deployment.
    pub folder: PathBuf,
    pub image: String,
    pub arguments: Vec<String>,
}

/// Text as a part of a DNS label.
pub(crate) fn slug(text: &str) -> String {
    let plain = text
        .chars()
        .take(24)
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' });
    plain.collect::<String>().trim_matches('-').into()
}

/// The coordinator's port, and the containers, which reach the coordinator at `host`.
pub(crate) fn containers(
    deployment: &Path,
    options: &ContainerOptions,
    host: &str,
) -> Result<(u16, Vec<Container>)> {
    if options.name.is_empty()
        || slug(&options.name) != options.name
        || !options.name.starts_with(char::is_alphabetic)
    {
        return Err(bad_input!(
            "--name {:?}: use up to 24 lower-case letters, digits and inner dashes, beginning with a letter",
            options.name
        ));
    }
    let manifest = Manifest::read(deployment)?;
    let port = AddressFile { format: 1, coordinator: manifest.coordinator, listen: None }.port();
    let mut all: Vec<Container> = Vec::new();
    let coordinator = (Party::Coordinator, None);
    for (party, image) in [coordinator]
        .into_iter()
        .chain(manifest.agent.into_iter().map(|agent| (Party::Agent(agent.name), agent.image)))
    {
        let (name, arguments) = match &party {
            Party::Agent(name) => {
                let plain = format!("agent-{}", slug(name));
                let is_free = !plain.ends_with('-') && all.iter().all(|other| other.name != plain);
                // Digits first keep a numbered name apart from any that `slug` gives.
                let name = if is_free { plain } else { format!("agent{}", all.len()) };
                (name, format!("agent {HOME} --state {STATE} --set coordinator={host}:{port}"))
            }
            _ => (
                "coordinator".into(),
                format!("coordinator {HOME} --out {STATE}/run --listen {port}"),
            ),
        };
        let folder = home(&party);
        if !deployment.join(&folder).join(KEY).exists() {
            return Err(bad_input!(
                "{} has no key, so only its owner can run {party}",
                deployment.join(folder).display()
            ));
        }
        let arguments = arguments.split(' ').map(String::from).collect();
        all.push(Container {
            name,
            party,
            folder,
            image: image.unwrap_or_else(|| options.image.clone()),
            arguments,
        });
    }
    Ok((port, all))
}

/// Every file under `folder`, relative to it and in order, but for what runs have left there.
pub(crate) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(inner) = pending.pop() {
        for entry in std::fs::read_dir(folder.join(&inner))? {
            let (path, is_folder) =
                entry.map(|entry| (inner.join(entry.file_name()), entry.path().is_dir()))?;
            match is_folder {
                true if path == Path::new("run") || path == Path::new("runs") => {}
                true => pending.push(path),
                false => found.push(path),
            }
        }
    }
    found.sort();
    Ok(found)
}
