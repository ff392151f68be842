//! Builds operations on tensors, choosing their layouts and simplifying as it goes.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::{Axes, Axis, Fold, Graph, Map, Op, Tensor, cells, include, without};
use crate::term::{Binary, Unary};

/// An innermost loop shorter than this wastes the vector unit, so a longer axis takes its place.
const SHORT_ROW: usize = 16;

/// The order of loops over these tables: that of the largest, which then needs no transposing.
fn loop_order(tables: &[&[Axis]]) -> Axes {
    let largest = tables.iter().copied().reduce(|best, next| if cells(next) > cells(best) { next } else { best });
    let largest = largest.unwrap_or_default();
    let mut space = Axes::new();
    tables.iter().for_each(|axes| include(&mut space, &without(axes, largest)));
    space.extend(largest);
    if space.last().is_some_and(|inner| inner.len < SHORT_ROW) {
        let longest = (0..space.len()).max_by_key(|at| space[*at].len).unwrap_or(0);
        space[longest..].rotate_left(1);
    }
    space
}

fn shared(axes: &[Axis], others: &[Axis]) -> Axes {
    axes.iter().copied().filter(|axis| others.contains(axis)).collect()
}

impl Graph {
    pub fn map(&mut self, map: Map, arguments: &[&Tensor]) -> Tensor {
        self.vectorised(Op::Map(map), arguments, &[])
    }

    pub fn unary(&mut self, op: Unary, x: &Tensor) -> Tensor {
        match op {
            _ if let Some(number) = self.as_scalar(x) => self.scalar(op.apply(number)),
            Unary::Log => self.log(x),
            _ => self.map(Map::Unary(op), &[x]),
        }
    }

    pub fn binary(&mut self, op: Binary, a: &Tensor, b: &Tensor) -> Tensor {
        match (op, self.as_scalar(a), self.as_scalar(b)) {
            (_, Some(a), Some(b)) => self.scalar(op.apply(a, b)),
            (Binary::Multiply, Some(0.0), _) | (Binary::Multiply, _, Some(0.0)) => self.scalar(0.0),
            (Binary::Add, Some(0.0), _) | (Binary::Multiply, Some(1.0), _) => b.clone(),
            (Binary::Add | Binary::Subtract, _, Some(0.0)) => a.clone(),
            (Binary::Multiply | Binary::Divide | Binary::Power, _, Some(1.0)) => a.clone(),
            (Binary::Power, _, Some(2.0)) => self.multiply(a, a),
            (Binary::Power, ..) if let Some(exponent) = self.exponent(a) => {
                let scaled = self.multiply(b, &exponent);
                self.unary(Unary::Exp, &scaled)
            }
            _ => self.map(Map::Binary(op), &[a, b]),
        }
    }

    pub fn multiply(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        self.binary(Binary::Multiply, a, b)
    }

    /// `a op number`.
    pub fn with_number(&mut self, a: &Tensor, op: Binary, number: f64) -> Tensor {
        let number = self.scalar(number);
        self.binary(op, a, &number)
    }

    /// `if test then kept else otherwise`.
    pub fn mask(&mut self, test: &Tensor, kept: &Tensor, otherwise: f64) -> Tensor {
        let otherwise = self.scalar(otherwise);
        match self.as_scalar(test) {
            Some(0.0) => otherwise,
            Some(1.0) => kept.clone(),
            _ => self.map(Map::Select, &[test, kept, &otherwise]),
        }
    }

    /// The sum of two log-weights.
    pub fn join(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        match (self.as_scalar(a), self.as_scalar(b)) {
            (Some(0.0), _) => b.clone(),
            (_, Some(0.0)) => a.clone(),
            _ => self.map(Map::Join, &[a, b]),
        }
    }

    /// The difference of two log-weights.
    pub fn over(&mut self, a: &Tensor, b: &Tensor) -> Tensor {
        match (self.as_scalar(a), self.as_scalar(b)) {
            (Some(f64::NEG_INFINITY), _) | (_, Some(0.0)) => a.clone(),
            (Some(a), Some(b)) => self.scalar(a - b),
            _ => self.map(Map::Over, &[a, b]),
        }
    }

    /// Probabilities are kept as logs, so taking the log of one undoes an `exp` and loses no small values.
    fn log(&mut self, x: &Tensor) -> Tensor {
        if let Some(exponent) = self.exponent(x) {
            return exponent;
        }
        if let Some([a, b]) = self.operands(x, Map::Binary(Binary::Multiply)).as_deref()
            && (self.exponent(a).is_some() || self.exponent(b).is_some())
        {
            let logs = [a, b].map(|factor| self.exponent(factor).unwrap_or_else(|| self.map(LOG, &[factor])));
            return self.join(&logs[0], &logs[1]);
        }
        if let Some([score]) = self.operands(x, Map::Unary(Unary::Sigmoid)).as_deref() {
            return [Unary::Negate, Unary::Softplus, Unary::Negate]
                .iter()
                .fold(score.clone(), |x, op| self.unary(*op, &x));
        }
        self.map(LOG, &[x])
    }

