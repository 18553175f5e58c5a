//! NashQ and ParetoQ as published, with both Q-tables in one place, against the private ones.

use crate::{finish, setup};
use sinkward_agent::stage::LemkeHowson;
use sinkward_coordinator::World;
use sinkward_numbers::Stream;
use sinkward_protocol::{Phase, Profile, Turn};
use sinkward_setup::RunSetup;
use std::collections::HashMap;

type Tables = [[f64; 16]; 2];
type Strategies = [[f64; 4]; 2];

fn value(table: &[f64; 16], [x, y]: &Strategies) -> f64 {
    (0..4)
        .map(|row| x[row] * (0..4).map(|column| y[column] * table[4 * row + column]).sum::<f64>())
        .sum()
}

fn pure(joint: usize) -> Strategies {
    [joint / 4, joint % 4].map(|played| std::array::from_fn(|action| f64::from(action == played)))
}

/// The selection of docs/model.md, on values. Also says whether the choice is mixed.
fn select([a, b]: &Tables, is_pareto: bool) -> (Strategies, bool) {
    let (all, row, column) = (
        || 0..16,
        |joint: usize| (0..4).map(move |other| joint / 4 * 4 + other),
        |joint: usize| (0..4).map(move |other| 4 * other + joint % 4),
    );
    if let Some(joint) = all().find(|&j| all().all(|k| a[j] >= a[k] && b[j] >= b[k])) {
        return (pure(joint), false);
    }
    let is_nash = |&j: &usize| column(j).all(|k| a[j] >= a[k]) && row(j).all(|k| b[j] >= b[k]);
    let is_saddle = |&j: &usize| row(j).all(|k| a[k] >= a[j]) && column(j).all(|k| b[k] >= b[j]);
    let equilibrium = all().filter(is_nash).find(is_saddle).or(all().find(is_nash));
    let reference = equilibrium.map(pure).unwrap_or_else(|| {
        let both = LemkeHowson::default().solve([4, 4], [a, b]).unwrap().to_vec();
        [0, 4].map(|start| both[start..start + 4].try_into().unwrap())
    });
    let is_dominated =
        |j: usize| all().any(|k| a[k] >= a[j] && b[k] >= b[j] && (a[k] > a[j] || b[k] > b[j]));
    let better = all().find(|&j| {
        is_pareto
            && !is_dominated(j)
            && a[j] >= value(a, &reference)
            && b[j] >= value(b, &reference)
    });
    better.map_or((reference, equilibrium.is_none()), |joint| (pure(joint), false))
}

struct Textbook {
    q: HashMap<[u16; 2], (Tables, [f64; 16])>,
    state: [u16; 2],
    streams: [Stream; 2],
}

impl Textbook {
    /// Learns from both agents' turns, and gives their next actions and whether those are mixed.
    fn step(&mut self, turns: [Turn; 2], is_pareto: bool, training: u32) -> ([u8; 2], bool) {
        let next = turns.map(|turn| turn.level);
        if let [Some(a), Some(b)] = turns.map(|turn| turn.outcome) {
            let ahead = self.q.entry(next).or_default().0;
            let (strategies, joint) =
                (select(&ahead, is_pareto).0, usize::from(4 * a.action + b.action));
            let (tables, visits) = self.q.entry(self.state).or_default();
            visits[joint] += 1.0;
            let rate = (1.0 / visits[joint]).max(0.1);
            for (agent, reward) in [a.reward, b.reward].into_iter().enumerate() {
                let future =
                    if turns[0].round == 0 { 0.0 } else { value(&ahead[agent], &strategies) };
                tables[agent][joint] =
                    (1.0 - rate) * tables[agent][joint] + rate * (reward + 0.9 * future);
            }
        }
        self.state = next;
        let (strategies, is_mixed) = select(&self.q.entry(next).or_default().0, is_pareto);
        let explore = 1.0 - 0.95 / f64::from(training - 1) * f64::from(turns[0].episode);
        let action = |agent: usize| {
            let random = &mut self.streams[agent];
            if turns[0].phase == Phase::Training && random.unit() < explore {
                random.below(4)
            } else if is_mixed {
                random.pick(&strategies[agent])
            } else {
                strategies[agent].iter().position(|&p| p == 1.0).unwrap()
            }
        };
        ([0, 1].map(action).map(|action| action as u8), is_mixed)
    }
}

/// The textbook's world at the end, and the rounds in which it played a mixed equilibrium.
fn play_textbook(RunSetup { plan, agents }: &RunSetup, is_pareto: bool) -> (World, u64) {
    let mut world = World::new(plan.clone(), 0..plan.scenario.games).unwrap();
    world.set_profiles(vec![Profile::default(); 2]);
    world.begin().unwrap();
    let streams =
        |game: u32| [0, 1].map(|agent| Stream::new(agents[agent].seed, "learner", game.into()));
    let mut games: Vec<_> = world
        .games()
        .map(|game| Textbook { q: HashMap::new(), state: [0; 2], streams: streams(game) })
        .collect();
    let mut mixed = 0;
    while !world.is_over() {
        let [a, b] = [0, 1].map(|agent| world.round_for(agent, 0).turns);
        let choose = |turn: usize, actions: &mut [u8]| {
            let (chosen, is_mixed) = games[a[turn].game as usize].step(
                [a[turn], b[turn]],
                is_pareto,
                plan.scenario.episodes - 1,
            );
            actions.copy_from_slice(&chosen);
            mixed += u64::from(is_mixed);
            Ok(())
        };
        world.advance(sinkward_protocol::AgentSet::EMPTY, choose, |_| {}).unwrap();
    }
    (world, mixed)
}

fn compare(learner: &str) {
    let setup = setup("games = 1000\nepisodes = 5\nbattery.capacity = 30", &[learner; 2]);
    let (mut textbook, mixed) = play_textbook(&setup, learner == "pareto-q");
    let differing = textbook
        .results()
        .iter()
        .zip(finish(&setup).results())
        .filter(|(one, other)| one.digest != other.digest)
        .count();
    assert_eq!(differing, 0);
    assert!(mixed > 1000, "only {mixed} of {} rounds were mixed", textbook.game_rounds());
}

#[test]
fn private_pareto_q_moves_as_the_textbook_one() {
    compare("pareto-q");
}

#[test]
fn private_nash_q_moves_as_the_textbook_one() {
    compare("nash-q");
}
