//! From text to trees.

use std::sync::{Arc, LazyLock};

use indexmap::{IndexMap, IndexSet};
use pest::Parser;
use pest::iterators::Pair;
use pest::pratt_parser::{Assoc, Op, PrattParser};
use rustc_hash::FxBuildHasher;

use super::facts::{self, Facts};
use super::tree::{Fold, Kind, Node};
use crate::term::{
    Binary, Builtin, Comparison, Diagnostic, HostFunction, MAX_TERM_DEPTH, Signature, Source, Span, Terms, Unary,
    Value, syntax,
};

#[derive(pest_derive::Parser)]
#[grammar = "term/lexical.pest"]
#[grammar = "rules/rules.pest"]
struct Grammar;

/// The relation that `#show term : body.` adds to. No rule can name it.
pub const SHOWN_TERMS: &str = "#show";
/// Reading stops after this many problems: the text is probably not rules at all.
const MAX_PROBLEMS: usize = 100;

static OPERATORS: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    PrattParser::new()
        .op(Op::infix(Rule::range, Assoc::Left))
        .op(Op::infix(Rule::sum, Assoc::Left))
        .op(Op::infix(Rule::product, Assoc::Left))
        .op(Op::infix(Rule::power, Assoc::Right))
        .op(Op::prefix(Rule::minus))
});

/// An `#include` for the caller to follow.
#[derive(Clone, Debug)]
pub struct Include {
    /// As written.
    pub path: String,
    /// Where.
    pub span: Span,
}

/// Rule files that have been read but not yet checked. Their problems are reported by
/// [`Rules::compile`](super::Rules::compile), together with its own.
#[derive(Debug, Default)]
pub struct RuleFiles {
    /// Every relation that is defined, with its plain facts.
    pub(super) relations: IndexMap<Signature, Facts, FxBuildHasher>,
    /// Free of pools, and each with an atom for its head.
    pub(super) clauses: Vec<Node>,
    pub(super) constants: Vec<(Value, Node)>,
    /// `None` until there is a `#show`.
    pub(super) shown: Option<Vec<(Signature, Span)>>,
    /// The first word of each statement that could not be read, lest it be called unknown as well.
    pub(super) spoiled: IndexSet<String>,
    pub(super) problems: Vec<Diagnostic>,
}

impl RuleFiles {
    /// Adds a file, and returns the files that it includes. Every name in it is interned.
    pub fn parse(&mut self, source: &Arc<Source>, terms: &mut Terms) -> Vec<Include> {
        let mut includes = vec![];
        match syntax::check_nesting(source) {
            Ok(()) => with_stack(|| self.statements(source, terms, &mut includes)),
            Err(problem) => self.problems.push(problem),
        }
        includes
    }

