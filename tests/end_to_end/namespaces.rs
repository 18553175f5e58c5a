//! Three hosts as network namespaces on one bridge, with nftables for a bad network.

use crate::harness::*;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// The coordinator's host is 1, and the agents' are 2 and 3. The bridge has a namespace of its own.
struct Hosts<'a> {
    sandbox: &'a Sandbox,
    prefix: String,
    _removals: Vec<Undo<'a>>,
}

impl<'a> Hosts<'a> {
    fn new(sandbox: &'a Sandbox, coordinator: &str) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let prefix =
            format!("sinkward-{}-{}-", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let mut _removals = Vec::new();
        for host in 0..4 {
            sandbox.run(&format!("ip netns add {prefix}{host}"));
            _removals.push(Undo(sandbox, format!("ip netns delete {prefix}{host}")));
        }
        let ip =
            |host: usize, command: &str| sandbox.run(&format!("ip -n {prefix}{host} {command}"));
        ip(0, "link add name hub up type bridge");
        for host in 1..4 {
            ip(
                0,
                &format!(
                    "link add name port{host} up master hub type veth peer name eth0 netns {prefix}{host}"
                ),
            );
            ip(host, &format!("address add 10.0.0.{host}/24 dev eth0"));
            ip(host, &format!("address add fd00::{host}/64 dev eth0 nodad"));
            ip(host, "link set eth0 up");
        }
        sandbox.run(&format!(
            "sinkward deploy init scenario.toml --coordinator {coordinator} --set seed=1 --out site"
        ));
        Self { sandbox, prefix, _removals }
    }

    fn start(&self, host: usize, line: &str) -> Running {
        self.sandbox.start(&format!("ip netns exec {}{host} {line}", self.prefix))
    }

    fn start_parties(&self, flags: &str) -> [Running; 3] {
        [
            self.start(1, &format!("sinkward coordinator site/coordinator --out run {flags}")),
            self.start(2, "sinkward agent site/agents/a"),
            self.start(3, "sinkward agent site/agents/b --set listen=7401"),
        ]
    }

    /// Has a host drop the incoming packets that match.
    fn drop_packets(&self, host: usize, matching: &str) {
        let chain =
            format!("chain in {{ type filter hook input priority 0; {matching} counter drop; }};");
        self.start(host, &format!("nft 'table inet faults {{ {chain} }}'")).succeeds();
    }

    /// Ends a host's dropping, which must have dropped something.
    fn heal(&self, host: usize) {
        assert!(!self.start(host, "nft list ruleset").succeeds().contains("packets 0 "));
        self.start(host, "nft delete table inet faults").succeeds();
    }

    /// Cuts two hosts off from each other for ten seconds.
    fn partition(&self, one: usize, other: usize) {
        self.drop_packets(one, &format!("ip saddr 10.0.0.{other}"));
        self.drop_packets(other, &format!("ip saddr 10.0.0.{one}"));
        std::thread::sleep(Duration::from_secs(10));
        [one, other].into_iter().for_each(|host| self.heal(host));
    }
}

#[test]
#[ignore = "needs network namespaces: root, iproute2 and nftables"]
fn losing_a_fifth_of_all_packets_leaves_the_digest_unchanged() {
    let sandbox = Sandbox::with(&PAIR.replace("max_rounds = 200", "max_rounds = 40"));
    let hosts = Hosts::new(&sandbox, "[fd00::1]:7400");
    (1..4).for_each(|host| hosts.drop_packets(host, "meta l4proto udp numgen random mod 5 0"));
    let [coordinator, ..] = &mut hosts.start_parties("");
    assert_eq!(coordinator.exit_code(), Some(0));
    (1..4).for_each(|host| hosts.heal(host));
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
}

#[test]
#[ignore = "needs network namespaces: root, iproute2 and nftables"]
fn partitions_a_kill_and_a_new_address_leave_the_digest_unchanged() {
    let sandbox = Sandbox::with(PAIR);
    let hosts = Hosts::new(&sandbox, "10.0.0.1:7400");
    let [coordinator, a, b] = hosts.start_parties("--pace 100");
    sandbox.wait_for_round("run", 50);
    hosts.partition(1, 2);
    assert_has(&coordinator.log(), "lost agent a");
    sandbox.wait_for_round("run", 250);
    hosts.partition(2, 3);
    assert_has(&coordinator.log(), "lost its link to");
    sandbox.wait_for_round("run", 450);
    drop(b);
    hosts.start(3, "ip address delete 10.0.0.3/24 dev eth0").succeeds();
    hosts.start(3, "ip address add 10.0.0.33/24 dev eth0").succeeds();
    let b = hosts.start(3, "sinkward agent site/agents/b");
    coordinator.wait_to_log("agent b joined from 10.0.0.33");
    [coordinator, a, b].into_iter().for_each(Running::finish);
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
}

#[test]
#[ignore = "needs network namespaces: root, iproute2 and nftables"]
fn carry_on_plays_through_partitions_and_replay_confirms_it() {
    let scenario = PAIR.replace("episodes = 5", "episodes = 12");
    let sandbox = Sandbox::with(&format!("recovery.on_absence = 'carry-on'{scenario}"));
    let hosts = Hosts::new(&sandbox, "10.0.0.1:7400");
    let parties = hosts.start_parties("--pace 70");
    for (one, other) in [(1, 2), (2, 3)] {
        sandbox.wait_for_round("run", sandbox.round("run") + 200);
        let before = sandbox.round("run");
        hosts.partition(one, other);
        assert!(sandbox.round("run") > before + 50);
    }
    parties.into_iter().for_each(Running::finish);
    assert_ne!(sandbox.digest("run"), sandbox.plain_digest());
    sandbox.run("sinkward replay run");
}
