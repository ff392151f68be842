//! Reads relations and params as functions.

use std::sync::Arc;

use super::sym::MISSING;
use super::{Frame, Grounded, Grounder, Pick, Sym};
use crate::model::domain::Domain;
use crate::model::params::Read;
use crate::model::syntax::{Expr, ExprKind};
use crate::model::tensor::Axes;
use crate::term::{Diagnostic, Relation, Span, Value};

/// From this many values up, what is read from a relation is kept with it for later queries.
const WORTH_KEEPING: usize = 1024;

/// A relation read as a function of its first columns.
struct Function<'a> {
    relation: &'a Relation,
    has_value: bool,
    otherwise: Option<Value>,
}

impl Function<'_> {
    fn value(&self, row: &[Value]) -> Value {
        if self.has_value { row[row.len() - 1] } else { Value::TRUE }
    }

    /// Looks keys up, noting one that has two values.
    fn prober(&self, clash: &mut Option<Vec<Value>>) -> impl FnMut(&[Value]) -> Option<Value> {
        let index = self.has_value.then(|| self.relation.index(&Vec::from_iter(0..self.relation.arity() - 1)));
        move |key| {
            let Some(index) = &index else { return Some(Value::truth(self.relation.position(key).is_some())) };
            let mut rows = index.find(self.relation, key);
            let value = rows.next().map(|row| self.value(self.relation.row(row)));
            if rows.next().is_some() {
                *clash = Some(key.to_vec());
            }
            value.or(self.otherwise)
        }
    }

    /// Its values along a large domain, which is the key's one unknown. The other way to fail is a key with two values.
    fn along(&self, key: &[Option<Value>], domain: &Domain) -> Result<(Domain, Arc<[u32]>), Vec<Value>> {
        let (free, mut clash) = (key.iter().position(Option::is_none).unwrap_or(0), None);
        let whole = |value: Value| Vec::from_iter(key.iter().map(|known| known.unwrap_or(value)));
        if self.relation.len() * 2 >= domain.len() {
            let (mut probe, mut key) = (self.prober(&mut clash), whole(Value::FALSE));
            let read = Domain::indexing(
                domain.values().map(|value| {
                    key[free] = value;
                    probe(&key)
                }),
                MISSING,
            );
            drop(probe);
            return clash.map_or(Ok(read), Err);
        }
        // Few rows: go through them instead of the domain.
        let fits =
            |row: &&[Value]| key.iter().zip(*row).all(|(known, value)| known.is_none_or(|known| known == *value));
        let rows =
            self.relation.rows().filter(fits).filter_map(|row| Some((domain.0.position(&row[free..=free])?, row)));
        let mut rows: Vec<(usize, &[Value])> = rows.collect();
        rows.sort_unstable_by_key(|(cell, _)| *cell);
        if let Some(pair) = rows.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(whole(domain.value(pair[0].0)));
        }
        let values = [self.otherwise].into_iter().chain(rows.iter().map(|(_, row)| Some(self.value(row))));
        let (values, places) = Domain::indexing(values, MISSING);
        let mut index = vec![places[0]; domain.len()];
        rows.iter().zip(&places[1..]).for_each(|((cell, _), place)| index[*cell] = *place);
        Ok((values, index.into()))
    }
}

/// Names a domain without keeping it alive, since it may be the very relation that holds this.
struct SameDomain(std::sync::Weak<Relation>);

