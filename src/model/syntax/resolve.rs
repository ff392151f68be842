//! Resolves the names in one definition, and checks that each expression is the kind of thing that its place needs.

use super::ast::*;
use super::names::{Kind, Names};
use crate::term::{Builtin, Comparison, Diagnostic, Span, Terms, Value};

pub struct Resolver<'a> {
    names: &'a Names,
    terms: &'a Terms,
    problems: &'a mut Vec<Diagnostic>,
    /// The local names in scope, innermost last.
    locals: Vec<(String, Slot, Kind)>,
    /// The families of choices, such as `s[t]`, with their numbers of keys.
    families: Vec<(String, usize)>,
    bound: Vec<(Slot, Span)>,
    slots: usize,
    uses: Uses,
}

/// Which new names a pattern binds.
#[derive(Clone, Copy, PartialEq)]
enum Binds {
    /// `(a, b) ~ …`: there is nothing to match, only to name.
    Every,
    /// `names(U)`: as in rules.
    Capitalised,
}

impl<'a> Resolver<'a> {
    fn new(names: &'a Names, terms: &'a Terms, problems: &'a mut Vec<Diagnostic>) -> Self {
        let (locals, families, bound, uses) = Default::default();
        Resolver { names, terms, problems, locals, families, bound, slots: 0, uses }
    }

    /// How many names these generators bind, whatever is wrong with them.
    pub fn count_bound(generators: &Generators, names: &Names) -> usize {
        let mut generators = generators.clone();
        Resolver::new(names, &Terms::default(), &mut vec![]).generators(&mut generators, false);
        generators.bound.len()
    }

    pub fn definition(
        definition: &mut Definition,
        names: &'a Names,
        terms: &'a Terms,
        problems: &'a mut Vec<Diagnostic>,
    ) {
        let mut resolver = Resolver::new(names, terms, problems);
        for parameter in &definition.parameters {
            resolver.declare(&parameter.name, Kind::Unknown);
        }
        for domain in definition.parameters.iter_mut().flat_map(|parameter| &mut parameter.domain) {
            resolver.expect(domain, Kind::Domain);
        }
        match &mut definition.body {
            Body::Function(value) => _ = resolver.expect(value, Kind::Unknown),
            Body::Density(value) => _ = resolver.expect(value, Kind::Number),
            Body::Fit { statements, .. } => resolver.statements(statements),
            Body::Query { over, value, has_probabilities } => {
                *has_probabilities = names.has_probabilities(value);
                resolver.generators(over, false);
                resolver.expect(value, Kind::Unknown);
            }
            Body::Model { statements, result, support } => {
                support.iter_mut().for_each(|support| _ = resolver.expect(support, Kind::Domain));
                resolver.statements(statements);
                resolver.expect(result, Kind::Term);
            }
        }
        (definition.slots, definition.uses) = (resolver.slots, resolver.uses);
    }

    fn declare(&mut self, name: &str, kind: Kind) -> Slot {
        self.locals.push((name.to_string(), self.slots, kind));
        self.slots += 1;
        self.slots - 1
    }

    fn local(&self, name: &str) -> Option<(Slot, Kind)> {
        self.locals.iter().rev().find(|(known, ..)| known == name).map(|(_, slot, kind)| (*slot, *kind))
    }

