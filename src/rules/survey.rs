//! What can be told of a program without running it: the constants that it names, and the terms that it can make.

use rustc_hash::FxHashMap;

use super::clause::{Clause, Collection, Expr, Literal, Slot, Test};
use super::{RelationId, Rules};
use crate::term::{Builtin, Comparison, Span, Terms, Value, View};

/// How many relations a value is followed back through.
const MAX_HOPS: usize = 32;

/// What is known of a value. It may allow more than is possible, never less.
#[derive(Clone, Debug, PartialEq)]
pub enum Outline {
    Anything,
    /// A number, text, symbol or set.
    Exactly(Value),
    /// A symbol, or a term with that name.
    Named(Value),
    Term(Value, Vec<Outline>),
}

impl Outline {
    fn of_value(value: Value, terms: &Terms) -> Outline {
        match terms.view(value) {
            View::Compound(name, parts) => {
                Outline::Term(name, parts.iter().map(|part| Outline::of_value(*part, terms)).collect())
            }
            _ => Outline::Exactly(value),
        }
    }

    fn of(expr: &Expr, terms: &Terms) -> Outline {
        match expr {
            Expr::Constant(value) => Outline::of_value(*value, terms),
            Expr::Compound(name, parts) => {
                Outline::Term(*name, parts.iter().map(|part| Outline::of(part, terms)).collect())
            }
            _ => Outline::Anything,
        }
    }

    /// Whether one value could fit both.
    pub fn meets(&self, other: &Outline) -> bool {
        use Outline::{Anything, Exactly, Named, Term};
        match (self, other) {
            (Anything, _) | (_, Anything) => true,
            (Term(a, parts), Term(b, others)) => {
                a == b && parts.len() == others.len() && parts.iter().zip(others).all(|(a, b)| a.meets(b))
            }
            (Exactly(_), Term(..)) | (Term(..), Exactly(_)) => false,
            (Exactly(a) | Named(a) | Term(a, _), Exactly(b) | Named(b) | Term(b, _)) => a == b,
        }
    }

    pub fn show(&self, terms: &Terms) -> String {
        match self {
            Outline::Anything => "_".into(),
            Outline::Exactly(value) | Outline::Named(value) => terms.show(*value).to_string(),
            Outline::Term(name, parts) => {
                let parts = Vec::from_iter(parts.iter().map(|part| part.show(terms)));
                format!("{}({})", terms.plain(*name), parts.join(","))
            }
        }
    }
}

/// A constant in a rule or fact.
pub struct Mention {
    pub value: Value,
    /// A relation that the rule needs, and that has no rule or fact and is no input.
    pub lacks: Option<RelationId>,
}

/// Outlines, each with the rule or fact that writes it.
type Origins<'a> = Vec<(Outline, Option<&'a Span>)>;

/// Follows values back through the rules.
pub struct Survey<'a> {
    rules: &'a Rules,
    terms: &'a Terms,
    inputs: &'a [RelationId],
    columns: FxHashMap<(RelationId, usize), Origins<'a>>,
}

