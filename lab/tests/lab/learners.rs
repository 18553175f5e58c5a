//! What holds for every learner, and the settings of NashQ and ParetoQ.

use crate::{finish, play, setup};
use sinkward_agent::saved::{LEARNED_FILE, Learned};
use sinkward_agent::{CURVE_FILE, OwnCurveRow};
use sinkward_coordinator::World;
use sinkward_lab::conformance::{Candidate, example_of};
use sinkward_lab::local::{self, LocalAgents};
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;
use sinkward_storage::sheet;
use sinkward_storage::{Memory, Storage};
use std::sync::Arc;

#[test]
fn every_learner_passes_the_shared_test() {
    let registry = Registry::default();
    let examples =
        registry.learners.entries().iter().filter_map(|entry| example_of(entry.about.name));
    for learner in examples.chain("{ kind = 'liar', bargains = true }".parse().ok()) {
        let mut findings = Vec::new();
        let candidate = Candidate { learner, folder: "".as_ref(), registry: &registry };
        let has_passed = candidate
            .check(&mut |subject, finding| findings.push(format!("{subject}: {finding:?}")))
            .unwrap();
        assert!(
            has_passed && findings.len() == 5 && findings[3].contains("the same alone"),
            "{}: {findings:#?}",
            candidate.learner
        );
    }
}

#[test]
fn every_parameter_with_a_default_is_described() {
    for entry in Registry::default().learners.entries() {
        let is_described = |key: &String| {
            entry.about.parameters.iter().any(|(name, _)| name == key)
                || (entry.about.name, &**key) == ("nash-q", "literal")
        };
        assert!((entry.defaults)().0.keys().all(is_described), "{}", entry.about.name);
    }
}

#[test]
fn changing_a_learner_or_the_number_of_games_keeps_the_fields() {
    let fields = |keys, learner| {
        play(keys, &[learner, "random"])
            .iter()
            .map(|game| game.agents[0].all_defect_utility)
            .collect::<Vec<_>>()
    };
    assert_eq!(fields("games = 5", "lewis"), fields("games = 70", "grim")[..5]);
    assert_ne!(fields("games = 5", "lewis"), fields("games = 5\nseed = 2", "lewis"));
}

#[test]
fn joint_learners_play_with_unequal_levels_rules_and_up_to_four_agents() {
    let line_ups: [&[&str]; 3] = [
        &["{ kind = 'pareto-q', levels = 3 }", "{ kind = 'nash-q', levels = 1000 }"],
        &["pareto-q", "nash-q", "pareto-q"],
        &["pareto-q"; 4],
    ];
    for learners in line_ups {
        let games = play("games = 4\nepisodes = 3\nbattery.capacity = 20", learners);
        assert!(
            games
                .iter()
                .flat_map(|game| &game.agents)
                .all(|agent| agent.all_diagnostics == Default::default())
        );
    }
    let silent = play("battery.capacity = 20", &["pareto-q", "pareto-q", "lewis"]).remove(0);
    assert_eq!(silent.agents[0].diagnostics.fallback_rounds, u64::from(silent.rounds));
    let five = RunSetup::parse(&crate::scenario("", &["pareto-q"; 5]), &Registry::default())
        .err()
        .unwrap()
        .to_string();
    assert!(five.contains("the limit for that is 4 agents"), "{five}");
}

#[test]
fn repeated_games_take_any_cells_and_unequal_actions() {
    let cell = |index: usize| {
        format!(
            "{{ base = [{}, 0], users = [[{0}, 3], [{0}, -4]], learner = {{ kind = 'fixed', action = 30 }} }}",
            15 * index
        )
    };
    let text = format!(
        "game.kind = 'power-control'\nagent = [{}]",
        (0..7).map(cell).collect::<Vec<_>>().join(", ")
    );
    let game = finish(&RunSetup::parse(&text, &Default::default()).unwrap()).results().remove(0);
    assert!(
        game.agents[0].utility > game.agents[3].utility,
        "a cell at the edge has less interference"
    );
    let unequal = "episodes = 20\nmax_rounds = 50\ngame = { kind = 'matrix', payoffs = [[[0, 1, 2], [1, 0, 9]], [[3, 1, 2], [1, 0, 9]]] }";
    assert_eq!(play(unequal, &["pareto-q", "nash-q"])[0].joint_action, [1, 2]);
}

