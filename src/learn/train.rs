//! Fitted Q-iteration: Q(s, a) ← regression of r + γ · max Q(s′, ·) on the basis of s, for each action a.

use indexmap::{IndexMap, IndexSet};
use linfa::Dataset;
use linfa::traits::Fit;
use linfa_linear::LinearRegression;
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::experience::{Experience, Explorer, Pooled};
use super::simulation::Simulation;
use crate::dialogue::q_function::{basis, grid_points, value};
use crate::dialogue::{Decision, Learned, QFunction};
use crate::term::{Diagnostic, Error, Result};

/// Rounds are played this many at a time.
const BATCH: usize = 100;

/// Iteration stops when no state's value moves by more than this.
const SETTLED: f64 = 1e-4;

/// How to train.
#[derive(Clone, Copy, Debug)]
pub struct TrainOptions {
    /// How much a reward counts for each choice that comes before it.
    pub discount: f64,
    /// The chance that a round goes on by a random action, and not by the best so far.
    pub exploration: f64,
    /// Once an action that does not end the round has had n tries in a state, the next has the chance `enough / n`.
    pub enough: f64,
    /// How many tries' worth of evidence pulls each point of the grid towards the plane.
    pub smoothing: f64,
    /// The most iterations.
    pub iterations: usize,
}

impl Default for TrainOptions {
    fn default() -> TrainOptions {
        TrainOptions { discount: 0.99, exploration: 0.1, enough: 20.0, smoothing: 3.0, iterations: 100 }
    }
}

/// A policy, and how it came about.
#[derive(Clone, Debug)]
pub struct Trained {
    /// To store.
    pub function: QFunction,
    /// In order.
    pub iterations: Vec<Iteration>,
    /// Whether the values had stopped moving by the last one.
    pub settled: bool,
    /// How many states were enumerated.
    pub states: usize,
    /// How many times an action was tried.
    pub tries: usize,
    /// For each round: the chances of the likeliest items at its first choice, and the index of the action it takes.
    pub first_choices: Vec<(Vec<f64>, usize)>,
}

/// Where one iteration left things.
#[derive(Clone, Copy, Debug)]
pub struct Iteration {
    /// The Bellman error, as a root mean square over the tries, once pooled.
    pub loss: f64,
    /// The discounted reward that the Q-function expects of a round.
    pub expected_reward: f64,
}

type Basis = Vec<(usize, f64)>;

/// Trains one of a domain's [learned policies](crate::Domain::learned_policies). `tick` is called after each round.
pub fn train(
    simulation: &Simulation,
    policy: &str,
    options: &TrainOptions,
    tick: &(dyn Fn() + Sync),
) -> Result<Trained> {
    let policy = simulation.domain.learned(policy)?;
    simulation.check_partner()?;
    let (mut experience, mut guide) = (Experience::default(), None);
    for (number, batch) in (1usize..).zip(simulation.setups().chunks(BATCH)) {
        experience.gather(simulation, batch, &Explorer { policy, options, guide: guide.as_ref() }, tick)?;
        if number.is_power_of_two() {
            // So far, some action may not have been tried.
            guide = iterate(policy, &experience, options).ok().map(|trained| trained.function);
        }
    }
    iterate(policy, &experience, options)
}

fn iterate(policy: &Learned, experience: &Experience, options: &TrainOptions) -> Result<Trained> {
    let Experience { cells, openings, returns: [least, most] } = experience;
    if least > most {
        let problem =
            Diagnostic::new("untrained", format!("no round came to an end after a choice of `{}`", policy.name));
        return Err(problem.hint("check the rules for `possible_action` and `ends`").into());
    }
    let bases = Vec::from_iter(cells.values().map(|cell| basis(&policy.axes, &cell.decision.features)));
    let regression = |action| Regression::new(policy, experience, action, &bases, options.smoothing);
    let regressions = (0..policy.actions.len()).map(regression).collect::<Result<Vec<_>>>()?;
    let tries: usize = regressions.iter().flat_map(|regression| &regression.rows).map(|(_, pooled)| pooled.tries).sum();

    let mut function = QFunction { axes: policy.axes.clone(), weights: IndexMap::new() };
    let best = |function: &QFunction, state: &Decision| function.best(&state.features, &state.possible);
    let (mut values, mut iterations, mut settled) = (vec![*least; cells.len()], vec![], false);
    while !settled && iterations.len() < options.iterations.max(1) {
        let fitted =
            regressions.par_iter().map(|each| each.fit(&values, options.discount)).collect::<Result<Vec<_>>>()?;
        function.weights = policy.actions.iter().cloned().zip(fitted).collect();
        // Where few tries were made a value may be wild, and the maximum would feed on it.
        let new = Vec::from_iter(cells.values().map(|cell| best(&function, &cell.decision).1.clamp(*least, *most)));
        settled = new.iter().zip(&values).all(|(new, old)| (new - old).abs() < SETTLED);
        values = new;

        let each = regressions.iter().zip(function.weights.values());
        let error: f64 = each.map(|(each, weights)| each.squared_error(weights, &values, options.discount)).sum();
        let expected: f64 = openings.iter().map(|first| first.earned + best(&function, &first.decision).1).sum();
        iterations
            .push(Iteration { loss: (error / tries as f64).sqrt(), expected_reward: expected / openings.len() as f64 });
    }

    // Five decimals are finer than any simulation's noise, and keep the file small.
    function.weights.values_mut().flatten().for_each(|weight| *weight = (*weight * 1e5).round() / 1e5 + 0.0);
    let first_choices =
        openings.iter().map(|first| (first.belief.clone(), best(&function, &first.decision).0)).collect();
    Ok(Trained { function, iterations, settled, states: cells.len(), tries, first_choices })
}

