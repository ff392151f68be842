//! Works out what a person means, and asks the right question when unsure.

pub mod dialogue;
pub mod discourse;
pub mod grammar;
pub mod learn;
mod model;
pub mod program;
pub mod rules;
pub mod term;

pub use dialogue::{Action, Domain, Episode, Reply, Session, Settings, Side, Table, Turn};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
