//! Playing the training rounds once, and pooling what happened on a grid of the policy's features.

use indexmap::IndexMap;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::TrainOptions;
use super::simulation::{Round, Setup, Simulation, each, reward};
use crate::dialogue::{Axis, Decision, Learned, QFunction};
use crate::term::Result;

/// How many cells there are from one knot to the next.
const CELLS_PER_KNOT: f64 = 2.0;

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

impl Default for Experience {
    fn default() -> Experience {
        Experience { cells: IndexMap::new(), openings: vec![], returns: [f64::INFINITY, f64::NEG_INFINITY] }
    }
}

/// Chooses what to try, and which way to go on.
pub struct Explorer<'a> {
    pub policy: &'a Learned,
    pub options: &'a TrainOptions,
    /// The best policy so far, if there is one yet.
    pub guide: Option<&'a QFunction>,
}

impl Experience {
    /// Plays some rounds. Each knows only what was seen before this call, so threads cannot change the result.
    pub fn gather(
        &mut self,
        simulation: &Simulation,
        rounds: &[Setup],
        explorer: &Explorer,
        tick: &(dyn Fn() + Sync),
    ) -> Result<()> {
        let policy = explorer.policy;
        let walks = each(rounds, tick, |setup| {
            let round = simulation.open(setup, Some(&policy.name), policy.partner.as_deref())?;
            let belief = Vec::from_iter(round.opening.iter().map(|chance| chance.p));
            Ok((belief, self.walk(round, explorer, ChaCha8Rng::seed_from_u64(setup.seed))?))
        })?;
        for (belief, visits) in walks {
            self.pool(&visits, policy);
            let first = visits.into_iter().next();
            self.openings.extend(first.map(|Visit { decision, earned, .. }| Opening { decision, belief, earned }));
        }
        Ok(())
    }

    /// Tries the actions of each state, and mostly goes on by the guide's. Features never tell the whole state, so a
    /// cell is worth what the rounds that reach it make it worth: they must be those that the policy will meet.
    fn walk(&self, mut round: Round, explorer: &Explorer, mut random: ChaCha8Rng) -> Result<Vec<Visit>> {
        let Explorer { policy, options, guide } = *explorer;
        let (mut choice, mut visits) = (next_choice(&mut round)?, vec![]);
        while let Some(decision) = choice.take() {
            let guide = guide.filter(|_| random.random::<f64>() >= options.exploration);
            let onward = match guide {
                Some(guide) => guide.best(&decision.features, &decision.possible).0,
                None => decision.possible[random.random_range(0..decision.possible.len())],
            };
            // Most rounds pass through a few common states. Ending there is cheap to try, and going on is not.
            let (cell, luck) = (self.cells.get(&key(&decision, policy)), random.random::<f64>());
            let is_worth_trying = |action: &usize| {
                let is_wanted =
                    |pooled: &Pooled| pooled.next.is_empty() || luck * (pooled.tries as f64) < options.enough;
                guide.is_some() && *action == onward || cell.is_none_or(|cell| is_wanted(&cell.results[*action]))
            };
            let (earned, mut tries, here) = (reward(&mut round.session)?, vec![], round.clone());
            for action in decision.possible.iter().copied().filter(is_worth_trying) {
                let mut tried = here.clone();
                tried.exchange(Some(action))?;
                let next = next_choice(&mut tried)?;
                tries.push((action, reward(&mut tried.session)?, next.clone()));
                if action == onward {
                    (round, choice) = (tried, next);
                }
            }
            visits.push(Visit { decision, earned, tries });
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
