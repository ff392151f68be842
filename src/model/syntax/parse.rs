//! Parses definitions and statements, going on after an error so that all are reported together.

use std::sync::Arc;

use pest::Parser as _;
use pest::iterators::Pair;

use super::ast::*;
use crate::term::{Diagnostic, Source, Span, Terms, syntax};

#[derive(pest_derive::Parser)]
#[grammar = "term/lexical.pest"]
#[grammar = "model/syntax/model.pest"]
struct Grammar;

pub type Parsed<T> = Result<T, Diagnostic>;

/// The definitions of some model files, with their syntax errors.
#[derive(Default)]
pub struct ModelFiles {
    pub(super) definitions: Vec<Definition>,
    pub(super) params: Vec<Param>,
    /// A relation's name, and its default.
    pub(super) defaults: Vec<(Span, Expr)>,
    pub(super) problems: Vec<Diagnostic>,
    /// The names of definitions that did not parse, so that their uses are not errors too.
    pub(super) broken: Vec<String>,
}

const OPENERS: [&str; 9] = ["#include", "let", "domain", "density", "model", "param", "default", "query", "fit"];

impl ModelFiles {
    pub fn has_definitions(&self) -> bool {
        !self.definitions.is_empty()
    }

    pub fn has_fit(&self) -> bool {
        self.definitions.iter().any(|definition| matches!(definition.body, Body::Fit { .. }))
    }

    pub fn first_keyed_param(&self) -> Option<&Param> {
        self.params.iter().find(|param| param.keys > 0)
    }

    /// The syntax errors so far.
    pub fn problems(&self) -> &[Diagnostic] {
        &self.problems
    }

    /// Adds a file, and returns the paths that it includes.
    pub fn parse(&mut self, source: &Arc<Source>, terms: &mut Terms) -> Vec<(String, Span)> {
        let mut includes = vec![];
        if let Err(problem) = syntax::check_nesting(source) {
            self.problems.push(problem);
            return includes;
        }
        let mut parser = Parser { source, offset: 0, terms, depth: 0 };
        loop {
            match parser.parse(Rule::next) {
                Ok(pair) if pair.as_rule() == Rule::EOI => return includes,
                Ok(pair) => {
                    let end = parser.span(&pair).range.end;
                    if let Err(problem) = parser.definition(pair, self, &mut includes) {
                        self.problems.push(problem);
                        self.skip(&mut parser);
                    }
                    parser.offset = end;
                }
                Err(problem) => {
                    self.problems.push(problem);
                    self.skip(&mut parser);
                }
            }
        }
    }

    /// Moves past a broken definition, to the next line that opens one.
    fn skip(&mut self, parser: &mut Parser) {
        let error_at =
            self.problems.last().and_then(|problem| problem.labels.first()).map_or(0, |(at, _)| at.range.start);
        let mut has_begun = false;
        for line in parser.source.text[parser.offset..].split_inclusive('\n') {
            let mut words = line.split(|letter: char| !letter.is_alphanumeric() && !"_#".contains(letter));
            if words.next().is_some_and(|first| OPENERS.contains(&first)) {
                if has_begun && parser.offset >= error_at {
                    return;
                }
                self.broken.extend(words.find(|word| !word.is_empty()).map(str::to_string));
            }
            has_begun |= parser.offset + line.len() > error_at || !line.trim().is_empty() && !line.starts_with('%');
            parser.offset += line.len();
        }
    }
}

/// Parses a text that is one expression.
pub fn parse_expression(source: &Arc<Source>, terms: &mut Terms) -> Parsed<Expr> {
    syntax::check_nesting(source)?;
    let mut parser = Parser { source, offset: 0, terms, depth: 0 };
    let pair = parser.parse(Rule::expression)?;
    parser.expr(pair)
}

pub(super) struct Parser<'a> {
    source: &'a Arc<Source>,
    /// Where the text given to pest began.
    offset: usize,
    pub terms: &'a mut Terms,
    /// How many operators and branches enclose what is being built.
    pub depth: usize,
}

