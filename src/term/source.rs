//! Source files, and places in them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// The text of a grammar, rule or model file, with the name to give it in messages.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    /// Usually a path.
    pub name: String,
    /// The whole text.
    pub text: String,
}

impl Source {
    /// A source to share among the spans that point into it. A byte order mark is dropped, and every line ends in `\n`.
    pub fn new(name: &str, text: &str) -> Arc<Source> {
        Arc::new(Source {
            name: name.to_string(),
            text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"),
        })
    }

    /// These bytes of the text.
    pub fn span(self: &Arc<Source>, range: Range<usize>) -> Span {
        Span { source: self.clone(), range }
    }

    /// The path that this file means by `relative`, in one spelling, so that each file is read once.
    pub fn beside(&self, relative: &str) -> String {
        let folder = self.name.rfind('/').filter(|_| !relative.starts_with('/')).map_or("", |end| &self.name[..=end]);
        let mut steps = vec![];
        for step in folder.split_terminator('/').chain(relative.split('/')).filter(|step| *step != ".") {
            match (step, steps.last()) {
                ("..", Some(last)) if !matches!(*last, ".." | "") => drop(steps.pop()),
                _ => steps.push(step),
            }
        }
        steps.join("/")
    }
}

/// A stretch of a source. It displays as `name:line`.
#[derive(Clone, PartialEq, Eq)]
pub struct Span {
    /// The file.
    pub source: Arc<Source>,
    /// Bytes of its text.
    pub range: Range<usize>,
}

impl Span {
    /// The text that it covers.
    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The line that it starts on, from 1.
    pub fn line(&self) -> usize {
        1 + self.source.text[..self.range.start].matches('\n').count()
    }

    /// From the start of this to the end of a later span.
    pub fn to(&self, later: &Span) -> Span {
        self.source.span(self.range.start..later.range.end)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
