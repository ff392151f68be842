//! One character for each word, so that pest, which matches characters, matches words.

use rustc_hash::FxHashMap;

use crate::term::words::Piece;

/// The first and last of a range of codes.
pub type Codes = (char, char);

/// Every code takes this many bytes, so an offset gives a position.
pub const CODE_BYTES: usize = 4;

// Each kind of piece has a block, whose first code stands for whatever the grammar does not spell.
const BLOCK: u32 = 0x50000;
pub const WORD: Codes = ('\u{10000}', '\u{affff}');
pub const NUMBER: Codes = ('\u{60000}', '\u{affff}');
pub const SIGN: Codes = ('\u{b0000}', '\u{fffff}');
pub const ANY: Codes = (WORD.0, SIGN.1);

/// The words, numbers and signs that a grammar spells.
#[derive(Debug, Default)]
pub struct Vocabulary {
    codes: FxHashMap<String, char>,
    /// Contractions as people type them in haste.
    without_apostrophes: FxHashMap<String, char>,
}

impl Vocabulary {
    /// The code of a piece that the grammar spells; `None` if there is no room.
    pub fn add(&mut self, piece: Piece, text: &str) -> Option<char> {
        let offset = u32::try_from(self.codes.len() + 1).ok().filter(|offset| *offset < BLOCK)?;
        let code = *self.codes.entry(text.to_string()).or_insert(char::from_u32(unspelt(piece) as u32 + offset)?);
        if piece == Piece::Word && text.contains('\'') {
            self.without_apostrophes.insert(text.replace('\'', ""), code);
        }
        Some(code)
    }

    /// The code of a piece, if the grammar spells it.
    pub fn code(&self, text: &str) -> Option<char> {
        self.codes.get(text).or_else(|| self.without_apostrophes.get(text)).copied()
    }

    /// The pieces that these codes stand for, with spaces between.
    pub fn spell(&self, codes: &str) -> String {
        let piece = |code| self.codes.iter().find(|(_, own)| **own == code).map(|(text, _)| text.as_str());
        Vec::from_iter(codes.chars().filter_map(piece)).join(" ")
    }

    /// The words, without numbers and signs.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().filter(|(_, code)| **code < NUMBER.0).map(|(word, _)| word.as_str())
    }
}

/// The code of any piece of this kind that the grammar does not spell.
pub fn unspelt(piece: Piece) -> char {
    match piece {
        Piece::Word => WORD.0,
        Piece::Number => NUMBER.0,
        Piece::Sign => SIGN.0,
    }
}
