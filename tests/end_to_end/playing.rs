//! `run`: the same result on every transport, and children that are looked after.

use crate::harness::*;

/// Plays scenario.toml both ways, and checks that every file of results is the same.
fn play_both_ways(sandbox: &Sandbox) -> String {
    let printed = sandbox.run("sinkward run scenario.toml --out quic");
    assert_eq!(sandbox.digest("quic"), sandbox.plain_digest());
    for file in ["results.csv", "curve.csv"] {
        assert!(sandbox.bytes(&format!("quic/{file}")) == sandbox.bytes(&format!("plain/{file}")));
    }
    printed
}

#[test]
fn two_pareto_q_agents_play_alike_as_processes_and_in_one() {
    let sandbox = Sandbox::with(PAIR);
    let printed = play_both_ways(&sandbox);
    for wanted in ["pareto-q", "utility", "delivery", &sandbox.plain_digest()] {
        assert_has(&printed, wanted);
    }
    sandbox.run("sinkward run scenario.toml --in-process --out other --set seed=2");
    assert_ne!(sandbox.digest("other"), sandbox.plain_digest());
}

#[test]
fn eight_mixed_agents_play_alike_as_processes_and_in_one() {
    let pair = "{ sensors = 8, learner = 'random' }, { sensors = 8, learner = 'tit-for-tat' },";
    play_both_ways(&Sandbox::with(&format!("games = 3\nagent = [{}]", pair.repeat(4))));
}

#[test]
fn every_kind_of_fault_plays_alike_as_processes_and_in_one() {
    let sandbox = Sandbox::with(
        "games = 4
        episodes = 3
        max_rounds = 150
        game.gain_rule = 'proportional'
        radio.retries = 2
        agent = [
            { name = 'a', sensors = 15, learner = 'pareto-q' },
            { name = 'b', sensors = 15, learner = 'nash-q' },
            { name = 'c', sensors = 15, learner = 'pareto-q' },
        ]
        fault = [
            { kind = 'peer-cut', between = ['a', 'b'], one_way = true, from = 5, until = 10 },
            { kind = 'peer-loss', rate = 0.3, burst = 3, from = 10, until = 30 },
            { kind = 'peer-delay', rounds = 4, jitter = 3, from = 25, until = 40 },
            { kind = 'partition', groups = [['a'], ['b', 'c']], random = { gap = 40, length = 5 } },
            { kind = 'agent-cut', agent = 'a', from = 45, until = 50 },
            { kind = 'agent-crash', agent = 'b', memory = 'lost', from = 48, until = 55 },
            { kind = 'link-cut', between = ['a:1', 'b:2'], from = 5 },
            { kind = 'sensor-down', sensor = 'c:3', from = 60, until = 65, every = 20 },
            { kind = 'sink-down', agent = 'c', from = 70, until = 72 },
            { kind = 'jam', at = [10, 10], radius = 6, rate = 0.5, from = 20, until = 80 },
            { kind = 'radio-loss', rate = 0.05, phase = 'reported' },
            { kind = 'path-loss', exponent = 3, from = 40 },
            { kind = 'peer-cut', from = 5000 },
        ]",
    );
    assert_has(&play_both_ways(&sandbox), "NEVER TOOK EFFECT");
    sandbox.run("sinkward replay quic");
}

#[test]
fn every_built_in_example_plays() {
    let listing = Sandbox::new().run("sinkward init --list");
    let names = listing.lines().skip(1).filter_map(|line| line.split_whitespace().next());
    let names: Vec<_> = names.filter(|name| !["python", "study"].contains(name)).collect();
    assert!(names.len() > 5);
    for name in names {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("sinkward init {name}"));
        sandbox.run("sinkward run scenario.toml --set games=1");
        assert_has(&sandbox.read("runs/scenario-1/report.html"), "image/svg+xml");
        assert_has(&sandbox.fails(&format!("sinkward init {name}"), 2), "exists already");
    }
}

#[test]
fn runs_at_once_do_not_clash_and_none_overwrites() {
    let sandbox = Sandbox::with(PAIR);
    let runs = [(); 2].map(|()| sandbox.start("sinkward run scenario.toml"));
    runs.into_iter().for_each(Running::finish);
    assert_eq!(sandbox.digest("runs/scenario-1"), sandbox.digest("runs/scenario-2"));
    let log = sandbox.fails("sinkward run scenario.toml --out runs/scenario-1", 2);
    assert_has(&log, "never overwrites");
}

#[test]
fn a_runs_own_scenario_plays_it_again_without_the_original_files() {
    let sandbox = Sandbox::new();
    sandbox.run("sinkward init layout");
    let digest = sandbox.plain_digest();
    std::fs::remove_file(sandbox.path("corridor.txt")).unwrap();
    sandbox.run("sinkward run plain/scenario.toml --in-process --out again");
    assert_eq!(sandbox.digest("again"), digest);
}

#[test]
fn learned_state_starts_another_run_frozen_or_learning() {
    let sandbox = Sandbox::with(PAIR);
    sandbox.plain_digest();
    let table = |run: &str| sandbox.run(&format!("sinkward explain {run}/agents/a --table"));
    let learned = |run: &str| -> Vec<String> {
        table(run).lines().filter(|row| !row.ends_with(",0.0")).map(String::from).collect()
    };
    let start = "sinkward run scenario.toml --set agent.a.start_from=plain/agents/a/learned.state";
    sandbox.run(&format!("{start} --set agent.a.frozen=true --out frozen"));
    sandbox.run(&format!("{start} --out learning"));
    assert!(learned("plain").len() > 10);
    assert_eq!(learned("frozen"), learned("plain"));
    assert_ne!(learned("learning"), learned("plain"));
    assert_ne!(sandbox.digest("learning"), sandbox.plain_digest());
    assert_has(&sandbox.fails(&format!("{start} --set agent.a.learner=lewis"), 2), "same learner");
}

#[cfg(target_os = "linux")]
#[test]
fn no_child_outlives_a_killed_run() {
    let sandbox = Sandbox::with(PAIR);
    let run = sandbox.start("sinkward run scenario.toml --out run --pace 20");
    sandbox.wait_for_round("run", 1);
    let children = children_of(run.id());
    assert_eq!(children.len(), 2);
    drop(run);
    wait_until("no children", || children.iter().all(|&id| process_status(id, "Pid").is_none()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_child_is_restarted_a_bounded_number_of_times() {
    let sandbox = Sandbox::with(PAIR);
    let kill_a_child = |out: &str, restarts: u32| {
        let flags = format!("--out {out} --set recovery.restarts={restarts} {SLOWLY}");
        let run = sandbox.start(&format!("sinkward run scenario.toml {flags}"));
        sandbox.wait_for_round(out, 50);
        signal(children_of(run.id())[0], libc::SIGKILL);
        run
    };
    kill_a_child("restarted", 1).succeeds();
    assert_eq!(sandbox.digest("restarted"), sandbox.plain_digest());
    assert_has(&kill_a_child("given-up", 0).fails(1), "SIGKILL");
    sandbox.run("sinkward resume given-up");
    assert_eq!(sandbox.digest("given-up"), sandbox.plain_digest());
}
