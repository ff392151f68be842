//! A `fit` block grounded on all its data. Parsing and rules run here, and not again at each pass.

use std::sync::Arc;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::FitOptions;
use super::data::Data;
use super::vocabulary::Vocabulary;
use crate::model::{Body, Context, Definition, Objective, Params, StoredParam, StoredParams};
use crate::program::Program;
use crate::term::{Diagnostic, Error, Result};

/// A batch is shared out in this many parts on every machine, so results do not depend on the number of threads.
const PARTS: usize = 4;
const TRAINING: usize = 0;
const HELD_OUT: usize = 1;

pub struct Task<'a> {
    data: Data<'a>,
    block: &'a Definition,
    /// It has every key that will be fitted, at its starting value.
    pub program: Arc<Program>,
    pub learned: Vec<usize>,
    /// The cases of each world, and its objective, for training and held out.
    cases: [Vec<Vec<usize>>; 2],
    objectives: [Vec<Objective>; 2],
}

impl<'a> Task<'a> {
    /// Finds the keys that the training worlds read. Nothing is planned yet.
    pub fn new(
        data: Data<'a>,
        block: &'a Definition,
        cases: [Vec<Vec<usize>>; 2],
        options: &FitOptions,
    ) -> Result<Task<'a>> {
        let learned = learned(data.program(), block)?;
        let program = data.program().without_params(if options.resume { &[] } else { &learned });
        let mut task = Task { data, block, program, learned, cases, objectives: Default::default() };
        let random = &mut ChaCha8Rng::seed_from_u64(options.seed);
        let start = |(id, keys): (&usize, Vocabulary)| {
            let (program, param) = (&task.program, &task.program.models().params[*id]);
            let before =
                if options.resume { program.params.stored(*id, program.terms()) } else { StoredParam::default() };
            (param.name.clone(), keys.starting(param, &before, options.min_count, random))
        };
        let params = task.learned.iter().zip(task.vocabularies()?).map(start).collect();
        task.program = task.program.with_params(&StoredParams { credit: None, params })?;
        Ok(task)
    }

    /// How many numbers there are to learn.
    pub fn numbers(&self) -> usize {
        self.learned.iter().map(|id| self.program.params.values(*id).len()).sum()
    }

    /// Grounds and plans every world.
    pub fn plan(mut self) -> Result<Task<'a>> {
        self.ground(&self.program.clone()).map(|()| self)
    }

    /// How many worlds there are to learn from.
    pub fn worlds(&self) -> usize {
        self.cases[TRAINING].len()
    }

    /// How many cases are learned from, and how many held out.
    pub fn cases(&self) -> [usize; 2] {
        self.cases.each_ref().map(|worlds| worlds.iter().map(Vec::len).sum())
    }

    fn vocabularies(&self) -> Result<Vec<Vocabulary>> {
        let mut all = vec![Vocabulary::default(); self.learned.len()];
        if self.learned.iter().all(|id| self.program.models().params[*id].keys == 0) {
            return Ok(all);
        }
        let worlds = self.data.worlds(&self.program, &[self.block])?;
        let keys = |cases: &Vec<usize>| {
            worlds.within(cases, |world| {
                let reads = world.ground(self.block, &self.program.params, Objective::reads)?;
                Ok(Vec::from_iter(self.learned.iter().map(|id| Vocabulary::of(*id, &reads, world.terms()))))
            })
        };
        for some in self.cases[TRAINING].chunks(64) {
            for found in some.par_iter().map(keys).collect::<Vec<_>>() {
                all.iter_mut().zip(found?).for_each(|(all, found)| all.add(found));
            }
        }
        Ok(all)
    }

    fn ground(&mut self, program: &Arc<Program>) -> Result<()> {
        let worlds = self.data.worlds(program, &[self.block])?;
        for (which, learned) in [(TRAINING, &self.learned[..]), (HELD_OUT, &[])] {
            let ground = |block: &_, context: &Context, terms: &mut _| Objective::new(block, learned, context, terms);
            let each = |cases: &Vec<_>| worlds.within(cases, |world| world.ground(self.block, &program.params, ground));
            // Collected in two steps, so that the error is always that of the first world.
            let objectives: Vec<_> = self.cases[which].par_iter().map(each).collect();
            self.objectives[which] = objectives.into_iter().collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// Grounds again if params decide something, such as a shortlist.
    pub fn follow(&mut self, params: &Params) -> Result<()> {
        if self.objectives.iter().flatten().any(|objective| objective.is_provisional) {
            self.ground(&self.program.with_params(&self.stored(params))?)?;
        }
        Ok(())
    }

    /// The log-likelihood of some training worlds, and its gradient by param.
    pub fn gradient(&self, worlds: &[usize], params: &Params) -> Result<(f64, Vec<Vec<f64>>)> {
        self.try_gradient(worlds, params).map_err(|at| self.explain(TRAINING, at, params))
    }

    /// The same for all of them, if it is finite.
    pub fn whole_gradient(&self, params: &Params) -> Option<(f64, Vec<Vec<f64>>)> {
        self.try_gradient(&Vec::from_iter(0..self.worlds()), params).ok()
    }

    fn try_gradient(&self, worlds: &[usize], params: &Params) -> Result<(f64, Vec<Vec<f64>>), usize> {
        let part = |worlds: &[usize]| {
            let mut gradient = params.zeros(&self.learned);
            let scores = worlds.iter().map(|at| self.score(TRAINING, *at, params, &mut gradient));
            scores.sum::<Result<f64, _>>().map(|total| (total, gradient))
        };
        let parts: Vec<_> = worlds.par_chunks(worlds.len().div_ceil(PARTS)).map(part).collect();
        let sum = parts.into_iter().reduce(|sum, part| {
            let ((total, mut gradient), (more, slopes)) = (sum?, part?);
            for (sums, slopes) in gradient.iter_mut().zip(slopes) {
                sums.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope);
            }
            Ok((total + more, gradient))
        });
        sum.expect("a batch is not empty")
    }

    /// The log-likelihood of each held-out world.
    pub fn held_out(&self, params: &Params) -> Result<Vec<f64>> {
        let worlds = (0..self.objectives[HELD_OUT].len()).into_par_iter();
        let scores: Vec<_> = worlds.map(|at| self.score(HELD_OUT, at, params, &mut [])).collect();
        scores.into_iter().collect::<Result<_, _>>().map_err(|at| self.explain(HELD_OUT, at, params))
    }

    /// A world's log-likelihood, or its position if that is not finite.
    fn score(&self, which: usize, at: usize, params: &Params, gradient: &mut [Vec<f64>]) -> Result<f64, usize> {
        Some(self.objectives[which][at].run(params, gradient)).filter(|score| score.is_finite()).ok_or(at)
    }

    fn explain(&self, which: usize, at: usize, params: &Params) -> Error {
        let worlds = self.data.worlds(&self.program, &[self.block]);
        let error =
            worlds.map_or_else(|error| error, |worlds| worlds.explain(self.block, &self.cases[which][at], params));
        let was_fine = self.objectives[which][at].run(&self.program.params, &mut []).is_finite();
        let hint = "this arose as the params moved; give one bounds, as in `param p = 0.5 in probability.`";
        error.map(|problem| if was_fine { problem.hint(hint) } else { problem })
    }

    pub fn stored(&self, params: &Params) -> StoredParams {
        self.program.stored(&self.learned, params)
    }
}

/// The params that a block names, or else all that it reads.
fn learned(program: &Program, block: &Definition) -> Result<Vec<usize>> {
    let (declared, mut read) = (&program.models().params, program.models().uses(block).params);
    let Body::Fit { learns, .. } = &block.body else { unreachable!("it is a fit block") };
    if let Some(idle) = learns.iter().find(|name| read.iter().all(|id| declared[*id].name != name.text())) {
        let problem = Diagnostic::new("invalid", format!("nothing in this block depends on `{}`", idle.text()));
        return Err(problem.at(idle).hint("no gradient passes through rules").into());
    }
    read.retain(|id| learns.is_empty() || learns.iter().any(|name| name.text() == declared[*id].name));
    Ok(read)
}
