//! Others' data: real layouts and traces, and the LEWIS paper's published values.

use crate::harness::*;
use serde_json::Value;

fn data(name: &str) -> String {
    format!("{ROOT}/../shared/data/{name}")
}

#[test]
#[ignore = "needs ../shared"]
fn the_intel_lab_plays_as_two_domains() {
    let agent = "{ sink = [20, 15], learner = 'pareto-q' }";
    let layout = data("layouts/intel_mote_locs.txt");
    let sandbox = Sandbox::with(&format!(
        "episodes = 5\nfield.layout = '{layout}'\nagent = [{agent}, {agent}]"
    ));
    sandbox.run("sinkward run scenario.toml --out run");
    assert_eq!(sandbox.digest("run"), sandbox.plain_digest());
    let agents = &sandbox.summary("run")["results"]["agents"];
    let reach = |agent: usize| {
        ["sensors", "reach_alone", "reach_together"].map(|key| agents[agent][key].as_f64().unwrap())
    };
    assert_eq!([reach(0), reach(1)], [[27.0, 16.0, 27.0], [27.0, 3.0, 27.0]]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_iot_lab_layouts_load_with_their_heights() {
    for site in ["grenoble", "strasbourg"] {
        let layout = data(&format!("layouts/iotlab_{site}.csv"));
        let sandbox = Sandbox::with(&format!("field.layout = '{layout}'\nagent = [{{}}, {{}}]"));
        sandbox.plain_digest();
        let resolved: toml::Value = toml::from_str(&sandbox.read("plain/scenario.toml")).unwrap();
        let motes = resolved["field"]["layout"].as_array().unwrap();
        let read: Vec<f64> = motes.iter().map(|mote| mote["z"].as_float().unwrap()).collect();
        let given: Vec<f64> =
            sandbox.rows(&layout).iter().map(|row| row["z"].parse().unwrap()).collect();
        assert_eq!(read, given);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn each_trace_plays_over_quic_and_survives_a_kill() {
    let cases = [
        (format!("round_seconds = 300\nradio.links = '{}'", data("traces/grenoble.k7.gz")), "'0'"),
        (
            format!(
                "round_seconds = 0.1\nradio.range = 300\nradio.amplifier = 1e-13\nmovement.file = '{}'",
                data("traces/core_sample1.scen")
            ),
            "[600, 300]",
        ),
        (
            format!(
                "round_seconds = 240\nbattery.harvest = {{ file = '{}', column = 'Global PSP [W/m^2]', panel_cm2 = 0.1 }}",
                data("traces/midc_20181014.txt")
            ),
            "[20, 10]",
        ),
    ];
    for (keys, sink) in cases {
        let agent = format!("{{ sink = {sink}, learner = 'pareto-q' }}");
        let sandbox = Sandbox::with(&format!(
            "games = 2\nepisodes = 3\nmax_rounds = 300\nend.when = 'horizon'\ngame.gain_rule = 'proportional'
            recovery.checkpoint_rounds = 70\nagent = [{agent}, {agent}]\n{keys}"
        ));
        let run = sandbox.start(&format!("sinkward run scenario.toml --out run {SLOWLY}"));
        sandbox.wait_for_round("run", 160);
        drop(run);
        sandbox.run("sinkward resume run");
        assert_eq!(sandbox.digest("run"), sandbox.plain_digest(), "{keys}");
        assert!(sandbox.summary("run")["interruptions"][0]["resumed_at"].as_u64() >= Some(140));
        assert!(
            sandbox.summary("run")["results"]["agents"][0]["delivery_ratio"].as_f64() > Some(0.0)
        );
    }
}

/// Plays a published setting over QUIC, and checks both agents' discounted payoffs.
fn assert_matches(game: &str, case: &Value, learners: [&str; 2], published: &Value) {
    let agent = |index: usize| {
        let discount = case["delta"].get(index).unwrap_or(&case["delta"]);
        format!("{{ discount = {discount}, learner = {} }}", learners[index])
    };
    let (rounds, agents) = (&case["stages"], [0, 1].map(agent).join(", "));
    let sandbox =
        Sandbox::with(&format!("max_rounds = {rounds}\ngame.kind = '{game}'\nagent = [{agents}]"));
    sandbox.run("sinkward run scenario.toml --out run");
    for (index, row) in sandbox.rows("run/results.csv").iter().enumerate() {
        let gap =
            row["discounted_payoff"].parse::<f64>().unwrap() - published[index].as_f64().unwrap();
        assert!(gap.abs() < 1e-6, "{learners:?} is off by {gap} in {case}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn lewis_and_its_baselines_match_the_published_values() {
    let published: Value =
        serde_json::from_slice(&std::fs::read(data("lewis_published.json")).unwrap()).unwrap();
    let lewis = |case: &Value| format!("{{ kind = 'lewis', epsilon = {} }}", case["epsilon"]);
    let search = "{ kind = 'markov-search', agreed = [25, 30] }";
    let deviant = "{ kind = 'markov-search', agreed = [25, 30], deviate_in = 1 }";
    for case in published["power_control"].as_array().unwrap() {
        assert_matches(
            "power-control",
            case,
            [&lewis(case); 2].map(String::as_str),
            &case["lewis"],
        );
        assert_matches("power-control", case, [search; 2], &case["baseline"]);
        assert_matches("power-control", case, [search, deviant], &case["baseline_with_deviation"]);
    }
    for case in published["wban"].as_array().unwrap().iter().filter(|case| case["epsilon"] != 0) {
        assert_matches(
            "wban",
            case,
            [&lewis(case); 2].map(String::as_str),
            &case["lewis_mean_of_30"],
        );
    }
}
