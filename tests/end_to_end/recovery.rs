//! Real failures: killed and frozen processes, damaged files and full disks.

use crate::harness::*;
use sinkward::Stream;
use std::time::{Duration, Instant};

/// As in `PAIR`.
const CHECKPOINT_ROUNDS: u64 = 40;

fn start_party(sandbox: &Sandbox, party: usize) -> Running {
    match party {
        0 => sandbox.coordinator(SLOWLY),
        _ => sandbox.agent(["a", "b"][party - 1]),
    }
}

fn start_all(sandbox: &Sandbox) -> [Running; 3] {
    sandbox.deploy();
    [0, 1, 2].map(|party| start_party(sandbox, party))
}

/// Checks that the run ends as an undisturbed one does. Returns the rounds that it did again.
fn finish(sandbox: &Sandbox, parties: [Running; 3]) -> u64 {
    parties.into_iter().for_each(Running::finish);
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
    for file in ["results.csv", "curve.csv", "trace.csv"] {
        assert!(sandbox.bytes(&format!("run/{file}")) == sandbox.bytes(&format!("plain/{file}")));
    }
    let own = format!("site/agents/a/runs/{}", sandbox.names_in("site/agents/a/runs")[0]);
    for file in ["results.csv", "decisions.jsonl"] {
        assert!(
            sandbox.bytes(&format!("{own}/{file}"))
                == sandbox.bytes(&format!("plain/agents/a/{file}"))
        );
    }
    sandbox.run("sinkward replay run");
    let summary = sandbox.summary("run");
    let interruptions = summary["interruptions"].as_array().unwrap();
    let redone = interruptions.iter().map(|each| each["rounds_redone"].as_u64().unwrap());
    let most = redone.max().expect("the failure is not reported");
    assert!(most <= 2 * CHECKPOINT_ROUNDS, "{summary}");
    most
}

/// Kills an agent, the coordinator or all at a seeded moment, and starts them again.
fn kill_trial(trial: u64) -> u64 {
    let (sandbox, mut random) = (Sandbox::with(PAIR), Stream::new(trial, "kill", 0));
    let mut parties = start_all(&sandbox).map(Some);
    sandbox.wait_for_round("run", 1 + random.below(600) as u64);
    // Progress is noted on a tick, and the kill should fall anywhere between two.
    std::thread::sleep(Duration::from_micros(random.below(50_000) as u64));
    let victims = &[vec![1 + random.below(2)], vec![0], vec![0, 1, 2]][trial as usize % 3];
    victims.iter().for_each(|&party| signal(parties[party].as_ref().unwrap().id(), libc::SIGKILL));
    victims.iter().for_each(|&party| parties[party] = None);
    victims.iter().for_each(|&party| parties[party] = Some(start_party(&sandbox, party)));
    finish(&sandbox, parties.map(Option::unwrap))
}

/// Freezes one party until another has named it as lost. Returns how long that took.
fn freeze_trial(victim: usize) -> Duration {
    let sandbox = Sandbox::with(PAIR);
    let parties = start_all(&sandbox);
    sandbox.wait_for_round("run", 100);
    signal(parties[victim].id(), libc::SIGSTOP);
    let frozen = Instant::now();
    match victim {
        0 => parties[1].wait_to_log("lost the coordinator"),
        _ => parties[0].wait_to_log(["lost agent a", "lost agent b"][victim - 1]),
    }
    let took = frozen.elapsed();
    signal(parties[victim].id(), libc::SIGCONT);
    finish(&sandbox, parties);
    took
}

