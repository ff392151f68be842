//! How each rule can begin: what finds endless loops, and lets a parse skip rules that cannot match.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::syntax::{Definition, Expr};
use super::vocabulary::Codes;
use crate::term::Diagnostic;

/// How a match can begin. It may allow more than is possible, never less.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Opening {
    /// Whether it can take no words.
    pub empty: bool,
    /// A range that holds the code of its first word.
    pub first: Option<Codes>,
}

const EMPTY: Opening = Opening { empty: true, first: None };

impl Opening {
    /// Of a choice between the two.
    pub fn or(self, other: Opening) -> Opening {
        let first = self.first.into_iter().chain(other.first).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        Opening { empty: self.empty || other.empty, first }
    }

    fn then(self, next: Opening) -> Opening {
        if self.empty { Opening { empty: next.empty, ..self.or(next) } } else { self }
    }
}

/// The opening of each rule.
pub struct Openings(pub Vec<Opening>);

impl Openings {
    /// Widens them until none changes.
    pub fn new(rules: &[Definition]) -> Openings {
        let (mut openings, mut changed) = (Openings(vec![Opening::default(); rules.len()]), true);
        while std::mem::take(&mut changed) {
            // Both ways, since grammars are written from the top down or from the bottom up.
            for at in (0..rules.len()).rev().chain(0..rules.len()) {
                let opening = openings.of(&rules[at].body);
                changed |= std::mem::replace(&mut openings.0[at], opening) != opening;
            }
        }
        openings
    }

    pub fn of(&self, expr: &Expr) -> Opening {
        match expr {
            Expr::Literal(codes) => Opening { empty: false, first: codes.chars().next().map(|code| (code, code)) },
            Expr::Class(codes) => Opening { empty: false, first: Some(*codes) },
            Expr::Start | Expr::End | Expr::Lookahead { .. } => EMPTY,
            Expr::Call(rule) => self.0[*rule],
            Expr::Sequence(parts) => parts.iter().map(|part| self.of(part)).fold(EMPTY, Opening::then),
            Expr::Choice(parts) => parts.iter().map(|part| self.of(part)).fold(Opening::default(), Opening::or),
            Expr::Repeat { body, least: 0, .. } => self.of(body).or(EMPTY),
            Expr::Repeat { body, .. } => self.of(body),
        }
    }

    /// The repeats and recursions that could go on without taking a word.
    pub fn endless_loops(&self, rules: &[Definition]) -> Vec<Diagnostic> {
        let (mut problems, mut calls_first) = (vec![], DiGraph::<(), ()>::new());
        let nodes: Vec<NodeIndex> = rules.iter().map(|_| calls_first.add_node(())).collect();
        for (rule, node) in rules.iter().zip(&nodes) {
            self.visit(&rule.body, true, &mut |expr, first| match expr {
                Expr::Call(called) if first => drop(calls_first.add_edge(*node, nodes[*called], ())),
                Expr::Repeat { body, most: None, span, .. } if self.of(body).empty => problems.push(
                    Diagnostic::new("endless", "this would repeat for ever")
                        .at(span)
                        .hint("what is repeated must take at least one word"),
                ),
                _ => {}
            });
        }
        for mut cycle in kosaraju_scc(&calls_first) {
            cycle.sort();
            if cycle.len() > 1 || calls_first.contains_edge(cycle[0], cycle[0]) {
                let title = format!("`{}` calls itself before taking a word", rules[cycle[0].index()].name.text());
                let problem = Diagnostic::new("endless", title).hint("repeat instead: `a ~ (\"or\" ~ a)*`");
                problems
                    .push(cycle.iter().take(10).fold(problem, |problem, node| problem.at(&rules[node.index()].name)));
            }
        }
        problems
    }

    /// Shows each part to `see`, with whether it can be reached before a word is taken.
    pub fn visit(&self, expr: &Expr, mut first: bool, see: &mut impl FnMut(&Expr, bool)) {
        see(expr, first);
        match expr {
            Expr::Sequence(parts) => {
                for part in parts {
                    self.visit(part, first, see);
                    first = first && self.of(part).empty;
                }
            }
            Expr::Choice(parts) => parts.iter().for_each(|part| self.visit(part, first, see)),
            Expr::Lookahead { body, .. } | Expr::Repeat { body, .. } => self.visit(body, first, see),
            _ => {}
        }
    }
}
