//! A graph of operations on tables with named axes. It knows nothing of models, and holds no results.
//!
//! Nodes are positional, and a [`Tensor`] is a node with a name for each of its dimensions. So renaming an axis is
//! free, and the same computation over other axes is the same node: every step of a chain shares one transition table.

mod algebra;
mod gradient;
mod node;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

pub use node::{Fold, INDEXED, Layout, Map, Node, NodeId, Op};

use super::params::Read;

/// The most cells that one table may have.
pub const MAX_TABLE_CELLS: f64 = 1e8;
/// The most multiplications in one sum of products.
const MAX_PRODUCT_CELLS: f64 = 2e10;

/// A dimension: a random choice, an argument, or the passes of a loop.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Axis {
    pub id: u32,
    pub len: usize,
    /// Which place in the source made it. Only messages use this.
    pub origin: u32,
}

impl Axis {
    /// Whether it is one of those that callers number from zero.
    pub fn is_argument(self) -> bool {
        self.id < FIRST_AXIS
    }
}

impl PartialEq for Axis {
    fn eq(&self, other: &Axis) -> bool {
        (self.id, self.len) == (other.id, other.len)
    }
}

impl Hash for Axis {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.id);
    }
}

pub type Axes = SmallVec<Axis, 3>;

/// The size of a table over these axes. It is a float so that it cannot overflow.
pub fn cells(axes: &[Axis]) -> f64 {
    axes.iter().map(|axis| axis.len as f64).product()
}

/// Adds the axes that are not there yet.
pub fn include(axes: &mut Axes, more: &[Axis]) {
    for axis in more {
        if !axes.contains(axis) {
            axes.push(*axis);
        }
    }
}

pub fn without(axes: &[Axis], dropped: &[Axis]) -> Axes {
    let mut kept = Axes::from(axes);
    if !dropped.is_empty() {
        kept.retain(|axis| !dropped.contains(axis));
    }
    kept
}

#[inline]
pub fn renamed(axes: &[Axis], rename: &mut dyn FnMut(Axis) -> Axis) -> Axes {
    let mut axes = Axes::from(axes);
    axes.iter_mut().for_each(|axis| *axis = rename(*axis));
    axes
}

/// For each cell of a table over `all`, in order, its position in a table over `own`, which is a part of `all`.
pub fn positions(own: &[Axis], all: &[Axis]) -> Vec<usize> {
    all.iter().fold(vec![0], |starts, axis| {
        let stride = own.iter().position(|own| own == axis).map_or(0, |at| cells(&own[at + 1..]) as usize);
        starts.iter().flat_map(|start| (0..axis.len).map(move |i| start + i * stride)).collect()
    })
}

/// A table of numbers, stored with its last axis contiguous. It is constant along any axis that it lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tensor {
    pub node: NodeId,
    pub axes: Axes,
}

impl Tensor {
    pub fn renamed(&self, rename: &mut dyn FnMut(Axis) -> Axis) -> Tensor {
        Tensor { node: self.node, axes: renamed(&self.axes, rename) }
    }
}

/// The numbers that enter a graph. They are no part of its shape.
#[derive(Clone, Debug)]
pub enum Input {
    Scalar(f64),
    Table(Arc<[f64]>),
    Params(Read),
}

impl Input {
    pub fn as_read(&self) -> Option<&Read> {
        if let Input::Params(read) = self { Some(read) } else { None }
    }
}

pub struct Graph {
    /// Each node once, after its arguments.
    nodes: IndexSet<Node, FxBuildHasher>,
    /// For each node, whether it depends on a param.
    varies: Vec<bool>,
    inputs: Vec<Input>,
    /// The size of the inputs together.
    pub input_cells: usize,
    scalars: FxHashMap<u64, NodeId>,
    params: FxHashMap<Read, NodeId>,
    /// Nodes beyond the limits. They are an error only if a result needs them.
    oversized: Vec<(NodeId, Axes)>,
    axes_made: u32,
}

/// Ids below this are free for callers that number a few axes from zero.
const FIRST_AXIS: u32 = 1 << 16;

/// Room for this many nodes spares a conversation's small graphs from growing.
const USUAL_NODES: usize = 400;

impl Default for Graph {
    fn default() -> Graph {
        Graph {
            nodes: IndexSet::with_capacity_and_hasher(USUAL_NODES, FxBuildHasher),
            varies: Vec::with_capacity(USUAL_NODES),
            inputs: Vec::with_capacity(USUAL_NODES / 4),
            scalars: FxHashMap::with_capacity_and_hasher(USUAL_NODES / 8, FxBuildHasher),
            params: FxHashMap::default(),
            input_cells: 0,
            oversized: vec![],
            axes_made: 0,
        }
    }
}

