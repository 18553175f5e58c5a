//! Generated files against the real thing: a Kubernetes API server and a one-node Slurm.

use crate::harness::*;
use crate::sweeps::{STUDY, assert_same_as_plain};
use std::net::TcpListener;

fn free_tcp_ports<const N: usize>() -> [u16; N] {
    [(); N]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|held| held.local_addr().unwrap().port())
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
fn an_api_server_accepts_the_manifests_under_the_restricted_policy() {
    let sandbox = Sandbox::with(&PAIR.replace("name = 'b'", "name = 'B: $x', image = 'mine:1'"));
    sandbox.run("sinkward deploy init scenario.toml --out site");
    sandbox.write("site/agents/a/weights.bin", vec![7; 1000 << 10]);
    let hint = sandbox.run("sinkward deploy kubernetes site --name trial");
    let apply = hint.lines().find_map(|line| line.trim().strip_prefix("kubectl ")).unwrap();

    let [client, peer, port] = free_tcp_ports();
    let [client, peer] = [client, peer].map(|port| format!("http://127.0.0.1:{port}"));
    let _etcd = sandbox.start(&format!(
        "etcd --listen-client-urls {client} --advertise-client-urls {client} --listen-peer-urls {peer}"
    ));
    sandbox.write("tokens.csv", "secret,admin,1,system:masters\n");
    sandbox.run("openssl genrsa -out accounts.pem 2048");
    let _server = sandbox.start(&format!(
        "kube-apiserver --etcd-servers {client} --bind-address 127.0.0.1 --secure-port {port} \
         --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certificates \
         --token-auth-file tokens.csv --service-cluster-ip-range 10.96.0.0/24 \
         --service-account-issuer test --service-account-key-file accounts.pem \
         --service-account-signing-key-file accounts.pem"
    ));
    let kubectl = format!(
        "kubectl --server https://127.0.0.1:{port} --token secret --cache-dir cache \
         --certificate-authority certificates/apiserver.crt --warnings-as-errors"
    );
    let policy = "pod-security.kubernetes.io/warn=restricted";
    wait_until("the API server", || {
        sandbox.attempt(&format!("{kubectl} label namespace default {policy}")).is_some()
    });
    sandbox.run(&format!("{kubectl} {apply} --validate=strict"));

    let jobs = sandbox.json(&format!("{kubectl} get jobs -o json"));
    let jobs = jobs["items"].as_array().unwrap();
    let folders = ["agents/a", "agents/B: $x", "coordinator"];
    assert_eq!(jobs.len(), folders.len());
    for (job, folder) in jobs.iter().zip(folders) {
        let (name, pod) =
            (job["metadata"]["name"].as_str().unwrap(), &job["spec"]["template"]["spec"]);
        assert_eq!(pod["volumes"][0]["secret"]["secretName"], name);
        assert_eq!(pod["containers"][0]["image"] == "mine:1", folder.contains('B'));
        let template = r#"'{{index .data "key.pem" | base64decode}}'"#;
        let key = sandbox.run(&format!("{kubectl} get secret {name} --template {template}"));
        assert_eq!(key, sandbox.read(&format!("site/{folder}/key.pem")));
    }
}

#[test]
#[ignore = "needs root, Slurm and munge"]
fn slurm_plays_the_shards_and_merges_them() {
    let sandbox = Sandbox::with(STUDY);
    let (home, [controller, node]) = (sandbox.path("").display().to_string(), free_tcp_ports());
    let host = sandbox.run("hostname -s").trim().to_owned();
    sandbox.write(
        "slurm.conf",
        format!(
            "ClusterName=test\nSlurmctldHost={host}(127.0.0.1)\nSlurmctldPort={controller}\nSlurmdPort={node}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nAuthInfo=socket={home}munge.socket
SlurmUser=root\nStateSaveLocation={home}state\nSlurmdSpoolDir={home}spool
SlurmctldPidFile={home}controller.pid\nSlurmdPidFile={home}node.pid
ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nMpiDefault=none\nSelectType=select/cons_tres
SlurmdParameters=config_overrides\nSchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName={host} NodeAddr=127.0.0.1 CPUs=2\nPartitionName=all Nodes=ALL Default=YES\n"
        ),
    );
    sandbox.run("mkdir state spool");
    sandbox.run("mungekey --create --keyfile munge.key");
    let files =
        ["key", "pid", "seed"].map(|kind| format!("--{kind}-file {home}munge.{kind}")).join(" ");
    let _munge =
        sandbox.start(&format!("munged --foreground --force --socket {home}munge.socket {files}"));
    wait_until("munge", || sandbox.path("munge.socket").exists());
    let slurm = format!("env SLURM_CONF={home}slurm.conf");
    let _daemons =
        ["slurmctld", "slurmd"].map(|daemon| sandbox.start(&format!("{slurm} {daemon} -D")));
    wait_until("the node", || {
        sandbox.attempt(&format!("{slurm} sinfo")).is_some_and(|nodes| nodes.contains("idle"))
    });

    let out = "my $weep %a";
    sandbox.run(&format!("sinkward sweep scenario.toml --slurm 3 --out '{out}'"));
    sandbox.run(&format!("{slurm} sh '{out}/sweep.slurm'"));
    wait_until("the jobs", || sandbox.run(&format!("{slurm} squeue --noheader")).is_empty());
    assert_same_as_plain(&sandbox, out);
}
