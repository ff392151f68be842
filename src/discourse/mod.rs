//! The graph of a conversation's moves, and its right frontier.
//!
//! A subordinating relation puts a move below its target. A coordinating one puts it beside the target, below the
//! same move. The right frontier is the last move and all that it is below: the places still open to attachment.

use petgraph::graph::{DiGraph, NodeIndex};

use crate::term::Value;

/// The number of the root, which is always on the frontier. Moves count from 1.
pub const ROOT: usize = 0;

/// How a move is tied to an earlier one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attachment {
    /// The earlier move, or [`ROOT`].
    pub to: usize,
    /// The name that the rules give the tie.
    pub relation: Value,
    /// Whether the earlier move stays open.
    pub subordinating: bool,
}

/// Moves, each with an edge to the one that it attaches to.
#[derive(Clone, Debug)]
pub struct Discourse<Move> {
    /// The root has no move.
    graph: DiGraph<Option<Move>, Attachment>,
}

impl<Move> Default for Discourse<Move> {
    fn default() -> Self {
        let mut graph = DiGraph::new();
        graph.add_node(None);
        Discourse { graph }
    }
}

impl<Move> Discourse<Move> {
    /// Adds a move, and returns its number.
    pub fn attach(&mut self, new: Move, attachment: Attachment) -> usize {
        let node = self.graph.add_node(Some(new));
        self.graph.add_edge(node, NodeIndex::new(attachment.to), attachment);
        node.index()
    }

    /// Each move with its number and attachment, oldest first.
    pub fn moves(&self) -> impl Iterator<Item = (usize, &Move, &Attachment)> {
        let moves = self.graph.node_weights().flatten().zip(self.graph.edge_weights());
        (1..).zip(moves).map(|(number, (made, attachment))| (number, made, attachment))
    }

    /// The last move, then each above it, then the root.
    pub fn frontier(&self) -> impl Iterator<Item = usize> {
        self.upward(self.graph.node_count() - 1)
    }

    /// A move, then each above it, then the root.
    pub fn upward(&self, from: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(from), |number| self.above(*number))
    }

    fn above(&self, mut number: usize) -> Option<usize> {
        loop {
            let attachment = self.graph.edges(NodeIndex::new(number)).next()?.weight();
            if attachment.subordinating || attachment.to == ROOT {
                return Some(attachment.to);
            }
            number = attachment.to;
        }
    }
}
