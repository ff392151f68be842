//! Checks parsed files as a whole, and prepares them to run.

use std::sync::Arc;

use super::clause::{Clause, Expr};
use super::facts::Facts;
use super::lower::{Names, lower};
use super::parse::{RuleFiles, SHOWN_TERMS, signature_of, with_stack};
use super::plan::plan;
use super::strata::{self, Stratum};
use super::tree::Node;
use crate::term::{Diagnostic, Error, Relation, Result, Signature, Span, Terms, Value};

/// A relation of one [`Rules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RelationId(u32);

impl RelationId {
    pub(super) fn new(index: usize) -> RelationId {
        RelationId(index as u32)
    }

    /// Its position among the relations, from 0.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A relation that something other than rules computes from other relations, such as the query of a model.
#[derive(Clone, Debug)]
pub struct External {
    /// Its name and arity.
    pub signature: Signature,
    /// Where it is defined.
    pub span: Span,
    /// The relations that must be complete first.
    pub reads: Vec<Signature>,
}

/// What is known of a relation before anything runs.
#[derive(Debug)]
pub(super) struct Definition {
    pub written: Facts,
    /// The rows of `written`, shared by every database in which nothing adds to them.
    pub facts: Arc<Relation>,
    pub stratum: usize,
    /// The other strata that read it.
    pub readers: Vec<usize>,
}

/// A checked program, ready to run. It never changes: the facts of a run are in a [`Database`](super::Database).
#[derive(Debug)]
pub struct Rules {
    pub(super) names: Names,
    pub(super) definitions: Vec<Definition>,
    /// Each comes after those that it reads.
    pub(super) strata: Vec<Stratum>,
    shown: Option<Vec<RelationId>>,
}

impl Rules {
    /// Checks the files, reporting all their problems together. `inputs` are relations that the host will set.
    pub fn compile(files: RuleFiles, inputs: &[Signature], externals: &[External], terms: &mut Terms) -> Result<Rules> {
        with_stack(|| Rules::assemble(files, inputs, externals, terms))
    }

    fn assemble(files: RuleFiles, inputs: &[Signature], externals: &[External], terms: &mut Terms) -> Result<Rules> {
        let RuleFiles { relations, clauses, constants, shown, spoiled, mut problems } = files;
        let (relations, mut facts): (_, Vec<_>) = relations.into_iter().unzip();
        let mut names = Names { relations, spoiled, ..Names::default() };
        names.relations.extend(inputs.iter().cloned());
        for External { signature, span, .. } in externals {
            if !names.relations.insert(signature.clone()) {
                let problem = Diagnostic::new("duplicate", format!("`{signature}` is already a relation"));
                problems.push(problem.at(span).hint("a query needs a name of its own"));
            }
        }
        facts.resize_with(names.relations.len(), Facts::default);
        define_constants(&constants, &mut names, terms, &mut problems);
        let rules = lower_all(&clauses, &mut facts, &names, terms, &mut problems);
        let shown = shown.map(|shown| {
            let ids = shown.iter().filter_map(|(signature, span)| names.resolve(signature, span, &mut problems));
            indexmap::IndexSet::<_>::from_iter(ids).into_iter().collect()
        });
        let strata = strata::stratify(rules, externals, &names, &mut problems);
        Error::unless_empty(without_repeats(problems))?;

        let define = |(signature, written): (&Signature, Facts)| {
            let facts = Arc::new(Relation::from_rows(signature.arity, written.rows()));
            Definition { written, facts, stratum: 0, readers: vec![] }
        };
        let mut definitions = Vec::from_iter(names.relations.iter().zip(facts).map(define));
        for (at, stratum) in strata.iter().enumerate() {
            stratum.members.iter().for_each(|member| definitions[member.index()].stratum = at);
            stratum.reads().into_iter().for_each(|read| definitions[read.index()].readers.push(at));
        }
        Ok(Rules { names, definitions, strata, shown })
    }

    /// The relation of this name and arity.
    pub fn id(&self, signature: &Signature) -> Option<RelationId> {
        self.names.find(signature)
    }

    /// A test of whether a relation is one of these, or depends on one.
    pub fn varying_with(&self, inputs: &[RelationId]) -> impl Fn(RelationId) -> bool + use<'_> {
        let mut varies = vec![false; self.strata.len()];
        inputs.iter().for_each(|id| varies[self.definitions[id.index()].stratum] = true);
        for (at, stratum) in self.strata.iter().enumerate() {
            if varies[at] {
                let readers = stratum.members.iter().flat_map(|member| &self.definitions[member.index()].readers);
                readers.for_each(|reader| varies[*reader] = true);
            }
        }
        move |id| varies[self.definitions[id.index()].stratum]
    }

