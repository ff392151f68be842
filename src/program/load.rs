//! Reads a program's files, following their includes.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use indexmap::IndexSet;

use crate::rules::{Include, RelationId, RuleFiles, Rules};
use crate::term::{Diagnostic, Error, Result, Signature, Source, Span, Terms};

/// How many files one program may have. Links between folders could otherwise make includes endless.
const MAX_FILES: usize = 1000;

/// Rule files, checked and compiled. It never changes, and any number of [`World`](super::World)s can share it.
#[derive(Debug)]
pub struct Program {
    pub(super) rules: Rules,
    pub(super) terms: Arc<Terms>,
    files: Vec<String>,
}

impl Program {
    /// Loads `entries` and what they include, each once, through `read`. An included path is relative to the folder
    /// of the file that names it. `inputs` are the relations that the host will set.
    pub fn load(
        entries: &[impl AsRef<str>],
        inputs: &[Signature],
        read: &dyn Fn(&str) -> io::Result<String>,
    ) -> Result<Arc<Program>> {
        let (mut terms, mut files, mut problems) = (Terms::default(), RuleFiles::default(), vec![]);
        let mut waiting: VecDeque<(String, Option<Span>)> =
            entries.iter().map(|path| (Source::new("", "").beside(path.as_ref()), None)).collect();
        let mut seen = IndexSet::new();
        while let Some((path, included_at)) = waiting.pop_front() {
            if !seen.insert(path.clone()) {
                continue;
            }
            let problem = |code, title| included_at.iter().fold(Diagnostic::new(code, title), Diagnostic::at);
            if seen.len() > MAX_FILES {
                return Err(problem("limit", format!("the program has more than {MAX_FILES} files")).into());
            }
            let includes = match (path.rsplit_once('.').map(|(_, extension)| extension), read(&path)) {
                (_, Err(cause)) => Err(problem("io", format!("cannot read {path}: {cause}"))),
                (Some("rules" | "lp"), Ok(text)) => Ok(files.parse(&Source::new(&path, &text), &mut terms)),
                _ => Err(problem("unknown_file", format!("cannot tell what {path} holds"))
                    .hint("a rule file ends in .rules")),
            };
            match includes {
                Ok(includes) => waiting
                    .extend(includes.into_iter().map(|Include { path, span }| (span.source.beside(&path), Some(span)))),
                Err(problem) => problems.push(problem),
            }
        }
        // With a file missing, the names that it defines would all be reported too.
        if !problems.is_empty() {
            problems.extend_from_slice(files.problems());
        }
        Error::unless_empty(problems)?;
        let rules = Rules::compile(files, inputs, &[], &mut terms)?;
        Ok(Arc::new(Program { rules, terms: Arc::new(terms), files: seen.into_iter().collect() }))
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

    /// The relations that `#show` names, or all of them if there is no `#show`.
    pub fn shown(&self) -> Vec<RelationId> {
        self.rules.shown().map_or_else(|| self.relations().map(|(id, _)| id).collect(), <[_]>::to_vec)
    }

    /// The values that the files mention.
    pub fn terms(&self) -> &Terms {
        &self.terms
    }
}
