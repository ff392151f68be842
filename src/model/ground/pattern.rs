//! Patterns: naming the parts of a value, and matching facts.

use smallvec::SmallVec;

use super::{Frame, Grounded, Grounder, Stop, Sym};
use crate::model::syntax::{Callee, Expr, ExprKind, Slot};
use crate::term::{Diagnostic, Span, Terms, Value, View};

/// Patterns made ready to try on many rows.
#[derive(Default)]
pub struct Patterns {
    patterns: Vec<Pattern>,
    /// What it binds, in order.
    pub slots: Vec<Slot>,
    /// The values that it compares with.
    pub givens: Vec<Sym>,
}

enum Pattern {
    Any,
    Bind,
    /// Equals what this position of `slots` was just bound to.
    Bound(usize),
    /// Equals this one of the givens.
    Given(usize),
    Term(Value, Vec<Pattern>),
}

impl Patterns {
    /// The columns whose whole value is given, each with its position among the givens.
    pub fn given_columns(&self) -> impl Iterator<Item = (usize, usize)> {
        let given = |(column, pattern): (usize, &Pattern)| {
            if let Pattern::Given(at) = pattern { Some((column, *at)) } else { None }
        };
        self.patterns.iter().enumerate().filter_map(given)
    }

    /// Whether a row fits. If it does, what it binds is added to `bound`.
    pub fn fits(&self, row: &[Value], givens: &[Value], terms: &Terms, bound: &mut Vec<Value>) -> bool {
        fn all(
            patterns: &[Pattern],
            row: &[Value],
            givens: &[Value],
            terms: &Terms,
            bound: &mut Vec<Value>,
            start: usize,
        ) -> bool {
            patterns.len() == row.len()
                && patterns.iter().zip(row).all(|(pattern, value)| match pattern {
                    Pattern::Any => true,
                    Pattern::Bind => {
                        bound.push(*value);
                        true
                    }
                    Pattern::Bound(at) => bound[start + at] == *value,
                    Pattern::Given(at) => givens[*at] == *value,
                    Pattern::Term(name, parts) => {
                        parts_of(*value, *name, terms).is_some_and(|row| all(parts, row, givens, terms, bound, start))
                    }
                })
        }
        let start = bound.len();
        let fits = all(&self.patterns, row, givens, terms, bound, start);
        bound.truncate(if fits { bound.len() } else { start });
        fits
    }
}

fn parts_of(value: Value, name: Value, terms: &Terms) -> Option<&[Value]> {
    if let View::Compound(own, parts) = terms.view(value) { (own == name).then_some(parts) } else { None }
}

impl Grounder<'_> {
    pub fn compile_patterns(&mut self, patterns: &[Expr], frame: &mut Frame) -> Grounded<Patterns> {
        let mut compiled = Patterns::default();
        compiled.patterns = self.patterns(patterns, &mut compiled, frame)?;
        Ok(compiled)
    }

    fn patterns(&mut self, exprs: &[Expr], compiled: &mut Patterns, frame: &mut Frame) -> Grounded<Vec<Pattern>> {
        let pattern = |expr: &Expr| {
            Ok(match &expr.kind {
                ExprKind::Wildcard => Pattern::Any,
                ExprKind::Bind(slot) => {
                    compiled.slots.push(*slot);
                    Pattern::Bind
                }
                ExprKind::Local(slot) if let Some(at) = compiled.slots.iter().position(|own| own == slot) => {
                    Pattern::Bound(at)
                }
                ExprKind::Apply(Callee::Term(name), parts) => {
                    Pattern::Term(*name, self.patterns(parts, compiled, frame)?)
                }
                _ => {
                    let given = self.eval(expr, frame)?;
                    compiled.givens.push(self.discrete(&given, &expr.span)?);
                    Pattern::Given(compiled.givens.len() - 1)
                }
            })
        };
        exprs.iter().map(pattern).collect()
    }

    /// Whether one value fits a pattern, binding its names as it goes.
    pub fn match_known(&mut self, pattern: &Expr, value: Value, frame: &mut Frame) -> Grounded<bool> {
        match &pattern.kind {
            ExprKind::Wildcard => {}
            ExprKind::Bind(slot) => frame.slots[*slot] = Sym::Known(value),
            ExprKind::Apply(Callee::Term(name), patterns) => {
                let parts = parts_of(value, *name, self.terms).filter(|parts| parts.len() == patterns.len());
                let Some(parts) = parts.map(SmallVec::<Value, 4>::from) else { return Ok(false) };
                for (pattern, part) in patterns.iter().zip(parts) {
                    if !self.match_known(pattern, part, frame)? {
                        return Ok(false);
                    }
                }
            }
            _ => {
                let given = self.eval(pattern, frame)?;
                return Ok(self.one(&given, &pattern.span)? == value);
            }
        }
        Ok(true)
    }

    /// Gives a value to a name, a member of a family, or a tuple of names.
    pub fn bind(&mut self, target: &Expr, value: Sym, frame: &mut Frame) -> Grounded<()> {
        let at = &target.span;
        match &target.kind {
            ExprKind::Bind(slot) => frame.slots[*slot] = value,
            ExprKind::Apply(Callee::Member(family), keys) => {
                let keys = self.eval_all(keys, frame)?;
                let keys = self.keys(&keys, at)?;
                if frame.members.insert((*family, keys), value).is_some() {
                    Err(Diagnostic::new("duplicate", "this has been given a value already").at(at))?;
                }
            }
            ExprKind::Apply(Callee::Term(name), targets) => {
                let parts = self.parts(&value, *name, targets.len(), None, at)?;
                targets.iter().zip(parts).try_for_each(|(target, part)| self.bind(target, part, frame))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// The arguments of a term. Where the value is no such term, each is `otherwise`, or missing.
    pub fn parts(
        &mut self,
        term: &Sym,
        name: Value,
        count: usize,
        otherwise: Option<Value>,
        at: &Span,
    ) -> Grounded<Vec<Sym>> {
        if let Sym::Term(own, parts) = term
            && (*own, parts.len()) == (name, count)
        {
            return Ok(parts.to_vec());
        }
        let term = [self.discrete(term, at)?];
        let part = |position: usize| -> Result<Sym, Stop> {
            let part = self.tabulate(&term, at, |value, terms| {
                parts_of(value[0], name, terms)
                    .filter(|parts| parts.len() == count)
                    .map(|parts| parts[position])
                    .or(otherwise)
            })?;
            match part {
                Sym::Pick(pick) if pick.domain.len() == 0 => {
                    Err(self.wrong_type(&term[0], &format!("a tuple of {count}"), at))
                }
                part => Ok(part),
            }
        };
        (0..count).map(part).collect()
    }
}
