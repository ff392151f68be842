//! What a name means, and what kind of thing each expression is.

use rustc_hash::FxHashMap;

use super::ast::*;
use crate::term::{Builtin, Diagnostic, Signature, Span, Terms};

/// As much of an expression's type as can be told without the facts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Unknown,
    Number,
    /// A symbol, text or term.
    Term,
    Domain,
    Distribution,
}

/// The forms that are called by name: what each takes, and what it gives. `Unknown` takes anything.
const FORMS: [(&str, Form, &[Kind], Kind); 10] = [
    ("subsets", Form::Subsets, &[Kind::Domain, Kind::Number], Kind::Domain),
    ("top", Form::Top, &[Kind::Number, Kind::Distribution], Kind::Domain),
    ("uniform", Form::Uniform, &[Kind::Domain], Kind::Distribution),
    ("quantiles", Form::Quantiles, &[Kind::Number, Kind::Distribution], Kind::Distribution),
    ("P", Form::Probability, &[Kind::Distribution, Kind::Term], Kind::Number),
    ("E", Form::Expectation, &[Kind::Distribution], Kind::Number),
    ("entropy", Form::Entropy, &[Kind::Distribution], Kind::Number),
    ("evidence", Form::Evidence, &[Kind::Distribution], Kind::Number),
    ("argmax", Form::Argmax, &[Kind::Distribution], Kind::Unknown),
    ("draw", Form::Draw, &[Kind::Distribution], Kind::Unknown),
];

impl Callee {
    /// What the argument at a position must be. `Term` stands for any plain value.
    pub(super) fn takes(&self, position: usize) -> Kind {
        match self {
            Callee::Builtin(Builtin::Unary(_) | Builtin::Binary(_)) => Kind::Number,
            Callee::Form(Form::And | Form::Or | Form::Not | Form::Range) => Kind::Number,
            Callee::Form(Form::If) => [Kind::Number, Kind::Unknown, Kind::Unknown][position],
            Callee::Form(Form::In) => [Kind::Term, Kind::Domain][position],
            Callee::Form(form) => FORMS.iter().find(|row| row.1 == *form).map_or(Kind::Term, |row| row.2[position]),
            Callee::Definition(_) | Callee::Name(..) => Kind::Unknown,
            _ => Kind::Term,
        }
    }
}

/// A definition or param, as its callers see it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub callee: Callee,
    pub arity: usize,
    pub kind: Kind,
    pub span: Span,
}

/// Everything that can be named from anywhere in a program's models.
#[derive(Debug, Default)]
pub struct Names {
    pub own: FxHashMap<String, Entry>,
    pub prelude: FxHashMap<String, Entry>,
    /// Those of the rules, then the queries.
    pub relations: Vec<Signature>,
    pub broken: Vec<String>,
}

impl Names {
    pub fn relation(&self, name: &str, arity: usize) -> Option<usize> {
        self.relations.iter().position(|relation| relation.name == name && relation.arity == arity)
    }

    /// What a name followed by these arguments means: the first meaning that takes as many.
    pub fn resolve(&self, name: &str, brackets: Brackets, arguments: &[Expr], terms: &Terms) -> Option<(Callee, Kind)> {
        let count = arguments.len();
        let entry = |entry: &Entry| {
            let has_keys = matches!(entry.callee, Callee::Param(_)) && entry.arity > 0;
            (entry.arity == count && has_keys == (brackets == Brackets::Square))
                .then(|| (entry.callee.clone(), entry.kind))
        };
        let called = || {
            let is_column = arguments.iter().any(|argument| matches!(argument.kind, ExprKind::Wildcard));
            let form = || FORMS.iter().find(|row| row.0 == name && row.2.len() == count);
            let builtin = || Builtin::named(name).filter(|builtin| builtin.arity().contains(&count));
            Some(match (self.relation(name, count), self.relation(name, count + 1)) {
                (Some(relation), _) if is_column => (Callee::Column(relation), Kind::Domain),
                (Some(relation), _) => (Callee::Holds(relation), Kind::Number),
                (_, Some(relation)) => (Callee::Lookup(relation), Kind::Unknown),
                _ if let Some(row) = form() => (Callee::Form(row.1), row.3),
                _ if let Some(builtin @ Builtin::Symbolic(..)) = builtin() => (Callee::Builtin(builtin), Kind::Unknown),
                _ if let Some(builtin) = builtin() => (Callee::Builtin(builtin), Kind::Number),
                _ => return self.prelude.get(name).and_then(entry),
            })
        };
        let term = || {
            let is_free = brackets == Brackets::None || brackets == Brackets::Round && self.arities(name).is_empty();
            let symbol = terms.find_symbol(name).filter(|_| is_free && name.starts_with(char::is_lowercase))?;
            let is_truth = symbol.as_operand().is_some();
            Some((Callee::Term(symbol), if is_truth { Kind::Number } else { Kind::Term }))
        };
        self.own.get(name).and_then(entry).or_else(|| (brackets == Brackets::Round).then(called)?).or_else(term)
    }

