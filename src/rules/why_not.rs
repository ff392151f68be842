//! Why a fact does not hold: how far each rule that could give it gets, and what stops it.

use ordered_float::OrderedFloat;
use rustc_hash::FxHashMap;

use super::clause::{Clause, Expr, Literal, Slot, Test};
use super::join::{self, Growing, Stop};
use super::plan::plan;
use super::{Claim, Engine, Proof, Reason, RelationId};
use crate::term::{Budget, Comparison, Limits, Relation, Result, Terms, Value, View};

/// No further goal is opened once there are this many claims.
const MAX_CLAIMS: usize = 60;
/// How many goals may stand inside one another.
const MAX_GOALS_DEEP: usize = 6;
/// How many of a goal's rules are tried, and how many are shown for the first goal and for those below it.
const MAX_RULES: [usize; 3] = [200, 10, 3];
/// The most work for one stretch of one rule's conditions.
const EFFORT: Limits = Limits { facts: 10_000, steps: 1_000_000, ..Limits::TURN };

type Values = FxHashMap<Slot, Value>;

/// The facts that were looked for. A variable stands for anything.
#[derive(Clone)]
struct Goal(RelationId, Vec<Expr>);

/// How far a rule got.
struct Attempt {
    /// With the goal among its conditions, and those in the order tried.
    clause: Clause,
    /// How many of them hold together.
    passed: usize,
    /// One way in which they do. `None` if the next was too much work.
    values: Option<Values>,
}

impl Attempt {
    fn progress(&self) -> usize {
        self.clause.body[..self.passed].iter().filter(|literal| literal.written).count()
    }
}

