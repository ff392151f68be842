//! Joins a program's models to its rules: queries are relations that rules read, and read relations in turn.

use std::sync::Arc;

use super::Program;
use crate::model::{Context, Definition, ModelFiles, Models, Params, Query};
use crate::rules::{External, RelationId, RuleFiles, Rules};
use crate::term::{Error, Relation, Result, Signature, Terms, Value};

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
    ) -> Result<Relation> {
        let Some((definition, _)) = self.models.queries.get(index) else {
            let names: Vec<Value> = self.models.params.iter().map(|param| terms.symbol(&param.name)).collect();
            let keys = names.iter().enumerate().flat_map(|(id, name)| params.first_keys(id).map(|key| [*name, key]));
            return Ok(Relation::from_rows(2, keys));
        };
        let relation = &|id: usize| known[self.ids[id].index()].clone().expect("what a query reads comes first");
        Query::answer(&self.models.definitions[*definition], &Context { models: &self.models, params, relation }, terms)
    }

    pub fn query(&self, name: &str) -> Option<&Definition> {
        self.models.queries.iter().map(|(id, _)| &self.models.definitions[*id]).find(|query| query.name == name)
    }
}
