//! Reverse-mode differentiation. It adds nodes to the graph, so gradients are planned and run like anything else.
//!
//! Every derivative is multiplied by the adjoint last. Zero times anything is zero, so what has no weight has no
//! gradient, however infinite its derivative.

use super::{Axes, Axis, Fold, Graph, INDEXED, Input, Layout, Map, NodeId, Op, Tensor, without};
use crate::term::{Binary, Comparison, Unary};

/// A node with names for its axes.
struct Named {
    op: Op,
    space: Axes,
    indexed: Axis,
    out: Tensor,
    arguments: Vec<Tensor>,
}

/// Names a dimension by its position, which is how adjoints are kept between nodes.
fn positional(position: usize, len: usize) -> Axis {
    Axis { id: position as u32, len, origin: u32::MAX }
}

impl Graph {
    /// The gradient of a number with respect to each read of params that is `wanted`, laid out as the read is.
    pub fn gradients(&mut self, of: &Tensor, wanted: impl Fn(&Input) -> bool) -> Vec<(NodeId, Tensor)> {
        let mut matters = vec![false; of.node as usize + 1];
        for id in 0..=of.node {
            let node = self.node(id);
            matters[id as usize] = match node.op {
                Op::Input(_) => self.input_of(id).is_some_and(&wanted),
                Op::Fold(Fold::Peak) | Op::Scatter(Fold::Peak) | Op::Map(Map::Compare(_)) => false,
                _ => node.arguments.iter().any(|(argument, _)| matters[*argument as usize]),
            };
        }
        let mut adjoints: Vec<Option<Tensor>> = vec![None; matters.len()];
        adjoints[of.node as usize] = matters[of.node as usize].then(|| self.scalar(1.0));
        let mut gradients = vec![];
        for id in (0..=of.node).rev() {
            let Some(adjoint) = adjoints[id as usize].take() else { continue };
            let node = self.named(id);
            let adjoint = adjoint.renamed(&mut |axis| node.out.axes[axis.id as usize]);
            if let Op::Input(_) = node.op {
                gradients.push((id, self.arranged(&adjoint, &node.out.axes)));
            }
            for (which, argument) in node.arguments.iter().enumerate().filter(|(_, x)| matters[x.node as usize]) {
                let Some(share) = self.pull_back(&node, which, &adjoint) else { continue };
                let place = |axis: Axis| argument.axes.iter().position(|own| *own == axis).expect("summed to its axes");
                let share = share.renamed(&mut |axis| positional(place(axis), axis.len));
                let total = &mut adjoints[argument.node as usize];
                *total = Some(total.take().map_or(share.clone(), |total| self.binary(Binary::Add, &total, &share)));
            }
        }
        gradients
    }

    fn named(&self, id: NodeId) -> Named {
        let node = self.node(id);
        let axis = |dim: u16| positional(dim as usize, node.length(dim));
        let tensor = |node, layout: &Layout| Tensor { node, axes: layout.iter().map(|dim| axis(*dim)).collect() };
        Named {
            op: node.op,
            space: (0..node.dims.len() as u16).map(axis).collect(),
            indexed: axis(INDEXED),
            out: tensor(id, &node.out),
            arguments: node.arguments.iter().map(|(node, layout)| tensor(*node, layout)).collect(),
        }
    }

    /// One argument's share of a node's adjoint.
    fn pull_back(&mut self, node: &Named, which: usize, adjoint: &Tensor) -> Option<Tensor> {
        let (x, out) = (&node.arguments[..], &node.out);
        let others = without(&node.space, &x[which].axes);
        let derivative = match (node.op, which) {
            (Op::Gather { .. }, 0) => return Some(self.scatter(Fold::Sum, adjoint, &x[1], &others, node.indexed)),
            (Op::Scatter(_), 0) => {
                let gathered = self.gather(adjoint, node.indexed, &x[1], false);
                return Some(self.sum(&gathered, &others));
            }
            (Op::Stack, _) => {
                let position = self.scalar(which as f64);
                let slice = self.gather(adjoint, node.indexed, &position, false);
                return Some(self.sum(&slice, &others));
            }
            (Op::Map(map), _) => self.derivative(map, which, x, out)?,
            (Op::Fold(Fold::Sum), _) => self.scalar(1.0),
            (Op::Fold(Fold::Dot), _) => x[1 - which].clone(),
            (Op::Fold(Fold::Max), _) => {
                let is_max = self.map(Map::Compare(Comparison::Equal), &[&x[0], out]);
                let ties = self.sum(&is_max, &without(&node.space, &out.axes));
                self.binary(Binary::Divide, &is_max, &ties)
            }
            (Op::Fold(Fold::Product), _) => self.product_of_others(&x[0], &without(&node.space, &out.axes)),
            (Op::LogDot, 3 | 4) => {
                let joint = self.join(&x[3], &x[4]);
                let share = self.over(&joint, out);
                self.unary(Unary::Exp, &share)
            }
            _ => return None,
        };
        let product = self.multiply(adjoint, &derivative);
        Some(self.sum(&product, &others))
    }

