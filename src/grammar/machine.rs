//! Running a grammar on `pest_vm`, within a budget.
//!
//! pest's own optimiser takes cubic time in a rule's alternatives, so its input is built here, in balanced trees.

use std::cell::Cell;

use pest_meta::ast::RuleType;
use pest_meta::optimizer::{OptimizedExpr as Op, OptimizedRule};
use pest_vm::Vm;

use super::openings::{Opening, Openings};
use super::syntax::{Definition, Expr, Leaves};
use super::vocabulary::{self, CODE_BYTES, Codes};

/// The most rule calls in one parse.
pub const MAX_CALLS: usize = 100_000;

/// Alternatives are tested in groups of more than this many before they are tried one by one.
const WORTH_A_GUARD: usize = 6;

thread_local! {
    /// Of the parse that this thread is running. pest's own limit is one for the whole process.
    static CALLS: Cell<usize> = const { Cell::new(0) };
}

/// A rule that matched. Parents come before their children.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Named by [`Grammar::rule_name`](super::Grammar::rule_name).
    pub rule: usize,
    /// The tokens that it covers.
    pub tokens: std::ops::Range<usize>,
    /// The parent's place among the nodes, and this one's among its children.
    pub parent: Option<(usize, usize)>,
}

/// A compiled grammar. Its rules are named by number.
pub struct Machine(Vm);

impl Machine {
    pub fn new(rules: &[Definition], openings: &Openings) -> Machine {
        let mut compiler = Compiler { openings, compiled: vec![] };
        for (number, rule) in rules.iter().enumerate() {
            compiler.rule(number, rule);
        }
        let over_budget = |_, _: &pest::Position| CALLS.replace(CALLS.get() + 1) >= MAX_CALLS;
        Machine(Vm::new_with_listener(compiler.compiled, Box::new(over_budget)))
    }

    /// Adds the nodes of every fragment that a rule matches. Over budget, it adds none and returns false.
    pub fn scan(&self, rule: usize, codes: &str, nodes: &mut Vec<Node>) -> bool {
        CALLS.set(0);
        let name = format!("scan {rule}");
        let Some(fragments) = self.0.parse(&name, codes).ok().filter(|_| CALLS.get() <= MAX_CALLS) else {
            return false;
        };
        let mut open = vec![(None, fragments.enumerate())];
        while let Some((parent, children)) = open.last_mut() {
            let Some((place, pair)) = children.next() else {
                open.pop();
                continue;
            };
            let tokens = pair.as_span().start() / CODE_BYTES..pair.as_span().end() / CODE_BYTES;
            let rule = pair.as_rule().parse().expect("only numbered rules make nodes");
            nodes.push(Node { rule, tokens, parent: parent.map(|parent| (parent, place)) });
            open.push((Some(nodes.len() - 1), pair.into_inner().enumerate()));
        }
        true
    }
}

struct Compiler<'a> {
    openings: &'a Openings,
    compiled: Vec<OptimizedRule>,
}

impl Compiler<'_> {
    fn rule(&mut self, number: usize, rule: &Definition) {
        // To stop a parse, pest_vm swaps in a blank state, and panics if a node that was open then goes on to match.
        // So a node ends with a call that takes nothing and fails once the budget is spent.
        let checked = |body| sequence(body, nothing());
        let (ty, expr) = match (rule.leaves, self.expr(&rule.body)) {
            (Leaves::Tree, body) => (RuleType::Normal, checked(body)),
            (Leaves::OneNode, body) => (RuleType::Atomic, checked(body)),
            (Leaves::OnlyChildren, body) => (RuleType::Silent, body),
        };
        self.compiled.push(OptimizedRule { name: number.to_string(), ty, expr });
        let fragment_or_skip = choice(Op::Ident(number.to_string()), class(vocabulary::ANY));
        let expr = Op::Rep(Box::new(sequence(fragment_or_skip, nothing())));
        self.compiled.push(OptimizedRule { name: format!("scan {number}"), ty: RuleType::Silent, expr });
    }

    fn expr(&mut self, expr: &Expr) -> Op {
        match expr {
            Expr::Literal(codes) => Op::Str(codes.clone()),
            Expr::Class(codes) => class(*codes),
            Expr::Start => Op::Ident("SOI".into()),
            // pest's EOI would make a node.
            Expr::End => Op::NegPred(Box::new(class(vocabulary::ANY))),
            Expr::Call(rule) => guarded(self.openings.0[*rule], Op::Ident(rule.to_string())),
            Expr::Sequence(parts) => in_order(parts.iter().map(|part| self.expr(part)).collect()),
            Expr::Choice(parts) => self.alternatives(parts).1,
            Expr::Lookahead { wanted: true, body } => Op::PosPred(Box::new(self.expr(body))),
            Expr::Lookahead { wanted: false, body } => Op::NegPred(Box::new(self.expr(body))),
            Expr::Repeat { body, least: 0, most: Some(1), .. } => Op::Opt(Box::new(self.expr(body))),
            Expr::Repeat { body, least, most, .. } => {
                let body = self.small(body);
                let mut parts = vec![body.clone(); *least];
                match most {
                    Some(most) => parts.resize(*most, Op::Opt(Box::new(body))),
                    None => parts.push(Op::Rep(Box::new(body))),
                }
                in_order(parts)
            }
        }
    }

    fn alternatives(&mut self, parts: &[Expr]) -> (Opening, Op) {
        if let [only] = parts {
            return (self.openings.of(only), self.expr(only));
        }
        let (earlier, later) = parts.split_at(parts.len() / 2);
        let (earlier, later) = (self.alternatives(earlier), self.alternatives(later));
        let (opening, either) = (earlier.0.or(later.0), choice(earlier.1, later.1));
        (opening, if parts.len() > WORTH_A_GUARD { guarded(opening, either) } else { either })
    }

    /// The body of a repeat, as a rule if it has parts: so copies stay small, and each pass counts against the budget.
    fn small(&mut self, body: &Expr) -> Op {
        let expr = self.expr(body);
        if matches!(body, Expr::Literal(_) | Expr::Class(_) | Expr::Call(_)) {
            return expr;
        }
        let name = format!("part {}", self.compiled.len());
        self.compiled.push(OptimizedRule { name: name.clone(), ty: RuleType::Silent, expr });
        guarded(self.openings.of(body), Op::Ident(name))
    }
}

/// Looks at the next word before trying something that takes longer.
fn guarded(opening: Opening, op: Op) -> Op {
    match opening {
        Opening { empty: false, first: Some(codes) } if codes.0 != vocabulary::WORD.0 => {
            sequence(Op::PosPred(Box::new(class(codes))), op)
        }
        _ => op,
    }
}

fn in_order(mut parts: Vec<Op>) -> Op {
    if parts.len() < 2 {
        return parts.pop().unwrap_or_else(nothing);
    }
    let later = parts.split_off(parts.len() / 2);
    sequence(in_order(parts), in_order(later))
}

/// A call that matches no words, since pest's stack is always empty.
fn nothing() -> Op {
    Op::Ident("PEEK_ALL".into())
}

fn class((first, last): Codes) -> Op {
    Op::Range(first.into(), last.into())
}

fn sequence(first: Op, second: Op) -> Op {
    Op::Seq(Box::new(first), Box::new(second))
}

fn choice(first: Op, second: Op) -> Op {
    Op::Choice(Box::new(first), Box::new(second))
}
