//! Reading one `.pest` file into expressions over words.

use std::sync::Arc;

use pest::iterators::Pair;
use pest_meta::parser::{self, Rule};

use super::vocabulary::{self, Codes, Vocabulary};
use crate::term::syntax::{self, MAX_NESTING};
use crate::term::words::{normalise, pieces};
use crate::term::{Diagnostic, Source, Span};

/// The largest count in `a{n}`.
const MAX_REPEATS: usize = 1000;

/// The names that need no definition.
pub const BUILT_IN: [&str; 7] = ["WORD", "NUMBER", "SIGN", "ANY", "SOI", "EOI", "SUPER"];

/// What a rule matches.
#[derive(Debug)]
pub enum Expr {
    /// The words with these codes, in order.
    Literal(String),
    /// One word whose code is in the range.
    Class(Codes),
    Start,
    End,
    /// A rule, by its place among the file's `names`, and once linked by its place in the grammar.
    Call(usize),
    Sequence(Vec<Expr>),
    Choice(Vec<Expr>),
    Lookahead {
        wanted: bool,
        body: Box<Expr>,
    },
    Repeat {
        body: Box<Expr>,
        least: usize,
        most: Option<usize>,
        span: Span,
    },
}

/// What a rule leaves in the parse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leaves {
    Tree,
    OneNode,
    OnlyChildren,
}

/// `name = { body }`.
#[derive(Debug)]
pub struct Definition {
    pub name: Span,
    /// The whole definition.
    pub text: Span,
    pub leaves: Leaves,
    pub body: Expr,
}

/// Reads files, gathering their words, the names that they call and their problems.
#[derive(Default)]
pub struct Reader {
    pub vocabulary: Vocabulary,
    pub names: Vec<Span>,
    pub problems: Vec<Diagnostic>,
}

/// The quoted paths of a file's `// #include "path"` lines.
pub fn includes(source: &Arc<Source>) -> impl Iterator<Item = Span> {
    source.text.lines().filter_map(|line| {
        let path =
            line.trim().strip_prefix("//")?.trim_start_matches(['!', ' ', '\t']).strip_prefix("#include")?.trim();
        Some(source.span(source.text.substr_range(path)?.into()))
    })
}

/// Where a `/*` is never closed. Comments nest, and pest's own parser takes twice as long for each that is left open.
fn unclosed_comment(text: &[u8]) -> Option<usize> {
    let (mut at, mut open, mut quote) = (0, vec![], None);
    while at < text.len() {
        let length = match (&text[at..], quote, open.is_empty()) {
            ([b'\\', ..], Some(_), _) => 2,
            ([mark, ..], Some(_), _) => {
                quote.take_if(|quote| quote == mark);
                1
            }
            ([b'/', b'*', ..], _, _) => {
                open.push(at);
                2
            }
            ([b'*', b'/', ..], _, false) => {
                open.pop();
                2
            }
            (line @ [b'/', b'/', ..], _, true) => line.iter().take_while(|byte| **byte != b'\n').count(),
            ([b'\'', b'\'', b'\'', ..], _, true) => 3,
            ([mark @ (b'"' | b'\''), ..], _, true) => {
                quote = Some(*mark);
                1
            }
            _ => 1,
        };
        at += length;
    }
    open.first().copied()
}

impl Reader {
    /// The definitions of a file; `None` if its syntax is broken.
    pub fn file(&mut self, source: &Arc<Source>) -> Option<Vec<Definition>> {
        if let Some(start) = unclosed_comment(source.text.as_bytes()) {
            let problem = Diagnostic::new("syntax", "this comment is never closed").at(&source.span(start..start + 2));
            self.problems.push(problem.hint("each `/*` needs its own `*/`, inside another comment too"));
            return None;
        }
        let parsed = parser::parse(Rule::grammar_rules, &source.text);
        let rules = parsed.map_err(|error| self.problems.push(syntax::error(source, 0, &error, describe))).ok()?;
        Some(rules.filter_map(|rule| self.definition(source, rule)).collect())
    }

