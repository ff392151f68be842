//! From the text of model files to checked definitions.

mod ast;
mod check;
mod expr;
mod names;
mod parse;
mod resolve;

pub use ast::*;
pub use check::{Models, PRELUDE};
pub use parse::{ModelFiles, parse_expression};
