//! A program together with the facts of one run.

use std::sync::Arc;

use super::Program;
use crate::rules::{Answer, Database, Engine, Limits, Proof, RelationId};
use crate::term::{Relation, Result, Source, Terms, Value};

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
        self.terms = Terms::above(&Arc::new(std::mem::take(&mut self.terms)));
        Ok(())
    }

    /// Sets how much deriving a relation may take from now on.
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
        self.with_engine(|engine| engine.term(text))
    }

    /// Answers a query, which is written as the body of a rule: `committed(Who, X), X != a`.
    pub fn query(&mut self, text: &str) -> Result<Answer> {
        self.with_engine(|engine| engine.query(text))
    }

    /// Proves a fact, or the first few that match a pattern. There are none if nothing matches.
    pub fn why(&mut self, text: &str) -> Result<Vec<Proof>> {
        self.with_engine(|engine| engine.why(text))
    }

    fn with_engine<T>(&mut self, run: impl FnOnce(&mut Engine) -> T) -> T {
        let World { program, terms, database } = self;
        let externals = &mut |_, _: &_, _: &mut _| unreachable!("a program of rules has no external relations");
        run(&mut Engine { rules: &program.rules, database, terms, externals })
    }
}
