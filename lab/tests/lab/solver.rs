//! The stage-game solver, judged in exact arithmetic.

use num_rational::BigRational as Exact;
use num_traits::{One, Signed, ToPrimitive, Zero};
use sinkward_agent::stage::{Agreement, LemkeHowson, Rule, agree, maximin};
use sinkward_coordinator::input::game_file::NormalForm;
use sinkward_lab::solve::solve;
use sinkward_numbers::Stream;
use sinkward_protocol::JointActions;

const KINDS: [&str; 6] = [
    "random",
    "all-zero",
    "small integers",
    "duplicate rows",
    "1e6 plus thousandths",
    "thousands and hundredths",
];

fn generate(kind: &str, random: &mut Stream) -> ([usize; 2], [Vec<f64>; 2]) {
    let [m, n] =
        if random.chance(0.5) { [4, 4] } else { [1 + random.below(6), 1 + random.below(6)] };
    let mut entry = || match kind {
        "all-zero" => 0.0,
        "small integers" | "duplicate rows" => random.below(4) as f64 - 1.0,
        "1e6 plus thousandths" => 1e6 + random.below(20) as f64 / 1000.0,
        "thousands and hundredths" => {
            1000.0 * random.below(3) as f64 - random.below(10) as f64 / 100.0
        }
        _ => random.unit(),
    };
    let mut tables: [Vec<f64>; 2] = std::array::from_fn(|_| (0..m * n).map(|_| entry()).collect());
    if kind == "duplicate rows" {
        let (from, to) = (random.below(m), random.below(m));
        tables.iter_mut().for_each(|table| table.copy_within(from * n..(from + 1) * n, to * n));
    }
    ([m, n], tables)
}

fn exact(values: &[f64]) -> Vec<Exact> {
    values.iter().map(|&value| Exact::from_float(value).unwrap()).collect()
}

/// Whether neither player could gain more than 1e-9 of its payoff range.
fn is_equilibrium([m, n]: [usize; 2], tables: &[Vec<f64>], strategies: &[f64]) -> bool {
    let [x, y] = [&strategies[..m], &strategies[m..]].map(|strategy| {
        assert!(
            strategy.iter().all(|&p| p >= 0.0)
                && (strategy.iter().sum::<f64>() - 1.0).abs() < 1e-12,
            "{strategy:?}"
        );
        let total: Exact = exact(strategy).iter().sum();
        exact(strategy).into_iter().map(|p| p / &total).collect::<Vec<_>>()
    });
    [(&x, &y, [n, 1]), (&y, &x, [1, n])].into_iter().zip(tables).all(
        |((own, other, strides), table)| {
            let table = exact(table);
            let against = |action: usize| {
                other
                    .iter()
                    .enumerate()
                    .filter(|(_, p)| !p.is_zero())
                    .map(|(reply, p)| p * &table[action * strides[0] + reply * strides[1]])
                    .sum()
            };
            let values: Vec<Exact> = (0..own.len()).map(against).collect();
            let regret = values.iter().max().unwrap()
                - own.iter().zip(&values).map(|(p, value)| p * value).sum::<Exact>();
            regret * Exact::from_integer(1_000_000_000.into())
                <= table.iter().max().unwrap() - table.iter().min().unwrap()
        },
    )
}

/// Both ways in which the solver is reached: with both tables at hand, and by negotiation.
fn check(counts: [usize; 2], tables: &[Vec<f64>]) {
    let direct = LemkeHowson::default().solve(counts, [&tables[0], &tables[1]]).unwrap().to_vec();
    assert!(is_equilibrium(counts, tables, &direct), "{tables:?}");
    let joints = JointActions::new(counts.into());
    match agree(&joints, tables, Rule::Nash).unwrap() {
        Agreement::Mixed(strategies) => assert_eq!(*strategies, *direct),
        pure => assert!(is_equilibrium(
            counts,
            tables,
            &[pure.strategy(&joints, 0), pure.strategy(&joints, 1)].concat()
        )),
    }
}

