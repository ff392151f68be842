//! From trees to clauses: resolves names, numbers variables, folds constants and checks types.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::RelationId;
use super::clause::{self, Aggregate, Clause, Collection, Element, Expr, Literal, Slot, Test};
use super::parse::signature_of;
use super::tree::{Fold, Kind, Node};
use crate::term::{Builtin, Comparison, Diagnostic, Signature, Span, Terms, Value, View};

/// How many conditions a rule may have, counting those inside aggregates. A join recurses once for each.
const MAX_CONDITIONS: usize = 250;

/// What the names in a rule can refer to.
#[derive(Debug, Default)]
pub struct Names {
    /// In the order of their ids.
    pub relations: IndexSet<Signature, FxBuildHasher>,
    pub constants: FxHashMap<Value, Value>,
    /// Names whose definitions may have been lost to a syntax error.
    pub spoiled: IndexSet<String>,
}

impl Names {
    pub fn find(&self, signature: &Signature) -> Option<RelationId> {
        self.relations.get_index_of(signature).map(RelationId::new)
    }

    /// As [`Names::find`], but noting a problem if there is no such relation.
    pub fn resolve(&self, signature: &Signature, span: &Span, problems: &mut Vec<Diagnostic>) -> Option<RelationId> {
        let found = self.find(signature);
        if found.is_none() && !self.spoiled.contains(&signature.name) {
            problems.push(self.unknown(signature).at(span));
        }
        found
    }

    pub fn unknown(&self, wanted: &Signature) -> Diagnostic {
        let namesakes = self.relations.iter().filter(|other| other.name == wanted.name);
        let namesakes = Vec::from_iter(namesakes.map(|other| format!("`{other}`")));
        if namesakes.is_empty() {
            let known = self.relations.iter().map(|other| other.name.as_str());
            return Diagnostic::new("unknown_name", format!("nothing defines the relation `{wanted}`"))
                .hint(format!("if it may have no rules, write `#defined {wanted}.`"))
                .suggest(&wanted.name, Builtin::names().map(|name| -> &str { name }))
                .suggest(&wanted.name, known);
        }
        Diagnostic::new("wrong_arity", format!("`{}` does not take {}", wanted.name, arguments(wanted.arity)))
            .hint(format!("there is {}", namesakes.join(" and ")))
    }
}

/// Lowers a rule, adding what is wrong with it to `problems`. There is a clause only if nothing is.
pub fn lower(
    head: &[Node],
    body: &[Node],
    span: &Span,
    names: &Names,
    terms: &mut Terms,
    problems: &mut Vec<Diagnostic>,
) -> Option<Clause> {
    let (before, scope, mentions) = (problems.len(), vec![], vec![]);
    let mut lowering = Lowering { names, terms, problems, scope, mentions, slots: 0, conditions: 0, unresolved: false };
    let Element { tuple: head, condition: body, .. } = lowering.element(head, body);
    let Lowering { slots, mentions, conditions, unresolved, .. } = lowering;
    if conditions > MAX_CONDITIONS {
        let title = format!("this rule has more than {MAX_CONDITIONS} conditions");
        problems.push(Diagnostic::new("limit", title).at(span).hint("split it into several rules"));
    }
    (problems.len() == before && !unresolved).then(|| Clause { head, body, slots, mentions, span: span.clone() })
}

struct Lowering<'a> {
    names: &'a Names,
    terms: &'a mut Terms,
    problems: &'a mut Vec<Diagnostic>,
    scope: Vec<(&'a str, Slot)>,
    mentions: Vec<(Slot, Span)>,
    slots: usize,
    conditions: usize,
    unresolved: bool,
}

impl<'a> Lowering<'a> {
    /// Terms under a condition: a whole rule, or an element of an aggregate. Its variables are local to it unless
    /// they are also written outside.
    fn element(&mut self, tuple: &'a [Node], literals: &'a [Node]) -> Element {
        let (outer, first, mut condition) = (self.scope.len(), self.slots, vec![]);
        literals.iter().chain(tuple).for_each(|node| self.declare(node));
        literals.iter().for_each(|literal| self.literal(literal, &mut condition));
        let tuple = self.exprs(tuple, &mut condition);
        self.scope.truncate(outer);
        self.conditions += condition.len();
        Element { tuple, condition, locals: first..self.slots }
    }

    fn declare(&mut self, node: &'a Node) {
        match node.kind {
            Kind::Variable if self.slot_of(node).is_none() => {
                let slot = self.fresh();
                self.scope.push((node.span.text(), slot));
            }
            Kind::Aggregate(_) => {}
            _ => node.parts.iter().for_each(|part| self.declare(part)),
        }
    }