#[test]
fn the_one_percent_rule_ends_training_when_utilities_settle() {
    let episodes = |learner| {
        play("episodes = 50\nstop_training_within = 0.01", &[learner; 2])[0].training_episodes
    };
    assert_eq!(episodes("{ kind = 'fixed', action = 'AF' }"), 2);
    assert!(episodes("pareto-q") > 2);
}

/// Plays, and returns the first agent's files.
fn files_of(setup: &RunSetup) -> (World, Memory) {
    let disks = [Memory::default(), Memory::default()];
    let (first, world) =
        (disks[0].clone(), World::new(setup.plan.clone(), 0..setup.plan.scenario.games).unwrap());
    (
        local::play_with(
            &mut LocalAgents::new(&setup.agents, move |agent| Ok(disks[agent].clone())),
            world,
            &false.into(),
        )
        .unwrap(),
        first,
    )
}

fn learned(disk: &Memory) -> Learned {
    Learned::open(LEARNED_FILE, &disk.read(LEARNED_FILE).unwrap().unwrap()).unwrap()
}

#[test]
fn a_trained_table_is_small_and_its_error_rate_falls() {
    let (_, disk) = files_of(&setup("games = 10\nepisodes = 61", &["pareto-q"; 2]));
    let sizes =
        (0..10).map(|game| 8 * learned(&disk).table(game, &Default::default()).unwrap().len());
    assert!(sizes.into_iter().all(|bytes| (1000..=12_800).contains(&bytes)));
    assert!(disk.read(LEARNED_FILE).unwrap().unwrap().len() < 10 * 12_800);
    let curve: Vec<OwnCurveRow> =
        sheet::parse("", &disk.read(CURVE_FILE).unwrap().unwrap()).unwrap();
    assert!(curve[59].q_error_percent.unwrap() < curve[0].q_error_percent.unwrap() / 10.0);
}

#[test]
fn learned_state_starts_another_run_frozen_or_still_learning() {
    for learner in ["pareto-q", "nash-q", "lewis", "q-learning", "wolf-phc", "exp3", "m-qubed"] {
        let table = |disk: &Memory| learned(disk).table(0, &Default::default()).unwrap();
        let (_, trained) = files_of(&setup("episodes = 30\nbattery.capacity = 30", &[learner; 2]));
        let after = |frozen| {
            let mut next = setup("episodes = 2\nbattery.capacity = 30", &[learner, "random"]);
            (next.agents[0].start_from, next.agents[0].frozen) =
                (Some(Arc::new(learned(&trained))), frozen);
            let mut entries = table(&files_of(&next).1);
            // A state that it meets for the first time gets a row of zeros.
            entries.retain(|entry| table(&trained).iter().any(|known| known.state == entry.state));
            entries
        };
        assert!(after(true) == table(&trained), "{learner} learns while frozen");
        assert!(after(false) != table(&trained), "{learner} does not go on learning");
    }
}

#[test]
fn an_agent_is_scored_by_the_discount_that_its_learner_plays_by() {
    for kind in ["lewis", "pareto-q", "q-learning", "wolf-phc", "m-qubed"] {
        let setup = |of_agent: &str, of_learner: &str| {
            let agent = format!("{{ {of_agent} learner = {{ {of_learner} kind = '{kind}' }} }}");
            let text = format!("games = 4\nepisodes = 4\nagent = [{agent}, {agent}]");
            sinkward_setup::RunSetup::parse(&text, &Default::default())
        };
        let results =
            |of_agent, of_learner| crate::finish(&setup(of_agent, of_learner).unwrap()).results();
        let half = "discount = 0.5,";
        assert!(
            results(half, "") == results("", half) && results(half, half) == results("", half),
            "{kind}"
        );
        let refusal = setup(half, "discount = 0.9,").err().unwrap().to_string();
        assert!(refusal.contains("give only one"), "{refusal}");
    }
}
