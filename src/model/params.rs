//! The values of a program's params, by key.

use std::cell::RefCell;
use std::sync::Arc;

use super::domain::Domain;
use super::stored::{Key, StoredParam, StoredParams};
use super::syntax::Param;
use crate::term::{Diagnostic, Error, Relation, Result, Terms, Value};

/// The table of a param over every combination of some keys.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    /// Its position among the program's params.
    pub param: usize,
    pub(super) keys: Vec<Domain>,
}

impl Read {
    /// Each combination of all the keys but the last, in order.
    pub fn each_row(&self, mut visit: impl FnMut(&[Value])) {
        let domains = &self.keys[..self.keys.len().saturating_sub(1)];
        let mut key = vec![Value::TUPLE; domains.len()];
        for mut rest in 0..domains.iter().map(Domain::len).product() {
            for (part, domain) in key.iter_mut().zip(domains).rev() {
                (*part, rest) = (domain.value(rest % domain.len()), rest / domain.len());
            }
            visit(&key);
        }
    }

    /// The values of the last key.
    pub fn columns(&self) -> impl Iterator<Item = Value> {
        self.keys.last().into_iter().flat_map(Domain::values)
    }
}

/// Where the numbers of a [`Read`] are kept. A key that was never fitted is out of range.
pub struct Slots {
    param: usize,
    rows: Arc<[u32]>,
    /// `None` if they are all the columns, in order.
    columns: Option<Arc<[u32]>>,
}

/// One param: its last key picks a column, and the others a row. Without keys it is a single cell.
#[derive(Clone, Debug)]
struct Table {
    rows: Arc<Relation>,
    columns: Arc<Relation>,
    values: Vec<f64>,
    unseen: f64,
}

impl Table {
    fn width(&self) -> usize {
        self.columns.len().max(1)
    }
}

/// Clones share each param until one of them changes it.
#[derive(Clone, Debug, Default)]
pub struct Params(Vec<Arc<Table>>);

impl Params {
    /// The params as declared, with no keys.
    pub fn new(declared: &[Param]) -> Params {
        Params(declared.iter().map(|param| Arc::new(unfitted(param))).collect())
    }

    /// Takes the stored values of the params that are declared, from a file that is `name` in messages.
    pub fn load(&mut self, declared: &[Param], stored: &StoredParams, name: &str, terms: &mut Terms) -> Result<()> {
        let mut problems = vec![];
        for (table, param) in self.0.iter_mut().zip(declared) {
            match stored.params.get(&param.name).map(|stored| fitted(param, stored, terms)) {
                Some(Ok(fitted)) => *table = Arc::new(fitted),
                Some(Err(why)) => problems.push(
                    Diagnostic::new("bad_params", format!("{name}: the stored `{}` {why}", param.name))
                        .label(&param.span, "declared here")
                        .hint("delete it from that file, and fit it again"),
                ),
                None => {}
            }
        }
        Error::unless_empty(problems)
    }

    /// Forgets what was fitted for one param.
    pub fn reset(&mut self, id: usize, declared: &Param) {
        self.0[id] = Arc::new(unfitted(declared));
    }

    /// One param, as it is stored.
    pub fn stored(&self, param: usize, terms: &Terms) -> StoredParam {
        let (table, key) = (&self.0[param], |value: &Value| Key::of(*value, terms));
        if table.columns.arity() == 0 {
            return StoredParam { value: Some(table.values[0]), ..StoredParam::default() };
        }
        let rows = table.rows.rows().zip(table.values.chunks(table.width()));
        StoredParam {
            value: None,
            columns: table.columns.rows().flatten().map(key).collect(),
            rows: rows.map(|(keys, values)| (keys.iter().map(key).collect(), values.to_vec())).collect(),
        }
    }

    /// The values that a param's first key has been fitted for.
    pub fn first_keys(&self, param: usize) -> impl Iterator<Item = Value> {
        let table = &self.0[param];
        let keyed = if table.rows.arity() == 0 { &table.columns } else { &table.rows };
        keyed.rows().filter_map(|row| row.first().copied())
    }

    /// All the numbers of a param.
    pub fn values(&self, param: usize) -> &[f64] {
        &self.0[param].values
    }

    /// How many numbers a param has along its last key.
    pub fn width(&self, param: usize) -> usize {
        self.0[param].width()
    }

    /// The keys of the number at a position in [`Params::values`].
    pub fn keys(&self, param: usize, position: usize) -> Vec<Value> {
        let table = &self.0[param];
        let column = table.columns.rows().nth(position % table.width()).unwrap_or_default();
        [table.rows.row(position / table.width()), column].concat()
    }

    /// For changing them.
    pub fn values_mut(&mut self, param: usize) -> &mut [f64] {
        &mut Arc::make_mut(&mut self.0[param]).values
    }

    /// Room for a gradient: by param, a zero for each number of these, and nothing for the rest.
    pub fn zeros(&self, wanted: &[usize]) -> Vec<Vec<f64>> {
        (0..self.0.len()).map(|id| vec![0.0; if wanted.contains(&id) { self.values(id).len() } else { 0 }]).collect()
    }

