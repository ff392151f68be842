//! A grammar's rules, and how a parse can reach each.

use super::Grammar;
use super::syntax::{Expr, Leaves};
use crate::term::Span;

/// One definition.
pub(crate) struct Usage<'a> {
    pub name: &'a Span,
    /// The whole of it.
    pub text: &'a Span,
    /// The first definition of its name, if that is another.
    pub replaces: Option<&'a Span>,
    pub makes_node: bool,
    pub is_reached: bool,
    /// The name and the text of each rule whose node may be the parent of this one's.
    pub parents: Vec<(&'a str, &'a Span)>,
}

impl Grammar {
    /// The rules that have not been replaced, given a test of which names a parse may start from.
    pub(crate) fn rules(&self, may_start: impl Fn(&str) -> bool) -> Vec<Usage<'_>> {
        let makes_node = |rule: usize| self.rules[rule].leaves != Leaves::OnlyChildren;
        let starts = self.current.iter().filter(|(name, _)| may_start(name)).map(|(_, rule)| *rule);
        let (reached, mut parents) = (self.reach(starts.collect(), |_| true), vec![vec![]; self.rules.len()]);
        for (at, parent) in self.rules.iter().enumerate().filter(|(at, _)| makes_node(*at)) {
            let below = self.reach(self.calls(at), |rule| !makes_node(rule));
            let children = parents.iter_mut().zip(below).filter(|(_, is_child)| *is_child);
            children.for_each(|(parents, _)| parents.push((parent.name.text(), &parent.text)));
        }
        let usage = |(name, at): (&String, &usize)| Usage {
            name: &self.rules[*at].name,
            text: &self.rules[*at].text,
            replaces: self.rules[..*at].iter().find(|other| other.name.text() == name).map(|other| &other.text),
            makes_node: makes_node(*at),
            is_reached: reached[*at],
            parents: std::mem::take(&mut parents[*at]),
        };
        self.current.iter().map(usage).collect()
    }

    /// For each rule, whether it is one of these, or is called from them by way of rules that pass the test.
    fn reach(&self, mut waiting: Vec<usize>, goes_through: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.rules.len()];
        while let Some(rule) = waiting.pop() {
            if !std::mem::replace(&mut reached[rule], true) && goes_through(rule) {
                waiting.extend(self.calls(rule));
            }
        }
        reached
    }

    fn calls(&self, rule: usize) -> Vec<usize> {
        let mut called = vec![];
        self.openings.visit(&self.rules[rule].body, true, &mut |expr, _| {
            called.extend(if let Expr::Call(other) = expr { Some(*other) } else { None });
        });
        called
    }
}
