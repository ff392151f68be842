//! The loops themselves, compiled for each instruction set and chosen at run time.
//!
//! # Safety
//!
//! Every function here trusts its nest: each address that it reaches, and unless the nest is exact the seven cells
//! after it, lie in the buffer; the output overlaps no argument; and in a vector kernel each inner stride is 0 or 1.

use std::sync::LazyLock;

use pulp::{Arch, Simd, WithSimd};

use super::lanes::Lanes;
use super::nest::{Kernel, Loop, Nest, OPERANDS};
use crate::model::tensor::{Fold, Map};
use crate::term::{Binary, Comparison, Unary};

/// A rescaled sum above this lost nothing that matters to underflow.
const TRUSTED_SUM: f64 = 1e-280;
const NONE: f64 = f64::NEG_INFINITY;

/// The widest instructions that the processor has, unless `WHICHONE_SIMD` asks for `avx2` or `scalar`.
static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("WHICHONE_SIMD").as_deref() {
    Ok("scalar") => Arch::Scalar,
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
    _ => Arch::new(),
});

#[derive(Clone, Copy)]
pub struct Instruction {
    pub nest: u32,
    /// Where the output and the arguments start.
    pub at: [u32; OPERANDS],
    /// False if a fold is to carry on from what its output holds.
    pub is_fresh: bool,
}

/// The start of the buffer.
#[derive(Clone, Copy)]
pub struct Memory(pub *mut f64);

// SAFETY: threads that share it run the parts of one tiling, which write to separate cells.
unsafe impl Sync for Memory {}

/// Where each operand stands.
#[derive(Clone, Copy)]
struct Cursor([*mut f64; OPERANDS]);

impl Cursor {
    #[inline(always)]
    fn step(self, along: &Loop, steps: usize) -> Cursor {
        let moved = |operand: usize| self.0[operand].wrapping_add(along.strides[operand] * steps);
        Cursor([moved(0), moved(1), moved(2), moved(3)])
    }
}

/// Runs instructions in order.
///
/// # Safety
///
/// They come from one plan, and `memory` is a buffer of that plan's length that nothing else is using.
pub unsafe fn run(nests: &[Nest], instructions: &[Instruction], memory: Memory) {
    struct Run<'a>(&'a [Nest], &'a [Instruction], Memory);
    impl WithSimd for Run<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            for instruction in self.1 {
                let (nest, at) = (&self.0[instruction.nest as usize], instruction.at);
                let address = |operand: usize| self.2.0.wrapping_add(at[operand] as usize);
                let start = Cursor([address(0), address(1), address(2), address(3)]);
                for mut rest in 0..nest.blocks {
                    let mut block = Block { simd, nest, start, is_fresh: instruction.is_fresh };
                    for outer in nest.outer.iter().rev() {
                        block.start = block.start.step(outer, rest % outer.len);
                        block.is_fresh &= !outer.is_summed() || rest % outer.len == 0;
                        rest /= outer.len;
                    }
                    block.run();
                }
            }
        }
    }
    ARCH.dispatch(Run(nests, instructions, memory));
}

/// The two innermost loops of a nest. One exists only inside [`run`], whose caller vouches for its addresses.
#[derive(Clone, Copy)]
struct Block<'a, S> {
    simd: S,
    nest: &'a Nest,
    start: Cursor,
    is_fresh: bool,
}