/// The least-squares problem of one action. Only its targets change between iterations.
struct Regression<'a> {
    rows: Vec<(&'a Basis, &'a Pooled)>,
    /// The weights that some row touches. The others stay zero.
    columns: IndexSet<usize>,
    width: usize,
    /// Each row scaled by √tries; then √penalty for each column, which makes it ridge regression.
    design: Array2<f64>,
}

impl<'a> Regression<'a> {
    fn new(policy: &Learned, seen: &'a Experience, action: usize, bases: &'a [Basis], smoothing: f64) -> Result<Self> {
        let results = seen.cells.values().map(|cell| &cell.results[action]);
        let rows = Vec::from_iter(bases.iter().zip(results).filter(|(_, pooled)| pooled.tries > 0));
        if rows.is_empty() {
            let title = format!("the action `{}` was never possible", policy.actions[action]);
            return Err(Diagnostic::new("untrained", title)
                .hint("check `possible_action`, or play more rounds")
                .into());
        }
        let columns = IndexSet::from_iter(rows.iter().flat_map(|(basis, _)| basis.iter().map(|(at, _)| *at)));
        let mut design = Array2::zeros((rows.len() + columns.len(), columns.len()));
        for (row, (basis, pooled)) in rows.iter().enumerate() {
            for (at, share) in *basis {
                design[[row, columns.get_index_of(at).expect("it is one")]] = share * (pooled.tries as f64).sqrt();
            }
        }
        let plane = 1 + policy.axes.len();
        for (column, at) in columns.iter().enumerate() {
            // The plane is all but free. Its slight penalty keeps the problem well posed when a feature never varies.
            let penalty = if *at < plane { 1e-3 } else { smoothing.max(1e-3) };
            design[[rows.len() + column, column]] = penalty.sqrt();
        }
        Ok(Regression { rows, columns, width: plane + grid_points(&policy.axes).expect("it was checked"), design })
    }

    fn fit(&self, values: &[f64], discount: f64) -> Result<Vec<f64>> {
        let scaled =
            self.rows.iter().map(|(_, pooled)| target(pooled, values, discount) * (pooled.tries as f64).sqrt());
        let targets = Array1::from_iter(scaled.chain(self.columns.iter().map(|_| 0.0)));
        let fitted = LinearRegression::new().with_intercept(false).fit(&Dataset::new(self.design.clone(), targets));
        let fitted = fitted.ok().filter(|fitted| fitted.params().iter().all(|weight| weight.abs() < 1e100));
        let fitted = fitted.ok_or_else(|| Error::new("invalid", "the rewards are too large to fit"))?;
        let mut weights = vec![0.0; self.width];
        self.columns.iter().zip(fitted.params()).for_each(|(at, weight)| weights[*at] = *weight);
        Ok(weights)
    }

    fn squared_error(&self, weights: &[f64], values: &[f64], discount: f64) -> f64 {
        let error = |basis, pooled| value(weights, basis) - target(pooled, values, discount);
        self.rows.iter().map(|(basis, pooled)| pooled.tries as f64 * error(basis, pooled).powi(2)).sum()
    }
}

/// The mean of r + γ · V(s′).
fn target(pooled: &Pooled, values: &[f64], discount: f64) -> f64 {
    let future: f64 = pooled.next.iter().map(|(cell, count)| values[*cell] * *count as f64).sum();
    (pooled.reward + discount * future) / pooled.tries as f64
}
