//! Finds the keys that the data gives each param, and their starting values.

use rand::{Rng, RngExt};
use rustc_hash::{FxHashMap, FxHashSet};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::model::{Key, Param, Read, StoredParam};
use crate::term::Terms;

/// In how many worlds each row and each column of one param was read.
#[derive(Clone, Default)]
pub struct Vocabulary {
    rows: FxHashMap<Vec<Key>, usize>,
    columns: FxHashMap<Key, usize>,
}

impl Vocabulary {
    /// The keys of one param in one world.
    pub fn of(param: usize, reads: &[Read], terms: &Terms) -> Vocabulary {
        let (mut rows, mut columns) = (FxHashSet::default(), FxHashSet::default());
        for read in reads.iter().filter(|read| read.param == param) {
            read.each_row(|row| _ = rows.insert(row.to_vec()));
            columns.extend(read.columns());
        }
        Vocabulary {
            rows: rows.iter().map(|row| (row.iter().map(|key| Key::of(*key, terms)).collect(), 1)).collect(),
            columns: columns.iter().map(|key| (Key::of(*key, terms), 1)).collect(),
        }
    }

    pub fn add(&mut self, more: Vocabulary) {
        more.rows.into_iter().for_each(|(row, count)| *self.rows.entry(row).or_default() += count);
        more.columns.into_iter().for_each(|(column, count)| *self.columns.entry(column).or_default() += count);
    }

    /// The param with the keys that were met often enough. Keys that it had `before` stay, with their values.
    pub fn starting(self, param: &Param, before: &StoredParam, min_count: usize, random: &mut impl Rng) -> StoredParam {
        let (mean, spread) = param.start;
        let mut start = || mean + spread * Normal::standard().inverse_cdf(random.random_range(1e-9..1.0));
        if param.keys == 0 {
            return StoredParam { value: Some(before.value.unwrap_or_else(start)), ..StoredParam::default() };
        }
        let columns = extended(before.columns.clone(), self.columns, min_count);
        let keys = extended(before.rows.iter().map(|(key, _)| key.clone()).collect(), self.rows, min_count);
        let old = before.rows.iter().map(|(_, values)| values.clone()).chain(std::iter::repeat(vec![]));
        let rows = keys.into_iter().zip(old).map(|(key, mut values)| {
            values.resize_with(columns.len(), &mut start);
            (key, values)
        });
        StoredParam { value: None, rows: rows.collect(), columns }
    }
}

/// The old keys, then the new ones in order.
fn extended<K>(mut keys: Vec<K>, mut counts: FxHashMap<K, usize>, min_count: usize) -> Vec<K>
where
    K: Eq + std::hash::Hash + serde::Serialize,
{
    keys.iter().for_each(|key| _ = counts.remove(key));
    let old = keys.len();
    keys.extend(counts.into_iter().filter(|(_, count)| *count >= min_count).map(|(key, _)| key));
    keys[old..].sort_by_cached_key(|key| serde_json::json!(key).to_string());
    keys
}
