//! Means and shares, with 95% confidence intervals.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The normal quantile of a 95% interval.
pub(super) const Z: f64 = 1.959964;

/// An average of some cases.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// Of the cases.
    pub mean: f64,
    /// The ends of its 95% interval. They are infinite for the mean of a single case.
    pub interval: [f64; 2],
    /// How many there were.
    pub cases: usize,
}

impl Estimate {
    /// With Student's interval; `None` of no cases.
    pub fn mean(numbers: impl IntoIterator<Item = f64>) -> Option<Estimate> {
        let numbers = Vec::from_iter(numbers);
        let count = (!numbers.is_empty()).then_some(numbers.len() as f64)?;
        let mean = numbers.iter().sum::<f64>() / count;
        let variance = numbers.iter().map(|number| (number - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let spread = StudentsT::new(0.0, 1.0, count - 1.0);
        let half = spread.map_or(f64::INFINITY, |spread| spread.inverse_cdf(0.975) * (variance / count).sqrt());
        Some(Estimate { mean, interval: [mean - half, mean + half], cases: numbers.len() })
    }

    /// With Wilson's interval, which stays honest near 0 and 1; `None` of no cases.
    pub fn share(cases: impl IntoIterator<Item = bool>) -> Option<Estimate> {
        let (hits, cases) = cases.into_iter().fold((0.0, 0), |(hits, all), hit| (hits + f64::from(hit), all + 1));
        let count = (cases > 0).then_some(cases as f64)?;
        let (centre, scale) = (hits + Z * Z / 2.0, count + Z * Z);
        let half = Z * (hits * (count - hits) / count + Z * Z / 4.0).sqrt();
        Some(Estimate { mean: hits / count, interval: [(centre - half) / scale, (centre + half) / scale], cases })
    }
}