impl Graph {
    pub fn axis(&mut self, len: usize, origin: u32) -> Axis {
        assert!(len > 0, "an empty domain never becomes an axis");
        self.axes_made += 1;
        Axis { id: FIRST_AXIS + self.axes_made, len, origin }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn varies(&self, id: NodeId) -> bool {
        self.varies[id as usize]
    }

    pub fn input_of(&self, id: NodeId) -> Option<&Input> {
        if let Op::Input(at) = self.node(id).op { Some(&self.inputs[at as usize]) } else { None }
    }

    pub fn reads(&self) -> impl Iterator<Item = &Read> {
        self.inputs.iter().filter_map(Input::as_read)
    }

    pub fn scalar(&mut self, number: f64) -> Tensor {
        let node = self.scalars.get(&number.to_bits()).copied();
        let node = node.unwrap_or_else(|| self.input(Input::Scalar(number), &[]).node);
        self.scalars.insert(number.to_bits(), node);
        Tensor { node, axes: Axes::new() }
    }

    /// Each read is one node, so that whatever is worked out from it is shared too.
    pub fn param(&mut self, read: Read, axes: Axes) -> Tensor {
        let node = self.params.get(&read).copied().unwrap_or_else(|| {
            let node = self.input(Input::Params(read.clone()), &axes).node;
            *self.params.entry(read).or_insert(node)
        });
        Tensor { node, axes }
    }

    /// The number, if the tensor is a constant one.
    pub fn as_scalar(&self, tensor: &Tensor) -> Option<f64> {
        if let Some(Input::Scalar(number)) = self.input_of(tensor.node) { Some(*number) } else { None }
    }

    pub fn input(&mut self, input: Input, axes: &[Axis]) -> Tensor {
        self.inputs.push(input);
        self.input_cells += cells(axes) as usize;
        self.push(Op::Input(self.inputs.len() as u32 - 1), axes, axes, &[])
    }

    /// The nodes that these need, in order; or the axes of one that is too large.
    pub fn needed(&self, roots: &[NodeId]) -> Result<Vec<NodeId>, &[Axis]> {
        let mut needed = vec![false; roots.iter().max().map_or(0, |last| *last as usize + 1)];
        roots.iter().for_each(|root| needed[*root as usize] = true);
        let mut order = vec![];
        for id in (0..needed.len()).rev() {
            if needed[id] {
                order.push(id as NodeId);
                self.nodes[id].arguments.iter().for_each(|(argument, _)| needed[*argument as usize] = true);
            }
        }
        order.reverse();
        match self.oversized.iter().find(|(id, _)| needed.get(*id as usize) == Some(&true)) {
            Some((_, axes)) => Err(axes),
            None => Ok(order),
        }
    }

    /// Adds a node that loops over `space` and writes `out`. Any axis of a table that is not in `space` is indexed.
    fn push(&mut self, op: Op, space: &[Axis], out: &[Axis], arguments: &[&Tensor]) -> Tensor {
        let mut extent = 0;
        let mut layout = |axes: &[Axis]| -> Layout {
            let mut places = Layout::new();
            for axis in axes {
                places.push(space.iter().position(|other| other == axis).map(|at| at as u16).unwrap_or_else(|| {
                    extent = axis.len;
                    INDEXED
                }));
            }
            places
        };
        let (out_layout, tensors, mut arguments, mut dims) = (layout(out), arguments, SmallVec::new(), SmallVec::new());
        tensors.iter().for_each(|tensor| arguments.push((tensor.node, layout(&tensor.axes))));
        space.iter().for_each(|axis| dims.push(axis.len));
        let varies = match op {
            Op::Input(at) => matches!(self.inputs[at as usize], Input::Params(_)),
            _ => arguments.iter().any(|(argument, _)| self.varies(*argument)),
        };
        let (id, is_new) = self.nodes.insert_full(Node { op, dims, extent, out: out_layout, arguments });
        if is_new {
            self.varies.push(varies);
            if cells(out) > MAX_TABLE_CELLS || cells(space) > MAX_PRODUCT_CELLS {
                self.oversized.push((id as NodeId, if cells(out) > MAX_TABLE_CELLS { out } else { space }.into()));
            }
        }
        Tensor { node: id as NodeId, axes: Axes::from(out) }
    }

    /// The arguments of a tensor's node under the tensor's own axis names, if it is this elementwise operation.
    pub fn operands(&self, tensor: &Tensor, map: Map) -> Option<SmallVec<Tensor, 2>> {
        let node = self.node(tensor.node);
        let named = |(node, layout): &(NodeId, Layout)| Tensor {
            node: *node,
            axes: layout.iter().map(|dim| tensor.axes[*dim as usize]).collect(),
        };
        (node.op == Op::Map(map)).then(|| node.arguments.iter().map(named).collect())
    }
}
