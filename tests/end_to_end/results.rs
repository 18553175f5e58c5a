//! Results say what they are, and what they are not.

use crate::harness::*;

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
