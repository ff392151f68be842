//! The operations on tables.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::term::{Binary, Comparison, Unary};

pub type NodeId = u32;

/// For each dimension of a table, the loop that runs along it, or [`INDEXED`].
pub type Layout = SmallVec<u16, 4>;

/// Marks the dimension that an index chooses along.
pub const INDEXED: u16 = u16::MAX;

/// One nest of loops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub op: Op,
    /// The length of each loop, outermost first.
    pub dims: SmallVec<usize, 3>,
    /// The length of the indexed dimension, if there is one.
    pub extent: usize,
    pub out: Layout,
    pub arguments: SmallVec<(NodeId, Layout), 2>,
}

impl Hash for Node {
    /// Nodes that differ only in layout are too rare to be worth telling apart here.
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.op.hash(state);
        self.dims.iter().for_each(|len| state.write_usize(*len));
        self.arguments.iter().for_each(|(argument, _)| state.write_u32(*argument));
    }
}

impl Node {
    /// The length of a dimension in a layout.
    pub fn length(&self, dim: u16) -> usize {
        if dim == INDEXED { self.extent } else { self.dims[dim as usize] }
    }

    pub fn out_cells(&self) -> usize {
        self.out.iter().map(|dim| self.length(*dim)).product()
    }

    pub fn loop_cells(&self) -> usize {
        self.dims.iter().product()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The graph's input with this number.
    Input(u32),
    Map(Map),
    /// Combines along the loops that the output lacks.
    Fold(Fold),
    /// `log Σ exp(a + b)`. Its arguments are `Σ exp(a - peak a) exp(b - peak b)`, both peaks, `a` and `b`.
    /// Where that sum is too small to trust, it is redone in logs.
    LogDot,
    /// `table[index]`. An index out of range gives -∞ if `logs`, else 0.
    Gather {
        logs: bool,
    },
    /// `out[index] ⊕= value`, for `Sum` or `Peak`. An index out of range is skipped.
    Scatter(Fold),
    /// Each argument in turn along the indexed dimension.
    Stack,
}

/// An operation on each cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Map {
    Copy,
    Unary(Unary),
    Binary(Binary),
    Compare(Comparison),
    /// `if a != 0 then b else c`.
    Select,
    /// `a + b` for log-weights: what one side rules out stays ruled out, whatever the other says.
    Join,
    /// `a - b` for log-weights: no mass out of no mass is no mass.
    Over,
    /// `exp(a - b)`.
    ExpShifted,
    /// `log(a) + b + c`, where the shifts `b` and `c` have no gradient.
    LogShifted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Sum,
    Product,
    Max,
    /// A maximum that is always finite and has no gradient: the shift that keeps `exp` in range.
    Peak,
    /// `Σ a b`.
    Dot,
}

impl Fold {
    pub fn identity(self) -> f64 {
        match self {
            Fold::Sum | Fold::Dot => 0.0,
            Fold::Product => 1.0,
            Fold::Max => f64::NEG_INFINITY,
            Fold::Peak => f64::MIN,
        }
    }

    /// The fold that combines partial results of this one.
    pub fn of_parts(self) -> Fold {
        if self == Fold::Dot { Fold::Sum } else { self }
    }
}
