//! Runs one plan, as nested loops over its steps.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::clause::{self, Collection, Expr};
use super::plan::{Gather, Pattern, Plan, Quantifier, Rows, Scan, Step};
use super::tree::Fold;
use crate::term::{Budget, Builtin, Index, Relation, Terms, Value, View};

/// Up to this many rows, reading them all is quicker than building an index.
const FEW_ROWS: usize = 8;
/// An aggregate's result is kept for reuse if it took more steps than this.
const WORTH_KEEPING: usize = 128;

/// What things cost in steps, where trying a row costs one. Whatever is kept costs at least one for every four bytes,
/// so that the limit on steps also bounds memory.
mod cost {
    pub const JOIN: usize = 30;
    pub const LOOKUP: usize = 3;
    pub const OPERATION: usize = 2;
    /// A row or a term, and each of its values.
    pub const fn of_keeping(values: usize) -> usize {
        16 + 3 * values
    }
}

type Row = SmallVec<Value, 6>;

/// A relation that is being derived. Its rows are old, then new, then those of the round under way, which no scan
/// sees until the next.
#[derive(Debug)]
pub struct Growing {
    pub relation: Relation,
    pub new: Range<usize>,
}

impl Growing {
    pub fn new(relation: Relation) -> Growing {
        Growing { relation, new: 0..0 }
    }
}

/// The limit that a join ran into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Facts,
    Steps,
    Rounds,
    TermSize,
}

type Flow<T = ()> = Result<T, Stop>;

/// Adds to `growing[target]` what the plan derives. It stops once it has added more than `facts`.
pub fn run(
    facts: usize,
    plan: &Plan,
    done: &[Option<Arc<Relation>>],
    growing: &mut [Growing],
    target: usize,
    terms: &mut Terms,
    budget: &Budget,
) -> Flow {
    let indexes: SmallVec<_, 8> = (plan.indexes.iter())
        .map(|(rows, columns)| (relation(*rows, done, growing), columns))
        .map(|(relation, columns)| (relation.len() > FEW_ROWS).then(|| relation.index(columns)))
        .collect();
    let mut join = Join {
        done,
        growing,
        target,
        terms,
        indexes: &indexes,
        facts_left: facts,
        steps_left: budget.steps.left().saturating_sub(cost::JOIN),
        slots: std::iter::repeat_n(Value::FALSE, plan.slots).collect(),
        collected: vec![],
        seen: None,
        results: FxHashMap::default(),
        overgrown: false,
    };
    let flow = join.run(&plan.steps);
    budget.facts.take(facts - join.facts_left);
    budget.steps.take(budget.steps.left() - join.steps_left);
    match (join.overgrown, join.steps_left) {
        (true, _) => Err(Stop::TermSize),
        (false, 0) => Err(Stop::Steps),
        _ => flow,
    }
}

#[inline]
fn relation<'a>(rows: Rows, done: &'a [Option<Arc<Relation>>], growing: &'a [Growing]) -> &'a Relation {
    match rows {
        Rows::Done(id) => done[id.index()].as_ref().expect("a rule runs after what it reads"),
        Rows::Old(member) | Rows::New(member) | Rows::OldAndNew(member) => &growing[member].relation,
    }
}

struct Join<'a> {
    done: &'a [Option<Arc<Relation>>],
    growing: &'a mut [Growing],
    target: usize,
    terms: &'a mut Terms,
    indexes: &'a [Option<Arc<Index>>],
    facts_left: usize,
    steps_left: usize,
    slots: SmallVec<Value, 16>,
    /// The first term of each tuple of the aggregates under way, innermost last.
    collected: Vec<Value>,
    /// The tuples of the innermost aggregate, if they might repeat.
    seen: Option<Relation>,
    /// Results of aggregates, by their slot and the values of the variables that they share.
    results: FxHashMap<(usize, Row), Option<Value>>,
    /// Whether a term was too large to make.
    overgrown: bool,
}

