//! .nfg and JSON games, and the solver on those that are small.
#![no_main]

use sinkward_coordinator::input::game_file::NormalForm;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for name in ["game.nfg", "game.json"] {
        if let Some(game) =
            NormalForm::parse(name, text).ok().filter(|game| game.payoffs[0].len() <= 36)
        {
            _ = sinkward_lab::solve::solve(&game);
        }
    }
});
