//! Puts the conditions of a clause in an order that can run, and finds the variables that nothing binds.
//!
//! Tests run as soon as their variables are bound. Otherwise the written order holds, except that a condition that
//! shares a variable with what came before goes ahead of one that does not.

use super::RelationId;
use super::clause::{Aggregate, Clause, Collection, Element, Expr, Literal, Slot, Test};
use super::tree::Fold;
use crate::term::{Comparison, Diagnostic, Value};

/// The rows that a scan reads. In a round of a recursion, the new rows are those of the round before.
#[derive(Clone, Copy, Debug)]
pub enum Rows {
    /// Of a relation that is complete.
    Done(RelationId),
    /// Of the relation at this position in the stratum.
    Old(usize),
    New(usize),
    OldAndNew(usize),
}

/// When to go on to the next step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantifier {
    /// For every match.
    Each,
    /// Once, if there is a match.
    Any,
    /// Once, if there is no match.
    None,
}

#[derive(Debug)]
pub enum Pattern {
    Any,
    Bind(Slot),
    Equal(Expr),
    Compound(Value, Vec<Pattern>),
}

#[derive(Debug)]
pub struct Scan {
    pub rows: Rows,
    pub quantifier: Quantifier,
    /// The columns whose values are known beforehand, and those values.
    pub columns: Vec<usize>,
    pub key: Vec<Expr>,
    /// The other columns that matter.
    pub patterns: Vec<(usize, Pattern)>,
    /// Its place in [`Plan::indexes`], if an index would help.
    pub index: Option<usize>,
}

#[derive(Debug)]
pub struct Gather {
    pub fold: Fold,
    pub result: Slot,
    /// Binds the result, or checks it if an `=` has already said what it must be.
    pub pattern: Pattern,
    pub shared: Vec<Slot>,
    /// The steps of each element, ending in [`Step::Collect`].
    pub elements: Vec<Vec<Step>>,
    /// The length of the longest tuple, or `None` if no tuple can come twice.
    pub width: Option<usize>,
}

#[derive(Debug)]
pub enum Step {
    Scan(Scan),
    Match(Pattern, Expr),
    /// Goes on if the comparison has this truth.
    Compare(Comparison, Expr, Expr, bool),
    Member(Pattern, Collection, Quantifier),
    Gather(Gather),
    /// Adds a tuple to the innermost aggregate.
    Collect(Vec<Expr>),
    /// Adds a row to the result.
    Derive(Vec<Expr>),
}

#[derive(Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub slots: usize,
    pub indexes: Vec<(Rows, Vec<usize>)>,
}

/// Plans a clause that reads the growing relations of `stratum`. If `new` names one of its literals, the plan finds
/// just the derivations in which that is the first literal to use a new row.
pub fn plan(clause: &Clause, stratum: &[RelationId], new: Option<usize>) -> Result<Plan, Diagnostic> {
    let mut uses = vec![0; clause.slots];
    clause.head.iter().for_each(|term| term.each_slot(&mut |slot| uses[slot] += 1));
    clause.body.iter().for_each(|literal| literal.each_slot(&mut |slot| uses[slot] += 1));
    let mut planner = Planner { clause, stratum, uses, bound: vec![false; clause.slots], indexes: vec![] };
    let mut steps = planner.steps(&clause.body, &clause.head, new)?;
    steps.push(Step::Derive(clause.head.clone()));
    Ok(Plan { steps, slots: clause.slots, indexes: planner.indexes })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// It can only remove bindings.
    Test,
    Assignment,
    Connected,
    Unconnected,
}

struct Planner<'a> {
    clause: &'a Clause,
    stratum: &'a [RelationId],
    uses: Vec<usize>,
    bound: Vec<bool>,
    indexes: Vec<(Rows, Vec<usize>)>,
}

