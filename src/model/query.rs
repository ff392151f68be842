//! A query, grounded and planned, that can be run for any values of the params.

use super::ground::{Column, Context, Frame, Grounded, Grounder, Pick, Sym, likeliest};
use super::params::Params;
use super::syntax::{Body, Callee, Definition, Expr, ExprKind, Form};
use super::tape::{Buffer, Tape};
use super::tensor::{Axes, Tensor, cells, positions};
use crate::term::{Diagnostic, Error, Relation, Result, Span, Terms, Value};

/// The tape's first result is the table, and its second is NaN somewhere if the answer is invalid. The rest are the
/// log-weights that must not be -∞.
pub struct Query {
    tape: Tape,
    totals: usize,
    arity: usize,
    table_axes: Axes,
    /// The axes of the arguments, and each argument along them.
    outer: Axes,
    arguments: Vec<Column>,
    /// Which cells of those axes there are rows for.
    is_wanted: Column,
    outcome: Outcome,
    /// Whether it must be grounded again when a param changes.
    pub is_provisional: bool,
}

enum Outcome {
    Number,
    /// Along the arguments' axes. There is no table.
    Value(Column),
    /// The table holds the probability of each value, along these axes. Only the likeliest few may be wanted.
    Distribution {
        axes: Axes,
        values: Column,
        most: Option<usize>,
    },
}

/// Grounds something again with every check on, to name the statement at fault.
pub fn explain<T>(
    context: &Context,
    terms: &mut Terms,
    at: &Span,
    ground: impl Fn(&mut Grounder) -> Grounded<T>,
) -> Error {
    match ground(&mut Grounder::new(context, terms, true)) {
        Err(stop) => Diagnostic::from(stop).into(),
        Ok(_) => Diagnostic::new("invalid", format!("the result of `{}` is not a number", at.text()))
            .at(at)
            .hint("look for the log of a negative, 0 / 0, or a relation with a missing row and no `default`")
            .into(),
    }
}

impl Query {
    /// Grounds and plans a query.
    pub fn new(definition: &Definition, context: &Context, terms: &mut Terms) -> Result<Query> {
        Query::ground(definition, &mut Grounder::new(context, terms, false)).map_err(|stop| {
            match Diagnostic::from(stop) {
                problem if problem.code == "invalid_weight" => Query::explain(definition, context, terms),
                problem => problem.into(),
            }
        })
    }

    /// Why a run failed.
    pub fn explain(definition: &Definition, context: &Context, terms: &mut Terms) -> Error {
        explain(context, terms, &definition.span, |grounder| Query::ground(definition, grounder))
    }

    /// The rows of a query that is needed just once.
    pub fn answer(definition: &Definition, context: &Context, terms: &mut Terms) -> Result<Relation> {
        let query = Query::new(definition, context, terms)?;
        let rows = Buffer::borrow(|buffer| {
            query.set_up(buffer);
            query.run(context.params, buffer).then(|| query.rows(buffer, terms, context.budget.facts.left()))
        });
        let rows = rows.ok_or_else(|| Query::explain(definition, context, terms))?;
        if context.budget.facts.take(rows.len()) {
            return Ok(rows);
        }
        let title = format!("the limit of {} facts is reached in this query's rows", context.budget.limits.facts);
        Err(Diagnostic::new("limit", title).at(&definition.span).hint("keep the likeliest with top(K, …)"))?
    }

    fn ground(definition: &Definition, grounder: &mut Grounder) -> Grounded<Query> {
        let Body::Query { over, value, has_probabilities } = &definition.body else { unreachable!("it is a query") };
        let (at, frame) = (&definition.span, &mut Frame::new(definition, vec![]));
        let (mut most, mut outer, mut is_wanted) = (None, Axes::new(), Sym::Known(Value::FALSE));
        let mut result = Sym::Known(Value::FALSE);
        if let Some(passes) = grounder.passes(&over.list, frame)? {
            (outer, is_wanted) = (passes.axes, passes.mask.map_or(Sym::Known(Value::TRUE), Sym::Truth));
            let mut slots = over.bound.iter().map(|(slot, _)| *slot);
            let mut body = |grounder: &mut Grounder, frame: &mut Frame| without_top(value, &mut most, grounder, frame);
            let mut ground = |grounder: &mut Grounder| grounder.by_cases(&mut slots, frame, at, &mut body);
            // An argument with no mass only lacks rows.
            result = if over.list.is_empty() { ground(grounder) } else { grounder.nested(ground) }?;
        }
        let zero = grounder.graph.scalar(0.0);
        let (table, witness, outcome) = match &result {
            Sym::Distribution(_) | Sym::Density(..) => {
                let source = grounder.distribution(&result, &value.span)?;
                let values = grounder.pick(&source.value, at)?.column(&source.axes);
                let outcome = Outcome::Distribution { axes: source.axes.clone(), values, most };
                (grounder.graph.weights(&source.log_p), source.witness.clone(), outcome)
            }
            Sym::Number(table) => (table.clone(), table.clone(), Outcome::Number),
            _ => (zero.clone(), zero, Outcome::Value(column(grounder, &result, &outer, at)?)),
        };
        let is_empty = is_wanted == Sym::Known(Value::FALSE);
        if !is_empty && *has_probabilities != matches!(outcome, Outcome::Distribution { .. }) {
            let problem = Diagnostic::new("type", "it must be plain from a query's text whether it is a distribution");
            Err(problem.at(&value.span).hint("call the model here, instead of passing it through a function"))?;
        }
        let witness = match &is_wanted {
            Sym::Truth(mask) => grounder.graph.mask(mask, &witness, 0.0),
            _ => witness,
        };
        let results: Vec<&Tensor> = [&table, &witness].into_iter().chain(&grounder.totals).collect();
        let (tape, totals) = (grounder.tape(&results, at)?, grounder.totals.len());
        let arguments = over.bound.iter().map(|(slot, _)| column(grounder, &frame.slots[*slot], &outer, at));
        let arguments = if is_empty { vec![] } else { arguments.collect::<Grounded<_>>()? };
        let is_wanted = column(grounder, &is_wanted, &outer, at)?;
        let is_provisional = grounder.is_provisional;
        let arity = over.bound.len() + 1 + usize::from(*has_probabilities);
        Ok(Query { tape, totals, arity, table_axes: table.axes, outer, arguments, is_wanted, outcome, is_provisional })
    }

