//! Items and the rows of tables, as facts.

use serde_json::Value as Json;

use crate::term::{Diagnostic, Relation, Result, Terms, Value};

/// Rows as relations.
#[derive(Clone, Debug)]
pub struct Records {
    /// The position of each row, from 0: `item/1` or `row/1`.
    pub indexes: Relation,
    /// `field(Index, "name", Value)`. An empty field has no fact, and a list has one for each member.
    pub fields: Relation,
    /// `column(Position, "name")`, from 1.
    pub columns: Relation,
}

impl Records {
    pub(super) fn new(count: usize, fields: Relation, names: impl IntoIterator<Item = Value>) -> Records {
        let indexes = Relation::from_rows(1, (0..count).map(|at| [Value::count(at)]));
        let columns = Relation::from_rows(2, (1..).zip(names).map(|(at, name)| [Value::count(at), name]));
        Records { indexes, fields, columns }
    }
}

/// Anything that holds rows with named fields.
pub trait Rows {
    /// The rows as facts.
    fn records(&self, terms: &mut Terms) -> Result<Records>;
}

impl Rows for [Json] {
    fn records(&self, terms: &mut Terms) -> Result<Records> {
        let (mut fields, mut names) = (Relation::new(3), Relation::new(1));
        for (at, row) in self.iter().enumerate() {
            let object = row.as_object().ok_or_else(|| {
                Diagnostic::new("bad_item", format!("item {at} is not an object with named fields"))
                    .hint(r#"write each as {"name": "lamp", "room": "hall"}"#)
            })?;
            let mut add = |name: &str, leaf: &Json| {
                let name = terms.text(name);
                names.insert(&[name]);
                let value = match leaf {
                    Json::Bool(truth) => Some(Value::truth(*truth)),
                    Json::String(text) => Some(terms.text(text)),
                    _ => leaf.as_f64().and_then(Value::number),
                };
                value.into_iter().for_each(|value| _ = fields.insert(&[Value::count(at), name, value]));
            };
            object.iter().for_each(|(name, field)| each_leaf(name, field, &mut add));
        }
        Ok(Records::new(self.len(), fields, names.rows().map(|name| name[0])))
    }
}

impl Rows for Vec<Json> {
    fn records(&self, terms: &mut Terms) -> Result<Records> {
        self[..].records(terms)
    }
}

/// The fields of a nested object are named with dots: `address.city`.
fn each_leaf(name: &str, json: &Json, visit: &mut impl FnMut(&str, &Json)) {
    match json {
        Json::Object(fields) => {
            fields.iter().for_each(|(key, field)| each_leaf(&format!("{name}.{key}"), field, visit))
        }
        Json::Array(members) => members.iter().for_each(|member| each_leaf(name, member, visit)),
        leaf => visit(name, leaf),
    }
}
