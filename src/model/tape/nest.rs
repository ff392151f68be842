//! A nest of loops with its strides worked out, ready for a kernel.

use crate::model::tensor::{Fold, INDEXED, Layout, Map, Node, Op};

/// The output and up to three arguments.
pub const OPERANDS: usize = 4;

/// Below this length in any direction, packing matrices costs more than it saves.
const SHORTEST_MATRIX: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    Map(Map),
    Fold(Fold),
    /// A sum of products whose last three loops are a matrix product's rows, columns and sum.
    Matrix,
    /// Redoes the doubtful cells of an [`Op::LogDot`], given its sum, `a` and `b`. The last loop is the sum's.
    Mend,
    Gather {
        logs: bool,
    },
    Scatter(Fold),
    /// Fills the output with a fold's identity.
    Clear(Fold),
}

/// One loop: its length, and how far each operand moves in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub len: usize,
    pub strides: [usize; OPERANDS],
}

const ONCE: Loop = Loop { len: 1, strides: [0; OPERANDS] };

impl Loop {
    pub fn is_summed(&self) -> bool {
        self.strides[0] == 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Nest {
    pub kernel: Kernel,
    /// Walked by the driver. The kernel walks `rows` and `inner`.
    pub outer: Vec<Loop>,
    /// The product of the outer lengths.
    pub blocks: usize,
    pub rows: Loop,
    pub inner: Loop,
    /// The indexed dimension, or a matrix product's sum.
    pub extra: Loop,
    /// Whether to stop at the very end of each row. Otherwise a kernel finishes its last vector, spilling into
    /// the next row, which it is about to write, or into the padding after the table.
    pub exact: bool,
}

/// How one operand is stored: for each of its dimensions, the loop along it and its stride.
pub type Strides = Vec<(u16, usize)>;

/// The strides of a contiguous table.
pub fn strides(layout: &Layout, length: impl Fn(u16) -> usize) -> Strides {
    let after = |at: usize| layout[at + 1..].iter().map(|dim| length(*dim)).product();
    layout.iter().enumerate().map(|(at, dim)| (*dim, after(at))).collect()
}

pub fn stride_along(strides: &Strides, dim: u16) -> usize {
    strides.iter().find(|(own, _)| *own == dim).map_or(0, |(_, stride)| *stride)
}

/// Whether a sum of products has long rows, columns and sum.
pub fn is_matrix_product(node: &Node) -> bool {
    let has =
        |operand: usize, dim| if operand == 0 { &node.out } else { &node.arguments[operand - 1].1 }.contains(&dim);
    let lacks_only = |absent: usize| {
        let fits = |dim: u16| (0..3).all(|operand| has(operand, dim) != (operand == absent));
        (0..node.dims.len() as u16).any(|dim| node.length(dim) >= SHORTEST_MATRIX && fits(dim))
    };
    node.op == Op::Fold(Fold::Dot) && (0..3).all(lacks_only)
}

impl Nest {
    /// The loops of these lengths over these operands, the output first.
    pub fn new(kernel: Kernel, dims: &[usize], extent: usize, operands: &[Strides], exact: bool) -> Nest {
        let along = |dim: u16, len: usize| {
            let stride = |operand: usize| operands.get(operand).map_or(0, |strides| stride_along(strides, dim));
            Loop { len, strides: std::array::from_fn(stride) }
        };
        let mut loops = merged(dims.iter().enumerate().map(|(dim, len)| along(dim as u16, *len)).collect());
        let mut extra = along(INDEXED, extent);
        if kernel == Kernel::Matrix {
            let mut take = |absent: usize| {
                let fits = |at: &usize| (0..3).all(|operand| (loops[*at].strides[operand] == 0) == (operand == absent));
                (0..loops.len()).filter(fits).max_by_key(|at| loops[*at].len).map_or(ONCE, |at| loops.remove(at))
            };
            let (rows, columns);
            (rows, columns, extra) = (take(2), take(1), take(0));
            loops.extend([rows, columns]);
        }
        let inner = loops.pop().unwrap_or(ONCE);
        if let Kernel::Fold(fold) = kernel {
            let may_repeat = usize::from(fold == Fold::Dot && !inner.is_summed());
            let repeated = inner.strides[1..operands.len()].iter().filter(|stride| **stride != 1).count();
            assert!(inner.len == 1 || repeated <= may_repeat, "the kernels rely on this");
        }
        if matches!(kernel, Kernel::Fold(_)) && !inner.is_summed() {
            // Each output row is finished before the next is begun, with its sum in registers.
            loops.sort_by_key(Loop::is_summed);
            loops.extend(loops.last().is_none_or(|rows| !rows.is_summed()).then_some(ONCE));
        }
        let rows = loops.pop().unwrap_or(ONCE);
        Nest { kernel, blocks: loops.iter().map(|outer| outer.len).product(), outer: loops, rows, inner, extra, exact }
    }
}

/// Drops loops of one step, and joins neighbours that run on from one another. The innermost stays innermost.
fn merged(mut loops: Vec<Loop>) -> Vec<Loop> {
    let mut merged = Vec::from_iter(loops.pop());
    for outer in loops.into_iter().rev().filter(|outer| outer.len > 1) {
        match merged.last_mut() {
            Some(inner) if outer.strides == inner.strides.map(|stride| stride * inner.len) => inner.len *= outer.len,
            _ => merged.push(outer),
        }
    }
    merged.reverse();
    merged
}
