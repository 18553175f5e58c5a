//! Deadlines and pace, on a clock that the test moves.

use crate::setup;
use sinkward_coordinator::run::{Controls, Output, RunSupervisor};
use sinkward_coordinator::{Coordinator, World};
use sinkward_lab::local::LocalAgents;
use std::cell::Cell;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);

/// Plays with the answers of the `silent` agents lost from round 5 on, and time passing by `tick`.
/// Returns the time and step at which the run ended or dropped an agent, and why.
fn play(
    keys: &str,
    pace: Option<f64>,
    silent: &[usize],
    tick: Duration,
) -> (Duration, u64, String) {
    let setup = setup(&format!("game.kind = 'wban'\n{keys}"), &["random"; 2]);
    let coordinator = Coordinator::new(World::new(setup.plan, 0..1).unwrap(), None, 0).unwrap();
    let (start, passed) = (Instant::now(), Cell::new(Duration::ZERO));
    let clock = || start + passed.get();
    let mut run =
        RunSupervisor::new(coordinator, Controls { pace, ..Controls::default() }, &clock).unwrap();
    let mut agents = LocalAgents::without_storage(&setup.agents);
    agents.join(&mut run.coordinator, &mut run.out).unwrap();
    for _ in 0..100_000 {
        while !run.out.is_empty() {
            agents.deliver(&mut run.out, |_, _| {}).unwrap();
            agents
                .answers
                .retain(|(from, _)| !silent.contains(from) || run.coordinator.world.step() < 5);
            agents.answer(&mut run.coordinator, &mut run.out).unwrap();
            run.follow().unwrap();
        }
        passed.set(passed.get() + tick);
        let ending = match (run.tick(&|_| None), run.out.first()) {
            (Err(error), _) => error.to_string(),
            (_, Some(Output::Drop(agent, reason))) => format!("{agent} {reason}"),
            _ if run.coordinator.is_done() => "done".into(),
            _ => continue,
        };
        return (passed.get(), run.coordinator.world.step(), ending);
    }
    (passed.get(), run.coordinator.world.step(), "still waiting".into())
}

#[test]
fn a_run_gives_up_after_its_patience_and_names_who_is_missing() {
    let (time, step, ending) = play("recovery.patience = '10m'", None, &[1], TICK);
    assert_eq!((time.as_secs(), step), (600, 5));
    assert!(ending.contains("waiting for agent b"), "{ending}");
}

#[test]
fn carry_on_drops_a_silent_agent_at_the_rounds_deadline() {
    let keys = "recovery = { on_absence = 'carry-on', round_deadline = '90s' }";
    let (time, _, ending) = play(keys, None, &[1], TICK);
    assert_eq!((time.as_secs(), &*ending), (90, "1 dropped: it missed the round's deadline"));
}

#[test]
fn time_in_which_the_coordinator_was_suspended_counts_towards_no_deadline() {
    let (.., ending) = play("recovery.patience = '10m'", None, &[1], Duration::from_secs(3600));
    assert_eq!(ending, "still waiting");
}

#[test]
fn a_paced_run_takes_its_rounds_divided_by_its_pace() {
    let (time, _, ending) = play("max_rounds = 100", Some(0.5), &[], TICK);
    assert_eq!((time.as_secs(), &*ending), (200, "done"));
}
