//! Normalising text and splitting it into words: the same for utterances, grammars and rules.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// What a piece of text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Letters, with any apostrophes between them.
    Word,
    /// Digits, with any `.` or `,` between them.
    Number,
    /// Any other visible character. A run of the same one counts once.
    Sign,
}

/// Lower case, with no accents or invisible characters, and with straight quotes.
pub fn normalise(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut plain = String::with_capacity(text.len());
    // The acute accent is typed for an apostrophe, and would decompose into a space.
    for letter in text.replace('´', "'").nfkd().flat_map(char::to_lowercase) {
        match letter {
            '\u{300}'..='\u{36f}' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => {}
            '‘' | '’' | 'ʼ' => plain.push('\''),
            '“' | '”' | '„' => plain.push('"'),
            '‐'..='―' | '−' => plain.push('-'),
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            'ς' => plain.push('σ'),
            _ => plain.push(letter),
        }
    }
    plain
}

/// The words, numbers and signs of a normalised text.
pub fn pieces(mut rest: &str) -> impl Iterator<Item = (Piece, &str)> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || letter.is_control());
        let first = rest.chars().next()?;
        let (piece, length) = match first {
            '0'..='9' => (Piece::Number, run(rest, |digit| digit.is_ascii_digit(), ".,")),
            _ if is_letter(first) => (Piece::Word, run(rest, is_letter, "'")),
            _ => (Piece::Sign, first.len_utf8()),
        };
        let (text, after) = rest.split_at(length);
        rest = if piece == Piece::Sign { after.trim_start_matches(first) } else { after };
        Some((piece, text))
    })
}

fn is_letter(letter: char) -> bool {
    !letter.is_ascii_digit() && (letter.is_alphanumeric() || !letter.is_ascii() && is_combining_mark(letter))
}

/// The length of the opening run of members, where a joiner counts if a member follows it.
fn run(text: &str, member: fn(char) -> bool, joiners: &str) -> usize {
    let goes_on = |at: usize, letter| member(letter) || joiners.contains(letter) && text[at + 1..].starts_with(member);
    text.char_indices().find(|(at, letter)| !goes_on(*at, *letter)).map_or(text.len(), |(at, _)| at)
}
