//! Getting processes running: credentials, party folders, the local launcher, and container and
//! cluster files.

pub mod address;
pub mod authority;
mod compose;
mod containers;
pub mod credentials;
pub mod deployment;
pub mod doctor;
mod kubernetes;
pub mod launcher;
pub mod operator;
pub mod party;

pub use compose::write_compose;
pub use containers::ContainerOptions;
pub use kubernetes::write_kubernetes;
