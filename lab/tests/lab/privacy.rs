//! Non-interference: what agent a receives must not depend on the size of agent b's rewards.

use crate::scenario;
use sinkward_agent::learners::NoParams;
use sinkward_agent::{About, Clock, Context, Decision, Learner, Observation};
use sinkward_coordinator::run::Output;
use sinkward_coordinator::{Coordinator, World};
use sinkward_lab::local::LocalAgents;
use sinkward_numbers::Stream;
use sinkward_protocol::{PeerBody, ToAgent, frame};
use sinkward_settings::Problem;
use sinkward_settings::document::Document;
use sinkward_setup::Registry;
use sinkward_setup::RunSetup;

/// Tells its peers each reward.
struct Leaky;

impl Learner for Leaky {
    const ABOUT: About =
        About { name: "leaky", summary: "", source: "", parameters: &[], discloses: "its rewards" };
    type Params = NoParams;
    type Memory = f64;

    fn new(_: &NoParams, _: &Context) -> Result<Self, Problem> {
        Ok(Self)
    }

    fn memory(&self) -> f64 {
        0.0
    }

    fn observe(&self, reward: &mut f64, seen: &Observation, _: &mut Stream) {
        *reward = seen.outcome.unwrap_or_default().reward;
    }

    fn act(&self, reward: &mut f64, _: &Clock, _: &mut Stream) -> Decision {
        Decision { action: 1, note: reward.to_le_bytes().into(), ..Decision::default() }
    }
}

/// A scenario in whose world b's payoffs are multiplied by the given scale.
type Scaled = fn(f64) -> (&'static str, String);

const FORWARDING: Scaled = |scale| {
    ("battery.capacity = 40", format!("agent.b.weights={{ gain = {scale}, energy = {scale} }}"))
};
const MATRIX: Scaled = |scale| {
    let [x, y, z] = [1.0, 3.0, 5.0].map(|payoff| payoff * scale);
    (
        "max_rounds = 60\ngame.kind = 'matrix'",
        format!("game.payoffs=[[[3, 0], [0, 1]], [[0, {z}], [{y}, {x}]]]"),
    )
};

/// What a coordinator does to its messages before it sends them.
type Tamper = fn(&mut [Output]);

const HONEST: Tamper = |_| {};

/// Tells a of b's reward, in a field that a's learner does not read.
const LEAKY: Tamper = |out| {
    if let [Output::Send(_, ToAgent::Round(a)), Output::Send(_, ToAgent::Round(b))] = out {
        a.charges.extend(b.turns.iter().filter_map(|turn| Some(turn.outcome?.reward)));
    }
};

/// Every byte sent to a when b's payoffs are multiplied by `scale`, and the deepest exchange.
fn received_by_a(game: Scaled, [a, b]: [&str; 2], scale: f64, tamper: Tamper) -> (Vec<u8>, u32) {
    let (b, (keys, payoffs)) = (b.replace("EPSILON", &(40.0 * scale).to_string()), game(scale));
    let text = scenario(&format!("games = 8\nepisodes = 4\n{keys}"), &[a, &b]);
    let mut document = Document::parse("scenario.toml".as_ref(), &text).unwrap();
    document.set_from_argument(&payoffs).unwrap();
    let RunSetup { plan, agents } =
        RunSetup::new(&document, &Registry::default().with::<Leaky>()).unwrap();
    let mut coordinator = Coordinator::new(World::new(plan, 0..8).unwrap(), None, 0).unwrap();
    let (mut table, mut out, mut bytes, mut deepest) =
        (LocalAgents::without_storage(&agents), Vec::new(), Vec::new(), 0);
    table.join(&mut coordinator, &mut out).unwrap();
    while !coordinator.has_ended() {
        tamper(&mut out);
        for output in &out {
            if let Output::Send(0, message) = output {
                bytes.extend(frame::encode(message).unwrap());
            }
        }
        let tap = |to, message: &sinkward_protocol::ToPeer| {
            bytes.extend((to == 0).then(|| frame::encode(message).unwrap()).into_iter().flatten());
            if let PeerBody::Remarks { exchange, .. } = message.body {
                deepest = deepest.max(exchange);
            }
        };
        table.deliver(&mut out, tap).unwrap();
        table.answer(&mut coordinator, &mut out).unwrap();
    }
    (bytes, deepest)
}

fn leaks(game: Scaled, learners: [&str; 2], tamper: Tamper) -> bool {
    received_by_a(game, learners, 1.0, tamper).0 != received_by_a(game, learners, 2.0, tamper).0
}

#[test]
fn doubling_bs_rewards_changes_no_byte_that_a_receives() {
    let others = [
        "nash-q",
        "pareto-q",
        "{ kind = 'lewis', epsilon = EPSILON }",
        "tit-for-tat",
        "q-learning",
        "wolf-phc",
        "exp3",
        "m-qubed",
        "markov-search",
    ];
    for (game, b) in [FORWARDING, MATRIX].into_iter().flat_map(|game| others.map(|b| (game, b))) {
        // LEWIS is briefed on its payoffs, and ParetoQ listens and negotiates.
        for a in ["pareto-q", "lewis"] {
            assert!(!leaks(game, [a, b], HONEST), "{b} leaks to {a}");
        }
    }
    assert!(!leaks(FORWARDING, ["pact"; 2], HONEST));
    assert!(
        received_by_a(FORWARDING, ["pareto-q"; 2], 1.0, HONEST).1 > 4,
        "no mixed equilibrium was negotiated"
    );
}

#[test]
fn the_same_test_catches_a_leaky_learner_and_a_leaky_coordinator() {
    for game in [FORWARDING, MATRIX] {
        assert!(leaks(game, ["pareto-q", "leaky"], HONEST));
        assert!(leaks(game, ["pareto-q"; 2], LEAKY));
    }
}

#[test]
fn neither_side_depends_on_the_other() {
    let manifest = |name: &str| {
        std::fs::read_to_string(format!("{}/../{name}/Cargo.toml", env!("CARGO_MANIFEST_DIR")))
            .unwrap()
    };
    for (name, barred) in [
        ("agent", "sinkward-coordinator"),
        ("coordinator", "sinkward-agent"),
        ("protocol", "sinkward-storage"),
    ] {
        assert!(
            [barred, "sinkward-deploy", "sinkward-lab"]
                .iter()
                .all(|other| !manifest(name).contains(other)),
            "{name}"
        );
    }
}
