//! Calls of functions and models. Each is grounded once for each shape of arguments, and then only renamed.

use super::eliminate::Scope;
use super::expr::MAX_OPEN_DEPTH;
use super::{CALL, Frame, Grounded, Grounder, Stop, Sym};
use crate::model::syntax::{Body, Definition, Expr, PRELUDE};
use crate::model::tensor::{Axes, Axis, include};
use crate::term::{Diagnostic, Span};

/// How deeply calls may nest.
const MAX_CALL_DEPTH: usize = 20_000;
/// How deeply calls may nest in branches of tests that are not known, before the tests are taken apart.
const MAX_GUARDED_CALLS: usize = 64;

impl Grounder<'_> {
    pub fn call(&mut self, id: usize, arguments: &[Sym], is_guarded: bool, at: &Span) -> Grounded<Sym> {
        let definition = &self.context.models.definitions[id];
        if arguments.len() < definition.parameters.len() {
            let density = Sym::Density(id, arguments.into());
            return if density.depth() > 2 * MAX_OPEN_DEPTH {
                Err(self.wrong_type(&density, "a value", at))
            } else {
                Ok(density)
            };
        }
        let mut callers = Axes::new();
        let mut number = |axis: Axis| {
            include(&mut callers, &[axis]);
            Axis { id: callers.iter().position(|own| *own == axis).unwrap_or(0) as u32, ..axis }
        };
        let key = (id, arguments.iter().map(|argument| argument.renamed(&mut number)).collect::<Vec<_>>());
        // An audit must see each outermost model laid out, even if it was met before inside another.
        let known = self.calls.get(&key).filter(|_| self.audit.is_none() || self.nesting > 0).cloned();
        let result = match known {
            Some(result) => result,
            None => {
                let result = self.enter(id, key.1.clone(), is_guarded, at).map_err(|stop| blame_caller(stop, at))?;
                self.calls.insert(key, result.clone());
                result
            }
        };
        Ok(result.renamed(&mut |axis| callers.get(axis.id as usize).copied().unwrap_or(axis)))
    }

    fn enter(&mut self, id: usize, arguments: Vec<Sym>, is_guarded: bool, at: &Span) -> Grounded<Sym> {
        let definition = &self.context.models.definitions[id];
        if self.stack.len() >= MAX_CALL_DEPTH {
            let title = format!("`{}` recurses more than {MAX_CALL_DEPTH} calls deep", definition.name);
            Err(Diagnostic::new("limit", title).at(at).hint("give it a case that does not call itself"))?;
        } else if self.guarded_calls >= MAX_GUARDED_CALLS {
            // The latest calls are the cycle itself, and no longer what led to it.
            let latest = &self.stack[self.stack.len() - MAX_GUARDED_CALLS / 4..];
            let depth = 1 + self.stack.iter().position(|id| latest.contains(id)).unwrap_or(0);
            return Err(Stop::Unbounded(at.clone(), depth));
        }
        self.spend(CALL, at)?;
        let mut frame = Frame::new(definition, arguments);
        self.stack.push(id);
        self.guarded_calls += usize::from(is_guarded);
        let mut body = |this: &mut Self, frame: &mut Frame| this.body(definition, frame, at);
        let result = self.by_cases(&mut (0..definition.parameters.len()), &mut frame, at, &mut body);
        self.guarded_calls -= usize::from(is_guarded);
        self.stack.pop();
        result
    }

    fn body(&mut self, definition: &Definition, frame: &mut Frame, at: &Span) -> Grounded<Sym> {
        for (slot, parameter) in definition.parameters.iter().enumerate() {
            if let Some(domain) = &parameter.domain {
                self.check_within(&frame.slots[slot].clone(), domain, frame, at)?;
            }
        }
        match &definition.body {
            Body::Function(value) | Body::Density(value) => self.eval(value, frame),
            Body::Model { statements, result, support } => {
                frame.members.clear();
                let mut scope = Scope::default();
                let value = self.nested(|this| {
                    this.statements(statements, &mut scope, frame)?;
                    this.eval(result, frame)
                })?;
                if let Some(support) = support {
                    self.check_within(&value, support, frame, &result.span)?;
                }
                self.normalise(scope, &value, &result.span)
            }
            Body::Query { .. } | Body::Fit { .. } => unreachable!("these have no name to call"),
        }
    }

    fn check_within(&mut self, value: &Sym, domain: &Expr, frame: &mut Frame, at: &Span) -> Grounded<()> {
        let allowed = self.eval(domain, frame)?;
        let (allowed, values) = (self.domain(&allowed, &domain.span)?, self.pick(value, at)?.domain);
        match values
            .values()
            .take(if values == allowed { 0 } else { usize::MAX })
            .find(|value| allowed.position(*value).is_none())
        {
            None => Ok(()),
            Some(stranger) => {
                let title = format!("`{}` is not in `{}`", self.show(stranger), domain.span.text());
                Err(Diagnostic::new("type", title).at(at).label(&domain.span, "required here"))?
            }
        }
    }
}

/// A fault inside the prelude is the caller's.
fn blame_caller(stop: Stop, at: &Span) -> Stop {
    let is_prelude = |span: &Span| span.source.name == PRELUDE;
    match stop {
        Stop::Error(mut problem) if problem.labels.first().is_some_and(|(span, _)| is_prelude(span)) => {
            problem.labels.clear();
            problem.at(at).into()
        }
        Stop::NeedsKnown(span) if is_prelude(&span) => Stop::NeedsKnown(at.clone()),
        stop => stop,
    }
}
