//! Turns a value into the form that an operation needs: numbers, a pick, or a domain.

use std::rc::Rc;
use std::sync::Arc;

use super::sym::{Distribution, MISSING, axes_of};
use super::{EXPRESSION, Grounded, Grounder, Pick, Stop, Sym};
use crate::model::domain::Domain;
use crate::model::tensor::{Axes, Axis, Input, Tensor};
use crate::term::{Binary, Diagnostic, MAX_TERM_DEPTH, Span, Terms, Value, View};

impl Grounder<'_> {
    pub fn wrong_type(&self, sym: &Sym, wanted: &str, at: &Span) -> Stop {
        let found = match sym {
            Sym::Known(value) => format!("`{}`", self.show(*value)),
            Sym::Pick(pick) if pick.domain.len() > 0 => format!("`{}`", self.show(pick.domain.value(0))),
            Sym::Pick(_) => "missing".to_string(),
            Sym::Number(_) | Sym::Truth(_) => "a number".to_string(),
            Sym::Term(..) => "a term".to_string(),
            Sym::Domain(_) => "a domain".to_string(),
            Sym::Distribution(_) => "a distribution".to_string(),
            Sym::Density(..) => {
                let problem =
                    Diagnostic::new("type", "this distribution has endless values, so it can only be observed");
                return problem.at(at).hint("take equally likely points from it: quantiles(50, normal(0, 1))").into();
            }
        };
        Diagnostic::new("type", format!("this should be {wanted}, but it is {found}")).at(at).into()
    }

    /// As numbers. A cell that has no number is NaN, which is an error unless nothing comes of it.
    pub fn numbers(&mut self, sym: &Sym, at: &Span) -> Grounded<Tensor> {
        match sym {
            Sym::Number(tensor) | Sym::Truth(tensor) => Ok(tensor.clone()),
            Sym::Known(value) if let Some(number) = value.as_operand() => Ok(self.graph.scalar(number)),
            Sym::Pick(pick)
                if pick.domain.len() == 0 || pick.domain.values().any(|value| value.as_operand().is_some()) =>
            {
                let axes = pick.axes.iter().map(|axis| Axis { id: 0, ..*axis }).collect();
                let table = self.numbers.entry(Pick { axes, ..pick.clone() }).or_insert_with(|| {
                    let numbers = pick.domain.values().map(|value| value.as_operand().unwrap_or(f64::NAN)).collect();
                    self.graph.input(Input::Table(pick.spread(numbers, f64::NAN)), &pick.axes)
                });
                Ok(Tensor { node: table.node, axes: pick.axes.clone() })
            }
            _ => Err(self.wrong_type(sym, "a number", at)),
        }
    }

    /// As ones and zeros.
    pub fn truths(&mut self, sym: &Sym, at: &Span) -> Grounded<Tensor> {
        if !sym.is_truth() {
            let hint = "compare it with something, as in `x > 0`";
            return Err(Diagnostic::from(self.wrong_type(sym, "true or false", at)).hint(hint).into());
        }
        self.numbers(sym, at)
    }

    /// As values that are all known now. Numbers are computed if need be.
    pub fn pick(&mut self, sym: &Sym, at: &Span) -> Grounded<Pick> {
        match sym {
            Sym::Pick(pick) => Ok(pick.clone()),
            Sym::Known(value) => Ok(Pick::of(Axes::new(), [Some(*value)].into_iter())),
            Sym::Number(tensor) | Sym::Truth(tensor) => {
                self.visit(&tensor.axes, at)?;
                let truth = |number: f64| (!number.is_nan()).then(|| Value::truth(number != 0.0));
                let value = if let Sym::Truth(_) = sym { truth } else { Value::number };
                Ok(Pick::of(tensor.axes.clone(), self.force(tensor, at)?.into_iter().map(value)))
            }
            Sym::Term(name, parts) => {
                let terms = self.tabulate(parts, at, |parts, terms| Some(terms.compound(*name, parts)))?;
                self.pick(&terms, at)
            }
            Sym::Domain(domain) => {
                let set = self.terms.set(domain.values().collect());
                self.pick(&Sym::Known(set), at)
            }
            Sym::Distribution(_) | Sym::Density(..) => Err(self.wrong_type(sym, "a value", at)),
        }
    }

    /// As `Known` or `Pick`.
    pub fn discrete(&mut self, sym: &Sym, at: &Span) -> Grounded<Sym> {
        if sym.known().is_some() { Ok(sym.clone()) } else { self.pick(sym, at).map(Sym::from) }
    }

    /// As one value, for what shapes the graph.
    pub fn one(&mut self, sym: &Sym, at: &Span) -> Grounded<Value> {
        let is_single =
            matches!(sym, Sym::Domain(_)) || matches!(sym, Sym::Number(x) | Sym::Truth(x) if x.axes.is_empty());
        let sym = if is_single { &self.discrete(sym, at)? } else { sym };
        sym.known().ok_or_else(|| Stop::NeedsKnown(at.clone()))
    }

    pub fn count(&mut self, sym: &Sym, at: &Span) -> Grounded<usize> {
        let value = self.one(sym, at)?;
        value.as_count().ok_or_else(|| self.wrong_type(&Sym::Known(value), "a whole number from 0 up", at))
    }

    pub fn domain(&mut self, sym: &Sym, at: &Span) -> Grounded<Domain> {
        match sym {
            Sym::Domain(domain) => Ok(domain.clone()),
            Sym::Known(set) if let Some(members) = members(*set, self.terms) => Ok(members.iter().copied().collect()),
            Sym::Pick(_) | Sym::Term(..) => Err(Stop::NeedsKnown(at.clone())),
            _ => Err(self.wrong_type(sym, "a domain", at)),
        }
    }

    pub fn distribution(&self, sym: &Sym, at: &Span) -> Grounded<Rc<Distribution>> {
        if let Sym::Distribution(found) = sym {
            Ok(found.clone())
        } else {
            Err(self.wrong_type(sym, "a distribution", at))
        }
    }

    /// Applies a function of plain values to every cell. Where it gives nothing, the cell is missing.
    pub fn tabulate(
        &mut self,
        arguments: &[Sym],
        at: &Span,
        mut function: impl FnMut(&[Value], &mut Terms) -> Option<Value>,
    ) -> Grounded<Sym> {
        let (mut row, mut picks) = (vec![], vec![]);
        for (position, argument) in arguments.iter().enumerate() {
            let argument = self.discrete(argument, at)?;
            row.push(argument.known().unwrap_or(Value::FALSE));
            if let Sym::Pick(pick) = argument {
                picks.push((position, pick));
            }
        }
        let axes = axes_of(picks.iter().map(|(_, pick)| pick));
        let count = self.visit(&axes, at)?;
        let result = match &picks[..] {
            // A function of one pick is needed only once for each value.
            [(position, Pick { domain, index: Some(index), .. })] if domain.len() < count => {
                let results = domain.values().map(|value| {
                    row[*position] = value;
                    function(&row, self.terms)
                });
                let (domain, places) = Domain::indexing(results, MISSING);
                let index = index.iter().map(|own| places.get(*own as usize).copied().unwrap_or(MISSING)).collect();
                Pick { axes, domain, index: Some(index) }
            }
            _ => {
                let columns: Vec<_> =
                    picks.into_iter().map(|(position, pick)| (position, pick.column(&axes))).collect();
                let results = (0..count).map(|cell| {
                    for (position, column) in &columns {
                        row[*position] = column.at(cell)?;
                    }
                    function(&row, self.terms)
                });
                Pick::of(axes, results)
            }
        };
        self.spend(result.domain.len() * EXPRESSION, at)?;
        result.domain.values().try_for_each(|value| self.check_size(value, at))?;
        Ok(result.into())
    }

    pub fn check_size(&self, value: Value, at: &Span) -> Grounded<()> {
        if self.terms.within_limits(value) {
            return Ok(());
        }
        Err(Diagnostic::new("limit", format!("this term is huge, or nests more than {MAX_TERM_DEPTH} deep")).at(at))?
    }

    /// Where each of a pick's values is in a domain, as an index for a gather. Those not there are out of range.
    pub fn index_into(&mut self, pick: &Pick, domain: &Domain) -> Tensor {
        let places: Arc<[f64]> = if pick.domain == *domain {
            (0..domain.len()).map(|position| position as f64).collect()
        } else {
            pick.domain.values().map(|value| domain.position(value).map_or(f64::MAX, |at| at as f64)).collect()
        };
        let places = pick.spread(places, f64::MAX);
        if pick.axes.is_empty() {
            self.graph.scalar(places[0])
        } else {
            self.graph.input(Input::Table(places), &pick.axes)
        }
    }

    /// Reads a table, whose axis runs through a domain, at a pick's values. Elsewhere it is 0, or with `logs` -∞.
    pub fn read_at(&mut self, table: &Tensor, axis: Axis, domain: &Domain, pick: &Pick, logs: bool) -> Tensor {
        if pick.index.is_none() && pick.domain == *domain && !table.axes.contains(&pick.axes[0]) {
            return table.renamed(&mut |own| if own == axis { pick.axes[0] } else { own });
        }
        let index = self.index_into(pick, domain);
        let read = self.graph.gather(table, axis, &index, logs);
        let doubt = self.doubt(pick);
        self.graph.binary(Binary::Add, &read, &doubt)
    }

    /// Zero where a pick has a value, and NaN where it has none.
    pub fn doubt(&mut self, pick: &Pick) -> Tensor {
        if pick.is_complete() {
            return self.graph.scalar(0.0);
        }
        self.graph.input(Input::Table(pick.spread(vec![0.0; pick.domain.len()].into(), f64::NAN)), &pick.axes)
    }
}

/// What `x in …` goes through: the members of a set or a tuple.
pub fn members(value: Value, terms: &Terms) -> Option<&[Value]> {
    match terms.view(value) {
        View::Set(members) | View::Compound(Value::TUPLE, members) => Some(members),
        _ => None,
    }
}
