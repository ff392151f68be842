//! Fits the params of a `fit` block: a few to convergence, and many by passes over batches.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::data::{Data, Worlds};
use super::passes::{self, Round};
use super::summit::{Landscape, Spot};
use super::task::Task;
use super::{Posterior, Summary};
use crate::model::{Definition, Params, StoredParams};
use crate::program::Gaps;
use crate::term::{Error, Result};

/// Up to this many numbers are few, for a table and for episodes. Their intervals take two gradients each.
const FEW: [usize; 2] = [500, 20];

/// How to fit.
#[derive(Clone, Debug)]
pub struct FitOptions {
    /// The name of the `fit` block, if there are several.
    pub block: Option<String>,
    /// The most passes over batches, 20 if not given. Giving it makes even a few params be fitted that way.
    pub rounds: Option<usize>,
    /// The cases in one step of a pass.
    pub batch: usize,
    /// The learning rate at the start of the passes. It falls to zero over them.
    pub rate: f64,
    /// The share of the cases that is kept aside to say when to stop the passes.
    pub held_out: f64,
    /// A key that fewer episodes, or batches of rows, than this read gets no value of its own.
    pub min_count: usize,
    /// Whether to start from the program's present params, and keep their keys.
    pub resume: bool,
    /// Whether to work out the whole posterior too, which is possible for one or two params.
    pub posterior: bool,
    /// For the order of the cases and for random starting values.
    pub seed: u64,
}

impl Default for FitOptions {
    fn default() -> FitOptions {
        let (batch, rate, held_out) = (128, 0.03, 0.1);
        FitOptions {
            block: None,
            rounds: None,
            batch,
            rate,
            held_out,
            min_count: 1,
            resume: false,
            posterior: false,
            seed: 0,
        }
    }
}

/// How far the passes have got.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// They have taken this many steps of at most so many.
    Stepped(usize, usize),
    /// They have finished a round.
    Finished(Round),
}

/// The result of a fit.
#[derive(Clone, Debug)]
pub struct Fitted {
    /// The params that were learned.
    pub params: StoredParams,
    /// How they were found.
    pub method: Method,
    /// How many cases were learned from, and how many held out.
    pub cases: [usize; 2],
    /// The table's empty cells.
    pub gaps: Gaps,
}

/// How params were found, with what that tells of them.
#[derive(Clone, Debug)]
pub enum Method {
    /// On all the data at once.
    Whole(Summary, Option<Posterior>),
    /// By passes over batches, of which this was the best round.
    Passes(Round),
}

/// Learns the params of a `fit` block. The result is the same for a seed, whatever the number of threads.
pub fn fit(data: Data, options: &FitOptions, progress: &mut dyn FnMut(Progress)) -> Result<Fitted> {
    let block = data.program().fit_block(options.block.as_deref())?;
    let worlds = data.worlds(data.program(), &[block])?;
    let climbed = climb(data, block, &worlds, worlds.groups(None)?, options, progress)?;
    let (cases, method) = match &climbed {
        Climbed::Passes(task, round, _) => (task.cases(), Method::Passes(*round)),
        Climbed::Whole(landscape, top) => {
            let posterior = options.posterior.then(|| landscape.posterior(top)).transpose()?;
            (landscape.task.cases(), Method::Whole(landscape.summarise(top), posterior))
        }
    };
    Ok(Fitted { params: climbed.params(), method, cases, gaps: worlds.gaps() })
}

pub(super) enum Climbed<'a> {
    Whole(Landscape<'a>, Spot),
    Passes(Task<'a>, Round, Params),
}

impl Climbed<'_> {
    pub fn params(&self) -> StoredParams {
        match self {
            Climbed::Whole(landscape, top) => landscape.task.stored(&landscape.coordinates.params(&top.free.to_vec())),
            Climbed::Passes(task, _, params) => task.stored(params),
        }
    }
}

/// Fits a block to these groups of cases.
pub(super) fn climb<'a>(
    data: Data<'a>,
    block: &'a Definition,
    worlds: &Worlds,
    mut groups: Vec<Vec<usize>>,
    options: &FitOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Climbed<'a>> {
    let FitOptions { rounds, batch, rate, held_out, .. } = *options;
    if rounds == Some(0) || batch == 0 || !(0.0..1.0).contains(&held_out) || !(1e-12..1e6).contains(&rate) {
        let title = "the rounds, batch and rate must be above 0, and the share held out from 0 to below 1";
        return Err(Error::new("bad_request", title));
    } else if groups.is_empty() {
        return Err(Error::new("bad_request", "there are no rows or episodes to learn from"));
    }
    let whole = [worlds.share_out(&groups.concat(), usize::MAX), vec![]];
    let random = &mut ChaCha8Rng::seed_from_u64(options.seed);
    groups.shuffle(random);
    let (aside, rest) = groups.split_at((groups.len() as f64 * held_out) as usize);
    let batches = [rest, aside].map(|groups| worlds.share_out(&groups.concat(), batch));
    let task = Task::new(data, block, if worlds.can_divide(block) { batches } else { whole.clone() }, options)?;
    if options.posterior || rounds.is_none() && task.numbers() <= FEW[usize::from(matches!(data, Data::Episodes(..)))] {
        let mut landscape =
            Landscape::new(Task::new(data, block, whole, &FitOptions { min_count: 1, ..options.clone() })?.plan()?);
        let top = landscape.summit()?;
        return Ok(Climbed::Whole(landscape, top));
    }
    let mut task = task.plan()?;
    let (round, params) = passes::climb(&mut task, options, random, progress)?;
    Ok(Climbed::Passes(task, round, params))
}
