//! Results say what they are, and what they are not.

use crate::harness::*;
use std::collections::HashMap;

const PLAIN: &str = "agent = [{}, {}]";

#[test]
fn a_battery_that_cannot_pay_for_one_round_is_refused_with_that_rounds_energy() {
    let sandbox = Sandbox::new();
    sandbox.run("sinkward init three-sensors");
    for command in ["run", "sweep", "payoffs"] {
        let log = sandbox
            .fails(&format!("sinkward {command} scenario.toml --set battery.capacity=0.001"), 2);
        assert_has_all(&log, &["holds 0.001 J", "takes 0.06268"]);
    }
    sandbox.run("sinkward run scenario.toml --set battery.capacity=0.07");
}

#[test]
fn a_run_that_is_cut_short_says_so_and_shows_no_lifetime() {
    let sandbox = Sandbox::with(PLAIN);
    assert_has(
        &sandbox.run("sinkward run scenario.toml --set round_seconds=3600 --out whole"),
        " days)",
    );
    let printed = sandbox.run("sinkward run scenario.toml --set max_rounds=5 --out cut");
    for text in [printed, sandbox.read("cut/report.html")] {
        assert_has_all(&text, &["Play was cut short", "All-DD was cut short"]);
        assert!(!text.contains("Lifetime"), "{text}");
    }
    let row = &sandbox.rows("cut/results.csv")[0];
    let columns = ["cut_short", "all_defect_cut_short", "lifetime_seconds", "all_defect_rounds"];
    assert_eq!(columns.map(|column| &row[column]), ["1", "1", "", ""]);
    assert_eq!(sandbox.rows("cut/curve.csv")[0]["cut_short"], "1.0");
    assert_has(&sandbox.run("sinkward payoffs scenario.toml --set max_rounds=5"), "cut short at 5");
}

fn line<'a>(rows: &'a [HashMap<String, String>], measure: &str) -> &'a HashMap<String, String> {
    rows.iter().find(|row| row["measure"] == measure).unwrap_or_else(|| panic!("no {measure}"))
}

#[test]
fn a_sweep_says_what_was_cut_short_what_does_not_apply_and_what_never_fired() {
    let sandbox = Sandbox::with(&format!(
        "games = 4\nmax_rounds = 5\nradio.loss = 0.01\n{PLAIN}\nfault = [{{ kind = 'peer-cut', from = 900 }}]
        study.measures = ['rounds', 'lifetime_seconds', 'surplus_captured']"
    ));
    let printed = sandbox.run("sinkward sweep scenario.toml --out sweep");
    for text in [printed, sandbox.read("sweep/report.html")] {
        assert_has_all(
            &text,
            &[
                "were cut short",
                "surplus_captured has no value: it needs the optimum",
                "Fault 1 never took effect",
            ],
        );
        assert!(!text.contains("Lifetime"));
    }
    let summary = sandbox.rows("sweep/summary.csv");
    assert_eq!(
        [&line(&summary, "lifetime_seconds")["mean"], &line(&summary, "rounds")["low"]],
        ["", ""]
    );
    assert_has(&line(&summary, "utility")["note"], "cut_short");
    assert_eq!(sandbox.rows("sweep/games.csv")[0]["cut_short"], "1.0");
    assert_eq!(line(&sandbox.rows("sweep/curves.csv"), "cut_short")["mean"], "1.0");
    assert_eq!(sandbox.rows("sweep/faults.csv")[0]["took_effect"], "0");
}

#[test]
fn surplus_captured_is_at_most_one() {
    let sandbox = Sandbox::new();
    sandbox.run("sinkward init three-sensors");
    let always = "--set 'agent.*.learner={ kind = \"fixed\", action = \"AF\" }'";
    sandbox.run(&format!(
        "sinkward sweep scenario.toml {always} --set battery.capacity=0.3 --out short"
    ));
    // The first agent gains much by taking a little from the second.
    let payoffs = "[[[3, 100], [0, 1]], [[3, 0], [0, 1]]]";
    let fixed = |action| format!("{{ learner = {{ kind = 'fixed', action = '{action}' }} }}");
    sandbox.write("greedy.toml", format!("game = {{ kind = 'matrix', payoffs = {payoffs}, actions = [['C', 'D'], ['C', 'D']] }}\nagent = [{}, {}]", fixed("C"), fixed("D")));
    sandbox.run("sinkward sweep greedy.toml --out greedy");
    for out in ["short", "greedy"] {
        let captured: f64 = line(&sandbox.rows(&format!("{out}/summary.csv")), "surplus_captured")
            ["mean"]
            .parse()
            .unwrap();
        assert!((0.5..=1.0).contains(&captured), "{out}: {captured}");
    }
}

#[test]
fn where_there_is_little_to_gain_no_intervals_exclude_each_other() {
    let sandbox = Sandbox::with(
        "games = 20\nradio.range = 22\nbattery.capacity = 10\nagent = [{ learner = 'random' }, { learner = 'random' }]
        axis = [{ key = 'seed', values = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12] }]",
    );
    sandbox.run("sinkward sweep scenario.toml --out sweep");
    let mut lines = sandbox.rows("sweep/summary.csv");
    lines.retain(|line| line["measure"] == "surplus_captured");
    assert_eq!(lines.len(), 12);
    let ends =
        |end: &str| lines.iter().flat_map(|line| line[end].parse::<f64>()).collect::<Vec<_>>();
    assert!(ends("low").iter().all(|low| ends("high").iter().all(|high| low <= high)));
    assert!(lines.iter().all(|line| !line["low"].is_empty() || line["note"].starts_with("no ")));
}

#[test]
fn cells_that_differ_in_their_radio_play_the_same_fields() {
    // The energy of a sensor that reaches the sink in one hop tells how far away it is.
    let agent = "{ sensors = 1, learner = { kind = 'fixed', action = 'DD' } }";
    let axis = "axis = [{ key = 'radio.range', values = [3, 50] }]";
    let sandbox = Sandbox::with(&format!(
        "games = 20\nmax_rounds = 1\nfield.size = [8, 8]\nagent = [{agent}, {agent}]\n{axis}"
    ));
    sandbox.run("sinkward sweep scenario.toml --out sweep");
    let games = sandbox.rows("sweep/games.csv");
    let (short, long) = games.split_at(40);
    let direct: Vec<_> =
        short.iter().zip(long).filter(|(short, _)| short["delivery_ratio"] == "1.0").collect();
    assert!(
        direct.len() >= 20
            && direct.iter().all(|(short, long)| short["energy_j"] == long["energy_j"])
    );
}
