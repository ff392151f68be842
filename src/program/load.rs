//! Reads a program's files, following their includes.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use indexmap::IndexSet;

use super::Loader;
use super::models::{Linked, params_beside};
use crate::model::{ModelFiles, Params, StoredParams};
use crate::rules::{Include, RelationId, RuleFiles, Rules};
use crate::term::{Diagnostic, Error, Result, Signature, Source, Span, Terms};

/// How many files one program may have. Links between folders could otherwise make includes endless.
const MAX_FILES: usize = 1000;

/// Rule and model files, checked and compiled. It never changes, and any number of [`World`](super::World)s can share it.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) rules: Arc<Rules>,
    pub(super) linked: Arc<Linked>,
    pub(crate) params: Params,
    pub(super) terms: Arc<Terms>,
    pub(super) files: Vec<String>,
    /// Each params file with each name that it stores.
    pub(super) stored_names: Vec<(String, String)>,
}

impl Program {
    pub(super) fn read(
        entries: &[impl AsRef<str>],
        Loader { read, inputs, functions }: &Loader,
    ) -> Result<Arc<Program>> {
        let mut terms = Terms::with_host_functions(functions.clone());
        let (mut files, mut problems) = (RuleFiles::default(), vec![]);
        let mut waiting: VecDeque<(String, Option<Span>)> =
            entries.iter().map(|path| (Source::new("", "").beside(path.as_ref()), None)).collect();
        let (mut seen, mut models, mut stored) = (IndexSet::new(), ModelFiles::default(), vec![]);
        while let Some((path, included_at)) = waiting.pop_front() {
            if !seen.insert(path.clone()) {
                continue;
            }
            let problem = |code, title| included_at.iter().fold(Diagnostic::new(code, title), Diagnostic::at);
            if seen.len() > MAX_FILES {
                return Err(problem("limit", format!("the program has more than {MAX_FILES} files")).into());
            }
            let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
            let includes = match (extension.as_deref(), read(&path)) {
                (_, Err(cause)) => Err(problem("io", format!("cannot read {path}: {cause}"))),
                (Some("rules" | "lp"), Ok(text)) => Ok(files.parse(&Source::new(&path, &text), &mut terms)),
                (Some("model"), Ok(text)) => {
                    let includes = models.parse(&Source::new(&path, &text), &mut terms);
                    Ok(includes.into_iter().map(|(path, span)| Include { path, span }).collect())
                }
                (Some("json"), Ok(text)) => {
                    stored.push((path.clone(), text));
                    Ok(vec![])
                }
                _ => Err(problem("unknown_file", format!("cannot tell what {path} holds"))
                    .hint("a file of a program ends in .rules, .model or .params.json")),
            };
            match includes {
                Ok(includes) => waiting
                    .extend(includes.into_iter().map(|Include { path, span }| (span.source.beside(&path), Some(span)))),
                Err(problem) => problems.push(problem),
            }
        }
        for path in seen.iter().rev().filter_map(|path| params_beside(path)).filter(|path| !seen.contains(path)) {
            match read(&path) {
                Ok(text) => stored.insert(0, (path, text)),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => problems.push(Diagnostic::new("io", format!("cannot read {path}: {cause}"))),
            }
        }
        // With a file missing, the names that it defines would all be reported too.
        if !problems.is_empty() {
            problems.extend(files.problems().iter().chain(models.problems()).cloned());
        }
        Error::unless_empty(problems)?;
        let (rules, linked) = Linked::compile(files, models, inputs, &mut terms)?;
        let (mut params, mut stored_names) = (Params::new(&linked.models.params), vec![]);
        for (path, text) in stored {
            let values = StoredParams::parse(&path, &text)?;
            params.load(&linked.models.params, &values, &path, &mut terms)?;
            stored_names.extend(values.params.into_keys().map(|name| (path.clone(), name)));
            seen.insert(path);
        }
        let (rules, linked, files) = (Arc::new(rules), Arc::new(linked), seen.into_iter().collect());
        Ok(Arc::new(Program { rules, linked, params, terms: Arc::new(terms), files, stored_names }))
    }

    /// A program of one file. The extension of `name` says which language it is in.
    pub fn from_text(name: &str, text: &str) -> Result<Arc<Program>> {
        Loader::texts(&[(name, text)]).program(&[name])
    }

    /// The relations that hold a table: `row/1`, `field/3` and `column/2`. A program with a `fit` block has them anyway.
    pub(super) fn table_inputs() -> [Signature; 3] {
        [("row", 1), ("field", 3), ("column", 2)].map(|(name, arity)| Signature::new(name, arity))
    }

    /// The relation of this name and arity. Every input is one.
    pub fn relation(&self, name: &str, arity: usize) -> Option<RelationId> {
        self.rules.id(&Signature::new(name, arity))
    }

    /// The name and arity of a relation.
    pub fn signature(&self, id: RelationId) -> &Signature {
        self.rules.signature(id)
    }

    /// Every relation.
    pub fn relations(&self) -> impl Iterator<Item = (RelationId, &Signature)> {
        self.rules.relations()
    }

    /// A query in full: a relation's bare name, or `name/2`, stands for all of its rows.
    pub(crate) fn spell_out(&self, query: &str) -> String {
        let wanted = query.trim().trim_end_matches('.');
        let relations = self.relations().map(|(_, signature)| signature);
        let named = relations.filter(|signature| signature.name == wanted || signature.to_string() == wanted);
        let Some(signature) = named.min_by_key(|signature| signature.arity) else { return query.to_string() };
        let variables = (0..signature.arity).map(|at| ('A'..='Z').nth(at).map_or(format!("V{at}"), String::from));
        format!("{}({})", signature.name, Vec::from_iter(variables).join(", "))
    }

    /// Whether anything is derived from this relation.
    pub fn is_read(&self, id: RelationId) -> bool {
        self.rules.is_read(id)
    }

    /// A rule or fact of this relation, if the files have one.
    pub fn place(&self, id: RelationId) -> Option<&Span> {
        self.rules.place(id)
    }

    /// The paths that were read.
    pub fn files(&self) -> &[String] {
        &self.files
    }

    /// The relations that `#show` names, or all of them if there is no `#show` and no model query.
    pub fn shown(&self) -> Vec<RelationId> {
        let all = || self.relations().map(|(id, _)| id).filter(|_| self.models().queries.is_empty()).collect();
        self.rules.shown().map_or_else(all, <[_]>::to_vec)
    }

    /// The values that the files mention.
    pub fn terms(&self) -> &Terms {
        &self.terms
    }
}
