//! A deployment: a folder for each party, and the authority that certifies them.

use crate::address::*;
use crate::authority::{self, Authority, valid_for};
use crate::credentials::*;
use crate::party::*;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sinkward_coordinator::run::folder;
use sinkward_coordinator::scenario::AgentSpec;
use sinkward_protocol::Party;
use sinkward_settings::bad_input;
use sinkward_settings::document::Document;
use sinkward_setup::{AgentFile, REMOTE_LEARNER, RunSetup, command_of, home};
use sinkward_storage::files;
use std::path::{Component, Path, PathBuf};

pub const REQUEST: &str = "request.pem";
const MANIFEST: &str = "deployment.toml";
const LEARNED: &str = "start.state";

const AGENT_HEADING: &str = "\
# This agent's own settings. Its owner may change the learner and the seed before a run.
# For a firewall, add `listen = 7401`; behind a forwarded port, also `advertise = \"HOST:PORT\"`.
";

/// deployment.toml: who belongs to a deployment. It stays with the authority.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    format: u32,
    pub coordinator: String,
    pub agent: Vec<ManifestAgent>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ManifestAgent {
    pub name: String,
    pub image: Option<String>,
}

impl Manifest {
    pub fn read(deployment: &Path) -> Result<Self> {
        let path = deployment.join(MANIFEST);
        if !path.exists() {
            return Err(bad_input!(
                "{} is not a deployment: it has no {MANIFEST}; make one with `sinkward deploy init`",
                deployment.display()
            ));
        }
        Document::read(&path)?.decode()
    }

    /// The party that `coordinator`, `operator`, `agents/NAME` or `NAME` means.
    fn party(&self, name: &str) -> Result<Party> {
        let agent = name.strip_prefix("agents/").unwrap_or(name);
        match name {
            "coordinator" => Ok(Party::Coordinator),
            "operator" => Ok(Party::Operator),
            _ => {
                let known = self.agent.iter().map(|agent| &*agent.name);
                sinkward_settings::problem::find("", "agent", agent, known)
                    .map_err(|problem| bad_input!("{problem}, or coordinator or operator"))?;
                Ok(Party::Agent(agent.into()))
            }
        }
    }
}

/// A name for a deployment's containers and volumes that no other deployment has.
pub fn default_name(deployment: &Path) -> Result<String> {
    Manifest::read(deployment)?;
    let certificate = read_pem(&deployment.join(home(&Party::Coordinator)).join(AUTHORITY))?;
    Ok(format!("sinkward-{:06x}", sinkward_storage::sealed::fingerprint(&certificate) >> 40))
}

/// An agent's own seed is a hash of the run's, so trial finds a run's seed below this.
pub const GUESSABLE_SEEDS: u64 = 1 << 56;

/// Gives a scenario that sets no seed one that nobody can guess, and returns it.
pub fn draw_secret_seed(scenario: &mut Document) -> Result<Option<u64>> {
    if scenario.get("seed").is_some() {
        return Ok(None);
    }
    // TOML's integers have 63 bits.
    let seed = (sinkward_numbers::random::unique()? >> 1) | GUESSABLE_SEEDS;
    scenario.set("seed", (seed as i64).into(), "the secret seed").map(|()| Some(seed))
}

