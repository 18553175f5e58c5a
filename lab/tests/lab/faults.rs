//! Injected faults do what they say, to whom they say, and are reported.

use crate::{DILEMMA, finish, mean, play, setup};
use sinkward_coordinator::world::{DiagnosticCounts, GameResult};

const CHAIN: &str = "max_rounds = 100\nagent = [{ sensors = [[5, 0], [10, 0]], sink = [0, 0], learner = 'lewis' }, { sensors = [[7, 3], [2, 3]], sink = [0, 0], learner = { kind = 'fixed', action = 'AF' } }]";

/// Each listening agent's diagnostics in 1,000 rounds of the dilemma.
fn diagnostics(fault: &str, learner: &str) -> [DiagnosticCounts; 2] {
    let game = play(&format!("{DILEMMA}\nfault = [{{ {fault} }}]"), &[learner; 2]).remove(0);
    [0, 1].map(|agent| game.agents[agent].all_diagnostics)
}

fn lost(fault: &str) -> [u64; 2] {
    diagnostics(fault, "grim").map(|diagnostics| diagnostics.messages_lost)
}

#[test]
fn cuts_keep_to_their_times_and_direction() {
    assert_eq!(lost("kind = 'peer-cut', from = 100, until = 200"), [100, 100]);
    assert_eq!(
        lost("kind = 'peer-cut', between = ['a', 'b'], one_way = true, from = 990"),
        [0, 10]
    );
    assert_eq!(lost("kind = 'peer-cut', from = 50, until = 60, every = 100"), [100, 100]);
    assert_eq!(lost("kind = 'peer-cut', healed = 7"), [7, 7]);
    let in_three_episodes = |timing: &str| {
        play(
            &format!(
                "{DILEMMA}\nepisodes = 3\nfault = [{{ kind = 'peer-cut', until = 10, {timing} }}]"
            ),
            &["grim"; 2],
        )[0]
        .agents[0]
            .all_diagnostics
            .messages_lost
    };
    assert_eq!(
        ["from = 0", "phase = 'training'", "phase = 'reported'", "clock = 'run'"]
            .map(in_three_episodes),
        [30, 20, 10, 10]
    );
}

#[test]
fn a_partition_cuts_only_between_groups() {
    let game = play(
        "max_rounds = 50\nfault = [{ kind = 'partition', groups = [['a'], ['b', 'c']] }]",
        &["grim"; 5],
    )
    .remove(0);
    assert_eq!(
        game.agents
            .iter()
            .map(|agent| agent.diagnostics.messages_lost / u64::from(game.rounds))
            .collect::<Vec<_>>(),
        [4, 3, 3, 3, 3]
    );
}

#[test]
fn random_loss_has_its_rate_and_its_bursts() {
    let lossy =
        |keys: &str| play(&format!("{DILEMMA}\ngames = 100\nfault = [{{ {keys} }}]"), &["grim"; 2]);
    let rate = |games: &[GameResult]| {
        mean(games, |game| game.agents[0].diagnostics.messages_lost as f64 / 1000.0)
    };
    let spread = |games: &[GameResult]| {
        mean(games, |game| (game.agents[0].diagnostics.messages_lost as f64 / 1000.0 - 0.3).powi(2))
            .sqrt()
    };
    let (independent, bursts) = (
        lossy("kind = 'peer-loss', rate = 0.3"),
        lossy("kind = 'peer-loss', rate = 0.3, burst = 20"),
    );
    let (leaky, spells) = (
        lossy("kind = 'peer-loss', rate = 0.3, burst = 5, good_loss = 0.1, bad_loss = 0.8"),
        lossy("kind = 'peer-cut', random = { gap = 70, length = 30 }"),
    );
    assert!(
        [&independent, &bursts, &leaky, &spells]
            .iter()
            .all(|games| (rate(games) - 0.3).abs() < 0.03)
    );
    // A chain that forgets with chance r a round multiplies the variance by (2 − r)/r: here 27.
    assert!((spread(&bursts) / spread(&independent) / 27f64.sqrt() - 1.0).abs() < 0.3);
}

#[test]
fn late_announcements_complete_updates_within_the_patience() {
    let [short, _] = diagnostics(
        "kind = 'peer-delay', rounds = 5, jitter = 3, from = 100, until = 200",
        "pareto-q",
    );
    assert_eq!(
        (
            short.messages_late,
            short.updates_skipped,
            short.negotiations_failed,
            short.messages_lost
        ),
        (100, 0, 100, 0)
    );
    let [long, _] =
        diagnostics("kind = 'peer-delay', rounds = 9, from = 100, until = 200", "pareto-q");
    assert_eq!((long.messages_late, long.updates_skipped), (100, 100));
}

