//! Errors as values: one shape, and one renderer.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::Span;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One problem.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    /// Names the kind of problem, for programs: `unknown_name`, `limit`, `impossible`.
    pub code: &'static str,
    /// What is wrong, in a line.
    pub title: String,
    /// The places involved, the main one first, each with a few words or none.
    pub labels: Vec<(Span, String)>,
    /// What to do about it.
    pub hint: Option<String>,
}

impl Diagnostic {
    /// A problem with no place yet.
    pub fn new(code: &'static str, title: impl Into<String>) -> Diagnostic {
        Diagnostic { code, title: title.into(), labels: vec![], hint: None }
    }

    /// Underlines a place.
    pub fn at(self, span: &Span) -> Diagnostic {
        self.label(span, "")
    }

    /// Underlines a place, with a few words.
    pub fn label(mut self, span: &Span, words: impl Into<String>) -> Diagnostic {
        self.labels.push((span.clone(), words.into()));
        self
    }

    /// Says what to do.
    pub fn hint(self, hint: impl Into<String>) -> Diagnostic {
        Diagnostic { hint: Some(hint.into()), ..self }
    }

    /// Replaces the hint with the known name that `name` may be a slip for, if there is one.
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        match nearest(name, known) {
            Some(meant) => self.hint(format!("did you mean `{meant}`?")),
            None => self,
        }
    }
}

/// The known name nearest to `name`, if it is near enough to be a slip.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (lower, allowed) = (name.to_lowercase(), name.len().div_ceil(3).min(3));
    let candidates = known.into_iter().filter(|other| *other != name && other.len().abs_diff(name.len()) <= allowed);
    let (edits, meant) = candidates.map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other)).min()?;
    (edits <= allowed && edits < name.len()).then_some(meant)
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut snippets: Vec<(&Span, Snippet<_>)> = vec![];
        for (i, (span, words)) in self.labels.iter().enumerate() {
            let kind = if i == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            let annotation = kind.span(span.range.clone()).label((!words.is_empty()).then_some(words.as_str()));
            match snippets.iter_mut().find(|(first, _)| first.source == span.source) {
                Some((_, snippet)) => *snippet = snippet.clone().annotation(annotation),
                None => snippets
                    .push((span, Snippet::source(&span.source.text).path(&span.source.name).annotation(annotation))),
            }
        }
        let group = Group::with_title(Level::ERROR.primary_title(&self.title))
            .elements(snippets.into_iter().map(|(_, snippet)| snippet))
            .elements(self.hint.iter().map(|hint| Level::HELP.message(hint.replace(char::is_control, " "))));
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

/// Everything that went wrong in one step: at least one problem.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Vec<Diagnostic>);

/// Past this many, problems are counted and not shown.
const MOST_SHOWN: usize = 20;

impl Error {
    /// One problem with no place.
    pub fn new(code: &'static str, title: impl Into<String>) -> Error {
        Diagnostic::new(code, title).into()
    }

    /// Fails if there are any problems.
    pub fn unless_empty(problems: Vec<Diagnostic>) -> Result<()> {
        if problems.is_empty() { Ok(()) } else { Err(Error(problems)) }
    }

    /// Both results, or the problems of both.
    pub fn both<A, B>(a: Result<A>, b: Result<B>) -> Result<(A, B)> {
        match (a, b) {
            (Err(a), Err(b)) => Err(Error([a.0, b.0].concat())),
            (a, b) => Ok((a?, b?)),
        }
    }

    /// The code of the first problem.
    pub fn code(&self) -> &'static str {
        self.0[0].code
    }

    /// The problems, in the order found.
    pub fn problems(&self) -> &[Diagnostic] {
        &self.0
    }

    /// The same error, with each problem changed.
    pub fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Error {
        Error(self.0.into_iter().map(change).collect())
    }

    /// Says which of many inputs was at fault: `episode 12: …`.
    pub fn within(self, place: impl fmt::Display) -> Error {
        self.map(|problem| Diagnostic { title: format!("{place}: {}", problem.title), ..problem })
    }
}

impl From<Diagnostic> for Error {
    fn from(problem: Diagnostic) -> Error {
        Error(vec![problem])
    }
}

impl IntoIterator for Error {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, problem) in self.0.iter().take(MOST_SHOWN).enumerate() {
            write!(f, "{}{problem}", if i == 0 { "" } else { "\n\n" })?;
        }
        match self.0.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n\nand {more} more errors"),
        }
    }
}

impl std::error::Error for Error {}
