//! A relation: a set of rows in one flat array.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxHasher;

use super::{Terms, Value};

/// Names a relation: `edge/2`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Signature {
    /// The relation's name.
    pub name: String,
    /// Its number of columns.
    pub arity: usize,
}

impl Signature {
    /// `name/arity`.
    pub fn new(name: &str, arity: usize) -> Signature {
        Signature { name: name.to_string(), arity }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.name, self.arity)
    }
}

/// Distinct rows of equal length, in the order that they were added.
#[derive(Debug, Default)]
pub struct Relation {
    arity: usize,
    len: usize,
    values: Vec<Value>,
    positions: HashTable<u32>,
    indexes: Mutex<Vec<Arc<Index>>>,
    /// Each is a name with its result, oldest first.
    derived: Mutex<Vec<Box<dyn Any + Send>>>,
}

/// How many derived results a relation keeps.
const MAX_DERIVED: usize = 32;
/// More than these do not stay in the processor's nearest caches.
const MANY_ROWS: usize = 4096;

impl Clone for Relation {
    fn clone(&self) -> Relation {
        let (values, positions) = (self.values.clone(), self.positions.clone());
        Relation { arity: self.arity, len: self.len, values, positions, ..Relation::default() }
    }
}

impl Relation {
    /// A relation with no rows.
    pub fn new(arity: usize) -> Relation {
        Relation { arity, ..Relation::default() }
    }

    /// A relation with these rows.
    pub fn from_rows(arity: usize, rows: impl IntoIterator<Item = impl AsRef<[Value]>>) -> Relation {
        let (mut relation, rows) = (Relation::new(arity), rows.into_iter());
        // Most small relations are built from rows that are all distinct. A large one may be mostly repeats.
        let expected = rows.size_hint().0.min(4096);
        (relation.values, relation.positions) =
            (Vec::with_capacity(expected * arity), HashTable::with_capacity(expected));
        for row in rows {
            relation.insert(row.as_ref());
        }
        relation
    }

    /// The number of columns.
    pub fn arity(&self) -> usize {
        self.arity
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The row at a position.
    #[inline]
    pub fn row(&self, position: usize) -> &[Value] {
        &self.values[position * self.arity..][..self.arity]
    }

    /// The rows, oldest first.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Value]> + DoubleEndedIterator + Clone {
        (0..self.len).map(|position| self.row(position))
    }

    /// The rows in order of content.
    pub fn sorted(&self, terms: &Terms) -> Vec<&[Value]> {
        let mut rows: Vec<_> = self.rows().collect();
        rows.sort_unstable_by(|a, b| terms.compare_rows(a, b));
        rows
    }

    /// Where a row is, if it is here.
    #[inline]
    pub fn position(&self, row: &[Value]) -> Option<usize> {
        self.positions.find(hash(row.iter().copied()), |at| self.row(*at as usize) == row).map(|at| *at as usize)
    }

    /// Adds a row, and says whether it was new.
    #[inline]
    pub fn insert(&mut self, row: &[Value]) -> bool {
        assert_eq!(row.len(), self.arity, "a row of the wrong length");
        if self.len == self.positions.capacity() && self.len > MANY_ROWS {
            self.make_room();
        }
        let stored = |at: &u32| &self.values[*at as usize * row.len()..][..row.len()];
        let entry = self.positions.entry(
            hash(row.iter().copied()),
            |at| stored(at) == row,
            |at| hash(stored(at).iter().copied()),
        );
        let hashbrown::hash_table::Entry::Vacant(vacant) = entry else { return false };
        vacant.insert(self.len as u32);
        self.values.extend_from_slice(row);
        self.len += 1;
        true
    }

    /// The table's own way of growing reads the rows out of order, and waits for memory at each.
    #[cold]
    fn make_room(&mut self) {
        self.positions = HashTable::with_capacity(2 * self.len);
        for (at, row) in (0..).zip(self.values.chunks_exact(self.arity)) {
            self.positions.insert_unique(hash(row.iter().copied()), at, |_| unreachable!("there is room"));
        }
    }

    /// An index of all the rows by these columns. It is kept, so that everyone who shares the relation shares it.
    pub fn index(&self, columns: &[usize]) -> Arc<Index> {
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let at = indexes.iter().position(|index| index.columns == columns).unwrap_or_else(|| {
            indexes.push(Arc::new(Index { columns: columns.to_vec(), ..Index::default() }));
            indexes.len() - 1
        });
        if indexes[at].earlier.len() < self.len {
            Arc::make_mut(&mut indexes[at]).catch_up(self);
        }
        indexes[at].clone()
    }

    /// Something that is costly to work out from these rows. It is kept under its name, like an index.
    pub(crate) fn derived<N, T>(&self, name: N, derive: impl FnOnce() -> T) -> T
    where
        N: PartialEq + Send + 'static,
        T: Clone + Send + 'static,
    {
        let kept = || self.derived.lock().unwrap_or_else(PoisonError::into_inner);
        let is_wanted = |(known, len, _): &&(N, usize, T)| *known == name && *len == self.len;
        if let Some((.., result)) = kept().iter().filter_map(|entry| entry.downcast_ref()).find(is_wanted) {
            return result.clone();
        }
        let (result, mut kept) = (derive(), kept());
        if kept.len() == MAX_DERIVED {
            kept.remove(0);
        }
        kept.push(Box::new((name, self.len, result.clone())));
        result
    }
}

/// Finds the rows of a relation that have given values in some columns.
#[derive(Clone, Debug, Default)]
pub struct Index {
    columns: Vec<usize>,
    /// For each key, the newest row that has it.
    newest: HashTable<u32>,
    /// For each row, the one before it with the same key.
    earlier: Vec<u32>,
}

const NO_ROW: u32 = u32::MAX;

impl Index {
    /// The positions of the rows with this key, newest first. `relation` is the one that was indexed.
    #[inline]
    pub fn find<'a>(&'a self, relation: &Relation, key: &[Value]) -> impl Iterator<Item = usize> + use<'a> {
        let has_key = |at: &u32| key_of(&self.columns, relation, *at).eq(key.iter().copied());
        let newest = self.newest.find(hash(key.iter().copied()), has_key).copied();
        std::iter::successors(newest, |at| Some(self.earlier[*at as usize]).filter(|at| *at != NO_ROW))
            .map(|at| at as usize)
    }

    fn catch_up(&mut self, relation: &Relation) {
        let key = |at| key_of(&self.columns, relation, at);
        for at in self.earlier.len() as u32..relation.len as u32 {
            let entry = self.newest.entry(hash(key(at)), |other| key(*other).eq(key(at)), |other| hash(key(*other)));
            self.earlier.push(std::mem::replace(entry.or_insert(NO_ROW).get_mut(), at));
        }
    }
}

#[inline]
fn key_of(columns: &[usize], relation: &Relation, at: u32) -> impl Iterator<Item = Value> {
    let row = relation.row(at as usize);
    columns.iter().map(|column| row[*column])
}

#[inline]
fn hash(values: impl Iterator<Item = Value>) -> u64 {
    let mut hasher = FxHasher::default();
    values.for_each(|value| value.hash(&mut hasher));
    hasher.finish()
}
