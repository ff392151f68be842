//! Works out what a person means, and asks the right question when unsure.

pub mod dialogue;
pub mod discourse;
pub mod grammar;
pub mod learn;
mod model;
pub mod program;
pub mod protocol;
pub mod rules;
pub mod term;

pub use dialogue::{Action, Domain, Episode, Reply, Session, Settings, Side, Table, Turn};
pub use program::{Loader, Program, World, fact};
pub use term::{Error, Result};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct Embedding;
