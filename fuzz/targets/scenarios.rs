//! Scenario files, and a few rounds of those that are small and name no other file or command.
#![no_main]

use sinkward_setup::Registry;
use sinkward_setup::RunSetup;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if text.contains(['/', '\\']) || text.contains("exec") {
        return;
    }
    let short = format!("max_rounds = 6\n{}", text.replace("max_rounds", "#"));
    let Ok(setup) = RunSetup::parse(&short, &Registry::default()) else { return };
    let sensors = setup.plan.site().map_or(0, |site| site.sensor_count());
    if sensors <= 100 && setup.plan.scenario.episodes <= 30 {
        _ = sinkward_lab::local::play(&setup, 0..1).map(|mut world| world.results());
    }
});
