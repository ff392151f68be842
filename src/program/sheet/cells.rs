//! What the cells of a column mean. A column is judged as a whole: `12345` is a code if `00501` stands above it.

use std::borrow::Cow;

use chrono::{Datelike, Days, NaiveDate};
use unicode_normalization::UnicodeNormalization;

use super::numbers::{Mark, Numeral};
use crate::term::{Terms, Value};

const DATE_FORMATS: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
];

/// A column of dates often has one of these at either end of its name.
#[rustfmt::skip]
const DATE_NAMES: &[&str] = &[
    "date", "dob", "born", "birthdate", "birthday", "deadline", "expires", "expiry", "created", "updated", "modified",
    "installed", "hired", "joined", "founded", "published", "released", "started", "ended",
];

/// What stands for no value in a column of numbers, dates or truth values.
const MISSING: &[&str] = &["", "-", "–", "—", ".", "?", "na", "n/a", "nan", "null", "none", "#n/a"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Text,
    Truth,
    Date(&'static str),
    /// Days as spreadsheets count them, which is what they save if a column has lost its format.
    SerialDate,
    /// Numbers that need no decimal mark.
    Whole,
    Number(Mark),
    /// Numbers that can be read with either decimal mark, differently, as in this row.
    Undecided {
        row: usize,
    },
}

pub enum Cell<'a> {
    Empty,
    Truth(bool),
    Number(f64),
    Text(Cow<'a, str>),
}

impl Cell<'_> {
    pub fn value(self, terms: &mut Terms) -> Option<Value> {
        match self {
            Cell::Empty => None,
            Cell::Truth(truth) => Some(Value::truth(truth)),
            Cell::Number(number) => Value::number(number),
            Cell::Text(text) => Some(terms.text(&text)),
        }
    }
}

impl Format {
    pub fn of<'a>(name: &str, cells: impl Iterator<Item = &'a str> + Clone) -> Format {
        let present = cells.enumerate().filter(|(_, cell)| !is_missing(cell));
        let all = |holds: &dyn Fn(&str) -> bool| present.clone().all(|(_, cell)| holds(cell));
        let mut dates = DATE_FORMATS.iter().filter(|format| all(&|cell| date(cell, format).is_some()));
        match (dates.next(), dates.next()) {
            _ if present.clone().next().is_none() => Format::Text,
            (Some(format), None) => Format::Date(format),
            // Nothing tells the day from the month, so the cells stay as they were written.
            (Some(_), Some(_)) => Format::Text,
            _ if all(&|cell| truth(cell).is_some()) => Format::Truth,
            _ if names_dates(name) && all(&|cell| serial_date(cell).is_some()) => Format::SerialDate,
            _ => Format::of_numbers(present),
        }
    }

    /// A column holds numbers if most of its cells do, all in one unit.
    fn of_numbers<'a>(cells: impl Iterator<Item = (usize, &'a str)>) -> Format {
        let (mut lead, mut points, mut commas, mut undecided, mut unit) = (0isize, 0, 0, None, None);
        for (row, cell) in cells {
            let numeral = Numeral::of(cell);
            if numeral.is_code() {
                return Format::Text;
            }
            let values = (numeral.value(Mark::Point), numeral.value(Mark::Comma));
            lead += if values == (None, None) { -1 } else { 1 };
            match values {
                (None, None) => continue,
                (Some(_), None) => points += 1,
                (None, Some(_)) => commas += 1,
                (point, comma) => undecided = undecided.or((point != comma).then_some(row)),
            }
            if !numeral.unit.is_empty() && *unit.get_or_insert(numeral.unit) != numeral.unit {
                return Format::Text;
            }
        }
        match undecided {
            _ if lead <= 0 => Format::Text,
            _ if points + commas > 0 => Format::Number(if commas > points { Mark::Comma } else { Mark::Point }),
            Some(row) => Format::Undecided { row },
            None => Format::Whole,
        }
    }

    /// The decimal mark that the column shows.
    pub fn mark(self) -> Option<Mark> {
        if let Format::Number(mark) = self { Some(mark) } else { None }
    }

    /// A cell that does not fit the format is text.
    pub fn read(self, cell: &str) -> Cell<'_> {
        let fitting = match self {
            Format::Text => None,
            Format::Truth => truth(cell).map(Cell::Truth),
            Format::Date(format) => date(cell, format).map(|date| Cell::Text(date.to_string().into())),
            Format::SerialDate => serial_date(cell).map(|date| Cell::Text(date.to_string().into())),
            _ => Numeral::of(cell).value(self.mark().unwrap_or(Mark::Point)).map(Cell::Number),
        };
        fitting.unwrap_or_else(|| match cell {
            _ if cell.is_empty() || (self != Format::Text && is_missing(cell)) => Cell::Empty,
            _ if cell.is_ascii() => Cell::Text(cell.into()),
            _ => Cell::Text(cell.replace('\u{a0}', " ").nfc().collect()),
        })
    }
}

/// Spreadsheets write their errors as `#DIV/0!` or `#NAME?`.
fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|mark| cell.eq_ignore_ascii_case(mark)) || (cell.starts_with('#') && cell.ends_with(['!', '?']))
}

fn truth(cell: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .into_iter()
        .find(|(word, _)| cell.eq_ignore_ascii_case(word))
        .map(|(_, truth)| truth)
}

fn date(cell: &str, format: &str) -> Option<NaiveDate> {
    NaiveDate::parse_from_str(cell, format).ok().filter(|date| date.year() >= 1000)
}

/// Only its name tells a column of serial dates from one of numbers. `Sales to date` is an amount.
fn names_dates(name: &str) -> bool {
    let name = name.replace("Date", " date").to_lowercase();
    let words = Vec::from_iter(name.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty()));
    !words.contains(&"to") && words.first().into_iter().chain(words.last()).any(|word| DATE_NAMES.contains(word))
}

/// From 1927 to 2099. Smaller numbers may be years.
fn serial_date(cell: &str) -> Option<NaiveDate> {
    let days = cell.parse().ok().filter(|days| (10_000..=73_050).contains(days))?;
    NaiveDate::from_ymd_opt(1899, 12, 30)?.checked_add_days(Days::new(days))
}
