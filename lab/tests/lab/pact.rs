//! pact on a small sample. `sinkward reproduce pact` has the full figures.

use crate::{finish, mean, play, setup};
use sinkward_lab::yardsticks::WholeGame;
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;

fn dense(keys: &str, learners: &[&str]) -> RunSetup {
    let text = crate::scenario(&format!("seed = 5\ngames = 30\n{keys}"), learners)
        .replace("{ learner", "{ sensors = 70, learner");
    RunSetup::parse(&text, &Registry::default()).unwrap()
}

/// The surplus captured, and the least that any agent ends above its all-DD utility.
fn surplus(setup: &RunSetup) -> (f64, f64) {
    let (mut got, mut possible, mut least) = (0.0, 0.0, f64::INFINITY);
    for game in finish(setup).results() {
        let optimum = WholeGame::new(&setup.plan, game.game).unwrap().optimum().unwrap().unwrap();
        for (agent, result) in game.agents.iter().enumerate() {
            let alone = optimum.all_defect_utility[agent];
            (got, possible, least) = (
                got + result.utility - alone,
                possible + optimum.utility[agent] - alone,
                least.min(result.utility - alone),
            );
        }
    }
    (got / possible, least)
}

#[test]
fn in_self_play_it_captures_the_surplus_and_leaves_nobody_worse_off() {
    for setup in [
        dense("", &["pact"; 2]),
        setup("games = 10", &["pact"; 3]),
        setup("games = 4", &["pact"; 4]),
    ] {
        let (captured, least) = surplus(&setup);
        assert!(captured > 0.9 && least > -7000.0, "{captured} {least}");
    }
}

#[test]
fn it_keeps_most_of_that_under_loss_and_after_a_partition_or_a_crash() {
    for fault in [
        "kind = 'peer-loss', rate = 0.3",
        "kind = 'peer-cut', from = 10, until = 50",
        "kind = 'agent-crash', agent = 'b', memory = 'lost', from = 10, until = 15",
    ] {
        let (captured, _) = surplus(&dense(&format!("fault = [{{ {fault} }}]"), &["pact"; 2]));
        assert!(captured > 0.8, "{fault}: {captured}");
    }
}

#[test]
fn it_agrees_again_at_once_when_routes_change_or_links_are_lossy() {
    for keys in [
        "fault = [{ kind = 'path-loss', exponent = 4, from = 20 }]",
        "radio = { loss = 0.1, retries = 3 }",
    ] {
        let games = finish(&dense(keys, &["pact"; 2])).results();
        assert!(
            games.iter().all(|game| game.agents[0].diagnostics.negotiations_failed == 0),
            "{keys}"
        );
        assert!(mean(&games, |game| game.agents[0].delivery_ratio.unwrap()) > 0.9);
    }
}

#[test]
fn cheats_gain_less_than_partners_and_cost_it_little() {
    let utilities = |learners: &[&str]| {
        let games = play("seed = 5\ngames = 60", learners);
        [0, 1].map(|agent| mean(&games, |game| game.agents[agent].utility))
    };
    let [together, partner] = utilities(&["pact", "pact"]);
    for cheat in ["liar", "{ kind = 'liar', bargains = true }", "{ kind = 'fixed', action = 'AD' }"]
    {
        let ([pact, cheater], [alone, _]) =
            (utilities(&["pact", cheat]), utilities(&["{ kind = 'fixed', action = 'DD' }", cheat]));
        assert!(
            pact >= alone - 0.02 * together && cheater < partner / 2.0,
            "{cheat}: {pact} {alone} {cheater} {partner}"
        );
    }
    // The liar does fool a learner that trusts announcements.
    assert!(utilities(&["tit-for-tat", "liar"])[1] > partner / 2.0);
}