/// The parts of a pair that carry meaning: not its signs and keywords.
pub(super) fn parts(pair: Pair<'_, Rule>) -> std::iter::Peekable<impl Iterator<Item = Pair<'_, Rule>>> {
    let is_noise = |rule| rule != Rule::last_comma && describe(rule).starts_with('`');
    pair.into_inner().filter(move |part| !is_noise(part.as_rule())).peekable()
}

/// The next part, which the grammar guarantees.
pub(super) fn take<'i>(parts: &mut impl Iterator<Item = Pair<'i, Rule>>) -> Pair<'i, Rule> {
    parts.next().expect("the grammar requires this part")
}

impl<'a> Parser<'a> {
    fn parse(&self, rule: Rule) -> Parsed<Pair<'a, Rule>> {
        let parsed = stacker::maybe_grow(1 << 20, 1 << 22, || Grammar::parse(rule, &self.source.text[self.offset..]));
        Ok(take(&mut parsed.map_err(|error| syntax::error(self.source, self.offset, &error, describe))?))
    }

    pub fn span(&self, pair: &Pair<Rule>) -> Span {
        // A rule that ends in something optional takes in the white space and comments after it.
        let last = pair.clone().into_inner().next_back().filter(|last| !last.as_str().is_empty());
        let end = last.map_or(self.offset + pair.as_span().end(), |last| self.span(&last).range.end);
        self.source.span(self.offset + pair.as_span().start()..end)
    }

    fn definition(
        &mut self,
        pair: Pair<Rule>,
        files: &mut ModelFiles,
        includes: &mut Vec<(String, Span)>,
    ) -> Parsed<()> {
        let (rule, mut parts) = (pair.as_rule(), parts(pair));
        let span = self.span(&take(&mut parts));
        let mut parameters = vec![];
        for parameter in parts.next_if(|part| part.as_rule() == Rule::parameters).into_iter().flat_map(self::parts) {
            let mut parts = self::parts(parameter);
            let name = take(&mut parts).as_str().to_string();
            parameters.push(Parameter { name, domain: parts.next().map(|domain| self.expr(domain)).transpose()? });
        }
        let body = match rule {
            Rule::include => return syntax::text(&span).map(|path| includes.push((path, span))),
            Rule::param => return self.param(span, parts).map(|param| files.params.push(param)),
            Rule::default => return self.expr(take(&mut parts)).map(|value| files.defaults.push((span, value))),
            Rule::function => Body::Function(self.body(take(&mut parts))?),
            Rule::density => {
                parameters.push(Parameter { name: take(&mut parts).as_str().to_string(), domain: None });
                Body::Density(self.body(take(&mut parts))?)
            }
            Rule::query => {
                let over = parts.next_if(|part| part.as_rule() == Rule::generators).map(|list| self.generators(list));
                let (over, value) = (over.transpose()?.unwrap_or_default(), self.body(take(&mut parts))?);
                Body::Query { over, value, has_probabilities: false }
            }
            Rule::fit => {
                let names = std::iter::from_fn(|| parts.next_if(|part| part.as_rule() == Rule::word));
                let learns = names.map(|name| self.span(&name)).collect();
                Body::Fit { learns, statements: self.block(take(&mut parts))? }
            }
            _ => {
                let support = parts.next_if(|part| part.as_rule() == Rule::expr).map(|domain| self.expr(domain));
                let mut statements: Vec<_> = self::parts(take(&mut parts)).collect();
                let Some(result) = statements.pop_if(|last| last.as_rule() == Rule::result) else {
                    let problem = Diagnostic::new("syntax", format!("the model `{}` returns nothing", span.text()));
                    return Err(problem.at(&span).hint("end it with `return x.`"));
                };
                let statements = statements.into_iter().map(|pair| self.statement(pair)).collect::<Parsed<_>>()?;
                Body::Model {
                    statements,
                    result: self.expr(take(&mut self::parts(result)))?,
                    support: support.transpose()?,
                }
            }
        };
        let name = span.text().to_string();
        files.definitions.push(Definition { name, span, parameters, body, slots: 0, uses: Uses::default() });
        Ok(())
    }

    fn param<'i>(&mut self, span: Span, rest: impl Iterator<Item = Pair<'i, Rule>>) -> Parsed<Param> {
        let mut rest = rest.peekable();
        let keys = parts(take(&mut rest)).count();
        let (mean, spread) = self.centre_and_spread(take(&mut rest))?;
        let start = rest.next_if(|part| part.as_rule() == Rule::normal).map(|from| self.centre_and_spread(from));
        let start = start.transpose()?.map_or((mean, 0.0), |(mean, sd)| (mean, sd.unwrap_or(0.0)));
        let bounds = rest.last().map_or(Ok(Bounds::NONE), |bounds| self.bounds(bounds, keys))?;
        let (low, high) = bounds.ends();
        if !(low..=high).contains(&mean) || low >= high {
            let problem = Diagnostic::new("type", format!("`{}` starts at {mean}, outside its bounds", span.text()));
            return Err(problem.at(&span).hint(format!("they run from {low} to {high}")));
        }
        self.terms.symbol(span.text());
        Ok(Param { name: span.text().to_string(), span, keys, mean, spread, start, bounds })
    }

    /// Of `normal(0, 2)`, or of a plain number.
    fn centre_and_spread(&self, pair: Pair<Rule>) -> Parsed<(f64, Option<f64>)> {
        let at = self.span(&pair);
        let numbers =
            if pair.as_rule() == Rule::normal { parts(pair).map(signed).collect() } else { vec![signed(pair)] };
        if numbers.iter().all(|number| number.is_finite()) && numbers.get(1).is_none_or(|sd| *sd > 0.0) {
            return Ok((numbers[0], numbers.get(1).copied()));
        }
        Err(Diagnostic::new("type", "a param needs a finite value, and a standard deviation above zero").at(&at))
    }

    fn bounds(&self, pair: Pair<Rule>, keys: usize) -> Parsed<Bounds> {
        let at = self.span(&pair);
        match (at.text(), &Vec::from_iter(parts(pair))[..]) {
            (_, [low, _, high]) => Ok(Bounds::Between(signed(low.clone()), signed(high.clone()))),
            ("positive", _) => Ok(Bounds::Between(0.0, f64::INFINITY)),
            ("probability", _) => Ok(Bounds::Between(0.0, 1.0)),
            ("simplex", _) if keys > 0 => Ok(Bounds::Simplex),
            _ => Err(Diagnostic::new("type", "these are not bounds")
                .at(&at)
                .hint("write positive, probability, a range such as 0..5, or for a param with keys, simplex")),
        }
    }

    fn body(&mut self, pair: Pair<Rule>) -> Parsed<Expr> {
        let mut rest = parts(pair);
        let value = self.expr(take(&mut rest))?;
        let bindings: Vec<_> = rest.map(|binding| self.pair(binding)).collect::<Parsed<_>>()?;
        let span = value.span.clone();
        Ok(if bindings.is_empty() { value } else { Expr { kind: ExprKind::Where(bindings, Box::new(value)), span } })
    }

    /// The two expressions in a pair.
    pub fn pair(&mut self, pair: Pair<Rule>) -> Parsed<(Expr, Expr)> {
        let mut parts = parts(pair);
        Ok((self.expr(take(&mut parts))?, self.expr(take(&mut parts))?))
    }

    fn block(&mut self, pair: Pair<Rule>) -> Parsed<Vec<Statement>> {
        parts(pair).map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, pair: Pair<Rule>) -> Parsed<Statement> {
        let (span, mut rest) = (self.span(&pair), parts(pair.clone()));
        let kind = match pair.as_rule() {
            Rule::choice => self.pair(pair).map(|(pattern, from)| StatementKind::Choose(pattern, from))?,
            Rule::local => self.pair(pair).map(|(pattern, value)| StatementKind::Let(pattern, value))?,
            Rule::observe => self.pair(pair).map(|(value, from)| StatementKind::Observe(value, from))?,
            Rule::factor => StatementKind::Factor(self.expr(take(&mut rest))?),
            Rule::condition => StatementKind::Condition(self.expr(take(&mut rest))?),
            Rule::for_loop => StatementKind::For(self.generators(take(&mut rest))?, self.block(take(&mut rest))?),
            Rule::branch => {
                let chain =
                    self.deeper(pair.into_inner().len(), &span, |parser| parser.branch(&Vec::from_iter(rest), &span));
                return Ok(chain?.remove(0));
            }
            _ => {
                let problem = Diagnostic::new("syntax", "`return` must be the last statement of a model").at(&span);
                return Err(problem.hint("to choose among results, write `return if a then b else c.`"));
            }
        };
        Ok(Statement { kind, span })
    }

    /// `if a { … } else if b { … } else { … }`, from its tests and blocks.
    fn branch(&mut self, parts: &[Pair<Rule>], span: &Span) -> Parsed<Vec<Statement>> {
        let [test, then, rest @ ..] = parts else {
            return parts.first().map_or(Ok(vec![]), |otherwise| self.block(otherwise.clone()));
        };
        let kind = StatementKind::If(self.expr(test.clone())?, self.block(then.clone())?, self.branch(rest, span)?);
        Ok(vec![Statement { kind, span: span.clone() }])
    }

    pub fn generators(&mut self, pair: Pair<Rule>) -> Parsed<Generators> {
        let generator = |pair: Pair<Rule>| match (pair.as_rule(), parts(pair.clone()).count()) {
            (Rule::plain, _) => self.expr(pair).map(Generator::If),
            (_, 1) => self.expr(take(&mut parts(pair))).map(Generator::Written),
            _ => self.pair(pair).map(|(pattern, from)| Generator::From(pattern, from)),
        };
        Ok(Generators { list: parts(pair).map(generator).collect::<Parsed<_>>()?, bound: vec![] })
    }
}

