//! Grounds statements into the choices and factors of a scope.

use super::eliminate::{Factor, Scope};
use super::generator::Passes;
use super::{EXPRESSION, Frame, Grounded, Grounder, Stop, Sym};
use crate::model::syntax::{Callee, Expr, ExprKind, Generator, Generators, Statement, StatementKind};
use crate::model::tensor::Tensor;
use crate::term::{Span, Value};

impl Grounder<'_> {
    /// The log of the total weight of some statements, which is what `fit` maximises.
    pub fn log_likelihood(&mut self, statements: &[Statement], frame: &mut Frame, at: &Span) -> Grounded<Tensor> {
        let mut scope = Scope::default();
        self.nested(|this| this.statements(statements, &mut scope, frame))?;
        let all = self.normalise(scope, &Sym::Known(Value::TRUE), at)?;
        Ok(self.distribution(&all, at)?.log_total.clone())
    }

    pub(super) fn statements(
        &mut self,
        statements: &[Statement],
        scope: &mut Scope,
        frame: &mut Frame,
    ) -> Grounded<()> {
        let all = || statements.iter().try_for_each(|statement| self.statement(statement, scope, frame));
        stacker::maybe_grow(1 << 17, 1 << 22, all)
    }

    fn statement(&mut self, statement: &Statement, scope: &mut Scope, frame: &mut Frame) -> Grounded<()> {
        let at = &statement.span;
        self.spend(EXPRESSION, at)?;
        let log_weight = match &statement.kind {
            StatementKind::Let(target, value) => {
                let value = self.eval(value, frame)?;
                return self.assign(target, value, scope, frame);
            }
            StatementKind::Choose(target, from) => {
                let source = self.eval(from, frame)?;
                let drawn = self.instance(&source, &target.span, &from.span)?;
                scope.choices.extend(&drawn.axes);
                self.assign(target, drawn.value, scope, frame)?;
                drawn.log_p
            }
            StatementKind::Observe(value, from) => {
                let (value, source) = (self.eval(value, frame)?, self.eval(from, frame)?);
                self.log_probability(&source, &value, &from.span)?
            }
            StatementKind::Factor(value) => self.eval_numbers(value, frame)?,
            StatementKind::Condition(test) => {
                let value = self.eval(test, frame)?;
                let truths = self.truths(&value, &test.span)?;
                let zero = self.graph.scalar(0.0);
                self.graph.mask(&truths, &zero, f64::NEG_INFINITY)
            }
            StatementKind::For(over, body) => return self.for_loop(over, body, scope, frame),
            StatementKind::If(test, then, otherwise) => return self.branch(test, [then, otherwise], scope, frame),
        };
        self.weigh(scope, log_weight, at)
    }

    fn assign(&mut self, target: &Expr, value: Sym, scope: &Scope, frame: &mut Frame) -> Grounded<()> {
        // A member of a family outlives its pass, so the passes are not independent.
        if scope.is_inner && matches!(target.kind, ExprKind::Apply(Callee::Member(_), _)) {
            return Err(Stop::NeedsKnown(target.span.clone()));
        }
        self.bind(target, value, frame)
    }

    fn branch(&mut self, test: &Expr, arms: [&[Statement]; 2], scope: &mut Scope, frame: &mut Frame) -> Grounded<()> {
        let value = self.eval(test, frame)?;
        let holds = self.truths(&value, &test.span)?;
        if let Sym::Known(value) = value {
            return self.statements(arms[usize::from(value == Value::FALSE)], scope, frame);
        }
        let fails = self.negation(&holds);
        arms.into_iter().zip([holds, fails]).try_for_each(|(arm, mask)| {
            self.guarded(true, frame, |this, frame| this.plate(Passes::only_where(mask), arm, scope, frame))
        })
    }

    fn for_loop(
        &mut self,
        over: &Generators,
        body: &[Statement],
        scope: &mut Scope,
        frame: &mut Frame,
    ) -> Grounded<()> {
        if self.audit.is_none() {
            match self.all_at_once(&over.list, body, scope, frame) {
                Err(Stop::NeedsKnown(_) | Stop::Unbounded(..)) => {}
                done => return done,
            }
        }
        self.unroll(&over.list, over, body, scope, frame)
    }

    fn all_at_once(
        &mut self,
        over: &[Generator],
        body: &[Statement],
        scope: &mut Scope,
        frame: &mut Frame,
    ) -> Grounded<()> {
        match self.passes(over, frame)? {
            None => Ok(()),
            Some(passes) => self.plate(passes, body, scope, frame),
        }
    }

    /// Grounds independent passes: each one's own choices are summed out, and then their log-weights added.
    fn plate(&mut self, passes: Passes, body: &[Statement], scope: &mut Scope, frame: &mut Frame) -> Grounded<()> {
        let mut inner = Scope { is_inner: true, ..Scope::default() };
        self.statements(body, &mut inner, frame)?;
        let Some(at) = body.first().map(|first| &first.span) else { return Ok(()) };
        let (mut factors, constant) = self.eliminate(inner, &[], at)?;
        factors.push(Factor { log_weight: self.graph.scalar(constant), source: None });
        for Factor { log_weight, source } in factors {
            if self.graph.as_scalar(&log_weight) != Some(0.0) {
                let masked =
                    passes.mask.as_ref().map_or(log_weight.clone(), |mask| self.graph.mask(mask, &log_weight, 0.0));
                let total = self.graph.sum(&masked, &passes.axes);
                self.weigh(scope, total, source.as_ref().map_or(at, |source| &source.0))?;
            }
        }
        Ok(())
    }

    /// Goes through the passes one at a time, in order of their values, for as long as the generators are known.
    fn unroll(
        &mut self,
        rest: &[Generator],
        over: &Generators,
        body: &[Statement],
        scope: &mut Scope,
        frame: &mut Frame,
    ) -> Grounded<()> {
        let (matches, at) = match rest.first() {
            None => return self.noting(&over.bound, frame, |this, frame| this.statements(body, scope, frame)),
            Some(Generator::If(test)) => {
                return match self.eval(test, frame)?.known() {
                    Some(Value::FALSE) => Ok(()),
                    Some(Value::TRUE) => self.unroll(&rest[1..], over, body, scope, frame),
                    _ => self.all_at_once(rest, body, scope, frame),
                };
            }
            Some(generator) => self.matches(generator, frame)?,
        };
        if !matches.axes.is_empty() {
            return self.all_at_once(rest, body, scope, frame);
        }
        let width = matches.slots.len();
        let mut rows: Vec<&[Value]> =
            (0..matches.counts[0]).map(|nth| &matches.values[nth * width..][..width]).collect();
        rows.sort_by(|a, b| self.terms.compare_rows(a, b));
        self.spend(rows.len() * EXPRESSION, &at)?;
        rows.into_iter().try_for_each(|row| {
            matches.slots.iter().zip(row).for_each(|(slot, value)| frame.slots[*slot] = Sym::Known(*value));
            self.unroll(&rest[1..], over, body, scope, frame)
        })
    }
}