fn side_by_side<T: Send>(count: u64, trial: impl Fn(u64) -> T + Sync) -> Vec<T> {
    let trial = &trial;
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || trial(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn killed_parties_restart_and_end_in_the_undisturbed_digest() {
    side_by_side(3, kill_trial);
}

#[test]
fn frozen_parties_are_named_and_end_in_the_undisturbed_digest() {
    side_by_side(2, |victim| freeze_trial(victim as usize));
}

#[test]
#[ignore = "a soak of some minutes"]
fn soak_kills_and_freezes() {
    let batches =
        (0..20).flat_map(|batch| side_by_side(10, |index| kill_trial(10 * batch + index)));
    println!("200 kills: at most {:?} rounds were done again", batches.max());
    let waits = side_by_side(9, |index| freeze_trial(index as usize % 3));
    println!("9 freezes: the party was named within {:?}", waits.iter().max());
}

/// Leaves a run of scenario.toml in `run`, stopped by a signal.
fn stop_a_run(sandbox: &Sandbox, flags: &str, how: libc::c_int) {
    let run = sandbox.start(&format!("sinkward run scenario.toml --out run {SLOWLY} {flags}"));
    sandbox.wait_for_round("run", 100);
    signal(run.id(), how);
    assert_has(&run.fails(1), "sinkward resume run");
    assert_eq!(sandbox.summary("run")["complete"], false);
}

#[test]
fn a_stopped_run_loses_no_round_and_resumes_on_either_transport() {
    for (how, before, after) in
        [(libc::SIGINT, "", "--in-process"), (libc::SIGTERM, "--in-process", "")]
    {
        let sandbox = Sandbox::with(PAIR);
        stop_a_run(&sandbox, before, how);
        sandbox.run(&format!("sinkward resume run {after}"));
        assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
        assert_eq!(sandbox.summary("run")["rounds_redone"], 0);
    }
}

#[test]
fn damaged_or_foreign_files_are_refused_and_damage_nothing() {
    let [sandbox, other] = [PAIR; 2].map(Sandbox::with);
    [&sandbox, &other].into_iter().for_each(|each| stop_a_run(each, "", libc::SIGTERM));
    let latest = |sandbox: &Sandbox| {
        let names = sandbox.names_in("run/agents/a").into_iter();
        let ids = names.filter_map(|name| name.strip_prefix("checkpoint-")?.parse::<u64>().ok());
        format!("run/agents/a/checkpoint-{}", ids.max().unwrap())
    };
    let (agents, ours) = (latest(&sandbox), "run/checkpoint");
    let changed = sandbox.read("run/scenario.toml").replace("seed = 1", "seed = 2");
    let cases = [
        (ours, sandbox.bytes(ours)[..200].to_vec(), "truncated"),
        (ours, other.bytes(ours), "another run"),
        (ours, sandbox.bytes(&agents), "not a Sinkward"),
        (&agents, sandbox.bytes(&agents)[..200].to_vec(), "truncated"),
        (&agents, other.bytes(&latest(&other)), "another run"),
        ("run/scenario.toml", changed.into(), "has changed"),
    ];
    for (file, bytes, cause) in cases {
        let whole = sandbox.bytes(file);
        sandbox.write(file, bytes);
        let log = sandbox.fails("sinkward resume run", 2);
        assert_has_all(&log, &[file, cause]);
        sandbox.write(file, whole);
    }
    sandbox.run("sinkward resume run");
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
}

#[test]
fn patience_ends_a_wait_by_naming_who_is_missing() {
    let sandbox = Sandbox::with(&format!("recovery.patience = '2s'{PAIR}"));
    sandbox.deploy();
    let (coordinator, agent) = (sandbox.coordinator(""), sandbox.agent("a"));
    assert_has(&coordinator.fails(1), "agent b to join");
    assert_has(&agent.fails(1), "gave up on the coordinator");
}

#[test]
fn carry_on_plays_the_fallback_for_the_absent_and_replay_checks_the_record() {
    let recovery = "recovery.on_absence = 'carry-on'\nrecovery.round_deadline = '500ms'";
    let sandbox =
        Sandbox::with(&format!("{recovery}{}", PAIR.replace("episodes = 5", "episodes = 12")));
    let [coordinator, a, b] = start_all(&sandbox);
    sandbox.wait_for_round("run", 50);
    drop(b);
    coordinator.wait_to_log("lost agent b");
    sandbox.wait_for_round("run", sandbox.round("run") + 50);
    [sandbox.agent("b"), a, coordinator].into_iter().for_each(Running::finish);
    let absent = |agent: usize| {
        sandbox.summary("run")["results"]["agents"][agent]["mishaps"]["absent_rounds"]
            .as_u64()
            .unwrap()
    };
    assert!((100..7000).contains(&absent(1)), "{}", absent(1));
    assert_ne!(sandbox.digest("run"), sandbox.plain_digest());
    sandbox.run("sinkward replay run");

    let mut altered = sandbox.bytes("run/record.bin");
    let middle = altered.len() / 2;
    altered[middle] ^= 1;
    for record in [altered, sandbox.bytes("plain/record.bin")] {
        sandbox.write("run/record.bin", record);
        assert_has(&sandbox.fails("sinkward replay run", 1), "altered");
    }
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_disk_stops_the_run_with_its_cause_and_it_resumes() {
    let sandbox = Sandbox::with(PAIR);
    sandbox.run("mkdir disk");
    sandbox.run("mount -t tmpfs -o size=16m tmpfs disk");
    let _unmount = Undo(&sandbox, "umount -l disk".into());
    let run = sandbox.start(&format!("sinkward run scenario.toml --out disk/run {SLOWLY}"));
    sandbox.wait_for_round("disk/run", 100);
    // Replacing a checkpoint frees some room, so keep taking it.
    wait_until("the disk to fill", || {
        sandbox
            .attempt("dd if=/dev/zero of=disk/filler oflag=append conv=notrunc bs=4k count=8192");
        !run.log().is_empty()
    });
    assert_has(&run.fails(1), "No space left");
    sandbox.run("rm disk/filler");
    sandbox.run("sinkward resume disk/run");
    assert_eq!(sandbox.digest("disk/run"), sandbox.plain_digest());
    assert!(sandbox.bytes("disk/run/trace.csv") == sandbox.bytes("plain/trace.csv"));
}

#[test]
fn an_agent_that_misses_the_end_under_carry_on_keeps_what_it_learned() {
    for is_restarted in [false, true] {
        let recovery = "recovery.on_absence = 'carry-on'\nrecovery.round_deadline = '500ms'";
        let sandbox = Sandbox::with(&format!("{recovery}{PAIR}"));
        let [coordinator, a, mut b] = start_all(&sandbox);
        sandbox.wait_for_round("run", 100);
        signal(b.id(), libc::SIGSTOP);
        [a, coordinator].into_iter().for_each(Running::finish);

        if is_restarted {
            drop(b);
            b = sandbox.agent("b");
        }
        signal(b.id(), libc::SIGCONT);
        // A finished coordinator waits only briefly.
        wait_until("the agent to leave", || {
            sandbox.coordinator("").finish();
            b.output().contains("over")
        });
        b.finish();
        let own = format!("site/agents/b/runs/{}", sandbox.names_in("site/agents/b/runs")[0]);
        assert!(sandbox.run(&format!("sinkward explain {own} --table")).lines().count() > 16);
        assert!(!sandbox.names_in(&own).concat().contains("checkpoint"));
    }
}
