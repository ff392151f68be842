//! Facts in and answers out, as the host's own types.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::World;
use crate::term::{Error, Result, Terms, Value, from_json, to_json};

/// Writes a fact for [`World::add_facts`] or [`Settings::facts`](crate::Settings::facts). The row is a tuple, array
/// or `Vec`, or one value by itself. Strings become texts, so nothing in them is ever read as a rule.
///
/// ```
/// assert_eq!(whichone::fact("synonym", ("telly", "65\" TV"))?, r#"synonym("telly","65\" TV")."#);
/// # Ok::<(), whichone::Error>(())
/// ```
pub fn fact(relation: &str, row: impl Serialize) -> Result<String> {
    let refuse = |cause: &dyn Display| Error::new("wrong_type", format!("in a fact of `{relation}`: {cause}"));
    let cells = match serde_json::to_value(row).map_err(|cause| refuse(&cause))? {
        Json::Array(cells) => cells,
        only => vec![only],
    };
    let mut terms = Terms::default();
    let values = cells.iter().map(|cell| from_json(cell, &mut terms)).collect::<Option<Vec<_>>>();
    let values = values.ok_or_else(|| refuse(&"a value is a number, a truth value, a text or a list of them"))?;
    Ok(terms.show_fact(relation, &values) + ".")
}

impl World {
    /// Adds a [`fact`] for each row, or none if one is wrong.
    pub fn add<T: Serialize>(&mut self, relation: &str, rows: impl IntoIterator<Item = T>) -> Result<()> {
        let facts = rows.into_iter().map(|row| fact(relation, row)).collect::<Result<Vec<_>>>()?;
        self.add_facts(relation, &facts.join("\n"))
    }

    /// As [`World::query`], with each row read as a tuple, array or `Vec`. Symbols, terms and sets come as their text.
    ///
    /// ```
    /// use whichone::{Program, World};
    ///
    /// let dice = Program::from_text("dice.model", "model roll() { a ~ uniform(1..2). return 3 * a. }")?;
    /// assert_eq!(World::new(&dice).rows::<(u8, f64)>("roll()")?, [(3, 0.5), (6, 0.5)]);
    /// # Ok::<(), whichone::Error>(())
    /// ```
    pub fn rows<T: DeserializeOwned>(&mut self, query: &str) -> Result<Vec<T>> {
        let answer = self.query(query)?;
        let read = |row: &Vec<Value>| {
            let json = Json::from_iter(row.iter().map(|value| to_json(*value, self.terms())));
            T::deserialize(&json)
                .map_err(|cause| Error::new("wrong_type", format!("cannot read the row {json}: {cause}")))
        };
        answer.rows.iter().map(read).collect()
    }
}
