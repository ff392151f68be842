//! A finite domain: distinct values in a fixed order.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::term::{Relation, Value};

/// It is a relation of one column, so that `item(_)` costs nothing however many items there are.
#[derive(Clone, Debug)]
pub struct Domain(pub Arc<Relation>);

impl Domain {
    /// The distinct values in order of appearance, and where each of those given is among them.
    pub fn indexing(values: impl Iterator<Item = Option<Value>>, missing: u32) -> (Domain, Arc<[u32]>) {
        let mut distinct = Relation::new(1);
        // Many tables hold only truths, so the first two values are found without a hash.
        let mut first = [None; 2];
        let mut place = |value| {
            let known = first.iter().position(|early| *early == Some(value));
            known.or_else(|| distinct.position(&[value])).unwrap_or_else(|| {
                if let Some(early) = first.get_mut(distinct.len()) {
                    *early = Some(value);
                }
                distinct.insert(&[value]);
                distinct.len() - 1
            })
        };
        let index = values.map(|value| value.map_or(missing, |value| place(value) as u32)).collect();
        (Domain(Arc::new(distinct)), index)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn value(&self, position: usize) -> Value {
        self.0.row(position)[0]
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> + Clone {
        self.0.rows().map(|row| row[0])
    }

    /// Where a value is. As in comparisons, 1 finds `true` and 0 finds `false`, and the other way round.
    pub fn position(&self, value: Value) -> Option<usize> {
        let twin = || match value.as_number() {
            Some(number) => (number == 0.0 || number == 1.0).then(|| Value::truth(number == 1.0)),
            None => Value::number(value.as_operand()?),
        };
        self.0.position(&[value]).or_else(|| self.0.position(&[twin()?]))
    }
}

impl FromIterator<Value> for Domain {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Domain {
        Domain(Arc::new(Relation::from_rows(1, values.into_iter().map(|value| [value]))))
    }
}

impl PartialEq for Domain {
    fn eq(&self, other: &Domain) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.len() == other.len() && self.values().eq(other.values())
    }
}

impl Eq for Domain {}

impl Hash for Domain {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len().hash(state);
        self.values().take(4).for_each(|value| value.hash(state));
    }
}
