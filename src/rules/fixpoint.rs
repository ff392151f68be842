//! Semi-naive evaluation of one stratum: each round joins only what the round before added.

use smallvec::SmallVec;

use super::Engine;
use super::join::{self, Growing, Stop};
use super::plan::Plan;
use super::strata::{Rule, Stratum};
use crate::term::{Diagnostic, Error, Limits, MAX_TERM_DEPTH, MAX_TERM_SIZE, Relation, Result, Span};

impl Engine<'_> {
    /// The rules of a stratum that might derive something. What they read is made ready.
    pub(super) fn runnable<'r>(&mut self, stratum: &'r Stratum) -> Result<SmallVec<&'r Rule, 8>> {
        let mut rules = SmallVec::new();
        for rule in &stratum.rules {
            if self.prepare(rule)? {
                rules.push(rule);
            }
        }
        Ok(rules)
    }

    /// The members of the stratum, complete. `watch` sees them before each round.
    pub(super) fn fixpoint(
        &mut self,
        stratum: &Stratum,
        rules: &[&Rule],
        mut watch: impl FnMut(&[Growing]),
    ) -> Result<SmallVec<Growing, 1>> {
        let mut growing = SmallVec::<Growing, 1>::new();
        for id in &stratum.members {
            let facts = &self.rules.definitions[id.index()].facts;
            let starts_empty = facts.is_empty() && self.database.given[id.index()].is_none();
            growing.push(Growing::new(if starts_empty {
                Relation::new(facts.arity())
            } else {
                Relation::clone(&self.seed(*id))
            }));
        }
        for round in 0.. {
            watch(&growing);
            self.budget.steps.take(rules.len() + growing.len());
            let mut ran = false;
            for rule in rules {
                for (member, plan) in &rule.plans {
                    if member.map_or(round == 0, |member| !growing[member].new.is_empty()) {
                        if round > self.budget.limits.rounds {
                            return Err(stopped(Stop::Rounds, self.budget.limits, &rule.clause.span));
                        }
                        self.join(plan, &mut growing, rule.target, &rule.clause.span)?;
                        ran = true;
                    }
                }
            }
            if !ran && round > 0 {
                break;
            }
            growing.iter_mut().for_each(|member| member.new = member.new.end..member.relation.len());
        }
        Ok(growing)
    }

    /// Runs the plan of the rule at `span`.
    pub(super) fn join(&mut self, plan: &Plan, growing: &mut [Growing], target: usize, span: &Span) -> Result<()> {
        join::run(self.budget.facts.left(), plan, &self.database.known, growing, target, self.terms, self.budget)
            .map_err(|stop| stopped(stop, self.budget.limits, span))
    }
}

fn stopped(stop: Stop, Limits { facts, steps, rounds, .. }: Limits, rule: &Span) -> Error {
    let endless = "a recursion that makes new numbers or terms needs a bound, such as `N < 100`";
    let unlinked = "conditions that share no variable are tried in every combination";
    let (title, hint) = match stop {
        Stop::Facts => (format!("the limit of {facts} facts is reached in this rule"), unlinked),
        Stop::Steps => (format!("the limit of {steps} steps is reached in this rule"), unlinked),
        Stop::Rounds => (format!("this rule is still deriving facts at the limit of {rounds} rounds"), endless),
        Stop::TermSize => (
            format!("this rule makes a term more than {MAX_TERM_DEPTH} deep, or of more than {MAX_TERM_SIZE} parts"),
            endless,
        ),
    };
    Diagnostic::new("limit", title).at(rule).hint(hint).into()
}
