//! What a model file says. The parser leaves names as written, and the checker resolves them in place.

use crate::term::{Builtin, Comparison, Span, Value};

/// A local value's place in its definition's frame.
pub type Slot = usize;

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// Of the name.
    pub span: Span,
    /// They take the first slots.
    pub parameters: Vec<Parameter>,
    pub body: Body,
    pub slots: usize,
    pub uses: Uses,
}

/// What a definition names, each by its position.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    pub definitions: Vec<usize>,
    pub relations: Vec<usize>,
    pub params: Vec<usize>,
    /// The columns of a table that it names in `field/3`, and whether each must have a value.
    pub columns: Vec<(Value, Span, bool)>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub domain: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum Body {
    Function(Expr),
    /// A log-density, whose last parameter is the value observed.
    Density(Expr),
    Model {
        statements: Vec<Statement>,
        result: Expr,
        support: Option<Expr>,
    },
    Query {
        over: Generators,
        value: Expr,
        has_probabilities: bool,
    },
    Fit {
        learns: Vec<Span>,
        statements: Vec<Statement>,
    },
}

/// `param w[Word] ~ normal(0, 2) from normal(0, 0.1).`
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub span: Span,
    pub keys: usize,
    /// The value of a key that was never fitted.
    pub mean: f64,
    /// The prior's standard deviation, if there is a prior.
    pub spread: Option<f64>,
    /// The mean and standard deviation of the values that fitting starts from.
    pub start: (f64, f64),
    pub bounds: Bounds,
}

/// The values that a param may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bounds {
    /// Either end may be infinite.
    Between(f64, f64),
    /// The numbers along its last key are positive and add up to 1.
    Simplex,
}

impl Bounds {
    pub const NONE: Bounds = Bounds::Between(f64::NEG_INFINITY, f64::INFINITY);

    /// The least and the greatest value.
    pub fn ends(self) -> (f64, f64) {
        if let Bounds::Between(low, high) = self { (low, high) } else { (0.0, 1.0) }
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Choose(Expr, Expr),
    Let(Expr, Expr),
    Observe(Expr, Expr),
    Factor(Expr),
    Condition(Expr),
    For(Generators, Vec<Statement>),
    If(Expr, Vec<Statement>, Vec<Statement>),
}

#[derive(Clone, Debug, Default)]
pub struct Generators {
    pub list: Vec<Generator>,
    /// What they bind, in order, with the names.
    pub bound: Vec<(Slot, Span)>,
}

#[derive(Clone, Debug)]
pub enum Generator {
    /// As parsed: one of the next two.
    Written(Expr),
    /// `pattern in domain`.
    In(Expr, Expr),
    /// A relation and its patterns.
    Fact(usize, Vec<Expr>, Span),
    /// `pattern ~ distribution`, in an expectation.
    From(Expr, Expr),
    If(Expr),
}

/// An expression, or a pattern: an expression that may hold `Bind` and `Wildcard` inside its terms.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Value),
    Wildcard,
    Local(Slot),
    Bind(Slot),
    Apply(Callee, Vec<Expr>),
    Over(Aggregate, Box<Expr>, Generators),
    Match(Box<Expr>, Vec<(Expr, Expr)>),
    /// Patterns with their values, then the expression that uses them.
    Where(Vec<(Expr, Expr)>, Box<Expr>),
}

/// What followed a name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Brackets {
    None,
    Round,
    Square,
}

#[derive(Clone, Debug)]
pub enum Callee {
    /// As parsed.
    Name(Span, Brackets),
    Definition(usize),
    Param(usize),
    /// `s[t]`: one of a model's families of choices.
    Member(usize),
    /// Whether a relation has this row.
    Holds(usize),
    /// The last column of a relation's row.
    Lookup(usize),
    /// The values in the column marked `_`.
    Column(usize),
    Builtin(Builtin),
    Compare(Comparison),
    Term(Value),
    Form(Form),
}

/// What cannot be a built-in function, because it takes or gives more than plain values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    And,
    Or,
    Not,
    If,
    In,
    Range,
    Set,
    Subsets,
    Top,
    Uniform,
    Quantiles,
    Probability,
    Expectation,
    Entropy,
    Evidence,
    Argmax,
    Draw,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aggregate {
    Sum,
    Product,
    Mean,
    Max,
    Min,
    LogSumExp,
    Any,
    All,
    Expectation,
    Set,
    Weighted,
    Softmax,
}

pub const AGGREGATES: [(&str, Aggregate); 12] = [
    ("sum", Aggregate::Sum),
    ("product", Aggregate::Product),
    ("mean", Aggregate::Mean),
    ("max", Aggregate::Max),
    ("min", Aggregate::Min),
    ("logsumexp", Aggregate::LogSumExp),
    ("any", Aggregate::Any),
    ("all", Aggregate::All),
    ("E", Aggregate::Expectation),
    ("P", Aggregate::Expectation),
    ("weighted", Aggregate::Weighted),
    ("softmax", Aggregate::Softmax),
];