    /// `exp x`, for a table that no log will be taken of. If it was normalised, that has taken the `exp` already. If it
    /// was gathered from a smaller one, that one takes it.
    pub fn weights(&mut self, x: &Tensor) -> Tensor {
        if let Some([score, log_total]) = self.operands(x, Map::Over).as_deref()
            && let Some([total, peak, repeats]) = self.operands(log_total, Map::LogShifted).as_deref()
            && self.as_scalar(repeats) == Some(0.0)
            && self.node(peak.node).op == Op::Fold(Fold::Peak)
            && self.node(peak.node).arguments[0].0 == score.node
        {
            let (scaled, one) = (self.map(Map::ExpShifted, &[score, peak]), self.scalar(1.0));
            let share = self.binary(Binary::Divide, &one, total);
            return self.multiply(&scaled, &share);
        }
        let node = self.node(x.node).clone();
        if node.op != (Op::Gather { logs: true }) || self.node(node.arguments[0].0).out_cells() >= node.out_cells() {
            return self.unary(Unary::Exp, x);
        }
        let along = self.axis(node.extent, x.axes[0].origin);
        let [table, index] = [0, 1].map(|which| {
            let (node, layout) = &node.arguments[which];
            Tensor {
                node: *node,
                axes: layout.iter().map(|dim| *x.axes.get(*dim as usize).unwrap_or(&along)).collect(),
            }
        });
        let table = self.weights(&table);
        self.push(Op::Gather { logs: false }, &x.axes, &x.axes, &[&table, &index])
    }

    fn exponent(&self, x: &Tensor) -> Option<Tensor> {
        self.operands(x, Map::Unary(Unary::Exp))?.pop()
    }

    pub fn sum(&mut self, x: &Tensor, over: &[Axis]) -> Tensor {
        let present = shared(over, &x.axes);
        let total = match self.operands(x, Map::Binary(Binary::Multiply)).as_deref() {
            Some([a, b]) if !present.is_empty() => self.dot(a, b, &present),
            _ => self.fold(Fold::Sum, x, &present),
        };
        self.with_number(&total, Binary::Multiply, cells(&without(over, &present)))
    }

    /// `Σ a b`, summing first along what only one side has.
    fn dot(&mut self, a: &Tensor, b: &Tensor, over: &[Axis]) -> Tensor {
        let [a, b] = [(a, b), (b, a)].map(|(side, other)| {
            let alone = without(&shared(over, &side.axes), &other.axes);
            stacker::maybe_grow(1 << 16, 1 << 20, || self.sum(side, &alone))
        });
        match shared(over, &a.axes) {
            over if over.is_empty() => self.multiply(&a, &b),
            over => self.vectorised(Op::Fold(Fold::Dot), &[&a, &b], &over),
        }
    }

    pub fn max(&mut self, x: &Tensor, over: &[Axis]) -> Tensor {
        self.fold(Fold::Max, x, over)
    }

    pub fn product(&mut self, x: &Tensor, over: &[Axis]) -> Tensor {
        let product = self.fold(Fold::Product, x, over);
        self.with_number(&product, Binary::Power, cells(&without(over, &x.axes)))
    }

    /// Folds along those of the axes that the tensor has.
    pub(super) fn fold(&mut self, fold: Fold, x: &Tensor, over: &[Axis]) -> Tensor {
        match shared(over, &x.axes) {
            present if present.is_empty() => x.clone(),
            present => self.vectorised(Op::Fold(fold), &[x], &present),
        }
    }

    /// `log Σ exp x`.
    pub fn log_sum(&mut self, x: &Tensor, over: &[Axis]) -> Tensor {
        let present = shared(over, &x.axes);
        let repeats = without(over, &present).iter().map(|axis| (axis.len as f64).ln()).sum();
        if present.is_empty() {
            return self.with_number(x, Binary::Add, repeats);
        }
        let peak = self.vectorised(Op::Fold(Fold::Peak), &[x], &present);
        let scaled = self.map(Map::ExpShifted, &[x, &peak]);
        let (total, repeats) = (self.vectorised(Op::Fold(Fold::Sum), &[&scaled], &present), self.scalar(repeats));
        self.map(Map::LogShifted, &[&total, &peak, &repeats])
    }

