//! Estimates with intervals, from the curvature at the top of the log-posterior.

use linfa_linalg::eigh::EighInto;
use ndarray::{Array1, Array2, Axis};

use super::coordinates::{Part, Scale};
use super::estimate::Z;
use super::summit::{Landscape, Spot};

/// With every number scaled to unit curvature, a direction flatter than this is one that the data say nothing about.
const FLAT: f64 = 1e-6;

/// A fit of a few params.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// Each learned number.
    pub estimates: Vec<Estimated>,
    /// Of all the data, without the priors.
    pub log_likelihood: f64,
    /// Akaike's information criterion: twice the free numbers less twice the log-likelihood. Lower is better.
    pub aic: f64,
    /// Whether the climb ended on a top, and not on a slope or at the edge of where the model is valid.
    pub has_converged: bool,
}

/// One learned number.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimated {
    /// `alpha`, or `lean["ann"]`.
    pub name: String,
    /// The likeliest value, or with a prior the most probable.
    pub value: f64,
    /// The ends of its 95% interval, or why it has none. It is Wald's, on the log or logit scale if there are bounds.
    pub interval: Result<[f64; 2], Doubt>,
}

/// Why an estimate has no interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// The data push it against one of its bounds.
    AtBound,
    /// Other values, alone or with other params changed too, explain the data as well.
    NotIdentified,
}

/// The inverse of the curvature where it has one, and the flat directions where it has none.
struct Spread {
    covariance: Array2<f64>,
    /// In columns, over the scaled numbers.
    flat: Array2<f64>,
    scales: Array1<f64>,
    is_saddle: bool,
}

impl Spread {
    fn of(curvature: Array2<f64>) -> Spread {
        let scales = curvature.diag().mapv(|own| if own.abs() > 1e-300 { own.abs().powf(-0.5) } else { 1.0 });
        let count = scales.len();
        let scaled = Array2::from_shape_fn((count, count), |(i, j)| curvature[[i, j]] * scales[i] * scales[j]);
        let parts =
            (count > 0 && scaled.iter().all(|cell| cell.is_finite())).then(|| scaled.eigh_into().ok()).flatten();
        let (steepness, directions) = parts.unwrap_or_else(|| (Array1::zeros(count), Array2::eye(count)));
        let (flat, steep): (Vec<usize>, Vec<usize>) = (0..count).partition(|nth| steepness[*nth] < FLAT);
        let root = directions.select(Axis(1), &steep) / steepness.select(Axis(0), &steep).sqrt()
            * scales.view().insert_axis(Axis(1));
        let is_saddle = steepness.iter().any(|own| *own < -1e-2);
        Spread { covariance: root.dot(&root.t()), flat: directions.select(Axis(1), &flat), scales, is_saddle }
    }
}

impl Landscape<'_> {
    pub fn summarise(&self, top: &Spot) -> Summary {
        let (curvature, params) = (self.curvature(top), self.coordinates.params(&top.free.to_vec()));
        let is_inside = curvature.is_some();
        let spread = Spread::of(curvature.unwrap_or_else(|| Array2::zeros((top.free.len(), top.free.len()))));
        let estimate = |part: Part| {
            let keys = params
                .keys(part.id, part.position)
                .into_iter()
                .map(|key| self.task.program.terms().show(key).to_string());
            let keys = Vec::from_iter(keys).join(",");
            let name =
                if part.param.keys == 0 { part.param.name.clone() } else { format!("{}[{keys}]", part.param.name) };
            Estimated { name, value: part.value, interval: self.interval(&part, top, &spread) }
        };
        let estimates: Vec<Estimated> = self.coordinates.parts(&params).into_iter().map(estimate).collect();
        // What one more Newton step would gain. Far out on a free scale, the curvature is only rounding error.
        let is_level = top.gradient.iter().all(|slope| slope.abs() < 1e-5);
        let gain = top.gradient.dot(&spread.covariance.dot(&top.gradient)) / 2.0;
        let along_flat = (&top.gradient * &spread.scales).dot(&spread.flat).iter().any(|slope| slope.abs() > 1e-2);
        let is_on_bound = estimates.iter().any(|estimate| estimate.interval == Err(Doubt::AtBound));
        let has_converged = is_inside && (is_level || gain < 1e-5 && !along_flat) && (!spread.is_saddle || is_on_bound);
        let aic = 2.0 * (top.free.len() as f64 - top.log_likelihood);
        Summary { estimates, log_likelihood: top.log_likelihood, aic, has_converged }
    }

    fn interval(&self, part: &Part, top: &Spot, spread: &Spread) -> Result<[f64; 2], Doubt> {
        let (scale, mut slopes) = (Scale::of(part.param), Array1::zeros(top.free.len()));
        part.slopes.iter().for_each(|(which, slope)| slopes[*which] = *slope);
        let is_on_bound = (part.value - scale.0).min(scale.1 - part.value) < 1e-4;
        let doubt = if is_on_bound { Doubt::AtBound } else { Doubt::NotIdentified };
        let scaled = &slopes * &spread.scales;
        let lost = scaled.dot(&spread.flat);
        let along = spread.covariance.dot(&slopes);
        let error = slopes.dot(&along).sqrt();
        // One standard error should cost a half. If it costs next to nothing, the top is a plateau that only looks curved.
        let is_plateau = |side: f64| {
            self.at(&top.free + &(&along * (side / error))).is_some_and(|spot| spot.height > top.height - 0.02)
        };
        if !error.is_normal() || lost.dot(&lost) > 1e-3 * scaled.dot(&scaled) || is_plateau(-1.0) || is_plateau(1.0) {
            return Err(doubt);
        }
        Ok([-Z, Z].map(|side| scale.value(scale.free(part.value) + side * error)))
    }
}