impl Engine<'_> {
    /// Says why no fact matches a pattern. There is one account for each alternative of a pool that has no match.
    pub fn why_not(&mut self, pattern: &str) -> Result<Vec<Proof>> {
        let mut proofs = vec![];
        for (id, clause) in self.read_patterns(pattern)? {
            if self.solve(clause.clone(), Relation::new(clause.head.len()))?.is_empty() {
                // Parts such as `X + 1` are computed by conditions of their own.
                let computed = Vec::from_iter(clause.body.iter().filter(|literal| !literal.written).cloned());
                let values = self.attempt(Clause { body: computed, ..clause.clone() })?.values.unwrap_or_default();
                let (goal, mut claims) = (self.goal(id, &clause.head, &values), vec![]);
                self.missing(&goal, 0, &mut vec![], &mut claims)?;
                proofs.push(Proof { claims });
            }
        }
        Ok(proofs)
    }

    /// Adds the claim that a goal has no facts, and below it what is known of the cause.
    fn missing(&mut self, goal: &Goal, depth: usize, opened: &mut Vec<String>, claims: &mut Vec<Claim>) -> Result<()> {
        let (rules, text) = (self.rules, self.show_goal(goal));
        let stratum = &rules.strata[rules.definitions[goal.0.index()].stratum];
        let mut claim = |reason| claims.push(Claim { depth, text: text.clone(), reason });
        if opened.contains(&text) {
            claim(Reason::Missing("as above".into()));
            return Ok(());
        }
        opened.push(text.clone());

        let own = Vec::from_iter(stratum.rules.iter().filter(|rule| stratum.members[rule.target] == goal.0));
        let aimed = Vec::from_iter(own.iter().filter_map(|rule| aim(&rule.clause, goal, self.terms)));
        let attempts = aimed.into_iter().take(MAX_RULES[0]).map(|clause| self.attempt(clause));
        let mut attempts = attempts.collect::<Result<Vec<_>>>()?;
        attempts.sort_by_key(|attempt| std::cmp::Reverse(attempt.progress()));
        claim(Reason::Missing(match (&stratum.computed, own.len(), attempts.len()) {
            (Some(query), ..) => format!("the query at {} gives {}", query.span, self.sample(goal)?),
            (None, 0, _) => format!("there is {}", self.sample(goal)?),
            (None, _, 0) => format!("no rule has such a head, and there is {}", self.sample(goal)?),
            _ => String::new(),
        }));

        let shown = MAX_RULES[if depth == 0 { 1 } else { 2 }];
        for attempt in attempts.iter().take(shown) {
            // Below the first goal, only the rules that came closest are worth following.
            let is_promising = depth == 0 || attempt.progress() == attempts[0].progress();
            let goes_on = is_promising && depth < 2 * MAX_GOALS_DEEP && claims.len() < MAX_CLAIMS;
            if let Some(next) = self.account(attempt, depth + 1, claims)? {
                match goes_on {
                    true => self.missing(&next, depth + 2, opened, claims)?,
                    false => claims.push(Claim {
                        depth: depth + 2,
                        text: self.show_goal(&next),
                        reason: Reason::Missing(String::new()),
                    }),
                }
            }
        }
        if let Some(more @ 1..) = attempts.len().checked_sub(shown) {
            let text = format!("{more} more of its rules, which get no further");
            claims.push(Claim { depth: depth + 1, text, reason: Reason::Checked });
        }
        Ok(())
    }

    /// Adds a rule, the conditions that hold, and the one that does not, unless that is a goal to return.
    fn account(&mut self, attempt: &Attempt, depth: usize, claims: &mut Vec<Claim>) -> Result<Option<Goal>> {
        let Attempt { clause, passed, values } = attempt;
        let head = clause.span.text().split(":-").next().unwrap_or_default().trim_end();
        let head = clause.span.source.span(clause.span.range.start..clause.span.range.start + head.len());
        let mut claim = |depth, text, reason| claims.push(Claim { depth, text, reason });
        claim(depth, self.filled_in(&head, clause, &Values::default()), Reason::Tried(clause.span.clone()));
        let Some(values) = values else {
            claim(depth + 1, "this takes too much work to follow".into(), Reason::Checked);
            return Ok(None);
        };
        for literal in clause.body[..*passed].iter().filter(|literal| literal.written) {
            claim(depth + 1, self.filled_in(&literal.span, clause, values), Reason::Checked);
        }
        let Some(failed) = clause.body.get(*passed).filter(|failed| failed.span != clause.span) else {
            let gives = format!("it gives {}", self.filled_in(&head, clause, values));
            claim(depth + 1, gives, Reason::Missing("that is another value, or has none".into()));
            return Ok(None);
        };
        let detail = match &failed.test {
            Test::Atom(id, arguments) if !failed.negated => return Ok(Some(self.goal(*id, arguments, values))),
            Test::Atom(id, arguments) => {
                let blocking = self.goal(*id, arguments, values);
                self.matching(&blocking, 1)?.first().map(|fact| format!("there is {fact}"))
            }
            // The text shows the values of variables, but not those of aggregates.
            Test::Compare(_, left, right) => [left, right].into_iter().find_map(|side| match side {
                Expr::Variable(slot) if clause.mention(*slot).is_none() => {
                    Some(format!("the aggregate or range is {}", self.terms.show(*values.get(slot)?)))
                }
                _ => None,
            }),
            _ => None,
        };
        claim(depth + 1, self.filled_in(&failed.span, clause, values), Reason::Missing(detail.unwrap_or_default()));
        Ok(None)
    }

    /// Takes the conditions one by one, as near to their written order as is safe, until they no longer hold together.
    fn attempt(&mut self, clause: Clause) -> Result<Attempt> {
        // The ways in which the conditions so far hold: which variables have values, and a row for each way.
        let (mut waiting, mut bound, mut ways) = (clause.body.clone(), vec![], Relation::from_rows(0, [[]]));
        waiting.sort_by_key(|literal| literal.written);
        let mut clause = Clause { head: vec![], body: vec![], ..clause };
        loop {
            let passed = clause.body.len();
            let next = (0..waiting.len()).find_map(|at| {
                let mut longer = clause.clone();
                longer.body.push(waiting[at].clone());
                let slots = longer.bound_slots();
                longer.head = slots.iter().map(|slot| Expr::Variable(*slot)).collect();
                Some((at, plan(&longer, &[], None).ok()?, slots, longer))
            });
            let Some((at, plan, slots, longer)) = next else {
                return Ok(Attempt { clause, passed, values: Some(self.nearest_miss(&bound, &ways, None)) });
            };
            waiting.remove(at);
            clause = longer;
            clause.reads().into_iter().try_for_each(|(id, ..)| self.get(id).map(drop))?;
            let (mut found, budget) = ([Growing::new(Relation::new(slots.len()))], Budget::new(EFFORT, 0));
            let outcome = join::run(EFFORT.facts, &plan, &self.database.known, &mut found, 0, self.terms, &budget);
            let [Growing { relation, .. }] = found;
            if relation.is_empty() {
                let values =
                    (outcome != Err(Stop::Steps)).then(|| self.nearest_miss(&bound, &ways, clause.body.last()));
                return Ok(Attempt { clause, passed, values });
            }
            (bound, ways) = (slots, relation);
        }
    }

    /// The first of some ways; but if a comparison of two numbers failed, the one in which they are closest.
    fn nearest_miss(&self, bound: &[Slot], ways: &Relation, failed: Option<&Literal>) -> Values {
        let gap = |row: &[Value]| {
            let Test::Compare(_, left, right) = &failed?.test else { return None };
            let [left, right] = [left, right].map(|side| match side {
                Expr::Variable(slot) => row[bound.iter().position(|other| other == slot)?].as_number(),
                _ => side.as_constant()?.as_number(),
            });
            Some((left? - right?).abs())
        };
        let best =
            ways.sorted(self.terms).into_iter().min_by_key(|row| OrderedFloat(gap(row).unwrap_or(f64::INFINITY)));
        bound.iter().copied().zip(best.unwrap_or_default().iter().copied()).collect()
    }

    fn goal(&mut self, id: RelationId, arguments: &[Expr], values: &Values) -> Goal {
        Goal(id, arguments.iter().map(|argument| fill(argument, values, self.terms)).collect())
    }

    /// A few of the facts that a relation does have: those that agree with the goal in most columns.
    fn sample(&mut self, Goal(id, wanted): &Goal) -> Result<String> {
        const SHOWN: usize = 3;
        let relation = self.get(*id)?.clone();
        let misses = |row: &[Value]| {
            wanted.iter().zip(row).filter(|(pattern, value)| !matches(pattern, **value, self.terms)).count()
        };
        let mut rows = Vec::from_iter(relation.rows().take(EFFORT.steps).map(|row| (misses(row), row)));
        rows.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| self.terms.compare_rows(a.1, b.1)));
        let facts = Vec::from_iter(rows.iter().take(SHOWN).map(|(_, row)| self.rules.show(*id, row, self.terms)));
        Ok(match relation.len().checked_sub(SHOWN) {
            _ if facts.is_empty() => "no row at all".to_string(),
            Some(more @ 1..) => format!("only {} and {more} more", facts.join(", ")),
            _ => format!("only {}", facts.join(", ")),
        })
    }

    fn matching(&mut self, Goal(id, wanted): &Goal, most: usize) -> Result<Vec<String>> {
        let relation = self.get(*id)?.clone();
        let fits =
            |row: &&[Value]| wanted.iter().zip(*row).all(|(pattern, value)| matches(pattern, *value, self.terms));
        let rows = relation.sorted(self.terms).into_iter().filter(fits).take(most);
        Ok(rows.map(|row| self.rules.show(*id, row, self.terms)).collect())
    }

    fn show_goal(&mut self, Goal(id, arguments): &Goal) -> String {
        let blank = self.terms.symbol("_");
        let blanks = Values::from_iter([(ANYTHING, blank)]);
        let row = Vec::from_iter(arguments.iter().map(|argument| self.instance(argument, &blanks)));
        self.rules.show(*id, &row, self.terms)
    }
}

