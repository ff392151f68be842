//! Works out what a person means, and asks the right question when unsure.
//!
//! | to | start from |
//! |---|---|
//! | hold a conversation | [`Domain`], then [`Table`] and [`Session`] |
//! | run rules and models alone | [`Program`] and [`World`] |
//! | add your own functions, or keep the files elsewhere | [`Loader`] |
//! | answer JSON requests | [`protocol::Server`] |
//! | fit params, and train or score policies | [`learn`] |
//!
//! docs/embedding.md has an example of each.

#![warn(missing_docs)]

pub mod dialogue;
mod discourse;
// The two hidden modules are open only to this crate's tests and fuzzers.
#[doc(hidden)]
pub mod grammar;
pub mod learn;
mod model;
pub mod program;
pub mod protocol;
#[doc(hidden)]
pub mod rules;
pub mod term;

pub use dialogue::{Action, Domain, Episode, Reply, Session, Settings, Side, Table, Turn};
pub use program::{Loader, Program, World, fact};
pub use term::{Diagnostic, Error, Result};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct Embedding;