impl<'a> Survey<'a> {
    /// `inputs` may hold anything.
    pub fn new(rules: &'a Rules, terms: &'a Terms, inputs: &'a [RelationId]) -> Survey<'a> {
        Survey { rules, terms, inputs, columns: FxHashMap::default() }
    }

    /// Whether no rule, fact, query or input gives a relation any rows.
    pub fn is_undefined(&self, id: RelationId) -> bool {
        self.rules.place(id).is_none() && !self.is_opaque(id)
    }

    /// Each constant that a rule looks for in one column of a relation, with the place.
    pub fn sought(&self, id: RelationId, column: usize) -> impl Iterator<Item = (Value, &'a Span)> + use<'a> {
        self.rules.constants_in(id, column).into_iter().map(|(value, span, _)| (value, span))
    }

    /// The names `N` of each rule like `node(A, N), child(A, I, B)` that does not go on to ask for `node(B, _)`.
    pub fn read_by_position(&self, node: RelationId, child: RelationId) -> Vec<Value> {
        let mut names = vec![];
        for rule in self.rules.strata.iter().flat_map(|stratum| &stratum.rules) {
            let slot = |expr: &Expr| if let Expr::Variable(slot) = expr { Some(*slot) } else { None };
            let (mut nodes, mut links) = (FxHashMap::default(), vec![]);
            for literal in &rule.clause.body {
                literal.each_atom(node, &mut |row, _| _ = nodes.insert(slot(&row[0]), row[1].as_constant()));
                literal.each_atom(child, &mut |row, _| links.push((slot(&row[0]), slot(&row[2]))));
            }
            let unnamed = links.into_iter().filter(|(_, below)| !nodes.contains_key(below));
            names.extend(unnamed.filter_map(|(above, _)| *nodes.get(&above)?));
        }
        names
    }

    /// Every number, text and symbol that stands as a value, however deep inside a term.
    pub fn mentions(&self) -> Vec<Mention> {
        let written = self.rules.definitions.iter().flat_map(|definition| &definition.written.values);
        let mut waiting = Vec::from_iter(written.map(|value| Mention { value: *value, lacks: None }));
        for rule in self.rules.strata.iter().flat_map(|stratum| &stratum.rules) {
            let lacks = rule.needs.iter().copied().find(|id| self.is_undefined(*id));
            let note = &mut |value| waiting.push(Mention { value, lacks });
            rule.clause.head.iter().for_each(|expr| each_constant(expr, note));
            rule.clause.body.iter().for_each(|literal| each_constant_of(literal, note));
        }
        let mut found = vec![];
        while let Some(mention) = waiting.pop() {
            match self.terms.view(mention.value) {
                View::Compound(_, parts) | View::Set(parts) => {
                    waiting.extend(parts.iter().map(|part| Mention { value: *part, ..mention }))
                }
                _ => found.push(mention),
            }
        }
        found
    }

    /// The values that a column may hold, each with the rule or fact that writes it.
    pub fn column(&mut self, id: RelationId, column: usize) -> Origins<'a> {
        self.follow(id, column, 0)
    }

    fn is_opaque(&self, id: RelationId) -> bool {
        self.inputs.contains(&id) || self.rules.strata[self.rules.definitions[id.index()].stratum].computed.is_some()
    }

    fn follow(&mut self, id: RelationId, column: usize, hops: usize) -> Origins<'a> {
        let unknown = vec![(Outline::Anything, None)];
        // The host may give rows to a relation that has none.
        if self.is_opaque(id) || self.is_undefined(id) || hops > MAX_HOPS {
            return unknown;
        } else if let Some(known) = self.columns.get(&(id, column)) {
            return known.clone();
        }
        // This is what a recursion finds.
        self.columns.insert((id, column), unknown);
        let (definition, terms) = (&self.rules.definitions[id.index()], self.terms);
        let facts = definition.written.rows().zip(&definition.written.spans);
        let mut found = Vec::from_iter(facts.map(|(row, span)| (Outline::of_value(row[column], terms), Some(span))));
        let stratum = &self.rules.strata[definition.stratum];
        for rule in stratum.rules.iter().filter(|rule| stratum.members[rule.target] == id) {
            let more = match &rule.clause.head[column] {
                Expr::Variable(slot) => self.variable(&rule.clause, *slot, hops),
                written => vec![(Outline::of(written, terms), Some(&rule.clause.span))],
            };
            // Without this, copies would multiply along a chain of relations.
            let known = found.len();
            for outline in more {
                if !found[..known].contains(&outline) {
                    found.push(outline);
                }
            }
        }
        self.columns.insert((id, column), found.clone());
        found
    }

    /// What the first condition that says anything of a variable allows it to be.
    fn variable(&mut self, clause: &'a Clause, slot: Slot, hops: usize) -> Origins<'a> {
        let is_it = |expr: &Expr| matches!(expr, Expr::Variable(other) if *other == slot);
        let here = |outline| vec![(outline, Some(&clause.span))];
        for literal in clause.body.iter().filter(|literal| !literal.negated) {
            let allowed = match &literal.test {
                Test::Atom(id, arguments) if let Some(column) = arguments.iter().position(is_it) => {
                    self.follow(*id, column, hops + 1)
                }
                Test::Compare(Comparison::Equal, left, right) if is_it(left) => here(Outline::of(right, self.terms)),
                Test::Compare(Comparison::Equal, Expr::Call(function, arguments), Expr::Constant(name))
                    if is_functor(*function) && is_it(&arguments[0]) =>
                {
                    here(Outline::Named(*name))
                }
                _ => continue,
            };
            if allowed.iter().all(|(outline, _)| *outline != Outline::Anything) {
                return allowed;
            }
        }
        vec![(Outline::Anything, None)]
    }
}

fn is_functor(function: Builtin) -> bool {
    matches!((function, Builtin::named("functor")),
        (Builtin::Symbolic(.., this), Some(Builtin::Symbolic(.., functor))) if std::ptr::fn_addr_eq(this, functor))
}

fn each_constant(expr: &Expr, visit: &mut dyn FnMut(Value)) {
    match expr {
        Expr::Constant(value) => visit(*value),
        Expr::Variable(_) => {}
        Expr::Compound(_, parts) | Expr::Set(parts) | Expr::Call(_, parts) => {
            parts.iter().for_each(|part| each_constant(part, visit))
        }
    }
}

fn each_constant_of(literal: &Literal, visit: &mut dyn FnMut(Value)) {
    match &literal.test {
        Test::Atom(_, arguments) => arguments.iter().for_each(|argument| each_constant(argument, visit)),
        Test::Compare(_, a, b) | Test::Member(a, Collection::Parts(b)) => {
            [a, b].into_iter().for_each(|side| each_constant(side, visit))
        }
        Test::Member(_, Collection::Range(..)) => {}
        Test::Aggregate(aggregate) => {
            for element in &aggregate.elements {
                element.tuple.iter().for_each(|term| each_constant(term, visit));
                element.condition.iter().for_each(|literal| each_constant_of(literal, visit));
            }
        }
    }
}
