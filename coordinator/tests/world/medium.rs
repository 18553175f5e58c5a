use crate::network;
use crate::plain::Plain;
use sinkward_coordinator::Plan;
use sinkward_coordinator::medium::Network;
use sinkward_numbers::Stream;

const DD: u8 = 0;
const AD: u8 = 2;
const AF: u8 = 3;
const THREE_SENSORS: &str = "agent = [{ sensors = [[5, 0], [15, 0]], sink = [0, 0] }, { sensors = [[10, 0]], sink = [0, 0] }]";

#[test]
fn the_worked_example_holds() {
    let expected = [
        ([DD, DD], [-0.0125625, 0.0], 7961),
        ([AF, AF], [199.92475, 99.962375], 1596),
        ([AD, AF], [199.9373125, -0.037625], 1996),
        ([AD, DD], [-0.025125, -0.0125], 7961),
    ];
    for (actions, rewards, lifetime) in expected {
        let mut game = crate::game(THREE_SENSORS);
        assert_eq!(game.network().unwrap().lifetime(&actions), Some(lifetime));
        for round in 1..=lifetime {
            let step = crate::step(&mut *game, &actions);
            assert!(
                step.rewards
                    .iter()
                    .zip(rewards)
                    .all(|(earned, reward)| (earned - reward).abs() < 1e-12),
                "{:?}",
                step.rewards
            );
            assert_eq!(step.ends_episode, round == lifetime);
        }
        assert_eq!([0, 1].map(|agent| game.level(agent, 10)).into_iter().min(), Some(0));
    }
}

#[test]
fn the_gain_rules_differ_as_described() {
    let reward = |keys: &str, actions: [u8; 2]| {
        crate::game(&format!("{keys}\n{THREE_SENSORS}")).payoff(&actions, 0).round()
    };
    assert_eq!(
        [[DD, DD], [AF, AF]].map(|actions| reward("game.gain_rule = 'flat'", actions)),
        [0.0, 100.0]
    );
    assert_eq!(
        [[DD, DD], [AF, AF]].map(|actions| reward("game.gain_rule = 'proportional'", actions)),
        [100.0, 200.0]
    );
    assert_eq!(reward("game.required_delivery = 0.5", [DD, DD]), 100.0);
}

/// Two to seven domains with common or separate sinks, on fields that need not be connected.
fn random_scenario(random: &mut Stream, keys: &str) -> (String, usize, f64) {
    let (agents, range) = (2 + random.below(6), [5.0, 9.0, f64::INFINITY][random.below(3)]);
    let sinks = 1 + random.below(agents);
    let agent = |agent| {
        format!("{{ sensors = {}, sink = [{}, 10] }}", 1 + random.below(8), 5 + 4 * (agent % sinks))
    };
    let list = (0..agents).map(agent).collect::<Vec<_>>().join(", ");
    (
        format!(
            "seed = {}\nfield.placement = 'uniform'\nradio.range = {range}\nagent = [{list}]\n{keys}",
            random.below(1 << 30)
        ),
        agents,
        range,
    )
}

fn next_actions(actions: &mut [u8], random: &mut Stream) {
    if random.chance(0.6) {
        actions.fill_with(|| random.below(4) as u8);
    }
}

#[test]
fn the_cached_medium_equals_a_plain_one() {
    let (mut random, mut deaths) = (Stream::new(1, "cached medium", 0), 0);
    for case in 0..200 {
        let goes_on = case % 2 == 0;
        let keys = format!(
            "battery.capacity = 2\nend.when = '{}'",
            if goes_on { "horizon" } else { "first-death" }
        );
        let (scenario, agents, range) = random_scenario(&mut random, &keys);
        let (mut game, mut actions) = (crate::game(&scenario), vec![0; agents]);
        let mut plain = Plain::like(game.network().unwrap(), range);
        for round in 0..120 {
            next_actions(&mut actions, &mut random);
            game.network().unwrap().prepare(0, round, &[]).unwrap();
            let step = crate::step(&mut *game, &actions);
            let (network, has_ended) = (game.network().unwrap(), step.ends_episode);
            assert_eq!(
                step.domains
                    .iter()
                    .map(|domain| domain.delivered as u32)
                    .zip(step.rewards)
                    .collect::<Vec<_>>(),
                plain.play(&actions),
                "{scenario}"
            );
            assert_eq!(has_ended, !goes_on && plain.charges.iter().any(|&charge| charge <= 0));
            if has_ended {
                break;
            }
            for agent in 0..agents {
                assert_eq!(
                    network.level(agent, 3 + agent as u16),
                    plain.level(agent, 3 + agent as u16, 2_000_000_000_000)
                );
            }
        }
        assert_eq!(game.network().unwrap().charges(), plain.charges);
        deaths += plain.charges.iter().filter(|&&charge| charge <= 0).count();
    }
    assert!(deaths > 100, "only {deaths} deaths were compared");
}

