//! Playing the training rounds once, and pooling what happened on a grid of the policy's features.

use indexmap::IndexMap;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::simulation::{Round, Setup, Simulation, reward};
use crate::dialogue::{Axis, Decision, Learned};
use crate::term::Result;

/// How many cells there are from one knot to the next.
const CELLS_PER_KNOT: f64 = 2.0;

/// All that was seen.
pub struct Experience {
    /// The enumerated states.
    pub cells: Vec<Cell>,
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

/// A state, with each possible action tried in it.
struct Visit {
    decision: Decision,
    earned: f64,
    /// For each action: all that was earned by the next choice or the end, and that choice.
    tries: Vec<(f64, Option<Decision>)>,
}

impl Experience {
    /// In each state every action is tried. With the chance `persistence`, play goes on from a random one.
    pub fn gather(
        simulation: &Simulation,
        policy: &Learned,
        persistence: f64,
        tick: &(dyn Fn() + Sync),
    ) -> Result<Experience> {
        let walks = simulation.each(tick, |setup| walk(simulation, &setup, policy, persistence))?;
        let (mut cells, mut openings, mut returns) = (IndexMap::new(), vec![], [f64::INFINITY, f64::NEG_INFINITY]);
        for (belief, visits) in walks {
            for (step, visit) in visits.iter().enumerate() {
                let from = enter(&mut cells, &visit.decision, policy);
                for (action, (earned, next)) in visit.decision.possible.iter().zip(&visit.tries) {
                    let next = next.as_ref().map(|next| enter(&mut cells, next, policy));
                    let pooled = &mut cells[from].results[*action];
                    (pooled.tries, pooled.reward) = (pooled.tries + 1, pooled.reward + earned - visit.earned);
                    match next {
                        Some(next) => *pooled.next.entry(next).or_default() += 1,
                        None => {
                            for gained in visits[..=step].iter().map(|earlier| earned - earlier.earned) {
                                returns = [returns[0].min(gained), returns[1].max(gained)];
                            }
                        }
                    }
                }
            }
            openings.extend(visits.into_iter().next().map(|Visit { decision, earned, .. }| Opening {
                decision,
                belief,
                earned,
            }));
        }
        Ok(Experience { cells: cells.into_values().collect(), openings, returns })
    }
}

fn walk(simulation: &Simulation, setup: &Setup, policy: &Learned, persistence: f64) -> Result<(Vec<f64>, Vec<Visit>)> {
    let mut round = simulation.open(setup, Some(&policy.name), policy.partner.as_deref())?;
    let (belief, mut visits) = (round.opening.iter().map(|chance| chance.p).collect(), vec![]);
    let mut random = ChaCha8Rng::seed_from_u64(setup.seed);
    let mut choice = next_choice(&mut round)?;
    while let Some(decision) = choice.take() {
        let (earned, mut tries, mut going_on) = (reward(&mut round.session)?, vec![], vec![]);
        for action in &decision.possible {
            let mut tried = round.clone();
            tried.exchange(Some(*action))?;
            let next = next_choice(&mut tried)?;
            tries.push((reward(&mut tried.session)?, next.clone()));
            going_on.extend(next.map(|next| (tried, Some(next))));
        }
        visits.push(Visit { decision, earned, tries });
        if !going_on.is_empty() && random.random::<f64>() < persistence {
            (round, choice) = going_on.swap_remove(random.random_range(0..going_on.len()));
        }
    }
    Ok((belief, visits))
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

/// Adds a state to its cell, and returns the cell's index.
fn enter(cells: &mut IndexMap<(Vec<u32>, Vec<usize>), Cell>, state: &Decision, policy: &Learned) -> usize {
    let step = |(axis, feature): (&Axis, &f64)| (feature * (axis.knots - 1) as f64 * CELLS_PER_KNOT).round() as u32;
    let entry = cells.entry((policy.axes.iter().zip(&state.features).map(step).collect(), state.possible.clone()));
    let (index, results) = (entry.index(), || vec![Pooled::default(); policy.actions.len()]);
    let cell = entry.or_insert_with(|| Cell { decision: state.clone(), results: results(), visits: 0 });
    cell.visits += 1;
    for (mean, feature) in cell.decision.features.iter_mut().zip(&state.features) {
        *mean += (feature - *mean) / cell.visits as f64;
    }
    index
}
