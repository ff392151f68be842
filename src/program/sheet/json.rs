//! Tables in JSON and JSON Lines.

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::File;
use super::cells::Format;
use crate::program::Records;
use crate::program::records::{OBJECT_HINT, each_leaf};
use crate::term::{Diagnostic, Result, Terms};

/// Objects, alone or in lists. If `may_wrap`, a lone object with one list of objects stands for that list.
pub fn objects(file: File, may_wrap: bool) -> Result<Vec<Json>, Diagnostic> {
    let mut stream = serde_json::Deserializer::from_str(file.text).into_iter::<Json>();
    let (mut rows, mut start) = (vec![], 0);
    while let Some(value) = stream.next() {
        let before = rows.len();
        match value.map_err(|error| not_json(file, &error))? {
            Json::Array(list) => rows.extend(list),
            row => rows.push(row),
        }
        if let Some(at) = rows[before..].iter().position(|row| !row.is_object()) {
            let title = format!("row {} is not an object with named fields", before + at + 1);
            return Err(file.problem_from(title, start).hint(OBJECT_HINT));
        }
        start = stream.byte_offset();
    }
    if let ([Json::Object(only)], true) = (&mut rows[..], may_wrap && file.text.trim_start().starts_with('{')) {
        let lists = only.values_mut().filter_map(Json::as_array_mut);
        if let [list] = &mut Vec::from_iter(lists.filter(|list| list.first().is_some_and(Json::is_object)))[..] {
            return Ok(std::mem::take(list));
        }
    }
    Ok(rows)
}

/// Exports often hold numbers and dates as texts, so the texts of a field are read like a column of cells.
pub fn records(objects: &[Json], terms: &mut Terms) -> Result<Records> {
    let mut columns = FxHashMap::<String, Vec<&str>>::default();
    for object in objects {
        each_leaf("", object, &mut |name, leaf| {
            columns.entry(name.to_string()).or_default().extend(leaf.as_str().map(str::trim))
        });
    }
    let formats = columns.iter().map(|(name, cells)| (name.as_str(), Format::of(name, cells.iter().copied())));
    let formats = FxHashMap::from_iter(formats);
    Records::of_objects(objects, terms, |name, text, terms| formats[name].read(text.trim()).value(terms))
}

fn not_json(file: File, error: &serde_json::Error) -> Diagnostic {
    let lines_before = file.text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let at =
        file.text.floor_char_boundary(lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1));
    file.problem(format!("this is not JSON: {error}"), at..file.text.ceil_char_boundary(at + 1))
}
