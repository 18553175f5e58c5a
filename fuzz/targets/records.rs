//! What a run stores: its record, its summary and an agent's learned state.
#![no_main]

use sinkward_agent::saved::Learned;
use sinkward_coordinator::run::{Summary, play_record};
use sinkward_coordinator::{Plan, World};
use std::sync::{Arc, LazyLock};

static PLAN: LazyLock<Arc<Plan>> = LazyLock::new(|| {
    Plan::parse("max_rounds = 5\ngame.kind = 'wban'\nagent = [{}, {}]").unwrap().into()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let record = [b"sinkward record 1\n", bytes].concat();
    _ = play_record(&mut World::new(PLAN.clone(), 0..1).unwrap(), &record[..]);
    _ = Summary::parse("summary.json", &String::from_utf8_lossy(bytes));
    _ = Learned::open("learned.state", bytes);
});
