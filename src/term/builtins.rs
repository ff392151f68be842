//! The functions that rules and models share.

use std::ops::RangeInclusive;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::sound::sound;
use super::words::{Piece, normalise, pieces};
use super::{Binary, Terms, Unary, Value, View};

/// The longest text that a function may build, in bytes.
const MAX_TEXT_BYTES: usize = 1 << 20;

type Apply = fn(&[Value], &mut Terms) -> Option<Value>;

/// A built-in function.
#[derive(Clone, Copy, Debug)]
pub enum Builtin {
    /// Of one number.
    Unary(Unary),
    /// Of two numbers.
    Binary(Binary),
    /// Of texts, sets and terms: the least and most arguments, and the function.
    Symbolic(usize, usize, Apply),
}

const BUILTINS: &[(&str, Builtin)] = &[
    ("abs", Builtin::Unary(Unary::Abs)),
    ("exp", Builtin::Unary(Unary::Exp)),
    ("log", Builtin::Unary(Unary::Log)),
    ("sqrt", Builtin::Unary(Unary::Sqrt)),
    ("sigmoid", Builtin::Unary(Unary::Sigmoid)),
    ("softplus", Builtin::Unary(Unary::Softplus)),
    ("tanh", Builtin::Unary(Unary::Tanh)),
    ("sin", Builtin::Unary(Unary::Sin)),
    ("cos", Builtin::Unary(Unary::Cos)),
    ("floor", Builtin::Unary(Unary::Floor)),
    ("round", Builtin::Unary(Unary::Round)),
    ("erf", Builtin::Unary(Unary::Erf)),
    ("log_gamma", Builtin::Unary(Unary::LogGamma)),
    ("min", Builtin::Binary(Binary::Min)),
    ("max", Builtin::Binary(Binary::Max)),
    ("atan2", Builtin::Binary(Binary::Atan2)),
    ("is_number", Builtin::Symbolic(1, 1, |v, _| Some(Value::truth(v[0].as_number().is_some())))),
    ("is_text", Builtin::Symbolic(1, 1, |v, terms| Some(Value::truth(matches!(terms.view(v[0]), View::Text(_)))))),
    ("to_number", Builtin::Symbolic(1, 1, to_number)),
    ("concat", Builtin::Symbolic(1, usize::MAX, concat)),
    ("length", Builtin::Symbolic(1, 1, length)),
    ("substring", Builtin::Symbolic(3, 3, substring)),
    ("lowercase", Builtin::Symbolic(1, 1, |v, terms| respell(v[0], terms, str::to_lowercase))),
    ("capitalise", Builtin::Symbolic(1, 1, |v, terms| respell(v[0], terms, capitalise))),
    ("starts_with", Builtin::Symbolic(2, 2, |v, terms| relate(v, terms, |a, b| a.starts_with(b)))),
    ("ends_with", Builtin::Symbolic(2, 2, |v, terms| relate(v, terms, |a, b| a.ends_with(b)))),
    ("contains", Builtin::Symbolic(2, 2, contains)),
    ("split", Builtin::Symbolic(2, 2, split)),
    ("nth", Builtin::Symbolic(2, 2, |v, terms| parts(v[0], terms)?.get(v[1].as_count()?.checked_sub(1)?).copied())),
    ("words", Builtin::Symbolic(1, 1, words)),
    ("sound", Builtin::Symbolic(1, 1, |v, terms| respell(v[0], terms, sound))),
    ("functor", Builtin::Symbolic(1, 1, functor)),
    ("append", Builtin::Symbolic(2, 2, append)),
    ("random", Builtin::Symbolic(1, usize::MAX, random)),
    ("union", Builtin::Symbolic(2, 2, |v, terms| combine(v, terms, |a, b| a || b))),
    ("intersection", Builtin::Symbolic(2, 2, |v, terms| combine(v, terms, |a, b| a && b))),
    ("difference", Builtin::Symbolic(2, 2, |v, terms| combine(v, terms, |a, b| a && !b))),
    ("is_subset", Builtin::Symbolic(2, 2, is_subset)),
];

impl Builtin {
    /// The function of this name.
    pub fn named(name: &str) -> Option<Builtin> {
        BUILTINS.iter().find(|(known, _)| *known == name).map(|(_, builtin)| *builtin)
    }

    /// The names of all of them.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILTINS.iter().map(|(name, _)| *name)
    }

    /// How many arguments it takes.
    pub fn arity(self) -> RangeInclusive<usize> {
        match self {
            Builtin::Unary(_) => 1..=1,
            Builtin::Binary(_) => 2..=2,
            Builtin::Symbolic(least, most, _) => least..=most,
        }
    }

    /// The result for arguments whose number is in [`Builtin::arity`]; `None` where it is not defined.
    #[inline]
    pub fn apply(self, arguments: &[Value], terms: &mut Terms) -> Option<Value> {
        match self {
            Builtin::Unary(op) => Value::number(op.apply(arguments[0].as_operand()?)),
            Builtin::Binary(op) => Value::number(op.apply(arguments[0].as_operand()?, arguments[1].as_operand()?)),
            Builtin::Symbolic(_, _, apply) => apply(arguments, terms),
        }
    }
}