/// `map!(block, |a, b| …)` and `fold!(block, kind, |total, a| …)`: closures that are sure to be inlined.
macro_rules! map {
    ($block:expr, |$($argument:ident),*| $body:expr) => {
        $block.map(#[inline(always)] |[$($argument),*]| $body)
    };
}
macro_rules! fold {
    ($block:expr, $kind:expr, |$total:ident, $($argument:ident),*| $body:expr) => {
        $block.fold($kind, #[inline(always)] |$total, [$($argument),*]| $body)
    };
}

impl<S: Simd> Block<'_, S> {
    const WIDTH: usize = S::F64_LANES;

    #[inline(always)]
    fn run(self) {
        match self.nest.kernel {
            Kernel::Map(map) => self.run_map(map),
            Kernel::Fold(Fold::Sum) => fold!(self, Fold::Sum, |total, a| total + a),
            Kernel::Fold(Fold::Product) => fold!(self, Fold::Product, |total, a| total.times(a)),
            Kernel::Fold(Fold::Max) => fold!(self, Fold::Max, |total, a| total.max(a)),
            Kernel::Fold(Fold::Peak) => fold!(self, Fold::Peak, |total, a| a.quick_max(total)),
            Kernel::Fold(Fold::Dot) => fold!(self, Fold::Dot, |total, a, b| total + a.times(b)),
            Kernel::Fold(Fold::SumExp) => fold!(self, Fold::SumExp, |total, a, b| total + (a - b).exp()),
            _ => scalar(self.nest, self.start, self.is_fresh),
        }
    }

    #[inline(always)]
    fn run_map(self, map: Map) {
        match map {
            Map::Join => map!(self, |a, b| a.is(NONE).or(b.is(NONE)).choose(a.all(NONE), a + b)),
            Map::Over => map!(self, |a, b| a.is(NONE).choose(a, a - b)),
            Map::ExpShifted => map!(self, |a, b| (a - b).exp()),
            Map::LogShifted => map!(self, |a, b, c| a.log() + (b + c)),
            Map::Select => map!(self, |a, b, c| a.is(0.0).choose(c, a.equal(a).choose(b, a))),
            Map::Binary(Binary::Add) => map!(self, |a, b| a + b),
            Map::Binary(Binary::Subtract) => map!(self, |a, b| a - b),
            Map::Binary(Binary::Multiply) => map!(self, |a, b| a.times(b)),
            Map::Binary(Binary::Divide) => map!(self, |a, b| a / b),
            Map::Binary(Binary::Remainder) if self.nest.exact || self.nest.inner.len >= 4 * Self::WIDTH => {
                map!(self, |a, b| a.remainder(b));
            }
            Map::Binary(Binary::Max) => map!(self, |a, b| a.max(b)),
            Map::Binary(Binary::Min) => map!(self, |a, b| -(-a).max(-b)),
            // A comparison with NaN is NaN, so that a missing number cannot pass for false.
            Map::Compare(comparison) => map!(self, |a, b| {
                let holds = match comparison {
                    Comparison::Equal => a.equal(b),
                    Comparison::NotEqual => a.less(b).or(b.less(a)),
                    Comparison::Less => a.less(b),
                    Comparison::LessOrEqual => a.at_most(b),
                    Comparison::Greater => b.less(a),
                    Comparison::GreaterOrEqual => b.at_most(a),
                };
                a.less(b).or(b.at_most(a)).choose(holds.number(), a.all(f64::NAN))
            }),
            Map::Unary(Unary::Negate) => map!(self, |a| -a),
            Map::Unary(Unary::Abs) => map!(self, |a| a.abs()),
            Map::Unary(Unary::Exp) => map!(self, |a| a.exp()),
            Map::Unary(Unary::Log) => map!(self, |a| a.log()),
            Map::Unary(op @ (Unary::Sin | Unary::Cos)) => map!(self, |a| a.sine(f64::from(op == Unary::Cos))),
            Map::Unary(Unary::Sqrt) => map!(self, |a| a.sqrt()),
            Map::Unary(Unary::Floor) => map!(self, |a| a.each(f64::floor)),
            Map::Unary(Unary::Sigmoid) => map!(self, |a| a.all(1.0) / ((-a).exp() + 1.0)),
            Map::Unary(Unary::Softplus) => map!(self, |a| a.softplus()),
            Map::Unary(Unary::Tanh) => map!(self, |a| a.all(1.0) - a.all(2.0) / ((a + a).exp() + 1.0)),
            Map::Copy | Map::Unary(_) | Map::Binary(_) => scalar(self.nest, self.start, self.is_fresh),
        }
    }

    /// The vector of an operand at column `at`. If `count` is short of a whole one, the other lanes mean nothing.
    #[inline(always)]
    fn load(self, row: Cursor, operand: usize, at: usize, count: usize) -> Lanes<S> {
        // SAFETY: see the module's note.
        unsafe {
            if self.nest.inner.strides[operand] == 0 {
                Lanes::splat(self.simd, *row.0[operand])
            } else if count < Self::WIDTH && self.nest.exact {
                Lanes(self.simd, self.simd.partial_load_f64s(std::slice::from_raw_parts(row.0[operand].add(at), count)))
            } else {
                Lanes(self.simd, row.0[operand].add(at).cast::<S::f64s>().read_unaligned())
            }
        }
    }

    #[inline(always)]
    fn arguments<const N: usize>(self, row: Cursor, at: usize, count: usize) -> [Lanes<S>; N] {
        let mut arguments = [self.load(row, 1, at, count); N];
        for (operand, argument) in arguments.iter_mut().enumerate().skip(1) {
            *argument = self.load(row, operand + 1, at, count);
        }
        arguments
    }

    #[inline(always)]
    fn store(self, row: Cursor, at: usize, count: usize, lanes: Lanes<S>) {
        // SAFETY: see the module's note.
        unsafe {
            if count < Self::WIDTH && self.nest.exact {
                self.simd.partial_store_f64s(std::slice::from_raw_parts_mut(row.0[0].add(at), count), lanes.1);
            } else {
                row.0[0].add(at).cast::<S::f64s>().write_unaligned(lanes.1);
            }
        }
    }

    #[inline(always)]
    fn map<const N: usize>(self, function: impl Fn([Lanes<S>; N]) -> Lanes<S>) {
        let Nest { rows, inner, exact, .. } = *self.nest;
        let whole = if exact { inner.len - inner.len % Self::WIDTH } else { inner.len };
        for row in 0..rows.len {
            let (row, mut at) = (self.start.step(&rows, row), 0);
            while at < whole {
                self.store(row, at, Self::WIDTH, function(self.arguments(row, at, Self::WIDTH)));
                at += Self::WIDTH;
            }
            if at < inner.len {
                self.store(row, at, inner.len - at, function(self.arguments(row, at, inner.len - at)));
            }
        }
    }

    #[inline(always)]
    fn fold<const N: usize>(self, kind: Fold, add: impl Fn(Lanes<S>, [Lanes<S>; N]) -> Lanes<S>) {
        if self.nest.inner.is_summed() {
            return self.fold_rows(kind, add);
        }
        let (len, mut at) = (self.nest.inner.len, 0);
        while at < len {
            at += match (len - at).div_ceil(Self::WIDTH) {
                1 => self.fold_columns::<N, 1>(kind, at, &add),
                2 => self.fold_columns::<N, 2>(kind, at, &add),
                _ => self.fold_columns::<N, 3>(kind, at, &add),
            };
        }
    }

    /// Folds down the rows, a few vectors abreast so that their sums overlap in time. Returns the columns done.
    #[inline(always)]
    fn fold_columns<const N: usize, const ABREAST: usize>(
        self,
        kind: Fold,
        first: usize,
        add: &impl Fn(Lanes<S>, [Lanes<S>; N]) -> Lanes<S>,
    ) -> usize {
        let Nest { rows, inner, .. } = *self.nest;
        let column = |k: usize| first + k * Self::WIDTH;
        let count = |k: usize| if k + 1 < ABREAST { Self::WIDTH } else { inner.len - column(k) };
        let mut totals = [Lanes::splat(self.simd, kind.identity()); ABREAST];
        if !self.is_fresh {
            for (k, total) in totals.iter_mut().enumerate() {
                *total = self.load(self.start, 0, column(k), count(k));
            }
        }
        for row in 0..rows.len {
            let row = self.start.step(&rows, row);
            for (k, total) in totals.iter_mut().enumerate() {
                *total = add(*total, self.arguments(row, column(k), count(k)));
            }
        }
        for (k, total) in totals.into_iter().enumerate() {
            self.store(self.start, column(k), count(k), total);
        }
        ABREAST * Self::WIDTH
    }

    /// Folds each row to one number.
    #[inline(always)]
    fn fold_rows<const N: usize>(self, kind: Fold, add: impl Fn(Lanes<S>, [Lanes<S>; N]) -> Lanes<S>) {
        let Nest { rows, inner, .. } = *self.nest;
        let identity = Lanes::splat(self.simd, kind.identity());
        let mut lane_numbers = identity;
        lane_numbers.numbers().iter_mut().enumerate().for_each(|(lane, number)| *number = lane as f64);
        for index in 0..rows.len {
            let (row, mut total, mut at) = (self.start.step(&rows, index), identity, 0);
            while at + Self::WIDTH <= inner.len {
                total = add(total, self.arguments(row, at, Self::WIDTH));
                at += Self::WIDTH;
            }
            if at < inner.len {
                let is_inside = lane_numbers.less(identity.all((inner.len - at) as f64));
                total = is_inside.choose(add(total, self.arguments(row, at, inner.len - at)), total);
            }
            let total = match kind {
                Fold::Peak => self.simd.reduce_max_f64s(total.1),
                Fold::Max | Fold::Product => total.numbers().iter().fold(kind.identity(), |a, b| combine(kind, a, *b)),
                Fold::Sum | Fold::Dot | Fold::SumExp => self.simd.reduce_sum_f64s(total.1),
            };
            let is_fresh = self.is_fresh && (index == 0 || !rows.is_summed());
            // SAFETY: see the module's note.
            unsafe { *row.0[0] = if is_fresh { total } else { combine(kind, *row.0[0], total) } };
        }
    }
}

#[inline(always)]
fn combine(kind: Fold, total: f64, more: f64) -> f64 {
    match kind {
        Fold::Sum | Fold::Dot | Fold::SumExp => total + more,
        Fold::Product => Binary::Multiply.apply(total, more),
        Fold::Max => Binary::Max.apply(total, more),
        Fold::Peak => total.max(more),
    }
}

#[inline(always)]
fn each_cell(&rows: &Loop, &inner: &Loop, start: Cursor, mut visit: impl FnMut([*mut f64; OPERANDS])) {
    for row in 0..rows.len {
        let row = start.step(&rows, row);
        (0..inner.len).for_each(|at| visit(row.step(&inner, at).0));
    }
}

/// The kernels that go one number at a time, with any strides.
fn scalar(nest: &Nest, start: Cursor, is_fresh: bool) {
    let Nest { rows, inner, extra, .. } = nest;
    let (end, strides) = (extra.len as f64, extra.strides);
    let indexed = |table: *mut f64, operand: usize, index: f64| {
        // SAFETY: it is in range, which spares the cast its own checks.
        let at = (0.0 <= index && index < end).then(|| unsafe { index.to_int_unchecked::<isize>() } as usize);
        at.map(|at| table.wrapping_add(at * strides[operand]))
    };
    // SAFETY: see the module's note. An index is checked before it is used.
    unsafe {
        match nest.kernel {
            Kernel::Map(Map::Copy) => each_cell(rows, inner, start, |[out, a, ..]| *out = *a),
            Kernel::Map(Map::Unary(op)) => each_cell(rows, inner, start, |[out, a, ..]| *out = op.apply(*a)),
            Kernel::Map(Map::Binary(op)) => each_cell(rows, inner, start, |[out, a, b, _]| *out = op.apply(*a, *b)),
            Kernel::Clear(kind) => each_cell(rows, inner, start, |[out, ..]| *out = kind.identity()),
            Kernel::Gather { logs } => each_cell(rows, inner, start, |[out, table, index, _]| {
                *out = indexed(table, 1, *index).map_or(if logs { NONE } else { 0.0 }, |cell| *cell);
            }),
            Kernel::Scatter(kind) => each_cell(rows, inner, start, |[out, value, index, _]| {
                if let Some(cell) = indexed(out, 0, *index) {
                    *cell = combine(kind, *cell, *value);
                }
            }),
            Kernel::Matrix => matrix_product(nest, start, is_fresh),
            Kernel::Mend => {
                for cell in (0..rows.len).map(|row| start.step(rows, row)) {
                    if !(TRUSTED_SUM..).contains(&*cell.0[1]) {
                        *cell.0[0] = log_dot(inner, cell);
                    }
                }
            }
            Kernel::Map(_) | Kernel::Fold(_) => unreachable!("these have vector kernels"),
        }
    }
}

#[cold]
unsafe fn log_dot(along: &Loop, start: Cursor) -> f64 {
    // SAFETY: see the module's note.
    let pairs = (0..along.len).map(|at| start.step(along, at).0).map(|[_, _, a, b]| unsafe { (*a, *b) });
    let terms = pairs.filter(|(a, b)| *a != NONE && *b != NONE).map(|(a, b)| a + b);
    let Some(peak) = terms.clone().reduce(f64::max).map(|peak| peak.max(f64::MIN)) else { return NONE };
    terms.map(|term| (term - peak).exp()).sum::<f64>().ln() + peak
}

unsafe fn matrix_product(nest: &Nest, start: Cursor, is_fresh: bool) {
    let Nest { rows: m, inner: n, extra: k, .. } = nest;
    let (stride, [out, a, b, _]) = (|along: &Loop, operand: usize| along.strides[operand] as isize, start.0);
    let mut product = vec![0.0; m.len * n.len];
    // SAFETY: see the module's note. `product` has room for every row.
    unsafe {
        #[rustfmt::skip]
        matrixmultiply::dgemm(
            m.len, k.len, n.len,
            1.0, a, stride(m, 1), stride(k, 1), b, stride(k, 2), stride(n, 2),
            0.0, product.as_mut_ptr(), n.len as isize, 1,
        );
        let mut sums = product.iter().copied();
        each_cell(m, n, Cursor([out, a, b, out]), |cell| {
            // Zero times infinity is zero here, and NaN to the library.
            let term = |[_, a, b, _]: [*mut f64; OPERANDS]| Binary::Multiply.apply(*a, *b);
            let redo = || (0..k.len).map(|at| term(Cursor(cell).step(k, at).0)).sum();
            let sum = sums.next().filter(|sum| !sum.is_nan()).unwrap_or_else(redo);
            *cell[0] = if is_fresh { sum } else { *cell[0] + sum };
        });
    }
}
