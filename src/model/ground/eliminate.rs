//! Variable elimination: sums choices out of a scope's factors, cheapest first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Grounded, Grounder};
use crate::model::tensor::{Axes, Axis, MAX_TABLE_CELLS, Map, Tensor, cells, include, without};
use crate::term::Span;

/// The random choices of a model, or of one pass of a loop, and the log-weights on them.
#[derive(Clone, Default)]
pub struct Scope {
    pub choices: Axes,
    pub factors: Vec<Factor>,
    /// The sum of the log-weights that are plain finite numbers.
    pub constant: f64,
    /// What nested models were divided by, where no choice bears on it. Only the total weight needs these, so a chain
    /// of models that choose from one another is normalised once, at its end.
    pub divisors: Vec<Tensor>,
    /// Whether this is the body of a loop or branch that is grounded on whole tables.
    pub is_inner: bool,
}

#[derive(Clone)]
pub struct Factor {
    pub log_weight: Tensor,
    /// In an audit: the statement, and the bindings of the loops around it.
    pub source: Option<Box<(Span, String)>>,
}

/// Orders choices so that each, when its turn comes, is in the smallest table. It takes time nearly linear in the
/// size of the network, as long as the tables stay small.
fn elimination_order(eliminated: &[Axis], factors: &[Factor]) -> Vec<Axis> {
    // Sizes are logs in fixed point, so that they can be kept up by adding and subtracting.
    let size = |axis: &Axis| ((axis.len as f64).ln() * 1e6) as u64;
    let mut neighbours: FxHashMap<Axis, (u64, FxHashSet<Axis>)> =
        eliminated.iter().map(|axis| (*axis, Default::default())).collect();
    let link = |neighbours: &mut FxHashMap<Axis, (u64, FxHashSet<Axis>)>, clique: &[Axis]| {
        for axis in clique {
            if let Some((total, known)) = neighbours.get_mut(axis) {
                *total += clique.iter().filter(|other| known.insert(**other)).map(size).sum::<u64>();
            }
        }
    };
    factors.iter().for_each(|factor| link(&mut neighbours, &factor.log_weight.axes));
    let entry = |axis: &Axis, total: u64| Reverse((total, axis.id, axis.len, axis.origin));
    let mut queue: BinaryHeap<_> = eliminated.iter().map(|axis| entry(axis, neighbours[axis].0)).collect();
    let mut order = vec![];
    while let Some(Reverse((total, id, len, origin))) = queue.pop() {
        let axis = Axis { id, len, origin };
        if neighbours.get(&axis).is_none_or(|(current, _)| *current != total) {
            continue;
        }
        order.push(axis);
        let clique: Vec<Axis> =
            neighbours.remove(&axis).into_iter().flat_map(|(_, all)| all).filter(|other| *other != axis).collect();
        if cells(&clique) > MAX_TABLE_CELLS {
            // This table will be refused, so the order of the rest does not matter.
            order.extend(eliminated.iter().filter(|axis| neighbours.contains_key(axis)));
            break;
        }
        link(&mut neighbours, &clique);
        for other in &clique {
            if let Some((total, known)) = neighbours.get_mut(other) {
                *total -= if known.remove(&axis) { size(&axis) } else { 0 };
                queue.push(entry(other, *total));
            }
        }
    }
    order
}

/// Splits factors between the two sides of a product, whose table over the axes of both is then never made. Each joins
/// the side that gives the smaller table. The first side has the largest, and both are in order of size.
fn two_sides(mut factors: Vec<Tensor>) -> [Vec<Tensor>; 2] {
    factors.sort_by_key(|factor| cells(&factor.axes) as u64);
    let (mut sides, mut axes) = ([vec![], vec![]], [Axes::new(), Axes::new()]);
    for factor in factors.into_iter().rev() {
        let [first, second] = axes.each_ref().map(|side| cells(side) * cells(&without(&factor.axes, side)));
        let side = usize::from(second < first);
        include(&mut axes[side], &factor.axes);
        sides[side].push(factor);
    }
    sides.iter_mut().for_each(|side| side.reverse());
    sides
}

impl Grounder<'_> {
    /// Adds a log-weight to a scope.
    pub(super) fn weigh(&mut self, scope: &mut Scope, log_weight: Tensor, at: &Span) -> Grounded<()> {
        match self.graph.as_scalar(&log_weight) {
            Some(number) if number.is_finite() => scope.constant += number,
            _ if let Some([weight, divisor]) = self.graph.operands(&log_weight, Map::Over).as_deref()
                && !scope.is_inner
                && self.audit.is_none()
                && divisor.axes.iter().all(|axis| axis.is_argument()) =>
            {
                scope.divisors.push(divisor.clone());
                self.weigh(scope, weight.clone(), at)?;
            }
            _ => scope.factors.push(Factor { source: self.inspect(&log_weight, at)?, log_weight }),
        }
        Ok(())
    }

    /// Sums out all the choices but these, and returns the factors that are left and their constant.
    pub(super) fn eliminate(&mut self, scope: Scope, kept: &[Axis], at: &Span) -> Grounded<(Vec<Factor>, f64)> {
        let Scope { choices, factors, mut constant, .. } = scope;
        let eliminated = without(&choices, kept);
        if eliminated.is_empty() {
            return Ok((factors, constant));
        }
        let order = elimination_order(&eliminated, &factors);
        let turn: FxHashMap<Axis, usize> = order.iter().enumerate().map(|(turn, axis)| (*axis, turn)).collect();
        // Each factor waits in the bucket of its first choice to go. The last bucket is for those with none.
        let mut buckets: Vec<Vec<Factor>> = vec![vec![]; order.len() + 1];
        let file = |buckets: &mut [Vec<Factor>], factor: Factor| {
            let first = factor.log_weight.axes.iter().filter_map(|axis| turn.get(axis)).min();
            buckets[first.copied().unwrap_or(order.len())].push(factor);
        };
        factors.into_iter().for_each(|factor| file(&mut buckets, factor));
        for (turn, axis) in order.iter().enumerate() {
            if buckets[turn].is_empty() {
                constant += (axis.len as f64).ln();
                continue;
            }
            let [large, rest] = two_sides(buckets[turn].drain(..).map(|factor| factor.log_weight).collect());
            let large = self.join_all(&large);
            let log_weight = if rest.is_empty() {
                self.graph.log_sum(&large, &[*axis])
            } else {
                let rest = self.join_all(&rest);
                self.graph.log_dot(&rest, &large, *axis)
            };
            if cells(&log_weight.axes) > MAX_TABLE_CELLS {
                return Err(self.too_large(&log_weight.axes, MAX_TABLE_CELLS, at).into());
            }
            file(&mut buckets, Factor { log_weight, source: None });
        }
        Ok((buckets.pop().unwrap_or_default(), constant))
    }

    pub(super) fn join_all(&mut self, tables: &[Tensor]) -> Tensor {
        let zero = self.graph.scalar(0.0);
        tables.iter().fold(zero, |joint, table| self.graph.join(&joint, table))
    }
}
