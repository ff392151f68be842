//! The host's own functions, which files call as `@name(…)`.

use std::fmt;
use std::sync::Arc;

use serde_json::Value as Json;

use super::json::{from_json, to_json};
use super::{Builtin, Diagnostic, Span, Terms, Value, View};

type Body = dyn Fn(Vec<Json>) -> Option<Json> + Send + Sync;

/// A function of plain data.
#[derive(Clone)]
pub struct HostFunction {
    name: String,
    arity: usize,
    body: Arc<Body>,
}

impl HostFunction {
    pub fn new<const N: usize, T: Into<Json>>(
        name: &str,
        body: impl Fn([Json; N]) -> Option<T> + Send + Sync + 'static,
    ) -> HostFunction {
        let body = Arc::new(move |arguments: Vec<Json>| body(arguments.try_into().ok()?).map(T::into));
        HostFunction { name: format!("@{}", name.trim_start_matches('@')), arity: N, body }
    }

    /// Any call is one built-in function, whose first argument says which of the host's is meant.
    pub fn resolve(name: &Span, arity: usize, terms: &Terms) -> Result<(Builtin, Value), Diagnostic> {
        let (text, known) = (name.text(), terms.host_functions());
        let namesake = known.iter().rfind(|function| function.name == text);
        match (known.iter().rposition(|function| function.name == text && function.arity == arity), namesake) {
            (Some(at), _) => Ok((Builtin::Symbolic(arity + 1, arity + 1, call), Value::count(at))),
            (None, Some(other)) => {
                let title = format!("`{text}` is given {arity} arguments, but takes {}", other.arity);
                Err(Diagnostic::new("wrong_arity", title).at(name))
            }
            (None, None) => Err(Diagnostic::new("unknown_name", format!("the host has no function `{text}`"))
                .at(name)
                .hint("a Rust program that loads this file can give one with `Loader::function`")
                .suggest(text, known.iter().map(|function| function.name.as_str()))),
        }
    }
}

fn call(values: &[Value], terms: &mut Terms) -> Option<Value> {
    let arguments = values[1..].iter().map(|value| argument(*value, terms)).collect();
    let result = (terms.host_functions()[values[0].as_count()?].body)(arguments)?;
    from_json(&result, terms)
}

fn argument(value: Value, terms: &Terms) -> Json {
    match terms.view(value) {
        View::Set(parts) | View::Compound(Value::TUPLE, parts) => {
            parts.iter().map(|part| argument(*part, terms)).collect()
        }
        _ => to_json(value, terms),
    }
}

impl fmt::Debug for HostFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.name, self.arity)
    }
}
