//! The `.params.json` format. Values are stored by name and key, so they survive edits to the model.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::term::{Diagnostic, Result, Terms, Value, View};

const VERSION: u64 = 1;

/// The contents of a params file. It displays as that file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct StoredParams {
    /// Where the numbers come from, and whose data they were fitted on.
    #[serde(default)]
    pub credit: Option<String>,
    /// By name.
    pub params: IndexMap<String, StoredParam>,
}

/// A single `value`; or `columns` for the last key, and `rows` for the others, each with a number for each column.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct StoredParam {
    pub value: Option<f64>,
    pub columns: Vec<Key>,
    pub rows: Vec<(Vec<Key>, Vec<f64>)>,
}

/// A term in JSON: `3`, `"text"`, `["symbol"]`, `["name", arguments…]` or `{"set": [members…]}`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key(Json);

impl Key {
    /// The key for a value.
    pub fn of(value: Value, terms: &Terms) -> Key {
        let all = |parts: &[Value]| Vec::from_iter(parts.iter().map(|part| Key::of(*part, terms).0));
        Key(match terms.view(value) {
            View::Number(number) if number.is_infinite() => json!({ "infinity": number.signum() }),
            View::Number(number) if number as i64 as f64 == number => json!(number as i64),
            View::Number(number) => json!(number),
            View::Text(text) => json!(text),
            View::Symbol(name) => json!([name]),
            View::Compound(name, parts) => [json!(terms.plain(name))].into_iter().chain(all(parts)).collect(),
            View::Set(members) => json!({ "set": all(members) }),
        })
    }

    pub(super) fn value(&self, terms: &mut Terms) -> Option<Value> {
        fn value(json: &Json, terms: &mut Terms) -> Option<Value> {
            let mut all = |parts: &[Json]| parts.iter().map(|part| value(part, terms)).collect::<Option<Vec<_>>>();
            match json {
                Json::String(text) => Some(terms.text(text)),
                Json::Array(parts) => {
                    let (arguments, name) = (all(parts.get(1..)?)?, terms.symbol(parts[0].as_str()?));
                    Some(if arguments.is_empty() && name != Value::TUPLE {
                        name
                    } else {
                        terms.compound(name, &arguments)
                    })
                }
                _ if let Some(members) = json["set"].as_array() => all(members).map(|members| terms.set(members)),
                _ => Value::number(json.as_f64().or_else(|| Some(json["infinity"].as_f64()? * f64::INFINITY))?),
            }
        }
        value(&self.0, terms)
    }
}

impl StoredParams {
    /// Rounds every number to so many significant digits, which keeps a file short.
    pub fn round(&mut self, digits: usize) {
        for StoredParam { value, rows, .. } in self.params.values_mut() {
            for number in rows.iter_mut().flat_map(|(_, numbers)| numbers).chain(value) {
                *number = format!("{number:.*e}", digits.saturating_sub(1)).parse().unwrap_or(*number);
            }
        }
    }

    /// Reads a file, which is `name` in messages.
    pub fn parse(name: &str, text: &str) -> Result<StoredParams> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let (text, problem) = (text.trim_start_matches('\u{feff}'), |why| Diagnostic::new("bad_params", why));
        let unreadable = |cause| problem(format!("{name} is not a params file: {cause}"));
        match serde_json::from_str::<Versioned>(text).map_err(unreadable)?.version {
            VERSION => Ok(serde_json::from_str(text).map_err(unreadable)?),
            other => Err(problem(format!("{name} has version {other}, and only {VERSION} can be read")))?,
        }
    }
}

/// One row to a line, so that a change to the file can be read.
impl fmt::Display for StoredParams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{{\"version\": {VERSION},")?;
        self.credit.iter().try_for_each(|credit| writeln!(f, "\"credit\": {},", json!(credit)))?;
        let param = |(name, param): (&String, &StoredParam)| match param.value {
            Some(value) => format!("{}: {{\"value\": {}}}", json!(name), json!(value)),
            None => {
                let rows = Vec::from_iter(param.rows.iter().map(|row| json!(row).to_string())).join(",\n");
                format!("{}: {{\"columns\": {}, \"rows\": [\n{rows}]}}", json!(name), json!(param.columns))
            }
        };
        writeln!(f, "\"params\": {{\n{}\n}}}}", Vec::from_iter(self.params.iter().map(param)).join(",\n"))
    }
}
