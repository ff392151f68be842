//! Near spelling: which known words an unknown one may be a slip for.

use rustc_hash::FxHashSet;

/// Longer words are never respelt.
const LONGEST: usize = 40;
/// The most matches given for one word.
const MOST_MATCHES: usize = 16;

/// A known word that is near an unknown one.
#[derive(Clone, Debug, PartialEq)]
pub struct Near<'a> {
    /// The known word.
    pub word: &'a str,
    /// Letters added, dropped or changed, and neighbours swapped.
    pub edits: usize,
    /// Whether the slip is plain enough to turn a word into a function word.
    pub(super) plain: bool,
}

/// An index of the words that make sense as written.
///
/// Words are grouped by length, each with a bit set of its letters. An edit loses at most one letter and gains at
/// most one, so comparing two machine words rules out nearly all of them.
#[derive(Debug, Default)]
pub struct Spelling {
    by_length: Vec<Shelf>,
    known: FxHashSet<Box<str>>,
}

#[derive(Debug, Default)]
struct Shelf {
    letters: Vec<u64>,
    /// Each word, and whether it is in the lexicon.
    words: Vec<(Box<str>, bool)>,
}

impl Spelling {
    /// Words are respelt towards the `lexicon` and `function_words`. The `ordinary` ones are only left alone.
    pub(super) fn new<'a>(
        lexicon: impl Iterator<Item = &'a str>,
        function_words: impl Iterator<Item = &'a str>,
        ordinary: impl Iterator<Item = &'a str>,
    ) -> Spelling {
        let mut spelling = Spelling::default();
        spelling.by_length.resize_with(LONGEST + 1, Shelf::default);
        for (word, in_lexicon) in lexicon.map(|word| (word, true)).chain(function_words.map(|word| (word, false))) {
            if spelling.known.insert(word.into())
                && !word.starts_with(|first: char| first.is_ascii_digit())
                && let Some(shelf) = spelling.by_length.get_mut(word.chars().count())
            {
                shelf.letters.push(letters(word));
                shelf.words.push((word.into(), in_lexicon));
            }
        }
        spelling.known.extend(ordinary.map(Box::from));
        spelling
    }

    /// The words that this may be a slip for, best first; none if it makes sense as written.
    pub fn near(&self, written: &str) -> Vec<Near<'_>> {
        if self.known.contains(written) {
            return vec![];
        }
        self.search(written, usize::MAX)
    }

    /// The other words that are one edit from one that makes sense as written.
    pub fn neighbours(&self, written: &str) -> impl Iterator<Item = &str> {
        let found = if self.known.contains(written) { self.search(written, 1) } else { vec![] };
        found.into_iter().map(|near| near.word).filter(move |word| *word != written)
    }

    fn search(&self, written: &str, most_edits: usize) -> Vec<Near<'_>> {
        let typed = squeezed(written, 2);
        let (length, typed_letters) = (typed.chars().count(), letters(&typed));
        let mut found = vec![];
        for (other_length, shelf) in self.by_length.iter().enumerate() {
            let longer = length.max(other_length);
            let allowed = if longer < 3 { 0 } else { (longer / 4).clamp(1, 3).min(most_edits) };
            if length.abs_diff(other_length) > allowed {
                continue;
            }
            let close = |other: u64| (other & !typed_letters).count_ones().max((typed_letters & !other).count_ones());
            for (at, _) in shelf.letters.iter().enumerate().filter(|(_, other)| close(**other) as usize <= allowed) {
                let (word, in_lexicon) = &shelf.words[at];
                let edits = strsim::osa_distance(&typed, word).max(1);
                if edits > allowed {
                    continue;
                }
                let swapped = shelf.letters[at] == typed_letters && other_length == length;
                let fumbled =
                    edits == 1 && (swapped || length > other_length && squeezed(&typed, 1) == squeezed(word, 1));
                let plain = fumbled || other_length >= 5 && typed.chars().next() == word.chars().next();
                if plain || *in_lexicon && longer > 3 {
                    found.push(((edits, !fumbled, !plain, !in_lexicon), Near { word, edits, plain }));
                }
            }
        }
        found.sort_by_key(|(rank, near)| (*rank, near.word));
        found.into_iter().take(MOST_MATCHES).map(|(_, near)| near).collect()
    }
}

/// A bit for each letter in a word, and another for each that comes twice.
fn letters(word: &str) -> u64 {
    word.chars().map(|letter| 1 << (letter as u32 % 32)).fold(0, |set, bit| set | bit | (set & bit) << 32)
}

/// With no letter more than `most` times running: "yessss" is a small slip.
fn squeezed(word: &str, most: usize) -> String {
    word.chars().fold(String::new(), |mut kept, letter| {
        if kept.chars().rev().take_while(|last| *last == letter).count() < most {
            kept.push(letter);
        }
        kept
    })
}