fn check_generated(games: usize) {
    std::thread::scope(|scope| {
        for kind in KINDS {
            let mut random = Stream::new(1, kind, 0);
            scope.spawn(move || {
                (0..games)
                    .map(|_| generate(kind, &mut random))
                    .for_each(|(counts, tables)| check(counts, &tables))
            });
        }
    });
}

#[test]
fn generated_games_get_true_equilibria() {
    check_generated(1500);
}

#[test]
#[ignore = "a soak of 100,000 games of each kind; docs/testing.md has the command"]
fn soak_generated_games() {
    check_generated(100_000);
}

#[test]
#[ignore = "needs ../shared; .ci/run runs it"]
fn shared_hard_games_get_true_equilibria() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data/games");
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut games: Vec<_> = files
        .filter(|path| path.extension().unwrap() == "nfg")
        .map(|path| NormalForm::read(&path).unwrap())
        .collect();
    let hard: Vec<serde_json::Value> = serde_json::from_slice(
        &std::fs::read(format!("{folder}/hard_bimatrix_games.json")).unwrap(),
    )
    .unwrap();
    games.extend(hard.iter().map(|game| NormalForm::parse("hard", &game.to_string()).unwrap()));
    games.retain(|game| game.actions.len() == 2);
    assert_eq!(games.len(), 20);
    for game in games {
        let counts = game.counts().try_into().unwrap();
        check(counts, &game.payoffs);
        assert!(is_equilibrium(counts, &game.payoffs, &solve(&game).unwrap().strategies.concat()));
    }
}

#[test]
fn payoffs_of_wildly_different_sizes_get_true_equilibria() {
    let mut random = Stream::new(1, "wild", 0);
    for _ in 0..1500 {
        let mut entry = || {
            random.below(3) as f64
                + (random.below(3) as f64) * 10f64.powi(-(8 + random.below(9) as i32))
        };
        check([5, 5], &[(); 2].map(|()| (0..25).map(|_| entry()).collect()));
    }
}

/// Lemke-Howson as textbooks give it: full tableaux of fractions, and the lexicographic rule.
fn textbook_path([m, n]: [usize; 2], tables: &[Vec<f64>; 2]) -> Vec<f64> {
    let positive = |player: usize, row: usize, column: usize| {
        Exact::from_float(tables[player][row * n + column] + 2.0).unwrap()
    };
    let unit = |is_one| if is_one { Exact::one() } else { Exact::zero() };
    let of_rows = (0..m).map(|i| {
        (
            i,
            (0..m)
                .map(|k| unit(k == i))
                .chain((0..n).map(|j| positive(0, i, j)))
                .chain([Exact::one()])
                .collect(),
        )
    });
    let of_columns = (0..n).map(|j| {
        (
            m + j,
            (0..m)
                .map(|i| positive(1, i, j))
                .chain((0..n).map(|k| unit(k == j)))
                .chain([Exact::one()])
                .collect(),
        )
    });
    let mut tableaux: [Vec<(usize, Vec<Exact>)>; 2] = [of_rows.collect(), of_columns.collect()];
    let (mut side, mut label) = (1, 0);
    loop {
        let (tableau, slacks) = (&mut tableaux[side], [0..m, m..m + n][side].clone());
        let ratios = |row: &[Exact]| {
            [m + n]
                .into_iter()
                .chain(slacks.clone())
                .map(|column| &row[column] / &row[label])
                .collect::<Vec<_>>()
        };
        let leaving = (0..tableau.len())
            .filter(|&row| tableau[row].1[label].is_positive())
            .min_by_key(|&row| ratios(&tableau[row].1))
            .unwrap();
        let pivot: Vec<Exact> =
            tableau[leaving].1.iter().map(|entry| entry / &tableau[leaving].1[label]).collect();
        for (_, row) in tableau.iter_mut() {
            *row =
                row.iter().zip(&pivot).map(|(entry, pivot)| entry - &row[label] * pivot).collect();
        }
        (side, label) = (1 - side, std::mem::replace(&mut tableau[leaving], (label, pivot)).0);
        if label == 0 {
            break;
        }
    }
    let strategy = |side: usize, labels: std::ops::Range<usize>| {
        let values: Vec<Exact> = labels
            .map(|label| {
                tableaux[side]
                    .iter()
                    .find(|row| row.0 == label)
                    .map_or(Exact::zero(), |row| row.1[m + n].clone())
            })
            .collect();
        values
            .iter()
            .map(|value| (value / values.iter().sum::<Exact>()).to_f64().unwrap())
            .collect::<Vec<_>>()
    };
    [strategy(1, 0..m), strategy(0, m..m + n)].concat()
}

