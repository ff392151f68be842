//! A statement as it was written.

use crate::term::{Builtin, Comparison, Diagnostic, Span, Value};

/// How many statements the pools of one may stand for.
const MAX_ALTERNATIVES: usize = 100_000;

/// What an aggregate makes of its tuples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    Count,
    Sum,
    Min,
    Max,
    Set,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A number or a text.
    Constant(Value),
    /// Its name is the text of its span.
    Variable,
    Wildcard,
    /// An atom, symbol, compound term, tuple or call; where it stands decides which.
    Apply(Value),
    Set,
    /// An operator, or a function of the host.
    Call(Builtin),
    Range,
    /// `a;b`.
    Pool,
    /// Its parts are elements.
    Aggregate(Fold),
    /// So many terms, then the literals of their condition.
    Element(usize),
    Not,
    Compare(Comparison),
    In,
    /// A head, then the literals of its body.
    Clause,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub parts: Vec<Node>,
    pub span: Span,
}

impl Node {
    /// The nodes that this one stands for: one for each way of choosing from its pools.
    pub fn unpool(self) -> Result<Vec<Node>, Diagnostic> {
        if !self.has_pool() {
            return Ok(vec![self]);
        }
        let Node { kind, parts, span } = self;
        let choices = parts.into_iter().map(Node::unpool).collect::<Result<Vec<_>, _>>()?;
        let count = match kind {
            Kind::Pool | Kind::Aggregate(_) => choices.iter().map(Vec::len).sum(),
            _ => choices.iter().map(Vec::len).fold(1, usize::saturating_mul),
        };
        if count > MAX_ALTERNATIVES {
            let title = format!("these pools stand for more than {MAX_ALTERNATIVES} statements");
            return Err(Diagnostic::new("limit", title).at(&span).hint("make each pool a relation, and join them"));
        }
        let choose = |mut number: usize| {
            let mut stride = count;
            let parts = choices.iter().map(|options| {
                stride /= options.len();
                let chosen = options[number / stride].clone();
                number %= stride;
                chosen
            });
            Node { kind, parts: parts.collect(), span: span.clone() }
        };
        Ok(match kind {
            Kind::Pool => choices.into_iter().flatten().collect(),
            Kind::Aggregate(_) => vec![Node { kind, parts: choices.into_iter().flatten().collect(), span }],
            _ => (0..count).map(choose).collect(),
        })
    }

    /// Whether it cannot be a term.
    pub fn is_condition(&self) -> bool {
        matches!(self.kind, Kind::Not | Kind::Compare(_) | Kind::In)
    }

    fn has_pool(&self) -> bool {
        matches!(self.kind, Kind::Pool) || self.parts.iter().any(Node::has_pool)
    }
}
