//! Finds the top of the log-posterior on all the data at once, by L-BFGS (Liu and Nocedal, 1989).

use std::collections::VecDeque;

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::coordinates::Coordinates;
use super::task::Task;
use crate::term::Result;

const MAX_STEPS: usize = 2000;
/// How many past steps shape the next.
const MEMORY: usize = 20;
/// How often a fit in which params decide a shortlist is grounded again and resumed.
const MAX_RESUMPTIONS: usize = 10;

/// The log-posterior, as a function of free numbers.
pub struct Landscape<'a> {
    pub task: Task<'a>,
    pub coordinates: Coordinates,
}

#[derive(Clone)]
pub struct Spot {
    pub free: Array1<f64>,
    pub log_likelihood: f64,
    /// With the log-prior.
    pub height: f64,
    pub gradient: Array1<f64>,
}

impl<'a> Landscape<'a> {
    pub fn new(task: Task<'a>) -> Landscape<'a> {
        Landscape {
            coordinates: Coordinates::new(&task.learned, &task.program.models().params, &task.program.params),
            task,
        }
    }

    /// `None` where the model is invalid or the data impossible.
    pub fn at(&self, free: Array1<f64>) -> Option<Spot> {
        let params = self.coordinates.params(free.as_slice()?);
        let (log_likelihood, gradient) = self.task.whole_gradient(&params)?;
        let gradient = self.coordinates.gradient(&params, &gradient, 1.0).into();
        Some(Spot { free, log_likelihood, height: log_likelihood + self.coordinates.log_prior(&params), gradient })
    }

    /// The highest spot that can be reached from the starting values.
    pub fn summit(&mut self) -> Result<Spot> {
        let (mut free, mut reached) = (self.coordinates.start(), None);
        for _ in 0..MAX_RESUMPTIONS {
            let params = self.coordinates.params(&free);
            self.task.follow(&params)?;
            self.task.gradient(&Vec::from_iter(0..self.task.worlds()), &params)?;
            let start = self.at(free.into()).expect("the data were just found possible here");
            if reached.as_ref().is_some_and(|top: &Spot| top.height == start.height) {
                break;
            }
            free = reached.insert(self.climb(start)).free.to_vec();
        }
        Ok(reached.expect("it climbs at least once"))
    }

    fn climb(&self, mut here: Spot) -> Spot {
        // Each past step, and how the gradient fell over it.
        let mut past = VecDeque::<(Array1<f64>, Array1<f64>)>::new();
        for _ in 0..MAX_STEPS {
            let direction = direction(&here.gradient, &past);
            let next = self
                .search(&here, &direction)
                .filter(|next| next.height - here.height > 1e-14 * here.height.abs().max(1.0));
            let Some(next) = next else {
                // What was learned of the curvature may be to blame.
                if std::mem::take(&mut past).is_empty() {
                    break;
                }
                continue;
            };
            let (step, fall) = (&next.free - &here.free, &here.gradient - &next.gradient);
            if step.dot(&fall) > 1e-10 * (step.dot(&step) * fall.dot(&fall)).sqrt() {
                past.push_front((step, fall));
                past.truncate(MEMORY);
            }
            here = next;
        }
        here
    }

    /// A step along a direction that gains enough, and has used up some of the slope: Wolfe's weak conditions.
    fn search(&self, here: &Spot, direction: &Array1<f64>) -> Option<Spot> {
        let slope = here.gradient.dot(direction);
        let (mut short, mut long, mut best) = (0.0, None, None);
        for _ in (0..40).take_while(|_| slope > 0.0) {
            let length = long.map_or(f64::max(1.0, 4.0 * short), |long| f64::midpoint(short, long));
            match self.at(&here.free + &(direction * length)) {
                Some(spot) if spot.height >= here.height + 1e-4 * length * slope => {
                    let is_far_enough = spot.gradient.dot(direction) <= 0.9 * slope;
                    (short, best) = (length, Some(spot));
                    if is_far_enough {
                        break;
                    }
                }
                _ if length * slope < 1e-14 * here.height.abs() => break,
                _ => long = Some(length),
            }
        }
        best
    }

    /// Minus the second derivatives, from differences of the exact gradient. `None` at the edge of where the model is valid.
    pub fn curvature(&self, here: &Spot) -> Option<Array2<f64>> {
        let row = |which: usize| {
            let step = 1e-5 * here.free[which].abs().max(1e-2);
            let [behind, ahead] = [-step, step].map(|step| {
                let mut free = here.free.clone();
                free[which] += step;
                self.at(free)
            });
            Some((behind?.gradient - ahead?.gradient) / (2.0 * step))
        };
        let rows: Vec<Array1<f64>> = (0..here.free.len()).into_par_iter().map(row).collect::<Option<_>>()?;
        Some(Array2::from_shape_fn((rows.len(), rows.len()), |(i, j)| f64::midpoint(rows[i][j], rows[j][i])))
    }
}

/// The gradient times the inverse of the curvature that past steps suggest, newest first.
fn direction(gradient: &Array1<f64>, past: &VecDeque<(Array1<f64>, Array1<f64>)>) -> Array1<f64> {
    let (mut direction, mut shares) = (gradient.clone(), vec![]);
    for (step, fall) in past {
        shares.push(step.dot(&direction) / step.dot(fall));
        direction.scaled_add(-shares[shares.len() - 1], fall);
    }
    direction *= past
        .front()
        .map_or(1.0 / gradient.dot(gradient).sqrt().max(1.0), |(step, fall)| step.dot(fall) / fall.dot(fall));
    for ((step, fall), share) in past.iter().zip(shares).rev() {
        direction.scaled_add(share - fall.dot(&direction) / step.dot(fall), step);
    }
    direction
}