#[test]
fn energy_is_conserved_with_retries_harvesting_and_deaths() {
    let mut random = Stream::new(1, "conservation", 0);
    let settings = [
        "",
        "radio.loss = 0.3\nradio.retries = 3",
        "battery.harvest = 0.02\nbattery.spread = 0.5",
        "radio.loss = 0.2\nradio.retries = 1\nbattery.harvest = 0.05",
    ];
    for keys in settings.iter().cycle().take(80) {
        let (scenario, agents, _) = random_scenario(
            &mut random,
            &format!("battery.capacity = 3\nend.when = 'horizon'\n{keys}"),
        );
        let (mut network, mut actions, mut charged) = (network(&scenario), vec![0; agents], 0i128);
        for round in 0..200 {
            next_actions(&mut actions, &mut random);
            network.prepare(0, round, &[]).unwrap();
            charged += network
                .play(&actions)
                .unwrap()
                .0
                .iter()
                .map(|share| (share.joules * 1e12).round() as i128)
                .sum::<i128>();
        }
        let capacities = network.field().capacities.to_vec();
        let used: i128 = capacities
            .iter()
            .zip(network.charges())
            .map(|(full, left)| i128::from(full - left))
            .sum();
        assert_eq!(used + network.harvested(), charged, "{scenario}");
        assert!(
            network.charges().iter().zip(&capacities).all(|(charge, capacity)| charge <= capacity)
        );
        assert_eq!(network.harvested() > 0, keys.contains("harvest") && charged > 0);
    }
}

#[test]
fn placement_connects_every_sensor_or_says_why_not() {
    let connected = |placement: &str| {
        let plan = Plan::parse(&format!(
            "field.placement = '{placement}'\nagent = [{{ sensors = 10 }}, {{ sensors = 10 }}]"
        ))
        .unwrap();
        (0..50)
            .map(|game| Network::new(plan.site().unwrap(), game).unwrap())
            .filter(|network| [0, 1].map(|agent| network.reach(agent).1) == [10, 10])
            .count()
    };
    assert_eq!(connected("connected"), 50);
    assert!(connected("uniform") < 5);
    let hopeless = Plan::parse("radio.range = 0.5\nagent = [{}, {}]").unwrap();
    let error = Network::new(hopeless.site().unwrap(), 0).err().unwrap().to_string();
    assert!(error.contains("lengthen radio.range"), "{error}");
}

#[test]
fn distance_counts_height_and_exactly_the_range_is_a_link() {
    let reach = |position: &str| {
        network(&format!(
            "agent = [{{ sensors = [{position}], sink = [0.1, 0] }}, {{ sensors = [[50, 50]] }}]"
        ))
        .reach(0)
        .0
    };
    assert_eq!(["[6.1, 0]", "[6.1, 0, 0.1]", "[6.101, 0]"].map(reach), [1, 0, 0]);
}

#[test]
fn sixty_four_domains_deliver_when_all_forward() {
    let mut network = network(&format!("agent = [{}]", ["{ sensors = 3 }"; 64].join(", ")));
    assert!(network.play(&[AF; 64]).unwrap().0.iter().all(|share| share.delivered == 3.0));
    assert!(network.play(&[AD; 64]).unwrap().0.iter().any(|share| share.delivered < 3.0));
}

#[test]
fn markov_batteries_last_as_their_chain_says() {
    let mean_lifetime = |keys: &str| {
        let mut network = network(&format!("battery.model = 'markov'\n{keys}\n{THREE_SENSORS}"));
        let lifetime = |episode| {
            network.begin_episode(episode);
            (1..).find(|_| network.play(&[DD, AF]).unwrap().1).unwrap()
        };
        f64::from((0..4000).map(lifetime).sum::<u32>()) / 4000.0
    };
    // Only a's battery falls: 10 rounds at high, 5 at medium, and one more at low.
    let chains = "battery.chain.DD = { high_to_medium = 0.1, medium_to_low = 0.2 }\nbattery.chain.AF = { high_to_medium = 0, medium_to_low = 0 }";
    let with_last = mean_lifetime(chains);
    assert!((with_last - 16.0).abs() < 0.6, "{with_last}");
    assert!(
        (with_last - mean_lifetime(&format!("{chains}\nbattery.last_round_at_low = false")) - 1.0)
            .abs()
            < 1e-9
    );
}
