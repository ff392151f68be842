//! The loops that go a vector at a time. See `kernels` for what makes them safe.

use pulp::Simd;

use super::kernels::{Block, Cursor};
use super::lanes::{Lanes, vectors};
use super::nest::Loop;
use super::scalar::combine;
use crate::model::tensor::Fold;

/// A copy of what a block's loops need, which the compiler can tell that no store changes.
#[derive(Clone, Copy)]
pub struct Walk<S> {
    simd: S,
    start: Cursor,
    rows: Loop,
    inner: Loop,
    exact: bool,
    is_fresh: bool,
}

impl<S: Simd> Walk<S> {
    const WIDTH: usize = S::F64_LANES;

    #[inline(always)]
    pub fn new(simd: S, &Block { nest, start, is_fresh }: &Block) -> Self {
        Walk { simd, start, rows: nest.rows, inner: nest.inner, exact: nest.exact, is_fresh }
    }

    /// The same walk, where the compiler can see how the first two arguments run along a row.
    #[inline(always)]
    pub fn knowing(mut self, strides: [usize; 2]) -> Self {
        [self.inner.strides[1], self.inner.strides[2]] = strides;
        self
    }

    /// An operand from column `at`. If `count` is short of a whole vector, the other lanes mean nothing.
    #[inline(always)]
    fn load<const K: usize>(self, row: Cursor, operand: usize, at: usize, count: usize) -> Lanes<S, K> {
        let (simd, first) = (self.simd, row.0[operand].wrapping_add(at));
        // SAFETY: the cells are the nest's.
        unsafe {
            if self.inner.strides[operand] == 0 {
                Lanes::splat(simd, *row.0[operand])
            } else if count < Self::WIDTH {
                Lanes(simd, [simd.partial_load_f64s(std::slice::from_raw_parts(first, count)); K])
            } else {
                Lanes(simd, vectors!(|k| first.cast::<S::f64s>().add(k).read_unaligned()))
            }
        }
    }

    #[inline(always)]
    fn store<const K: usize>(self, row: Cursor, at: usize, count: usize, lanes: Lanes<S, K>) {
        let first = row.0[0].wrapping_add(at);
        // SAFETY: the cells are the nest's.
        unsafe {
            if count < Self::WIDTH {
                self.simd.partial_store_f64s(std::slice::from_raw_parts_mut(first, count), lanes.1[0]);
            } else {
                first.cast::<[S::f64s; K]>().write_unaligned(lanes.1);
            }
        }
    }

    /// How many columns of a row may be done in whole vectors.
    #[inline(always)]
    fn whole(self) -> usize {
        if self.exact { self.inner.len - self.inner.len % Self::WIDTH } else { self.inner.len }
    }

    /// It takes one function in two widths.
    #[inline(always)]
    pub fn map<const N: usize>(
        self,
        wide: impl Fn([Lanes<S, 2>; N]) -> Lanes<S, 2>,
        function: impl Fn([Lanes<S>; N]) -> Lanes<S>,
    ) {
        let (whole, mut row) = (self.whole(), self.start);
        for _ in 0..self.rows.len {
            let mut at = 0;
            while at + Self::WIDTH < whole {
                self.map_vector(row, at, Self::WIDTH, &wide);
                at += 2 * Self::WIDTH;
            }
            if at < whole {
                self.map_vector(row, at, Self::WIDTH, &function);
            }
            row = row.step(&self.rows, 1);
        }
        if whole < self.inner.len {
            for row in 0..self.rows.len {
                self.map_vector(self.start.step(&self.rows, row), whole, self.inner.len - whole, &function);
            }
        }
    }

    #[inline(always)]
    fn map_vector<const N: usize, const K: usize>(
        self,
        row: Cursor,
        at: usize,
        count: usize,
        function: &impl Fn([Lanes<S, K>; N]) -> Lanes<S, K>,
    ) {
        let mut arguments = [self.load(row, 1, at, count); N];
        // A loop over the operands would keep them all in memory.
        if let [_, second, rest @ ..] = &mut arguments[..] {
            *second = self.load(row, 2, at, count);
            if let [third] = rest {
                *third = self.load(row, 3, at, count);
            }
        }
        self.store(row, at, count, function(arguments));
    }

    /// Adds a vector's terms to a total. Unless `is_careful`, a dot product takes zero times infinity for NaN. That
    /// is several times quicker, and any other result has the same bits.
    #[inline(always)]
    fn add(self, kind: Fold, total: Lanes<S>, row: Cursor, at: usize, count: usize, is_careful: bool) -> Lanes<S> {
        let a = self.load(row, 1, at, count);
        if kind != Fold::Dot {
            return merge(kind, total, a);
        }
        let b = self.load(row, 2, at, count);
        if is_careful { a.is(0.0).or(b.is(0.0)).choose(total, a.mul_add(b, total)) } else { a.mul_add(b, total) }
    }