    /// Readies a buffer for any number of runs.
    pub fn set_up(&self, buffer: &mut Buffer) {
        self.tape.set_up(buffer);
    }

    /// Computes the answer, and says whether it is a valid one.
    pub fn run(&self, params: &Params, buffer: &mut Buffer) -> bool {
        self.tape.run(params, buffer);
        let is_invalid = self.tape.result(1, buffer).iter().fold(false, |found, number| found | number.is_nan());
        !is_invalid && (0..self.totals).all(|total| self.tape.result(2 + total, buffer)[0].is_finite())
    }

    /// The last number of the row that starts with these values, after a run.
    pub fn get(&self, key: &[Value], buffer: &Buffer) -> Option<f64> {
        let (arguments, rest) = key.split_at_checked(self.arguments.len())?;
        let has_key =
            |cell: &usize| self.arguments.iter().zip(arguments).all(|(column, key)| column.at(*cell) == Some(*key));
        let (mut cell, mut axes) = (self.cells().find(has_key)?, self.outer.clone());
        match (&self.outcome, rest) {
            (Outcome::Value(values), []) => return values.at(cell)?.as_operand(),
            (Outcome::Number, []) => {}
            (Outcome::Distribution { axes: own, values, .. }, [value]) => {
                let width = cells(own) as usize;
                cell = cell * width + (0..width).find(|at| values.at(*at) == Some(*value))?;
                axes.extend(own);
            }
            _ => return None,
        }
        let offset = |axis| {
            let nth = axes.iter().position(|own| own == axis).unwrap_or(0);
            cell / cells(&axes[nth + 1..]) as usize % axes[nth].len
        };
        Some(self.tape.result(0, buffer)[self.table_axes.iter().fold(0, |at, axis| at * axis.len + offset(axis))])
    }

    fn cells(&self) -> impl Iterator<Item = usize> {
        (0..cells(&self.outer) as usize).filter(|cell| self.is_wanted.at(*cell) == Some(Value::TRUE))
    }

    /// The answer as a relation, after a run. It stops once it has too many rows.
    fn rows(&self, buffer: &Buffer, terms: &Terms, most_rows: usize) -> Relation {
        let (table, starts) = (self.tape.result(0, buffer), positions(&self.table_axes, &self.outer));
        let offsets = match &self.outcome {
            Outcome::Distribution { axes, .. } => positions(&self.table_axes, axes),
            _ => vec![],
        };
        let mut rows = Relation::new(self.arity);
        let (mut row, mut chances) = (vec![], vec![]);
        for cell in self.cells() {
            if rows.len() > most_rows {
                break;
            }
            let mut add = |last: &[Option<Value>]| {
                row.clear();
                row.extend(self.arguments.iter().map(|column| column.at(cell)).chain(last.iter().copied()).flatten());
                if row.len() == self.arity {
                    rows.insert(&row);
                }
            };
            match &self.outcome {
                Outcome::Number => add(&[Value::number(table[starts[cell]])]),
                Outcome::Value(values) => add(&[values.at(cell)]),
                Outcome::Distribution { values, most, .. } => {
                    chances.clear();
                    chances.extend(offsets.iter().map(|offset| table[starts[cell] + offset]));
                    let possible = || (0..chances.len()).filter(|at| chances[*at] > 0.0).collect();
                    let kept = most.map_or_else(possible, |most| likeliest(&chances, 0.0, most, values, terms));
                    kept.into_iter().for_each(|at| add(&[values.at(at), Value::number(chances[at])]));
                }
            }
        }
        rows
    }
}

/// A query of `top(K, model)` keeps the probabilities, so the cut is made when its rows are read.
fn without_top(expr: &Expr, most: &mut Option<usize>, grounder: &mut Grounder, frame: &mut Frame) -> Grounded<Sym> {
    match &expr.kind {
        ExprKind::Where(bindings, value) => {
            grounder.bind_all(bindings, frame)?;
            without_top(value, most, grounder, frame)
        }
        ExprKind::Apply(Callee::Form(Form::Top), arguments) => {
            let count = grounder.eval(&arguments[0], frame)?;
            let count = grounder.count(&count, &arguments[0].span)?;
            if *most.get_or_insert(count) != count {
                return Err(Diagnostic::new("type", "this must be the same for all arguments").at(&arguments[0].span))?;
            }
            grounder.eval(&arguments[1], frame)
        }
        _ => grounder.eval(expr, frame),
    }
}

fn column(grounder: &mut Grounder, value: &Sym, outer: &Axes, at: &Span) -> Grounded<Column> {
    let pick: Pick = grounder.pick(value, at)?;
    grounder.visit(outer, at)?;
    Ok(pick.column(outer))
}