    /// Each constant that a rule looks for in one column of a relation, with the place and the rule's own relation.
    pub fn constants_in(&self, relation: RelationId, column: usize) -> Vec<(Value, &Span, RelationId)> {
        let mut found = vec![];
        for (stratum, rule) in
            self.strata.iter().flat_map(|stratum| stratum.rules.iter().map(move |rule| (stratum, rule)))
        {
            for literal in &rule.clause.body {
                literal.each_atom(relation, &mut |arguments, span| {
                    found.extend(
                        arguments[column].as_constant().map(|value| (value, span, stratum.members[rule.target])),
                    );
                });
            }
        }
        found
    }

    /// The name and arity of a relation.
    pub fn signature(&self, id: RelationId) -> &Signature {
        &self.names.relations[id.index()]
    }

    /// Every relation that a rule could read.
    pub fn relations(&self) -> impl Iterator<Item = (RelationId, &Signature)> {
        let all = self.names.relations.iter().enumerate();
        all.filter(|(_, signature)| signature.name != SHOWN_TERMS)
            .map(|(at, signature)| (RelationId::new(at), signature))
    }

    /// Whether any other relation is derived from this one.
    pub fn is_read(&self, id: RelationId) -> bool {
        let definition = &self.definitions[id.index()];
        !definition.readers.is_empty() || self.strata[definition.stratum].members.len() > 1
    }

    /// A rule or fact of this relation, if the files have one.
    pub fn place(&self, id: RelationId) -> Option<&Span> {
        let definition = &self.definitions[id.index()];
        let Stratum { members, rules, .. } = &self.strata[definition.stratum];
        let rule = rules.iter().find(|rule| members[rule.target] == id);
        rule.map(|rule| &rule.clause.span).or(definition.written.spans.first())
    }

    /// The relations that `#show` names, in order; `None` if there is no `#show` at all.
    pub fn shown(&self) -> Option<&[RelationId]> {
        self.shown.as_deref()
    }

    /// A row as `run` prints it.
    pub fn show(&self, id: RelationId, row: &[Value], terms: &Terms) -> String {
        match self.signature(id).name.as_str() {
            SHOWN_TERMS => terms.show(row[0]).to_string(),
            name => terms.show_fact(name, row),
        }
    }
}

/// A constant may use those defined before it.
fn define_constants(constants: &[(Value, Node)], names: &mut Names, terms: &mut Terms, problems: &mut Vec<Diagnostic>) {
    for (at, (name, node)) in constants.iter().enumerate() {
        let Some(clause) = lower(std::slice::from_ref(node), &[], &node.span, names, terms, problems) else { continue };
        let Some(value) = clause.head[0].as_constant() else {
            let problem = Diagnostic::new("wrong_type", "a constant must have exactly one value");
            problems.push(problem.at(&node.span).hint("for several values, write facts"));
            continue;
        };
        if names.constants.insert(*name, value).is_some() {
            let problem = Diagnostic::new("duplicate", format!("the constant `{}` has two values", terms.show(*name)));
            let earlier = constants[..at].iter().filter(|(other, _)| other == name);
            problems.push(
                earlier.fold(problem.at(&node.span), |problem, (_, other)| problem.label(&other.span, "also here")),
            );
        }
    }
}

/// Returns the safe rules, each with the relation that it defines. Those that are only facts go into `facts`.
pub(super) fn lower_all(
    nodes: &[Node],
    facts: &mut [Facts],
    names: &Names,
    terms: &mut Terms,
    problems: &mut Vec<Diagnostic>,
) -> Vec<(RelationId, Clause)> {
    if !names.constants.is_empty() {
        for value in facts.iter_mut().flat_map(|facts| &mut facts.values) {
            *value = *names.constants.get(value).unwrap_or(value);
        }
    }
    let mut rules = vec![];
    for Node { parts, span, .. } in nodes {
        let (head, body) = parts.split_first().expect("a clause has a head");
        let signature = signature_of(head, terms).expect("the parser checks heads");
        let id = names.resolve(&signature, &head.span, problems);
        let Some((id, clause)) = id.zip(lower(&head.parts, body, span, names, terms, problems)) else { continue };
        match clause.head.iter().map(Expr::as_constant).collect::<Option<Vec<_>>>() {
            Some(row) if clause.body.is_empty() => facts[id.index()].push(&row, span.clone()),
            _ => match plan(&clause, &[], None) {
                Ok(_) => rules.push((id, clause)),
                Err(problem) => problems.push(problem),
            },
        }
    }
    rules
}

/// In the order of the text. A mistake in a statement with a pool is found once for each alternative.
pub(super) fn without_repeats(mut problems: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let place =
        |problem: &Diagnostic| problem.labels.first().map(|(span, _)| (span.source.name.clone(), span.range.start));
    problems.sort_by_cached_key(place);
    problems.dedup();
    problems
}
