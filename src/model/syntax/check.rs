//! Checks a program's model files as a whole.

use rustc_hash::FxHashMap;

use super::ast::*;
use super::names::{Entry, Kind, Names};
use super::parse::ModelFiles;
use super::resolve::Resolver;
use crate::term::{Builtin, Diagnostic, Signature, Source, Span, Terms, Unary, Value};

/// The name that spans in the prelude have.
pub const PRELUDE: &str = "prelude.model";

/// The models of a program, with every name resolved.
#[derive(Debug)]
pub struct Models {
    pub definitions: Vec<Definition>,
    pub params: Vec<Param>,
    /// By relation.
    pub defaults: FxHashMap<usize, Value>,
    /// Each query's definition, and its relation.
    pub queries: Vec<(usize, usize)>,
    names: Names,
}

impl Models {
    /// Checks the files against the relations that the rules define. Unless there are no problems, the result is good
    /// only for its queries' signatures.
    pub fn check(mut files: ModelFiles, relations: Vec<Signature>, terms: &mut Terms) -> (Models, Vec<Diagnostic>) {
        if files.has_definitions() {
            files.parse(&Source::new(PRELUDE, include_str!("../prelude.model")), terms);
        }
        let ModelFiles { mut definitions, params, defaults, mut problems, broken } = files;
        let mut names = Names { relations, broken, ..Names::default() };
        name_definitions(&definitions, &params, &mut names, &mut problems);
        let queries = name_queries(&definitions, &mut names, &mut problems);
        for definition in &mut definitions {
            Resolver::definition(definition, &names, terms, &mut problems);
            let Body::Fit { learns, .. } = &definition.body else { continue };
            for name in learns.iter().filter(|name| params.iter().all(|param| param.name != name.text())) {
                let problem = Diagnostic::new("unknown_name", format!("no param is called `{}`", name.text())).at(name);
                problems.push(problem.suggest(name.text(), params.iter().map(|param| &*param.name)));
            }
        }
        let defaults = defaults.iter().map(|(name, value)| default(name, value, &names, terms));
        let defaults = defaults.filter_map(|checked| checked.map_err(|problem| problems.push(problem)).ok());
        let defaults = defaults.flatten().collect();
        problems.sort_by_key(|problem| problem.labels.first().map(|(at, _)| (at.source.name.clone(), at.range.start)));
        (Models { definitions, params, defaults, queries, names }, problems)
    }

    /// The relations that models can read. Definitions refer to them by position.
    pub fn relations(&self) -> &[Signature] {
        &self.names.relations
    }

    /// The definitions that `fit` can maximise.
    pub fn fit_blocks(&self) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(|definition| matches!(definition.body, Body::Fit { .. }))
    }

    /// `seed/1`, which `draw` reads.
    pub fn seed_relation(&self) -> Option<usize> {
        self.names.relation("seed", 1)
    }

    /// The names of the functions, models and params.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.own.keys().map(String::as_str)
    }

    /// Makes a query of an expression typed at a prompt.
    pub fn query_of(&self, value: Expr, terms: &Terms) -> (Definition, Vec<Diagnostic>) {
        let (name, span, mut problems) = (value.span.text().to_string(), value.span.clone(), vec![]);
        let body = Body::Query { over: Generators::default(), value, has_probabilities: false };
        let mut query = Definition { name, span, parameters: vec![], body, slots: 0, uses: Uses::default() };
        Resolver::definition(&mut query, &self.names, terms, &mut problems);
        (query, problems)
    }

    /// All that a definition uses, itself or through what it calls, each once and in order.
    pub fn uses(&self, definition: &Definition) -> Uses {
        let (mut all, mut next) = (definition.uses.clone(), 0);
        let mut is_seen = vec![false; self.definitions.len()];
        while let Some(id) = all.definitions.get(next).copied() {
            if !std::mem::replace(&mut is_seen[id], true) {
                let uses = &self.definitions[id].uses;
                all.definitions.extend(&uses.definitions);
                all.relations.extend(&uses.relations);
                all.params.extend(&uses.params);
                all.columns.extend_from_slice(&uses.columns);
            }
            next += 1;
        }
        for ids in [&mut all.definitions, &mut all.relations, &mut all.params] {
            ids.sort_unstable();
            ids.dedup();
        }
        all
    }
}

fn twice(name: &str, second: &Span, first: &Span) -> Diagnostic {
    Diagnostic::new("duplicate", format!("`{name}` is defined twice")).at(second).label(first, "first here")
}

