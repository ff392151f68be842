//! Where a parse stopped. `pest_vm` keeps no record of that, so the rules are walked again, plainly.

use super::syntax::Expr;
use super::{Grammar, MAX_CALLS, Spelling, vocabulary};
use crate::term::{Result, Span};

/// One try of a start rule. A parse is a series of them, from left to right.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    /// The tokens that it matched, or else the one that it skipped.
    pub tokens: std::ops::Range<usize>,
    /// Whether it matched.
    pub matched: bool,
    /// The rules that got furthest before they failed, if that is as far as the match or further.
    pub stops: Vec<Stop>,
}

/// A rule that took some tokens, and then could not go on.
#[derive(Clone, Debug, PartialEq)]
pub struct Stop {
    /// Its name, where it is defined.
    pub rule: Span,
    /// The tokens that it took.
    pub tokens: std::ops::Range<usize>,
    /// What could have come next, as the grammar writes it.
    pub wanted: Vec<String>,
}

impl Grammar {
    /// How [`Grammar::parse`] goes through a text from one start rule. It ends early if the budget runs out.
    pub fn trace(&self, text: &str, start: &str, spelling: &Spelling) -> Result<Vec<Stretch>> {
        let (start, codes) = (Expr::Call(self.start_rule(start)?), Vec::from_iter(self.read(text, spelling).1.chars()));
        let (mut stretches, mut at) = (vec![], 0);
        let mut walk = Walk { grammar: self, codes: &codes, steps: 20 * MAX_CALLS, stops: vec![] };
        while at < codes.len() {
            let end = walk.matches(&start, at, Some((0, at)));
            if walk.steps == 0 {
                break;
            }
            let (tokens, mut stops) = (at..end.unwrap_or(at + 1), std::mem::take(&mut walk.stops));
            stops.retain(|stop| stop.tokens.end >= tokens.end);
            at = tokens.end;
            stretches.push(Stretch { tokens, matched: end.is_some(), stops });
        }
        Ok(stretches)
    }

    /// What an expression may begin with, without looking inside other rules.
    fn wanted(&self, expr: &Expr) -> Vec<String> {
        let one = |text: &str| vec![text.to_string()];
        match expr {
            Expr::Literal(codes) => one(&format!("\"{}\"", self.vocabulary.spell(codes))),
            Expr::Class(vocabulary::WORD) => one("WORD"),
            Expr::Class(vocabulary::NUMBER) => one("NUMBER"),
            Expr::Class(vocabulary::SIGN) => one("SIGN"),
            Expr::Class(_) => one("ANY"),
            Expr::Start => one("SOI"),
            Expr::End => one("EOI"),
            Expr::Call(rule) => one(self.rule_name(*rule)),
            Expr::Choice(parts) => parts.iter().flat_map(|part| self.wanted(part)).collect(),
            Expr::Sequence(parts) => {
                let takes = |part: &&Expr| !matches!(part, Expr::Lookahead { .. });
                let needed = parts.iter().position(|part| !self.openings.of(part).empty).unwrap_or(parts.len() - 1);
                parts[..=needed].iter().filter(takes).flat_map(|part| self.wanted(part)).collect()
            }
            Expr::Lookahead { wanted: false, body } => one(&format!("no {}", self.wanted(body).join(" nor "))),
            Expr::Lookahead { body, .. } | Expr::Repeat { body, .. } => self.wanted(body),
        }
    }
}

struct Walk<'a> {
    grammar: &'a Grammar,
    codes: &'a [char],
    /// How many more may be taken.
    steps: usize,
    /// All end at the same token.
    stops: Vec<Stop>,
}

/// The rule being matched and where it began; `None` inside a lookahead, where to fail is no stop.
type Within = Option<(usize, usize)>;

impl Walk<'_> {
    /// Where a match from `at` ends.
    fn matches(&mut self, expr: &Expr, at: usize, within: Within) -> Option<usize> {
        self.steps = self.steps.checked_sub(1)?;
        match expr {
            Expr::Literal(codes) => {
                codes.chars().try_fold(at, |at, code| (self.codes.get(at) == Some(&code)).then_some(at + 1))
            }
            Expr::Class((first, last)) => (first..=last).contains(&self.codes.get(at)?).then_some(at + 1),
            Expr::Start => (at == 0).then_some(at),
            Expr::End => (at == self.codes.len()).then_some(at),
            Expr::Call(rule) => stacker::maybe_grow(256 << 10, 4 << 20, || {
                self.matches(&self.grammar.rules[*rule].body, at, within.map(|_| (*rule, at)))
            }),
            Expr::Sequence(parts) => parts.iter().try_fold(at, |at, part| self.needs(part, at, within)),
            Expr::Choice(parts) => parts.iter().find_map(|part| self.matches(part, at, within)),
            Expr::Lookahead { wanted, body } => (self.matches(body, at, None).is_some() == *wanted).then_some(at),
            Expr::Repeat { body, least, most, .. } => {
                let mut at = (0..*least).try_fold(at, |at, _| self.needs(body, at, within))?;
                for _ in *least..most.unwrap_or(usize::MAX) {
                    let Some(end) = self.matches(body, at, within) else { break };
                    at = end;
                }
                Some(at)
            }
        }
    }

    /// As `matches`, and notes a failure if the rule has taken some tokens and none has got further.
    fn needs(&mut self, expr: &Expr, at: usize, within: Within) -> Option<usize> {
        let end = self.matches(expr, at, within);
        if let (None, Some((rule, start))) = (end, within)
            && start < at
            && self.stops.first().is_none_or(|stop| stop.tokens.end <= at)
        {
            let rule = &self.grammar.rules[rule].name;
            self.stops.retain(|stop| stop.tokens.end == at);
            let place =
                self.stops.iter().position(|stop| stop.rule.range == rule.range && stop.rule.text() == rule.text());
            let place = place.unwrap_or_else(|| {
                self.stops.push(Stop { rule: rule.clone(), tokens: start..at, wanted: vec![] });
                self.stops.len() - 1
            });
            for wanted in self.grammar.wanted(expr) {
                if !self.stops[place].wanted.contains(&wanted) {
                    self.stops[place].wanted.push(wanted);
                }
            }
        }
        end
    }
}
