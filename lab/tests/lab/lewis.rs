//! LEWIS's guarantee, and the paper's theorems and baselines.

use crate::{mean, play, share};
use sinkward_agent::learners::Lewis;
use sinkward_agent::stage::maximin;
use sinkward_agent::{Clock, Context, Learner, Observation};
use sinkward_lab::reproduce::{matching_pennies, payoff_deviation, stages_to_assign};
use sinkward_numbers::Stream;
use sinkward_numbers::curve::Moments;
use sinkward_protocol::{JointActions, Outcome, Phase, Role, Setting};

struct Trial {
    counts: [usize; 2],
    payoffs: Vec<f64>,
    discount: f64,
    epsilon: f64,
    literal: bool,
}

impl Trial {
    /// The discounted payoff, with maximin as the tail, against an adversary that sees all that
    /// has happened and, if it is a seer, this round's action too.
    fn payoff(&self, adversary: usize, is_seer: bool, tail: f64, random: &mut Stream) -> f64 {
        let role = |count: usize| Role {
            name: String::new(),
            actions: vec![String::new(); count],
            cooperate: 0,
            defect: 0,
            helpful: 0,
        };
        let setting = Setting {
            peers: [1].into_iter().collect(),
            deciders: 1,
            features: Vec::new(),
            has_masks: false,
            game: "matrix".into(),
            roles: self.counts.map(role).into(),
            me: 0,
            discount: Some(self.discount),
            first_game: 0,
            games: 1,
            episodes: 1,
        };
        let params = toml::Value::from(toml::Table::from_iter([
            ("epsilon".into(), self.epsilon.into()),
            ("literal".into(), self.literal.into()),
        ]))
        .try_into()
        .unwrap();
        let lewis = Lewis::new(&params, &Context::new(&setting)).unwrap();
        let (mut memory, mut outcome, mut total, mut weight) =
            (lewis.memory(), None::<Outcome>, 0.0, 1.0);
        for round in 0..1 + adversary * 37 % 150 {
            let (clock, is_first) = (
                Clock {
                    step: round as u64,
                    episode: 0,
                    round: round as u32,
                    phase: Phase::Reported,
                },
                round == 0,
            );
            let seen = Observation {
                clock,
                new_episode: is_first,
                outcome,
                level: Some(1),
                heard: &[],
                partners: sinkward_protocol::AgentSet::EMPTY,
                decider: 0,
                features: &[],
                legal: sinkward_protocol::ActionSet::first(2),
                payoffs: &self.payoffs,
                drains: &[],
                charges: &[],
                new_briefing: is_first,
            };
            lewis.observe(&mut memory, &seen, random);
            let action = lewis.act(&mut memory, &clock, random).action;
            let row = |action: usize| &self.payoffs[action * self.counts[1]..][..self.counts[1]];
            let guessed =
                row(if is_seer { action } else { outcome.map_or(0, |last| last.action.into()) });
            let by = |sign: f64| {
                (0..guessed.len())
                    .min_by(|&one, &other| {
                        (sign * guessed[one]).total_cmp(&(sign * guessed[other]))
                    })
                    .unwrap()
            };
            // Spiteful; kind at first, to lure it into risks; kind and spiteful in turns; random.
            let reply = [
                by(1.0),
                by(if round < 10 { -1.0 } else { 1.0 }),
                by(if round % 3 == 0 { -1.0 } else { 1.0 }),
                random.below(guessed.len()),
            ][adversary % 4];
            outcome = Some(Outcome {
                action: action as u8,
                reward: row(action)[reply],
                ..Outcome::default()
            });
            (total, weight) = (
                total + (1.0 - self.discount) * weight * row(action)[reply],
                weight * self.discount,
            );
        }
        total + weight * tail
    }
}

#[test]
fn its_payoff_never_falls_below_maximin_less_epsilon() {
    let (mut random, mut kinds) = (Stream::new(1, "security", 0), [0; 2]);
    for case in 0..600 {
        let (counts, scale) =
            ([2 + random.below(3), 2 + random.below(3)], [0.1, 1.0, 3000.0][case % 3]);
        let payoffs: Vec<f64> =
            (0..counts[0] * counts[1]).map(|_| scale * (random.below(7) as f64 - 3.0)).collect();
        let security = maximin(&JointActions::new(counts.into()), 0, &payoffs).unwrap();
        let trial = Trial {
            counts,
            payoffs,
            discount: [0.3, 0.9, 0.99][random.below(3)],
            epsilon: scale * [0.0, 0.01, 0.5][random.below(3)],
            literal: false,
        };
        let (floor, is_pure) =
            (security.value - trial.epsilon - 1e-9 * scale, security.strategy.contains(&1.0));
        kinds[usize::from(is_pure)] += 1;
        if is_pure {
            assert!(
                (0..12)
                    .all(|adversary| trial.payoff(adversary, true, security.value, &mut random)
                        >= floor),
                "{:?}",
                trial.payoffs
            );
        } else {
            let payoffs: Moments =
                (0..100).map(|_| trial.payoff(case, false, security.value, &mut random)).collect();
            assert!(
                payoffs.mean().unwrap() + 4.5 * payoffs.deviation().unwrap() / 10.0 >= floor,
                "{:?}",
                trial.payoffs
            );
        }
    }
    assert!(kinds.iter().all(|&count| count > 150), "{kinds:?}");
}

#[test]
fn with_no_epsilon_rounding_admits_no_risk() {
    for discount in [0.1, 0.6, 0.7, 0.95, 0.999] {
        let lewis = format!("{{ kind = 'lewis', epsilon = 0, discount = {discount} }}");
        assert_eq!(
            share(&play("game.kind = 'wban'\nmax_rounds = 20000", &[&lewis, &lewis]), 0, 1),
            1.0
        );
    }
}