fn name_definitions(definitions: &[Definition], params: &[Param], names: &mut Names, problems: &mut Vec<Diagnostic>) {
    let callable = definitions.iter().enumerate().filter_map(|(id, definition)| {
        let count = definition.parameters.len();
        let (arity, kind) = match definition.body {
            Body::Function(_) if definition.name.starts_with(char::is_uppercase) => (count, Kind::Domain),
            Body::Function(_) => (count, Kind::Unknown),
            Body::Density(_) => (count - 1, Kind::Distribution),
            Body::Model { .. } => (count, Kind::Distribution),
            Body::Query { .. } | Body::Fit { .. } => return None,
        };
        Some(Entry { callee: Callee::Definition(id), arity, kind, span: definition.span.clone() })
    });
    let params = params.iter().enumerate().map(|(id, param)| Entry {
        callee: Callee::Param(id),
        arity: param.keys,
        kind: Kind::Number,
        span: param.span.clone(),
    });
    for entry in params.chain(callable) {
        let (span, name) = (entry.span.clone(), entry.span.text().to_string());
        let entries = if span.source.name == PRELUDE { &mut names.prelude } else { &mut names.own };
        let first = entries.entry(name.clone()).or_insert(entry);
        problems.extend((first.span != span).then(|| twice(&name, &span, &first.span)));
    }
    // A function that gives a distribution makes its callers do so too.
    while let Some(found) = definitions.iter().find(|definition| {
        let is_unknown = names.own.get(&definition.name).is_some_and(|entry| entry.kind == Kind::Unknown);
        is_unknown && matches!(&definition.body, Body::Function(value) if names.is_distribution(value))
    }) {
        names.own.entry(found.name.clone()).and_modify(|entry| entry.kind = Kind::Distribution);
    }
}

/// Adds each query's relation.
fn name_queries(definitions: &[Definition], names: &mut Names, problems: &mut Vec<Diagnostic>) -> Vec<(usize, usize)> {
    let mut queries: Vec<(usize, usize)> = vec![];
    for (id, definition) in definitions.iter().enumerate() {
        let Body::Query { over, value, .. } = &definition.body else { continue };
        if let Some((first, _)) = queries.iter().find(|(other, _)| definitions[*other].name == definition.name) {
            problems.push(twice(&definition.name, &definition.span, &definitions[*first].span));
            continue;
        }
        let arity = Resolver::count_bound(over, names) + 1 + usize::from(names.has_probabilities(value));
        queries.push((id, names.relations.len()));
        names.relations.push(Signature::new(&definition.name, arity));
    }
    queries
}

/// The relations that a `default` names, each with the value.
fn default(name: &Span, value: &Expr, names: &Names, terms: &mut Terms) -> Result<Vec<(usize, Value)>, Diagnostic> {
    let constant = constant(value, terms)
        .ok_or_else(|| Diagnostic::new("type", "a default must be a number, symbol or text").at(&value.span))?;
    let named = names.relations.iter().enumerate().filter(|(_, relation)| relation.name == name.text());
    let defaults: Vec<_> = named.map(|(id, _)| (id, constant)).collect();
    if defaults.is_empty() {
        let problem = Diagnostic::new("unknown_name", format!("no relation is called `{}`", name.text())).at(name);
        return Err(problem.suggest(name.text(), names.relations.iter().map(|relation| &*relation.name)));
    }
    Ok(defaults)
}

/// The value of an expression, not yet resolved, that is written out in full.
fn constant(expr: &Expr, terms: &mut Terms) -> Option<Value> {
    let (callee, parts) = match &expr.kind {
        ExprKind::Literal(value) => return Some(*value),
        ExprKind::Apply(callee, parts) => (callee, parts),
        _ => return None,
    };
    let parts: Vec<Value> = parts.iter().map(|part| constant(part, terms)).collect::<Option<_>>()?;
    match callee {
        Callee::Builtin(negate @ Builtin::Unary(Unary::Negate)) => negate.apply(&parts, terms),
        Callee::Form(Form::Set) => Some(terms.set(parts)),
        Callee::Term(name) => Some(terms.compound(*name, &parts)),
        Callee::Name(name, Brackets::None) => Some(terms.symbol(name.text())),
        Callee::Name(name, Brackets::Round) => {
            let name = terms.symbol(name.text());
            Some(terms.compound(name, &parts))
        }
        _ => None,
    }
}
