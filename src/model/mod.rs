//! The model language: exact inference, a whole table at a time.
//!
//! Text becomes checked definitions (`syntax`). Grounding runs them against the facts and leaves a graph of table
//! operations (`ground`, `tensor`), which is planned and run (`tape`). Posteriors, draws and gradients all take this
//! one path. Nothing here knows of rules: relations come through a [`Context`].

mod domain;
mod ground;
mod objective;
mod params;
mod query;
mod stored;
mod syntax;
mod tape;
mod tensor;

pub use ground::Context;
pub use objective::Objective;
pub use params::{Params, Read};
pub use query::Query;
pub use stored::{Key, StoredParam, StoredParams};
pub use syntax::{Body, Bounds, Definition, ModelFiles, Models, Param, parse_expression};
pub use tape::Buffer;