/// The members of a set, or the arguments of a tuple or term.
fn parts(value: Value, terms: &Terms) -> Option<&[Value]> {
    match terms.view(value) {
        View::Set(parts) | View::Compound(_, parts) => Some(parts),
        _ => None,
    }
}

fn members(value: Value, terms: &Terms) -> Option<&[Value]> {
    if let View::Set(members) = terms.view(value) { Some(members) } else { None }
}

fn has(members: &[Value], value: Value, terms: &Terms) -> bool {
    if members.len() <= 32 {
        return members.contains(&value);
    }
    members.binary_search_by(|member| terms.compare(*member, value)).is_ok()
}

fn to_number(v: &[Value], terms: &mut Terms) -> Option<Value> {
    let parsed = || terms.as_str(v[0])?.trim().parse().ok().filter(|number: &f64| number.is_finite());
    Value::number(v[0].as_operand().or_else(parsed)?)
}

fn concat(v: &[Value], terms: &mut Terms) -> Option<Value> {
    let joined: String = v.iter().map(|value| terms.plain(*value)).collect();
    (joined.len() <= MAX_TEXT_BYTES).then(|| terms.text(&joined))
}

fn length(v: &[Value], terms: &mut Terms) -> Option<Value> {
    let letters = || Some(terms.as_str(v[0])?.chars().count());
    parts(v[0], terms).map(<[Value]>::len).or_else(letters).map(Value::count)
}

/// `substring(Text, Skip, Take)`, counted in characters.
fn substring(v: &[Value], terms: &mut Terms) -> Option<Value> {
    let (skip, take) = (v[1].as_count()?, v[2].as_count()?);
    respell(v[0], terms, |text| text.chars().skip(skip).take(take).collect())
}

fn respell(value: Value, terms: &mut Terms, change: impl Fn(&str) -> String) -> Option<Value> {
    let changed = change(terms.as_str(value)?);
    Some(terms.text(&changed))
}

fn capitalise(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn relate(v: &[Value], terms: &Terms, holds: fn(&str, &str) -> bool) -> Option<Value> {
    Some(Value::truth(holds(terms.as_str(v[0])?, terms.as_str(v[1])?)))
}

fn contains(v: &[Value], terms: &mut Terms) -> Option<Value> {
    match terms.view(v[0]) {
        View::Set(members) => Some(Value::truth(has(members, v[1], terms))),
        View::Compound(_, parts) => Some(Value::truth(parts.contains(&v[1]))),
        _ => relate(v, terms, |text, part| text.contains(part)),
    }
}

/// The tuple of a text's pieces between separators, without empty ones.
fn split(v: &[Value], terms: &mut Terms) -> Option<Value> {
    let (text, separator) = (terms.as_str(v[0])?.to_string(), terms.as_str(v[1])?.to_string());
    let pieces: Vec<_> =
        text.split(&separator).filter(|piece| !piece.is_empty()).map(|piece| terms.text(piece)).collect();
    Some(terms.compound(Value::TUPLE, &pieces))
}

/// The tuple of a text's words, as a grammar sees them.
fn words(v: &[Value], terms: &mut Terms) -> Option<Value> {
    let text = normalise(&terms.plain(v[0]));
    let words: Vec<_> =
        pieces(&text).filter(|(piece, _)| *piece != Piece::Sign).map(|(_, word)| terms.text(word)).collect();
    Some(terms.compound(Value::TUPLE, &words))
}

/// The symbol at the head of a term, or a symbol itself.
fn functor(v: &[Value], terms: &mut Terms) -> Option<Value> {
    match terms.view(v[0]) {
        View::Compound(name, _) => Some(name),
        View::Symbol(_) => Some(v[0]),
        _ => None,
    }
}

/// A term or tuple with one more argument; a symbol counts as a term with none.
fn append(v: &[Value], terms: &mut Terms) -> Option<Value> {
    let name = functor(v, terms)?;
    let arguments = [parts(v[0], terms).unwrap_or_default(), &v[1..]].concat();
    Some(terms.compound(name, &arguments)).filter(|longer| terms.within_limits(*longer))
}

/// A number from 0 up to 1 that depends only on how the arguments are written.
fn random(v: &[Value], terms: &mut Terms) -> Option<Value> {
    Value::number(ChaCha8Rng::seed_from_u64(terms.digest(v)).random())
}

fn combine(v: &[Value], terms: &mut Terms, keep: fn(bool, bool) -> bool) -> Option<Value> {
    let (a, b) = (members(v[0], terms)?, members(v[1], terms)?);
    let kept = a.iter().chain(b).copied().filter(|value| keep(has(a, *value, terms), has(b, *value, terms))).collect();
    Some(terms.set(kept))
}

fn is_subset(v: &[Value], terms: &mut Terms) -> Option<Value> {
    let (part, whole) = (members(v[0], terms)?, members(v[1], terms)?);
    Some(Value::truth(part.iter().all(|value| has(whole, *value, terms))))
}