    /// Folds down the rows, several vectors abreast so that their sums overlap in time.
    #[inline(always)]
    pub fn fold_columns(self, kind: Fold) {
        let (whole, mut at) = (self.whole(), 0);
        while at < whole {
            at += match (whole - at).div_ceil(Self::WIDTH) {
                1 => self.fold_abreast::<1>(kind, at, Self::WIDTH),
                2 => self.fold_abreast::<2>(kind, at, Self::WIDTH),
                3 | 4 | 6 => self.fold_abreast::<3>(kind, at, Self::WIDTH),
                _ => self.fold_abreast::<5>(kind, at, Self::WIDTH),
            };
        }
        if at < self.inner.len {
            self.fold_abreast::<1>(kind, at, self.inner.len - at);
        }
    }

    /// Returns how many columns it did.
    #[inline(always)]
    fn fold_abreast<const VECTORS: usize>(self, kind: Fold, first: usize, count: usize) -> usize {
        let mut totals = self.down::<VECTORS>(kind, first, count, false);
        if kind == Fold::Dot && totals[1..].iter().fold(totals[0], |a, b| a + *b).has_nan() {
            totals = self.down(kind, first, count, true);
        }
        for (k, total) in totals.into_iter().enumerate() {
            self.store(self.start, first + k * Self::WIDTH, count, total);
        }
        VECTORS * count
    }

    #[inline(always)]
    fn down<const VECTORS: usize>(
        self,
        kind: Fold,
        first: usize,
        count: usize,
        is_careful: bool,
    ) -> [Lanes<S>; VECTORS] {
        let (mut totals, mut row) = ([Lanes::splat(self.simd, kind.identity()); VECTORS], self.start);
        if !self.is_fresh {
            for (k, total) in totals.iter_mut().enumerate() {
                *total = self.load(row, 0, first + k * Self::WIDTH, count);
            }
        }
        for _ in 0..self.rows.len {
            for (k, total) in totals.iter_mut().enumerate() {
                *total = self.add(kind, *total, row, first + k * Self::WIDTH, count, is_careful);
            }
            row = row.step(&self.rows, 1);
        }
        totals
    }

    /// Folds each row to one number.
    #[inline(always)]
    pub fn fold_rows(self, kind: Fold) {
        let (mut row, mut is_careful) = (self.start, false);
        for index in 0..self.rows.len {
            let mut total = if is_careful { f64::NAN } else { self.along(kind, row, false) };
            if kind == Fold::Dot && total.is_nan() {
                (total, is_careful) = (self.along(kind, row, true), true);
            }
            let is_fresh = self.is_fresh && (index == 0 || !self.rows.is_summed());
            // SAFETY: the cell is the nest's.
            unsafe { *row.0[0] = if is_fresh { total } else { combine(kind, *row.0[0], total) } };
            row = row.step(&self.rows, 1);
        }
    }

    #[inline(always)]
    fn along(self, kind: Fold, row: Cursor, is_careful: bool) -> f64 {
        let (len, mut total, mut at) = (self.inner.len, Lanes::splat(self.simd, kind.identity()), 0);
        if len >= 4 * Self::WIDTH {
            let mut totals = [total; 4];
            while at + 4 * Self::WIDTH <= len {
                for total in &mut totals {
                    *total = self.add(kind, *total, row, at, Self::WIDTH, is_careful);
                    at += Self::WIDTH;
                }
            }
            total = merge(kind, merge(kind, totals[0], totals[1]), merge(kind, totals[2], totals[3]));
        }
        while at + Self::WIDTH <= len {
            total = self.add(kind, total, row, at, Self::WIDTH, is_careful);
            at += Self::WIDTH;
        }
        if at < len {
            let count = if self.exact { len - at } else { Self::WIDTH };
            total = total.first(len - at).choose(self.add(kind, total, row, at, count, is_careful), total);
        }
        match kind {
            Fold::Peak => self.simd.reduce_max_f64s(total.1[0]),
            Fold::Max | Fold::Product => total.numbers().iter().fold(kind.identity(), |a, b| combine(kind, a, *b)),
            Fold::Sum | Fold::Dot => self.simd.reduce_sum_f64s(total.1[0]),
        }
    }
}

/// [`combine`], lane by lane.
#[inline(always)]
fn merge<S: Simd>(kind: Fold, total: Lanes<S>, more: Lanes<S>) -> Lanes<S> {
    match kind {
        Fold::Sum | Fold::Dot => total + more,
        Fold::Product => total.times(more),
        Fold::Max => total.max(more),
        Fold::Peak => more.quick_max(total),
    }
}
