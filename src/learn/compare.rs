//! Compares models by how well they predict cases that they were not fitted on.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::fit::climb;
use super::{Data, Estimate, FitOptions};
use crate::model::{Context, Definition, Objective};
use crate::program::Gaps;
use crate::term::{Diagnostic, Error, Result, Terms};

/// How to cross-validate.
#[derive(Clone, Debug)]
pub struct CompareOptions<'a> {
    /// The `fit` blocks, one for each model; all of them if there are none.
    pub blocks: &'a [String],
    /// The table's column that says whose each row is. Episodes go by their `participant`.
    pub by: Option<&'a str>,
    /// How many parts the participants are dealt into. Each is predicted from the rest.
    pub folds: usize,
    /// For dealing them.
    pub seed: u64,
}

/// Some models on the same held-out cases.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The best first.
    pub models: Vec<Compared>,
    /// How many participants there were, and how many cases.
    pub counts: [usize; 2],
    /// The table's empty cells.
    pub gaps: Gaps,
}

/// One model's held-out log-likelihood.
#[derive(Clone, Debug)]
pub struct Compared {
    /// The name of its `fit` block.
    pub name: String,
    /// Of all the cases.
    pub log_likelihood: f64,
    /// That, less the best model's.
    pub difference: f64,
    /// The 95% interval of the difference, paired by participant.
    pub interval: [f64; 2],
}

/// Cross-validates some models, calling `tick` after each fold of each.
pub fn compare(data: Data, options: &CompareOptions, tick: &dyn Fn()) -> Result<Comparison> {
    let program = data.program();
    let mut blocks = options.blocks.iter().map(|name| program.fit_block(Some(name))).collect::<Result<Vec<_>>>()?;
    if blocks.is_empty() {
        blocks = program.models().fit_blocks().collect();
        blocks.first().map_or_else(|| program.fit_block(None).map(drop), |_| Ok(()))?;
    }
    let worlds = data.worlds(program, &blocks)?;
    if let Some(block) = blocks.iter().find(|block| !worlds.can_divide(block)) {
        let problem = Diagnostic::new("invalid", "this block sees the whole table, so no rows can be held out of it");
        return Err(problem.at(&block.span).hint("loop over `row(R)`").into());
    }
    let mut groups = worlds.groups(options.by)?;
    if options.folds < 2 || groups.len() < options.folds {
        let title = format!(
            "{} participants cannot be dealt into {} folds; there must be at least 2",
            groups.len(),
            options.folds
        );
        return Err(Error::new("bad_request", title));
    }
    groups.shuffle(&mut ChaCha8Rng::seed_from_u64(options.seed));

    let mut scores: Vec<(&str, Vec<f64>)> = vec![];
    for block in &blocks {
        let mut by_group = vec![];
        for fold in 0..options.folds {
            let held_out = groups.len() * fold / options.folds..groups.len() * (fold + 1) / options.folds;
            let rest = [&groups[..held_out.start], &groups[held_out.end..]].concat();
            let fit = FitOptions { seed: options.seed, ..FitOptions::default() };
            let fitted = program.with_params(&climb(data, block, &worlds, rest, &fit, &mut |_| {})?.params())?;
            let worlds = data.worlds(&fitted, &blocks)?;
            let score =
                |cases: &Vec<usize>| worlds.within(cases, |world| world.ground(block, &fitted.params, log_likelihood));
            for group in &groups[held_out] {
                by_group.push(worlds.share_out(group, usize::MAX).iter().map(score).sum::<Result<f64>>()?);
            }
            tick();
        }
        scores.push((&block.name, by_group));
    }

    let total = |by_group: &[f64]| by_group.iter().sum::<f64>();
    scores.sort_by(|a, b| total(&b.1).total_cmp(&total(&a.1)));
    let compared = |(name, by_group): &(&str, Vec<f64>)| {
        let mean =
            Estimate::mean(by_group.iter().zip(&scores[0].1).map(|(own, best)| own - best)).expect("there are groups");
        let (difference, interval) =
            (mean.mean * groups.len() as f64, mean.interval.map(|end| end * groups.len() as f64));
        Compared { name: name.to_string(), log_likelihood: total(by_group), difference, interval }
    };
    let counts = [groups.len(), groups.iter().map(Vec::len).sum()];
    Ok(Comparison { models: scores.iter().map(compared).collect(), counts, gaps: worlds.gaps() })
}

fn log_likelihood(block: &Definition, context: &Context, terms: &mut Terms) -> Result<f64> {
    Objective::once(block, &[], context, terms, &mut [])
}
