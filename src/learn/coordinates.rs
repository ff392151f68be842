//! The learned params as one vector of free numbers, so that an optimiser need not know of bounds.

use crate::model::{Bounds, Param, Params};
use crate::term::Unary;

/// A value on a bound is moved this far inside, where its free number is finite.
const MARGIN: f64 = 1e-3;

/// The scale on which a number between two ends is free: itself, a log or a logit.
#[derive(Clone, Copy)]
pub struct Scale(pub f64, pub f64);

impl Scale {
    pub fn of(param: &Param) -> Scale {
        let (low, high) = param.bounds.ends();
        Scale(low, high)
    }

    pub fn value(self, free: f64) -> f64 {
        match (self.0.is_finite(), self.1.is_finite()) {
            (false, false) => free,
            (true, false) => self.0 + free.exp(),
            (false, true) => self.1 - (-free).exp(),
            (true, true) => self.0 + (self.1 - self.0) * Unary::Sigmoid.apply(free),
        }
    }

    pub fn free(self, value: f64) -> f64 {
        let log_room = |room: f64| {
            if room.is_infinite() {
                0.0
            } else if room > 0.0 {
                room.ln()
            } else {
                MARGIN.ln()
            }
        };
        if self.0.is_infinite() && self.1.is_infinite() {
            value
        } else {
            log_room(value - self.0) - log_room(self.1 - value)
        }
    }

    /// How fast the value grows with the free number.
    pub fn slope(self, value: f64) -> f64 {
        let rooms = [value - self.0, self.1 - value].into_iter().filter(|room| room.is_finite());
        rooms.product::<f64>() / Some(self.1 - self.0).filter(|width| width.is_finite()).unwrap_or(1.0)
    }
}

/// Each row of a simplex has one free number fewer than it has values: the logs of the others' ratios to its last.
pub struct Coordinates {
    learned: Vec<(usize, Param)>,
    /// The params that are not learned, and the shape of those that are.
    base: Params,
}

/// One value of a learned param, as a function of the free numbers.
pub struct Part<'a> {
    pub param: &'a Param,
    pub id: usize,
    pub position: usize,
    pub value: f64,
    /// How fast it grows on its own [`Scale`] with each free number that it depends on.
    pub slopes: Vec<(usize, f64)>,
}

impl Coordinates {
    pub fn new(learned: &[usize], declared: &[Param], base: &Params) -> Coordinates {
        Coordinates { learned: learned.iter().map(|id| (*id, declared[*id].clone())).collect(), base: base.clone() }
    }

    pub fn start(&self) -> Vec<f64> {
        let mut free = vec![];
        for (id, param) in &self.learned {
            for row in self.base.values(*id).chunks(self.base.width(*id)) {
                let log = |value: f64| Scale(0.0, f64::INFINITY).free(value);
                match param.bounds {
                    Bounds::Simplex => {
                        free.extend(row[..row.len() - 1].iter().map(|value| log(*value) - log(row[row.len() - 1])))
                    }
                    Bounds::Between(..) => free.extend(row.iter().map(|value| Scale::of(param).free(*value))),
                }
            }
        }
        free
    }

    pub fn params(&self, free: &[f64]) -> Params {
        let (mut params, mut free) = (self.base.clone(), free.iter().copied());
        for (id, param) in &self.learned {
            if param.bounds != Bounds::Simplex {
                let scale = Scale::of(param);
                params.values_mut(*id).iter_mut().zip(&mut free).for_each(|(value, free)| *value = scale.value(free));
                continue;
            }
            for row in params.values_mut(*id).chunks_mut(self.base.width(*id)) {
                let logs = Vec::from_iter(free.by_ref().take(row.len() - 1).chain([0.0]));
                let share = |own: &f64| 1.0 / logs.iter().map(|log| (log - own).exp()).sum::<f64>();
                row.iter_mut().zip(&logs).for_each(|(value, log)| *value = share(log));
            }
        }
        params
    }

    /// The log of the priors' density, but for a constant.
    pub fn log_prior(&self, params: &Params) -> f64 {
        let of = |(id, param): &(usize, Param)| -> f64 {
            let spread = param.spread.unwrap_or(f64::INFINITY);
            params.values(*id).iter().map(|value| -((value - param.mean) / spread).powi(2) / 2.0).sum()
        };
        self.learned.iter().map(of).sum()
    }

    /// The gradient in the free numbers of a log-likelihood, given by param, plus a share of the log-prior.
    pub fn gradient(&self, params: &Params, by_param: &[Vec<f64>], prior_share: f64) -> Vec<f64> {
        let mut free = vec![];
        for (id, param) in &self.learned {
            let (pull, scale) = (param.spread.map_or(0.0, |spread| prior_share / (spread * spread)), Scale::of(param));
            // A slope is infinite at the very edge of what a function is defined on, and says nothing there.
            let slope = |(value, slope): (&f64, &f64)| if slope.is_finite() { *slope } else { 0.0 } - pull * (value - param.mean);
            let (values, width) = (params.values(*id), params.width(*id));
            if param.bounds == Bounds::Simplex {
                for row in values
                    .chunks(width)
                    .zip(by_param[*id].chunks(width))
                    .map(|(values, slopes)| values.iter().zip(slopes))
                {
                    let mean: f64 = row.clone().map(|pair| pair.0 * slope(pair)).sum();
                    free.extend(row.take(width - 1).map(|pair| pair.0 * (slope(pair) - mean)));
                }
            } else if param.bounds == Bounds::NONE {
                free.extend(values.iter().zip(&by_param[*id]).map(slope));
            } else {
                free.extend(values.iter().zip(&by_param[*id]).map(|pair| slope(pair) * scale.slope(*pair.0)));
            }
        }
        free
    }

    /// Every learned value, in order.
    pub fn parts(&self, params: &Params) -> Vec<Part<'_>> {
        let (mut parts, mut first) = (vec![], 0);
        for (id, param) in &self.learned {
            let (is_simplex, width) = (param.bounds == Bounds::Simplex, params.width(*id));
            for (nth, row) in params.values(*id).chunks(width).enumerate() {
                for (column, value) in row.iter().enumerate() {
                    let logit_slope =
                        |other: usize| (first + other, (f64::from(other == column) - row[other]) / (1.0 - value));
                    let slopes = if is_simplex {
                        (0..width - 1).map(logit_slope).collect()
                    } else {
                        vec![(first + column, 1.0)]
                    };
                    parts.push(Part { param, id: *id, position: nth * width + column, value: *value, slopes });
                }
                first += width - usize::from(is_simplex);
            }
        }
        parts
    }
}
