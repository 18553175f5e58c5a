//! One file for each command or family of commands.

pub mod agent;
pub mod check_game;
pub mod coordinator;
pub mod deploy;
pub mod explain;
pub mod fault;
pub mod init;
pub mod inspect;
pub mod learners;
pub mod payoffs;
pub mod run;
pub mod solve;
pub mod sweep;
