//! Fusion: gathers runs of large operations into groups that go tile by tile, so their temporaries stay in cache.

use super::nest::is_matrix_product;
use crate::model::tensor::{Node, NodeId, Op};

/// Operations on fewer cells than this fit in cache as they are.
const LARGE: usize = 16_384;
/// A dimension shorter than this gives too few tiles.
const SHORTEST_TILED: usize = 16;

/// Cutting the innermost loop of more rows than this would leave too little of each for a vector.
const MOST_CUT_ROWS: usize = 64;

/// A node in a group, with the loop of it that is cut into tiles.
#[derive(Clone, Copy)]
pub struct Member {
    pub id: NodeId,
    pub dim: u16,
}

pub enum Group {
    Single(NodeId),
    /// The members' tiled loops have one length, and each tile of a member needs only that tile of the others.
    Tiled(Vec<Member>),
}

/// Orders these nodes, which come after their arguments, into groups.
pub fn schedule(nodes: &[Node], ids: impl Iterator<Item = NodeId>) -> Vec<Group> {
    let (mut groups, mut open) = (vec![], Vec::<Member>::new());
    // For each member of the open group, its tiled loop.
    let mut tiled: Vec<Option<u16>> = vec![None; nodes.len()];
    for id in ids {
        let node = &nodes[id as usize];
        let needs_open = node.arguments.iter().any(|(argument, _)| tiled[*argument as usize].is_some());
        let mut dim = if needs_open { inherited_dim(nodes, node, &tiled) } else { own_dim(node) };
        let length = |member: &Member| nodes[member.id as usize].length(member.dim);
        let fits = dim.is_some_and(|dim| open.first().is_none_or(|first| length(first) == node.length(dim)));
        if !fits && (needs_open || dim.is_some()) {
            open.iter().for_each(|member| tiled[member.id as usize] = None);
            groups.push(Group::Tiled(std::mem::take(&mut open)));
            dim = own_dim(node);
        }
        tiled[id as usize] = dim;
        match dim {
            Some(dim) => open.push(Member { id, dim }),
            // It needs nothing from the open group, so it can go first.
            None => groups.push(Group::Single(id)),
        }
    }
    groups.extend((!open.is_empty()).then_some(Group::Tiled(open)));
    groups
}

fn can_tile(node: &Node, dim: u16) -> bool {
    let is_simple = matches!(node.op, Op::Map(_) | Op::Fold(_) | Op::Gather { .. }) && !is_matrix_product(node);
    let is_outer = |len: usize| dim as usize + 1 < node.dims.len() || node.loop_cells() / len <= MOST_CUT_ROWS;
    // A fold across tiles keeps a running total for each part.
    is_simple
        && node.dims.get(dim as usize).is_some_and(|len| is_outer(*len))
        && (node.out.contains(&dim) || node.out_cells() <= LARGE)
}

fn own_dim(node: &Node) -> Option<u16> {
    let dim = node.dims.iter().position(|len| *len >= SHORTEST_TILED)? as u16;
    (node.loop_cells() >= LARGE && can_tile(node, dim)).then_some(dim)
}

/// The loop that runs along the tiled dimension of every argument in the open group.
fn inherited_dim(nodes: &[Node], node: &Node, tiled: &[Option<u16>]) -> Option<u16> {
    let mut dims = node.arguments.iter().filter_map(|(argument, layout)| {
        let dim = tiled[*argument as usize]?;
        Some(nodes[*argument as usize].out.iter().position(|kept| *kept == dim).map(|at| layout[at]))
    });
    let dim = dims.next()??;
    (dims.all(|other| other == Some(dim)) && can_tile(node, dim)).then_some(dim)
}