#[test]
fn it_follows_the_textbook_path_even_through_ties() {
    let mut random = Stream::new(1, "path", 0);
    for kind in ["random", "small integers", "duplicate rows"].iter().cycle().take(900) {
        let (counts, tables) = generate(kind, &mut random);
        let ours = LemkeHowson::default().solve(counts, [&tables[0], &tables[1]]).unwrap().to_vec();
        assert!(
            ours.iter()
                .zip(textbook_path(counts, &tables))
                .all(|(ours, theirs)| (ours - theirs).abs() < 1e-9),
            "{tables:?}"
        );
    }
}

#[test]
fn maximin_is_the_value_of_the_zero_sum_game() {
    let mut random = Stream::new(1, "maximin", 0);
    for kind in KINDS.iter().cycle().take(3000) {
        let (counts, [own, _]) = generate(kind, &mut random);
        let (joints, opposed) = (
            JointActions::new(counts.into()),
            own.iter().map(|payoff| -payoff).collect::<Vec<_>>(),
        );
        let [first, second] = [(0, &own), (1, &opposed)]
            .map(|(agent, payoffs)| maximin(&joints, agent, payoffs).unwrap());
        assert!((first.value + second.value).abs() <= 1e-9 * (1.0 + first.value.abs()));
        assert!(is_equilibrium(
            counts,
            &[own, opposed],
            &[first.strategy, second.strategy].concat()
        ));
    }
}

#[test]
fn the_thesis_figure_2_3_games_are_chosen_as_it_says() {
    let joints = JointActions::new(vec![2, 2]);
    let choices = |a: [f64; 4], b: [f64; 4]| {
        [Rule::Nash, Rule::Pareto].map(|rule| agree(&joints, &[a.into(), b.into()], rule).unwrap())
    };
    assert_eq!(choices([10.0, 0.0, 3.0, -1.0], [9.0, 3.0, 0.0, 2.0]), [0, 0].map(Agreement::Pure));
    assert_eq!(choices([5.0, 0.0, 6.0, 2.0], [5.0, 6.0, 0.0, 2.0]), [3, 0].map(Agreement::Pure));
    assert_eq!(choices([10.0, 0.0, 3.0, 2.0], [9.0, 3.0, 0.0, 2.0]), [0, 0].map(Agreement::Pure));
}

#[test]
fn the_literal_rule_lets_one_agent_exploit_the_other() {
    let (joints, tables) =
        (JointActions::new(vec![2, 2]), [vec![6.0, 2.0, 5.0, 0.0], vec![0.0, 2.0, 5.0, 6.0]]);
    assert_eq!(
        [Rule::Pareto, Rule::LiteralPareto].map(|rule| agree(&joints, &tables, rule).unwrap()),
        [2, 0].map(Agreement::Pure)
    );
}

#[test]
fn three_players_without_a_pure_equilibrium_play_maximin_and_solve_refuses() {
    let joints = JointActions::new(vec![2, 2, 2]);
    let matches = |one: usize, other: usize, sign: f64| {
        (0..8)
            .map(|joint| {
                sign * f64::from(joints.actions(joint)[one] == joints.actions(joint)[other])
            })
            .collect::<Vec<_>>()
    };
    let payoffs = vec![matches(0, 1, 1.0), matches(1, 2, 1.0), matches(2, 0, -1.0)];
    assert_eq!(agree(&joints, &payoffs, Rule::Nash), Some(Agreement::Mixed([0.5; 6].into())));
    let error = solve(&NormalForm { actions: vec![vec!["1".into(), "2".into()]; 3], payoffs })
        .unwrap_err()
        .to_string();
    assert!(error.contains("two players only"), "{error}");
}