fn signed(pair: Pair<Rule>) -> f64 {
    let sign = if pair.as_str().starts_with('-') { -1.0 } else { 1.0 };
    sign * parts(pair).last().and_then(|digits| syntax::number(digits.as_str()).as_number()).unwrap_or(f64::NAN)
}

/// How an error names what it expected. Signs and keywords are the ones in backticks.
fn describe(rule: Rule) -> &'static str {
    match rule {
        Rule::stop => "`.`",
        Rule::comma | Rule::last_comma => "`,`",
        Rule::is => "`=`",
        Rule::tilde => "`~`",
        Rule::arrow => "`=>`",
        Rule::open_curly => "`{`",
        Rule::close_curly => "`}`",
        Rule::close_round => "`)`",
        Rule::close_square => "`]`",
        Rule::AT => "`at`",
        Rule::ELSE => "`else`",
        Rule::FOR => "`for`",
        Rule::FROM => "`from`",
        Rule::IF => "`if`",
        Rule::LEARNS => "`learns`",
        Rule::LET => "`let`",
        Rule::MATCH => "`match`",
        Rule::THEN => "`then`",
        Rule::WHERE => "`where`",
        Rule::CONDITION => "`condition`",
        Rule::FACTOR => "`factor`",
        Rule::OBSERVE => "`observe`",
        Rule::RETURN => "`return`",
        Rule::DEFAULT => "`default`",
        Rule::DENSITY => "`density`",
        Rule::DOMAIN => "`domain`",
        Rule::FIT => "`fit`",
        Rule::MODEL => "`model`",
        Rule::PARAM => "`param`",
        Rule::QUERY => "`query`",
        Rule::power | Rule::times | Rule::plus | Rule::minus | Rule::range | Rule::comparison => "an operator",
        Rule::AND | Rule::OR | Rule::IN | Rule::index => "an operator",
        Rule::brackets => "brackets",
        Rule::word | Rule::parameter => "a name",
        Rule::variable => "a capitalised name",
        Rule::signed | Rule::number => "a number",
        Rule::normal => "normal(mean, sd)",
        Rule::bounds => "bounds such as positive or 0..5",
        Rule::include => "#include",
        Rule::block => "statements in { }",
        Rule::choice => "a choice such as x ~ uniform(Item)",
        Rule::generator | Rule::generators => "a generator such as x in Item",
        Rule::EOI => "the end",
        _ => "an expression",
    }
}
