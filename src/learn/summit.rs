//! Finds the top of the log-posterior on all the data at once, by the BFGS method.

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::coordinates::Coordinates;
use super::task::Task;
use crate::term::Result;

const MAX_STEPS: usize = 2000;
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
        // The inverse of the curvature, as the steps so far suggest it.
        let mut inverse: Option<Array2<f64>> = None;
        for _ in 0..MAX_STEPS {
            let uphill = || &here.gradient / here.gradient.dot(&here.gradient).sqrt().max(1.0);
            let direction = inverse.as_ref().map_or_else(uphill, |inverse| inverse.dot(&here.gradient));
            let gains = |next: &Spot| next.height - here.height > 1e-14 * here.height.abs().max(1.0);
            let Some(next) = self.search(&here, &direction).filter(gains) else {
                // What was learned of the curvature may be to blame.
                if inverse.take().is_none() {
                    break;
                }
                continue;
            };
            let (step, fall) = (&next.free - &here.free, &here.gradient - &next.gradient);
            let bend = step.dot(&fall);
            if bend > 1e-10 * (step.dot(&step) * fall.dot(&fall)).sqrt() {
                let inverse = inverse.get_or_insert_with(|| Array2::eye(step.len()));
                let expected = inverse.dot(&fall);
                let stretch = 1.0 + fall.dot(&expected) / bend;
                for ((i, j), cell) in inverse.indexed_iter_mut() {
                    *cell += (stretch * step[i] * step[j] - step[i] * expected[j] - expected[i] * step[j]) / bend;
                }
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
            let between = |long: f64| if short == 0.0 { long / 4.0 } else { f64::midpoint(short, long) };
            let length = long.map_or(f64::max(1.0, 4.0 * short), between);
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