    /// For each factor of a product, the product of the rest, which dividing cannot give where the factor is zero.
    fn product_of_others(&mut self, x: &Tensor, over: &[Axis]) -> Tensor {
        let zero = self.scalar(0.0);
        let is_zero = self.map(Map::Compare(Comparison::Equal), &[x, &zero]);
        let (nonzero, zeros) = (self.binary(Binary::Add, x, &is_zero), self.sum(&is_zero, over));
        let product = self.fold(Fold::Product, &nonzero, over);
        let others = self.binary(Binary::Divide, &product, &nonzero);
        let has_no_other_zero = self.map(Map::Compare(Comparison::Equal), &[&zeros, &is_zero]);
        self.multiply(&others, &has_no_other_zero)
    }

    fn derivative(&mut self, map: Map, which: usize, x: &[Tensor], out: &Tensor) -> Option<Tensor> {
        let (zero, one) = (self.scalar(0.0), self.scalar(1.0));
        Some(match (map, which) {
            (Map::Unary(op), _) => return self.unary_derivative(op, &x[0], out),
            (Map::Binary(Binary::Subtract) | Map::Over, 1) => self.scalar(-1.0),
            (Map::Copy | Map::Join | Map::Over | Map::Binary(Binary::Add | Binary::Subtract), _) => one,
            (Map::Binary(Binary::Multiply), _) => x[1 - which].clone(),
            (Map::Binary(Binary::Divide), 0) => self.binary(Binary::Divide, &one, &x[1]),
            (Map::Binary(Binary::Divide), _) => {
                let negated = self.unary(Unary::Negate, &x[1]);
                self.binary(Binary::Divide, out, &negated)
            }
            (Map::Binary(Binary::Remainder), 0) => one,
            (Map::Binary(Binary::Remainder), _) => {
                let removed = self.binary(Binary::Subtract, out, &x[0]);
                self.binary(Binary::Divide, &removed, &x[1])
            }
            (Map::Binary(Binary::Power), 0) => {
                let lower = self.binary(Binary::Subtract, &x[1], &one);
                let power = self.binary(Binary::Power, &x[0], &lower);
                self.multiply(&x[1], &power)
            }
            (Map::Binary(Binary::Power), _) => {
                let log = self.unary(Unary::Log, &x[0]);
                self.multiply(out, &log)
            }
            (Map::Binary(Binary::Min | Binary::Max), _) => {
                self.map(Map::Compare([Comparison::Equal, Comparison::NotEqual][which]), &[&x[0], out])
            }
            (Map::Binary(Binary::Atan2), _) => {
                let squares = [self.multiply(&x[0], &x[0]), self.multiply(&x[1], &x[1])];
                let norm = self.binary(Binary::Add, &squares[0], &squares[1]);
                let ratio = self.binary(Binary::Divide, &x[1 - which], &norm);
                self.with_number(&ratio, Binary::Multiply, [1.0, -1.0][which])
            }
            (Map::Select, 1) => self.map(Map::Compare(Comparison::NotEqual), &[&x[0], &zero]),
            (Map::Select, 2) => self.map(Map::Compare(Comparison::Equal), &[&x[0], &zero]),
            (Map::ExpShifted, 0) => out.clone(),
            (Map::LogShifted, 0) => self.binary(Binary::Divide, &one, &x[0]),
            (Map::Select | Map::Compare(_) | Map::ExpShifted | Map::LogShifted, _) => return None,
        })
    }

    fn unary_derivative(&mut self, op: Unary, x: &Tensor, out: &Tensor) -> Option<Tensor> {
        let one = self.scalar(1.0);
        Some(match op {
            Unary::Negate => self.scalar(-1.0),
            Unary::Exp => out.clone(),
            Unary::Log => self.binary(Binary::Divide, &one, x),
            Unary::Softplus => self.unary(Unary::Sigmoid, x),
            Unary::Sin => self.unary(Unary::Cos, x),
            Unary::LogGamma => self.unary(Unary::Digamma, x),
            Unary::Abs => {
                let inverse = self.binary(Binary::Divide, &one, out);
                self.multiply(x, &inverse)
            }
            Unary::Sqrt => {
                let half = self.scalar(0.5);
                self.binary(Binary::Divide, &half, out)
            }
            Unary::Sigmoid => {
                let rest = self.binary(Binary::Subtract, &one, out);
                self.multiply(out, &rest)
            }
            Unary::Tanh => {
                let square = self.multiply(out, out);
                self.binary(Binary::Subtract, &one, &square)
            }
            Unary::Cos => {
                let sine = self.unary(Unary::Sin, x);
                self.unary(Unary::Negate, &sine)
            }
            Unary::Erf => {
                let (square, zero) = (self.multiply(x, x), self.scalar(0.0));
                let bell = self.map(Map::ExpShifted, &[&zero, &square]);
                self.with_number(&bell, Binary::Multiply, std::f64::consts::FRAC_2_SQRT_PI)
            }
            Unary::Floor | Unary::Round | Unary::Digamma => return None,
        })
    }
}
