//! Lossy links, traces, shadowing, movement, harvesting, and other ends of life.

use crate::network;
use sinkward_coordinator::Plan;
use sinkward_coordinator::medium::Network;
use sinkward_numbers::Stream;
use sinkward_settings::document::Document;
use std::fmt::Write;

const AF: [u8; 2] = [3, 3];
const CHAIN: &str = "agent = [{ sensors = [[5, 0], [10, 0], [15, 0], [20, 0]], sink = [0, 0] }, { sensors = [[0, 5]], sink = [0, 0] }]";

/// The network of a scenario that names the given files.
fn network_with(scenario: &str, files: &[(&str, &str)]) -> Network {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    Network::new(
        Plan::new(
            &Document::parse(&folder.path().join("s.toml"), scenario).unwrap(),
            &Default::default(),
        )
        .unwrap()
        .site()
        .unwrap(),
        0,
    )
    .unwrap()
}

/// The rounds until the episode ends, up to `limit`.
fn lifetime(mut network: Network, limit: u32) -> u32 {
    let ends = |&round: &u32| {
        network.prepare(0, round - 1, &[]).unwrap();
        network.play(&AF).unwrap().1
    };
    (1..limit).find(ends).unwrap_or(limit)
}

#[test]
fn delivery_over_a_lossy_chain_matches_its_closed_form() {
    for retries in [0, 2] {
        let keys = format!(
            "radio = {{ loss = 0.3, retries = {retries} }}\nbattery.capacity = 1e6\ngame.required_delivery = 0.75"
        );
        let mut game = crate::game(&format!("{keys}\n{CHAIN}"));
        let hop = 1.0 - 0.3f64.powi(retries + 1);
        let chances = [1, 2, 3, 4].map(|hops| hop.powi(hops));
        let all = chances.iter().product::<f64>();
        let all_but_one: f64 = chances.iter().map(|chance| all / chance * (1.0 - chance)).sum();

        let (table, payoff) = (game.network().unwrap().cost(&AF).shares[0], game.payoff(&AF, 0));
        assert!((table.delivered - chances.iter().sum::<f64>()).abs() < 1e-12);
        assert!((payoff + table.joules - (400.0 * all + 300.0 * all_but_one)).abs() < 1e-9);
        let rounds: Vec<_> = (0..40_000).map(|_| crate::step(&mut *game, &AF)).collect();
        let mean = |of: fn(&_) -> f64| rounds.iter().map(of).sum::<f64>() / 40_000.0;
        assert!((mean(|step| step.domains[0].delivered) - table.delivered).abs() < 0.02);
        assert!((mean(|step| step.domains[0].joules) / table.joules - 1.0).abs() < 0.01);
        assert!((mean(|step| step.rewards[0]) - payoff).abs() < 2.5);
    }
}

#[test]
fn routes_take_the_least_expected_energy() {
    let delivered = |direct: f64| {
        let links = format!(
            "time,src,dst,pdr\n0,far,sink,{direct}\n0,far,near,1\n0,near,sink,1\n0,other,sink,1"
        );
        let scenario = "radio.links = 'l.csv'\nagent = [{ sensors = ['far', 'near'], sink = 'sink' }, { sink = 'sink' }]";
        network_with(scenario, &[("l.csv", &links)]).cost(&AF).shares[0].delivered
    };
    // The detour costs about three transmissions.
    assert_eq!([0.5, 0.25].map(delivered), [1.5, 2.0]);
}

#[test]
fn a_trace_that_equals_the_disc_model_gives_its_results() {
    let mut random = Stream::new(1, "disc trace", 0);
    let nodes: Vec<[f64; 2]> =
        (0..50).map(|_| [40.0 * random.unit(), 20.0 * random.unit()]).collect();
    let (mut layout, mut links) = (String::new(), String::new());
    for (from, [x, y]) in nodes.iter().enumerate().rev() {
        writeln!(layout, "{from} {x} {y}").unwrap();
        for (to, _) in
            nodes.iter().enumerate().filter(|(_, other)| (other[0] - x).hypot(other[1] - y) <= 6.0)
        {
            writeln!(links, "0;{from};{to};1").unwrap();
        }
    }
    let scenario = "field.layout = 'layout'\nagent = [{ sink = 0 }, { sink = 1 }]";
    let files = [("layout", &*layout), ("links", &*links)];
    let (mut disc, mut traced) = (
        network_with(scenario, &files),
        network_with(&format!("radio.links = 'links'\n{scenario}"), &files),
    );
    for round in 0..100 {
        let actions = [random.below(4) as u8, random.below(4) as u8];
        let [one, other] = [&mut disc, &mut traced].map(|network| {
            network.prepare(0, round, &[]).unwrap();
            network
                .play(&actions)
                .unwrap()
                .0
                .iter()
                .map(|share| (share.delivered, share.joules))
                .collect::<Vec<_>>()
        });
        assert_eq!(one, other);
    }
    assert_eq!(disc.charges(), traced.charges());
    assert!(disc.reach(0).1 > 10);
}

