//! The whole `sinkward` command line, with one more game: slotted ALOHA. Each sensor queues packets
//! and decides when to send one. A packet gets through if no other is sent in the same round.

use serde::{Deserialize, Serialize};
use sinkward::{
    AboutGame, ActionSet, Episode, Feature, Game, GameState, Problem, Registry, Result, Rules,
    Setup, Step, Stream, Weights, decode, encode, within,
};

const SEND: u8 = 1;
const QUEUE: u8 = 4;

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Params {
    sensors: u32,
    arrival: f64,
}

impl Default for Params {
    fn default() -> Self {
        Self { sensors: 1, arrival: 0.2 }
    }
}

#[derive(Clone)]
struct Aloha {
    params: Params,
    weights: Vec<Weights>,
    queues: Vec<u8>,
    random: Stream,
}

impl Game for Aloha {
    type Params = Params;

    fn about() -> AboutGame {
        AboutGame::new("aloha", &["delivery", "energy"])
    }

    fn new(params: &mut Params, setup: &mut Setup) -> Result<Self, Problem> {
        within("game.sensors", params.sensors, 1..=1000)?;
        within("game.arrival", params.arrival, 0.0..=1.0)?;
        let queues = vec![0; setup.agents() * params.sensors as usize];
        let (weights, random) = (setup.weights.clone(), Stream::new(0, "", 0));
        Ok(Self { params: params.clone(), weights, queues, random })
    }

    fn rules(&self) -> Rules {
        Rules {
            deciders: vec![self.params.sensors; self.weights.len()],
            features: vec![Feature::new("queue", 0.0..=QUEUE.into())],
            has_masks: true,
            rounds: 200,
            ..Rules::new(self.weights.len(), &["wait", "send"])
        }
    }

    fn state(&self, _: u32) -> Result<Box<dyn GameState>> {
        Ok(Box::new(self.clone()))
    }
}

impl GameState for Aloha {
    fn begin_episode(&mut self, episode: &Episode) {
        self.queues.fill(0);
        self.random = episode.stream();
    }

    fn observe(&mut self, sensor: usize, features: &mut [f32]) {
        features[0] = self.queues[sensor].into();
    }

    /// A sensor with an empty queue can only wait.
    fn legal(&self, sensor: usize) -> ActionSet {
        ActionSet::first(if self.queues[sensor] == 0 { 1 } else { 2 })
    }

    fn step(&mut self, actions: &[u8], step: &mut Step) -> Result<()> {
        let senders = actions.iter().filter(|&&action| action == SEND).count();
        for (sensor, queue) in self.queues.iter_mut().enumerate() {
            let sends = actions[sensor] == SEND;
            let delivers = sends && senders == 1;
            let weights = &self.weights[sensor / self.params.sensors as usize];
            step.rewards[sensor] = weights.reward(&[delivers.into(), -0.1 * f64::from(sends)]);
            let arrives = self.random.chance(self.params.arrival);
            *queue = (*queue - u8::from(delivers) + u8::from(arrives)).min(QUEUE);
        }
        Ok(())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        encode(&(&self.queues, &self.random))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        (self.queues, self.random) = decode(saved)?;
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    sinkward::main(&Registry::default().with_game::<Aloha>())
}
