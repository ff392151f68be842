//! Makes distributions from scopes, and answers questions about them.

use std::rc::Rc;

use super::eliminate::Scope;
use super::sym::Distribution;
use super::{Grounded, Grounder, Pick, Sym};
use crate::model::domain::Domain;
use crate::model::syntax::{Expr, Form};
use crate::model::tensor::{Axes, Axis, Input, Tensor, cells, positions, without};
use crate::term::{Binary, Span, Unary, Value};

/// A larger table of origins would cost more to make than it saves.
const MOST_INVERTED: f64 = 1e6;

/// Adds the axes of a value that is just some choices, alone or in terms, each once. False for any other value.
fn plain_axes(value: &Sym, choices: &[Axis], axes: &mut Axes) -> bool {
    match value {
        Sym::Pick(Pick { axes: own, index: None, .. }) if choices.contains(&own[0]) && !axes.contains(&own[0]) => {
            axes.push(own[0]);
            true
        }
        Sym::Term(_, parts) => parts.iter().all(|part| plain_axes(part, choices, axes)),
        _ => false,
    }
}

impl Grounder<'_> {
    /// The distribution of a value, given a scope's choices and weights.
    pub(super) fn normalise(&mut self, mut scope: Scope, value: &Sym, at: &Span) -> Grounded<Sym> {
        let (mut kept, mut function) = (Axes::new(), None);
        if !plain_axes(value, &scope.choices, &mut kept) {
            let pick = self.pick(value, at)?;
            if pick.domain.len() == 0 {
                return Err(self.wrong_type(&Sym::Pick(pick), "a value", at));
            }
            let doubt = self.doubt(&pick);
            self.weigh(&mut scope, doubt, at)?;
            kept = pick.axes.iter().copied().filter(|axis| scope.choices.contains(axis)).collect();
            function = Some(pick);
        }
        self.find_impossible(&scope, at)?;
        let divisor = self.join_all(&scope.divisors);
        let (factors, constant) = self.eliminate(scope, &kept, at)?;
        let mut tables: Vec<Tensor> = factors.into_iter().map(|factor| factor.log_weight).collect();
        tables.sort_by_key(|table| cells(&table.axes) as u64);
        let (mut score, mut value) = (self.join_all(&tables), value.clone());
        let inverse = function.as_ref().and_then(|pick| self.inverse(pick, &kept, at));
        if let Some(pick) = function.take_if(|_| inverse.is_none()) {
            let axis = self.axis(pick.domain.len(), at);
            score = if axis.len == 1 {
                self.graph.log_sum(&score, &kept)
            } else {
                let index = self.index_into(&pick, &pick.domain);
                self.graph.log_scatter(&score, &index, &kept, axis)
            };
            (kept, value) = ([axis].into_iter().collect(), Sym::Pick(Pick::along(axis, pick.domain)));
        }
        let witness = self.graph.log_sum(&score, &kept);
        let (mut log_p, undivided) =
            (self.graph.over(&score, &witness), self.graph.with_number(&witness, Binary::Add, constant));
        let log_total = self.graph.over(&undivided, &divisor);
        if let Some((pick, (axis, origins))) = function.zip(inverse) {
            log_p = self.graph.gather(&log_p, kept[0], &origins, true);
            (kept, value) = ([axis].into_iter().collect(), Sym::Pick(Pick::along(axis, pick.domain)));
        }
        Ok(Sym::Distribution(Rc::new(Distribution { axes: kept, value, log_p, log_total, witness })))
    }

    /// A one-to-one function of one choice only renames its values, so no weights need adding. If the pick is such a
    /// function, this gives an axis for its values, and for each of those the position of the choice that leads to it.
    fn inverse(&mut self, pick: &Pick, choices: &[Axis], at: &Span) -> Option<(Axis, Tensor)> {
        let (&[choice], mut axes, count) = (choices, without(&pick.axes, choices), pick.domain.len()) else {
            return None;
        };
        if count < choice.len.max(2) || cells(&axes) * count as f64 > MOST_INVERTED || !pick.is_complete() {
            return None;
        }
        let mut origins = vec![f64::MAX; cells(&axes) as usize * count];
        let places = positions(&axes, &pick.axes).into_iter().zip(positions(choices, &pick.axes));
        for (cell, (outer, chosen)) in places.enumerate() {
            let earlier = std::mem::replace(&mut origins[outer * count + pick.position(cell)?], chosen as f64);
            (earlier == f64::MAX).then_some(())?;
        }
        let axis = self.axis(count, at);
        axes.push(axis);
        Some((axis, self.graph.input(Input::Table(origins.into()), &axes)))
    }

    /// A distribution with new axes of its own, for the choice written at `name`.
    pub fn instance(&mut self, source: &Sym, name: &Span, at: &Span) -> Grounded<Distribution> {
        let source = self.distribution(source, at)?;
        let new: Axes = source.axes.iter().map(|axis| self.axis(axis.len, name)).collect();
        Ok(source.renamed(&mut |axis| source.axes.iter().position(|own| *own == axis).map_or(axis, |nth| new[nth])))
    }

    /// The log of a value's probability, or density.
    pub(super) fn log_probability(&mut self, source: &Sym, value: &Sym, at: &Span) -> Grounded<Tensor> {
        if let Sym::Density(id, arguments) = source {
            let arguments: Vec<Sym> = arguments.iter().chain([value]).cloned().collect();
            let density = self.call(*id, &arguments, false, at)?;
            return self.numbers(&density, at);
        }
        let source = self.distribution(source, at)?;
        self.read_parts(source.log_p.clone(), &source.value, value, at)
    }

    fn read_parts(&mut self, mut log_p: Tensor, own: &Sym, value: &Sym, at: &Span) -> Grounded<Tensor> {
        match own {
            Sym::Pick(own) => {
                let value = self.pick(value, at)?;
                log_p = self.read_at(&log_p, own.axes[0], &own.domain, &value, true);
            }
            Sym::Term(name, owns) => {
                // No domain holds the nameless symbol, so a value of another shape is impossible.
                for (own, part) in owns.iter().zip(self.parts(value, *name, owns.len(), Some(Value::TUPLE), at)?) {
                    log_p = self.read_parts(log_p, own, &part, at)?;
                }
            }
            _ => unreachable!("a distribution's value is plain"),
        }
        Ok(log_p)
    }

    /// One distribution over all the values of several, with `mix` choosing among their tables.
    pub(super) fn mixture(
        &mut self,
        sources: &[Sym],
        at: &Span,
        mix: &mut dyn FnMut(&mut Self, &[Tensor]) -> Grounded<Tensor>,
    ) -> Grounded<Sym> {
        let (mut values, mut totals) = (vec![], vec![]);
        for source in sources {
            let source = self.distribution(source, at)?;
            values.extend(self.pick(&source.value, at)?.domain.values());
            totals.push(source.log_total.clone());
        }
        let domain = Domain::from_iter(values);
        let axis = self.axis(domain.len(), at);
        let value = Sym::Pick(Pick::along(axis, domain));
        let tables: Vec<Tensor> =
            sources.iter().map(|source| self.log_probability(source, &value, at)).collect::<Grounded<_>>()?;
        let (log_p, log_total) = (mix(self, &tables)?, mix(self, &totals)?);
        let (axes, witness) = ([axis].into_iter().collect(), log_total.clone());
        Ok(Sym::Distribution(Rc::new(Distribution { axes, value, log_p, log_total, witness })))
    }

    /// The forms that take a distribution.
    pub(super) fn about_distribution(
        &mut self,
        form: Form,
        arguments: &[Sym],
        exprs: &[Expr],
        at: &Span,
    ) -> Grounded<Sym> {
        if let Form::Top | Form::Quantiles = form {
            let count = self.count(&arguments[0], &exprs[0].span)?;
            let of = (&arguments[1], &exprs[1].span);
            return if form == Form::Top { self.top(count, of.0, of.1) } else { self.quantiles(count, of.0, of.1) };
        }
        let (source, source_at) = (&arguments[0], &exprs[0].span);
        let result = match form {
            Form::Argmax => return self.argmax(source, source_at),
            Form::Draw => return self.draw(source, source_at),
            Form::Probability => {
                let log_p = self.log_probability(source, &arguments[1], source_at)?;
                self.graph.unary(Unary::Exp, &log_p)
            }
            Form::Evidence => self.distribution(source, source_at)?.log_total.clone(),
            _ => {
                let source = self.distribution(source, source_at)?;
                let quantity = match form {
                    Form::Entropy => self.graph.unary(Unary::Negate, &source.log_p),
                    _ => self.numbers(&source.value, at)?,
                };
                let p = self.graph.weights(&source.log_p);
                let weighted = self.graph.multiply(&p, &quantity);
                self.graph.sum(&weighted, &source.axes)
            }
        };
        Ok(self.number(result))
    }
}
