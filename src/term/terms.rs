//! Interning: the contents behind values.

use std::cmp::Ordering;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{HostFunction, Value};

/// How deeply a term may nest.
pub const MAX_TERM_DEPTH: usize = 200;
/// How many parts a term may have when written out.
pub const MAX_TERM_SIZE: usize = 10_000_000;

/// What a value is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View<'a> {
    /// `3` or `0.25`.
    Number(f64),
    /// `yes`.
    Symbol(&'a str),
    /// `"sky blue"`.
    Text(&'a str),
    /// `ask(1, 2)`: a symbol and its arguments. A tuple's symbol is [`Value::TUPLE`].
    Compound(Value, &'a [Value]),
    /// `{1, 2}`, in the order of [`Terms::compare`].
    Set(&'a [Value]),
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
enum Kind {
    Symbol,
    Text,
    Compound(Value),
    Set,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    kind: Kind,
    /// A range of `letters` or of `parts`, by kind.
    start: usize,
    len: usize,
    depth: u32,
    size: u32,
}

/// Holds each symbol, text, compound term and set once.
///
/// Interners stack: [`Terms::above`] starts one that sees every value of a frozen one, and whose own values go
/// when it does. So a conversation's new words leak nothing.
#[derive(Clone, Debug)]
pub struct Terms {
    below: Option<Arc<Terms>>,
    first_id: usize,
    entries: Vec<Entry>,
    letters: String,
    parts: Vec<Value>,
    by_hash: HashTable<(u64, Value)>,
    /// In the lowest layer only. They go wherever values are made, since they make values.
    functions: Vec<HostFunction>,
}

impl Default for Terms {
    fn default() -> Terms {
        let mut terms = Terms::layer(None);
        let constants = ["false", "true", ""].map(|name| terms.symbol(name));
        debug_assert_eq!(constants, [Value::FALSE, Value::TRUE, Value::TUPLE]);
        terms
    }
}

impl Terms {
    pub(crate) fn with_host_functions(functions: Vec<HostFunction>) -> Terms {
        Terms { functions, ..Terms::default() }
    }

    pub(crate) fn host_functions(&self) -> &[HostFunction] {
        &self.layers().last().unwrap_or(self).functions
    }

    /// An interner that adds to a frozen one.
    pub fn above(below: &Arc<Terms>) -> Terms {
        Terms::layer(Some(below.clone()))
    }

    fn layer(below: Option<Arc<Terms>>) -> Terms {
        let first_id = below.as_ref().map_or(0, |terms| terms.first_id + terms.entries.len());
        let (entries, letters, parts, by_hash, functions) = Default::default();
        Terms { below, first_id, entries, letters, parts, by_hash, functions }
    }

    /// The symbol of this name.
    pub fn symbol(&mut self, name: &str) -> Value {
        self.intern(Kind::Symbol, name, &[])
    }

    /// The value of this text.
    pub fn text(&mut self, text: &str) -> Value {
        self.intern(Kind::Text, text, &[])
    }

    /// The term `name(arguments…)`, where `name` is a symbol.
    pub fn compound(&mut self, name: Value, arguments: &[Value]) -> Value {
        self.intern(Kind::Compound(name), "", arguments)
    }

    /// The set of these members, given in any order.
    pub fn set(&mut self, mut members: Vec<Value>) -> Value {
        members.sort_unstable_by(|a, b| self.compare(*a, *b));
        members.dedup();
        self.intern(Kind::Set, "", &members)
    }

    /// The symbol of this name, if anything has mentioned it.
    pub fn find_symbol(&self, name: &str) -> Option<Value> {
        self.find(Kind::Symbol, name, &[]).ok()
    }

    /// The value of this text, if anything has mentioned it.
    pub fn find_text(&self, text: &str) -> Option<Value> {
        self.find(Kind::Text, text, &[]).ok()
    }

    /// The term `name(arguments…)`, if anything has mentioned it.
    pub fn find_compound(&self, name: Value, arguments: &[Value]) -> Option<Value> {
        self.find(Kind::Compound(name), "", arguments).ok()
    }

    /// The name of every symbol, for suggestions.
    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        self.layers().flat_map(|layer| {
            let symbols = layer.entries.iter().filter(|entry| entry.kind == Kind::Symbol);
            symbols.map(|entry| &layer.letters[entry.start..][..entry.len])
        })
    }

    /// What a value is. It must come from this interner or one below it.
    #[inline]
    pub fn view(&self, value: Value) -> View<'_> {
        let Some((layer, entry)) = self.entry(value) else {
            return View::Number(value.as_number().unwrap_or(f64::NAN));
        };
        let range = entry.start..entry.start + entry.len;
        match entry.kind {
            Kind::Symbol => View::Symbol(&layer.letters[range]),
            Kind::Text => View::Text(&layer.letters[range]),
            Kind::Compound(name) => View::Compound(name, &layer.parts[range]),
            Kind::Set => View::Set(&layer.parts[range]),
        }
    }

    /// The letters of a text or symbol.
    pub fn as_str(&self, value: Value) -> Option<&str> {
        match self.view(value) {
            View::Symbol(letters) | View::Text(letters) => Some(letters),
            _ => None,
        }
    }

    /// Whether a term is within [`MAX_TERM_DEPTH`] and [`MAX_TERM_SIZE`]. Whatever builds terms in a loop must ask,
    /// because comparing and printing recurse.
    pub fn within_limits(&self, value: Value) -> bool {
        let (depth, size) = self.extent(value);
        depth as usize <= MAX_TERM_DEPTH && size as usize <= MAX_TERM_SIZE
    }

    /// Orders by content, as clingo does: numbers, symbols, texts, compound terms; then sets.
    pub fn compare(&self, a: Value, b: Value) -> Ordering {
        if a == b {
            return Ordering::Equal;
        }
        let rank = |view| match view {
            View::Number(_) => 0,
            View::Symbol(_) => 1,
            View::Text(_) => 2,
            View::Compound(..) => 3,
            View::Set(_) => 4,
        };
        match (self.view(a), self.view(b)) {
            (View::Number(a), View::Number(b)) => a.total_cmp(&b),
            (View::Symbol(a), View::Symbol(b)) | (View::Text(a), View::Text(b)) => a.cmp(b),
            (View::Compound(f, a), View::Compound(g, b)) => {
                a.len().cmp(&b.len()).then_with(|| self.compare(f, g)).then_with(|| self.compare_rows(a, b))
            }
            (View::Set(a), View::Set(b)) => self.compare_rows(a, b),
            (a, b) => rank(a).cmp(&rank(b)),
        }
    }

    /// Orders rows by content, from the left.
    pub fn compare_rows(&self, a: &[Value], b: &[Value]) -> Ordering {
        a.iter().zip(b).find(|(a, b)| a != b).map_or(a.len().cmp(&b.len()), |(a, b)| self.compare(*a, *b))
    }

    /// A value as it is written in a file: `ask("sky blue",2)`.
    pub fn show(&self, value: Value) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| match self.view(value) {
            View::Number(number) => write_number(f, number),
            View::Symbol(name) => f.write_str(name),
            View::Text(text) => write_quoted(f, text),
            View::Compound(Value::TUPLE, [only]) => write!(f, "({},)", self.show(*only)),
            View::Compound(name, arguments) => write!(f, "{}({})", self.show(name), self.show_list(arguments)),
            View::Set(members) => write!(f, "{{{}}}", self.show_list(members)),
        })
    }

    /// A fact as it is written in a file, without the full stop.
    pub fn show_fact(&self, relation: &str, row: &[Value]) -> String {
        if row.is_empty() { relation.to_string() } else { format!("{relation}({})", self.show_list(row)) }
    }

    /// A hash of how a row is written. It is FNV-1a, which unlike the standard hashers is the same on every platform
    /// and in every release.
    pub(crate) fn digest(&self, row: &[Value]) -> u64 {
        let stir = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.show_fact("", row).bytes().fold(0xcbf2_9ce4_8422_2325, stir)
    }

    /// A value for people to read: as [`Terms::show`], but a text has no quotes.
    pub fn plain(&self, value: Value) -> String {
        self.as_str(value).map_or_else(|| self.show(value).to_string(), str::to_string)
    }

    fn show_list<'a>(&'a self, values: &'a [Value]) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| {
            values.iter().enumerate().try_for_each(|(i, value)| {
                f.write_str(if i == 0 { "" } else { "," })?;
                (&self.show(*value) as &dyn fmt::Display).fmt(f)
            })
        })
    }

    #[inline]
    fn entry(&self, value: Value) -> Option<(&Terms, &Entry)> {
        let id = value.id()?;
        let layer = self.layers().find(|layer| layer.first_id <= id)?;
        Some((layer, &layer.entries[id - layer.first_id]))
    }

    fn layers(&self) -> impl Iterator<Item = &Terms> {
        std::iter::successors(Some(self), |layer| layer.below.as_deref())
    }

    fn extent(&self, value: Value) -> (u32, u32) {
        self.entry(value).map_or((0, 1), |(_, entry)| (entry.depth, entry.size))
    }

    /// The value with this content, or else the hash to file it under.
    fn find(&self, kind: Kind, letters: &str, parts: &[Value]) -> Result<Value, u64> {
        let hash = FxBuildHasher.hash_one((kind, letters, parts));
        let wanted = match kind {
            Kind::Symbol => View::Symbol(letters),
            Kind::Text => View::Text(letters),
            Kind::Compound(name) => View::Compound(name, parts),
            Kind::Set => View::Set(parts),
        };
        self.layers()
            .find_map(|layer| layer.by_hash.find(hash, |(full, value)| *full == hash && layer.view(*value) == wanted))
            .map(|(_, value)| *value)
            .ok_or(hash)
    }

    fn intern(&mut self, kind: Kind, letters: &str, parts: &[Value]) -> Value {
        self.find(kind, letters, parts).unwrap_or_else(|hash| {
            let (start, len) = match kind {
                Kind::Symbol | Kind::Text => (self.letters.len(), letters.len()),
                Kind::Compound(_) | Kind::Set => (self.parts.len(), parts.len()),
            };
            let extents = parts.iter().map(|part| self.extent(*part));
            let (depth, size) =
                extents.fold((0, 1u32), |(d, s), (depth, size)| (d.max(depth + 1), s.saturating_add(size)));
            let value = Value::interned((self.first_id + self.entries.len()) as u32);
            self.letters.push_str(letters);
            self.parts.extend_from_slice(parts);
            self.entries.push(Entry { kind, start, len, depth, size });
            self.by_hash.insert_unique(hash, (hash, value), |(hash, _)| *hash);
            value
        })
    }
}

fn write_number(f: &mut fmt::Formatter<'_>, number: f64) -> fmt::Result {
    match number {
        f64::INFINITY => f.write_str("#sup"),
        f64::NEG_INFINITY => f.write_str("#inf"),
        _ if number != 0.0 && !(1e-5..1e16).contains(&number.abs()) => write!(f, "{number:e}"),
        _ => write!(f, "{number}"),
    }
}

/// Control characters are escaped, so that printed facts cannot drive a terminal.
fn write_quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_str("\"")?;
    for letter in text.chars() {
        match letter {
            '"' | '\\' => write!(f, "\\{letter}")?,
            '\n' => f.write_str("\\n")?,
            _ if letter.is_control() => write!(f, "{}", letter.escape_unicode())?,
            _ => write!(f, "{letter}")?,
        }
    }
    f.write_str("\"")
}
