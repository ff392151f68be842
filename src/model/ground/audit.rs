//! Finds the statement to blame. A query that comes out impossible or NaN is grounded again, slowly, with these checks.

use super::eliminate::Scope;
use super::{Frame, Grounded, Grounder};
use crate::model::syntax::Slot;
use crate::model::tensor::Tensor;
use crate::term::{Diagnostic, Span};

impl Grounder<'_> {
    /// Grounds one pass of a loop, remembering what its names stand for.
    pub(super) fn noting(
        &mut self,
        bound: &[(Slot, Span)],
        frame: &mut Frame,
        pass: impl FnOnce(&mut Self, &mut Frame) -> Grounded<()>,
    ) -> Grounded<()> {
        let Some(notes) = &mut self.audit else { return pass(self, frame) };
        let outer = notes.len();
        let note = |(slot, name): &(Slot, Span)| {
            Some(format!("{} = {}", name.text(), self.terms.show(frame.slots[*slot].known()?)))
        };
        notes.extend(bound.iter().filter_map(note));
        let result = pass(self, frame);
        self.audit.iter_mut().for_each(|notes| notes.truncate(outer));
        result
    }

    /// In an audit, refuses a log-weight that is not a number, and returns where a good one came from.
    pub(super) fn inspect(&mut self, log_weight: &Tensor, at: &Span) -> Grounded<Option<Box<(Span, String)>>> {
        let Some(notes) = &self.audit else { return Ok(None) };
        let notes = if notes.is_empty() { String::new() } else { format!("where {}", notes.join(", ")) };
        if self.force(log_weight, at)?.iter().all(|number| *number < f64::INFINITY) {
            return Ok(Some(Box::new((at.clone(), notes))));
        }
        Err(Diagnostic::new("invalid", "this gives a weight that is negative, infinite or not a number")
            .label(at, notes)
            .hint("look for a probability outside 0 to 1, the log of a negative, or a relation with a missing row and no `default`"))?
    }

    /// In an audit, refuses an outermost scope with no mass, naming the factor that took the last of it.
    pub(super) fn find_impossible(&mut self, scope: &Scope, at: &Span) -> Grounded<()> {
        if self.audit.is_none() || self.nesting > 0 || self.has_mass(scope, scope.factors.len(), at)? {
            return Ok(());
        }
        let (mut possible, mut impossible) = (0, scope.factors.len());
        while possible + 1 < impossible {
            let middle = possible.midpoint(impossible);
            *(if self.has_mass(scope, middle, at)? { &mut possible } else { &mut impossible }) = middle;
        }
        let (at, notes) = scope.factors[possible].source.clone().map_or((at.clone(), String::new()), |source| *source);
        Err(Diagnostic::new("impossible", "the evidence is impossible: this removes the last possibility")
            .label(&at, notes)
            .hint("check the value against the model's domain, or give surprises a small probability"))?
    }

    fn has_mass(&mut self, scope: &Scope, factors: usize, at: &Span) -> Grounded<bool> {
        let (left, _) =
            self.eliminate(Scope { factors: scope.factors[..factors].to_vec(), ..scope.clone() }, &[], at)?;
        let total = self.join_all(&Vec::from_iter(left.into_iter().map(|factor| factor.log_weight)));
        Ok(self.force(&total, at)?.iter().any(|number| *number != f64::NEG_INFINITY))
    }
}
