//! Kubernetes manifests for a deployment: for each party a Secret, a volume claim and a Job.

use crate::containers::{Container, ContainerOptions, HOME, STATE, USER, containers, files_in};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use sinkward_protocol::Party;
use sinkward_settings::bad_input;
use sinkward_storage::files;
use std::path::{Path, PathBuf};

/// Kubernetes' own limit on a Secret.
const MAX_SECRET_BYTES: u64 = 1 << 20;
const RESTARTS: u32 = 20;

/// Writes kubernetes.yaml into the deployment, and returns its path. It holds every party's key.
pub fn write_kubernetes(deployment: &Path, options: &ContainerOptions) -> Result<PathBuf> {
    let host = format!("{}-coordinator", options.name);
    let (port, containers) = containers(deployment, options, &host)?;
    let mut objects = Vec::new();
    for container in &containers {
        let name = format!("{}-{}", options.name, container.name);
        let labels = json!({
            "app.kubernetes.io/name": "sinkward",
            "app.kubernetes.io/instance": options.name,
            "app.kubernetes.io/component": container.name,
        });
        let metadata = json!({ "name": name, "labels": labels });
        let object = |version: &str, kind: &str, key: &str, body: Value| json!({ "apiVersion": version, "kind": kind, "metadata": metadata, key: body });
        let (data, items) = secret(&deployment.join(&container.folder))?;
        objects.push(object("v1", "Secret", "data", data));
        let size = json!({ "requests": { "storage": "1Gi" } });
        let claim = json!({ "accessModes": ["ReadWriteOnce"], "resources": size });
        objects.push(object("v1", "PersistentVolumeClaim", "spec", claim));
        let template =
            json!({ "metadata": { "labels": labels }, "spec": pod(container, &name, items) });
        objects.push(object("batch/v1", "Job", "spec", json!({ "backoffLimit": RESTARTS, "podReplacementPolicy": "Failed", "template": template })));
        if container.party == Party::Coordinator {
            // Headless, so that the coordinator sees each agent's own address and can pass it on.
            let ports = json!([{ "name": "quic", "protocol": "UDP", "port": port }]);
            objects.push(object("v1", "Service", "spec", json!({ "clusterIP": "None", "publishNotReadyAddresses": true, "selector": labels, "ports": ports })));
        }
    }
    let path = deployment.join("kubernetes.yaml");
    let yaml =
        objects.iter().map(serde_saphyr::to_string).collect::<Result<Vec<_>, _>>()?.join("---\n");
    files::set_aside(&path, &yaml)?;
    files::write_private(&path, yaml).map(|()| path)
}

/// A folder's files as a Secret's data, and the paths that they are mounted at.
fn secret(folder: &Path) -> Result<(Value, Value)> {
    let (mut data, mut items, mut size) = (Map::new(), Vec::new(), 0);
    for (index, file) in files_in(folder)?.iter().enumerate() {
        let metadata = folder.join(file).metadata()?;
        size += metadata.len();
        if size > MAX_SECRET_BYTES {
            return Err(bad_input!(
                "{} is past the limit of 1 MiB for a Kubernetes Secret; use smaller inputs, or Compose or plain hosts",
                folder.display()
            ));
        }
        let path = file.to_string_lossy();
        let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
        let key = if is_plain { path.to_string() } else { format!("file_{index}") };
        data.insert(key.clone(), BASE64_STANDARD.encode(std::fs::read(folder.join(file))?).into());
        items.push(json!({ "key": key, "path": path, "mode": if is_executable(&metadata) { 0o550 } else { 0o440 } }));
    }
    Ok((data.into(), items.into()))
}

fn is_executable(file: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(file) & 0o100 != 0;
    #[cfg(not(unix))]
    false
}

fn pod(container: &Container, name: &str, items: Value) -> Value {
    json!({
        "restartPolicy": "OnFailure",
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "securityContext": { "runAsNonRoot": true, "runAsUser": USER, "runAsGroup": USER, "fsGroup": USER, "seccompProfile": { "type": "RuntimeDefault" } },
        "containers": [{
            "name": "sinkward",
            "image": container.image,
            "imagePullPolicy": "IfNotPresent",
            "command": ["sinkward"],
            "args": container.arguments,
            "securityContext": { "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false, "capabilities": { "drop": ["ALL"] } },
            "volumeMounts": [{ "name": "party", "mountPath": HOME, "readOnly": true }, { "name": "state", "mountPath": STATE }],
        }],
        "volumes": [
            { "name": "party", "secret": { "secretName": name, "items": items } },
            { "name": "state", "persistentVolumeClaim": { "claimName": name } },
        ],
    })
}
