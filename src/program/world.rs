//! A program together with the facts of one run.

use std::sync::Arc;

use super::{Prepared, Program};
use crate::model::{Context, Definition, Objective, Params, Query, StoredParams, parse_expression};
use crate::rules::{Answer, Database, Engine, Proof, RelationId};
use crate::term::{Budget, Diagnostic, Error, Limits, Relation, Result, Source, Terms, Value};

/// The longest query, pattern or term.
const MAX_QUERY_BYTES: usize = 100_000;

/// What a program knows, given what the host has told it. Relations are derived when they are asked for.
#[derive(Clone, Debug)]
pub struct World {
    program: Arc<Program>,
    terms: Terms,
    database: Database,
}

impl World {
    /// A world whose inputs are empty.
    pub fn new(program: &Arc<Program>) -> World {
        World { program: program.clone(), terms: Terms::above(&program.terms), database: Database::new(&program.rules) }
    }

    /// The program that it runs.
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// The contents of its values.
    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    /// For making values.
    pub fn terms_mut(&mut self) -> &mut Terms {
        &mut self.terms
    }

    /// Replaces the rows given for a relation. Its facts and rules in the files still add to them.
    ///
    /// # Panics
    /// If the rows have another arity than the relation.
    pub fn set(&mut self, input: RelationId, rows: impl Into<Arc<Relation>>) {
        self.database.set(&self.program.rules, input, rows.into());
    }

    /// Changes a param that has no keys, in this world alone.
    pub fn set_param(&mut self, name: &str, value: f64) -> Result<()> {
        let id = self.program.settable(name, value)?;
        Arc::make_mut(&mut self.program).params.values_mut(id)[0] = value;
        self.program.queries().for_each(|query| self.database.forget(&self.program.rules, query.relation));
        Ok(())
    }

    /// Frees what was derived from a relation, to be derived again when it is asked for.
    pub fn forget(&mut self, input: RelationId) {
        self.database.forget(&self.program.rules, input);
    }

    /// The rows of a relation.
    pub fn get(&mut self, id: RelationId) -> Result<Arc<Relation>> {
        self.with_engine(|engine| engine.get(id).cloned())
    }

    /// The facts of a relation as they are written in a file, in order of content.
    pub fn facts(&mut self, id: RelationId) -> Result<Vec<String>> {
        let relation = self.get(id)?;
        Ok(relation.sorted(&self.terms).into_iter().map(|row| self.program.rules.show(id, row, &self.terms)).collect())
    }

    /// Derives all that does not depend on `varying`, and makes it shared: clones of this world copy none of it.
    pub fn freeze(&mut self, varying: &[RelationId]) -> Result<()> {
        self.with_engine(|engine| engine.derive_all_but(varying))?;
        self.share_terms();
        Ok(())
    }

    /// Makes the values so far shared between clones.
    pub(crate) fn share_terms(&mut self) {
        self.terms = Terms::above(&Arc::new(std::mem::take(&mut self.terms)));
    }

    /// Sets how much each call may take from now on.
    pub fn limit(&mut self, limits: Limits) {
        self.database.limits = limits;
    }

    /// Adds facts such as `cost(3). room(hall).` to relations of the program, or none if one is wrong.
    /// `name` stands for the text in messages.
    pub fn add_facts(&mut self, name: &str, text: &str) -> Result<()> {
        self.with_engine(|engine| engine.add_facts(&Source::new(name, text)))
    }

    /// Reads one value, as [`Terms::show`] writes it: `ask("tea",2)`.
    pub fn term(&mut self, text: &str) -> Result<Value> {
        check_length(text)?;
        self.with_engine(|engine| engine.term(text))
    }

