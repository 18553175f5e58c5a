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

#[test]
fn inspect_shows_what_was_read_without_playing() {
    let sandbox = Sandbox::with(
        r#"agent = [{ name = "a", sink = [0, 0] }, { name = "b", sink = [0, 10] }]
        field.layout = "motes.csv"
        radio.range = 50
        battery.harvest = { file = "sky.csv", panel_cm2 = 1 }"#,
    );
    sandbox.write("motes.csv", "id,x,y,agent\r1,40,0,A\r2,120,0,a\r3,80,0,B\r4,40,10,b\r");
    sandbox.write("sky.csv", "time,GHI\n1 Mar 2024 10:00,100\n1 Mar 2024 11:00,300\n");
    let found = sandbox.json("sinkward inspect scenario.toml --json");
    assert_eq!(found["files"][0]["nodes"], 4);
    assert_eq!(found["files"][1]["mean_irradiance_w_m2"], 200.0);
    assert_eq!(found["domains"][0]["reach_alone"], 1);
    assert_eq!(found["domains"][0]["reach_together"], 2);
    assert!(sandbox.run("sinkward inspect scenario.toml").contains("x 40 to 120 m"));
    assert!(!sandbox.names_in(".").contains(&"runs".into()));
}
