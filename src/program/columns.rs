//! Gives a table to a program, checking it against the columns that the program names.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Program, Records, Rows, World};
use crate::model::Definition;
use crate::term::{Diagnostic, Error, Relation, Result, Span, Terms, Value};

/// The empty cells of a table, in the columns that a program names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gaps {
    /// Each such column that has any, with how many.
    pub columns: Vec<(String, usize)>,
    /// How many rows are not in `row/1`, because a model needs a value that they lack.
    pub rows_left_out: usize,
}

impl Program {
    /// Each column that these definitions and the rules behind them name, or that anything does; where it is named;
    /// and whether a value is needed there.
    fn columns_named(&self, by: Option<&[&Definition]>) -> Vec<(Value, Span, bool)> {
        let Some(field) = self.relation("field", 3) else { return vec![] };
        let all = Vec::from_iter(&self.models().definitions);
        let has_default = self.models().defaults.keys().any(|relation| self.linked.ids[*relation] == field);
        let by_models = by.unwrap_or(&all).iter().flat_map(|definition| self.models().uses(definition).columns);
        let matters = |head| by.is_none_or(|by| by.iter().any(|definition| self.depends_on(definition, head)));
        let by_rules = self.rules.constants_in(field, 1).into_iter().filter(|(.., head)| matters(*head));
        (by_models.map(|(column, span, needs_value)| (column, span, needs_value && !has_default)))
            .chain(by_rules.map(|(column, span, _)| (column, span.clone(), false)))
            .collect()
    }
}

/// The one column of this name, in any letter case if need be.
fn find_column(name: &str, columns: &Relation, terms: &Terms) -> Result<Value, Diagnostic> {
    let all = || columns.rows().filter_map(|row| Some((row[1], terms.as_str(row[1])?)));
    let alike: Vec<_> = all().filter(|(_, own)| own.to_lowercase() == name.to_lowercase()).collect();
    let found = alike.iter().find(|(_, own)| *own == name || alike.len() == 1);
    found.map(|(column, _)| *column).ok_or_else(|| {
        Diagnostic::new("unknown_name", format!("the table has no column \"{name}\""))
            .hint(format!("it has: {}", Vec::from_iter(all().map(|(_, own)| own)).join(", ")))
            .suggest(name, all().map(|(_, own)| own))
    })
}

impl World {
    /// Gives a table to a program that was loaded with [`Loader::table`](super::Loader::table). A column that the program names must
    /// be there.
    pub fn set_table(&mut self, rows: &(impl Rows + ?Sized)) -> Result<Gaps> {
        self.set_table_for(rows, None)
    }

    /// The same, minding only what these definitions need.
    pub(crate) fn set_table_for(&mut self, rows: &(impl Rows + ?Sized), by: Option<&[&Definition]>) -> Result<Gaps> {
        let Records { indexes, mut fields, columns, .. } = rows.records(self.terms_mut())?;
        let (terms, mut problems) = (self.terms(), vec![]);
        // For each name: the table's column, and whether a value is needed.
        let mut named = indexmap::IndexMap::<Value, (Value, bool)>::new();
        for (name, span, needs_value) in self.program().columns_named(by).into_iter().filter(|_| !indexes.is_empty()) {
            match find_column(&terms.plain(name), &columns, terms).map_err(|problem| problem.at(&span)) {
                Ok(column) => named.entry(name).or_insert((column, false)).1 |= needs_value,
                Err(problem) if !problems.contains(&problem) => problems.push(problem),
                Err(_) => {}
            }
        }
        Error::unless_empty(problems)?;

        let (mut gaps, mut lacking) = (Gaps::default(), FxHashSet::default());
        for (name, (column, needs_value)) in named {
            let cells =
                Vec::from_iter(fields.rows().filter(|cell| cell[1] == column).map(|cell| [cell[0], name, cell[2]]));
            let filled = FxHashSet::from_iter(cells.iter().map(|cell| cell[0]));
            let empty = Vec::from_iter(indexes.rows().map(|row| row[0]).filter(|row| !filled.contains(row)));
            gaps.columns.extend((!empty.is_empty()).then(|| (terms.plain(column), empty.len())));
            lacking.extend(empty.into_iter().filter(|_| needs_value));
            cells.iter().filter(|_| name != column).for_each(|cell| _ = fields.insert(cell));
        }
        gaps.rows_left_out = lacking.len();
        let kept = Relation::from_rows(1, indexes.rows().filter(|row| !lacking.contains(&row[0])));
        for (input, rows) in Program::table_inputs().iter().zip([kept, fields, columns]) {
            if let Some(id) = self.program().rules.id(input) {
                self.set(id, rows);
            }
        }
        Ok(gaps)
    }

    /// The value of each row of the table in one column.
    pub(crate) fn cells_of(&mut self, name: &str) -> Result<FxHashMap<usize, Value>> {
        let [_, fields, columns] =
            Program::table_inputs().map(|input| self.program().rules.id(&input).expect("it has a table"));
        let (fields, columns) = (self.get(fields)?, self.get(columns)?);
        let column = find_column(name, &columns, self.terms())?;
        Ok(fields
            .rows()
            .filter(|cell| cell[1] == column)
            .filter_map(|cell| Some((cell[0].as_count()?, cell[2])))
            .collect())
    }
}
