//! The code that a Cargo package builds.
