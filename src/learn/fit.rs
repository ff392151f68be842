//! Fits params by following the gradient of a `fit` block, stopping when held-out cases stop gaining.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::adam::Adam;
use super::data::Data;
use super::task::Task;
use crate::model::{Params, StoredParams};
use crate::term::{Error, Result};

/// A round passes over the data as often as it takes to make this many steps, so that small data are fitted too.
const MIN_STEPS_IN_A_ROUND: usize = 100;
/// How many rounds in a row may fail to gain on the held-out cases.
const PATIENCE: usize = 3;

/// How to fit.
#[derive(Clone, Debug)]
pub struct FitOptions {
    /// The name of the `fit` block, if there are several.
    pub block: Option<String>,
    /// The most passes over the data. The learning rate falls to zero over them.
    pub rounds: usize,
    /// The cases in one step.
    pub batch: usize,
    /// The learning rate at the start.
    pub rate: f64,
    /// The share of the cases that is kept aside to say when to stop.
    pub held_out: f64,
    /// A key that fewer episodes, or batches of rows, than this read gets no value of its own.
    pub min_count: usize,
    /// Whether to start from the program's present params, and keep their keys.
    pub resume: bool,
    /// For the order of the cases and for random starting values.
    pub seed: u64,
}

impl Default for FitOptions {
    fn default() -> FitOptions {
        FitOptions {
            block: None,
            rounds: 20,
            batch: 128,
            rate: 0.03,
            held_out: 0.1,
            min_count: 1,
            resume: false,
            seed: 0,
        }
    }
}

/// How far a fit has got.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// It has read the data, and taken this many steps of at most so many.
    Stepped(usize, usize),
    /// It has finished a round.
    Finished(Round),
}

/// The mean log-likelihood of a case after one round.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    /// From 1.
    pub number: usize,
    /// On the cases learned from, as they went by.
    pub training: f64,
    /// On the others, if there are any.
    pub held_out: Option<f64>,
}

/// The result of a fit.
#[derive(Clone, Debug)]
pub struct Fitted {
    /// The params that were learned.
    pub params: StoredParams,
    /// The round that they come from.
    pub best: Round,
    /// How many cases were learned from, and how many held out.
    pub cases: [usize; 2],
}

/// Learns the params of a `fit` block. The result is the same for a seed, whatever the number of threads.
pub fn fit(data: Data, options: &FitOptions, progress: &mut dyn FnMut(Progress)) -> Result<Fitted> {
    let FitOptions { rounds, batch, rate, held_out, .. } = *options;
    if rounds == 0 || batch == 0 || !(0.0..1.0).contains(&held_out) || !(1e-12..1e6).contains(&rate) {
        let title = "the rounds, batch and rate must be above 0, and the share held out from 0 to below 1";
        return Err(Error::new("bad_request", title));
    }
    let random = &mut ChaCha8Rng::seed_from_u64(options.seed);
    let mut task = Task::new(data, options, random)?;
    let (mut params, cases) = (task.program.params.clone(), task.cases());
    let mut adam = Adam::new(&task.learned, &task.program.models().params, &params);

    let mut order = Vec::from_iter(0..task.worlds());
    let steps_in_a_pass = cases[0].div_ceil(batch).min(order.len());
    let passes = MIN_STEPS_IN_A_ROUND.div_ceil(steps_in_a_pass);
    let (mut steps, most_steps) = (0, (passes * steps_in_a_pass).saturating_mul(rounds));
    let mut best: Option<(Round, Params)> = None;
    for number in 1..=rounds {
        let mut total = 0.0;
        for step in (0..passes).flat_map(|_| 0..steps_in_a_pass) {
            if step == 0 {
                order.shuffle(random);
            }
            let worlds = &order[order.len() * step / steps_in_a_pass..order.len() * (step + 1) / steps_in_a_pass];
            let (log_likelihood, gradient) = task.gradient(worlds, &params)?;
            adam.step(
                &mut params,
                &gradient,
                1.0 / steps_in_a_pass as f64,
                rate * (1.0 - steps as f64 / most_steps as f64),
            );
            (total, steps) = (total + log_likelihood, steps + 1);
            progress(Progress::Stepped(steps, most_steps));
        }
        let average = adam.average(&params);
        task.follow(&average)?;
        let held_out = task.held_out(&average)?.map(|total| total / cases[1] as f64);
        let round = Round { number, training: total / (passes * cases[0]) as f64, held_out };
        progress(Progress::Finished(round));
        match &best {
            Some((leader, _)) if leader.held_out > round.held_out && number - leader.number >= PATIENCE => break,
            Some((leader, _)) if leader.held_out > round.held_out => {}
            _ => best = Some((round, average)),
        }
    }
    let (best, params) = best.expect("there is at least one round");
    Ok(Fitted { params: task.stored(&params), best, cases })
}
