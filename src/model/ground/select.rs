//! Takes particular values from a distribution: the likeliest, a random one, or evenly spaced ones.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use statrs::distribution::{Beta, ContinuousCDF, Exp, Gamma, LogNormal, Normal, Uniform};

use super::eliminate::Scope;
use super::{Column, EXPRESSION, Grounded, Grounder, Pick, Stop, Sym};
use crate::model::domain::Domain;
use crate::model::syntax::PRELUDE;
use crate::model::tensor::{Axes, cells, without};
use crate::term::{Diagnostic, Span, Terms, Value};

/// The positions of the `count` highest scores above `floor`, highest first. Ties go to the first value in order.
pub fn likeliest(scores: &[f64], floor: f64, count: usize, values: &Column, terms: &Terms) -> Vec<usize> {
    let by_value = |a: usize, b: usize| values.at(a).zip(values.at(b)).map_or(a.cmp(&b), |(a, b)| terms.compare(a, b));
    let order = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then_with(|| by_value(*a, *b));
    // Whenever the list has doubled it is cut back, and the weakest kept is the bar for the rest.
    let (mut best, mut bar) = (vec![], None);
    for (position, score) in scores.iter().enumerate() {
        if *score > floor && bar.is_none_or(|bar: usize| *score >= scores[bar] && order(&position, &bar).is_lt()) {
            best.push(position);
            if best.len() > count.saturating_mul(2) {
                bar = Some(*best.select_nth_unstable_by(count, order).1);
                best.truncate(count);
            }
        }
    }
    best.sort_unstable_by(order);
    best.truncate(count);
    best
}

/// A distribution as it is now: a row of log-probabilities for each cell of its arguments' axes.
struct Computed {
    outer: Axes,
    log_p: Vec<f64>,
    width: usize,
    values: Column,
}

impl Grounder<'_> {
    fn compute(&mut self, source: &Sym, at: &Span) -> Grounded<Computed> {
        let source = self.distribution(source, at)?;
        let outer = without(&source.log_p.axes, &source.axes);
        let table = self.graph.arranged(&source.log_p, &[&outer[..], &source.axes[..]].concat());
        let log_p = self.force(&table, at)?;
        if log_p.iter().any(|number| number.is_nan()) {
            Err(Diagnostic::new("invalid_weight", "this has a weight that is not a number").at(at))?;
        }
        let values = self.pick(&source.value, at)?.column(&source.axes);
        Ok(Computed { outer, log_p, width: cells(&source.axes) as usize, values })
    }

    pub(super) fn top(&mut self, count: usize, source: &Sym, at: &Span) -> Grounded<Sym> {
        let source_axes = self.distribution(source, at).map(|source| without(&source.log_p.axes, &source.axes))?;
        if !source_axes.is_empty() {
            return Err(Stop::NeedsKnown(at.clone()));
        }
        let Computed { log_p, values, .. } = self.compute(source, at)?;
        let best = likeliest(&log_p, f64::NEG_INFINITY, count, &values, self.terms);
        Ok(Sym::Domain(best.into_iter().filter_map(|position| values.at(position)).collect()))
    }

    pub(super) fn argmax(&mut self, source: &Sym, at: &Span) -> Grounded<Sym> {
        let Computed { outer, log_p, width, values } = self.compute(source, at)?;
        let best = |row| values.at(*likeliest(row, f64::NEG_INFINITY, 1, &values, self.terms).first()?);
        Ok(Pick::of(outer, log_p.chunks(width).map(best)).into())
    }

    pub(super) fn draw(&mut self, source: &Sym, at: &Span) -> Grounded<Sym> {
        let Computed { outer, log_p, width, values } = self.compute(source, at)?;
        // Each `draw` in the source has its own stream, so that queries which share one agree on it.
        let nth = self.draws.entry(at.range.start).and_modify(|count| *count += 1).or_default();
        let seeds = self.context.models.seed_relation().map(self.context.relation);
        let seed = seeds.and_then(|seeds| seeds.rows().next()?[0].as_count()).unwrap_or(0);
        let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
        random.set_stream((at.range.start as u64) << 32 | *nth);
        let drawn = |row: &[f64]| {
            let (mut left, mut last) = (random.random::<f64>(), None);
            for (position, log_p) in row.iter().enumerate().filter(|(_, log_p)| log_p.is_finite()) {
                if left >= 0.0 {
                    (left, last) = (left - log_p.exp(), Some(position));
                }
            }
            values.at(last?)
        };
        Ok(Pick::of(outer, log_p.chunks(width).map(drawn)).into())
    }

    /// The midpoints of `count` stretches of equal probability, as a uniform choice.
    pub(super) fn quantiles(&mut self, count: usize, source: &Sym, at: &Span) -> Grounded<Sym> {
        let Sym::Density(id, arguments) = source else {
            return Err(self.wrong_type(source, "a continuous distribution", at));
        };
        let number = |argument: &Sym| argument.known().and_then(Value::as_operand);
        let numbers: Vec<f64> =
            arguments.iter().map(number).collect::<Option<_>>().ok_or(Stop::NeedsKnown(at.clone()))?;
        let definition = &self.context.models.definitions[*id];
        let name = if definition.span.source.name == PRELUDE { &definition.name[..] } else { "" };
        self.spend(count.saturating_mul(10 * EXPRESSION), at)?;
        let Some(points) = points(name, &numbers, count).filter(|_| count > 0) else {
            let hint = "it needs a count from 1 up, and normal, log_normal, between, exponential, gamma or beta with valid arguments";
            return Err(Diagnostic::new("invalid", "`quantiles` cannot take points from this").at(at).hint(hint))?;
        };
        let axis = self.axis(count, at);
        let pick = Pick::of([axis].into_iter().collect(), points.into_iter().map(Value::number));
        let domain: Domain = pick.domain.clone();
        let value = if domain.len() == count { Pick::along(axis, domain) } else { pick };
        let scope = Scope { choices: value.axes.clone(), constant: -(count as f64).ln(), ..Scope::default() };
        self.normalise(scope, &Sym::Pick(value), at)
    }
}

fn points(name: &str, arguments: &[f64], count: usize) -> Option<Vec<f64>> {
    let of = |from: &dyn Fn(f64) -> f64| (0..count).map(|nth| from((nth as f64 + 0.5) / count as f64)).collect();
    match (name, arguments) {
        ("normal", &[mu, sd]) => Normal::new(mu, sd).ok().map(|from| of(&|p| from.inverse_cdf(p))),
        ("log_normal", &[mu, sd]) => LogNormal::new(mu, sd).ok().map(|from| of(&|p| from.inverse_cdf(p))),
        ("between", &[low, high]) => Uniform::new(low, high).ok().map(|from| of(&|p| from.inverse_cdf(p))),
        ("exponential", &[rate]) => Exp::new(rate).ok().map(|from| of(&|p| from.inverse_cdf(p))),
        ("gamma", &[shape, rate]) => Gamma::new(shape, rate).ok().map(|from| of(&|p| from.inverse_cdf(p))),
        ("beta", &[a, b]) => Beta::new(a, b).ok().map(|from| of(&|p| from.inverse_cdf(p))),
        _ => None,
    }
}
