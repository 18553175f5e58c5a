//! Prints how many random 4×4 games a second are solved and checked.

use sinkward_agent::stage::LemkeHowson;
use sinkward_numbers::Stream;
use std::hint::black_box;
use std::time::Instant;

const GAMES: usize = 10_000;
const PASSES: usize = 100;

fn main() {
    let mut random = Stream::new(1, "benchmark", 0);
    let games: Vec<[[f64; 16]; 2]> = (0..GAMES)
        .map(|_| std::array::from_fn(|_| std::array::from_fn(|_| random.unit())))
        .collect();
    let (mut solver, start) = (LemkeHowson::default(), Instant::now());
    for [a, b] in games.iter().cycle().take(GAMES * PASSES) {
        assert!(black_box(solver.solve(black_box([4, 4]), [a, b])).is_some());
    }
    println!("{:.0} solves/s", (GAMES * PASSES) as f64 / start.elapsed().as_secs_f64());
}