#[test]
fn theorem_1_gives_table_1_and_play_agrees() {
    // The paper prints 1 for 90% at δ = 0.1, where its own formula gives 0.
    let table = [
        (0.99, [1, 2, 3, 5, 6, 9, 12, 20, 43]),
        (0.95, [1, 1, 2, 3, 4, 5, 8, 13, 28]),
        (0.9, [0, 1, 1, 2, 3, 4, 6, 10, 21]),
    ];
    for (wanted, (tenth, stage)) in table
        .into_iter()
        .flat_map(|(wanted, stages)| (1..).zip(stages).map(move |each| (wanted, each)))
    {
        let discount = f64::from(tenth) / 10.0;
        assert_eq!(stages_to_assign(wanted, discount), stage);
        let assigned = |rounds: u32| {
            let lewis = format!("{{ kind = 'lewis', discount = {discount} }}");
            play(
                &format!(
                    "max_rounds = {rounds}\ngame = {{ kind = 'matrix', payoffs = [[[1]], [[1]]] }}"
                ),
                &[&lewis, "random"],
            )[0]
            .agents[0]
                .discounted_payoff
        };
        assert!(assigned(stage + 1) >= wanted - 1e-12 && (stage == 0 || assigned(stage) < wanted));
    }
}

#[test]
fn theorem_2_gives_the_spread_of_matching_pennies() {
    for discount in [0.1, 0.5, 0.9, 0.99] {
        let [discounted, average] = matching_pennies(discount, 3000, 100, 1)
            .unwrap()
            .map(|moments| moments.deviation().unwrap());
        assert!(
            (discounted / payoff_deviation(discount, 100) - 1.0).abs() < 0.05
                && (average / 0.1 - 1.0).abs() < 0.05,
            "{discounted} {average}"
        );
    }
}

#[test]
fn the_power_control_baselines_match_table_3() {
    let table = [
        (0.5, [-5.03, -3.10], [-4.94, -3.09]),
        (0.75, [-5.02, -3.13], [-4.87, -3.00]),
        (0.9, [-5.02, -3.16], [-4.83, -2.98]),
        (0.95, [-5.02, -3.17], [-4.82, -2.99]),
    ];
    for (discount, with_deviation, lewis) in table {
        let payoffs = |first: &str, second: &str| {
            let text = crate::scenario("game.kind = 'power-control'", &[first, second])
                .replace("{ learner", &format!("{{ discount = {discount}, learner"));
            let game = crate::finish(
                &sinkward_setup::RunSetup::parse(&text, &Default::default()).unwrap(),
            )
            .results()
            .remove(0);
            [0, 1].map(|agent| (game.agents[agent].discounted_payoff * 100.0).round() / 100.0)
        };
        let (nash, agreed) =
            ("{ kind = 'fixed', action = 30 }", "{ kind = 'markov-search', agreed = [25, 30] }");
        assert_eq!(payoffs(nash, nash), [-5.01, -3.18]);
        assert_eq!(payoffs(agreed, agreed), [-5.03, -3.07]);
        // At δ = 0.5 the table prints −3.07, and the authors' own plot has −3.096.
        assert_eq!(
            payoffs(agreed, "{ kind = 'markov-search', agreed = [25, 30], deviate_in = 1 }"),
            with_deviation
        );
        assert_eq!(payoffs("lewis", "lewis"), lewis);
    }
}

#[test]
fn the_markov_search_settles_and_then_keeps_to_its_pair() {
    let games =
        play("game.kind = 'power-control'\ngames = 200\nepisodes = 2", &["markov-search"; 2]);
    assert!(games.iter().all(|game| game.agents.iter().all(|agent| agent.actions.contains(&500))));
    let total = |games: &[_]| mean(games, |game| game.agents[0].utility + game.agents[1].utility);
    assert!(
        total(&games) > total(&play("game.kind = 'power-control'\ngames = 200", &["random"; 2]))
    );
}

#[test]
fn two_phase_transmits_for_29_rounds_or_not_at_all_and_punishes() {
    let two_phase = |discount: f64| format!("{{ kind = 'two-phase', discount = {discount} }}");
    let transmissions = |urgent: f64| {
        play("game.kind = 'wban'", &[&two_phase(urgent), &two_phase(0.95)])[0].agents[0].actions[1]
    };
    assert_eq!([0.6, 0.8, 0.85, 0.9].map(transmissions), [100, 100, 29, 29]);
    let patient = "{ kind = 'two-phase', discount = 0.95, peer_discount = 0.9 }";
    assert_eq!(
        play("game.kind = 'wban'", &["{ kind = 'fixed', action = 'NT' }", patient])[0].agents[1]
            .actions,
        [1, 99]
    );
}

#[test]
fn the_literal_algorithm_breaks_the_guarantee_where_maximin_is_mixed() {
    // In matching pennies a winner repeats its action, and this opponent answers the last one.
    let payoff = |literal: bool| {
        let trial = Trial {
            counts: [2, 2],
            payoffs: vec![1.0, -1.0, -1.0, 1.0],
            discount: 0.9,
            epsilon: 0.0,
            literal,
        };
        let mut random = Stream::new(1, "luck", 0);
        (0..5000)
            .map(|_| trial.payoff(4, false, 0.0, &mut random))
            .collect::<Moments>()
            .mean()
            .unwrap()
    };
    let (literal, default) = (payoff(true), payoff(false));
    println!("the value is 0; the literal algorithm earns {literal}, and the default {default}");
    assert!(literal < -0.03 && default.abs() < 0.015);
}