    /// The ways to call a name, for messages.
    fn arities(&self, name: &str) -> Vec<String> {
        let arguments = |count: usize| format!("{count} argument{}", if count == 1 { "" } else { "s" });
        let entries = self.own.get(name).or(self.prelude.get(name)).map(|entry| match entry.callee {
            Callee::Param(_) => format!("is a param with {} in [ ]", arguments(entry.arity)),
            _ => format!("takes {}", arguments(entry.arity)),
        });
        let relations = self.relations.iter().filter(|relation| relation.name == name);
        let forms = FORMS.iter().filter(|row| row.0 == name).map(|row| row.2.len());
        let counts = forms.chain(Builtin::named(name).map(|builtin| *builtin.arity().start()));
        let aggregate = AGGREGATES.iter().filter(|(known, _)| *known == name);
        (entries.into_iter())
            .chain(relations.map(|relation| format!("is the relation {relation}")))
            .chain(counts.map(|count| format!("takes {}", arguments(count))))
            .chain(aggregate.map(|_| format!("combines the passes of a loop, as in {name}(f(x) for x in Item)")))
            .collect()
    }

    /// Why a name did not resolve.
    pub fn unresolved<'a>(
        &'a self,
        name: &Span,
        locals: impl Iterator<Item = &'a str>,
        terms: &'a Terms,
    ) -> Diagnostic {
        let (text, arities) = (name.text(), self.arities(name.text()));
        if !arities.is_empty() {
            let problem = Diagnostic::new("arity", format!("`{text}` is given the wrong arguments")).at(name);
            let problem =
                self.own.get(text).iter().fold(problem, |problem, own| problem.label(&own.span, "defined here"));
            return problem.hint(format!("`{text}` {}", arities.join(", and ")));
        }
        let defined =
            self.own.keys().chain(self.prelude.keys()).chain(self.relations.iter().map(|relation| &relation.name));
        let fixed = Builtin::names().chain(FORMS.map(|row| row.0)).map(|name| -> &'a str { name });
        Diagnostic::new("unknown_name", format!("nothing is called `{text}`"))
            .at(name)
            .hint("define it; a symbol must also appear in a rule, a set or a `match` pattern")
            .suggest(text, locals.chain(defined.map(String::as_str)).chain(fixed).chain(terms.symbols()))
    }

    /// Whether an expression, not yet resolved, is sure to be a distribution.
    pub fn is_distribution(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Apply(Callee::Name(name, brackets), _) => {
                let given = || self.prelude.get(name.text()).map(|entry| entry.kind);
                let form = || FORMS.iter().find(|row| row.0 == name.text()).map(|row| row.3);
                let called = || given().or_else(form).filter(|_| *brackets == Brackets::Round);
                self.own.get(name.text()).map(|entry| entry.kind).or_else(called) == Some(Kind::Distribution)
            }
            ExprKind::Apply(Callee::Form(Form::If), parts) => parts[1..].iter().any(|arm| self.is_distribution(arm)),
            ExprKind::Match(_, arms) => arms.iter().any(|(_, arm)| self.is_distribution(arm)),
            ExprKind::Where(_, value) => self.is_distribution(value),
            ExprKind::Over(aggregate, ..) => matches!(aggregate, Aggregate::Weighted | Aggregate::Softmax),
            _ => false,
        }
    }

    /// Whether a query of this expression, not yet resolved, has a column of probabilities.
    pub fn has_probabilities(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Apply(Callee::Name(name, Brackets::Round), _) if name.text() == "top" => true,
            ExprKind::Where(_, value) => self.has_probabilities(value),
            _ => self.is_distribution(expr),
        }
    }
}