    /// Names declared inside are forgotten after.
    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.len();
        let result = stacker::maybe_grow(1 << 16, 1 << 22, || inside(self));
        self.locals.truncate(outer);
        result
    }

    fn complain(&mut self, code: &'static str, title: &str, at: &Span, hint: &str) {
        self.problems.push(Diagnostic::new(code, title).at(at).hint(hint));
    }

    fn statements(&mut self, statements: &mut [Statement]) {
        for statement in statements {
            match &mut statement.kind {
                StatementKind::Choose(target, from) => self.assignment(target, from, Kind::Distribution),
                StatementKind::Let(target, value) => self.assignment(target, value, Kind::Unknown),
                StatementKind::Observe(value, from) => {
                    self.expect(value, Kind::Term);
                    self.expect(from, Kind::Distribution);
                }
                StatementKind::Factor(value) | StatementKind::Condition(value) => _ = self.expect(value, Kind::Number),
                StatementKind::For(over, body) => self.scoped(|this| {
                    this.generators(over, false);
                    this.statements(body);
                }),
                StatementKind::If(test, then, otherwise) => {
                    self.expect(test, Kind::Number);
                    self.scoped(|this| this.statements(then));
                    self.scoped(|this| this.statements(otherwise));
                }
            }
        }
    }

    fn assignment(&mut self, target: &mut Expr, value: &mut Expr, wanted: Kind) {
        if let ExprKind::Apply(Callee::Name(name, Brackets::Square), keys) = &target.kind {
            self.families.push((name.text().to_string(), keys.len()));
            self.expect(target, Kind::Unknown);
            self.expect(value, wanted);
        } else {
            let kind = self.expect(value, wanted);
            self.pattern(target, Binds::Every, if wanted == Kind::Unknown { kind } else { Kind::Unknown });
        }
    }

    fn generators(&mut self, generators: &mut Generators, is_expectation: bool) {
        let outer = std::mem::take(&mut self.bound);
        for generator in &mut generators.list {
            if let Generator::Written(written) = generator
                && let Some(read) = self.generator(written)
            {
                *generator = read;
            }
            match generator {
                Generator::Written(_) => {}
                Generator::If(test) => _ = self.expect(test, Kind::Number),
                Generator::Fact(_, patterns, _) => {
                    patterns.iter_mut().for_each(|pattern| self.pattern(pattern, Binds::Capitalised, Kind::Unknown));
                }
                Generator::In(pattern, domain) => {
                    self.expect(domain, Kind::Domain);
                    let is_term = matches!(pattern.kind, ExprKind::Apply(Callee::Name(_, Brackets::Round), _));
                    self.pattern(pattern, if is_term { Binds::Capitalised } else { Binds::Every }, Kind::Unknown);
                }
                Generator::From(pattern, from) => {
                    if !is_expectation {
                        let hint = "write E(f(x) for x ~ model()), or loop over a domain with `in`";
                        self.complain("type", "only `E` and `P` can loop over a distribution", &from.span, hint);
                    }
                    self.expect(from, Kind::Distribution);
                    self.pattern(pattern, Binds::Every, Kind::Unknown);
                }
            }
        }
        generators.bound = std::mem::replace(&mut self.bound, outer);
    }

    fn generator(&mut self, written: &Expr) -> Option<Generator> {
        match &written.kind {
            ExprKind::Apply(Callee::Form(Form::In), sides) => {
                return Some(Generator::In(sides[0].clone(), sides[1].clone()));
            }
            ExprKind::Apply(Callee::Name(name, Brackets::Round | Brackets::None), patterns) => {
                if let Some(relation) = self.names.relation(name.text(), patterns.len()) {
                    self.uses.relations.push(relation);
                    self.note_column(relation, patterns, false);
                    return Some(Generator::Fact(relation, patterns.clone(), written.span.clone()));
                }
                self.unresolved(name);
                // Its variables are still bound, so that their uses are not errors too.
                patterns
                    .clone()
                    .iter_mut()
                    .for_each(|pattern| self.pattern(pattern, Binds::Capitalised, Kind::Unknown));
            }
            _ => self.complain("syntax", "this is not a generator", &written.span, "write `x in Item`, or a relation"),
        }
        None
    }

    fn pattern(&mut self, pattern: &mut Expr, binds: Binds, kind: Kind) {
        match &mut pattern.kind {
            ExprKind::Wildcard => {}
            ExprKind::Apply(Callee::Term(_), parts) => {
                parts.iter_mut().for_each(|part| self.pattern(part, binds, Kind::Unknown));
            }
            ExprKind::Apply(Callee::Name(name, Brackets::None), _)
                if binds == Binds::Every || is_capitalised(name) && self.local(name.text()).is_none() =>
            {
                let slot = self.declare(name.text(), kind);
                self.bound.push((slot, name.clone()));
                pattern.kind = ExprKind::Bind(slot);
            }
            _ if binds == Binds::Every => {
                self.complain(
                    "syntax",
                    "this cannot be given a value",
                    &pattern.span,
                    "write a name, or a tuple of names",
                );
            }
            ExprKind::Apply(callee @ Callee::Name(..), parts) if let Some(symbol) = self.functor(callee) => {
                parts.iter_mut().for_each(|part| self.pattern(part, binds, Kind::Unknown));
                *callee = Callee::Term(symbol);
                if parts.is_empty() {
                    pattern.kind = ExprKind::Literal(symbol);
                }
            }
            ExprKind::Apply(Callee::Name(name, Brackets::Round), parts) => {
                self.unresolved(name);
                parts.iter_mut().for_each(|part| self.pattern(part, binds, Kind::Unknown));
            }
            _ => _ = self.expect(pattern, Kind::Term),
        }
    }

    /// In a pattern, a name that is not a local is a symbol, whatever else is called so.
    fn functor(&self, callee: &Callee) -> Option<Value> {
        let Callee::Name(name, brackets) = callee else { return None };
        let is_symbol =
            *brackets == Brackets::Round || *brackets == Brackets::None && self.local(name.text()).is_none();
        self.terms.find_symbol(name.text()).filter(|_| is_symbol)
    }

    /// So that a column which the table lacks can be reported before anything runs.
    fn note_column(&mut self, relation: usize, arguments: &[Expr], needs_value: bool) {
        if let Some(Expr { kind: ExprKind::Literal(column), span }) = arguments.get(1)
            && self.names.relation("field", 3) == Some(relation)
        {
            self.uses.columns.push((*column, span.clone(), needs_value));
        }
    }

    fn unresolved(&mut self, name: &Span) {
        if !self.names.broken.iter().any(|broken| broken == name.text()) {
            let locals = self.locals.iter().map(|local| &*local.0).chain(self.families.iter().map(|family| &*family.0));
            self.problems.push(self.names.unresolved(name, locals, self.terms));
        }
    }

    /// Resolves an expression whose place needs this kind, and returns the kind that it has.
    fn expect(&mut self, expr: &mut Expr, wanted: Kind) -> Kind {
        // What the expression's own patterns bind is not bound by a generator around it.
        let bound = self.bound.len();
        let found = self.scoped(|this| this.expr(expr));
        self.bound.truncate(bound);
        let (title, hint) = match (wanted, found) {
            (Kind::Unknown, _) | (_, Kind::Unknown) | (Kind::Term, Kind::Number | Kind::Domain) => return found,
            _ if wanted == found => return found,
            (Kind::Distribution, _) => {
                ("this is not a distribution", "call a model, or write uniform(Domain) or flip(p)")
            }
            (Kind::Domain, _) => {
                ("this is not a domain", "write a set {a, b}, a range 0..9, item(_) or top(5, model())")
            }
            (_, Kind::Distribution) => (
                "this is a distribution, not a value",
                "choose from it with `x ~ …`, or ask P(… = x), E(…) or argmax(…)",
            ),
            _ if self.names.relation(expr.span.text(), 1).is_some() => {
                ("this is a symbol, not a number", "to read the relation, put () after its name")
            }
            _ => ("this is not a number", "arithmetic and tests take numbers, `true` and `false`"),
        };
        self.complain("type", title, &expr.span, hint);
        Kind::Unknown
    }

    fn expr(&mut self, expr: &mut Expr) -> Kind {
        match &mut expr.kind {
            ExprKind::Literal(value) if value.as_operand().is_some() => Kind::Number,
            ExprKind::Literal(_) => Kind::Term,
            ExprKind::Local(_) | ExprKind::Bind(_) => Kind::Unknown,
            ExprKind::Wildcard => {
                self.complain("syntax", "`_` has no value", &expr.span, "it belongs in a pattern, or once in item(_)");
                Kind::Unknown
            }
            ExprKind::Apply(Callee::Name(name, Brackets::None), _)
                if let Some((slot, kind)) = self.local(name.text()) =>
            {
                expr.kind = ExprKind::Local(slot);
                kind
            }
            ExprKind::Apply(..) => self.application(expr),
            ExprKind::Over(aggregate, body, over) => {
                self.generators(over, *aggregate == Aggregate::Expectation);
                let has_weights = over.list.iter().any(|generator| matches!(generator, Generator::From(..)));
                if *aggregate == Aggregate::Expectation && !has_weights {
                    let hint = "write E(f(x) for x ~ model()), or use `mean`";
                    self.complain("type", "this has no distribution to average over", &expr.span, hint);
                }
                self.expect(body, if *aggregate == Aggregate::Set { Kind::Term } else { Kind::Number });
                match aggregate {
                    Aggregate::Set => Kind::Domain,
                    Aggregate::Weighted | Aggregate::Softmax => Kind::Distribution,
                    _ => Kind::Number,
                }
            }
            ExprKind::Match(subject, arms) => {
                self.expect(subject, Kind::Term);
                for (pattern, value) in arms {
                    self.scoped(|this| {
                        this.pattern(pattern, Binds::Capitalised, Kind::Unknown);
                        this.expect(value, Kind::Unknown);
                    });
                }
                Kind::Unknown
            }
            ExprKind::Where(bindings, value) => {
                for (pattern, value) in bindings {
                    let kind = self.expect(value, Kind::Unknown);
                    self.pattern(pattern, Binds::Every, kind);
                }
                self.expect(value, Kind::Unknown)
            }
        }
    }

    fn application(&mut self, expr: &mut Expr) -> Kind {
        let ExprKind::Apply(callee, arguments) = &mut expr.kind else { return Kind::Unknown };
        let mut kind = match callee {
            Callee::Form(Form::If) | Callee::Name(..) | Callee::Builtin(Builtin::Symbolic(..)) => Kind::Unknown,
            Callee::Form(Form::Range | Form::Set) => Kind::Domain,
            Callee::Term(_) => Kind::Term,
            _ => Kind::Number,
        };
        if let Callee::Name(name, brackets) = callee.clone() {
            if let ("P", [event]) = (name.text(), &arguments[..]) {
                *arguments = match &event.kind {
                    ExprKind::Apply(Callee::Compare(Comparison::Equal), sides) => sides.clone(),
                    _ => vec![event.clone(), Expr { kind: ExprKind::Literal(Value::TRUE), span: event.span.clone() }],
                };
            }
            let is_family = |(family, keys): &(String, usize)| family == name.text() && *keys == arguments.len();
            let family = self.families.iter().position(is_family).filter(|_| brackets == Brackets::Square);
            let member = family.map(|family| (Callee::Member(family), Kind::Unknown));
            match member.or_else(|| self.names.resolve(name.text(), brackets, arguments, self.terms)) {
                Some((Callee::Term(symbol), kind)) if arguments.is_empty() => {
                    expr.kind = ExprKind::Literal(symbol);
                    return kind;
                }
                Some(resolved) => (*callee, kind) = resolved,
                None => self.unresolved(&name),
            }
        }
        if let Callee::Holds(id) | Callee::Lookup(id) | Callee::Column(id) = *callee {
            self.note_column(id, arguments, matches!(callee, Callee::Lookup(_)));
        }
        match callee {
            Callee::Definition(id) => self.uses.definitions.push(*id),
            Callee::Param(id) => self.uses.params.push(*id),
            Callee::Form(Form::Draw) => self.uses.relations.extend(self.names.relation("seed", 1)),
            Callee::Holds(id) | Callee::Lookup(id) | Callee::Column(id) => self.uses.relations.push(*id),
            _ => {}
        }
        let is_wildcard = |argument: &Expr| matches!(argument.kind, ExprKind::Wildcard);
        let column =
            arguments.iter().position(is_wildcard).filter(|_| matches!(callee, Callee::Column(_) | Callee::Name(..)));
        for (position, argument) in arguments.iter_mut().enumerate().filter(|(position, _)| Some(*position) != column) {
            self.expect(argument, callee.takes(position));
        }
        if let Callee::Form(Form::Uniform) = callee {
            // uniform(D) is softmax(0 for x in D).
            let (slot, span) = (self.declare("", Kind::Unknown), expr.span.clone());
            let part = |kind| Expr { kind, span: span.clone() };
            let list = vec![Generator::In(part(ExprKind::Bind(slot)), arguments.remove(0))];
            let over = Generators { list, bound: vec![(slot, span.clone())] };
            expr.kind = ExprKind::Over(Aggregate::Softmax, Box::new(part(ExprKind::Literal(Value::count(0)))), over);
        }
        kind
    }
}

fn is_capitalised(name: &Span) -> bool {
    name.text().trim_start_matches('_').starts_with(char::is_uppercase)
}