#[test]
fn measured_links_are_one_way_follow_time_and_repeat() {
    let links = "time,src,dst,pdr\n0,a,s,1\n0,s,b,1\n20,a,s,0\n20,b,s,1";
    let mut network = network_with(
        "round_seconds = 10\nradio.links = 'l'\nagent = [{ sink = 's' }, { sink = 's' }]",
        &[("l", links)],
    );
    let reach = (0..6).map(|round| {
        network.prepare(0, round, &[]).unwrap();
        [0, 1].map(|agent| network.reach(agent).1)
    });
    assert_eq!(reach.collect::<Vec<_>>(), [[1, 0], [1, 0], [0, 1], [0, 1], [1, 0], [1, 0]]);
}

#[test]
fn shadowing_links_a_pair_as_often_as_the_normal_law_says() {
    // At twice the range and an exponent of 2 the margin is −6.02 dB, or 1.505 deviations.
    let plan = Plan::parse("radio.preset = 'shadowing'\nagent = [{ sensors = [[12, 0]], sink = [0, 0] }, { sensors = [[94, 0]], sink = [100, 0] }]").unwrap();
    let networks: Vec<_> =
        (0..4000).map(|game| Network::new(plan.site().unwrap(), game).unwrap()).collect();
    let [far, at_range] = [0, 1].map(|agent| {
        networks.iter().map(|network| network.reach(agent).0).sum::<usize>() as f64 / 4000.0
    });
    assert!((far - 0.0662).abs() < 0.012 && (at_range - 0.5).abs() < 0.025, "{far} {at_range}");
}

#[test]
fn the_cc2420_preset_spends_what_its_currents_say() {
    let seconds = 133.0 * 8.0 / 250_000.0;
    let joules = network(&format!(
        "radio = {{ preset = 'cc2420', duty_cycle = 0, sleep_power = 0 }}\n{CHAIN}"
    ))
    .cost(&AF)
    .shares[0]
        .joules;
    assert!((joules - 3.0 * seconds * (10.0 * 17.4e-3 + 6.0 * 18.8e-3)).abs() < 1e-10);
}

#[test]
fn sensors_follow_a_movement_file() {
    let moves = "$node_(1) set X_ 1\n$node_(1) set Y_ 0\n$node_(2) set X_ 0\n$node_(2) set Y_ 2\n\
                 $ns_ at 10 \"$node_(1) setdest 0 0 5\"\n$ns_ at 0 \"$node_(1) setdest 100 0 1\"";
    let mut network = network_with(
        "movement.file = 'm'\nagent = [{ sink = [0, 0] }, { sink = [0, 0] }]",
        &[("m", moves)],
    );
    let in_range = (0..14).filter(|&round| {
        network.prepare(0, round, &[]).unwrap();
        network.reach(0).0 == 1
    });
    assert_eq!(in_range.collect::<Vec<_>>(), [0, 1, 2, 3, 4, 5, 11, 12, 13]);
}

#[test]
fn waypoint_walks_keep_their_speed_and_bounds_and_can_be_rejoined_at_any_round() {
    let scenario = "movement.speed = [0.5, 2]\nagent = [{}, {}]";
    let positions = |network: &mut Network, round| {
        network.prepare(3, round, &[]).unwrap();
        network.picture(&AF).nodes.iter().map(|node| (node.x, node.y)).collect::<Vec<_>>()
    };
    let mut walked = network(scenario);
    let path: Vec<_> = (0..100).map(|round| positions(&mut walked, round)).collect();
    let strides: Vec<f32> = path
        .windows(2)
        .flat_map(|pair| {
            pair[0].iter().zip(&pair[1]).take(60).map(|(a, b)| (a.0 - b.0).hypot(a.1 - b.1))
        })
        .collect();
    assert!(
        strides.iter().all(|&stride| stride < 2.001)
            && strides.iter().sum::<f32>() / strides.len() as f32 > 0.8
    );
    assert!(
        path.concat().iter().all(|&(x, y)| (0.0..=40.0).contains(&x) && (0.0..=20.0).contains(&y))
    );
    assert_eq!(positions(&mut network(scenario), 99), path[99]);
}

#[test]
fn harvesting_lengthens_life_as_it_should() {
    // The first sensor spends 0.08775 J a round.
    let life = |keys: &str| {
        lifetime(network_with(&format!("{keys}\n{CHAIN}"), &[("sky", "t,sun\n0,1000\n1,-3")]), 5000)
    };
    assert_eq!(life(""), 1140);
    assert_eq!(life("battery.harvest = 0.02"), 1477);
    assert_eq!(life("battery.harvest = 0.1"), 5000);
    // 4 cm² at 10% give 0.04 J in every other round.
    assert!(
        life("battery.harvest = { file = 'sky', column = 'sun', panel_cm2 = 4, efficiency = 0.1 }")
            .abs_diff(1477)
            <= 1
    );
}

#[test]
fn each_end_of_life_comes_when_it_should() {
    let life = |end: &str| lifetime(network(&format!("end = {{ {end} }}\n{CHAIN}")), 9000);
    // The chain's first sensor dies in round 1,140 and strands three; the lone one dies in 7,961.
    assert_eq!(life("when = 'dead-share', share = 0.2"), 1140);
    assert_eq!(life("when = 'dead-share', share = 0.4"), 7961);
    assert_eq!(life("when = 'low-delivery', share = 0.5"), 1140);
    assert_eq!(life("when = 'low-delivery', share = 0.2"), 7961);
    assert_eq!(life("when = 'horizon'"), 9000);
}
