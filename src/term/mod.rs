//! The floor: values, relations, built-in functions, source files and errors, shared by every language.

mod arithmetic;
mod builtins;
mod error;
mod host;
mod json;
mod limits;
mod relation;
mod sound;
mod source;
pub(crate) mod syntax;
mod terms;
mod value;
pub(crate) mod words;

pub use arithmetic::{Binary, Comparison, Unary};
pub use builtins::Builtin;
pub use error::{Diagnostic, Error, Result, nearest};
pub(crate) use host::HostFunction;
pub(crate) use json::from_json;
pub use json::to_json;
pub use limits::{Budget, Limits};
pub use relation::{Index, Relation, Signature};
pub use source::{Source, Span};
pub use terms::{MAX_TERM_DEPTH, MAX_TERM_SIZE, Terms, View};
pub use value::Value;
