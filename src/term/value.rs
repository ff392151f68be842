//! A value in one word.

use std::fmt;
use std::hash::{Hash, Hasher};

/// A number, or the identity of a symbol, text, compound term or set held by a [`Terms`](super::Terms).
///
/// Identities live in the bit patterns of NaN, which is not a value. Two values of one `Terms` are equal
/// exactly when their words are. To order them by content, use `Terms::compare`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value(u64);

const INTERNED: u64 = 0xFFF8_0001_0000_0000;

impl Value {
    /// The symbol `false`, which counts as 0 in arithmetic.
    pub const FALSE: Value = Value::interned(0);
    /// The symbol `true`, which counts as 1 in arithmetic.
    pub const TRUE: Value = Value::interned(1);
    /// The nameless symbol at the head of a tuple.
    pub const TUPLE: Value = Value::interned(2);

    /// The value of a number; `None` for NaN.
    #[inline]
    pub fn number(number: f64) -> Option<Value> {
        // Adding zero turns -0 into 0, so that equal numbers have equal bits.
        (!number.is_nan()).then(|| Value((number + 0.0).to_bits()))
    }

    /// The value of a count or position.
    #[inline]
    pub fn count(count: usize) -> Value {
        Value((count as f64).to_bits())
    }

    /// `true` or `false`.
    #[inline]
    pub fn truth(holds: bool) -> Value {
        if holds { Value::TRUE } else { Value::FALSE }
    }

    /// The number, if this is one.
    #[inline]
    pub fn as_number(self) -> Option<f64> {
        (self.0 < INTERNED).then(|| f64::from_bits(self.0))
    }

    /// The number, if this is a whole one that is not negative.
    pub fn as_count(self) -> Option<usize> {
        self.as_number().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as usize)
    }

    /// What this counts as in arithmetic: a number itself, 1 for `true` and 0 for `false`.
    #[inline]
    pub fn as_operand(self) -> Option<f64> {
        match self {
            Value::FALSE => Some(0.0),
            Value::TRUE => Some(1.0),
            _ => self.as_number(),
        }
    }

    pub(super) const fn interned(id: u32) -> Value {
        Value(INTERNED | id as u64)
    }

    #[inline]
    pub(super) fn id(self) -> Option<usize> {
        (self.0 >= INTERNED).then_some(self.0 as u32 as usize)
    }
}

impl Hash for Value {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Small whole numbers differ only in their top bits, which a multiplying hasher would shift away.
        state.write_u64(self.0 ^ (self.0 >> 36));
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id() {
            Some(id) => write!(f, "#{id}"),
            None => write!(f, "{}", f64::from_bits(self.0)),
        }
    }
}
