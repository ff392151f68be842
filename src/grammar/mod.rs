//! From text to its words and their parse, by a pest grammar read at run time. See docs/grammars.md.

mod link;
mod machine;
mod openings;
mod spelling;
mod syntax;
mod trace;
mod usage;
mod vocabulary;

use std::io;

use indexmap::IndexMap;

pub use machine::{MAX_CALLS, Node};
pub use spelling::{Near, Spelling};
pub use trace::{Stop, Stretch};

use crate::term::words::{Piece, normalise, pieces};
use crate::term::{Diagnostic, Error, Result};
use machine::Machine;
use openings::Openings;
use syntax::Definition;
use vocabulary::Vocabulary;

/// How much of an utterance is read, in bytes.
pub const MAX_BYTES: usize = 10_000;
/// How much of an utterance is read, in words and signs.
pub const MAX_TOKENS: usize = 400;

/// A checked grammar.
pub struct Grammar {
    machine: Machine,
    vocabulary: Vocabulary,
    rules: Vec<Definition>,
    current: IndexMap<String, usize>,
    openings: Openings,
}

/// A word, number or sign of an utterance.
#[derive(Clone, Debug, PartialEq)]
pub struct Token<'a> {
    /// Normalised, but not respelt.
    pub written: String,
    /// False for words and numbers.
    pub is_sign: bool,
    /// Whether the grammar spells it out.
    pub in_grammar: bool,
    /// What it may be a slip for, best first.
    pub near: Vec<Near<'a>>,
}

impl Token<'_> {
    /// The best spelling.
    pub fn spelt(&self) -> &str {
        self.near.first().map_or(&self.written, |near| near.word)
    }
}

/// What a grammar made of an utterance.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parse<'a> {
    /// Its words and signs.
    pub tokens: Vec<Token<'a>>,
    /// Those of every fragment, for each start rule in turn.
    pub nodes: Vec<Node>,
    /// Whether a limit cut the text or the parse short.
    pub cut_short: bool,
}

impl Grammar {
    /// Reads the entry files and those that they include. Reports all their problems together.
    pub fn load(entries: &[impl AsRef<str>], read: &dyn Fn(&str) -> io::Result<String>) -> Result<Grammar> {
        let link::Linked { rules, current, vocabulary, mut problems } = link::link(entries, read)?;
        let openings = Openings::new(&rules);
        problems.extend(openings.endless_loops(&rules));
        Error::unless_empty(problems)?;
        let machine = Machine::new(&rules, &openings);
        Ok(Grammar { machine, vocabulary, rules, current, openings })
    }

    /// The name of a [`Node`]'s rule.
    pub fn rule_name(&self, rule: usize) -> &str {
        self.rules[rule].name.text()
    }

    /// An index of this grammar's words and a `lexicon`. `ordinary` words are never respelt, nor respelt to.
    pub fn spelling<'a>(
        &'a self,
        lexicon: impl IntoIterator<Item = &'a str>,
        ordinary: impl IntoIterator<Item = &'a str>,
    ) -> Spelling {
        Spelling::new(lexicon.into_iter(), self.vocabulary.words(), ordinary.into_iter())
    }

    /// Finds the fragments of a text that each start rule matches. Only a bad start rule is an error.
    pub fn parse<'a>(&self, text: &str, starts: &[&str], spelling: &'a Spelling) -> Result<Parse<'a>> {
        let (mut parse, codes) = self.read(text, spelling);
        for start in starts {
            parse.cut_short |= !self.machine.scan(self.start_rule(start)?, &codes, &mut parse.nodes);
        }
        Ok(parse)
    }

    /// The tokens of a text, and the code of each.
    fn read<'a>(&self, text: &str, spelling: &'a Spelling) -> (Parse<'a>, String) {
        let plain = normalise(&text[..text.floor_char_boundary(MAX_BYTES)]);
        let (mut pieces, mut codes, mut parse) = (pieces(&plain), String::new(), Parse::default());
        for (piece, written) in pieces.by_ref().take(MAX_TOKENS) {
            let code = self.vocabulary.code(written);
            let near = if piece == Piece::Word && code.is_none() { spelling.near(written) } else { vec![] };
            let respelt = || self.vocabulary.code(near.first().filter(|near| near.plain)?.word);
            codes.push(code.or_else(respelt).unwrap_or(vocabulary::unspelt(piece)));
            parse.tokens.push(Token {
                written: written.to_string(),
                is_sign: piece == Piece::Sign,
                in_grammar: code.is_some(),
                near,
            });
        }
        parse.cut_short = text.len() > MAX_BYTES || pieces.next().is_some();
        (parse, codes)
    }

    fn start_rule(&self, name: &str) -> Result<usize, Diagnostic> {
        match self.current.get(name) {
            None => Err(Diagnostic::new("unknown_name", format!("the grammar has no rule `{name}` to start from"))
                .suggest(name, self.current.keys().map(String::as_str))),
            Some(rule) if self.openings.0[*rule].empty => {
                Err(Diagnostic::new("endless", format!("the start rule `{name}` can match no words"))
                    .at(&self.rules[*rule].name)
                    .hint("a start rule is matched again and again, so it must take at least one word"))
            }
            Some(rule) => Ok(*rule),
        }
    }
}
