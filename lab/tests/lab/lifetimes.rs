//! How long a network lives, and what is said when an episode ends before that.

const DD: &str = "{ kind = 'fixed', action = 'DD' }";

/// Two sensors that each reach the sink in one hop.
fn pair(keys: &str) -> sinkward_coordinator::world::GameResult {
    let agent = format!("{{ sensors = [[1, 0]], sink = [0, 0], learner = {DD} }}");
    let text = format!("{keys}\nagent = [{agent}, {agent}]");
    crate::finish(&sinkward_setup::RunSetup::parse(&text, &Default::default()).unwrap())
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

#[test]
fn an_episode_runs_to_its_real_end() {
    // A round takes 0.0125025 J.
    let cases = [
        ("", 239_953),
        ("battery.harvest = 0.0025", 299_926),
        ("end = { when = 'dead-share', share = 1 }", 239_953),
        ("fault = [{ kind = 'sink-down', agent = 'a', until = 150_000 }]", 389_953),
    ];
    for (keys, rounds) in cases {
        let game = pair(&format!("round_seconds = 2\nbattery.capacity = 3000\n{keys}"));
        assert_eq!((game.rounds, game.cut_short), (rounds, false), "{keys}");
        assert_eq!(game.lifetime_seconds, Some(2.0 * f64::from(rounds)));
    }
    assert_eq!(pair("battery.capacity = 3000").all_defect_rounds, Some(239_953));
    let slow = "{ high_to_medium = 2e-6, medium_to_low = 2e-6 }";
    let game = pair(&format!("battery = {{ model = 'markov', chain.DD = {slow} }}"));
    assert!(game.rounds > 100_000 && !game.cut_short);
}

#[test]
fn an_episode_with_no_end_coming_is_cut_short_and_is_no_lifetime() {
    let never =
        "battery = { model = 'markov', chain.DD = { high_to_medium = 0, medium_to_low = 0 } }";
    for keys in ["battery.harvest = 1", "radio.range = 0.5", never] {
        let game = pair(keys);
        assert_eq!(
            (game.rounds, game.cut_short, game.lifetime_seconds),
            (100_000, true, None),
            "{keys}"
        );
    }
    let game = pair("end.when = 'horizon'");
    assert_eq!((game.rounds, game.cut_short, game.lifetime_seconds), (100_000, false, None));
}

#[test]
fn a_cap_cuts_only_what_would_have_gone_on() {
    let [before, at] = [7998, 7999].map(|cap| pair(&format!("max_rounds = {cap}")));
    assert_eq!(
        (before.cut_short, before.all_defect_cut_short, before.all_defect_rounds),
        (true, Some(true), None)
    );
    assert_eq!(
        (at.cut_short, at.all_defect_cut_short, at.all_defect_rounds),
        (false, Some(false), Some(7999))
    );
}

#[test]
fn a_hand_written_file_of_format_1_gets_todays_preset() {
    let keys = "radio.preset = 'cc2420'\nbattery.capacity = 1";
    assert_eq!(
        pair(&format!("format = 1\nrecovery.restarts = 3\n{keys}")).rounds,
        pair(keys).rounds
    );
}