    fn slot_of(&self, variable: &Node) -> Option<Slot> {
        self.scope.iter().find(|(name, _)| *name == variable.span.text()).map(|(_, slot)| *slot)
    }

    fn fresh(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    fn literal(&mut self, literal: &'a Node, body: &mut Vec<Literal>) {
        let negated = matches!(literal.kind, Kind::Not);
        let node = if negated { &literal.parts[0] } else { literal };
        let test = match (node.kind, &node.parts[..]) {
            (Kind::Compare(comparison), [left, right]) => {
                Some(Test::Compare(comparison, self.expr(left, body), self.expr(right, body)))
            }
            (Kind::In, [member, whole]) => Some(Test::Member(self.pattern(member, body), self.collection(whole, body))),
            (Kind::Call(Builtin::Symbolic(..)), _) => Some(self.is_true(node, body)),
            _ => self.atom(node, body),
        };
        self.unresolved |= test.is_none();
        body.extend(test.map(|test| Literal { test, negated, written: true, span: literal.span.clone() }));
    }

    /// A relation, or else a built-in function that is true or false.
    fn atom(&mut self, node: &'a Node, body: &mut Vec<Literal>) -> Option<Test> {
        let signature = signature_of(node, self.terms).map_err(|problem| self.problems.push(problem)).ok()?;
        let is_relation = || self.names.relations.iter().any(|known| known.name == signature.name);
        match Builtin::named(&signature.name) {
            Some(Builtin::Symbolic(..))
                if self.names.find(&signature).is_none() && signature.arity > 0 && !is_relation() =>
            {
                Some(self.is_true(node, body))
            }
            _ => {
                let relation = self.names.resolve(&signature, &node.span, self.problems);
                let arguments = node.parts.iter().map(|part| self.pattern(part, body)).collect();
                Some(Test::Atom(relation?, arguments))
            }
        }
    }

    fn is_true(&mut self, call: &'a Node, body: &mut Vec<Literal>) -> Test {
        Test::Compare(Comparison::Equal, self.expr(call, body), Expr::Constant(Value::TRUE))
    }

    fn collection(&mut self, node: &'a Node, body: &mut Vec<Literal>) -> Collection {
        if let (Kind::Range, [low, high]) = (node.kind, &node.parts[..]) {
            return Collection::Range(self.number(low, body), self.number(high, body));
        }
        let whole = self.expr(node, body);
        let view = whole.as_constant().map(|value| self.terms.view(value));
        if matches!(view, Some(View::Number(_) | View::Symbol(_) | View::Text(_))) {
            let problem = Diagnostic::new("wrong_type", "`in` needs a set, a tuple or a range");
            self.problems.push(problem.at(&node.span).hint("write a set as `{a, b}`, and a tuple of one as `(a,)`"));
        }
        Collection::Parts(whole)
    }

    /// A term to match against: `p(X + 1)` becomes `p(V), V = X + 1`.
    fn pattern(&mut self, node: &'a Node, body: &mut Vec<Literal>) -> Expr {
        let mut pattern = self.expr(node, body);
        self.hoist_calls(&mut pattern, &node.span, body);
        pattern
    }

    fn hoist_calls(&mut self, expr: &mut Expr, span: &Span, body: &mut Vec<Literal>) {
        match expr {
            Expr::Constant(_) | Expr::Variable(_) => {}
            Expr::Compound(_, parts) => parts.iter_mut().for_each(|part| self.hoist_calls(part, span, body)),
            Expr::Set(_) | Expr::Call(..) => {
                let call = expr.clone();
                *expr = self.hoist(span, body, |slot| Test::Compare(Comparison::Equal, Expr::Variable(slot), call));
            }
        }
    }

    /// A new variable, and a condition that binds it.
    fn hoist(&mut self, span: &Span, body: &mut Vec<Literal>, test: impl FnOnce(Slot) -> Test) -> Expr {
        let slot = self.fresh();
        body.push(Literal { test: test(slot), negated: false, written: false, span: span.clone() });
        Expr::Variable(slot)
    }

    fn exprs(&mut self, nodes: &'a [Node], body: &mut Vec<Literal>) -> Vec<Expr> {
        nodes.iter().map(|node| self.expr(node, body)).collect()
    }

    fn expr(&mut self, node: &'a Node, body: &mut Vec<Literal>) -> Expr {
        let expr = match node.kind {
            Kind::Constant(value) => Expr::Constant(value),
            Kind::Variable | Kind::Wildcard => {
                let slot = self.slot_of(node).unwrap_or_else(|| self.fresh());
                self.mentions.push((slot, node.span.clone()));
                Expr::Variable(slot)
            }
            Kind::Apply(name) if node.parts.is_empty() && name != Value::TUPLE => {
                Expr::Constant(*self.names.constants.get(&name).unwrap_or(&name))
            }
            Kind::Apply(name) => match self.terms.as_str(name).and_then(Builtin::named) {
                Some(function) => self.call(function, node, body),
                None => Expr::Compound(name, self.exprs(&node.parts, body)),
            },
            Kind::Call(function) => self.call(function, node, body),
            Kind::Set => Expr::Set(self.exprs(&node.parts, body)),
            Kind::Range => {
                let range = self.collection(node, body);
                self.hoist(&node.span, body, |slot| Test::Member(Expr::Variable(slot), range))
            }
            Kind::Aggregate(fold) => self.aggregate(fold, node, body),
            _ => unreachable!("pools have been expanded, and the grammar keeps conditions out of terms"),
        };
        self.evaluate(&expr).filter(|value| self.terms.within_limits(*value)).map_or(expr, Expr::Constant)
    }

    fn call(&mut self, function: Builtin, node: &'a Node, body: &mut Vec<Literal>) -> Expr {
        if let (Kind::Apply(name), false) = (node.kind, function.arity().contains(&node.parts.len())) {
            let (name, least) = (self.terms.plain(name), *function.arity().start());
            let title = format!("`{name}` does not take {}", arguments(node.parts.len()));
            let hint = format!("it is a built-in function of {}; a term needs another name", arguments(least));
            self.problems.push(Diagnostic::new("wrong_arity", title).at(&node.span).hint(hint));
            return Expr::Variable(self.fresh());
        }
        let lower = if matches!(function, Builtin::Symbolic(..)) { Self::expr } else { Self::number };
        Expr::Call(function, node.parts.iter().map(|part| lower(self, part, body)).collect())
    }

    /// A term that must be a number.
    fn number(&mut self, node: &'a Node, body: &mut Vec<Literal>) -> Expr {
        let expr = self.expr(node, body);
        let (what, hint) = match &expr {
            Expr::Constant(value) if value.as_operand().is_some() => return expr,
            Expr::Variable(_) | Expr::Call(..) => return expr,
            Expr::Constant(value) => match self.terms.view(*value) {
                View::Text(_) => ("a text", "`concat` joins texts, and `to_number` reads a number from one"),
                View::Symbol(_) => ("a symbol", "a variable starts with a capital, and `#const` names a number"),
                View::Set(_) => ("a set", "`length` counts the members of a set"),
                _ => ("a term", "only the built-in functions can be called"),
            },
            Expr::Set(_) => ("a set", "`length` counts the members of a set"),
            Expr::Compound(..) => ("a term", "only the built-in functions can be called"),
        };
        let problem = Diagnostic::new("wrong_type", "arithmetic needs a number").hint(hint);
        let name = node.span.text().split('(').next().unwrap_or_default();
        let functions = Builtin::names().filter(|_| what == "a term").map(|name| -> &str { name });
        self.problems.push(problem.label(&node.span, format!("this is {what}")).suggest(name, functions));
        expr
    }

    fn aggregate(&mut self, fold: Fold, node: &'a Node, body: &mut Vec<Literal>) -> Expr {
        let (first_local, mut shared, mut elements) = (self.slots, vec![], vec![]);
        for part in &node.parts {
            let Kind::Element(width) = part.kind else { unreachable!("an aggregate holds elements") };
            let mut element = self.element(&part.parts[..width], &part.parts[width..]);
            element
                .each_slot(&mut |slot| shared.extend((slot < first_local && !shared.contains(&slot)).then_some(slot)));
            if fold == Fold::Set && width > 1 {
                element.tuple = vec![Expr::Compound(Value::TUPLE, element.tuple)];
            }
            elements.push(element);
        }
        self.hoist(&node.span, body, |result| Test::Aggregate(Aggregate { fold, result, shared, elements }))
    }

    /// The value of a term whose parts are constants.
    fn evaluate(&mut self, expr: &Expr) -> Option<Value> {
        let values = |parts: &[Expr]| parts.iter().map(Expr::as_constant).collect::<Option<Vec<_>>>();
        match expr {
            Expr::Constant(_) | Expr::Variable(_) => None,
            Expr::Compound(name, parts) => Some(self.terms.compound(*name, &values(parts)?)),
            Expr::Set(parts) => Some(self.terms.set(values(parts)?)),
            Expr::Call(function, parts) => clause::call(*function, &values(parts)?, self.terms),
        }
    }
}

fn arguments(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}
