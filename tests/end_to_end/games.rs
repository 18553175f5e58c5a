//! Every built-in game passes `check-game`, and plays as its file in tests/playthroughs says.

use crate::harness::*;

const GAMES: [(&str, &str); 4] = [
    ("forwarding", "agent = [{}, {}]"),
    ("power-control", "game.kind = 'power-control'\nagent = [{}, {}]"),
    ("wban", "game.kind = 'wban'\nagent = [{}, {}]"),
    (
        "matrix",
        "game = { kind = 'matrix', payoffs = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]] }\nagent = [{}, {}]",
    ),
];

#[test]
fn every_game_passes_the_check_and_plays_as_recorded() {
    for (name, scenario) in GAMES {
        let sandbox = Sandbox::with(scenario);
        assert_has(
            &sandbox.run("sinkward check-game scenario.toml"),
            "changed nothing that a is told",
        );
        let played = sandbox.run("sinkward check-game scenario.toml --playthrough");
        let path = format!("{}/tests/playthroughs/{name}.txt", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("UPDATE_PLAYTHROUGHS").is_some() {
            std::fs::write(&path, &played).unwrap();
        }
        assert_eq!(played, std::fs::read_to_string(path).unwrap());
    }
}

#[test]
fn weights_scale_their_own_term_of_their_own_agent() {
    let sandbox = Sandbox::with(
        "game = { kind = 'wban', collision_cost = 2 }\nagent = [{ weights = { sent = 5, collision = 3 } }, {}]",
    );
    let rewards = &sandbox.json("sinkward payoffs scenario.toml --json")["games"][0]["reward"];
    assert_eq!(
        *rewards,
        serde_json::json!([[[0.0, -1.0], [5.0, -6.0]], [[0.0, 1.0], [-1.0, -2.0]]])
    );
    assert_has(
        &sandbox.fails("sinkward payoffs scenario.toml --set agent.b.weights.gain=2", 2),
        "choose from sent",
    );
}

#[test]
fn a_hundred_agents_hear_each_other_and_replay() {
    let agents = "[[agent]]\nsensors = 2\nlearner = 'tit-for-tat'\n".repeat(99);
    let sandbox = Sandbox::with(&format!(
        "max_rounds = 10\nradio.range = 50\nbattery.capacity = 1000\n{agents}[[agent]]\nsensors = 2\nlearner = {{ kind = 'fixed', action = 'DD' }}"
    ));
    sandbox.run("sinkward run scenario.toml --in-process --out run");
    // Only the hundredth agent defects at first, so all have heard it.
    assert_eq!(sandbox.rows("run/results.csv")[0]["final_outcome"], "defective");
    sandbox.run("sinkward replay run");
}
