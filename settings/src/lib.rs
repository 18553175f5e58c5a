//! Reading what users write: text files, TOML settings, and errors that point at the line at fault.

pub mod document;
pub mod problem;
mod text;

pub use problem::{BadInput, Problem};
pub use text::read_text;
