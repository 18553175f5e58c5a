//! Mistakes in users' files give exit code 2, the place, and a remedy.

use crate::harness::*;

const AGENTS: &str = "[[agent]]\nname = 'a'\n[[agent]]\nname = 'b'\n";

#[test]
fn each_mistake_in_a_scenario_is_located_and_leaves_no_folder() {
    // The text after the agents, which end on line 4; the line to blame; and part of the remedy.
    let cases = [
        ("[radio]\nragne = 6", 6, "range"),
        ("[radio]\npath_loss = nan", 6, "give"),
        ("[radio]\nrange = -6", 6, "give metres above 0"),
        ("[[agent]]\nname = 'a'", 6, "name"),
        ("[field]\nlayout = 'absent.txt'", 6, "check the path"),
        ("sensors = 100001", 5, "limit of 100000"),
        ("learner = 'paretoq'", 5, "pareto-q"),
        ("learner = { kind = 'lewis', epsilon = -1 }", 5, "give"),
        ("[[fault]]\nkind = 'peer-loss'\nrate = 30", 7, "give"),
        ("[[fault]]\nkind = 'peer-cut'\nbetween = ['a', 'z']", 7, "\"z\""),
        ("[radio\nrange = 6", 5, "]"),
    ];
    for (text, line, remedy) in cases {
        let sandbox = Sandbox::with(&format!("{AGENTS}{text}"));
        let log = sandbox.fails("sinkward run scenario.toml", 2);
        assert_has(&log, &format!("scenario.toml:{line}"));
        assert_has(&log, remedy);
        assert!(!sandbox.path("runs").exists());
    }
}

#[test]
fn limits_and_missing_files_are_named() {
    let sandbox = Sandbox::with(AGENTS);
    sandbox.write("crowd.toml", "[[agent]]\n".repeat(1025));
    sandbox.write("tables.toml", "[[agent]]\nlearner = 'pareto-q'\n".repeat(5));
    sandbox.write("motes.txt", "1 0 0\n2 5 zero\n3 4 4\n");
    let cases = [
        ("run absent.toml", "absent.toml"),
        ("run crowd.toml", "1024"),
        ("run tables.toml", "4 agents"),
        ("run scenario.toml --set games=100001", "100000"),
        ("run scenario.toml --set games=100000 --set 'agent.*.sensors=500'", "GiB"),
        ("run scenario.toml --set radio.range=0.1", "uniform"),
        ("run scenario.toml --set field.layout=motes.txt", "motes.txt:2"),
        ("run scenario.toml --set radio.rnage=3", "range"),
        ("resume .", "not a run's folder"),
        ("solve scenario.toml", "scenario.toml"),
    ];
    for (command, wanted) in cases {
        assert_has(&sandbox.fails(&format!("sinkward {command}"), 2), wanted);
    }
}

#[test]
fn a_scenario_saved_on_windows_plays_like_a_clean_one() {
    let sandbox = Sandbox::with(PAIR);
    let text = format!("\u{feff}{}", PAIR.replace('\n', "\r\n"));
    sandbox.write("marked.toml", &text);
    sandbox.write("wide.toml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for name in ["marked", "wide"] {
        sandbox.run(&format!("sinkward run {name}.toml --in-process --out {name}"));
        assert_eq!(sandbox.digest(name), sandbox.plain_digest());
    }
}

#[test]
fn set_reaches_an_agents_default_name_and_learner() {
    let sandbox = Sandbox::with("agent = [{}, { learner = { kind = 'lewis', epsilon = 0 } }]");
    sandbox.write("bare.toml", "agent = [{}, {}]");
    sandbox.run("sinkward run bare.toml --in-process --out set --set agent.b.learner.epsilon=0");
    assert_eq!(sandbox.digest("set"), sandbox.plain_digest());
}

#[test]
fn learners_count_towards_the_memory_limit() {
    let agent = "{ learner = { kind = 'pareto-q', levels = 100 } }, ";
    let sandbox =
        Sandbox::with(&format!("games = 200\nepisodes = 200\nagent = [{}]", agent.repeat(4)));
    assert_has(
        &sandbox.fails("timeout 60 sinkward run scenario.toml", 2),
        "past the limit of 8 GiB",
    );
}
