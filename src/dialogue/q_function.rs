//! The value of each action as a function of a state's features, and the file that stores it.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Version;
use crate::term::{Diagnostic, Result};

/// The most points in the grid of a policy's axes.
pub const MAX_GRID_POINTS: usize = 2000;

/// A feature that a policy looks at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// Its name.
    pub feature: String,
    /// The least value that it tells apart.
    pub low: f64,
    /// The greatest.
    pub high: f64,
    /// How many evenly spaced points have a weight of their own.
    pub knots: usize,
}

/// A plane over the features, plus a correction that is interpolated between the points of a grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QFunction {
    /// The features.
    pub axes: Vec<Axis>,
    /// For each action: a constant, a slope for each axis, then a correction for each point, the last axis fastest.
    pub weights: IndexMap<String, Vec<f64>>,
}

impl QFunction {
    /// Of some actions, by their places in `weights`: the best in a state, and its value.
    pub(crate) fn best(&self, scaled: &[f64], actions: &[usize]) -> (usize, f64) {
        let basis = basis(&self.axes, scaled);
        let values = actions.iter().map(|action| (*action, value(&self.weights[*action], &basis)));
        values.min_by(|a, b| b.1.total_cmp(&a.1)).expect("a decision has a possible action")
    }
}

/// How many points the grid has; `None` if too many.
pub fn grid_points(axes: &[Axis]) -> Option<usize> {
    axes.iter().try_fold(1usize, |points, axis| points.checked_mul(axis.knots).filter(|all| *all <= MAX_GRID_POINTS))
}

/// The weights that a state's value is made of, each with its share. Features are scaled to run from 0 to 1.
pub fn basis(axes: &[Axis], scaled: &[f64]) -> Vec<(usize, f64)> {
    let mut corners = vec![(0, 1.0)];
    for (axis, feature) in axes.iter().zip(scaled) {
        let place = feature * (axis.knots - 1) as f64;
        let below = (place as usize).min(axis.knots - 2);
        let sides = [(below, 1.0 - (place - below as f64)), (below + 1, place - below as f64)];
        let split = |(point, share): (usize, f64)| sides.map(|(knot, part)| (point * axis.knots + knot, share * part));
        corners = corners.into_iter().flat_map(split).filter(|(_, share)| *share > 1e-9).collect();
    }
    let plane = [1.0].into_iter().chain(scaled.iter().copied()).enumerate();
    plane.chain(corners.into_iter().map(|(point, share)| (1 + axes.len() + point, share))).collect()
}

/// The value of an action with these weights, in the state with this basis.
pub fn value(weights: &[f64], basis: &[(usize, f64)]) -> f64 {
    basis.iter().map(|(at, share)| weights[*at] * share).sum()
}

/// The contents of `models/NAME.policy.json`. It displays as that file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredPolicies {
    /// Of the format.
    pub version: Version,
    /// By name.
    pub policies: IndexMap<String, QFunction>,
}

impl StoredPolicies {
    /// Reads a file, which is `name` in messages.
    pub fn parse(name: &str, text: &str) -> Result<StoredPolicies> {
        let problem = |cause: String| {
            Diagnostic::new("bad_policy", format!("{name}: {cause}")).hint("delete it, and run `whichone train`")
        };
        let stored: StoredPolicies =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| problem(cause.to_string()))?;
        let is_whole = |QFunction { axes, weights }: &QFunction| {
            grid_points(axes).is_some_and(|points| weights.values().all(|all| all.len() == 1 + axes.len() + points))
        };
        match stored.policies.iter().find(|(_, function)| !is_whole(function)) {
            Some((policy, _)) => Err(problem(format!("the weights of `{policy}` do not fit its axes")).into()),
            None => Ok(stored),
        }
    }
}

impl fmt::Display for StoredPolicies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = serde_json::to_string(self).expect("its keys are all texts");
        // A line for each policy and action keeps differences readable.
        writeln!(f, "{}", json.replace("],\"", "],\n\"").replace("]}},\"", "]}},\n\""))
    }
}