    fn definition(&mut self, source: &Arc<Source>, rule: Pair<Rule>) -> Option<Definition> {
        let part = |wanted| rule.clone().into_inner().find(|part| part.as_rule() == wanted);
        let leaves = match (part(Rule::silent_modifier), part(Rule::atomic_modifier)) {
            (Some(_), _) => Leaves::OnlyChildren,
            (_, Some(_)) => Leaves::OneNode,
            _ => Leaves::Tree,
        };
        let name = span(source, &part(Rule::identifier)?);
        Some(Definition {
            name,
            text: span(source, &rule),
            leaves,
            body: self.expression(source, part(Rule::expression)?, 0),
        })
    }

    fn expression(&mut self, source: &Arc<Source>, expression: Pair<Rule>, depth: usize) -> Expr {
        let mut alternatives = vec![vec![]];
        for part in expression.into_inner() {
            match part.as_rule() {
                Rule::choice_operator => alternatives.push(vec![]),
                Rule::term => {
                    let term = self.term(source, part, depth).unwrap_or_else(|problem| {
                        self.problems.push(problem);
                        Expr::Class(vocabulary::ANY)
                    });
                    alternatives.last_mut().expect("it starts with one").push(term);
                }
                _ => {}
            }
        }
        let sequences = alternatives.into_iter().filter(|terms| !terms.is_empty());
        one_or(sequences.map(|terms| one_or(terms, Expr::Sequence)).collect(), Expr::Choice)
    }

    fn term(&mut self, source: &Arc<Source>, term: Pair<Rule>, depth: usize) -> Result<Expr, Diagnostic> {
        let whole = span(source, &term);
        let is_bracket = |part: &Pair<Rule>| matches!(part.as_rule(), Rule::opening_paren | Rule::closing_paren);
        let parts: Vec<_> = term.into_inner().filter(|part| !is_bracket(part)).collect();
        let depth = depth + parts.len();
        if depth > MAX_NESTING {
            let title = format!("brackets and operators nest more than {MAX_NESTING} deep");
            let start = source.span(whole.range.start..whole.range.start + 1);
            return Err(Diagnostic::new("limit", title).at(&start).hint("name some of the inner parts"));
        }
        let is_prefix = |part: &&Pair<Rule>| matches!(part.as_str(), "&" | "!");
        let (prefixes, rest) = parts.split_at(parts.iter().take_while(is_prefix).count());
        let mut expr = self.operand(source, rest[0].clone(), depth)?;
        for postfix in &rest[1..] {
            let span = whole.to(&span(source, postfix));
            let (least, most) = counts(postfix, &span)?;
            expr = Expr::Repeat { body: Box::new(expr), least, most, span };
        }
        let look = |body, prefix: &Pair<Rule>| Expr::Lookahead { wanted: prefix.as_str() == "&", body: Box::new(body) };
        Ok(prefixes.iter().rfold(expr, look))
    }

    fn operand(&mut self, source: &Arc<Source>, operand: Pair<Rule>, depth: usize) -> Result<Expr, Diagnostic> {
        let span = span(source, &operand);
        let refuse = |title, hint| Err(Diagnostic::new("unsupported", title).at(&span).hint(hint));
        match (operand.as_rule(), operand.as_str()) {
            (Rule::expression, _) => Ok(self.expression(source, operand, depth)),
            (Rule::string, _) => self.literal(&span),
            (Rule::insensitive_string, _) => {
                self.operand(source, operand.into_inner().next().expect("a string"), depth)
            }
            (Rule::range, _) => refuse("a grammar matches whole words, not letters", WHOLE_WORDS),
            (Rule::tag_id, _) => refuse("tags are not supported", "give this part a rule of its own"),
            (Rule::_push | Rule::_push_literal | Rule::peek_slice, _)
            | (_, "PEEK" | "PEEK_ALL" | "POP" | "POP_ALL" | "DROP") => {
                refuse("pest's stack is not supported", "compare the words in a rule file")
            }
            (_, name) if name.starts_with("ASCII") || matches!(name, "LETTER" | "ALPHABETIC" | "NEWLINE") => {
                refuse("a grammar matches whole words, not letters", WHOLE_WORDS)
            }
            (_, "WORD") => Ok(Expr::Class(vocabulary::WORD)),
            (_, "NUMBER") => Ok(Expr::Class(vocabulary::NUMBER)),
            (_, "SIGN") => Ok(Expr::Class(vocabulary::SIGN)),
            (_, "ANY") => Ok(Expr::Class(vocabulary::ANY)),
            (_, "SOI") => Ok(Expr::Start),
            (_, "EOI") => Ok(Expr::End),
            _ => {
                self.names.push(span);
                Ok(Expr::Call(self.names.len() - 1))
            }
        }
    }