    /// The relations that have facts, rules or a `#defined`.
    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.relations.keys().filter(|signature| signature.name != SHOWN_TERMS)
    }

    /// The problems found so far.
    pub fn problems(&self) -> &[Diagnostic] {
        &self.problems
    }

    fn statements(&mut self, source: &Arc<Source>, terms: &mut Terms, includes: &mut Vec<Include>) {
        let (mut rest, mut row, mut latest) = (source.text.trim_ascii_start(), vec![], 0);
        while !rest.is_empty() && self.problems.len() < MAX_PROBLEMS {
            let offset = source.text.len() - rest.len();
            let length = if let Some((name, length)) = facts::read_plain(rest, &mut row, terms) {
                if self.relations.get_index(latest).is_none_or(|(last, _)| last.name != name || last.arity != row.len())
                {
                    terms.symbol(name);
                    latest = self.define(Signature::new(name, row.len()));
                }
                self.relations[latest].push(&row, source.span(offset..offset + length));
                length
            } else {
                self.statement(&mut Reader { source, offset, terms }, includes)
            };
            rest = rest[length..].trim_ascii_start();
        }
    }

    /// Reads one statement, or passes over it if it is wrong, and returns its length.
    fn statement(&mut self, reader: &mut Reader, includes: &mut Vec<Include>) -> usize {
        let rest = &reader.source.text[reader.offset..];
        let (length, outcome) = match Grammar::parse(Rule::statement, rest) {
            Ok(mut pairs) => {
                let length = pairs.clone().next_back().map_or(rest.len(), |stop| stop.as_span().end());
                (length, self.add(pairs.next().expect("a statement or the end"), reader, includes))
            }
            Err(error) => {
                let skipped = Grammar::parse(Rule::skipped, rest).map_or(rest, |pairs| pairs.as_str());
                (skipped.len(), Err(syntax::error(reader.source, reader.offset, &error, describe)))
            }
        };
        if let Err(problem) = outcome {
            let code = rest[..length].lines().map(str::trim_start).filter(|line| !line.starts_with('%'));
            let first_words = code.filter_map(|line| Grammar::parse(Rule::name, line).ok());
            self.spoiled.extend(first_words.map(|word| word.as_str().to_string()));
            self.problems.push(problem);
        }
        length
    }

    fn add(&mut self, pair: Pair<Rule>, reader: &mut Reader, includes: &mut Vec<Include>) -> Result<(), Diagnostic> {
        let (rule, span, parts) = (pair.as_rule(), reader.span(&pair), Vec::from_iter(parts(pair)));
        match (rule, &parts[..]) {
            (Rule::include, [path]) => {
                let span = reader.span(path);
                includes.push(Include { path: syntax::text(&span)?, span });
            }
            (Rule::constant, [name, value]) => {
                let Ok([term]) = <[Node; 1]>::try_from(reader.term(value.clone(), 0)?.unpool()?) else {
                    let problem = Diagnostic::new("syntax", "a constant has one value, but this has a pool of them");
                    return Err(problem.at(&reader.span(value)).hint("make it a set, `{a, b}`, or a relation"));
                };
                self.constants.push((reader.terms.symbol(name.as_str()), term));
            }
            (Rule::defined, [signature]) => _ = self.define(reader.signature(signature)?),
            (Rule::show, []) => _ = self.shown.get_or_insert_default(),
            (Rule::show, [signature]) if signature.as_rule() == Rule::signature => {
                self.shown.get_or_insert_default().push((reader.signature(signature)?, reader.span(signature)));
            }
            (Rule::show, [term, body @ ..]) => {
                let (kind, parts) =
                    (Kind::Apply(reader.terms.symbol(SHOWN_TERMS)), vec![reader.term(term.clone(), 0)?]);
                self.shown.get_or_insert_default().push((Signature::new(SHOWN_TERMS, 1), span.clone()));
                self.add_clause(Node { kind, parts, span: span.clone() }, body.first(), span, reader)?;
            }
            (Rule::clause, [body]) if body.as_rule() == Rule::body => {
                let hint = "rules only derive facts; give it a head, such as `conflict :- …`";
                return Err(Diagnostic::new("syntax", "this rule has no head").at(&span).hint(hint));
            }
            (Rule::clause, [head, body @ ..]) => {
                self.add_clause(reader.term(head.clone(), 0)?, body.first(), span, reader)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn add_clause(
        &mut self,
        head: Node,
        body: Option<&Pair<Rule>>,
        span: Span,
        reader: &mut Reader,
    ) -> Result<(), Diagnostic> {
        let mut nodes = vec![head];
        nodes.extend(reader.literals(body.cloned().into_iter().flat_map(parts), 0)?);
        for clause in (Node { kind: Kind::Clause, parts: nodes, span }).unpool()? {
            self.define(signature_of(&clause.parts[0], reader.terms)?);
            self.clauses.push(clause);
        }
        Ok(())
    }

    fn define(&mut self, signature: Signature) -> usize {
        let entry = self.relations.entry(signature);
        let index = entry.index();
        entry.or_default();
        index
    }
}

/// Reads the body of a rule, as the clauses that its pools stand for. They have no head.
pub fn query(source: &Arc<Source>, terms: &mut Terms) -> Result<Vec<Node>, Diagnostic> {
    syntax::check_nesting(source)?;
    let mut pairs =
        Grammar::parse(Rule::query, &source.text).map_err(|error| syntax::error(source, 0, &error, describe))?;
    let (body, mut reader) = (pairs.next().expect("a query has a body"), Reader { source, offset: 0, terms });
    Node { kind: Kind::Clause, span: reader.span(&body), parts: reader.literals(parts(body), 0)? }.unpool()
}

/// The relation that an atom is about.
pub fn signature_of(atom: &Node, terms: &Terms) -> Result<Signature, Diagnostic> {
    match atom.kind {
        Kind::Apply(name) if name != Value::TUPLE => Ok(Signature { name: terms.plain(name), arity: atom.parts.len() }),
        _ => Err(Diagnostic::new("syntax", "expected a relation here")
            .at(&atom.span)
            .hint("a relation's name starts with a small letter, as in `edge(X, Y)`")),
    }
}

/// Runs code that recurses over a statement, on a stack that is deep enough for the deepest allowed.
pub fn with_stack<T>(run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(4 << 20, 8 << 20, run)
}

/// Builds the trees of one statement.
struct Reader<'a> {
    source: &'a Arc<Source>,
    /// Where in the source pest started.
    offset: usize,
    terms: &'a mut Terms,
}

impl Reader<'_> {
    fn span(&self, pair: &Pair<Rule>) -> Span {
        let start = self.offset + pair.as_span().start();
        self.source.span(start..start + pair.as_str().trim_end().len())
    }

    fn signature(&self, pair: &Pair<Rule>) -> Result<Signature, Diagnostic> {
        let parts = Vec::from_iter(pair.clone().into_inner());
        let wrong = |_| Diagnostic::new("syntax", "expected a number of columns").at(&self.span(&parts[1]));
        Ok(Signature::new(parts[0].as_str(), parts[1].as_str().parse::<u8>().map_err(wrong)?.into()))
    }

    /// A chain such as `1 < X < 5` becomes one literal for each link.
    fn literals<'i>(
        &mut self,
        pairs: impl Iterator<Item = Pair<'i, Rule>>,
        depth: usize,
    ) -> Result<Vec<Node>, Diagnostic> {
        let mut literals = vec![];
        for pair in pairs {
            let mut parts = pair.into_inner().peekable();
            let not = parts.next_if(|part| part.as_rule() == Rule::not).map(|not| self.span(&not));
            let (mut left, mut links) = (self.term(parts.next().expect("a literal has a term"), depth)?, vec![]);
            while let (Some(sign), Some(right)) = (parts.next(), parts.next()) {
                let kind = Comparison::from_sign(sign.as_str()).map_or(Kind::In, Kind::Compare);
                let right = self.term(right, depth)?;
                links.push(Node { kind, span: left.span.to(&right.span), parts: vec![left, right.clone()] });
                left = right;
            }
            if links.is_empty() {
                links.push(left);
            }
            match (not, &links[..]) {
                (None, _) => literals.extend(links),
                (Some(not), [only]) => literals.push(Node { kind: Kind::Not, span: not.to(&only.span), parts: links }),
                (Some(not), _) => {
                    let problem = Diagnostic::new("syntax", "`not` cannot apply to a chain of comparisons");
                    return Err(problem.at(&not).hint("write one rule for each way that it can fail"));
                }
            }
        }
        Ok(literals)
    }

    fn term(&mut self, pair: Pair<Rule>, depth: usize) -> Result<Node, Diagnostic> {
        let depth = depth + pair.clone().into_inner().len();
        if depth > 2 * MAX_TERM_DEPTH {
            let problem = Diagnostic::new("limit", format!("this term has more than {MAX_TERM_DEPTH} operations"));
            return Err(problem.at(&self.span(&pair)).hint("name some of its parts"));
        }
        let (source, offset) = (self.source, self.offset);
        OPERATORS
            .map_primary(|operand| self.operand(operand, depth))
            .map_prefix(|minus, operand| {
                let (operand, kind) = (operand?, Kind::Call(Builtin::Unary(Unary::Negate)));
                let span = source.span(offset + minus.as_span().start()..operand.span.range.end);
                Ok(Node { kind, span, parts: vec![operand] })
            })
            .map_infix(|left, sign, right| {
                let (left, right) = (left?, right?);
                let kind = Binary::from_sign(sign.as_str()).map(Builtin::Binary).map_or(Kind::Range, Kind::Call);
                Ok(Node { kind, span: left.span.to(&right.span), parts: vec![left, right] })
            })
            .parse(pair.into_inner())
    }

    fn terms<'i>(
        &mut self,
        pairs: impl Iterator<Item = Pair<'i, Rule>>,
        depth: usize,
    ) -> Result<Vec<Node>, Diagnostic> {
        pairs.map(|pair| self.term(pair, depth)).collect()
    }

    fn operand(&mut self, pair: Pair<Rule>, depth: usize) -> Result<Node, Diagnostic> {
        let (rule, mut span, mut inner) = (pair.as_rule(), self.span(&pair), parts(pair));
        let (kind, parts) = match rule {
            Rule::number => (Kind::Constant(syntax::number(span.text())), vec![]),
            Rule::text => (Kind::Constant(self.terms.text(&syntax::text(&span)?)), vec![]),
            Rule::variable => (Kind::Variable, vec![]),
            Rule::wildcard => (Kind::Wildcard, vec![]),
            Rule::absolute => (Kind::Call(Builtin::Unary(Unary::Abs)), self.terms(inner, depth)?),
            Rule::set => (Kind::Set, self.terms(inner.flat_map(parts), depth)?),
            Rule::brackets => (Kind::Pool, self.alternatives(Value::TUPLE, inner, &span, depth)?),
            Rule::apply => {
                let name = inner.next().expect("it starts with a name");
                let symbol = self.terms.symbol(name.as_str());
                match self.alternatives(symbol, inner, &span, depth)? {
                    // While looking for a bracket, pest takes in the comments after a name.
                    none if none.is_empty() => {
                        span = self.span(&name);
                        (Kind::Apply(symbol), none)
                    }
                    some => (Kind::Pool, some),
                }
            }
            Rule::host_call => {
                let name = self.span(&inner.next().expect("it starts with a name"));
                let call = |list| {
                    let mut parts = self.terms(parts(list), depth)?;
                    let (function, which) = HostFunction::resolve(&name, parts.len(), self.terms)?;
                    parts.insert(0, Node { kind: Kind::Constant(which), parts: vec![], span: name.clone() });
                    Ok(Node { kind: Kind::Call(function), parts, span: span.clone() })
                };
                (Kind::Pool, inner.map(call).collect::<Result<_, Diagnostic>>()?)
            }
            _ => {
                let fold = match inner.next().expect("it starts with a fold").as_str() {
                    "#count" => Fold::Count,
                    "#sum" => Fold::Sum,
                    "#min" => Fold::Min,
                    "#max" => Fold::Max,
                    _ => Fold::Set,
                };
                (Kind::Aggregate(fold), inner.map(|element| self.element(element, depth)).collect::<Result<_, _>>()?)
            }
        };
        let mut node = Node { kind, parts, span };
        Ok(if matches!(kind, Kind::Pool) && node.parts.len() == 1 { node.parts.remove(0) } else { node })
    }

    /// `name` applied to each list of arguments. One term in brackets is a tuple only if a comma follows it.
    fn alternatives<'i>(
        &mut self,
        name: Value,
        lists: impl Iterator<Item = Pair<'i, Rule>>,
        span: &Span,
        depth: usize,
    ) -> Result<Vec<Node>, Diagnostic> {
        let apply = |list: Pair<Rule>| {
            let is_grouping = name == Value::TUPLE && list.clone().into_inner().len() == 1;
            let (mut parts, span) = (self.terms(parts(list), depth)?, span.clone());
            Ok(if is_grouping { parts.remove(0) } else { Node { kind: Kind::Apply(name), parts, span } })
        };
        lists.map(apply).collect()
    }

    fn element(&mut self, pair: Pair<Rule>, depth: usize) -> Result<Node, Diagnostic> {
        let span = self.span(&pair);
        let (tuple, condition): (Vec<_>, Vec<_>) = parts(pair).partition(|part| part.as_rule() == Rule::term);
        let (kind, mut parts) = (Kind::Element(tuple.len()), self.terms(tuple.into_iter(), depth)?);
        parts.extend(self.literals(condition.into_iter(), depth)?);
        Ok(Node { kind, parts, span })
    }
}

/// The children of a pair, without punctuation.
fn parts(pair: Pair<'_, Rule>) -> impl Iterator<Item = Pair<'_, Rule>> {
    use Rule::{close, close_brace, colon, comma, neck, semicolon};
    pair.into_inner().filter(|part| !matches!(part.as_rule(), comma | semicolon | colon | neck | close | close_brace))
}

fn describe(rule: Rule) -> &'static str {
    match rule {
        Rule::stop => "`.`",
        Rule::comma => "`,`",
        Rule::semicolon => "`;`",
        Rule::colon => "`:`",
        Rule::neck => "`:-`",
        Rule::close => "`)`",
        Rule::close_brace => "`}`",
        Rule::name => "a name",
        Rule::text => "a text in quotes",
        Rule::signature => "a relation such as `edge/2`",
        Rule::comparison | Rule::within | Rule::range | Rule::power | Rule::product | Rule::sum => "an operator",
        Rule::body | Rule::literal => "a condition",
        Rule::EOI => "the end",
        Rule::include | Rule::constant | Rule::show | Rule::defined | Rule::clause => "a statement",
        _ => "a term",
    }
}
