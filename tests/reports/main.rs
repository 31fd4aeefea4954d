//! The command line as users meet it: reports, the gate, the cache, bad input and the manual.

#[path = "../support/mod.rs"]
mod support;

mod folder;
mod manual;