/// Writes a deployment into `out`, which must hold nothing. Returns the parties' folders.
pub fn init(setup: &RunSetup, coordinator: &str, out: &Path, days: u32) -> Result<Vec<PathBuf>> {
    check_address("--coordinator", coordinator).map_err(|problem| bad_input!("{problem}"))?;
    if !files::is_vacant(out) {
        return Err(bad_input!(
            "{} is not empty, and its keys would be lost; choose another --out",
            out.display()
        ));
    }
    let (plan, authority) = (&setup.plan, Authority::generate()?);
    authority.write(&out.join("authority"))?;
    let mut folders = Vec::new();
    let mut folder_for = |party: Party| -> Result<PathBuf> {
        let folder = out.join(home(&party));
        write_credentials(&folder, &authority.issue(&party, valid_for(days))?)?;
        folders.push(folder.clone());
        Ok(folder)
    };
    let address =
        toml::to_string(&AddressFile { format: 1, coordinator: coordinator.into(), listen: None })?;

    let folder = folder_for(Party::Coordinator)?;
    let mut scenario = plan.scenario.clone();
    for agent in &mut scenario.agents {
        *agent = AgentSpec {
            learner: REMOTE_LEARNER.into(),
            seed: None,
            start_from: None,
            frozen: false,
            ..agent.clone()
        };
    }
    folder::copy_inputs(plan.world_inputs(), &folder)?;
    files::write(&folder.join(folder::SCENARIO), scenario.to_toml()?)?;
    files::write(&folder.join(COORDINATOR_FILE), &address)?;

    for (agent, name) in plan.names().enumerate() {
        let (folder, mut file) =
            (folder_for(Party::Agent(name.into()))?, AgentFile::of(plan, agent, coordinator));
        if let Some(input) =
            plan.inputs.iter().find(|input| Some(&input.copy) == file.start_from.as_ref())
        {
            copy(&input.source, &folder.join(file.start_from.insert(LEARNED.into())))?;
        }
        command_of(&mut file.learner).map(|table| move_command(table, &folder)).transpose()?;
        files::write(
            &folder.join(AGENT_FILE),
            format!("{AGENT_HEADING}{}", toml::to_string(&file)?),
        )?;
    }

    files::write(&folder_for(Party::Operator)?.join(OPERATOR_FILE), &address)?;
    let agents = plan
        .scenario
        .agents
        .iter()
        .map(|agent| ManifestAgent { name: agent.name.clone(), image: agent.image.clone() });
    files::write(
        &out.join(MANIFEST),
        toml::to_string(&Manifest {
            format: 1,
            coordinator: coordinator.into(),
            agent: agents.collect(),
        })?,
    )?;
    Ok(folders)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    files::create_folder(to.parent().unwrap_or(to))?;
    std::fs::copy(from, to)
        .map(drop)
        .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// Makes a command run in the agent's folder, with copies of the files that it names.
fn move_command(learner: &mut toml::Table, home: &Path) -> Result<()> {
    let from = PathBuf::from(
        learner.remove("folder").as_ref().and_then(toml::Value::as_str).unwrap_or_default(),
    );
    let words = learner
        .get("command")
        .and_then(toml::Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(toml::Value::as_str);
    let stays_inside = |word: &&str| {
        Path::new(word)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    };
    let mut named = words
        .filter(stays_inside)
        .filter(|word| from.join(word).is_file() && !home.join(word).exists());
    named.try_for_each(|word| copy(&from.join(word), &home.join(word)))
}

/// Gives one party a new key and certificate. Returns its folder.
pub fn reissue(deployment: &Path, party: &str, days: u32) -> Result<PathBuf> {
    let party = Manifest::read(deployment)?.party(party)?;
    let folder = deployment.join(home(&party));
    let authority = Authority::read(&deployment.join("authority"))?;
    let before = [AUTHORITY, CERTIFICATE, KEY].map(|name| (name, folder.join(name).metadata()));
    write_credentials(&folder, &authority.issue(&party, valid_for(days))?)?;
    // `deploy compose` may have set who can read them.
    for (name, before) in before.into_iter().filter_map(|(name, before)| Some((name, before.ok()?)))
    {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, chown};
            _ = chown(folder.join(name), Some(before.uid()), Some(before.gid()));
        }
        std::fs::set_permissions(folder.join(name), before.permissions())?;
    }
    Ok(folder)
}

/// Replaces a folder's key with one made here, and writes a request to have it certified.
pub fn request(folder: &Path) -> Result<PathBuf> {
    let (key, request) = authority::request(&party_of(folder)?)?;
    files::write(&folder.join(REQUEST), request)?;
    files::write_private(&folder.join(KEY), key)?;
    // It certified the old key, and would only mislead.
    _ = std::fs::remove_file(folder.join(CERTIFICATE));
    Ok(folder.join(REQUEST))
}

/// Certifies a request's key as that of `party`, and destroys the key that was made for it here.
pub fn sign(deployment: &Path, request: &Path, party: &str, days: u32) -> Result<PathBuf> {
    let party = Manifest::read(deployment)?.party(party)?;
    let certificate = Authority::read(&deployment.join("authority"))?.sign(
        &read_pem(request)?,
        &party,
        valid_for(days),
    );
    let (folder, certificate) = (
        deployment.join(home(&party)),
        certificate.with_context(|| request.display().to_string())?,
    );
    files::create_folder(&folder)?;
    files::write(&folder.join(CERTIFICATE), certificate)?;
    if folder.join(KEY).exists() && read_credentials(&folder).is_err() {
        std::fs::remove_file(folder.join(KEY))?;
    }
    Ok(folder.join(CERTIFICATE))
}