    /// Answers a query, which is the body of a rule, `committed(Who, X), X != a`, or an expression of the model
    /// language, `speaker(2)`. An expression's answer has the column `value`, and for a distribution also `p`.
    /// A relation's bare name, or `name/2`, stands for all of its rows.
    pub fn query(&mut self, text: &str) -> Result<Answer> {
        let text = &self.program.spell_out(check_length(text)?);
        // This is checked first, since the rules would take any unknown name in it for a symbol.
        let expression = self.expression(text);
        let refusal = match self.with_engine(|engine| engine.query(text)) {
            Ok(answer) => return Ok(answer),
            Err(refusal) => refusal,
        };
        let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let is_about_models = words.any(|word| self.program.model_names().any(|name| name == word));
        let query = expression.map_err(|error| if is_about_models { error } else { refusal })?;
        let rows = self.ground(&query, &self.program.params.clone(), Query::answer)?;
        let columns = ["value", "p"].into_iter().take(rows.arity()).map(String::from).collect();
        Ok(Answer { columns, rows: rows.sorted(&self.terms).into_iter().map(<[Value]>::to_vec).collect() })
    }

    fn expression(&mut self, text: &str) -> Result<Definition> {
        let expr = parse_expression(&Source::new("query", text), &mut self.terms)?;
        let (query, problems) = self.program.models().query_of(expr, &self.terms);
        Error::unless_empty(problems).map(|()| query)
    }

    /// Plans the model query of this name, to run it many times.
    pub fn prepare(&self, name: &str) -> Result<Prepared> {
        let query = self.program.linked.query(name).ok_or_else(|| {
            let names = self.program.queries().map(|query| query.name);
            Diagnostic::new("unknown_name", format!("no query is called `{name}`")).suggest(name, names)
        })?;
        Prepared::new(self.clone(), query.clone())
    }

    /// The log-likelihood of a `fit` block on these facts, and its gradient, laid out like the params that it reads.
    pub fn log_likelihood(&mut self, block: Option<&str>) -> Result<(f64, StoredParams)> {
        let program = self.program.clone();
        let (block, mut slopes) = (program.fit_block(block)?, program.params.clone());
        let read = program.models().uses(block).params;
        let mut gradient = program.params.zeros(&read);
        let total = self.ground(block, &program.params, |block, context, terms| {
            Objective::once(block, &read, context, terms, &mut gradient)
        })?;
        read.iter().for_each(|id| slopes.values_mut(*id).copy_from_slice(&gradient[*id]));
        Ok((total, program.stored(&read, &slopes)))
    }

    /// Derives what a definition reads, and hands it to `ground`.
    pub(crate) fn ground<T>(
        &mut self,
        definition: &Definition,
        params: &Params,
        ground: impl FnOnce(&Definition, &Context, &mut Terms) -> Result<T>,
    ) -> Result<T> {
        let (linked, budget) = (self.program.linked.clone(), &self.database.budget());
        let mut relations = vec![None; linked.ids.len()];
        for id in linked.models.uses(definition).relations {
            relations[id] = Some(self.within(budget, |engine| engine.get(linked.ids[id]).cloned())?);
        }
        let relation = &|id: usize| relations[id].clone().expect("it has just been derived");
        ground(definition, &Context { models: &linked.models, params, relation, budget }, &mut self.terms)
    }

    /// Proves a fact, or the first few that match a pattern. There are none if nothing matches.
    pub fn why(&mut self, text: &str) -> Result<Vec<Proof>> {
        let text = &self.program.spell_out(check_length(text)?);
        self.with_engine(|engine| engine.why(text))
    }

    /// Says why no fact matches a pattern: how far each rule gets. There is no account if one does match.
    pub fn why_not(&mut self, text: &str) -> Result<Vec<Proof>> {
        let text = &self.program.spell_out(check_length(text)?);
        self.with_engine(|engine| engine.why_not(text))
    }

    fn with_engine<T>(&mut self, run: impl FnOnce(&mut Engine) -> T) -> T {
        self.within(&self.database.budget(), run)
    }

    fn within<T>(&mut self, budget: &Budget, run: impl FnOnce(&mut Engine) -> T) -> T {
        let World { program, terms, database } = self;
        let externals =
            &mut |index, known: &_, terms: &mut _| program.linked.compute(index, &program.params, known, terms, budget);
        run(&mut Engine { rules: &program.rules, database, terms, externals, budget })
    }
}

fn check_length(text: &str) -> Result<&str> {
    let too_long = || Error::new("limit", format!("a query or a term is at most {MAX_QUERY_BYTES} bytes"));
    if text.len() <= MAX_QUERY_BYTES { Ok(text) } else { Err(too_long()) }
}