    pub(super) fn locate(&self, read: &Read) -> Slots {
        let table = &self.0[read.param];
        let rows = if let [keys, _] = &read.keys[..] {
            places(&table.rows, keys)
        } else {
            let mut rows = vec![];
            read.each_row(|key| rows.push(place(&table.rows, key)));
            rows.into()
        };
        let is_whole = read.keys.is_empty() || read.columns().eq(table.columns.rows().map(|row| row[0]));
        let columns = read.keys.last().filter(|_| !is_whole).map(|keys| places(&table.columns, keys));
        Slots { param: read.param, rows, columns }
    }

    pub(super) fn fill(&self, slots: &Slots, cells: &mut [f64]) {
        let table = &self.0[slots.param];
        let width = table.width();
        for (row, cells) in slots.rows.iter().zip(cells.chunks_mut(slots.width(table))) {
            match (table.values.get(*row as usize * width..).and_then(|rest| rest.get(..width)), &slots.columns) {
                (None, _) => cells.fill(table.unseen),
                (Some(values), None) => cells.copy_from_slice(values),
                (Some(values), Some(columns)) => {
                    let value = |column: &u32| values.get(*column as usize).copied().unwrap_or(table.unseen);
                    cells.iter_mut().zip(&**columns).for_each(|(cell, column)| *cell = value(column));
                }
            }
        }
    }

    /// The reverse of `fill`: adds each cell to its place in `totals`, which are laid out like the values.
    pub(super) fn add_back(&self, slots: &Slots, cells: &[f64], totals: &mut [Vec<f64>]) {
        let table = &self.0[slots.param];
        for (row, cells) in slots.rows.iter().zip(cells.chunks(slots.width(table))) {
            match (totals[slots.param].chunks_mut(table.width()).nth(*row as usize), &slots.columns) {
                (None, _) => {}
                (Some(totals), None) => totals.iter_mut().zip(cells).for_each(|(total, cell)| *total += cell),
                (Some(totals), Some(columns)) => {
                    for (column, cell) in columns.iter().zip(cells) {
                        totals.get_mut(*column as usize).into_iter().for_each(|total| *total += cell);
                    }
                }
            }
        }
    }
}

impl Slots {
    fn width(&self, table: &Table) -> usize {
        self.columns.as_ref().map_or(table.width(), |columns| columns.len())
    }
}

fn place(fitted: &Relation, key: &[Value]) -> u32 {
    fitted.position(key).map_or(u32::MAX, |at| at as u32)
}

/// Where each key is among the fitted ones. A vocabulary is looked up at every turn, so the last few are remembered.
fn places(fitted: &Arc<Relation>, keys: &Domain) -> Arc<[u32]> {
    const WORTH_REMEMBERING: std::ops::Range<usize> = 64..100_000;
    const REMEMBERED: usize = 16;
    type Lookup = (Arc<Relation>, Domain, Arc<[u32]>);
    thread_local!(static RECENT: RefCell<Vec<Lookup>> = RefCell::default());

    let look_up = || keys.values().map(|key| place(fitted, &[key])).collect();
    if !WORTH_REMEMBERING.contains(&keys.len()) {
        return look_up();
    }
    RECENT.with_borrow_mut(|recent| {
        let known = recent.iter().position(|(among, wanted, _)| Arc::ptr_eq(among, fitted) && wanted == keys);
        let found = known.map_or_else(look_up, |at| recent.remove(at).2);
        recent.truncate(REMEMBERED - 1);
        recent.insert(0, (fitted.clone(), keys.clone(), found.clone()));
        found
    })
}

fn unfitted(param: &Param) -> Table {
    let (mut rows, columns) = (Relation::new(param.keys.saturating_sub(1)), Relation::new(param.keys.min(1)));
    let values = if param.keys == 0 && rows.insert(&[]) { vec![param.mean] } else { vec![] };
    Table { rows: Arc::new(rows), columns: Arc::new(columns), values, unseen: param.mean }
}

fn fitted(param: &Param, stored: &StoredParam, terms: &mut Terms) -> Result<Table, &'static str> {
    let table = unfitted(param);
    match (stored.value, param.keys) {
        (Some(value), 0) => return Ok(Table { values: vec![value], ..table }),
        (None, keys @ 1..) if stored.rows.iter().all(|(key, _)| key.len() + 1 == keys) => {}
        _ => return Err("has another number of keys"),
    }
    let mut values = |keys: &[Key]| keys.iter().map(|key| key.value(terms)).collect::<Option<Vec<_>>>();
    let columns = Relation::from_rows(1, values(&stored.columns).ok_or("has a key that is not a term")?.chunks(1));
    let rows: Option<Vec<_>> = stored.rows.iter().map(|(key, _)| values(key)).collect();
    let rows = Relation::from_rows(param.keys - 1, rows.ok_or("has a key that is not a term")?);
    if (rows.len(), columns.len()) != (stored.rows.len(), stored.columns.len()) {
        return Err("has a key twice");
    } else if stored.rows.iter().any(|(_, values)| values.len() != columns.len()) {
        return Err("has a row with more or fewer numbers than there are columns");
    }
    let values = stored.rows.iter().flat_map(|(_, values)| values).copied().collect();
    Ok(Table { rows: Arc::new(rows), columns: Arc::new(columns), values, ..table })
}
