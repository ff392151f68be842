//! Grounding: runs a model's text once, on whole tables, and leaves a graph of table operations.
//!
//! Each random choice and each loop becomes an axis. What is known is simply computed, so recursion and term shapes
//! unroll. Where only a known value will do, the nearest loop or call goes through its values one at a time instead.

mod audit;
mod call;
mod cases;
mod convert;
mod distribution;
mod eliminate;
mod expr;
mod facts;
mod generator;
mod pattern;
mod select;
mod statement;
mod sym;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::select::likeliest;
pub use self::sym::{Column, Pick, Sym};
use super::params::Params;
use super::syntax::{Definition, Models};
use super::tape::{Buffer, MAX_ADDRESS, Tape};
use super::tensor::{Axis, Graph, MAX_TABLE_CELLS, Tensor, cells};
use crate::term::{Budget, Diagnostic, Relation, Span, Terms, Value};

/// The steps that it costs to evaluate an expression, or to keep a new value.
const EXPRESSION: usize = 20;
/// To look at one cell of a table of terms.
const CELL: usize = 4;
/// To make a new call, and keep its result.
const CALL: usize = 200;
/// To add a table operation, and plan it.
const NODE: usize = 200;
/// How many of a tape's operations take as long as a step.
const OPERATIONS_IN_A_STEP: f64 = 16.0;

/// What models are grounded against.
pub struct Context<'a> {
    pub models: &'a Models,
    pub params: &'a Params,
    /// By position in `Models::relations`. It is asked only for those in `Models::uses`.
    pub relation: &'a dyn Fn(usize) -> Arc<Relation>,
    pub budget: &'a Budget,
}

/// Why grounding stopped.
pub enum Stop {
    Error(Box<Diagnostic>),
    /// This needs one value and was given a table of them.
    NeedsKnown(Span),
    /// Recursion under a test that is not known shows no sign of ending. It began this many calls deep.
    Unbounded(Span, usize),
}

pub type Grounded<T> = Result<T, Stop>;

impl From<Diagnostic> for Stop {
    fn from(problem: Diagnostic) -> Stop {
        Stop::Error(Box::new(problem))
    }
}

impl From<Stop> for Diagnostic {
    fn from(stop: Stop) -> Diagnostic {
        match stop {
            Stop::Error(problem) => *problem,
            Stop::NeedsKnown(span) => {
                Diagnostic::new("not_known", "this must not depend on a random choice or a param")
                    .at(&span)
                    .hint("move it into a function of the choice, which is then worked out for each of its values")
            }
            Stop::Unbounded(span, _) => Diagnostic::new("limit", "this recursion ends only by chance, or by a param")
                .at(&span)
                .hint("exact inference needs a bound: count the depth down in an argument"),
        }
    }
}

/// The local values of one call.
pub struct Frame {
    pub slots: Vec<Sym>,
    /// `s[t]`, by family and keys.
    members: FxHashMap<(usize, SmallVec<Value, 2>), Sym>,
    /// Whether this is a branch of a test that is not known.
    is_guarded: bool,
}

impl Frame {
    pub fn new(definition: &Definition, mut arguments: Vec<Sym>) -> Frame {
        arguments.resize(definition.slots, Sym::Known(Value::FALSE));
        Frame { slots: arguments, members: FxHashMap::default(), is_guarded: false }
    }
}

pub struct Grounder<'a> {
    context: &'a Context<'a>,
    pub terms: &'a mut Terms,
    pub graph: Graph,
    /// Where each axis came from.
    origins: Vec<Span>,
    /// Each call's result, with the arguments' axes numbered from zero.
    calls: FxHashMap<(usize, Vec<Sym>), Sym>,
    /// The table of numbers that each pick has been turned into.
    numbers: FxHashMap<Pick, Tensor>,
    /// How often each `draw` in the source has been made.
    draws: FxHashMap<usize, u64>,
    /// The steps paid so far for the graph.
    graph_cost: usize,
    /// The definitions of the calls under way, outermost first.
    stack: Vec<usize>,
    /// How many of them were made in a guarded branch.
    guarded_calls: usize,
    /// How many models, loops and branches enclose this. Only outside all of them is having no mass an error.
    nesting: usize,
    /// The log-weights of the outermost distributions.
    pub totals: Vec<Tensor>,
    /// Whether a param decided something, such as a shortlist, so that the graph is good only for its present value.
    pub is_provisional: bool,
    /// When looking for the cause of a failure: the bindings of the loops under way, in words.
    audit: Option<Vec<String>>,
}