impl Planner<'_> {
    /// Steps that bind the variables of `results`.
    fn steps(&mut self, body: &[Literal], results: &[Expr], new: Option<usize>) -> Result<Vec<Step>, Diagnostic> {
        let (mut waiting, mut steps) = (Vec::from_iter(0..body.len()), vec![]);
        let most_urgent = |planner: &Self, waiting: &[usize]| {
            waiting.iter().filter_map(|at| Some((planner.urgency(&body[*at])?, *at))).min().map(|(_, at)| at)
        };
        while let Some(at) = new.filter(|_| steps.is_empty()).or_else(|| most_urgent(self, &waiting)) {
            waiting.retain(|other| *other != at);
            steps.push(self.step(&body[at], new.map(|new| at.cmp(&new)))?);
        }
        let mut unbound = vec![];
        results.iter().for_each(|term| term.each_slot(&mut |slot| unbound.push(slot)));
        waiting.iter().for_each(|at| body[*at].each_slot(&mut |slot| unbound.push(slot)));
        unbound.retain(|slot| !self.bound[*slot]);
        if unbound.is_empty() { Ok(steps) } else { Err(self.unsafe_variables(unbound)) }
    }

    /// `None` if the literal cannot run yet.
    fn urgency(&self, literal: &Literal) -> Option<Urgency> {
        let (mut some_bound, mut all_bound) = (false, true);
        literal.each_slot(&mut |slot| {
            some_bound |= self.bound[slot];
            all_bound &= self.bound[slot] || self.clause.is_wildcard(slot);
        });
        let generator = match () {
            _ if all_bound && (some_bound || literal.negated) => Some(Urgency::Test),
            _ if literal.negated => None,
            _ if some_bound => Some(Urgency::Connected),
            _ => Some(Urgency::Unconnected),
        };
        match &literal.test {
            // With no named variable it matches once at most, however many rows there are.
            Test::Atom(_, arguments)
                if all_bound && arguments.iter().all(|term| self.is_known(term) || self.is_unused(term)) =>
            {
                Some(Urgency::Test)
            }
            Test::Atom(..) => generator,
            Test::Member(_, Collection::Parts(whole)) => generator.filter(|_| self.is_known(whole)),
            Test::Member(_, Collection::Range(low, high)) => {
                generator.filter(|_| self.is_known(low) && self.is_known(high))
            }
            Test::Compare(_, left, right) if self.is_known(left) && self.is_known(right) => Some(Urgency::Test),
            Test::Compare(Comparison::Equal, left, right) if !literal.negated => {
                let assigns = |pattern, value| self.is_known(value) && self.can_match(pattern);
                (assigns(left, right) || assigns(right, left)).then_some(Urgency::Assignment)
            }
            Test::Compare(..) => None,
            Test::Aggregate(aggregate) => {
                aggregate.shared.iter().all(|slot| self.bound[*slot]).then_some(Urgency::Connected)
            }
        }
    }

    /// `place` is where the literal stands in relation to the one that reads new rows.
    fn step(&mut self, literal: &Literal, place: Option<std::cmp::Ordering>) -> Result<Step, Diagnostic> {
        Ok(match &literal.test {
            Test::Atom(relation, arguments) => {
                let rows = match (self.stratum.iter().position(|member| member == relation), place) {
                    (None, _) => Rows::Done(*relation),
                    (Some(member), Some(place)) if place.is_lt() => Rows::Old(member),
                    (Some(member), Some(place)) if place.is_eq() => Rows::New(member),
                    (Some(member), _) => Rows::OldAndNew(member),
                };
                Step::Scan(self.scan(rows, arguments, literal.negated))
            }
            Test::Compare(comparison, left, right) => match (self.is_known(left), self.is_known(right)) {
                (true, true) => Step::Compare(*comparison, left.clone(), right.clone(), !literal.negated),
                (true, false) => Step::Match(self.pattern(right), left.clone()),
                (false, _) => Step::Match(self.pattern(left), right.clone()),
            },
            Test::Member(member, collection) => {
                let pattern = self.pattern(member);
                let quantifier = quantifier(literal.negated, pattern.binds());
                Step::Member(pattern, collection.clone(), quantifier)
            }
            Test::Aggregate(aggregate) => Step::Gather(self.gather(aggregate)?),
        })
    }

    fn scan(&mut self, rows: Rows, arguments: &[Expr], negated: bool) -> Scan {
        let (columns, others): (Vec<_>, Vec<_>) = (0..arguments.len()).partition(|at| self.is_known(&arguments[*at]));
        let key = columns.iter().map(|at| arguments[*at].clone()).collect();
        let index = (!columns.is_empty() && !others.is_empty() && !matches!(rows, Rows::New(_))).then(|| {
            self.indexes.push((rows, columns.clone()));
            self.indexes.len() - 1
        });
        let patterns = others.into_iter().map(|at| (at, self.pattern(&arguments[at])));
        let patterns = Vec::from_iter(patterns.filter(|(_, pattern)| !matches!(pattern, Pattern::Any)));
        let quantifier = quantifier(negated, patterns.iter().any(|(_, pattern)| pattern.binds()));
        Scan { rows, quantifier, columns, key, patterns, index }
    }

    fn gather(&mut self, Aggregate { fold, result, shared, elements }: &Aggregate) -> Result<Gather, Diagnostic> {
        let mut plans = vec![];
        for element in elements {
            element.each_slot(&mut |slot| self.uses[slot] += 1);
            let mut steps = self.steps(&element.condition, &element.tuple, None)?;
            steps.push(Step::Collect(element.tuple.clone()));
            plans.push(steps);
        }
        let repeats_matter =
            matches!(fold, Fold::Count | Fold::Sum) && !matches!(&elements[..], [only] if never_repeats(only));
        let width = elements.iter().map(|element| element.tuple.len()).max().filter(|_| repeats_matter);
        let pattern = self.pattern(&Expr::Variable(*result));
        Ok(Gather { fold: *fold, result: *result, pattern, shared: shared.clone(), elements: plans, width })
    }

    fn pattern(&mut self, expr: &Expr) -> Pattern {
        match expr {
            _ if self.is_known(expr) => Pattern::Equal(expr.clone()),
            _ if self.is_unused(expr) => Pattern::Any,
            Expr::Variable(slot) => {
                self.bound[*slot] = true;
                Pattern::Bind(*slot)
            }
            Expr::Compound(name, parts) => {
                Pattern::Compound(*name, parts.iter().map(|part| self.pattern(part)).collect())
            }
            _ => unreachable!("only what `can_match` becomes a pattern"),
        }
    }

    fn can_match(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Variable(_) => true,
            Expr::Compound(_, parts) => parts.iter().all(|part| self.can_match(part)),
            _ => self.is_known(expr),
        }
    }

    fn is_known(&self, expr: &Expr) -> bool {
        let mut known = true;
        expr.each_slot(&mut |slot| known &= self.bound[slot]);
        known
    }

    fn is_unused(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Variable(slot) if self.uses[*slot] == 1)
    }

    fn unsafe_variables(&self, mut slots: Vec<Slot>) -> Diagnostic {
        slots.sort_unstable();
        slots.dedup();
        let mut places = Vec::from_iter(slots.into_iter().filter_map(|slot| self.clause.mention(slot)));
        if places.iter().any(|place| place.text() != "_") {
            places.retain(|place| place.text() != "_");
        }
        let names = Vec::from_iter(places.iter().map(|place| format!("`{}`", place.text())));
        let title = format!("nothing gives a value to {}", names.join(" or "));
        let hint = "a variable gets its values from a relation, from `=` or from `in`; \
                    `not`, arithmetic and comparisons only use them";
        places.into_iter().fold(Diagnostic::new("unsafe_variable", title).hint(hint), Diagnostic::at)
    }
}

impl Pattern {
    fn binds(&self) -> bool {
        match self {
            Pattern::Any | Pattern::Equal(_) => false,
            Pattern::Bind(_) => true,
            Pattern::Compound(_, parts) => parts.iter().any(Pattern::binds),
        }
    }
}

fn quantifier(negated: bool, binds: bool) -> Quantifier {
    match (negated, binds) {
        (true, _) => Quantifier::None,
        (false, true) => Quantifier::Each,
        (false, false) => Quantifier::Any,
    }
}

/// Rows are distinct, so tuples are too if they hold every variable. The parts of a tuple need not be.
fn never_repeats(element: &Element) -> bool {
    let in_tuple = |local| element.tuple.iter().any(|term| matches!(term, Expr::Variable(slot) if *slot == local));
    element.locals.clone().all(in_tuple)
        && !element.condition.iter().any(|literal| matches!(literal.test, Test::Member(_, Collection::Parts(_))))
}
