//! Joins a program's models to its rules: queries are relations that rules read, and read relations in turn.

use std::sync::Arc;

use super::Program;
use crate::model::{Body, Context, Definition, ModelFiles, Models, Params, Query, StoredParams};
use crate::rules::{External, RelationId, RuleFiles, Rules};
use crate::term::{Budget, Diagnostic, Error, Relation, Result, Signature, Terms, Value};

/// Checked models, with the rules' name for each relation that they can read.
#[derive(Debug)]
pub(crate) struct Linked {
    pub models: Models,
    pub ids: Vec<RelationId>,
}

impl Linked {
    /// Checks both kinds of file against each other, reporting all their problems together.
    pub fn compile(
        rules: RuleFiles,
        files: ModelFiles,
        inputs: &[Signature],
        terms: &mut Terms,
    ) -> Result<(Rules, Linked)> {
        let seed = files.has_definitions().then(|| Signature::new("seed", 1));
        let table = files.has_fit().then(Program::table_inputs).into_iter().flatten();
        let inputs: Vec<Signature> = inputs.iter().cloned().chain(seed).chain(table).collect();
        let fitted = files.first_keyed_param().map(|param| External {
            signature: Signature::new("fitted", 2),
            span: param.span.clone(),
            reads: vec![],
        });
        let known = rules.signatures().chain(&inputs).chain(fitted.iter().map(|fitted| &fitted.signature));
        let known = indexmap::IndexSet::<_>::from_iter(known.cloned());
        let (models, problems) = Models::check(files, Vec::from_iter(known), terms);
        let external = |(definition, relation): &(usize, usize)| {
            let (definition, signature) =
                (&models.definitions[*definition], |id: usize| models.relations()[id].clone());
            let reads = models.uses(definition).relations.into_iter().map(signature).collect();
            External { signature: signature(*relation), span: definition.span.clone(), reads }
        };
        let externals: Vec<External> = models.queries.iter().map(external).chain(fitted).collect();
        let (rules, ()) =
            Error::both(Rules::compile(rules, &inputs, &externals, terms), Error::unless_empty(problems))?;
        let ids =
            models.relations().iter().map(|relation| rules.id(relation).expect("the rules were told of it")).collect();
        Ok((rules, Linked { models, ids }))
    }

    /// The external relation at an index: each query in turn, and then `fitted/2`.
    pub fn compute(
        &self,
        index: usize,
        params: &Params,
        known: &[Option<Arc<Relation>>],
        terms: &mut Terms,
        budget: &Budget,
    ) -> Result<Relation> {
        let Some((definition, _)) = self.models.queries.get(index) else {
            let names: Vec<Value> = self.models.params.iter().map(|param| terms.symbol(&param.name)).collect();
            let keys = names.iter().enumerate().flat_map(|(id, name)| params.first_keys(id).map(|key| [*name, key]));
            return Ok(Relation::from_rows(2, keys));
        };
        let relation = &|id: usize| known[self.ids[id].index()].clone().expect("what a query reads comes first");
        let context = Context { models: &self.models, params, relation, budget };
        Query::answer(&self.models.definitions[*definition], &context, terms)
    }

    pub fn query(&self, name: &str) -> Option<&Definition> {
        self.models.queries.iter().map(|(id, _)| &self.models.definitions[*id]).find(|query| query.name == name)
    }
}

/// What a model query's relation holds: its arguments, then the value, and perhaps its probability.
#[derive(Clone, Debug)]
pub struct QueryShape<'a> {
    /// The query's name.
    pub name: &'a str,
    /// Its relation.
    pub relation: RelationId,
    /// The names of its arguments.
    pub arguments: Vec<&'a str>,
    /// Whether it is a distribution.
    pub has_probabilities: bool,
}

/// Where the params of a model file are kept.
pub(super) fn params_beside(model: &str) -> Option<String> {
    model.strip_suffix(".model").map(|stem| format!("{stem}.params.json"))
}

