//! Parses expressions.

use std::cell::RefCell;
use std::sync::LazyLock;

use pest::iterators::Pair;
use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::ast::*;
use super::parse::{Parsed, Parser, Rule, parts, take};
use crate::term::{Binary, Builtin, Comparison, Diagnostic, HostFunction, Span, Unary, Value, syntax};

/// How many operators and operands may surround any part of an expression. Everything after the parser recurses.
const MAX_DEPTH: usize = 2000;

static OPERATORS: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    let left = |rule| Op::infix(rule, Assoc::Left);
    PrattParser::new()
        .op(Op::prefix(Rule::conditional))
        .op(left(Rule::OR))
        .op(left(Rule::AND))
        .op(Op::prefix(Rule::NOT))
        .op(left(Rule::comparison) | left(Rule::IN))
        .op(left(Rule::range))
        .op(left(Rule::plus) | left(Rule::minus))
        .op(left(Rule::times))
        .op(Op::prefix(Rule::negate))
        .op(Op::infix(Rule::power, Assoc::Right))
});

fn apply(callee: Callee, arguments: Vec<Expr>, span: Span) -> Expr {
    Expr { kind: ExprKind::Apply(callee, arguments), span }
}

impl Parser<'_> {
    pub fn deeper<T>(&mut self, by: usize, at: &Span, build: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth + by > MAX_DEPTH {
            let title = format!("this has more than {MAX_DEPTH} parts in a row");
            return Err(Diagnostic::new("limit", title).at(at).hint("name some of the parts, or put them in facts"));
        }
        self.depth += by;
        let built = stacker::maybe_grow((1 << 17) + (by << 12), 1 << 24, || build(self));
        self.depth -= by;
        built
    }

    pub fn expr(&mut self, pair: Pair<Rule>) -> Parsed<Expr> {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::expr | Rule::plain => {
                let flat = pair.into_inner();
                return self.deeper(flat.len(), &span, |parser| parser.operators(flat));
            }
            Rule::number => ExprKind::Literal(syntax::number(pair.as_str())),
            Rule::text => ExprKind::Literal(self.terms.text(&syntax::text(&span)?)),
            Rule::wildcard => ExprKind::Wildcard,
            Rule::cases => {
                let mut parts = parts(pair);
                let subject = self.expr(take(&mut parts))?;
                let arms: Vec<_> = parts.map(|arm| self.pair(arm)).collect::<Parsed<_>>()?;
                arms.iter().for_each(|(pattern, _)| self.declare(pattern));
                ExprKind::Match(Box::new(subject), arms)
            }
            Rule::call | Rule::host_call => self.call(pair)?,
            Rule::set => match self.contents(pair)? {
                (mut members, Some(over)) => ExprKind::Over(Aggregate::Set, Box::new(members.remove(0)), over),
                (members, None) => {
                    members.iter().for_each(|member| self.declare(member));
                    ExprKind::Apply(Callee::Form(Form::Set), members)
                }
            },
            _ => {
                let is_tuple = parts(pair.clone()).count() != 1;
                match self.contents(pair)? {
                    (_, Some(_)) => return Err(not_an_aggregate("", &span)),
                    (members, None) if is_tuple => ExprKind::Apply(Callee::Term(Value::TUPLE), members),
                    (mut only, None) => only.remove(0).kind,
                }
            }
        };
        Ok(Expr { kind, span })
    }

    fn operators<'i>(&mut self, flat: impl Iterator<Item = Pair<'i, Rule>>) -> Parsed<Expr> {
        let parser = RefCell::new(self);
        OPERATORS
            .map_primary(|primary| parser.borrow_mut().expr(primary))
            .map_prefix(|prefix, operand: Parsed<Expr>| {
                let (operand, mut parser) = (operand?, parser.borrow_mut());
                let span = parser.span(&prefix).to(&operand.span);
                Ok(match prefix.as_rule() {
                    Rule::negate => apply(Callee::Builtin(Builtin::Unary(Unary::Negate)), vec![operand], span),
                    Rule::NOT => apply(Callee::Form(Form::Not), vec![operand], span),
                    _ => {
                        let (test, then) = parser.pair(prefix)?;
                        apply(Callee::Form(Form::If), vec![test, then, operand], span)
                    }
                })
            })
            .map_infix(|left, infix, right| {
                let (left, right, sign) = (left?, right?, infix.as_str());
                let callee = match (infix.as_rule(), Binary::from_sign(sign), Comparison::from_sign(sign)) {
                    (_, Some(op), _) => Callee::Builtin(Builtin::Binary(op)),
                    (_, _, Some(comparison)) => Callee::Compare(comparison),
                    (Rule::AND, ..) => Callee::Form(Form::And),
                    (Rule::OR, ..) => Callee::Form(Form::Or),
                    (Rule::IN, ..) => Callee::Form(Form::In),
                    _ => Callee::Form(Form::Range),
                };
                let span = left.span.to(&right.span);
                Ok(apply(callee, vec![left, right], span))
            })
            .parse(flat)
    }

    fn call(&mut self, pair: Pair<Rule>) -> Parsed<ExprKind> {
        let mut parts = parts(pair);
        let name = self.span(&take(&mut parts));
        let Some(inside) = parts.next() else { return Ok(ExprKind::Apply(Callee::Name(name, Brackets::None), vec![])) };
        let brackets = if inside.as_rule() == Rule::index { Brackets::Square } else { Brackets::Round };
        match self.contents(inside)? {
            (mut arguments, None) if name.text().starts_with('@') => {
                let (function, which) = HostFunction::resolve(&name, arguments.len(), self.terms)?;
                arguments.insert(0, Expr { kind: ExprKind::Literal(which), span: name });
                Ok(ExprKind::Apply(Callee::Builtin(function), arguments))
            }
            (arguments, None) => Ok(ExprKind::Apply(Callee::Name(name, brackets), arguments)),
            (mut body, Some(over)) => match AGGREGATES.iter().find(|(known, _)| *known == name.text()) {
                Some((_, aggregate)) => Ok(ExprKind::Over(*aggregate, Box::new(body.remove(0)), over)),
                None => Err(not_an_aggregate(name.text(), &name)),
            },
        }
    }

    /// A list of expressions, or one with generators.
    fn contents(&mut self, pair: Pair<Rule>) -> Parsed<(Vec<Expr>, Option<Generators>)> {
        let (mut list, mut over) = (vec![], None);
        for part in parts(pair) {
            match part.as_rule() {
                Rule::generators => over = Some(self.generators(part)?),
                Rule::last_comma => {}
                _ => list.push(self.expr(part)?),
            }
        }
        Ok((list, over))
    }

    /// Sets and `match` patterns may bring in new symbols. Anywhere else, an unknown name is a slip.
    fn declare(&mut self, expr: &Expr) {
        if let ExprKind::Apply(callee @ (Callee::Name(..) | Callee::Term(_)), arguments) = &expr.kind {
            if let Callee::Name(name, _) = callee {
                self.terms.symbol(name.text());
            }
            arguments.iter().for_each(|argument| self.declare(argument));
        }
    }
}

fn not_an_aggregate(name: &str, span: &Span) -> Diagnostic {
    let names = AGGREGATES.map(|(name, _)| name);
    let problem = Diagnostic::new("unknown_name", "this cannot combine the passes of a `for`").at(span);
    problem.hint(format!("these can: {}", names.join(", "))).suggest(name, names)
}
