//! Items and the rows of tables, as facts.

use serde_json::{Map, Value as Json};

use crate::term::{Diagnostic, MAX_TERM_DEPTH, Relation, Result, Terms, Value};

/// Rows as two relations.
#[derive(Clone, Debug)]
pub struct Records {
    /// The position of each row, from 0: `item/1` or `row/1`.
    pub indexes: Relation,
    /// `field(Index, "name", Value)`. An empty field has no fact.
    pub fields: Relation,
}

impl Records {
    /// So many rows, with no fields yet.
    pub(super) fn new(count: usize) -> Records {
        Records { indexes: Relation::from_rows(1, (0..count).map(|at| [Value::count(at)])), fields: Relation::new(3) }
    }

    /// The fields of a nested object are named with dots: `address.city`.
    fn add_object(&mut self, index: Value, prefix: &str, object: &Map<String, Json>, terms: &mut Terms) {
        for (key, field) in object {
            let name = if prefix.is_empty() { key } else { &format!("{prefix}.{key}") };
            if let Json::Object(inner) = field {
                self.add_object(index, name, inner, terms);
            } else if let Some(value) = value_of(field, terms, 1) {
                self.fields.insert(&[index, terms.text(name), value]);
            }
        }
    }
}

/// Anything that holds rows with named fields.
pub trait Rows {
    /// The rows as facts.
    fn records(&self, terms: &mut Terms) -> Result<Records>;
}

impl Rows for [Json] {
    fn records(&self, terms: &mut Terms) -> Result<Records> {
        let mut records = Records::new(self.len());
        for (at, row) in self.iter().enumerate() {
            let object = row.as_object().ok_or_else(|| {
                Diagnostic::new("bad_item", format!("item {at} is not an object with named fields"))
                    .hint(r#"write each as {"name": "lamp", "room": "hall"}"#)
            })?;
            records.add_object(Value::count(at), "", object, terms);
        }
        Ok(records)
    }
}

impl Rows for Vec<Json> {
    fn records(&self, terms: &mut Terms) -> Result<Records> {
        self[..].records(terms)
    }
}

/// A list becomes a tuple. What has no counterpart among terms is kept as its JSON text.
fn value_of(json: &Json, terms: &mut Terms, depth: usize) -> Option<Value> {
    match json {
        Json::Null => None,
        Json::Bool(truth) => Some(Value::truth(*truth)),
        Json::Number(number) => Value::number(number.as_f64()?),
        Json::String(text) => Some(terms.text(text)),
        Json::Array(parts) if depth < MAX_TERM_DEPTH => {
            let parts = Vec::from_iter(parts.iter().filter_map(|part| value_of(part, terms, depth + 1)));
            Some(terms.compound(Value::TUPLE, &parts))
        }
        Json::Array(_) | Json::Object(_) => Some(terms.text(&json.to_string())),
    }
}
