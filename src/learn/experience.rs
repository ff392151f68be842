//! Playing the training rounds once, and pooling what happened on a grid of the policy's features.

use indexmap::IndexMap;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::TrainOptions;
use super::simulation::{Round, Simulation, each, reward};
use crate::dialogue::{Axis, Decision, Learned};
use crate::term::Result;

/// How many cells there are from one knot to the next.
const CELLS_PER_KNOT: f64 = 2.0;

/// Rounds are played this many at a time, knowing only earlier batches, so that threads cannot change the result.
const BATCH: usize = 100;

/// A cell's place on the grid, and the actions possible there.
type Key = (Vec<u32>, Vec<usize>);

/// All that was seen.
pub struct Experience {
    /// The enumerated states.
    pub cells: IndexMap<Key, Cell>,
    /// The first choice of each round that had one.
    pub openings: Vec<Opening>,
    /// The least and most that was earned from any state to the end of a round.
    pub returns: [f64; 2],
}

/// States that are treated as one.
pub struct Cell {
    /// With the mean of their features.
    pub decision: Decision,
    /// What came of each action.
    pub results: Vec<Pooled>,
    visits: usize,
}

#[derive(Clone, Default)]
pub struct Pooled {
    pub tries: usize,
    /// Summed over the tries.
    pub reward: f64,
    /// How often each cell came next. The other tries ended the round.
    pub next: IndexMap<usize, usize>,
}

pub struct Opening {
    pub decision: Decision,
    /// The chances of the likeliest items.
    pub belief: Vec<f64>,
    /// What had been earned by then.
    pub earned: f64,
}

/// A state, and the actions tried in it.
struct Visit {
    decision: Decision,
    earned: f64,
    /// Each action, all that was earned by the next choice or the end, and that choice.
    tries: Vec<(usize, f64, Option<Decision>)>,
}

impl Experience {
    pub fn gather(
        simulation: &Simulation,
        policy: &Learned,
        options: &TrainOptions,
        tick: &(dyn Fn() + Sync),
    ) -> Result<Experience> {
        let mut seen =
            Experience { cells: IndexMap::new(), openings: vec![], returns: [f64::INFINITY, f64::NEG_INFINITY] };
        for batch in simulation.setups().chunks(BATCH) {
            let walks = each(batch, tick, |setup| {
                let round = simulation.open(setup, Some(&policy.name), policy.partner.as_deref())?;
                let belief = Vec::from_iter(round.opening.iter().map(|chance| chance.p));
                Ok((belief, seen.walk(round, policy, options, ChaCha8Rng::seed_from_u64(setup.seed))?))
            })?;
            for (belief, visits) in walks {
                seen.pool(&visits, policy);
                let first = visits.into_iter().next();
                seen.openings.extend(first.map(|Visit { decision, earned, .. }| Opening { decision, belief, earned }));
            }
        }
        Ok(seen)
    }

    /// Tries the actions of each state, and perhaps goes on from a random one.
    fn walk(
        &self,
        mut round: Round,
        policy: &Learned,
        options: &TrainOptions,
        mut random: ChaCha8Rng,
    ) -> Result<Vec<Visit>> {
        let (mut choice, mut visits) = (next_choice(&mut round)?, vec![]);
        while let Some(decision) = choice.take() {
            let (earned, mut tries, mut going_on) = (reward(&mut round.session)?, vec![], vec![]);
            // Most rounds pass through a few common states. Ending there is cheap to try, and going on is not.
            let (results, luck) =
                (self.cells.get(&key(&decision, policy)).map(|cell| &cell.results), random.random::<f64>());
            let is_worth_trying = |action: &&usize| {
                let pooled = results.map(|results| &results[**action]);
                pooled.is_none_or(|pooled| pooled.next.is_empty() || luck * (pooled.tries as f64) < options.enough)
            };
            for action in decision.possible.iter().filter(is_worth_trying) {
                let mut tried = round.clone();
                tried.exchange(Some(*action))?;
                let next = next_choice(&mut tried)?;
                tries.push((*action, reward(&mut tried.session)?, next.clone()));
                going_on.extend(next.map(|next| (tried, Some(next))));
            }
            visits.push(Visit { decision, earned, tries });
            if !going_on.is_empty() && random.random::<f64>() < options.persistence {
                (round, choice) = going_on.swap_remove(random.random_range(0..going_on.len()));
            }
        }
        Ok(visits)
    }

    fn pool(&mut self, visits: &[Visit], policy: &Learned) {
        for (step, visit) in visits.iter().enumerate() {
            let from = self.enter(&visit.decision, policy);
            for (action, earned, next) in &visit.tries {
                let next = next.as_ref().map(|next| self.enter(next, policy));
                let pooled = &mut self.cells[from].results[*action];
                (pooled.tries, pooled.reward) = (pooled.tries + 1, pooled.reward + earned - visit.earned);
                if let Some(next) = next {
                    *pooled.next.entry(next).or_default() += 1;
                    continue;
                }
                for gained in visits[..=step].iter().map(|earlier| earned - earlier.earned) {
                    self.returns = [self.returns[0].min(gained), self.returns[1].max(gained)];
                }
            }
        }
    }

    /// Adds a state to its cell, and returns the cell's index.
    fn enter(&mut self, state: &Decision, policy: &Learned) -> usize {
        let entry = self.cells.entry(key(state, policy));
        let (index, results) = (entry.index(), || vec![Pooled::default(); policy.actions.len()]);
        let cell = entry.or_insert_with(|| Cell { decision: state.clone(), results: results(), visits: 0 });
        cell.visits += 1;
        for (mean, feature) in cell.decision.features.iter_mut().zip(&state.features) {
            *mean += (feature - *mean) / cell.visits as f64;
        }
        index
    }
}

/// Lets the rules act by themselves until the policy has a choice to make, or the round is over.
fn next_choice(round: &mut Round) -> Result<Option<Decision>> {
    while !round.is_over {
        match round.session.decision()? {
            None => round.exchange(None)?,
            choice => return Ok(choice),
        }
    }
    Ok(None)
}

fn key(state: &Decision, policy: &Learned) -> Key {
    let step = |(axis, feature): (&Axis, &f64)| (feature * (axis.knots - 1) as f64 * CELLS_PER_KNOT).round() as u32;
    (policy.axes.iter().zip(&state.features).map(step).collect(), state.possible.clone())
}
