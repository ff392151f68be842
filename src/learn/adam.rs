//! Adam (Kingma and Ba, 2015), climbing the log-posterior, with a running average of where it has been.

use crate::model::{Param, Params};

const MOMENTUM: f64 = 0.9;
const MEMORY: f64 = 0.999;

#[derive(Clone, Copy, Default)]
struct Moments {
    mean: f64,
    square: f64,
    /// The sum of the values since the last average.
    trail: f64,
}

pub struct Adam {
    /// Each learned param's position, its prior's mean and precision, and the moments of its numbers.
    learned: Vec<(usize, f64, f64, Vec<Moments>)>,
    steps: i32,
    trail_steps: usize,
}

impl Adam {
    pub fn new(learned: &[usize], declared: &[Param], params: &Params) -> Adam {
        let start = |id: &usize| {
            let precision = declared[*id].spread.map_or(0.0, |spread| spread.powi(-2));
            (*id, declared[*id].mean, precision, vec![Moments::default(); params.values(*id).len()])
        };
        Adam { learned: learned.iter().map(start).collect(), steps: 0, trail_steps: 0 }
    }

    /// Takes a step, given the gradient on a batch and the share of the prior that falls to it.
    pub fn step(&mut self, params: &mut Params, gradient: &[Vec<f64>], prior_share: f64, rate: f64) {
        (self.steps, self.trail_steps) = (self.steps.saturating_add(1), self.trail_steps + 1);
        let rate = rate * (1.0 - MEMORY.powi(self.steps)).sqrt() / (1.0 - MOMENTUM.powi(self.steps));
        for (id, centre, precision, moments) in &mut self.learned {
            for ((value, slope), moments) in params.values_mut(*id).iter_mut().zip(&gradient[*id]).zip(moments) {
                // A slope is infinite at the very edge of what a function is defined on, and says nothing there.
                let slope =
                    if slope.is_finite() { *slope } else { 0.0 } - prior_share * *precision * (*value - *centre);
                moments.mean = MOMENTUM * moments.mean + (1.0 - MOMENTUM) * slope;
                moments.square = MEMORY * moments.square + (1.0 - MEMORY) * slope * slope;
                *value += rate * moments.mean / (moments.square.sqrt() + 1e-8);
                moments.trail += *value;
            }
        }
    }

    /// The mean of the params over the steps since this was last asked, which has less of the batches' noise.
    pub fn average(&mut self, params: &Params) -> Params {
        let (mut average, steps) = (params.clone(), std::mem::take(&mut self.trail_steps) as f64);
        for (id, .., moments) in &mut self.learned {
            for (value, moments) in average.values_mut(*id).iter_mut().zip(moments) {
                *value = std::mem::take(&mut moments.trail) / steps;
            }
        }
        average
    }
}
