//! The `sinkward` binary as users run it, with real processes and real QUIC.
//!
//! Tests that need more than a Rust toolchain are ignored, each with its reason. docs/testing.md
//! says how to run them.
#![cfg(unix)]

mod admission;
mod bad_input;
mod changed_learner;
mod commands;
mod containers;
mod deployment;
mod games;
mod harness;
mod hostile;
mod live;
mod namespaces;
mod own_learner;
mod playing;
mod recovery;
mod results;
mod schedulers;
mod shared_data;
mod signals;
mod stored;
mod sweeps;
mod user_text;
