//! Branching on what is not known: every branch is grounded, and each cell takes its own.

use super::sym::axes_of;
use super::{CELL, Frame, Grounded, Grounder, Pick, Stop, Sym};
use crate::model::domain::Domain;
use crate::model::syntax::{Expr, Slot};
use crate::model::tensor::{Map, Tensor};
use crate::term::{Diagnostic, Span, Value, View};

impl Grounder<'_> {
    /// Grounds a branch that, if `is_guarded`, only some cells take.
    pub fn guarded<T>(
        &mut self,
        is_guarded: bool,
        frame: &mut Frame,
        branch: impl FnOnce(&mut Self, &mut Frame) -> T,
    ) -> T {
        if !is_guarded {
            return branch(self, frame);
        }
        let outer = std::mem::replace(&mut frame.is_guarded, true);
        let result = self.nested(|this| branch(this, frame));
        frame.is_guarded = outer;
        result
    }

    pub fn conditional(&mut self, parts: &[Expr], frame: &mut Frame, at: &Span) -> Grounded<Sym> {
        let test = self.eval(&parts[0], frame)?;
        let truths = match test {
            Sym::Known(Value::TRUE) => return self.eval(&parts[1], frame),
            Sym::Known(Value::FALSE) => return self.eval(&parts[2], frame),
            _ => self.truths(&test, &parts[0].span)?,
        };
        let arms = self.guarded(true, frame, |this, frame| this.eval_all(&parts[1..], frame))?;
        self.blend(
            &arms,
            at,
            &mut |this, arms| Ok(this.graph.map(Map::Select, &[&truths, &arms[0], &arms[1]])),
            &mut |this| {
                let arm = this.tabulate(std::slice::from_ref(&test), at, |holds, _| {
                    Some(Value::count((holds[0] == Value::FALSE).into()))
                })?;
                this.pick(&arm, at)
            },
        )
    }

    pub fn match_arms(&mut self, subject: &Expr, arms: &[(Expr, Expr)], frame: &mut Frame) -> Grounded<Sym> {
        let (value, at) = (self.eval(subject, frame)?, &subject.span);
        let value = self.discrete(&value, at)?;
        if let Sym::Known(value) = value {
            for (pattern, result) in arms {
                if self.match_known(pattern, value, frame)? {
                    return self.eval(result, frame);
                }
            }
            return Err(self.no_arm(value, at));
        }
        let subject = self.pick(&value, at)?;
        let (mut arm_of, mut results) = (vec![None; subject.domain.len()], vec![]);
        for (pattern, result) in arms {
            let (compiled, mut bound) = (self.compile_patterns(std::slice::from_ref(pattern), frame)?, vec![]);
            let givens: Vec<Value> = compiled
                .givens
                .iter()
                .map(Sym::known)
                .collect::<Option<_>>()
                .ok_or_else(|| Stop::NeedsKnown(pattern.span.clone()))?;
            let mut starts = vec![None; arm_of.len()];
            for (position, value) in subject.domain.values().enumerate() {
                let start = bound.len();
                if arm_of[position].is_none() && compiled.fits(&[value], &givens, self.terms, &mut bound) {
                    (arm_of[position], starts[position]) = (Some(results.len()), Some(start));
                }
            }
            if starts.iter().all(Option::is_none) {
                continue;
            }
            // Cells that take another arm borrow the first match's parts, so that recursion on the parts ends.
            for (offset, slot) in compiled.slots.iter().enumerate() {
                let part = |cell| bound[subject.position(cell).and_then(|at| starts[at]).unwrap_or(0) + offset];
                frame.slots[*slot] = Pick::of(subject.axes.clone(), (0..subject.len()).map(part).map(Some)).into();
            }
            results.push(self.nested(|this| this.eval(result, frame))?);
        }
        if results.is_empty() {
            return Err(subject
                .domain
                .values()
                .next()
                .map_or_else(|| self.wrong_type(&value, "a value", at), |value| self.no_arm(value, at)));
        }
        let arm = (0..subject.len()).map(|cell| subject.position(cell).and_then(|at| arm_of[at]).map(Value::count));
        self.choose(&Pick::of(subject.axes.clone(), arm), &results, at)
    }

    fn no_arm(&self, value: Value, at: &Span) -> Stop {
        let title = format!("no pattern of this `match` fits `{}`", self.show(value));
        Diagnostic::new("invalid", title).at(at).hint("add one, or end with `_ => …`").into()
    }

    /// Grounds `body` on whole tables; or, if it needs known values, once for each combination of these slots' values.
    pub fn by_cases(
        &mut self,
        slots: &mut dyn Iterator<Item = Slot>,
        frame: &mut Frame,
        at: &Span,
        body: &mut dyn FnMut(&mut Self, &mut Frame) -> Grounded<Sym>,
    ) -> Grounded<Sym> {
        let stop = match body(self, frame) {
            Err(stop @ Stop::NeedsKnown(_)) => stop,
            // Further in, the slots hold values that the guards rule out, for which the recursion need not end.
            Err(stop @ Stop::Unbounded(_, depth)) if self.stack.len() <= depth => stop,
            result => return result,
        };
        let varies = |slot: &Slot| match &frame.slots[*slot] {
            Sym::Number(tensor) | Sym::Truth(tensor) => !self.graph.varies(tensor.node),
            sym => matches!(sym, Sym::Pick(_) | Sym::Term(..)),
        };
        let slots: Vec<Slot> = slots.filter(varies).collect();
        if slots.is_empty() {
            return Err(stop);
        }
        let wholes: Vec<Sym> = slots.iter().map(|slot| frame.slots[*slot].clone()).collect();
        let cases = self.pick(&Sym::Term(Value::TUPLE, wholes[..].into()), at)?;
        let mut results = vec![];
        for case in cases.domain.values() {
            if let View::Compound(_, values) = self.terms.view(case) {
                slots.iter().zip(values).for_each(|(slot, value)| frame.slots[*slot] = Sym::Known(*value));
            }
            results.push(self.nested(|this| body(this, frame))?);
        }
        slots.iter().zip(wholes).for_each(|(slot, whole)| frame.slots[*slot] = whole);
        if results.is_empty() {
            return Err(stop);
        }
        self.choose(&Pick { domain: (0..results.len()).map(Value::count).collect(), ..cases }, &results, at)
    }

    /// In each cell, the result whose position is `which`.
    fn choose(&mut self, which: &Pick, results: &[Sym], at: &Span) -> Grounded<Sym> {
        if let ([only], true) = (results, which.is_complete()) {
            return Ok(only.clone());
        }
        let positions: Domain = (0..results.len()).map(Value::count).collect();
        let mut mix = |this: &mut Self, tables: &[Tensor]| {
            let axis = this.axis(tables.len(), at);
            let stacked = this.graph.stack(tables, axis);
            Ok(this.read_at(&stacked, axis, &positions, which, false))
        };
        if results.iter().any(Sym::is_computed) || !results.iter().all(Sym::is_numeric) {
            return self.blend(results, at, &mut mix, &mut |_| Ok(which.clone()));
        }
        self.choose_values(which, results, at)
    }

    /// Makes one value of several: numbers and distributions by `mix`, and terms by the positions that `which` gives.
    fn blend(
        &mut self,
        results: &[Sym],
        at: &Span,
        mix: &mut dyn FnMut(&mut Self, &[Tensor]) -> Grounded<Tensor>,
        which: &mut dyn FnMut(&mut Self) -> Grounded<Pick>,
    ) -> Grounded<Sym> {
        let same_shape = |sym: &Sym| match (sym, &results[0]) {
            (Sym::Term(name, parts), Sym::Term(first, firsts)) => {
                (name == first && parts.len() == firsts.len()).then(|| parts.clone())
            }
            (Sym::Density(id, parts), Sym::Density(first, _)) => (id == first).then(|| parts.clone()),
            _ => None,
        };
        if results.iter().all(Sym::is_numeric) {
            let tables: Vec<Tensor> = results.iter().map(|result| self.numbers(result, at)).collect::<Grounded<_>>()?;
            let mixed = mix(self, &tables)?;
            Ok(if results.iter().all(Sym::is_truth) { Sym::Truth(mixed) } else { Sym::Number(mixed) })
        } else if let Some(shapes) = results.iter().map(same_shape).collect::<Option<Vec<_>>>() {
            let part = |position: usize| Vec::from_iter(shapes.iter().map(|parts| parts[position].clone()));
            let parts = (0..shapes[0].len())
                .map(|position| self.blend(&part(position), at, mix, which))
                .collect::<Grounded<_>>()?;
            Ok(match results[0] {
                Sym::Density(id, _) => Sym::Density(id, parts),
                Sym::Term(name, _) => Sym::Term(name, parts),
                _ => unreachable!("only these have parts"),
            })
        } else if let Sym::Distribution(_) = results[0] {
            self.mixture(results, at, mix)
        } else {
            let which = which(self)?;
            self.choose_values(&which, results, at)
        }
    }

    fn choose_values(&mut self, which: &Pick, results: &[Sym], at: &Span) -> Grounded<Sym> {
        let picks: Vec<Pick> = results.iter().map(|result| self.pick(result, at)).collect::<Grounded<_>>()?;
        let axes = axes_of(picks.iter().chain([which]));
        let count = self.visit(&axes, at)?;
        self.spend(count * CELL * picks.iter().filter(|pick| !pick.axes.is_empty()).count(), at)?;
        let (which, columns) =
            (which.clone().column(&axes), Vec::from_iter(picks.into_iter().map(|pick| pick.column(&axes))));
        Ok(Pick::of(axes, (0..count).map(|cell| columns[which.at(cell)?.as_count()?].at(cell))).into())
    }
}
