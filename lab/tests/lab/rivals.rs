//! Each rival does what its source proves or reports.

use crate::{DILEMMA, PENNIES, mean, play, share};

const DEFECTOR: &str = "{ kind = 'fixed', action = 'D' }";

#[test]
fn tit_for_tat_copies_and_grim_never_forgives() {
    let lapse = format!(
        "{DILEMMA}\nmax_rounds = 20\nfault = [{{ kind = 'agent-cut', agent = 'b', from = 5, until = 7 }}]"
    );
    let cooperations = |learner| {
        play(&lapse, &[learner, "{ kind = 'fixed', action = 'C' }"])[0].agents[0].actions[0]
    };
    // b's domain defects in rounds 5 and 6, and b announces the second of those.
    assert_eq!([cooperations("tit-for-tat"), cooperations("grim")], [19, 7]);
    for learner in ["tit-for-tat", "grim"] {
        assert_eq!(share(&play(DILEMMA, &[learner; 2]), 0, 0), 1.0);
        assert_eq!(play(DILEMMA, &[learner, DEFECTOR])[0].agents[0].actions[0], 1);
    }
}

#[test]
fn against_grim_defecting_pays_only_below_the_folk_theorems_discount() {
    // 3 ≥ 5(1 − δ) + δ exactly when δ ≥ ½.
    let gain = |discount: f64| {
        let payoff = |action: &str| {
            let text = format!(
                "{DILEMMA}\nagent = [{{ learner = 'grim' }}, {{ discount = {discount}, learner = {{ kind = 'fixed', action = '{action}' }} }}]"
            );
            crate::finish(&sinkward_setup::RunSetup::parse(&text, &Default::default()).unwrap())
                .results()[0]
                .agents[1]
                .discounted_payoff
        };
        payoff("D") - payoff("C")
    };
    assert!(gain(0.49) > 0.0 && gain(0.51) < 0.0);
}

#[test]
fn q_learning_converges_to_the_best_reply_in_a_stationary_world() {
    let learner = "{ kind = 'q-learning', min_rate = 0, discount = 0.5 }";
    let games = play(
        &format!("{PENNIES}\ngames = 50\nepisodes = 20"),
        &[learner, "{ kind = 'fixed', strategy = [0.35, 0.65] }"],
    );
    assert_eq!(share(&games, 0, 1), 1.0);
}

#[test]
fn wolf_phc_is_rational_and_converges_where_plain_hill_climbing_circles() {
    let games = play(
        &format!("{PENNIES}\ngames = 20\nepisodes = 10"),
        &["{ kind = 'wolf-phc', min_rate = 0.01 }", "{ kind = 'fixed', strategy = [0.2, 0.8] }"],
    );
    assert!(share(&games, 0, 1) > 0.9);
    let distance_from_equilibrium = |losing_step: f64| {
        let learner = format!(
            "{{ kind = 'wolf-phc', discount = 0, min_rate = 0.01, winning_step = 0.0001, losing_step = {losing_step} }}"
        );
        let opener = format!(
            "{PENNIES}\ngames = 30\nepisodes = 100\nmax_rounds = 1000\nfault = [{{ kind = 'agent-crash', agent = 'b', clock = 'run', until = 5000 }}]"
        );
        mean(&play(&opener, &[&learner, &learner]), |game| {
            (game.agents[0].actions[0] as f64 / 1000.0 - 0.5).abs()
        })
    };
    let (wolf, plain) = (distance_from_equilibrium(0.0002), distance_from_equilibrium(0.0001));
    assert!(wolf < 0.1 && wolf < plain / 2.0, "{wolf} against {plain}");
}

#[test]
fn exp3_keeps_its_regret_within_the_proved_bound() {
    // With rewards from 0 to 1, regret is at most (e − 1)·γ·G + K·ln K / γ.
    let game = "games = 40\nmax_rounds = 20000\ngame = { kind = 'matrix', payoffs = [[[1, 0], [0, 1], [0.4, 0.4]], [[0, 0], [0, 0], [0, 0]]] }";
    let games = play(
        game,
        &["{ kind = 'exp3', gamma = 0.02 }", "{ kind = 'fixed', strategy = [0.3, 0.7] }"],
    );
    let best = mean(&games, |game| game.agents[1].actions[1] as f64);
    let regret = best - mean(&games, |game| game.agents[0].utility);
    assert!(
        regret > 0.0
            && regret <= (std::f64::consts::E - 1.0) * 0.02 * best + 3.0 * 3f64.ln() / 0.02,
        "{regret}"
    );
}

#[test]
fn m_qubed_learns_to_cooperate_with_itself_and_is_secure() {
    let keys = format!("{DILEMMA}\ngames = 20\nepisodes = 40\nmax_rounds = 2000");
    let together = mean(&play(&keys, &["m-qubed"; 2]), |game| game.agents[0].utility / 2000.0);
    assert!(together > 2.7, "{together}");
    let exploited =
        mean(&play(&keys, &["m-qubed", DEFECTOR]), |game| game.agents[0].utility / 2000.0);
    assert!(exploited > 0.99, "{exploited}");
}

/// Action 0 pays 10 in three rounds of ten, and action 1 always pays 2. Clamped to the range of
/// the expected rewards, the better action would look the worse.
#[test]
fn exp3_and_m_qubed_count_rewards_beyond_the_expected_ones_in_full() {
    use sinkward_agent::learners::{Exp3, MQubed};
    use sinkward_agent::{Clock, Context, Learner, Observation};
    use sinkward_protocol::{Announcement, Outcome, Phase};

    fn late_share_of_action_0<L: Learner>(params: &str) -> f64 {
        let setting = crate::setup(crate::DILEMMA, &["random"; 2]).plan.setting(0, 0..1);
        let learner = L::new(&toml::from_str(params).unwrap(), &Context::new(&setting)).unwrap();
        let (mut memory, mut random) =
            (learner.memory(), sinkward_numbers::Stream::new(1, "test", 0));
        let announcement = Announcement { action: Some(0), ..Announcement::default() };
        let heard = [sinkward_agent::Heard { peer: 1, age: 0, overtaken: false, announcement }];
        let (mut outcome, mut count) = (None, 0);
        for round in 0..40_000 {
            let clock = Clock { step: round.into(), episode: 0, round, phase: Phase::Reported };
            let seen = Observation {
                clock,
                new_episode: round == 0,
                outcome,
                level: Some(1),
                heard: &heard,
                partners: sinkward_protocol::AgentSet::EMPTY,
                decider: 0,
                features: &[],
                legal: sinkward_protocol::ActionSet::first(2),
                payoffs: &[3.0, 1.0, 2.0, 2.0],
                drains: &[],
                charges: &[],
                new_briefing: round == 0,
            };
            learner.observe(&mut memory, &seen, &mut random);
            let action = learner.act(&mut memory, &clock, &mut random).action as u8;
            let reward = if action == 1 { 2.0 } else { 10.0 * f64::from(random.chance(0.3)) };
            outcome = Some(Outcome { action, reward, ..Outcome::default() });
            count += u32::from(round >= 30_000 && action == 0);
        }
        f64::from(count) / 10_000.0
    }
    assert!(late_share_of_action_0::<Exp3>("") > 0.9);
    assert!(late_share_of_action_0::<MQubed>("alpha = 0.01\ndiscount = 0.5") > 0.9);
}