#[test]
fn cutting_the_link_changes_pareto_q_and_not_lewis() {
    let digest = |learner, fault| {
        finish(&setup(&format!("games = 3\nepisodes = 4\nfault = [{fault}]"), &[learner; 2]))
            .digest()
    };
    assert_ne!(digest("pareto-q", ""), digest("pareto-q", "{ kind = 'peer-cut' }"));
    assert_eq!(digest("lewis", ""), digest("lewis", "{ kind = 'peer-cut' }"));
}

#[test]
fn a_crash_plays_the_fallback_and_may_cost_the_memory() {
    let after = |memory: &str| {
        let keys = format!(
            "{DILEMMA}\nepisodes = 10\nmax_rounds = 200\nfault = [{{ kind = 'agent-crash', agent = 'a', memory = '{memory}', from = 50, until = 60, phase = 'reported' }}]"
        );
        play(&keys, &["q-learning", "{ kind = 'fixed', strategy = [0, 1] }"])
            .remove(0)
            .agents
            .remove(0)
    };
    assert_eq!((after("kept").actions[0], after("kept").diagnostics.fallback_rounds), (0, 10));
    // With its values wiped it is indifferent, and tries cooperating again.
    assert!(after("lost").actions[0] > 0);
}

#[test]
fn radio_faults_reroute_or_strand_packets() {
    let delivered = |fault: &str| {
        let text = format!(
            "game.gain_rule = 'proportional'\nfault = [{{ from = 50, {fault} }}]\n{}",
            CHAIN.replace("'lewis'", "{ kind = 'fixed', action = 'AF' }")
        );
        let mut world =
            finish(&sinkward_setup::RunSetup::parse(&text, &Default::default()).unwrap());
        let own = world.results().remove(0).agents.remove(0);
        (
            ((own.utility + own.energy_j.unwrap()) / 100.0).round() as u32,
            world.fault_reports()[0].took_effect,
        )
    };
    assert_eq!(delivered("kind = 'link-cut', between = ['a:2', 'a:1']"), (200, true));
    assert_eq!(
        delivered("kind = 'link-cut', between = ['a:1', 'a:2'], one_way = true"),
        (200, false)
    );
    assert_eq!(delivered("kind = 'sensor-down', sensor = 'a:1'"), (150, true));
    assert_eq!(delivered("kind = 'sink-down', agent = 'b'"), (100, true));
    assert_eq!(delivered("kind = 'jam', at = [6, 1], radius = 3"), (150, true));
    assert_eq!(delivered("kind = 'jam', at = [30, 30], radius = 3"), (200, false));
    assert_eq!(delivered("kind = 'path-loss', exponent = 4"), (200, true));
    assert!((110..170).contains(&delivered("kind = 'radio-loss', rate = 0.5").0));
}

#[test]
fn lewis_is_briefed_again_when_the_medium_changes() {
    // Without b's far sensor's help it delivers alone, until its own link is cut.
    let text = format!(
        "fault = [{{ kind = 'link-cut', between = ['a:2', 'a:1'], from = 50 }}]\n{}",
        CHAIN.replace("'lewis'", "{ kind = 'lewis', epsilon = 10 }")
    );
    let game = finish(&sinkward_setup::RunSetup::parse(&text, &Default::default()).unwrap())
        .results()
        .remove(0);
    assert_eq!(game.agents[0].delivery_ratio, Some(1.0));
    assert!(game.agents[0].actions[2] + game.agents[0].actions[3] >= 50);
}

#[test]
fn faults_that_never_took_effect_and_recoveries_are_reported() {
    let faults = "fault = [{ kind = 'peer-cut', from = 5000 }, { kind = 'peer-cut', from = 10, until = 20 }, { kind = 'agent-cut', agent = 'b', from = 100, until = 110 }]";
    let reports = |learner| {
        finish(&setup(&format!("{DILEMMA}\n{faults}"), &[learner; 2]))
            .fault_reports()
            .iter()
            .map(|report| (report.active_rounds, report.took_effect))
            .collect::<Vec<_>>()
    };
    assert_eq!(reports("grim"), [(0, false), (10, true), (10, true)]);
    assert_eq!(reports("lewis"), [(0, false), (10, false), (10, true)]);
    let recoveries = |learner| {
        play(&format!("{DILEMMA}\n{faults}"), &[learner, "{ kind = 'fixed', action = 'C' }"])[0]
            .recoveries
    };
    assert_eq!(
        [recoveries("tit-for-tat"), recoveries("grim")].map(|each| (
            each.recovered,
            each.rounds,
            each.unrecovered
        )),
        [(2, 1, 0), (1, 0, 1)]
    );
}
