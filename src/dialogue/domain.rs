//! A domain: its grammar, rules and models, loaded and checked.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;

use super::contract::Contract;
use super::lexicon::Lexicon;
use super::{Episode, Game, Learned, Session, StoredPolicies, Table, files, shared};
use crate::grammar::Grammar;
use crate::program::{Loader, Program, Rows, World};
use crate::term::{Diagnostic, Error, Result};

/// How to talk about one kind of thing. It never changes, and clones share it.
#[derive(Clone)]
pub struct Domain(pub(super) Arc<Loaded>);

pub(super) struct Loaded {
    pub grammar: Arc<Grammar>,
    pub contract: Contract,
    /// Holds all that follows from the files alone.
    pub world: World,
    pub lexicon: Arc<Lexicon>,
    pub learned: Vec<Learned>,
    stored: StoredPolicies,
}

impl Loader<'_> {
    /// The domain in a folder, such as one that `whichone new` made.
    pub fn folder(&self, folder: impl AsRef<Path>) -> Result<Domain> {
        self.domain(&files::folder_entries(folder.as_ref())?)
    }

    /// The domain of these grammar, rule, model and policy files, and what they include.
    pub fn domain(&self, entries: &[impl AsRef<str>]) -> Result<Domain> {
        let (grammars, others): (Vec<_>, Vec<_>) =
            entries.iter().map(AsRef::as_ref).partition(|path| path.ends_with(".pest"));
        let (policy_files, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|path| path.ends_with(files::POLICY));
        let mut stored = StoredPolicies::default();
        for path in policy_files {
            let text = (self.read)(path).map_err(|cause| Error::new("io", format!("cannot read {path}: {cause}")))?;
            stored.policies.extend(StoredPolicies::parse(path, &text)?.policies);
        }
        let (mut loader, read) = (self.clone(), self.read.clone());
        loader.read = Rc::new(move |path| read(path).or_else(|cause| shared::stand_in(path, cause)));
        loader.inputs.extend(Contract::inputs());
        let (grammar, program) = Error::both(Grammar::load(&grammars, &*loader.read), loader.program(&others))?;
        Domain::assemble(Arc::new(grammar), &program, stored)
    }
}

impl Domain {
    /// A domain that is compiled into the library.
    pub fn builtin(name: &str) -> Result<Domain> {
        Loader::reading(|path| files::read_builtin(path).map(String::from)).domain(&files::builtin_entries(name)?)
    }

    /// The domain in a folder, such as one that `whichone new` made.
    pub fn load(folder: impl AsRef<Path>) -> Result<Domain> {
        Loader::default().folder(folder)
    }

    /// The same domain with other params, from [`Program::with_params`] on its own program.
    pub fn with_program(&self, program: &Arc<Program>) -> Result<Domain> {
        Domain::assemble(self.0.grammar.clone(), program, self.0.stored.clone())
    }

    /// The same domain with other values for its learned policies.
    pub fn with_policies(&self, stored: StoredPolicies) -> Result<Domain> {
        Domain::assemble(self.0.grammar.clone(), self.program(), stored)
    }

    fn assemble(grammar: Arc<Grammar>, program: &Arc<Program>, stored: StoredPolicies) -> Result<Domain> {
        let (contract, mut world) = (Contract::new(program), World::new(program));
        let learned = Learned::all(&mut world, &contract, &stored)?;
        world.freeze(&contract.all_given())?;
        let lexicon = Lexicon::of(&mut world.clone(), &grammar, &contract, None)?;
        Ok(Domain(Arc::new(Loaded { grammar, contract, world, lexicon, learned, stored })))
    }

    /// The names that [`Domain::builtin`] takes.
    pub fn builtin_names() -> Vec<&'static str> {
        files::builtin_names()
    }

    /// The path and text of each file of a built-in domain. Written into a folder, they load as the same domain.
    pub fn builtin_files(name: &str) -> Result<Vec<(String, &'static str)>> {
        let found = RefCell::new(vec![]);
        let read = |path: &str| {
            let text = files::read_builtin(path)?;
            found.borrow_mut().push((path.to_string(), text));
            Ok(text.to_string())
        };
        Loader::reading(read).domain(&files::builtin_entries(name)?)?;
        Ok(found.into_inner())
    }

    /// Its rules and models.
    pub fn program(&self) -> &Arc<Program> {
        self.0.world.program()
    }

    /// The names that a session's policy may have.
    pub fn policies(&self) -> Result<Vec<String>> {
        let mut world = self.0.world.clone();
        let known = self.0.contract.known_policy.get(&mut world)?;
        Ok(known.iter().map(|[name]| world.terms().plain(*name).replace('_', "-")).collect())
    }

    /// The policies that are trained, not written.
    pub fn learned_policies(&self) -> impl Iterator<Item = &str> {
        self.0.learned.iter().map(|learned| learned.name.as_str())
    }

    /// What has been learned so far.
    pub fn stored_policies(&self) -> &StoredPolicies {
        &self.0.stored
    }

    pub(crate) fn learned(&self, name: &str) -> Result<&Learned, Diagnostic> {
        self.0.learned.iter().find(|learned| learned.name == name.replace('_', "-")).ok_or_else(|| {
            Diagnostic::new("unknown_name", format!("this domain has no learned policy `{name}`"))
                .hint("a policy is learned if it has rows of policy_action(Policy, Action)")
                .suggest(name, self.learned_policies())
        })
    }

    pub(crate) fn contract(&self) -> &Contract {
        &self.0.contract
    }

    /// Indexes the things to choose among. Each must serialise as an object.
    pub fn with_items<T: Serialize>(&self, items: impl IntoIterator<Item = T>) -> Result<Table> {
        let to_json = |(at, item)| {
            serde_json::to_value(item).map_err(|cause| Error::new("bad_item", format!("item {at}: {cause}")))
        };
        self.with_rows(&items.into_iter().enumerate().map(to_json).collect::<Result<Vec<_>>>()?)
    }

    /// As [`Domain::with_items`], for rows that are already read.
    pub fn with_rows(&self, rows: &(impl Rows + ?Sized)) -> Result<Table> {
        Table::new(self, rows)
    }

    /// Has an episode's conversation again, with this domain's understanding of its words.
    pub fn replay(&self, episode: &Episode) -> Result<Session> {
        self.with_rows(&episode.items)?.replay(episode)
    }

    /// The facts at the end of an episode. Unlike [`Domain::replay`], it works out no belief that no rule asks for.
    pub fn world_after(&self, episode: &Episode) -> Result<World> {
        self.with_rows(&episode.items)?.world_after(episode)
    }

    /// A game to play with a person.
    pub fn deal(&self, seed: u64) -> Result<Game> {
        Game::deal(&self.0.contract, &mut self.0.world.clone(), seed)
    }
}
