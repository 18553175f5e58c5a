//! Parties that run from their own folders.

use crate::harness::*;
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_folder_holds_only_its_own_secrets() {
    let sandbox = Sandbox::with(&format!("seed = 987654321{PAIR}"));
    sandbox.deploy();
    let parties = ["coordinator", "operator", "agents/a", "agents/b", "authority"];
    for party in parties {
        let key = format!("site/{party}/key.pem");
        assert_eq!(sandbox.path(&key).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let line = sandbox.read(&key).lines().nth(1).unwrap().to_owned();
        assert_eq!(sandbox.run(&format!("grep -rlF '{line}' site")).trim(), key);
    }
    let settings = ["agent.toml", "authority.pem", "certificate.pem", "key.pem"];
    assert_eq!(sandbox.names_in("site/agents/a"), settings);
    sandbox.fails("grep -rE '987654321|sensors' site/agents site/operator", 1);
    sandbox.fails("grep -r pareto-q site/coordinator", 1);
}

#[test]
fn parties_start_in_any_order_say_for_whom_they_wait_and_log_json() {
    let sandbox = Sandbox::with(PAIR);
    sandbox.deploy();
    sandbox.run("mv site/agents/a elsewhere");
    let a = sandbox.start("sinkward agent elsewhere --set listen=127.0.0.1:0 --log-format json");
    a.wait_to_log("waiting for the coordinator");
    let coordinator = sandbox.coordinator("--log-format json");
    coordinator.wait_to_log("waiting for agent b to join");
    sandbox.agent("b").succeeds();
    for (party, agent) in [(a, Some("a")), (coordinator, None)] {
        for line in party.fails(0).lines() {
            let line: serde_json::Value = serde_json::from_str(line).unwrap();
            assert!(["time", "run", "round", "message"].iter().all(|&key| line.get(key).is_some()));
            assert_eq!(line["agent"].as_str(), agent, "{line}");
        }
    }
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
    let own = sandbox
        .rows(&format!("elsewhere/runs/{}/results.csv", sandbox.names_in("elsewhere/runs")[0]));
    assert_eq!(own[0]["utility"], sandbox.rows("run/results.csv")[0]["utility"]);
}

#[test]
fn an_owner_changes_its_learner_and_makes_its_own_key() {
    let sandbox = Sandbox::with(PAIR);
    sandbox.deploy();
    sandbox.run("cp -r site/agents/a own");
    sandbox.edit("own/agent.toml", "\"pareto-q\"", "\"lewis\"");
    sandbox.run("sinkward deploy request own");
    sandbox.run("sinkward deploy sign site a own/request.pem");
    assert!(!sandbox.path("site/agents/a/key.pem").exists());
    sandbox.run("cp site/agents/a/certificate.pem own");
    let key = sandbox.read("site/agents/b/key.pem");
    sandbox.run("sinkward deploy reissue site b");
    assert_ne!(sandbox.read("site/agents/b/key.pem"), key);

    let a = sandbox.start("sinkward agent own --set listen=127.0.0.1:0");
    [a, sandbox.agent("b"), sandbox.coordinator("")].into_iter().for_each(Running::finish);
    sandbox.run("sinkward run scenario.toml --in-process --set agent.a.learner=lewis --out plain");
    assert_eq!(sandbox.digest("run"), sandbox.digest("plain"));
}

#[test]
fn a_link_comes_up_if_either_agent_can_reach_the_other_and_else_a_vpn_is_advised() {
    let sandbox = Sandbox::with(PAIR);
    let address = sandbox.deploy().replace("127.0.0.1", "localhost");
    // It takes packets and never answers, as a firewall would.
    let wall = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let agent = |name: &str, port: u16, advertised: &str| {
        let settings = format!("--set listen=127.0.0.1:{port} --set advertise={advertised}");
        sandbox.start(&format!(
            "sinkward agent site/agents/{name} --set coordinator={address} {settings}"
        ))
    };
    let walled = wall.local_addr().unwrap().to_string();
    let (coordinator, a, b) =
        (sandbox.coordinator(""), agent("a", 0, &walled), agent("b", 0, &walled));
    coordinator.wait_to_log("VPN");
    drop(a);
    let port = free_port();
    [agent("a", port, &format!("localhost:{port}")), b, coordinator]
        .into_iter()
        .for_each(Running::finish);
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
}

#[test]
fn doctor_passes_a_sound_folder_and_names_what_is_wrong_with_others() {
    let sandbox = Sandbox::with(PAIR);
    let address = sandbox.deploy();
    sandbox
        .run(&format!("sinkward deploy init scenario.toml --coordinator {address} --out foreign"));
    assert_has(&sandbox.run("sinkward doctor site/coordinator"), "its port is free");
    let (coordinator, _b) = (sandbox.coordinator(""), sandbox.agent("b"));
    coordinator.wait_to_log("agent b joined");
    let report = sandbox.run("sinkward doctor site/agents/a");
    assert_has_all(&report, &["ok      clock", "ok      protocol", "ok      agent b"]);

    let wall = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let cases = [
        ("foreign/agents/a".into(), "another deployment"),
        (format!("site/agents/a --set coordinator={}", wall.local_addr().unwrap()), "blocks UDP"),
        // A name with an empty label, which no resolver sends anywhere.
        ("site/agents/a --set coordinator=no..name:7400".into(), "FAILED  name lookup"),
    ];
    for (arguments, cause) in cases {
        let mut doctor = sandbox.start(&format!("sinkward doctor {arguments}"));
        assert_eq!(doctor.exit_code(), Some(1));
        assert_has(&doctor.output(), cause);
    }
}

#[test]
fn a_scenario_without_a_seed_is_deployed_with_a_secret_one() {
    let sandbox = Sandbox::with(PAIR);
    let init =
        format!("sinkward deploy init scenario.toml --coordinator 127.0.0.1:{}", free_port());
    let printed = sandbox.run(&format!("{init} --set games=2 --out site"));
    sandbox.run(&format!("{init} --set games=2 --out other"));
    assert_ne!(sandbox.read("site/agents/a/agent.toml"), sandbox.read("other/agents/a/agent.toml"));

    let again = printed.split_once("the same run here: ").unwrap().1.lines().next().unwrap();
    let seed = again.rsplit('=').next().unwrap();
    assert!(seed.len() >= 17);
    sandbox.fails(&format!("grep -r {seed} site/agents site/operator"), 1);
    sandbox.run(&format!("{again} --out local"));
    [sandbox.agent("a"), sandbox.agent("b"), sandbox.coordinator("")]
        .into_iter()
        .for_each(Running::finish);
    assert_eq!(sandbox.digest("run"), sandbox.digest("local"));

    let log = sandbox.fails(&format!("{init} --set seed=20270104 --out set"), 0);
    assert_eq!((log.lines().count(), log.contains("can be guessed")), (1, true));
    assert_has(&sandbox.read("set/coordinator/scenario.toml"), "seed = 20270104");
    sandbox.fails(&format!("grep -rE '^seed' {ROOT}/examples --include=*.toml"), 1);
}

#[test]
fn parties_of_a_loopback_deployment_listen_on_loopback_alone() {
    for host in ["127.0.0.1", "localhost"] {
        let (sandbox, port) = (Sandbox::with(PAIR), free_port());
        sandbox.run(&format!(
            "sinkward deploy init scenario.toml --coordinator {host}:{port} --out site"
        ));
        let parties = [sandbox.coordinator(""), sandbox.agent("a")];
        parties[0].wait_to_log("agent a joined");
        assert_has(&parties[0].log(), &format!("listening on UDP 127.0.0.1:{port}"));
        assert_has(&parties[1].log(), "listening for peers on UDP 127.0.0.1:");
    }
}
