//! Facts, stored flat, and a quick reader for the plainest of them. The grammar reads whatever this declines.

use crate::term::{Span, Terms, Value};

/// The facts of one relation, as written.
#[derive(Debug, Default)]
pub struct Facts {
    /// The rows, end to end.
    pub values: Vec<Value>,
    /// Where each row was written.
    pub spans: Vec<Span>,
}

impl Facts {
    pub fn push(&mut self, row: &[Value], span: Span) {
        self.values.extend_from_slice(row);
        self.spans.push(span);
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Value]> {
        let arity = self.values.len() / self.spans.len().max(1);
        (0..self.spans.len()).map(move |at| &self.values[at * arity..][..arity])
    }
}

/// Reads `name(1, two, "three").` from the start of `text` into `row`. Returns the name and the bytes read.
pub fn read_plain<'a>(text: &'a str, row: &mut Vec<Value>, terms: &mut Terms) -> Option<(&'a str, usize)> {
    let (name, rest) = split_name(text)?;
    let mut rest = rest.strip_prefix('(')?;
    row.clear();
    loop {
        let (value, after) = split_value(rest.trim_start_matches(' '), terms)?;
        row.push(value);
        match after.strip_prefix(',') {
            Some(more) => rest = more,
            None => {
                return after
                    .strip_prefix(").")
                    .filter(|end| !end.starts_with('.'))
                    .map(|end| (name, text.len() - end.len()));
            }
        }
    }
}

fn split_value<'a>(text: &'a str, terms: &mut Terms) -> Option<(Value, &'a str)> {
    match text.as_bytes().first()? {
        b'"' => {
            let (letters, rest) = split_while(&text[1..], |byte| !matches!(byte, b'"' | b'\\' | b'\n'));
            rest.strip_prefix('"').map(|rest| (terms.text(letters), rest))
        }
        b'-' | b'0'..=b'9' => {
            let (digits, rest) = split_while(text, |byte| matches!(byte, b'-' | b'.' | b'0'..=b'9'));
            // Rust also reads `1.` and `-.5`, which the grammar does not.
            let well_formed = !digits.ends_with('.') && !digits.starts_with("-.");
            Some((Value::number(digits.parse().ok().filter(|_| well_formed)?)?, rest))
        }
        _ => split_name(text).map(|(name, rest)| (terms.symbol(name), rest)),
    }
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = split_while(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (name.as_bytes().first()?.is_ascii_lowercase() && !matches!(name, "not" | "in")).then_some((name, rest))
}

fn split_while(text: &str, keep: impl Fn(u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !keep(byte)).unwrap_or(text.len()))
}