impl Join<'_> {
    #[inline]
    fn run(&mut self, steps: &[Step]) -> Flow {
        match steps {
            [Step::Derive(head)] => self.derive(head),
            [Step::Scan(scan), rest @ ..] => self.scan(scan, rest),
            _ => self.compute(steps),
        }
    }

    #[inline(never)]
    fn compute(&mut self, steps: &[Step]) -> Flow {
        let (step, rest) = steps.split_first().expect("the last step goes no further");
        self.pay(cost::OPERATION);
        let holds = match step {
            Step::Match(pattern, value) => self.eval(value).is_some_and(|value| self.matches(pattern, value)),
            Step::Compare(comparison, left, right, truth) => {
                let sides = self.eval(left).zip(self.eval(right));
                sides.is_some_and(|(left, right)| comparison.holds(self.terms.compare(left, right)) == *truth)
            }
            Step::Gather(gather) => self.gather(gather)?.is_some_and(|result| self.matches(&gather.pattern, result)),
            Step::Member(pattern, collection, quantifier) => {
                return self.member(pattern, collection, *quantifier, rest);
            }
            Step::Collect(tuple) => {
                self.collect(tuple);
                false
            }
            Step::Scan(_) | Step::Derive(_) => true,
        };
        if holds { self.run(rest) } else { Ok(()) }
    }

    #[inline]
    fn derive(&mut self, head: &[Expr]) -> Flow {
        let mut row = Row::new();
        self.pay(cost::LOOKUP + head.len() / 2);
        if self.eval_into(head, &mut row) && self.growing[self.target].relation.insert(&row) {
            self.pay(cost::of_keeping(head.len()));
            self.facts_left = self.facts_left.checked_sub(1).ok_or(Stop::Facts)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn scan(&mut self, scan: &Scan, rest: &[Step]) -> Flow {
        let mut key = Row::new();
        self.pay(cost::LOOKUP);
        if !self.eval_into(&scan.key, &mut key) {
            return Ok(());
        }
        let (indexes, whole) = (self.indexes, relation(scan.rows, self.done, self.growing));
        let visible = match scan.rows {
            Rows::Done(_) => 0..whole.len(),
            Rows::Old(member) => 0..self.growing[member].new.start,
            Rows::New(member) => self.growing[member].new.clone(),
            Rows::OldAndNew(member) => 0..self.growing[member].new.end,
        };
        if key.len() == whole.arity() {
            let found = whole.position(&key).filter(|at| visible.contains(at));
            self.each(found.into_iter(), scan.quantifier, rest, |_, _| true)
        } else if let Some(index) = scan.index.and_then(|at| indexes[at].as_ref()) {
            let found = index.find(whole, &key);
            self.each(found, scan.quantifier, rest, |join, at| at < visible.end && join.row_matches(scan, at))
        } else {
            self.each(visible, scan.quantifier, rest, |join, at| {
                let row = relation(scan.rows, join.done, join.growing).row(at);
                scan.columns.iter().zip(&key).all(|(column, value)| row[*column] == *value)
                    && join.row_matches(scan, at)
            })
        }
    }

    #[inline]
    fn row_matches(&mut self, scan: &Scan, at: usize) -> bool {
        scan.patterns.iter().all(|(column, pattern)| {
            let value = relation(scan.rows, self.done, self.growing).row(at)[*column];
            self.matches(pattern, value)
        })
    }

    /// Tries each candidate, and goes on to `rest` as the quantifier says.
    #[inline]
    fn each<T>(
        &mut self,
        candidates: impl Iterator<Item = T>,
        quantifier: Quantifier,
        rest: &[Step],
        matches: impl Fn(&mut Self, T) -> bool,
    ) -> Flow {
        for candidate in candidates {
            self.steps_left = self.steps_left.checked_sub(1).ok_or(Stop::Steps)?;
            if matches(self, candidate) {
                match quantifier {
                    Quantifier::Each => self.run(rest)?,
                    Quantifier::Any => return self.run(rest),
                    Quantifier::None => return Ok(()),
                }
            }
        }
        if quantifier == Quantifier::None { self.run(rest) } else { Ok(()) }
    }

    fn member(&mut self, pattern: &Pattern, collection: &Collection, quantifier: Quantifier, rest: &[Step]) -> Flow {
        match collection {
            Collection::Parts(whole) => {
                let Some(whole) = self.eval(whole) else { return Ok(()) };
                let Some(count) = self.parts(whole).map(<[Value]>::len) else { return Ok(()) };
                self.each(0..count, quantifier, rest, |join, at| {
                    join.parts(whole).map(|parts| parts[at]).is_some_and(|part| join.matches(pattern, part))
                })
            }
            Collection::Range(low, high) => {
                let mut number = |end| self.eval(end).and_then(Value::as_operand);
                let Some((mut low, mut high)) = number(low).zip(number(high)) else { return Ok(()) };
                if let Pattern::Equal(wanted) = pattern {
                    let wanted = number(wanted).unwrap_or(f64::INFINITY);
                    (low, high) = (low.max(wanted), high.min(wanted));
                }
                self.each(low.ceil() as i64..=high.floor() as i64, quantifier, rest, |join, number| {
                    Value::number(number as f64).is_some_and(|number| join.matches(pattern, number))
                })
            }
        }
    }

    fn parts(&self, whole: Value) -> Option<&[Value]> {
        match self.terms.view(whole) {
            View::Set(parts) | View::Compound(_, parts) => Some(parts),
            _ => None,
        }
    }

    fn gather(&mut self, gather: &Gather) -> Flow<Option<Value>> {
        let key = (gather.result, gather.shared.iter().map(|slot| self.slots[*slot]).collect());
        if let Some(result) = self.results.get(&key) {
            return Ok(*result);
        }
        let (start, steps_before) = (self.collected.len(), self.steps_left);
        let outer = std::mem::replace(&mut self.seen, gather.width.map(Relation::new));
        gather.elements.iter().try_for_each(|steps| self.run(steps))?;
        self.seen = outer;
        let result = fold(gather.fold, &mut self.collected[start..], self.terms);
        self.collected.truncate(start);
        let result = if gather.fold == Fold::Set { result.and_then(|set| self.made(set)) } else { result };
        if steps_before - self.steps_left > WORTH_KEEPING {
            self.pay(cost::of_keeping(key.1.len() + 4));
            self.results.insert(key, result);
        }
        Ok(result)
    }

    fn collect(&mut self, tuple: &[Expr]) {
        let mut row = Row::new();
        let is_new = |seen: &mut Relation, row: &mut Row| {
            // No term is the bare head of a tuple, so padding with it keeps tuples of different lengths apart.
            row.resize(seen.arity(), Value::TUPLE);
            seen.insert(row)
        };
        if self.eval_into(tuple, &mut row) && self.seen.as_mut().is_none_or(|seen| is_new(seen, &mut row)) {
            self.collected.push(row[0]);
            self.pay(if self.seen.is_some() { cost::of_keeping(row.len()) } else { cost::OPERATION });
        }
    }

    #[inline]
    fn matches(&mut self, pattern: &Pattern, value: Value) -> bool {
        match pattern {
            Pattern::Any => true,
            Pattern::Bind(slot) => {
                self.slots[*slot] = value;
                true
            }
            Pattern::Equal(wanted) => self.eval(wanted) == Some(value),
            Pattern::Compound(name, patterns) => self.parts_match(*name, patterns, value),
        }
    }

    fn parts_match(&mut self, name: Value, patterns: &[Pattern], value: Value) -> bool {
        let parts = match self.terms.view(value) {
            View::Compound(found, parts) if found == name && parts.len() == patterns.len() => Row::from(parts),
            _ => return false,
        };
        patterns.iter().zip(parts).all(|(pattern, part)| self.matches(pattern, part))
    }

    /// `None` where a function is not defined, which drops this instance of the rule.
    #[inline]
    fn eval(&mut self, expr: &Expr) -> Option<Value> {
        match expr {
            Expr::Variable(slot) => Some(self.slots[*slot]),
            Expr::Constant(value) => Some(*value),
            Expr::Compound(_, parts) | Expr::Set(parts) | Expr::Call(_, parts) => self.build(expr, parts),
        }
    }

    #[inline]
    fn eval_into(&mut self, exprs: &[Expr], row: &mut Row) -> bool {
        exprs.iter().all(|expr| self.eval(expr).map(|value| row.push(value)).is_some())
    }

    fn build(&mut self, expr: &Expr, parts: &[Expr]) -> Option<Value> {
        let mut values = Row::new();
        self.pay(cost::OPERATION);
        (self.steps_left > 0 && self.eval_into(parts, &mut values)).then_some(())?;
        let made = match expr {
            Expr::Compound(name, _) => self.terms.compound(*name, &values),
            Expr::Call(function @ Builtin::Symbolic(..), _) => {
                self.pay(values.iter().map(|value| length(*value, self.terms) / 4).sum());
                clause::call(*function, &values, self.terms)?
            }
            Expr::Call(function, _) => return clause::call(*function, &values, self.terms),
            _ => self.terms.set(values.to_vec()),
        };
        self.made(made)
    }

    /// The next row to be tried finds out if this was too much.
    #[inline]
    fn pay(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    /// Pays for a term, and refuses one that is too large.
    fn made(&mut self, value: Value) -> Option<Value> {
        self.pay(match self.terms.view(value) {
            View::Text(text) => cost::of_keeping(text.len() / 4),
            View::Compound(_, parts) | View::Set(parts) => cost::of_keeping(parts.len()),
            View::Number(_) | View::Symbol(_) => 0,
        });
        if !self.terms.within_limits(value) {
            (self.overgrown, self.steps_left) = (true, 0);
        }
        (!self.overgrown).then_some(value)
    }
}

/// How many bytes or parts a function may have to go through.
fn length(value: Value, terms: &Terms) -> usize {
    match terms.view(value) {
        View::Text(text) => text.len(),
        View::Compound(_, parts) | View::Set(parts) => parts.len(),
        View::Number(_) | View::Symbol(_) => 0,
    }
}

fn fold(fold: Fold, values: &mut [Value], terms: &mut Terms) -> Option<Value> {
    let by_content = |a: &Value, b: &Value| terms.compare(*a, *b);
    match fold {
        Fold::Count => Some(Value::count(values.len())),
        Fold::Min => values.iter().copied().min_by(by_content).or(Value::number(f64::INFINITY)),
        Fold::Max => values.iter().copied().max_by(by_content).or(Value::number(f64::NEG_INFINITY)),
        Fold::Set => Some(terms.set(values.to_vec())),
        Fold::Sum => {
            // Rounding must not depend on the order in which facts were derived.
            if values.iter().any(|value| value.as_number().is_some_and(|number| number.fract() != 0.0)) {
                values.sort_unstable_by(by_content);
            }
            Value::number(values.iter().filter_map(|value| value.as_operand()).sum())
        }
    }
}