impl PartialEq for SameDomain {
    fn eq(&self, other: &SameDomain) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl Grounder<'_> {
    /// `price(x)` if `has_value`, else `sold(x)`.
    pub fn read(&mut self, id: usize, key: &[Sym], has_value: bool, at: &Span) -> Grounded<Sym> {
        let (relation, name) = ((self.context.relation)(id), &self.context.models.relations()[id].name);
        let otherwise = if has_value { self.context.models.defaults.get(&id).copied() } else { Some(Value::FALSE) };
        let function = Function { relation: &relation, has_value, otherwise };
        let key: Vec<Sym> = key.iter().map(|part| self.discrete(part, at)).collect::<Grounded<_>>()?;
        let (knowns, mut clash) = (Vec::from_iter(key.iter().map(Sym::known)), None);
        let mut picks = key.iter().filter_map(|part| if let Sym::Pick(pick) = part { Some(pick) } else { None });
        let read = match (picks.next(), picks.next()) {
            (None, _) => {
                let key: Vec<Value> = knowns.into_iter().flatten().collect();
                let Some(value) = function.prober(&mut clash)(&key) else {
                    let title = format!("there is no value for {}", self.terms.show_fact(name, &key));
                    return Err(Diagnostic::new("invalid", title)
                        .at(at)
                        .hint(format!("add the fact, or write `default {name} = 0.`")))?;
                };
                Sym::Known(value)
            }
            (Some(Pick { axes, domain, index: None }), None) if domain.len() >= WORTH_KEEPING => {
                let name = (knowns.clone(), SameDomain(Arc::downgrade(&domain.0)), has_value, otherwise);
                match relation.derived(name, || function.along(&knowns, domain)) {
                    Ok((domain, index)) => Pick { axes: axes.clone(), domain, index: Some(index) }.into(),
                    Err(key) => Sym::Known(*clash.insert(key).first().unwrap_or(&Value::FALSE)),
                }
            }
            _ => {
                let mut probe = function.prober(&mut clash);
                self.tabulate(&key, at, |key, _| probe(key))?
            }
        };
        let Some(key) = clash else { return Ok(read) };
        let title = format!("{} has more than one value", self.terms.show_fact(name, &key));
        Err(Diagnostic::new("invalid", title).at(at).hint("to use them all, loop over the relation with `for`"))?
    }

    /// `word(noun, _)`.
    pub fn column(&mut self, id: usize, arguments: &[Expr], frame: &mut Frame) -> Grounded<Sym> {
        let relation = (self.context.relation)(id);
        if relation.arity() == 1 {
            return Ok(Sym::Domain(Domain(relation)));
        }
        let (mut wanted, mut columns, mut key) = (0, vec![], vec![]);
        for (column, argument) in arguments.iter().enumerate() {
            if let ExprKind::Wildcard = argument.kind {
                wanted = column;
            } else {
                let value = self.eval(argument, frame)?;
                key.push(self.one(&value, &argument.span)?);
                columns.push(column);
            }
        }
        let project = || {
            let rows: Vec<usize> = relation.index(&columns).find(&relation, &key).collect();
            rows.iter().rev().map(|row| relation.row(*row)[wanted]).collect()
        };
        Ok(Sym::Domain(if relation.len() >= WORTH_KEEPING {
            relation.derived((wanted, key.clone()), project)
        } else {
            project()
        }))
    }

    /// `w[u, f]`: the table over all the keys' values, read at the keys.
    pub fn param(&mut self, id: usize, keys: &[Sym], at: &Span) -> Grounded<Sym> {
        let keys: Vec<Pick> = keys.iter().map(|key| self.pick(key, at)).collect::<Grounded<_>>()?;
        if keys.iter().any(|key| key.domain.len() == 0) {
            return Ok(Sym::Number(self.graph.scalar(f64::NAN)));
        }
        let varied: Vec<&Pick> = keys.iter().filter(|key| key.domain.len() > 1 || !key.is_complete()).collect();
        let axes: Axes = varied.iter().map(|key| self.axis(key.domain.len(), at)).collect();
        self.visit(&axes, at)?;
        let read = Read { param: id, keys: keys.iter().map(|key| key.domain.clone()).collect() };
        let mut table = self.graph.param(read, axes.clone());
        for (key, axis) in varied.into_iter().zip(axes) {
            table = self.read_at(&table, axis, &key.domain, key, false);
        }
        Ok(Sym::Number(table))
    }
}
