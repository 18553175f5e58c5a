//! A Compose project for a deployment.

use crate::containers::{ContainerOptions, HOME, STATE, USER, containers};
use anyhow::Result;
use serde_json::{Map, Value, json};
use sinkward_protocol::Party;
use sinkward_setup::home;
use sinkward_storage::files;
use std::path::{Path, PathBuf};

/// How often a container that fails is restarted, so that a lasting fault ends.
const RESTARTS: u32 = 20;

/// Writes compose.yaml into the deployment, and returns its path.
pub fn write_compose(deployment: &Path, options: &ContainerOptions) -> Result<PathBuf> {
    let (port, containers) = containers(deployment, options, "coordinator")?;
    keep_others_out(deployment)?;
    let service = |folder: &Path, image: &str| -> Result<Value> {
        Ok(json!({
            "image": literal(image),
            "entrypoint": ["sinkward"],
            "user": user_for(&deployment.join(folder))?,
                "group_add": ["0"],
            "read_only": true,
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges:true"],
            "volumes": [{ "type": "bind", "source": literal(&format!("./{}", folder.display())), "target": HOME, "read_only": true }],
        }))
    };
    let (mut services, mut volumes) = (Map::new(), Map::new());
    for container in containers {
        let mut entry = service(&container.folder, &container.image)?;
        entry["command"] = json!(container.arguments);
        entry["restart"] = json!(format!("on-failure:{RESTARTS}"));
        entry["volumes"] = json!([entry["volumes"][0], { "type": "volume", "source": container.name, "target": STATE }]);
        volumes.insert(container.name.clone(), json!({}));
        services.insert(container.name, entry);
    }
    let mut operator = service(&home(&Party::Operator), &options.image)?;
    operator["profiles"] = json!(["operator"]);
    operator["environment"] = json!({ "SINKWARD_COORDINATOR": format!("coordinator:{port}") });
    services.insert("operator".into(), operator);

    // Compose 1 refuses a `name` key, and both versions read this.
    let project = format!("COMPOSE_PROJECT_NAME={}\n", options.name);
    let yaml = serde_saphyr::to_string(&json!({ "services": services, "volumes": volumes }))?;
    let path = deployment.join("compose.yaml");
    for (path, text) in [(&deployment.join(".env"), project), (&path, yaml)] {
        files::set_aside(path, &text)?;
        files::write(path, text)?;
    }
    Ok(path)
}

/// Compose would take `$` for the start of a variable.
fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

/// The keys become readable by their owner's group, so the folder around them is closed to it.
#[cfg(unix)]
fn keep_others_out(deployment: &Path) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    Ok(std::fs::set_permissions(deployment, PermissionsExt::from_mode(0o700))?)
}

/// Makes a party's folder readable by its container, and returns the container's user.
///
/// That is the folder's owner, and a folder of root's is first handed to the image's user. Rootless
/// Docker shows the owner's files as root's instead, so there the container reads them as a member
/// of group 0.
#[cfg(unix)]
fn user_for(folder: &Path) -> Result<String> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let key = folder.join(crate::credentials::KEY).metadata()?;
    let (user, group) = if key.uid() == 0 { (USER, USER) } else { (key.uid(), key.gid()) };
    for file in crate::containers::files_in(folder)? {
        for path in file.ancestors().map(|path| folder.join(path)) {
            if key.uid() == 0 {
                chown(&path, Some(user), Some(group))?;
            }
            let mode = path.metadata()?.mode();
            std::fs::set_permissions(&path, PermissionsExt::from_mode(mode | (mode & 0o500) >> 3))?;
        }
    }
    Ok(format!("{user}:{group}"))
}

#[cfg(not(unix))]
fn keep_others_out(_: &Path) -> Result<()> {
    Ok(())
}

#[cfg(not(unix))]
fn user_for(_: &Path) -> Result<String> {
    Ok(format!("{USER}:{USER}"))
}
