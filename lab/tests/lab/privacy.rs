//! Non-interference: what agent a receives must not depend on the size of agent b's rewards.

use crate::scenario;
use sinkward_agent::learners::NoParams;
use sinkward_agent::{About, Clock, Context, Decision, Learner, Observation, Registry};
use sinkward_base::{Problem, Stream};
use sinkward_coordinator::run::Output;
use sinkward_coordinator::{Coordinator, World};
use sinkward_deploy::LineUp;
use sinkward_lab::local::Table;
use sinkward_protocol::{PeerBody, ToAgent, frame};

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
        Decision { action: 3, note: reward.to_le_bytes().into(), ..Decision::default() }
    }
}

/// Every byte sent to a when b's rewards are multiplied by `scale`, and the deepest exchange.
fn received_by_a(a: &str, b: &str, scale: f64) -> (Vec<u8>, u32) {
    let b = b.replace("EPSILON", &(40.0 * scale).to_string());
    let text = scenario("games = 8\nepisodes = 4\nbattery.capacity = 40", &[a, &b]);
    let LineUp { plan, agents } =
        LineUp::parse(&text, &Registry::default().with::<Leaky>()).unwrap();
    let mut coordinator = Coordinator::new(World::new(plan, 0..8).unwrap(), None, 0).unwrap();
    let (mut table, mut out, mut bytes, mut deepest) =
        (Table::forgetful(&agents), Vec::new(), Vec::new(), 0);
    table.join(&mut coordinator, &mut out).unwrap();
    while !coordinator.has_ended() {
        for output in &mut out {
            match output {
                Output::Send(0, message) => bytes.extend(frame::encode(message).unwrap()),
                Output::Send(_, ToAgent::Round(round)) => {
                    let rewards = round
                        .turns
                        .iter_mut()
                        .filter_map(|turn| Some(&mut turn.outcome.as_mut()?.reward));
                    rewards
                        .chain(
                            round.briefings.iter_mut().flat_map(|briefing| &mut briefing.payoffs),
                        )
                        .for_each(|reward| *reward *= scale);
                }
                _ => {}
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

fn leaks(a: &str, b: &str) -> bool {
    received_by_a(a, b, 1.0).0 != received_by_a(a, b, 2.0).0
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
    for (a, b) in others.map(|b| ("pareto-q", b)).into_iter().chain([("pact", "pact")]) {
        assert!(!leaks(a, b), "{b} leaks to {a}");
    }
    assert!(
        received_by_a("pareto-q", "pareto-q", 1.0).1 > 4,
        "no mixed equilibrium was negotiated"
    );
}

#[test]
fn the_same_test_catches_a_leaky_learner() {
    assert!(leaks("pareto-q", "leaky"));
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
        ("protocol", "sinkward-base"),
    ] {
        assert!(
            [barred, "sinkward-deploy", "sinkward-lab"]
                .iter()
                .all(|other| !manifest(name).contains(other)),
            "{name}"
        );
    }
}
