//! Proofs, rebuilt on demand.
//!
//! A fact that first appeared in some round follows from facts of earlier rounds. So a stratum is derived again,
//! noting where each round ended, and each fact is proved from the rows before its own round: no proof is circular.

use std::collections::hash_map::Entry;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::clause::{Clause, Expr, Literal, Test};
use super::join::{self, Growing, Stop};
use super::plan::plan;
use super::{Engine, RelationId};
use crate::term::{Comparison, Diagnostic, Relation, Result, Span, Value};

/// A proof stops unfolding once it has this many claims.
const MAX_CLAIMS: usize = 200;
/// A pattern is explained for this many of the facts that match it.
const MAX_PROOFS: usize = 10;

/// Why a fact holds, or does not: a tree of claims, each followed by those that it rests on.
#[derive(Clone, Debug, PartialEq)]
pub struct Proof {
    /// The fact itself comes first.
    pub claims: Vec<Claim>,
}

/// One line of a proof.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    /// How many claims it stands under.
    pub depth: usize,
    /// A fact, or a condition with the values of its variables filled in.
    pub text: String,
    /// Why it holds, or that it does not.
    pub reason: Reason,
}

/// What stands behind a claim.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// It is written here.
    Fact(Span),
    /// The host gave it.
    Given,
    /// This rule derives it from the claims beneath.
    Rule(Span),
    /// This query of a model computed it.
    Query(Span),
    /// It is a negation, comparison or aggregate, which was checked.
    Checked,
    /// It was proved earlier in the same proof.
    Above,
    /// The proof is too long to go on.
    Omitted,
    /// It does not hold. The text says more, or is empty.
    Missing(String),
    /// It is the head of this rule, which gets as far as the claims beneath.
    Tried(Span),
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Claim { depth, text, reason } in &self.claims {
            write!(f, "{:indent$}{text}", "", indent = 2 * depth)?;
            match reason {
                Reason::Fact(span) => writeln!(f, "  % fact at {span}"),
                Reason::Given => writeln!(f, "  % given"),
                Reason::Rule(span) => writeln!(f, "  % by the rule at {span}"),
                Reason::Query(span) => writeln!(f, "  % by the query at {span}"),
                Reason::Checked => writeln!(f),
                Reason::Above => writeln!(f, "  % as above"),
                Reason::Omitted => writeln!(f, "  % and so on"),
                Reason::Missing(detail) if detail.is_empty() => writeln!(f, "  % does not hold"),
                Reason::Missing(detail) => writeln!(f, "  % does not hold: {detail}"),
                Reason::Tried(span) => writeln!(f, "  % the rule at {span}"),
            }?;
        }
        Ok(())
    }
}

enum Premise {
    Fact(RelationId, Vec<Value>),
    Condition(String),
}

/// A stratum, and the lengths of its members before each round.
struct History {
    members: Vec<Growing>,
    rounds: Vec<Vec<usize>>,
}

