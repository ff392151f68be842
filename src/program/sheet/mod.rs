//! Tables as people save them: CSV, TSV, JSON and JSON Lines.

mod cells;
mod delimited;
mod json;
mod numbers;

use std::ops::Range;

use serde_json::Value as Json;

use super::{Records, Rows};
use crate::term::{Diagnostic, Result, Source, Terms};

/// A table read from a file. As [`Rows`], its numbers, dates and truth values are in one spelling.
///
/// ```
/// let sheet = whichone::program::Sheet::read("prices.csv", b"Our prices\n\ncode;price\n007;1,50\n")?;
/// assert_eq!(sheet.row(0), serde_json::json!({"code": "007", "price": "1,50"}));
/// # Ok::<(), whichone::term::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sheet(Content);

#[derive(Clone, Debug)]
enum Content {
    Delimited(delimited::Grid),
    Objects(Vec<Json>),
}

impl Sheet {
    /// Reads the bytes of a file in UTF-8, or in UTF-16 with a byte order mark. `name` is for messages, and its
    /// extension tells JSON from delimited text; with another extension, the first character does.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Sheet> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let file = File { name, text: &text };
        if let Some(at) = malformed.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten() {
            let problem = file.problem("this table is not Unicode text", at..text.ceil_char_boundary(at + 1));
            return Err(problem.hint("save it again as CSV in UTF-8").into());
        }
        let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
        let is_json = match extension.as_deref() {
            Some("json" | "jsonl" | "ndjson") => true,
            Some("csv" | "tsv") => false,
            _ => text.trim_start().starts_with(['[', '{']),
        };
        Ok(Sheet(match () {
            _ if text.trim().is_empty() => return Err(Diagnostic::new("bad_table", format!("{name} is empty")).into()),
            _ if is_json => Content::Objects(json::objects(file, extension.as_deref() == Some("json"))?),
            _ => Content::Delimited(delimited::Grid::read(file)?),
        }))
    }

    /// The number of data rows.
    pub fn len(&self) -> usize {
        match &self.0 {
            Content::Delimited(grid) => grid.len(),
            Content::Objects(objects) => objects.len(),
        }
    }

    /// Whether there are no data rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The data row at an index, with its cells as they were written.
    pub fn row(&self, index: usize) -> Json {
        match &self.0 {
            Content::Delimited(grid) => grid.row(index).collect(),
            Content::Objects(objects) => objects[index].clone(),
        }
    }
}

impl Rows for Sheet {
    fn records(&self, terms: &mut Terms) -> Result<Records> {
        match &self.0 {
            Content::Delimited(grid) => Ok(grid.records(terms)),
            Content::Objects(objects) => json::records(objects, terms),
        }
    }
}

/// A table's text. It is copied into a [`Source`] only if there is something to report.
#[derive(Clone, Copy)]
struct File<'a> {
    name: &'a str,
    text: &'a str,
}

impl File<'_> {
    fn problem(self, title: impl Into<String>, bytes: Range<usize>) -> Diagnostic {
        let source = Source { name: self.name.to_string(), text: self.text.to_string() };
        Diagnostic::new("bad_table", title).at(&std::sync::Arc::new(source).span(bytes))
    }

    /// A problem with the rest of the first line that has text at or after a byte.
    fn problem_from(self, title: impl Into<String>, byte: usize) -> Diagnostic {
        let rest = self.text[self.text.floor_char_boundary(byte)..].trim_start_matches(['\r', '\n']);
        let start = self.text.len() - rest.len();
        self.problem(title, start..start + rest.find(['\r', '\n']).unwrap_or(rest.len()))
    }
}
