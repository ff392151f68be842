//! Grounds expressions.

use smallvec::SmallVec;

use super::convert::members;
use super::{EXPRESSION, Frame, Grounded, Grounder, Sym};
use crate::model::domain::Domain;
use crate::model::syntax::{Callee, Expr, ExprKind, Form};
use crate::model::tensor::{Map, Tensor};
use crate::term::{Binary, Builtin, Comparison, Diagnostic, Span, Terms, Value};

/// How deeply a term's unknown parts are kept apart.
pub const MAX_OPEN_DEPTH: usize = 4;

type Arguments = SmallVec<Sym, 2>;

impl Grounder<'_> {
    pub fn eval(&mut self, expr: &Expr, frame: &mut Frame) -> Grounded<Sym> {
        let sym = match &expr.kind {
            ExprKind::Literal(value) => return Ok(Sym::Known(*value)),
            ExprKind::Local(slot) => {
                // Whatever uses a pick may scan it.
                if let Sym::Pick(pick) = &frame.slots[*slot] {
                    self.spend(pick.len() / 8, &expr.span)?;
                }
                return Ok(frame.slots[*slot].clone());
            }
            _ => stacker::maybe_grow(1 << 17, 1 << 22, || self.eval_compound(expr, frame))?,
        };
        if let (Sym::Distribution(outermost), 0) = (&sym, self.nesting)
            && outermost.witness.axes.is_empty()
        {
            self.totals.push(outermost.witness.clone());
        }
        Ok(sym)
    }

    pub fn eval_all(&mut self, exprs: &[Expr], frame: &mut Frame) -> Grounded<Arguments> {
        let mut arguments = Arguments::new();
        for expr in exprs {
            arguments.push(self.eval(expr, frame)?);
        }
        Ok(arguments)
    }

    pub fn eval_numbers(&mut self, expr: &Expr, frame: &mut Frame) -> Grounded<Tensor> {
        let sym = self.eval(expr, frame)?;
        self.numbers(&sym, &expr.span)
    }

    fn eval_compound(&mut self, expr: &Expr, frame: &mut Frame) -> Grounded<Sym> {
        let at = &expr.span;
        self.spend(EXPRESSION, at)?;
        match &expr.kind {
            ExprKind::Over(aggregate, body, over) => self.aggregate(*aggregate, body, over, frame, at),
            ExprKind::Match(subject, arms) => self.match_arms(subject, arms, frame),
            ExprKind::Where(bindings, value) => {
                self.bind_all(bindings, frame)?;
                self.eval(value, frame)
            }
            ExprKind::Apply(Callee::Form(Form::If), parts) => self.conditional(parts, frame, at),
            ExprKind::Apply(Callee::Form(form @ (Form::And | Form::Or)), sides) => self.connective(*form, sides, frame),
            ExprKind::Apply(Callee::Column(relation), arguments) => self.column(*relation, arguments, frame),
            ExprKind::Apply(callee, exprs) => {
                let arguments = self.eval_all(exprs, frame)?;
                match callee {
                    Callee::Definition(id) => self.call(*id, &arguments, frame.is_guarded, at),
                    Callee::Param(id) => self.param(*id, &arguments, at),
                    Callee::Member(family) => self.member(*family, &arguments, frame, at),
                    Callee::Holds(relation) => self.read(*relation, &arguments, false, at),
                    Callee::Lookup(relation) => self.read(*relation, &arguments, true, at),
                    Callee::Builtin(builtin) => self.builtin(*builtin, &arguments, exprs, at),
                    Callee::Compare(comparison) => self.compare(*comparison, &arguments[0], &arguments[1], at),
                    Callee::Term(name) => self.term(*name, &arguments, at),
                    Callee::Form(form) => self.form(*form, &arguments, exprs, at),
                    Callee::Name(..) | Callee::Column(_) => {
                        unreachable!("names are resolved, and columns handled above")
                    }
                }
            }
            _ => unreachable!("patterns are matched, not evaluated"),
        }
    }

    pub fn bind_all(&mut self, bindings: &[(Expr, Expr)], frame: &mut Frame) -> Grounded<()> {
        bindings.iter().try_for_each(|(pattern, value)| {
            let value = self.eval(value, frame)?;
            self.bind(pattern, value, frame)
        })
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[Sym], exprs: &[Expr], at: &Span) -> Grounded<Sym> {
        if arguments.iter().all(|argument| argument.known().is_some()) {
            let values = SmallVec::<Value, 3>::from_iter(arguments.iter().filter_map(Sym::known));
            return builtin.apply(&values, self.terms).map(Sym::Known).ok_or_else(|| {
                let values: Vec<String> = values.iter().map(|value| self.show(*value)).collect();
                Diagnostic::new("invalid", format!("this has no result for {}", values.join(" and "))).at(at).into()
            });
        }
        let mut numbers = |position: usize| self.numbers(&arguments[position], &exprs[position].span);
        match builtin {
            Builtin::Unary(op) => numbers(0).map(|x| Sym::Number(self.graph.unary(op, &x))),
            Builtin::Binary(op) => {
                let (a, b) = (numbers(0)?, numbers(1)?);
                let result = self.graph.binary(op, &a, &b);
                Ok(self.number(result))
            }
            Builtin::Symbolic(..) => self.tabulate(arguments, at, |values, terms| builtin.apply(values, terms)),
        }
    }

    /// A tensor as a value, which is known if the tensor is a constant.
    pub fn number(&self, tensor: Tensor) -> Sym {
        self.graph.as_scalar(&tensor).and_then(Value::number).map_or(Sym::Number(tensor), Sym::Known)
    }

    /// Likewise for ones and zeros.
    pub fn truth(&self, tensor: Tensor) -> Sym {
        let known = self.graph.as_scalar(&tensor).filter(|number| !number.is_nan());
        known.map_or(Sym::Truth(tensor), |number| Sym::Known(Value::truth(number != 0.0)))
    }

    pub fn compare(&mut self, comparison: Comparison, a: &Sym, b: &Sym, at: &Span) -> Grounded<Sym> {
        let holds = |a: Value, b: Value, terms: &Terms| {
            let numbers = a.as_operand().zip(b.as_operand());
            Value::truth(comparison.holds(numbers.map_or_else(|| terms.compare(a, b), |(a, b)| a.total_cmp(&b))))
        };
        let sides = match (a, b) {
            (Sym::Known(a), Sym::Known(b)) => return Ok(Sym::Known(holds(*a, *b, self.terms))),
            _ if a.is_numeric() && b.is_numeric() => [self.numbers(a, at)?, self.numbers(b, at)?],
            // Positions in one domain stand in for the values, so that the table of pairs is left to the tape.
            (Sym::Pick(a), Sym::Pick(b))
                if matches!(comparison, Comparison::Equal | Comparison::NotEqual)
                    && a.is_complete()
                    && b.is_complete() =>
            {
                [self.index_into(a, &a.domain), self.index_into(b, &a.domain)]
            }
            _ => return self.tabulate(&[a.clone(), b.clone()], at, |pair, terms| Some(holds(pair[0], pair[1], terms))),
        };
        Ok(Sym::Truth(self.graph.map(Map::Compare(comparison), &[&sides[0], &sides[1]])))
    }

    pub fn term(&mut self, name: Value, parts: &[Sym], at: &Span) -> Grounded<Sym> {
        let Some(values) = parts.iter().map(Sym::known).collect::<Option<SmallVec<Value, 3>>>() else {
            // Everything recurses into the parts, so a deep term becomes a table of whole terms, whose size is limited.
            let term = Sym::Term(name, parts.into());
            return if term.depth() > MAX_OPEN_DEPTH { self.discrete(&term, at) } else { Ok(term) };
        };
        let term = self.terms.compound(name, &values);
        self.check_size(term, at).map(|()| Sym::Known(term))
    }

    /// `and` and `or`, which skip their right side if the left is known to settle them.
    fn connective(&mut self, form: Form, sides: &[Expr], frame: &mut Frame) -> Grounded<Sym> {
        let left = self.eval(&sides[0], frame)?;
        if left == Sym::Known(Value::truth(form == Form::Or)) {
            return Ok(left);
        }
        let right = self.guarded(left.known().is_none(), frame, |this, frame| this.eval(&sides[1], frame))?;
        let (left, right) = (self.truths(&left, &sides[0].span)?, self.truths(&right, &sides[1].span)?);
        // As products, so that a side that settles it makes up for a missing number on the other.
        let result = if form == Form::And {
            self.graph.multiply(&left, &right)
        } else {
            let (left, right) = (self.negation(&left), self.negation(&right));
            let neither = self.graph.multiply(&left, &right);
            self.negation(&neither)
        };
        Ok(self.truth(result))
    }

    pub fn negation(&mut self, truths: &Tensor) -> Tensor {
        let one = self.graph.scalar(1.0);
        self.graph.binary(Binary::Subtract, &one, truths)
    }

    fn form(&mut self, form: Form, arguments: &[Sym], exprs: &[Expr], at: &Span) -> Grounded<Sym> {
        match form {
            Form::Not => {
                let truths = self.truths(&arguments[0], &exprs[0].span)?;
                let negation = self.negation(&truths);
                Ok(self.truth(negation))
            }
            Form::In => match &arguments[1] {
                Sym::Domain(domain) => self
                    .tabulate(&arguments[..1], at, |value, _| Some(Value::truth(domain.position(value[0]).is_some()))),
                _ => self.tabulate(arguments, at, |pair, terms| {
                    Some(Value::truth(members(pair[1], terms)?.contains(&pair[0])))
                }),
            },
            Form::Set => match arguments.iter().map(Sym::known).collect() {
                Some(domain) => Ok(Sym::Domain(domain)),
                None => self.tabulate(arguments, at, |members, terms| Some(terms.set(members.to_vec()))),
            },
            Form::Range => {
                let mut end = |side: usize| -> Grounded<f64> {
                    let value = self.one(&arguments[side], &exprs[side].span)?;
                    let whole = value.as_number().filter(|number| number.fract() == 0.0);
                    whole.ok_or_else(|| self.wrong_type(&Sym::Known(value), "a whole number", &exprs[side].span))
                };
                let (low, high) = (end(0)?, end(1)?);
                let count = (high - low + 1.0) as usize;
                self.spend(count.saturating_mul(EXPRESSION), at)?;
                Ok(Sym::Domain((0..count).filter_map(|step| Value::number(low + step as f64)).collect()))
            }
            Form::Subsets => {
                let (whole, size) =
                    (self.domain(&arguments[0], &exprs[0].span)?, self.count(&arguments[1], &exprs[1].span)?);
                self.subsets(&whole, size, at).map(Sym::Domain)
            }
            _ => self.about_distribution(form, arguments, exprs, at),
        }
    }

    fn subsets(&mut self, whole: &Domain, size: usize, at: &Span) -> Grounded<Domain> {
        let Some(spare) = whole.len().checked_sub(size) else { return Ok(Domain::from_iter([])) };
        let count = (0..size.min(spare)).fold(1.0, |count, k| count * (whole.len() - k) as f64 / (k + 1) as f64);
        self.spend((count * ((size + 2) * EXPRESSION / 2) as f64) as usize, at)?;
        let (mut chosen, mut subsets) = (Vec::from_iter(0..size), vec![]);
        loop {
            subsets.push(self.terms.set(chosen.iter().map(|position| whole.value(*position)).collect()));
            let Some(last) = (0..size).rfind(|k| chosen[*k] < spare + k) else { return Ok(Domain::from_iter(subsets)) };
            let next = chosen[last] + 1;
            chosen[last..].iter_mut().zip(next..).for_each(|(position, next)| *position = next);
        }
    }

    /// The keys of a member of a family of choices.
    pub fn keys(&mut self, keys: &[Sym], at: &Span) -> Grounded<SmallVec<Value, 2>> {
        keys.iter().map(|key| self.one(key, at)).collect()
    }

    fn member(&mut self, family: usize, keys: &[Sym], frame: &Frame, at: &Span) -> Grounded<Sym> {
        let key = (family, self.keys(keys, at)?);
        frame.members.get(&key).cloned().ok_or_else(|| {
            let keys: Vec<String> = key.1.iter().map(|key| self.show(*key)).collect();
            let title = format!("nothing has been chosen yet for [{}]", keys.join(", "));
            Diagnostic::new("unknown_name", title).at(at).hint("choose it in an earlier statement or pass").into()
        })
    }
}
