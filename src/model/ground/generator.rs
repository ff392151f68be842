//! Generators, and the expressions that combine their passes.

use super::convert::members;
use super::eliminate::Scope;
use super::sym::axes_of;
use super::{CELL, Frame, Grounded, Grounder, Pick, Stop, Sym};
use crate::model::domain::Domain;
use crate::model::syntax::{Aggregate, Expr, ExprKind, Generator, Generators, Slot};
use crate::model::tensor::{Axes, Tensor, cells, include, without};
use crate::term::{Binary, Span, Unary, Value};

/// All the passes of a loop at once. The generators' names are bound to picks over its axes.
#[derive(Default)]
pub struct Passes {
    pub axes: Axes,
    /// One for each cell that is really a pass, if some are not.
    pub mask: Option<Tensor>,
    /// The probability of each pass, in an expectation.
    weight: Option<Tensor>,
}

/// What a generator finds, for each cell of the values that it depends on.
pub struct Matches {
    pub axes: Axes,
    pub slots: Vec<Slot>,
    /// Each match's value for each slot.
    pub values: Vec<Value>,
    /// How many matches each cell has.
    pub counts: Vec<usize>,
}

impl Grounder<'_> {
    /// Binds the generators' names on whole tables. `None` if there is no pass.
    pub fn passes(&mut self, generators: &[Generator], frame: &mut Frame) -> Grounded<Option<Passes>> {
        let mut passes = Passes::default();
        for generator in generators {
            let has_passes = match generator {
                Generator::If(expr) => {
                    let test = self.eval(expr, frame)?;
                    let truths = self.truths(&test, &expr.span)?;
                    self.narrow(&mut passes.mask, truths);
                    test != Sym::Known(Value::FALSE)
                }
                Generator::From(pattern, from) => {
                    let source = self.eval(from, frame)?;
                    let drawn = self.instance(&source, &pattern.span, &from.span)?;
                    let weight = self.graph.weights(&drawn.log_p);
                    self.narrow(&mut passes.weight, weight);
                    include(&mut passes.axes, &drawn.axes);
                    self.bind(pattern, drawn.value, frame).map(|()| true)?
                }
                Generator::In(Expr { kind: ExprKind::Bind(slot), span }, domain)
                    if let Sym::Domain(domain) = self.eval(domain, frame)? =>
                {
                    self.along_domain(*slot, domain, &mut passes, frame, span)
                }
                Generator::Fact(relation, patterns, at)
                    if let [Expr { kind: ExprKind::Bind(slot), .. }] = patterns[..] =>
                {
                    self.along_domain(slot, Domain((self.context.relation)(*relation)), &mut passes, frame, at)
                }
                _ => {
                    let (matches, at) = self.matches(generator, frame)?;
                    self.along_matches(&matches, &mut passes, frame, &at)?
                }
            };
            if !has_passes {
                return Ok(None);
            }
        }
        Ok(Some(passes))
    }

    fn narrow(&mut self, product: &mut Option<Tensor>, factor: Tensor) {
        if self.graph.as_scalar(&factor) != Some(1.0) {
            *product = Some(product.as_ref().map_or(factor.clone(), |so_far| self.graph.multiply(so_far, &factor)));
        }
    }

    fn along_domain(&mut self, slot: Slot, domain: Domain, passes: &mut Passes, frame: &mut Frame, at: &Span) -> bool {
        frame.slots[slot] = match domain.len() {
            0 => return false,
            1 => Sym::Known(domain.value(0)),
            len => {
                let axis = self.axis(len, at);
                passes.axes.push(axis);
                Sym::Pick(Pick::along(axis, domain))
            }
        };
        true
    }

    /// The new axis is as long as the most matches of any cell. Cells with fewer repeat the first, and are masked.
    fn along_matches(
        &mut self,
        matches: &Matches,
        passes: &mut Passes,
        frame: &mut Frame,
        at: &Span,
    ) -> Grounded<bool> {
        let (width, mut axes) = (matches.counts.iter().copied().max().unwrap_or(0), matches.axes.clone());
        if width == 0 {
            return Ok(false);
        } else if width > 1 {
            axes.push(self.axis(width, at));
            passes.axes.extend(axes.last().copied());
        }
        let (mut found, mut start) = (Vec::with_capacity(self.visit(&axes, at)?), 0);
        for count in &matches.counts {
            found.extend((0..width).map(|nth| (nth < *count).then_some(start + nth)));
            start += count;
        }
        for (offset, slot) in matches.slots.iter().enumerate() {
            let values = found.iter().map(|nth| Some(matches.values[nth.unwrap_or(0) * matches.slots.len() + offset]));
            let pick = Pick::of(axes.clone(), values);
            let is_plain = axes.len() == 1 && pick.domain.len() == found.len();
            frame.slots[*slot] = if is_plain { Pick { index: None, ..pick } } else { pick }.into();
        }
        if start < found.len() {
            let is_found = Pick::of(axes, found.iter().map(|nth| Some(Value::truth(nth.is_some()))));
            let mask = self.numbers(&Sym::Pick(is_found), at)?;
            self.narrow(&mut passes.mask, mask);
        }
        Ok(true)
    }

    /// What an `In` or `Fact` generator finds, and where it is written.
    pub fn matches(&mut self, generator: &Generator, frame: &mut Frame) -> Grounded<(Matches, Span)> {
        let (compiled, source, at) = match generator {
            Generator::Fact(relation, patterns, at) => {
                (self.compile_patterns(patterns, frame)?, Ok((self.context.relation)(*relation)), at)
            }
            Generator::In(pattern, domain) => {
                let source = match self.eval(domain, frame)? {
                    Sym::Domain(domain) => Ok(domain.0),
                    sets => Err(self.pick(&sets, &domain.span)?),
                };
                (self.compile_patterns(std::slice::from_ref(pattern), frame)?, source, &domain.span)
            }
            _ => unreachable!("other generators match nothing"),
        };
        let mut picks: Vec<Pick> = compiled.givens.iter().map(|given| self.pick(given, at)).collect::<Grounded<_>>()?;
        picks.extend(source.as_ref().err().cloned());
        let axes = axes_of(&picks);
        let columns: Vec<_> = picks.into_iter().map(|pick| pick.column(&axes)).collect();
        let (keyed, key_places): (Vec<usize>, Vec<usize>) = compiled.given_columns().unzip();
        let index = source.as_ref().ok().filter(|_| !keyed.is_empty()).map(|relation| relation.index(&keyed));
        let (mut values, mut counts, mut givens, mut rows) = (vec![], vec![], vec![], vec![]);
        for cell in 0..self.visit(&axes, at)? {
            givens.clear();
            givens.extend(columns.iter().map_while(|column| column.at(cell)));
            let mut fits = |row: &&[Value]| compiled.fits(row, &givens, self.terms, &mut values);
            let (tried, count) = match (&source, &index) {
                _ if givens.len() < columns.len() => (0, 0),
                (Ok(relation), None) => (relation.len(), relation.rows().filter(fits).count()),
                (Ok(relation), Some(index)) => {
                    rows.clear();
                    rows.extend(index.find(relation, &Vec::from_iter(key_places.iter().map(|place| givens[*place]))));
                    (rows.len(), rows.iter().rev().map(|row| relation.row(*row)).filter(fits).count())
                }
                (Err(_), _) => {
                    let set = givens[givens.len() - 1];
                    let members =
                        members(set, self.terms).ok_or_else(|| self.wrong_type(&Sym::Known(set), "a set", at))?;
                    (members.len(), members.chunks(1).filter(&mut fits).count())
                }
            };
            counts.push(count);
            self.spend(tried * CELL, at)?;
        }
        Ok((Matches { axes, slots: compiled.slots, values, counts }, at.clone()))
    }

    pub fn aggregate(
        &mut self,
        kind: Aggregate,
        body: &Expr,
        over: &Generators,
        frame: &mut Frame,
        at: &Span,
    ) -> Grounded<Sym> {
        let Some(passes) = self.passes(&over.list, frame)? else { return self.of_nothing(kind, at) };
        let mut slots = over.bound.iter().map(|(slot, _)| *slot);
        let value =
            self.nested(|this| this.by_cases(&mut slots, frame, at, &mut |this, frame| this.eval(body, frame)))?;
        if kind == Aggregate::Set {
            return self.collect(&value, &passes, at);
        }
        let is_truth = matches!(kind, Aggregate::Any | Aggregate::All);
        let mut x = if is_truth { self.truths(&value, &body.span)? } else { self.numbers(&value, &body.span)? };
        if let Some(mask) = &passes.mask {
            x = self.graph.mask(mask, &x, identity(kind));
        }
        let (graph, axes) = (&mut self.graph, &passes.axes[..]);
        let result = match kind {
            Aggregate::Sum => graph.sum(&x, axes),
            Aggregate::Product => graph.product(&x, axes),
            Aggregate::LogSumExp => graph.log_sum(&x, axes),
            Aggregate::Max | Aggregate::Any => graph.max(&x, axes),
            Aggregate::Min | Aggregate::All => {
                let negated = graph.unary(Unary::Negate, &x);
                let most = graph.max(&negated, axes);
                graph.unary(Unary::Negate, &most)
            }
            Aggregate::Mean | Aggregate::Expectation => self.average(&x, passes),
            Aggregate::Weighted | Aggregate::Softmax | Aggregate::Set => {
                let score = if kind == Aggregate::Weighted { graph.unary(Unary::Log, &x) } else { x };
                let mut scope = Scope { choices: passes.axes, ..Scope::default() };
                self.weigh(&mut scope, score, at)?;
                let mut names: Vec<Sym> = over.bound.iter().map(|(slot, _)| frame.slots[*slot].clone()).collect();
                let value = if names.len() == 1 { names.remove(0) } else { self.term(Value::TUPLE, &names, at)? };
                return self.normalise(scope, &value, at);
            }
        };
        Ok(if is_truth { self.truth(result) } else { self.number(result) })
    }

    /// With a filter, an expectation is conditional on it.
    fn average(&mut self, x: &Tensor, mut passes: Passes) -> Tensor {
        if let Some(mask) = passes.mask.take() {
            self.narrow(&mut passes.weight, mask);
        }
        let weight = passes.weight.unwrap_or_else(|| self.graph.scalar(1.0));
        let weighted = self.graph.multiply(&weight, x);
        let total = self.graph.sum(&weighted, &passes.axes);
        // The mean of nothing is zero, as is each probability of a nested model with no mass.
        let mass = self.graph.sum(&weight, &passes.axes);
        let mass = self.graph.with_number(&mass, Binary::Max, f64::MIN_POSITIVE);
        self.graph.binary(Binary::Divide, &total, &mass)
    }

    fn of_nothing(&mut self, kind: Aggregate, at: &Span) -> Grounded<Sym> {
        let identity = self.graph.scalar(identity(kind));
        Ok(match kind {
            Aggregate::Set => Sym::Domain(Domain::from_iter([])),
            Aggregate::Any | Aggregate::All => self.truth(identity),
            Aggregate::Weighted | Aggregate::Softmax => {
                let (mut scope, nothing) = (Scope::default(), self.graph.scalar(f64::NEG_INFINITY));
                self.weigh(&mut scope, nothing, at)?;
                self.normalise(scope, &Sym::Known(Value::TUPLE), at)?
            }
            _ => self.number(identity),
        })
    }

    /// `{value for …}`.
    fn collect(&mut self, value: &Sym, passes: &Passes, at: &Span) -> Grounded<Sym> {
        let value = self.pick(value, at)?;
        let mask = self.pick(&passes.mask.clone().map_or(Sym::Known(Value::TRUE), Sym::Truth), at)?;
        let axes = axes_of([&value, &mask]);
        if cells(&without(&axes, &passes.axes)) > 1.0 {
            return Err(Stop::NeedsKnown(at.clone()));
        }
        let (count, value, mask) = (self.visit(&axes, at)?, value.column(&axes), mask.column(&axes));
        Ok(Sym::Domain(
            (0..count).filter(|cell| mask.at(*cell) == Some(Value::TRUE)).filter_map(|cell| value.at(cell)).collect(),
        ))
    }
}

/// What a pass that is left out contributes.
fn identity(kind: Aggregate) -> f64 {
    match kind {
        Aggregate::Product | Aggregate::All => 1.0,
        Aggregate::Max | Aggregate::LogSumExp | Aggregate::Softmax => f64::NEG_INFINITY,
        Aggregate::Min => f64::INFINITY,
        _ => 0.0,
    }
}

impl Passes {
    /// One pass, in the cells where the mask is one.
    pub fn only_where(mask: Tensor) -> Passes {
        Passes { mask: Some(mask), ..Passes::default() }
    }
}
