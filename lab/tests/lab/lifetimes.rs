//! How long a network lives, and what is said when an episode ends before that.

const DD: &str = "{ kind = 'fixed', action = 'DD' }";

/// Two sensors that each reach the sink in one hop.
fn pair(keys: &str) -> sinkward_coordinator::world::GameResult {
    let agent = format!("{{ sensors = [[1, 0]], sink = [0, 0], learner = {DD} }}");
    let text = format!("{keys}\nagent = [{agent}, {agent}]");
    crate::finish(&sinkward_deploy::LineUp::parse(&text, &Default::default()).unwrap())
        .results()
        .remove(0)
}

#[test]
fn a_cc2420_pays_for_listening_and_sleeping() {
    let game = pair("radio.preset = 'cc2420'\nround_seconds = 60\nbattery.capacity = 100");
    let idle = 60.0 * 3.0 * (0.01 * 18.8e-3 + 0.99 * 20e-6);
    let round: f64 = idle + 1064.0 * 3.0 * 17.4e-3 / 250e3;
    assert_eq!(f64::from(game.rounds), (100.0 / round).ceil());
    assert!((game.agents[0].energy_j.unwrap() - round * f64::from(game.rounds)).abs() < 1e-6);
}

#[test]
fn a_sensor_that_is_down_spends_nothing_on_listening() {
    let down = "fault = [{ kind = 'sensor-down', sensor = 'a:1' }]";
    let game = pair(&format!("radio.listen_power = 1\n{down}"));
    assert_eq!((game.rounds, game.agents[0].energy_j), (99, Some(0.0)));
}
