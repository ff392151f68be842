//! Text from the host, read against a compiled program: questions, and more facts.

use std::sync::Arc;

use super::clause::{Clause, Expr};
use super::compile::{lower_all, without_repeats};
use super::facts::Facts;
use super::join::Growing;
use super::lower::lower;
use super::parse::{self, RuleFiles, with_stack};
use super::plan::plan;
use super::strata::Rule;
use super::tree::Node;
use super::{Engine, RelationId};
use crate::term::{Diagnostic, Error, Relation, Result, Source, Value};

/// The ways in which a query holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// The query's variables, in written order.
    pub columns: Vec<String>,
    /// Their values, in order of content. A query without variables has one empty row if it holds.
    pub rows: Vec<Vec<Value>>,
}

impl Engine<'_> {
    /// Answers a query, which is written as the body of a rule: `committed(Who, X), X != a`.
    pub fn query(&mut self, text: &str) -> Result<Answer> {
        let (mut columns, mut found) = (None, None);
        for mut clause in self.read_query(text)? {
            let slots = clause.bound_slots().into_iter().filter(|slot| !clause.is_wildcard(*slot));
            let named = slots.filter_map(|slot| Some((clause.mention(slot)?.text().to_string(), Expr::Variable(slot))));
            let names: Vec<_>;
            (names, clause.head) = named.unzip();
            if *columns.get_or_insert_with(|| names.clone()) != names {
                let problem = Diagnostic::new("syntax", "the alternatives of this query have different variables");
                return Err(problem.at(&clause.span).into());
            }
            found = Some(self.solve(clause, found.unwrap_or_else(|| Relation::new(names.len())))?);
        }
        let rows = found.unwrap_or_default().sorted(self.terms).into_iter().map(<[Value]>::to_vec).collect();
        Ok(Answer { columns: columns.unwrap_or_default(), rows })
    }

    /// Reads one value, as [`Terms::show`](crate::term::Terms::show) writes it.
    pub fn term(&mut self, text: &str) -> Result<Value> {
        let (source, mut problems) = (Source::new("term", text), vec![]);
        let value = with_stack(|| match &parse::query(&source, self.terms)?[..] {
            [Node { parts, span, .. }] if parts.len() == 1 && !parts[0].is_condition() => {
                let clause = lower(parts, &[], span, &self.rules.names, self.terms, &mut problems);
                Ok(clause.and_then(|clause| clause.head[0].as_constant()))
            }
            _ => Ok::<_, Diagnostic>(None),
        })?;
        Error::unless_empty(problems)?;
        let problem = || Diagnostic::new("syntax", "expected one value").at(&source.span(0..source.text.len()));
        Ok(value.ok_or_else(problem)?)
    }

    /// Adds facts to the rows given for relations of the program. If one is wrong, none is added.
    pub fn add_facts(&mut self, source: &Arc<Source>) -> Result<()> {
        let (rules, mut files) = (self.rules, RuleFiles::default());
        let includes = files.parse(source, self.terms);
        let RuleFiles { relations, mut clauses, constants, shown, mut problems, .. } = files;
        let others = (includes.iter().map(|include| &include.span))
            .chain(constants.iter().map(|(_, value)| &value.span))
            .chain(shown.iter().flatten().map(|(_, span)| span))
            .chain(clauses.iter().filter(|clause| clause.parts.len() > 1).map(|clause| &clause.span));
        problems.extend(others.map(|span| Diagnostic::new("syntax", "only facts can be given here").at(span)));
        clauses.retain(|clause| clause.parts.len() == 1);

        let mut facts = Vec::from_iter(rules.definitions.iter().map(|_| Facts::default()));
        for (signature, written) in relations {
            if let Some(id) =
                written.spans.first().and_then(|span| rules.names.resolve(&signature, span, &mut problems))
            {
                facts[id.index()] = written;
            }
        }
        let ranges = with_stack(|| lower_all(&clauses, &mut facts, &rules.names, self.terms, &mut problems));
        Error::unless_empty(without_repeats(problems))?;
        for (id, clause) in ranges {
            let (span, arity) = (clause.span.clone(), clause.head.len());
            self.solve(clause, Relation::new(arity))?.rows().for_each(|row| facts[id.index()].push(row, span.clone()));
        }

        let added = facts.iter().enumerate().filter(|(_, facts)| !facts.spans.is_empty());
        if let Some((_, facts)) =
            added.clone().find(|(at, _)| rules.strata[rules.definitions[*at].stratum].computed.is_some())
        {
            return Err(Diagnostic::new("wrong_type", "a query's rows cannot be given").at(&facts.spans[0]).into());
        }
        for (at, facts) in added {
            let (id, given) = (RelationId::new(at), self.database.given[at].clone());
            let rows = given.iter().flat_map(|given| given.rows()).chain(facts.rows());
            self.database.set(rules, id, Arc::new(Relation::from_rows(rules.signature(id).arity, rows)));
        }
        Ok(())
    }

    /// The clauses that a query stands for, with empty heads.
    pub(super) fn read_query(&mut self, text: &str) -> Result<Vec<Clause>> {
        with_stack(|| {
            let (nodes, mut problems) = (parse::query(&Source::new("query", text), self.terms)?, vec![]);
            let lower = |node: &Node| lower(&[], &node.parts, &node.span, &self.rules.names, self.terms, &mut problems);
            let clauses = Vec::from_iter(nodes.iter().filter_map(lower));
            problems.extend(clauses.iter().filter_map(|clause| plan(clause, &[], None).err()));
            Error::unless_empty(without_repeats(problems)).map(|()| clauses)
        })
    }

    /// Adds to `found` the heads of a safe clause that is no part of the program.
    pub(super) fn solve(&mut self, clause: Clause, found: Relation) -> Result<Relation> {
        let (rule, mut found) = (Rule::new(clause, 0, &[]), [Growing::new(found)]);
        if self.prepare(&rule)? {
            self.join(&rule.plans[0].1, &mut found, 0, &rule.clause.span)?;
        }
        let [found] = found;
        Ok(found.relation)
    }
}
