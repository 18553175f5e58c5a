use crate::{DILEMMA, play, setup};
use sinkward_lab::yardsticks::{WholeGame, Yardstick};

const ACTIONS: [&str; 4] = ["DD", "DF", "AD", "AF"];

#[test]
fn lifetimes_and_rewards_are_those_of_real_play() {
    let setup = setup("games = 3", &["random"; 2]);
    for joint in 0..16 {
        let fixed = [joint / 4, joint % 4]
            .map(|action| format!("{{ kind = 'fixed', action = '{}' }}", ACTIONS[action]));
        for game in play("games = 3", &[&fixed[0], &fixed[1]]) {
            let whole = WholeGame::new(&setup.plan, game.game).unwrap();
            assert_eq!(whole.episodes().unwrap()[joint].rounds(), game.rounds);
            assert!(
                (whole.rewards(1)[joint] * f64::from(game.rounds) - game.agents[1].utility).abs()
                    < 1e-5
            );
        }
    }
}

#[test]
fn a_reactive_choice_earns_what_playing_it_round_by_round_does() {
    let (setup, mut reacted) = (setup("games = 40", &["random"; 2]), 0);
    for (game, yardstick) in (0..40)
        .flat_map(|game| [(game, Yardstick::ReactiveNash), (game, Yardstick::ReactivePareto)])
    {
        let choice = WholeGame::new(&setup.plan, game).unwrap().offline(yardstick).unwrap();
        let [[(a, _)], [(b, _)]] = [&choice.strategies[0][..], &choice.strategies[1][..]] else {
            continue;
        };
        let mut state = setup.plan.game.state(game).unwrap();
        let (mut succeeded, mut utility, mut has_ended) = ([true; 2], 0.0, false);
        while !has_ended {
            let action = |strategy: &str, succeeded| {
                ACTIONS
                    .iter()
                    .position(|name| {
                        *name == if succeeded { &strategy[..2] } else { &strategy[8..] }
                    })
                    .unwrap() as u8
            };
            let actions = [action(a, succeeded[0]), action(b, succeeded[1])];
            succeeded = [0, 1].map(|agent| state.is_success(&actions, agent));
            utility += state.payoff(&actions, 0);
            has_ended = state.network().unwrap().play(&actions).unwrap().1;
        }
        assert!((utility - choice.utility[0]).abs() < 1e-5, "game {game}");
        reacted += u32::from(a[..2] != a[8..]);
    }
    assert!(reacted > 0);
}

#[test]
fn the_optimum_fits_every_battery_and_beats_every_fair_constant_action() {
    let setup = setup("games = 60", &["random"; 2]);
    for game in 0..60 {
        let whole = WholeGame::new(&setup.plan, game).unwrap();
        let (optimum, lifetimes) = (whole.optimum().unwrap().unwrap(), whole.episodes().unwrap());
        for sensor in 0..60 {
            assert!(
                whole
                    .costs
                    .iter()
                    .zip(&optimum.rounds)
                    .map(|(cost, rounds)| cost.drains[sensor] as f64 * rounds)
                    .sum::<f64>()
                    <= 100.001e12
                        + whole.costs.iter().map(|cost| cost.drains[sensor]).max().unwrap() as f64
            );
        }
        assert!(
            (0..2).all(|agent| optimum.utility[agent] >= optimum.all_defect_utility[agent] - 1e-3)
        );
        for (cost, rounds) in whole.costs.iter().zip(lifetimes.iter().map(|each| each.rounds())) {
            let utilities = [0, 1].map(|agent| cost.shares[agent].reward * f64::from(rounds));
            let is_fair = (0..2).all(|agent| utilities[agent] >= optimum.all_defect_utility[agent]);
            assert!(
                !is_fair
                    || utilities.iter().sum::<f64>() <= optimum.utility.iter().sum::<f64>() + 1e-3
            );
        }
    }
}

#[test]
fn the_dilemma_has_its_known_answers() {
    let setup = setup(DILEMMA, &["random"; 2]);
    let whole = WholeGame::new(&setup.plan, 0).unwrap();
    assert_eq!(
        [Yardstick::OfflineNash, Yardstick::OfflinePareto]
            .map(|yardstick| whole.offline(yardstick).unwrap().utility[0]),
        [1000.0, 3000.0]
    );
    assert_eq!(whole.offline(Yardstick::OfflineNash).unwrap().cost_rounds, 4000);
    assert!((whole.optimum().unwrap().unwrap().rounds[0] - 1000.0).abs() < 1e-6);
}

#[test]
fn they_are_left_out_where_the_medium_changes() {
    for keys in [
        "radio.loss = 0.1",
        "battery.harvest = 0.01",
        "battery.model = 'markov'",
        "movement = {}",
        "fault = [{ kind = 'sink-down', agent = 'a', from = 9 }]",
    ] {
        let setup = setup(keys, &["random"; 2]);
        let whole = WholeGame::new(&setup.plan, 0).unwrap();
        assert!(
            whole.optimum().unwrap().is_none() && whole.offline(Yardstick::OfflineNash).is_none(),
            "{keys}"
        );
    }
}

#[test]
fn the_optimum_is_never_below_all_defect() {
    for keys in
        ["radio.range = inf", "radio.range = 22", "battery.capacity = 3", "max_rounds = 300"]
    {
        let setup = setup(keys, &["random"; 2]);
        for game in 0..30 {
            let optimum = WholeGame::new(&setup.plan, game).unwrap().optimum().unwrap().unwrap();
            let sum = |utilities: &[f64]| utilities.iter().sum::<f64>();
            assert!(sum(&optimum.utility) >= sum(&optimum.all_defect_utility), "{keys}: {game}");
        }
    }
}
