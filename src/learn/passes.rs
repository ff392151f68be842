//! Fits many params by passes over batches, stopping when held-out cases stop gaining.

use rand::Rng;
use rand::seq::SliceRandom;

use super::coordinates::Coordinates;
use super::task::Task;
use super::{FitOptions, Progress};
use crate::model::Params;
use crate::term::Result;

const USUAL_ROUNDS: usize = 20;
/// A round passes over the data as often as it takes to make this many steps, so that small data are fitted too.
const MIN_STEPS_IN_A_ROUND: usize = 100;
/// How many rounds in a row may fail to gain on the held-out cases.
const PATIENCE: usize = 3;

/// The mean log-likelihood of a case after one round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Round {
    /// From 1.
    pub number: usize,
    /// On the cases learned from, as they went by.
    pub training: f64,
    /// On the others, if there are any.
    pub held_out: Option<f64>,
}

/// Adam (Kingma and Ba, 2015).
struct Adam {
    /// The running mean and mean square of each slope.
    moments: Vec<[f64; 2]>,
    steps: usize,
}

impl Adam {
    const MOMENTUM: f64 = 0.9;
    const MEMORY: f64 = 0.999;

    fn climb(&mut self, free: &mut [f64], gradient: &[f64], rate: f64) {
        self.steps += 1;
        let warmth = |decay: f64| 1.0 - decay.powf(self.steps as f64);
        let rate = rate * warmth(Adam::MEMORY).sqrt() / warmth(Adam::MOMENTUM);
        for ((number, slope), [mean, square]) in free.iter_mut().zip(gradient).zip(&mut self.moments) {
            *mean = Adam::MOMENTUM * *mean + (1.0 - Adam::MOMENTUM) * slope;
            *square = Adam::MEMORY * *square + (1.0 - Adam::MEMORY) * slope * slope;
            *number += rate * *mean / (square.sqrt() + 1e-8);
        }
    }
}

/// The best round, and the mean of the params over its steps, which has less of the batches' noise than the last.
pub fn climb(
    task: &mut Task,
    options: &FitOptions,
    random: &mut impl Rng,
    progress: &mut dyn FnMut(Progress),
) -> Result<(Round, Params)> {
    let coordinates = Coordinates::new(&task.learned, &task.program.models().params, &task.program.params);
    let (mut free, mut order, cases) = (coordinates.start(), Vec::from_iter(0..task.worlds()), task.cases());
    let mut adam = Adam { moments: vec![[0.0; 2]; free.len()], steps: 0 };
    let in_a_pass = cases[0].div_ceil(options.batch).min(order.len());
    let (passes, rounds) = (MIN_STEPS_IN_A_ROUND.div_ceil(in_a_pass), options.rounds.unwrap_or(USUAL_ROUNDS));
    let most_steps = (passes * in_a_pass).saturating_mul(rounds);
    let mut best: Option<(Round, Params)> = None;
    for number in 1..=rounds {
        let (mut total, mut mean) = (0.0, vec![0.0; free.len()]);
        for step in (0..passes).flat_map(|_| 0..in_a_pass) {
            if step == 0 {
                order.shuffle(random);
            }
            let params = coordinates.params(&free);
            let worlds = &order[order.len() * step / in_a_pass..order.len() * (step + 1) / in_a_pass];
            let (log_likelihood, gradient) = task.gradient(worlds, &params)?;
            let rate = options.rate * (1.0 - adam.steps as f64 / most_steps as f64);
            adam.climb(&mut free, &coordinates.gradient(&params, &gradient, 1.0 / in_a_pass as f64), rate);
            mean.iter_mut().zip(&free).for_each(|(mean, number)| *mean += number / (passes * in_a_pass) as f64);
            total += log_likelihood;
            progress(Progress::Stepped(adam.steps, most_steps));
        }
        let params = coordinates.params(&mean);
        task.follow(&params)?;
        let held_out = task.held_out(&params)?.into_iter().reduce(|a, b| a + b).map(|total| total / cases[1] as f64);
        let round = Round { number, training: total / (passes * cases[0]) as f64, held_out };
        progress(Progress::Finished(round));
        match &best {
            Some((leader, _)) if leader.held_out > round.held_out && number - leader.number >= PATIENCE => break,
            Some((leader, _)) if leader.held_out > round.held_out => {}
            _ => best = Some((round, params)),
        }
    }
    Ok(best.expect("there is at least one round"))
}