impl<'a> Grounder<'a> {
    pub fn new(context: &'a Context<'a>, terms: &'a mut Terms, is_audit: bool) -> Grounder<'a> {
        Grounder {
            context,
            terms,
            graph: Graph::default(),
            origins: vec![],
            calls: FxHashMap::with_capacity_and_hasher(100, Default::default()),
            numbers: FxHashMap::default(),
            draws: FxHashMap::default(),
            graph_cost: 0,
            stack: vec![],
            guarded_calls: 0,
            nesting: 0,
            totals: vec![],
            is_provisional: false,
            audit: is_audit.then(Vec::new),
        }
    }

    fn axis(&mut self, len: usize, origin: &Span) -> Axis {
        self.origins.push(origin.clone());
        self.graph.axis(len, self.origins.len() as u32 - 1)
    }

    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.nesting += 1;
        let result = inside(self);
        self.nesting -= 1;
        result
    }

    /// Pays these steps, and for what the graph has grown by since the last payment.
    fn spend(&mut self, steps: usize, at: &Span) -> Grounded<()> {
        let graph_cost = self.graph.len() * NODE + self.graph.input_cells * CELL;
        let growth = graph_cost - std::mem::replace(&mut self.graph_cost, graph_cost);
        if self.context.budget.steps.take(steps.saturating_add(growth)) {
            return Ok(());
        }
        let title =
            format!("the limit of {} steps is reached in laying out this query", self.context.budget.limits.steps);
        Err(Diagnostic::new("limit", title).label(at, "it had got to here").hint("shorten a loop, or shrink a domain"))?
    }

    /// Pays for going through the cells of a table one at a time, and returns how many there are.
    pub fn visit(&mut self, axes: &[Axis], at: &Span) -> Grounded<usize> {
        // Each cell may turn out to hold a new value.
        let most = (self.context.budget.limits.steps / (CELL + EXPRESSION + 1)) as f64;
        if cells(axes) > most {
            return Err(self.too_large(axes, most, at).into());
        }
        self.spend(cells(axes) as usize * CELL, at).map(|()| cells(axes) as usize)
    }

    fn too_large(&self, axes: &[Axis], limit: f64, at: &Span) -> Diagnostic {
        let title =
            format!("exact inference here needs a table of {:.1e} cells, and the limit is {limit:.0e}", cells(axes));
        let mut causes: Vec<(&Span, usize, usize)> = vec![];
        for (origin, len) in axes.iter().filter_map(|axis| Some((self.origins.get(axis.origin as usize)?, axis.len))) {
            match causes.iter_mut().find(|(known, ..)| *known == origin) {
                Some((.., count)) => *count += 1,
                None => causes.push((origin, len, 1)),
            }
        }
        let problem = causes.into_iter().fold(Diagnostic::new("limit", title), |problem, (origin, len, count)| {
            problem.label(
                origin,
                if count == 1 { format!("{len} values") } else { format!("{count} of these, with {len} values each") },
            )
        });
        let problem = if problem.labels.is_empty() { problem.at(at) } else { problem };
        problem.hint("these depend on one another, so they multiply; keep the likeliest of one with top(K, …)")
    }

    /// A tape that computes these tensors.
    pub fn tape(&self, results: &[&Tensor], at: &Span) -> Grounded<Tape> {
        let tape = Tape::new(&self.graph, results, self.context.params)
            .map_err(|axes| self.too_large(&axes, MAX_TABLE_CELLS, at))?;
        let Budget { limits, operations, .. } = self.context.budget;
        let (needed, limit, unit) = match (tape.cells(), limits.cells.min(MAX_ADDRESS)) {
            (cells, most) if cells > most => (cells as f64, most, "cells at once"),
            _ if operations.take(tape.operations() as usize) => return Ok(tape),
            _ => (tape.operations(), limits.operations, "operations"),
        };
        let title = format!("this needs {needed:.1e} {unit}, which passes the limit of {:.1e} in all", limit as f64);
        Err(Diagnostic::new("limit", title).at(at).hint("shrink a domain, or keep the likeliest with top(K, …)"))?
    }

    /// Computes a tensor now, because what comes next depends on its numbers.
    pub fn force(&mut self, tensor: &Tensor, at: &Span) -> Grounded<Vec<f64>> {
        if let Some(number) = self.graph.as_scalar(tensor) {
            return Ok(vec![number]);
        }
        self.is_provisional |= self.graph.varies(tensor.node);
        let tape = self.tape(&[tensor], at)?;
        self.spend(
            self.graph.len() + tape.len() * EXPRESSION + (tape.operations() / OPERATIONS_IN_A_STEP) as usize,
            at,
        )?;
        Ok(Buffer::borrow(|buffer| {
            tape.set_up(buffer);
            tape.run(self.context.params, buffer);
            tape.result(0, buffer).to_vec()
        }))
    }

    fn show(&self, value: Value) -> String {
        self.terms.show(value).to_string()
    }
}
