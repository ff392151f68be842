//! The loops that go one number at a time, with any strides. See `kernels` for what makes them safe.

use super::kernels::{Block, Cursor};
use super::nest::{Kernel, Loop, Nest, OPERANDS};
use crate::model::tensor::{Fold, Map};
use crate::term::Binary;

/// A rescaled sum above this lost nothing that matters to underflow.
const TRUSTED_SUM: f64 = 1e-280;
const NONE: f64 = f64::NEG_INFINITY;

#[inline(always)]
pub fn combine(kind: Fold, total: f64, more: f64) -> f64 {
    match kind {
        Fold::Sum | Fold::Dot => total + more,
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

/// An index as an integer, which is huge if it is negative or NaN. It is quicker than a cast, which saturates.
#[inline(always)]
fn position(index: f64) -> usize {
    const FIRST: f64 = (1u64 << 52) as f64;
    usize::try_from((index + FIRST).to_bits().wrapping_sub(FIRST.to_bits())).unwrap_or(usize::MAX)
}

/// Keeps a slow function's recent results. Its arguments are often a few counts, as in factorials and powers.
#[inline(always)]
fn remembering(function: impl Fn(f64, f64) -> f64) -> impl FnMut(f64, f64) -> f64 {
    let mut known = [None; 32];
    move |a, b| {
        let key = [a.to_bits(), b.to_bits()];
        let hash = (key[0] ^ key[1].rotate_right(17)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59;
        match &mut known[hash as usize] {
            Some((same, result)) if *same == key => *result,
            slot => slot.insert((key, function(a, b))).1,
        }
    }
}

pub fn run(&Block { nest, start, is_fresh }: &Block) {
    let Nest { rows, inner, extra, .. } = nest;
    let &Loop { len, strides } = extra;
    let indexed = |table: *mut f64, operand: usize, index: f64| {
        let at = position(index);
        (at < len).then(|| table.wrapping_add(at * strides[operand]))
    };
    // SAFETY: the cells are the nest's. An index is checked before it is used.
    unsafe {
        match nest.kernel {
            Kernel::Map(Map::Copy) => each_cell(rows, inner, start, |[out, a, ..]| *out = *a),
            Kernel::Map(Map::Unary(op)) => {
                let mut apply = remembering(|a, _| op.apply(a));
                each_cell(rows, inner, start, |[out, a, ..]| *out = apply(*a, 0.0));
            }
            Kernel::Map(Map::Binary(op)) => {
                let mut apply = remembering(|a, b| op.apply(a, b));
                each_cell(rows, inner, start, |[out, a, b, _]| *out = apply(*a, *b));
            }
            Kernel::Clear(kind) => each_cell(rows, inner, start, |[out, ..]| *out = kind.identity()),
            Kernel::Gather { logs } => {
                let nothing = if logs { NONE } else { 0.0 };
                let read = |table, index| indexed(table, 1, index).map_or(nothing, |cell| *cell);
                let whole_row = Loop { len: 1, ..*inner };
                match inner.strides {
                    [1, 1, 0, _] => {
                        each_cell(rows, &whole_row, start, |[out, table, index, _]| match indexed(table, 1, *index) {
                            Some(row) => out.copy_from_nonoverlapping(row, inner.len),
                            None => std::slice::from_raw_parts_mut(out, inner.len).fill(nothing),
                        })
                    }
                    [1, 0, 1, _] => each_cell(rows, &whole_row, start, |[out, table, index, _]| {
                        (0..inner.len).for_each(|at| *out.add(at) = read(table, *index.add(at)));
                    }),
                    _ => each_cell(rows, inner, start, |[out, table, index, _]| *out = read(table, *index)),
                }
            }
            Kernel::Scatter(kind) => each_cell(rows, inner, start, |[out, value, index, _]| {
                if let Some(cell) = indexed(out, 0, *index) {
                    *cell = combine(kind, *cell, *value);
                }
            }),
            Kernel::Matrix => matrix_product(nest, start, is_fresh),
            Kernel::Map(_) | Kernel::Fold(_) | Kernel::Mend => unreachable!("these have kernels of their own"),
        }
    }
}

/// See [`Kernel::Mend`].
#[inline(always)]
pub fn mend(&Block { nest: &Nest { rows, inner, .. }, start, .. }: &Block) {
    // SAFETY: the cells are the nest's.
    let is_trusted = |sum: *mut f64| unsafe { *sum } >= TRUSTED_SUM;
    if rows.strides[1] == 1 && (0..rows.len).fold(true, |all, row| all & is_trusted(start.0[1].wrapping_add(row))) {
        return;
    }
    for cell in (0..rows.len).map(|row| start.step(&rows, row)).filter(|cell| !is_trusted(cell.0[1])) {
        // SAFETY: likewise.
        unsafe { *cell.0[0] = log_dot(&inner, cell) };
    }
}

#[cold]
unsafe fn log_dot(along: &Loop, start: Cursor) -> f64 {
    // SAFETY: the cells are the nest's.
    let pairs = (0..along.len).map(|at| start.step(along, at).0).map(|[_, _, a, b]| unsafe { (*a, *b) });
    let terms = pairs.filter(|(a, b)| *a != NONE && *b != NONE).map(|(a, b)| a + b);
    let Some(peak) = terms.clone().reduce(f64::max).map(|peak| peak.max(f64::MIN)) else { return NONE };
    terms.map(|term| (term - peak).exp()).sum::<f64>().ln() + peak
}

unsafe fn matrix_product(nest: &Nest, start: Cursor, is_fresh: bool) {
    let Nest { rows: m, inner: n, extra: k, .. } = nest;
    let (stride, [out, a, b, _]) = (|along: &Loop, operand: usize| along.strides[operand] as isize, start.0);
    let mut product = vec![0.0; m.len * n.len];
    // SAFETY: the cells are the nest's. `product` has room for every row.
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
