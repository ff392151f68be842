//! Numbers as people write them: `1,234.5`, `1 234,5`, `(7.25)`, `$12`, `19.99 kg`.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// A 64-bit float holds this many decimal digits exactly.
const EXACT_DIGITS: usize = 15;
/// With a plus before it, a run of this many digits is a telephone number.
const TELEPHONE_DIGITS: usize = 7;
/// A longer word after a number is part of a name, not a unit.
const UNIT_LETTERS: usize = 3;
const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '₽'];

/// The sign before the fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    Point,
    Comma,
}

/// A cell taken apart as if it were a number.
pub struct Numeral<'a> {
    sign: Option<char>,
    digits: Cow<'a, str>,
    pub unit: &'a str,
}

impl Numeral<'_> {
    pub fn of(cell: &str) -> Numeral<'_> {
        if cell.bytes().all(|byte| byte.is_ascii_digit()) {
            return Numeral { sign: None, digits: cell.into(), unit: "" };
        }
        let (outer_sign, rest) = without_sign(cell);
        let (rest, unit) = without_unit(rest);
        let (inner_sign, rest) = if outer_sign.is_none() { without_sign(rest) } else { (None, rest) };
        // This makes full-width digits and no-break spaces plain, but would also make `2²` into `22`.
        let is_wide = |letter| matches!(letter, '\u{ff0c}'..='\u{ff19}' | '\u{a0}' | '\u{2009}' | '\u{202f}');
        let digits = if rest.contains(is_wide) { rest.nfkc().collect() } else { Cow::from(rest) };
        Numeral { sign: outer_sign.or(inner_sign), digits, unit }
    }

    /// Whether it is digits that would not survive being read as a number, as in a postcode or a long id.
    pub fn is_code(&self) -> bool {
        let length = self.digits.len();
        let is_long = length > EXACT_DIGITS || (self.sign == Some('+') && length >= TELEPHONE_DIGITS);
        (is_long || (length > 1 && self.digits.starts_with('0'))) && is_digits(&self.digits)
    }

    pub fn value(&self, mark: Mark) -> Option<f64> {
        let (decimal, thousands) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
        let size: f64 = if is_digits(&self.digits) {
            self.digits.parse().ok()?
        } else {
            let (whole, fraction) = self.digits.split_once(decimal).unwrap_or((&self.digits, ""));
            let starts_well = self.digits.starts_with(|first: char| first.is_ascii_digit() || first == decimal);
            let groups = Vec::from_iter(starts_well.then(|| whole.split([thousands, ' ', '\'', '’']))?);
            let point = if whole.len() < self.digits.len() { "." } else { "" };
            // Without a point or a sign, `1e5` or `2E8` is more often a code.
            let is_bare_exponent = point.is_empty() && whole.contains(['e', 'E']) && !whole.contains(['+', '-']);
            [&groups.concat(), point, fraction]
                .concat()
                .parse()
                .ok()
                .filter(|_| are_thousands(&groups) && !is_bare_exponent)?
        };
        size.is_finite().then_some(if self.sign == Some('-') { -size } else { size })
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `12,345,678`, or `1,23,45,678` as in India.
fn are_thousands(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else { return true };
    let starts_well = (1..=3).contains(&first.len()) && !first.starts_with('0');
    starts_well && last.len() == 3 && [2, 3].iter().any(|size| middle.iter().all(|group| group.len() == *size))
}

fn without_sign(text: &str) -> (Option<char>, &str) {
    let in_brackets = text.strip_circumfix('(', ')');
    match in_brackets.or(text.strip_prefix(['-', '−'])).or(text.strip_suffix('-')) {
        Some(rest) => (Some('-'), rest),
        None => text.strip_prefix('+').map_or((None, text), |rest| (Some('+'), rest)),
    }
}

fn without_unit(text: &str) -> (&str, &str) {
    if let Some(rest) = text.strip_prefix(CURRENCIES) {
        return (rest.trim_start(), &text[..text.len() - rest.len()]);
    }
    if let Some(rest) = text.strip_suffix(CURRENCIES).or(text.strip_suffix('%')) {
        return (rest.trim_end(), &text[rest.len()..]);
    }
    let is_unit =
        |word: &str| word.chars().count() <= UNIT_LETTERS && !word.contains(|letter: char| letter.is_ascii_digit());
    text.rsplit_once(char::is_whitespace).filter(|(_, word)| is_unit(word)).unwrap_or((text, ""))
}
