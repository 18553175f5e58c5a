//! The commands that analyse and describe.

use crate::harness::*;

#[test]
fn payoffs_gives_the_worked_example_and_the_yardsticks() {
    let sandbox = Sandbox::new();
    sandbox.run("sinkward init three-sensors");
    let game = &sandbox.json("sinkward payoffs scenario.toml --json")["games"][0];
    let reward = |agent: usize, a: usize, b: usize| game["reward"][agent][a][b].as_f64().unwrap();
    assert!(
        (reward(0, 3, 3) - 199.92475).abs() < 1e-9 && (reward(1, 2, 3) + 0.037625).abs() < 1e-9
    );
    assert_eq!([&game["lifetime"][0][0], &game["lifetime"][3][3]], [7961, 1596]);
    let tables = sandbox.run("sinkward payoffs scenario.toml");
    assert_has_all(&tables, &["offline-nash", "reactive-pareto", "optimum"]);
}

#[test]
fn solve_reads_json_and_both_nfg_syntaxes() {
    let sandbox = Sandbox::new();
    sandbox.write("game.json", r#"{"a": [[3, 0], [0, 1]], "b": [[0, 1], [1, 0]]}"#);
    sandbox.write("payoff.nfg", r#"NFG 1 R "" { "a" "b" } { 2 2 } 3 0 0 1 0 1 1 0"#);
    let outcomes = r#"{ { "" 3, 0 } { "" 0, 1 } { "" 1, 0 } } 1 2 2 3"#;
    let strategies = r#"{ { "x" "y" } { "x" "y" } }"#;
    sandbox.write("outcome.nfg", format!(r#"NFG 1 R "" {{ "a" "b" }} {strategies} "" {outcomes}"#));
    for file in ["game.json", "payoff.nfg", "outcome.nfg"] {
        let solved = sandbox.json(&format!("sinkward solve {file} --json"));
        let first = |player: usize| solved["strategies"][player][0].as_f64().unwrap();
        assert!((first(0) - 0.5).abs() + (first(1) - 0.25).abs() < 1e-12, "{file}: {solved}");
    }
}

#[test]
fn learners_lists_each_with_its_source_needs_and_disclosures() {
    let listed = Sandbox::new().json("sinkward learners --json");
    let listed = listed.as_array().unwrap();
    assert!(listed.iter().any(|learner| learner["name"] == "m-qubed"));
    let manual = std::fs::read_to_string(format!("{ROOT}/docs/learners.md")).unwrap();
    for learner in listed {
        for key in ["source", "needs", "discloses"] {
            assert!(learner[key].as_str().is_some_and(|text| !text.is_empty()), "{key}: {learner}");
        }
        assert_has(&manual, &format!("`{}`", learner["name"].as_str().unwrap()));
    }
}

#[test]
fn explain_agrees_with_the_coordinators_trace() {
    let sandbox = Sandbox::with(PAIR);
    sandbox.run("sinkward run scenario.toml --out run");
    let told = sandbox.run("sinkward explain run/agents/a --game 1 --episode 2 --round 7");
    let trace = sandbox.rows("run/trace.csv");
    let action = |agent: &str, round: &str| {
        let mut rows = trace.iter().filter(|row| row["episode"] == "2" && row["agent"] == agent);
        rows.find(|row| row["round"] == round).unwrap()["action"].clone()
    };
    assert_has(&told, &format!("b had played {}", action("b", "6")));
    assert_has(&told, &format!("Chose     {}", action("a", "7")));
    assert_has(&sandbox.fails("sinkward explain run/agents/a --round 7", 2), "trace=[0]");
}

#[test]
fn completions_know_the_commands() {
    assert_has(&Sandbox::new().run("sinkward completions bash"), "check-learner");
}