/// The one variable of goals.
const ANYTHING: Slot = 0;

/// A pattern with the values that are known.
fn fill(pattern: &Expr, values: &Values, terms: &mut Terms) -> Expr {
    match pattern {
        Expr::Variable(slot) => values.get(slot).map_or(Expr::Variable(ANYTHING), |value| Expr::Constant(*value)),
        Expr::Compound(name, parts) => {
            let parts = Vec::from_iter(parts.iter().map(|part| fill(part, values, terms)));
            match parts.iter().map(Expr::as_constant).collect::<Option<Vec<_>>>() {
                Some(known) => Expr::Constant(terms.compound(*name, &known)),
                None => Expr::Compound(*name, parts),
            }
        }
        other => other.clone(),
    }
}

/// The name and parts of a term, however it is written.
fn opened(term: &Expr, terms: &Terms) -> Option<(Value, Vec<Expr>)> {
    match term {
        Expr::Compound(name, parts) => Some((*name, parts.clone())),
        Expr::Constant(value) if let View::Compound(name, parts) = terms.view(*value) => {
            Some((name, parts.iter().map(|part| Expr::Constant(*part)).collect()))
        }
        _ => None,
    }
}

fn matches(pattern: &Expr, value: Value, terms: &Terms) -> bool {
    pair_up(&Expr::Constant(value), pattern, terms, &mut vec![])
}

/// Gathers the open parts of a term, each with what a pattern asks of it. False if the two can never agree.
fn pair_up(term: &Expr, wanted: &Expr, terms: &Terms, pairs: &mut Vec<(Expr, Expr)>) -> bool {
    match (term, wanted) {
        (_, Expr::Variable(_)) => true,
        (Expr::Constant(a), Expr::Constant(b)) => a == b,
        (Expr::Constant(_) | Expr::Compound(..), _) => match opened(term, terms).zip(opened(wanted, terms)) {
            Some(((name, parts), (other, others))) if name == other && parts.len() == others.len() => {
                parts.iter().zip(&others).all(|(part, wanted)| pair_up(part, wanted, terms, pairs))
            }
            _ => false,
        },
        _ => {
            pairs.push((term.clone(), wanted.clone()));
            true
        }
    }
}

/// The rule with conditions that make its head meet the goal, if it can. They have the whole rule's span.
fn aim(rule: &Clause, Goal(_, wanted): &Goal, terms: &Terms) -> Option<Clause> {
    fn own_blanks(pattern: &mut Expr, slots: &mut usize) {
        match pattern {
            Expr::Variable(slot) => *slot = std::mem::replace(slots, *slots + 1),
            Expr::Compound(_, parts) => parts.iter_mut().for_each(|part| own_blanks(part, slots)),
            _ => {}
        }
    }
    let (mut clause, mut pairs) = (rule.clone(), vec![]);
    rule.head.iter().zip(wanted).all(|(term, wanted)| pair_up(term, wanted, terms, &mut pairs)).then_some(())?;
    for (term, mut wanted) in pairs {
        own_blanks(&mut wanted, &mut clause.slots);
        let test = Test::Compare(Comparison::Equal, term, wanted);
        clause.body.push(Literal { test, negated: false, written: false, span: rule.span.clone() });
    }
    Some(clause)
}
