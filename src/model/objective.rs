//! The log-likelihood of a `fit` block on one example, with its gradient.

use super::ground::{Context, Frame, Grounded, Grounder};
use super::params::{Params, Read, Slots};
use super::query::explain;
use super::syntax::{Body, Definition};
use super::tape::{Buffer, Tape};
use super::tensor::{Input, Tensor};
use crate::term::{Diagnostic, Error, Result, Terms};

/// Its tape's first result is the log-likelihood. The others are the gradients for its reads of params.
pub struct Objective {
    tape: Tape,
    reads: Vec<Slots>,
    /// Whether it must be grounded again when a param changes.
    pub is_provisional: bool,
}

fn log_likelihood(definition: &Definition, grounder: &mut Grounder) -> Grounded<Tensor> {
    let Body::Fit { statements, .. } = &definition.body else { unreachable!("it is a fit block") };
    grounder.log_likelihood(statements, &mut Frame::new(definition, vec![]), &definition.span)
}

impl Objective {
    /// Grounds and plans a `fit` block, with gradients for these params.
    pub fn new(definition: &Definition, learned: &[usize], context: &Context, terms: &mut Terms) -> Result<Objective> {
        let mut grounder = Grounder::new(context, terms, false);
        let total = log_likelihood(definition, &mut grounder).map_err(Diagnostic::from)?;
        let is_learned = |input: &Input| matches!(input, Input::Params(read) if learned.contains(&read.param));
        let gradients = grounder.graph.gradients(&total, is_learned);
        let results: Vec<&Tensor> =
            [&total].into_iter().chain(gradients.iter().map(|(_, gradient)| gradient)).collect();
        let reads = gradients.iter().filter_map(|(input, _)| grounder.graph.input_of(*input)?.as_read());
        Ok(Objective {
            tape: grounder.tape(&results, &definition.span).map_err(Diagnostic::from)?,
            reads: reads.map(|read| context.params.locate(read)).collect(),
            is_provisional: grounder.is_provisional,
        })
    }

    /// The log-likelihood of a block that is needed just once, with its gradient as in [`Objective::run`].
    pub fn once(
        definition: &Definition,
        learned: &[usize],
        context: &Context,
        terms: &mut Terms,
        totals: &mut [Vec<f64>],
    ) -> Result<f64> {
        let total = Objective::new(definition, learned, context, terms)?.run(context.params, totals);
        if total.is_finite() { Ok(total) } else { Err(Objective::explain(definition, context, terms)) }
    }

    /// The keys of params that a `fit` block reads.
    pub fn reads(definition: &Definition, context: &Context, terms: &mut Terms) -> Result<Vec<Read>> {
        let mut grounder = Grounder::new(context, terms, false);
        log_likelihood(definition, &mut grounder).map_err(Diagnostic::from)?;
        Ok(grounder.graph.reads().cloned().collect())
    }

    /// Why the log-likelihood is not finite.
    pub fn explain(definition: &Definition, context: &Context, terms: &mut Terms) -> Error {
        explain(context, terms, &definition.span, |grounder| log_likelihood(definition, grounder))
    }

    /// Returns the log-likelihood, and adds its gradient to `totals`, which are laid out like the params' values, or empty.
    pub fn run(&self, params: &Params, totals: &mut [Vec<f64>]) -> f64 {
        let is_wanted = !totals.is_empty();
        Buffer::borrow(|buffer| {
            self.tape.set_up(buffer);
            self.tape.run(params, buffer);
            for (result, slots) in (1..).zip(&self.reads).filter(|_| is_wanted) {
                params.add_back(slots, self.tape.result(result, buffer), totals);
            }
            self.tape.result(0, buffer)[0]
        })
    }
}
