//! Items and the rows of tables, as facts.

use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::term::{Diagnostic, Relation, Result, Terms, Value};

pub(super) const OBJECT_HINT: &str = r#"write each as {"name": "lamp", "room": "hall"}"#;

/// The most cells in a table. Each takes about 200 bytes once a domain has indexed it.
const MAX_CELLS: usize = 10_000_000;

pub(super) fn check_cells(cells: usize) -> Result<(), Diagnostic> {
    if cells <= MAX_CELLS {
        return Ok(());
    }
    let problem = Diagnostic::new("limit", format!("this table has more than {MAX_CELLS} cells"));
    Err(problem.hint("leave out the columns or rows that are not needed"))
}

/// Rows as relations.
#[derive(Clone, Debug)]
pub struct Records {
    /// The position of each row, from 0: `item/1` or `row/1`.
    pub indexes: Relation,
    /// `field(Index, "name", Value)`. An empty field has no fact, and a list has one for each member.
    pub fields: Relation,
    /// `column(Position, "name")`, from 1.
    pub columns: Relation,
    /// `written(Index, "name", Text)`, for each field whose value would print otherwise: `$1,200`, `31 Jan 2024`.
    pub written: Relation,
}

impl Records {
    /// So many rows, with no fields yet.
    pub(crate) fn new(count: usize) -> Records {
        let indexes = Relation::from_rows(1, (0..count).map(|at| [Value::count(at)]));
        Records { indexes, fields: Relation::new(3), columns: Relation::new(2), written: Relation::new(3) }
    }

    /// Names the columns, in order. A repeated name counts once.
    pub(crate) fn with_columns(self, names: impl IntoIterator<Item = Value>) -> Records {
        let names = (1..).zip(IndexSet::<Value>::from_iter(names));
        Records { columns: Relation::from_rows(2, names.map(|(at, name)| [Value::count(at), name])), ..self }
    }

    /// Adds a field, with the text that it was read from, if any.
    pub(super) fn add(&mut self, row: usize, name: Value, value: Value, text: Option<&str>, terms: &mut Terms) {
        self.fields.insert(&[Value::count(row), name, value]);
        let prints_as = |text: &str| terms.as_str(value).map_or_else(|| terms.plain(value) == text, |own| own == text);
        if let Some(text) = text.filter(|text| !prints_as(text)) {
            self.written.insert(&[Value::count(row), name, terms.text(text)]);
        }
    }

    /// `read` gives the value of a text in a named field.
    pub(super) fn of_objects(
        rows: &[Json],
        terms: &mut Terms,
        read: impl Fn(&str, &str, &mut Terms) -> Option<Value>,
    ) -> Result<Records> {
        let mut cells = 0;
        rows.iter().for_each(|row| each_leaf("", row, &mut |_, _| cells += 1));
        check_cells(cells.max(rows.len()))?;
        let (mut records, mut names) = (Records::new(rows.len()), IndexSet::new());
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
                names.insert(name);
                value.into_iter().for_each(|value| records.add(at, name, value, leaf.as_str(), terms));
            });
        }
        Ok(records.with_columns(names))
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
