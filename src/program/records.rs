//! Items and the rows of tables, as facts.

use serde_json::Value as Json;

use crate::term::{Diagnostic, Relation, Result, Terms, Value, View};

pub(super) const OBJECT_HINT: &str = r#"write each as {"name": "lamp", "room": "hall"}"#;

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

    /// `read` gives the value of a text in a named field.
    pub(super) fn of_objects(
        rows: &[Json],
        terms: &mut Terms,
        read: impl Fn(&str, &str, &mut Terms) -> Option<Value>,
    ) -> Result<Records> {
        let (mut fields, mut names) = (Relation::new(3), Relation::new(1));
        for (at, row) in rows.iter().enumerate() {
            if !row.is_object() {
                let problem = Diagnostic::new("bad_item", format!("item {at} is not an object with named fields"));
                return Err(problem.hint(OBJECT_HINT).into());
            }
            each_leaf("", row, &mut |name, leaf| {
                let value = match leaf {
                    Json::Bool(truth) => Some(Value::truth(*truth)),
                    Json::String(text) => read(name, text, terms),
                    _ => leaf.as_f64().and_then(Value::number),
                };
                let name = terms.text(name);
                names.insert(&[name]);
                value.into_iter().for_each(|value| _ = fields.insert(&[Value::count(at), name, value]));
            });
        }
        Ok(Records::new(rows.len(), fields, names.rows().map(|name| name[0])))
    }
}

/// Anything that holds rows with named fields.
pub trait Rows {
    /// The rows as facts.
    fn records(&self, terms: &mut Terms) -> Result<Records>;
}

impl Rows for [Json] {
    fn records(&self, terms: &mut Terms) -> Result<Records> {
        Records::of_objects(self, terms, |_, text, terms| Some(terms.text(text)))
    }
}

impl Rows for Vec<Json> {
    fn records(&self, terms: &mut Terms) -> Result<Records> {
        self[..].records(terms)
    }
}

/// The fields of a nested object are named with dots: `address.city`.
pub(super) fn each_leaf<'a>(name: &str, json: &'a Json, visit: &mut impl FnMut(&str, &'a Json)) {
    match json {
        Json::Object(fields) if name.is_empty() => fields.iter().for_each(|(key, field)| each_leaf(key, field, visit)),
        Json::Object(fields) => {
            fields.iter().for_each(|(key, field)| each_leaf(&format!("{name}.{key}"), field, visit))
        }
        Json::Array(members) => members.iter().for_each(|member| each_leaf(name, member, visit)),
        leaf => visit(name, leaf),
    }
}

/// The inverse of reading a field. A term or set becomes its text.
pub fn to_json(value: Value, terms: &Terms) -> Json {
    match terms.view(value) {
        View::Number(number) if number as i64 as f64 == number && number.abs() < 1e18 => Json::from(number as i64),
        View::Number(number) => Json::from(number),
        _ if value.as_operand().is_some() => Json::Bool(value == Value::TRUE),
        _ => Json::String(terms.plain(value)),
    }
}
