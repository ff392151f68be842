//! A rule with its names resolved and its variables numbered.

use super::RelationId;
use super::tree::Fold;
use crate::term::{Binary, Builtin, Comparison, Span, Terms, Value};

/// The number of a variable in its clause.
pub type Slot = usize;

#[derive(Clone, Debug)]
pub enum Expr {
    Constant(Value),
    Variable(Slot),
    Compound(Value, Vec<Expr>),
    Set(Vec<Expr>),
    Call(Builtin, Vec<Expr>),
}

/// What `in` ranges over.
#[derive(Clone, Debug)]
pub enum Collection {
    /// The members of a set or tuple.
    Parts(Expr),
    /// The whole numbers from one to the other.
    Range(Expr, Expr),
}

#[derive(Clone, Debug)]
pub enum Test {
    /// Its arguments hold no calls, so it can be matched whatever is bound.
    Atom(RelationId, Vec<Expr>),
    Compare(Comparison, Expr, Expr),
    Member(Expr, Collection),
    Aggregate(Aggregate),
}

#[derive(Clone, Debug)]
pub struct Aggregate {
    pub fold: Fold,
    /// The variable that stands in its place.
    pub result: Slot,
    /// The variables that it shares with the rest of the rule.
    pub shared: Vec<Slot>,
    pub elements: Vec<Element>,
}

#[derive(Clone, Debug)]
pub struct Element {
    pub tuple: Vec<Expr>,
    pub condition: Vec<Literal>,
    pub locals: std::ops::Range<Slot>,
}

#[derive(Clone, Debug)]
pub struct Literal {
    pub test: Test,
    pub negated: bool,
    /// False for one that was made to compute a part of another.
    pub written: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub head: Vec<Expr>,
    pub body: Vec<Literal>,
    pub slots: usize,
    /// Each place where a variable or `_` was written.
    pub mentions: Vec<(Slot, Span)>,
    pub span: Span,
}

impl Expr {
    pub fn as_constant(&self) -> Option<Value> {
        if let Expr::Constant(value) = self { Some(*value) } else { None }
    }

    pub fn each_slot(&self, visit: &mut dyn FnMut(Slot)) {
        match self {
            Expr::Constant(_) => {}
            Expr::Variable(slot) => visit(*slot),
            Expr::Compound(_, parts) | Expr::Set(parts) | Expr::Call(_, parts) => {
                parts.iter().for_each(|part| part.each_slot(visit));
            }
        }
    }
}

impl Collection {
    pub fn each_slot(&self, visit: &mut dyn FnMut(Slot)) {
        match self {
            Collection::Parts(whole) => whole.each_slot(visit),
            Collection::Range(low, high) => [low, high].iter().for_each(|end| end.each_slot(visit)),
        }
    }
}

impl Literal {
    /// Visits the arguments of each atom of a relation, inside aggregates too.
    pub fn each_atom<'a>(&'a self, of: RelationId, visit: &mut dyn FnMut(&'a [Expr], &'a Span)) {
        match &self.test {
            Test::Atom(relation, arguments) if *relation == of => visit(arguments, &self.span),
            Test::Aggregate(aggregate) => {
                let conditions = aggregate.elements.iter().flat_map(|element| &element.condition);
                conditions.for_each(|literal| literal.each_atom(of, visit));
            }
            _ => {}
        }
    }

    /// Visits each use of a variable, leaving out those that are local to an aggregate.
    pub fn each_slot(&self, visit: &mut dyn FnMut(Slot)) {
        match &self.test {
            Test::Atom(_, arguments) => arguments.iter().for_each(|argument| argument.each_slot(visit)),
            Test::Compare(_, left, right) => [left, right].iter().for_each(|side| side.each_slot(visit)),
            Test::Member(member, collection) => {
                member.each_slot(visit);
                collection.each_slot(visit);
            }
            Test::Aggregate(aggregate) => {
                aggregate.shared.iter().chain([&aggregate.result]).for_each(|slot| visit(*slot))
            }
        }
    }
}

impl Element {
    pub fn each_slot(&self, visit: &mut dyn FnMut(Slot)) {
        self.tuple.iter().for_each(|term| term.each_slot(visit));
        self.condition.iter().for_each(|literal| literal.each_slot(visit));
    }
}

/// How a rule reads a relation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Positive,
    Negated,
    Aggregated,
}

impl Clause {
    /// Every relation that the body reads, in written order.
    pub fn reads(&self) -> Vec<(RelationId, Reading, &Span)> {
        fn gather<'a>(body: &'a [Literal], outer: Option<Reading>, reads: &mut Vec<(RelationId, Reading, &'a Span)>) {
            for literal in body {
                let own = if literal.negated { Reading::Negated } else { Reading::Positive };
                match &literal.test {
                    Test::Atom(relation, _) => reads.push((*relation, outer.unwrap_or(own), &literal.span)),
                    Test::Aggregate(aggregate) => {
                        for element in &aggregate.elements {
                            gather(&element.condition, Some(Reading::Aggregated), reads);
                        }
                    }
                    _ => {}
                }
            }
        }
        let mut reads = vec![];
        gather(&self.body, None, &mut reads);
        reads
    }

    /// Where a variable was first written, unless it was made up.
    pub fn mention(&self, slot: Slot) -> Option<&Span> {
        self.mentions.iter().find(|(other, _)| *other == slot).map(|(_, span)| span)
    }

    pub fn is_wildcard(&self, slot: Slot) -> bool {
        self.mention(slot).is_some_and(|span| span.text() == "_")
    }

    /// The variables that have a value when the body holds, in order.
    pub fn bound_slots(&self) -> Vec<Slot> {
        let mut slots = vec![];
        for literal in &self.body {
            literal.each_slot(&mut |slot| slots.extend((!literal.negated || !self.is_wildcard(slot)).then_some(slot)));
        }
        slots.sort_unstable();
        slots.dedup();
        slots
    }
}

/// The result of a built-in function. Rules, unlike models, leave division by zero undefined.
#[inline]
pub fn call(function: Builtin, arguments: &[Value], terms: &mut Terms) -> Option<Value> {
    match function {
        Builtin::Binary(Binary::Divide) if arguments[1].as_operand() == Some(0.0) => None,
        _ => function.apply(arguments, terms),
    }
}