    fn literal(&mut self, span: &Span) -> Result<Expr, Diagnostic> {
        let text = normalise(&syntax::text(span)?);
        match pieces(&text).map(|(piece, word)| self.vocabulary.add(piece, word)).collect::<Option<String>>() {
            None => Err(Diagnostic::new("limit", "the grammar spells too many words")
                .at(span)
                .hint("match WORD, and list the words in a relation")),
            Some(codes) if codes.is_empty() => Err(Diagnostic::new("syntax", "this text has no word or sign")
                .at(span)
                .hint("spaces between words are skipped without being mentioned")),
            Some(codes) => Ok(Expr::Literal(codes)),
        }
    }
}

const WHOLE_WORDS: &str = "use WORD, NUMBER or SIGN; rules can look inside a word";

/// The least and most repeats that a postfix operator allows.
fn counts(postfix: &Pair<Rule>, span: &Span) -> Result<(usize, Option<usize>), Diagnostic> {
    let numbers = postfix.clone().into_inner().filter(|part| part.as_rule() == Rule::number);
    let numbers: Vec<usize> = numbers.map(|number| number.as_str().parse().unwrap_or(usize::MAX)).collect();
    if numbers.iter().any(|count| *count > MAX_REPEATS) || !numbers.is_sorted() {
        let hint = format!("counts go up to {MAX_REPEATS}, the smaller first");
        return Err(Diagnostic::new("limit", "this cannot be repeated so").at(span).hint(hint));
    }
    Ok(match postfix.as_rule() {
        Rule::optional_operator => (0, Some(1)),
        Rule::repeat_operator => (0, None),
        Rule::repeat_once_operator => (1, None),
        Rule::repeat_min => (numbers[0], None),
        Rule::repeat_max => (0, Some(numbers[0])),
        _ => (numbers[0], numbers.last().copied()),
    })
}

fn one_or(mut parts: Vec<Expr>, join: fn(Vec<Expr>) -> Expr) -> Expr {
    if parts.len() == 1 { parts.remove(0) } else { join(parts) }
}

fn span(source: &Arc<Source>, pair: &Pair<Rule>) -> Span {
    source.span(pair.as_span().start()..pair.as_span().start() + pair.as_str().trim_end().len())
}

fn describe(rule: Rule) -> &'static str {
    match rule {
        Rule::assignment_operator => "`=`",
        Rule::opening_brace | Rule::silent_modifier | Rule::atomic_modifier => "`{`",
        Rule::compound_atomic_modifier | Rule::non_atomic_modifier => "`{`",
        Rule::closing_brace => "`}`",
        Rule::closing_paren => "`)`",
        Rule::quote | Rule::single_quote => "a closing quote",
        Rule::sequence_operator => "`~`",
        Rule::choice_operator => "`|`",
        Rule::optional_operator | Rule::repeat_operator | Rule::repeat_once_operator => "a repeat",
        Rule::number | Rule::comma => "a count",
        Rule::grammar_rule | Rule::grammar_doc | Rule::line_doc | Rule::EOI => "a rule",
        _ => "a text or a rule's name",
    }
}
