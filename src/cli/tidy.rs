//! Results as a tidy table, one observation to a row, for other programs to read.

use serde_json::{Map, Value as Json, json};

use crate::views::printable;

/// The options that ask for one.
#[derive(clap::Args, Clone, Copy)]
pub struct Format {
    /// Print tidy CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// The named cells of one row. Rows need not have the same names.
pub type Row = Map<String, Json>;

/// A row from a JSON object.
pub fn row(object: Json) -> Row {
    if let Json::Object(row) = object { row } else { Row::new() }
}

impl Format {
    /// `None` if the results are for a person to read.
    pub fn write(self, rows: &[Row]) -> Option<String> {
        match self {
            Format { csv: true, .. } => Some(csv(rows)),
            Format { json: true, .. } => Some(format!("{:#}\n", json!(rows))),
            _ => None,
        }
    }
}

fn csv(rows: &[Row]) -> String {
    let columns = indexmap::IndexSet::<&String>::from_iter(rows.iter().flat_map(Row::keys));
    let mut writer = csv::Writer::from_writer(vec![]);
    let header = Vec::from_iter(columns.iter().map(|name| cell(&json!(name))));
    let records =
        rows.iter().map(|row| columns.iter().map(|name| row.get(*name).map_or(String::new(), cell)).collect());
    for record in [header].into_iter().chain(records).filter(|_| !columns.is_empty()) {
        writer.write_record(record).expect("records are of one length, and go to memory");
    }
    String::from_utf8(writer.into_inner().expect("it writes to memory")).expect("it was given text")
}

/// A text that a spreadsheet would take for a formula gets an apostrophe, which makes it text there.
fn cell(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) if printable(text).trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{}", printable(text))
        }
        Json::String(text) => printable(text),
        _ => value.to_string(),
    }
}