impl Program {
    /// The same program with some params replaced.
    pub fn with_params(&self, stored: &StoredParams) -> Result<Arc<Program>> {
        let (mut params, mut terms) = (self.params.clone(), Terms::above(&self.terms));
        params.load(&self.models().params, stored, "the new params", &mut terms)?;
        Ok(Arc::new(Program { params, terms: Arc::new(terms), ..self.clone() }))
    }

    /// The same program with some params as they are declared.
    pub(crate) fn without_params(&self, ids: &[usize]) -> Arc<Program> {
        let mut params = self.params.clone();
        ids.iter().for_each(|id| params.reset(*id, &self.models().params[*id]));
        Arc::new(Program { params, ..self.clone() })
    }

    /// Some of this program's params, with other values.
    pub(crate) fn stored(&self, ids: &[usize], params: &Params) -> StoredParams {
        let stored = |id: &usize| (self.models().params[*id].name.clone(), params.stored(*id, &self.terms));
        StoredParams { credit: None, params: ids.iter().map(stored).collect() }
    }

    pub(crate) fn models(&self) -> &Models {
        &self.linked.models
    }

    /// The model queries, in written order.
    pub fn queries(&self) -> impl Iterator<Item = QueryShape<'_>> {
        self.models().queries.iter().map(|(definition, relation)| {
            let definition = &self.models().definitions[*definition];
            let Body::Query { over, has_probabilities, .. } = &definition.body else { unreachable!("it is a query") };
            let (name, arguments) = (&*definition.name, over.bound.iter().map(|(_, name)| name.text()).collect());
            QueryShape { name, relation: self.linked.ids[*relation], arguments, has_probabilities: *has_probabilities }
        })
    }

    /// The names of the `fit` blocks.
    pub fn fit_blocks(&self) -> impl Iterator<Item = &str> {
        self.models().fit_blocks().map(|block| &*block.name)
    }

    /// The position of a param without keys that may take this value.
    pub(super) fn settable(&self, name: &str, value: f64) -> Result<usize> {
        let mut declared = self.models().params.iter().enumerate().filter(|(_, param)| param.keys == 0);
        let names = declared.clone().map(|(_, param)| &*param.name);
        let Some((id, param)) = declared.find(|(_, param)| param.name == name) else {
            let problem = Diagnostic::new("unknown_name", format!("no param without keys is called `{name}`"));
            return Err(problem.suggest(name, names).into());
        };
        let (low, high) = param.bounds.ends();
        if !(low..=high).contains(&value) {
            let title = format!("`{name}` runs from {low} to {high}, so it cannot be {value}");
            return Err(Diagnostic::new("invalid", title).at(&param.span).into());
        }
        Ok(id)
    }

    /// The names of the models, functions and params.
    pub fn model_names(&self) -> impl Iterator<Item = &str> {
        self.models().names()
    }

    /// Where the params that a `fit` block learns belong: beside the file that holds the block.
    pub fn params_file(&self, block: Option<&str>) -> Result<String> {
        Ok(params_beside(&self.fit_block(block)?.span.source.name).expect("a block is in a model file"))
    }

    /// The `fit` block of this name, or the only one.
    pub(crate) fn fit_block(&self, name: Option<&str>) -> Result<&Definition> {
        let names = Vec::from_iter(self.fit_blocks()).join(", ");
        let mut fitting = self.models().fit_blocks().filter(|block| name.is_none_or(|name| name == block.name));
        let (title, hint) = match (fitting.next(), fitting.next(), name) {
            (Some(block), None, _) => return Ok(block),
            _ if names.is_empty() => ("the models have no `fit` block".into(), "add one that observes the data".into()),
            (None, _, Some(name)) => (format!("no `fit` block is called `{name}`"), format!("there are: {names}")),
            _ => ("there are several `fit` blocks".into(), format!("name one with --block: {names}")),
        };
        Err(Diagnostic::new("unknown_name", title).hint(hint).into())
    }

    /// Whether a definition reads a relation, itself or through rules.
    pub(crate) fn depends_on(&self, definition: &Definition, input: RelationId) -> bool {
        let varies = self.rules.varying_with(&[input]);
        self.models().uses(definition).relations.iter().any(|id| varies(self.linked.ids[*id]))
    }
}
