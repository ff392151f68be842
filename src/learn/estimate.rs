//! Means and shares, with 95% confidence intervals.

use std::collections::BTreeMap;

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
        Estimate::mean_by_person(numbers.into_iter().map(|number| (None, number)))
    }

    /// With Wilson's interval, which stays honest near 0 and 1; `None` of no cases.
    pub fn share(cases: impl IntoIterator<Item = bool>) -> Option<Estimate> {
        Estimate::share_by_person(cases.into_iter().map(|hit| (None, hit)))
    }

    /// As [`Estimate::mean`], but wider as far as one person's cases resemble each other.
    pub fn mean_by_person<'a>(cases: impl IntoIterator<Item = (Option<&'a str>, f64)>) -> Option<Estimate> {
        let cases = Vec::from_iter(cases);
        let mean = mean_of(&cases)?;
        let plain = margin(&Vec::from_iter(cases.iter().map(|(_, number)| number - mean)), cases.len());
        let half = plain.max(margin_between_people(&cases, mean));
        Some(Estimate { mean, interval: [mean - half, mean + half], cases: cases.len() })
    }

    /// As [`Estimate::share`], for the number of independent cases that these are worth (Korn and Graubard 1998).
    pub fn share_by_person<'a>(cases: impl IntoIterator<Item = (Option<&'a str>, bool)>) -> Option<Estimate> {
        let cases = Vec::from_iter(cases.into_iter().map(|(who, hit)| (who, f64::from(hit))));
        let mean = mean_of(&cases)?;
        // Where there is no margin, this is infinite or NaN, and `min` passes over both.
        let count = (mean * (1.0 - mean) * (Z / margin_between_people(&cases, mean)).powi(2)).min(cases.len() as f64);
        let (centre, scale) = (count * mean + Z * Z / 2.0, count + Z * Z);
        let half = Z * (count * mean * (1.0 - mean) + Z * Z / 4.0).sqrt();
        let interval = [centre - half, centre + half].map(|end| (end / scale).clamp(0.0, 1.0));
        Some(Estimate { mean, interval, cases: cases.len() })
    }
}

fn mean_of(cases: &[(Option<&str>, f64)]) -> Option<f64> {
    (!cases.is_empty()).then(|| cases.iter().map(|(_, number)| number).sum::<f64>() / cases.len() as f64)
}

/// Half of Student's interval for a mean of so many cases, from how far each independent part of them is above it.
fn margin(excesses: &[f64], cases: usize) -> f64 {
    let (parts, squares) = (excesses.len() as f64, excesses.iter().map(|excess| excess * excess).sum::<f64>());
    let error = (squares * parts / (parts - 1.0)).sqrt() / cases as f64;
    StudentsT::new(0.0, 1.0, parts - 1.0).map_or(f64::INFINITY, |spread| spread.inverse_cdf(0.975) * error)
}

/// The cluster-robust margin, or 0 unless two people are named. A case with no name stands alone.
fn margin_between_people(cases: &[(Option<&str>, f64)], mean: f64) -> f64 {
    let (mut named, mut alone) = (BTreeMap::<_, f64>::new(), vec![]);
    for (who, number) in cases {
        match who {
            Some(name) => *named.entry(name).or_default() += number - mean,
            None => alone.push(number - mean),
        }
    }
    if named.len() < 2 { 0.0 } else { margin(&Vec::from_iter(named.into_values().chain(alone)), cases.len()) }
}