impl Engine<'_> {
    /// Proves the first few facts that match a pattern, such as `path(a, _)`. There are none if nothing matches.
    pub fn why(&mut self, pattern: &str) -> Result<Vec<Proof>> {
        let (mut facts, mut histories) = (vec![], FxHashMap::default());
        for (id, clause) in self.read_patterns(pattern)? {
            let found = Relation::new(clause.head.len());
            let found = self.solve(clause, found)?;
            facts.extend(
                found.sorted(self.terms).into_iter().take(MAX_PROOFS).map(|row| Premise::Fact(id, row.to_vec())),
            );
        }
        facts.into_iter().take(MAX_PROOFS).map(|fact| self.prove(fact, &mut histories)).collect()
    }

    /// For each alternative of a pattern: its relation, and a clause that finds its rows.
    pub(super) fn read_patterns(&mut self, pattern: &str) -> Result<Vec<(RelationId, Clause)>> {
        let read = |clause: Clause| match clause.body.iter().find(|literal| literal.written).cloned() {
            Some(Literal { test: Test::Atom(id, head), negated: false, .. }) => Ok((id, Clause { head, ..clause })),
            _ => {
                let problem = Diagnostic::new("syntax", "only a fact can be explained").at(&clause.span);
                Err(problem.hint("name a relation, as in `path(a, _)`").into())
            }
        };
        self.read_query(pattern)?.into_iter().map(read).collect()
    }

    fn prove(&mut self, goal: Premise, histories: &mut FxHashMap<usize, History>) -> Result<Proof> {
        let (mut claims, mut waiting, mut proved) = (vec![], vec![(0, goal)], FxHashSet::default());
        while let Some((depth, premise)) = waiting.pop() {
            let (text, reason) = match premise {
                Premise::Condition(text) => (text, Reason::Checked),
                Premise::Fact(id, row) => {
                    let reason = match self.without_rules(id, &row) {
                        Some(reason) => reason,
                        None if claims.len() >= MAX_CLAIMS => Reason::Omitted,
                        None if !proved.insert((id, row.clone())) => Reason::Above,
                        None => {
                            let (rule, premises) = self.derivation(id, &row, histories)?;
                            waiting.extend(premises.into_iter().rev().map(|premise| (depth + 1, premise)));
                            Reason::Rule(rule)
                        }
                    };
                    (self.rules.show(id, &row, self.terms), reason)
                }
            };
            claims.push(Claim { depth, text, reason });
        }
        Ok(Proof { claims })
    }

    fn without_rules(&self, id: RelationId, row: &[Value]) -> Option<Reason> {
        let definition = &self.rules.definitions[id.index()];
        if let Some(computed) = &self.rules.strata[definition.stratum].computed {
            return Some(Reason::Query(computed.span.clone()));
        }
        if let Some(at) = definition.written.rows().position(|written| written == row) {
            return Some(Reason::Fact(definition.written.spans[at].clone()));
        }
        self.database.given[id.index()].as_ref()?.position(row).map(|_| Reason::Given)
    }

    /// The first rule that derives a fact from earlier ones, and what it rests on.
    fn derivation(
        &mut self,
        id: RelationId,
        row: &[Value],
        histories: &mut FxHashMap<usize, History>,
    ) -> Result<(Span, Vec<Premise>)> {
        let at = self.rules.definitions[id.index()].stratum;
        let stratum = &self.rules.strata[at];
        let rules = self.runnable(stratum)?;
        let History { members, rounds } = match histories.entry(at) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => {
                let mut rounds = vec![];
                let note =
                    |members: &[Growing]| rounds.push(members.iter().map(|member| member.relation.len()).collect());
                let members = self.fixpoint(stratum, &rules, note)?.into_vec();
                vacant.insert(History { members, rounds })
            }
        };
        let target = stratum.members.iter().position(|member| *member == id).expect("a relation is in its stratum");
        let position = members[target].relation.position(row).expect("the fact holds");
        let before = &rounds[rounds.partition_point(|lengths| lengths[target] <= position) - 1];
        members.iter_mut().zip(before).for_each(|(member, length)| member.new = 0..*length);

        for rule in rules.iter().filter(|rule| rule.target == target) {
            let (slots, span) = (rule.clause.bound_slots(), &rule.clause.span);
            let mut search = rule.clause.clone();
            let head = std::mem::replace(&mut search.head, slots.iter().map(|slot| Expr::Variable(*slot)).collect());
            search.body.extend(head.into_iter().zip(row).map(|(term, value)| Literal {
                test: Test::Compare(Comparison::Equal, term, Expr::Constant(*value)),
                negated: false,
                written: false,
                span: span.clone(),
            }));
            let plan = plan(&search, &stratum.members, None)?;
            members.push(Growing::new(Relation::new(slots.len())));
            let target = stratum.members.len();
            // With room for no fact, the join stops at the first.
            let outcome = join::run(0, &plan, &self.database.known, members, target, self.terms, self.budget);
            let found = members.pop().expect("it was just pushed").relation;
            if outcome == Err(Stop::Facts) {
                let values = slots.into_iter().zip(found.row(0).iter().copied()).collect();
                return Ok((span.clone(), self.premises(&rule.clause, &values)));
            }
        }
        let fact = self.rules.show(id, row, self.terms);
        Err(Diagnostic::new("limit", format!("finding a proof of `{fact}` takes too many steps")).into())
    }

    fn premises(&mut self, clause: &Clause, values: &FxHashMap<usize, Value>) -> Vec<Premise> {
        let premise = |literal: &Literal| match &literal.test {
            Test::Atom(id, arguments) if !literal.negated => {
                Premise::Fact(*id, arguments.iter().map(|argument| self.instance(argument, values)).collect())
            }
            _ => Premise::Condition(self.filled_in(&literal.span, clause, values)),
        };
        clause.body.iter().filter(|literal| literal.written).map(premise).collect()
    }

    pub(super) fn instance(&mut self, pattern: &Expr, values: &FxHashMap<usize, Value>) -> Value {
        match pattern {
            Expr::Constant(value) => *value,
            Expr::Variable(slot) => values[slot],
            Expr::Compound(name, parts) => {
                let parts = Vec::from_iter(parts.iter().map(|part| self.instance(part, values)));
                self.terms.compound(*name, &parts)
            }
            Expr::Set(_) | Expr::Call(..) => unreachable!("an atom holds only patterns"),
        }
    }

    /// The text of a condition on one line, with values in place of its variables.
    pub(super) fn filled_in(&self, condition: &Span, clause: &Clause, values: &FxHashMap<usize, Value>) -> String {
        let inside = clause.mentions.iter().filter(|(_, span)| condition.range.contains(&span.range.start));
        let mut holes =
            Vec::from_iter(inside.filter_map(|(slot, span)| Some((span.range.clone(), *values.get(slot)?))));
        holes.sort_by_key(|(range, _)| range.start);
        holes.dedup();
        let (mut text, start) = (condition.text().to_string(), condition.range.start);
        for (range, value) in holes.into_iter().rev() {
            text.replace_range(range.start - start..range.end - start, &self.terms.show(value).to_string());
        }
        Vec::from_iter(text.lines().map(str::trim)).join(" ").replace(char::is_control, " ")
    }
}
