//! The whole posterior of one or two params, on a grid.

use ndarray::Array1;
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::coordinates::Scale;
use super::summit::{Landscape, Spot};
use crate::model::Param;
use crate::term::{Diagnostic, Error, Result};

/// The points along each side of the grid, for one param and for two.
const POINTS: [usize; 2] = [401, 61];
/// Where the log-density is this far below its peak, there is nothing to add.
const NEGLIGIBLE: f64 = 16.0;
const MAX_ZOOMS: usize = 12;

/// What the data and the priors say of the params.
#[derive(Clone, Debug, PartialEq)]
pub struct Posterior {
    /// Of each param, with the other summed out.
    pub marginals: Vec<Marginal>,
    /// The log of the data's probability, averaged over the priors. Between two models, the difference is the log of
    /// their Bayes factor.
    pub log_marginal_likelihood: f64,
}

/// The posterior of one param.
#[derive(Clone, Debug, PartialEq)]
pub struct Marginal {
    /// The param's name.
    pub name: String,
    /// Its posterior mean.
    pub mean: f64,
    /// Its 2.5% and 97.5% points.
    pub interval: [f64; 2],
    /// Values, each with the density there.
    pub density: Vec<(f64, f64)>,
}

/// The log of the constant that makes a prior a density, and a stretch of free numbers that holds nearly all of it.
fn prior(param: &Param) -> Result<(f64, [f64; 2]), Diagnostic> {
    let scale @ Scale(low, high) = Scale::of(param);
    let (mass, reach) = match param.spread {
        Some(spread) => {
            let below = |end: f64| Normal::standard().cdf((end - param.mean) / spread);
            ((below(high) - below(low)) * spread * std::f64::consts::TAU.sqrt(), 7.0 * spread)
        }
        None if (high - low).is_finite() => (high - low, high - low),
        None => Err(Diagnostic::new("invalid", format!("a posterior needs a prior for `{}`", param.name))
            .at(&param.span)
            .hint("write `~ normal(1, 2)`, or give it a range such as `in 0..10`, over which it is uniform"))?,
    };
    let inside = 1e-9 * reach;
    Ok((
        -mass.ln(),
        [(param.mean - reach).max(low + inside), (param.mean + reach).min(high - inside)].map(|end| scale.free(end)),
    ))
}

impl Landscape<'_> {
    /// The grid starts as wide as the priors, and closes in on where the mass is.
    pub fn posterior(&self, top: &Spot) -> Result<Posterior> {
        let params = Vec::from_iter(self.task.learned.iter().map(|id| &self.task.program.models().params[*id]));
        if !(1..=POINTS.len()).contains(&params.len()) || params.iter().any(|param| param.keys > 0) {
            return Err(Error::new("limit", "a full posterior is for one or two params without keys"));
        }
        let (constants, mut ends): (Vec<f64>, Vec<[f64; 2]>) =
            params.iter().map(|param| prior(param)).collect::<Result<_, _>>()?;
        for ((ends, param), best) in ends.iter_mut().zip(&params).zip(&top.free) {
            // The data may lie far out in the prior's tail.
            let room = (ends[1] - ends[0]) / 2.0;
            *ends = if param.spread.is_some() { [ends[0].min(best - room), ends[1].max(best + room)] } else { *ends };
        }
        let (side, sides) = (POINTS[params.len() - 1], 0..params.len());
        let step_along = |cell: usize, axis: usize| cell / side.pow(axis as u32) % side;
        let mut zooms = 0..MAX_ZOOMS;
        loop {
            let free = |axis: usize, step: usize| {
                ends[axis][0] + (ends[axis][1] - ends[axis][0]) * step as f64 / (side - 1) as f64
            };
            let log_density = |cell: usize| {
                let at = Array1::from_iter(sides.clone().map(|axis| free(axis, step_along(cell, axis))));
                let stretch =
                    params.iter().zip(&at).map(|(param, at)| Scale::of(param).slope(Scale::of(param).value(*at)).ln());
                stretch.sum::<f64>() + self.at(at).map_or(f64::NEG_INFINITY, |spot| spot.height)
            };
            let logs: Vec<f64> = (0..side.pow(params.len() as u32)).into_par_iter().map(log_density).collect();
            let peak = logs.iter().copied().fold(f64::MIN, f64::max);
            let tight = sides.clone().map(|axis| {
                let steps =
                    (0..logs.len()).filter(|cell| logs[*cell] > peak - NEGLIGIBLE).map(|cell| step_along(cell, axis));
                [steps.clone().min().unwrap_or(0).saturating_sub(2), (steps.max().unwrap_or(side) + 2).min(side - 1)]
            });
            let tight: Vec<[usize; 2]> = tight.collect();
            if tight.iter().any(|[first, last]| last - first < side * 3 / 4) && zooms.next().is_some() {
                ends = tight.iter().enumerate().map(|(axis, steps)| steps.map(|step| free(axis, step))).collect();
                continue;
            }
            let total: f64 = logs.iter().map(|log| (log - peak).exp()).sum();
            let marginals = params.iter().enumerate().map(|(axis, param)| {
                let mut masses = vec![0.0; side];
                logs.iter()
                    .enumerate()
                    .for_each(|(cell, log)| masses[step_along(cell, axis)] += (log - peak).exp() / total);
                marginal(param, &masses, ends[axis])
            });
            let log_cell: f64 = ends.iter().map(|[low, high]| ((high - low) / (side - 1) as f64).ln()).sum();
            let log_marginal_likelihood = peak + total.ln() + log_cell + constants.iter().sum::<f64>();
            return Ok(Posterior { marginals: marginals.collect(), log_marginal_likelihood });
        }
    }
}

/// From the masses of evenly spaced free numbers.
fn marginal(param: &Param, masses: &[f64], [low, high]: [f64; 2]) -> Marginal {
    let (scale, width) = (Scale::of(param), (high - low) / (masses.len() - 1) as f64);
    let value = |step: f64| scale.value(low + width * step);
    let points = || masses.iter().enumerate().map(|(step, mass)| (value(step as f64), *mass));
    let quantile = |mut left: f64| {
        let steps = masses.iter().map(|mass| {
            let share = if left <= 0.0 { 0.0 } else { (left / mass).min(1.0) };
            left -= mass;
            share
        });
        value(steps.sum::<f64>() - 0.5)
    };
    Marginal {
        name: param.name.clone(),
        mean: points().map(|(value, mass)| value * mass).sum(),
        interval: [0.025, 0.975].map(quantile),
        density: points()
            .map(|(value, mass)| (value, mass / width / scale.slope(value)))
            .filter(|point| point.1.is_finite())
            .collect(),
    }
}