    /// `log Σ exp(a + b)` as a product of rescaled tables, without the table of `a + b`. Both sides have `over`.
    pub fn log_dot(&mut self, a: &Tensor, b: &Tensor, over: Axis) -> Tensor {
        let peaks = [a, b].map(|side| self.vectorised(Op::Fold(Fold::Peak), &[side], &[over]));
        let scaled = [self.map(Map::ExpShifted, &[a, &peaks[0]]), self.map(Map::ExpShifted, &[b, &peaks[1]])];
        let total = self.dot(&scaled[0], &scaled[1], &[over]);
        let [peak_a, peak_b] = peaks.map(|peak| self.aligned(&peak, &total.axes));
        let space = Axes::from_iter(total.axes.iter().copied().chain([over]));
        self.push(Op::LogDot, &space, &total.axes, &[&total, &peak_a, &peak_b, a, b])
    }

    /// `table[index]` along an axis. See [`Op::Gather`].
    pub fn gather(&mut self, table: &Tensor, along: Axis, index: &Tensor, logs: bool) -> Tensor {
        let table = self.spread(table, &[along]);
        let space = loop_order(&[&without(&table.axes, &[along]), &index.axes]);
        self.push(Op::Gather { logs }, &space, &space, &[&table, index])
    }

    /// Combines the values along `over` that have the same index, which is a position on the new axis `into`.
    pub fn scatter(&mut self, fold: Fold, values: &Tensor, index: &Tensor, over: &[Axis], into: Axis) -> Tensor {
        let space = loop_order(&[&values.axes, &index.axes, over]);
        let out = loop_order(&[&without(&space, over), &[into]]);
        self.push(Op::Scatter(fold), &space, &out, &[values, index])
    }

    /// As [`Graph::scatter`], adding weights that are held as logs.
    pub fn log_scatter(&mut self, values: &Tensor, index: &Tensor, over: &[Axis], into: Axis) -> Tensor {
        let peaks = self.scatter(Fold::Peak, values, index, over, into);
        let own_peak = self.gather(&peaks, into, index, false);
        let scaled = self.map(Map::ExpShifted, &[values, &own_peak]);
        let (totals, zero) = (self.scatter(Fold::Sum, &scaled, index, over, into), self.scalar(0.0));
        self.map(Map::LogShifted, &[&totals, &peaks, &zero])
    }

    /// The slices side by side along a new axis.
    pub fn stack(&mut self, slices: &[Tensor], along: Axis) -> Tensor {
        let space = loop_order(&Vec::from_iter(slices.iter().map(|slice| &slice.axes[..])));
        let out = Axes::from_iter([along].into_iter().chain(space.iter().copied()));
        self.push(Op::Stack, &space, &out, &Vec::from_iter(slices))
    }

    /// The same numbers, stored along these axes too.
    pub fn spread(&mut self, x: &Tensor, along: &[Axis]) -> Tensor {
        if along.iter().all(|axis| x.axes.contains(axis)) {
            return x.clone();
        }
        self.arranged(x, &loop_order(&[&x.axes, along]))
    }

    /// The same numbers, stored over exactly these axes in this order.
    pub fn arranged(&mut self, x: &Tensor, axes: &[Axis]) -> Tensor {
        if x.axes[..] == *axes { x.clone() } else { self.push(Op::Map(Map::Copy), axes, axes, &[x]) }
    }

    /// Vector kernels need each argument to be contiguous or constant along the innermost loop.
    fn aligned(&mut self, x: &Tensor, space: &[Axis]) -> Tensor {
        match space.last() {
            Some(inner) if x.axes.contains(inner) && x.axes.last() != Some(inner) => {
                self.arranged(x, &shared(space, &x.axes))
            }
            _ => x.clone(),
        }
    }

    fn vectorised(&mut self, op: Op, arguments: &[&Tensor], over: &[Axis]) -> Tensor {
        // Most operations run along one axis or none, which leaves no order to choose.
        let mut all = arguments.iter().flat_map(|x| &x.axes[..]);
        let first = all.next();
        if all.all(|axis| Some(axis) == first) {
            let space = first.map_or(&[][..], std::slice::from_ref);
            return self.push(op, space, &without(space, over), arguments);
        }
        // Among tables of one size, the one to transpose is one that needs it just once. Failing that, the newest axis
        // goes innermost, so that tables made apart tend to agree.
        let mut ranked = SmallVec::<_, 3>::from(arguments);
        ranked.sort_by_key(|x| Reverse((x.axes.len() > 1 && self.varies(x.node), x.axes.last().map(|axis| axis.id))));
        let space = loop_order(&SmallVec::<_, 3>::from_iter(ranked.iter().map(|x| &x.axes[..])));
        let aligned = SmallVec::<_, 3>::from_iter(arguments.iter().map(|x| self.aligned(x, &space)));
        self.push(op, &space, &without(&space, over), &SmallVec::<_, 3>::from_iter(&aligned))
    }
}

const LOG: Map = Map::Unary(Unary::Log);
