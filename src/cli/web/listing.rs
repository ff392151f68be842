//! Items as rows of text, searched and sent a few at a time.

use std::sync::OnceLock;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value as Json, json};
use whichone::program::{Rows, Sheet};

pub const PAGE_ROWS: usize = 50;
/// A longer cell is cut short.
const MOST_CELL_CHARS: usize = 300;
/// Any further words of a search are passed over.
const MOST_SEARCH_WORDS: usize = 20;

pub struct Listing {
    source: Source,
    /// Each row's cells in lower case, made at the first search.
    searched: OnceLock<Vec<String>>,
}

enum Source {
    Sheet(Sheet),
    Items(Vec<Json>),
}

#[derive(Serialize)]
pub struct Row {
    item: usize,
    /// As pairs, because JavaScript would reorder columns that are named by numbers.
    cells: Vec<(String, String)>,
}

impl Listing {
    pub fn of_sheet(sheet: Sheet) -> Listing {
        Listing { source: Source::Sheet(sheet), searched: OnceLock::new() }
    }

    pub fn of_items(items: Vec<Json>) -> Listing {
        Listing { source: Source::Items(items), searched: OnceLock::new() }
    }

    pub fn rows(&self) -> &dyn Rows {
        match &self.source {
            Source::Sheet(sheet) => sheet,
            Source::Items(items) => items,
        }
    }

    pub fn len(&self) -> usize {
        match &self.source {
            Source::Sheet(sheet) => sheet.len(),
            Source::Items(items) => items.len(),
        }
    }

    pub fn row(&self, item: usize) -> Row {
        let shorten = |mut text: String| {
            if let Some((end, _)) = text.char_indices().nth(MOST_CELL_CHARS) {
                text.replace_range(end.., "…");
            }
            text
        };
        Row { item, cells: self.cells(item).into_iter().map(|(name, text)| (name, shorten(text))).collect() }
    }

    /// One page of the rows that hold every word of `search`, and how many do.
    pub fn page(&self, search: &str, from: usize) -> Json {
        let search = search.to_lowercase();
        let words = Vec::from_iter(search.split_whitespace().take(MOST_SEARCH_WORDS));
        let line = |item| Vec::from_iter(self.cells(item).into_values()).join(" ").to_lowercase();
        let lines = || self.searched.get_or_init(|| (0..self.len()).map(line).collect());
        let found =
            Vec::from_iter((0..self.len()).filter(|item| words.iter().all(|word| lines()[*item].contains(word))));
        let rows = Vec::from_iter(found.iter().skip(from).take(PAGE_ROWS).map(|item| self.row(*item)));
        json!({ "found": found.len(), "rows": rows })
    }

    fn cells(&self, item: usize) -> IndexMap<String, String> {
        let row = match &self.source {
            Source::Sheet(sheet) => sheet.row(item),
            Source::Items(items) => items[item].clone(),
        };
        row.as_object().into_iter().flatten().map(|(name, cell)| (name.clone(), text(cell))).collect()
    }
}

fn text(cell: &Json) -> String {
    match cell {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        Json::Array(members) => Vec::from_iter(members.iter().map(text)).join(", "),
        other => other.to_string(),
    }
}
