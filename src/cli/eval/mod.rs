//! `whichone eval`.

mod plots;
mod report;
mod tables;

use std::io::Write;
use std::path::{Path, PathBuf};

use whichone::learn::{Opponent, Published, Recording};
use whichone::{Diagnostic, Result};

use self::report::Report;
use crate::compare::Compare;
use crate::log::Log;
use crate::rounds::{self, Loaded, Rounds};
use crate::tidy::Format;
use crate::{Outcome, views};

/// Score policies in simulation or on recorded conversations, or compare models on held-out data
#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    rounds: Rounds,
    /// Which to score, all on the same rounds; may be repeated [default: every policy, or those recorded]
    #[arg(long, value_name = "NAME")]
    policy: Vec<String>,
    /// Score these episodes as they happened; with --policy, take the rules' measures under that policy
    #[arg(long, value_name = "FILE", conflicts_with_all = ["episodes", "partner", "log", "data", "block"])]
    recorded: Option<PathBuf>,
    /// Put the policy on both sides of dealt games; with --recorded, do both
    #[arg(long, conflicts_with_all = ["episodes", "items", "partner"])]
    self_play: bool,
    /// Add the rounds to this file, as episodes
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Draw success, reward, rating and the calibration of the first belief as SVG files in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    compare: Compare,
}

impl Eval {
    pub fn run(self) -> Outcome {
        if self.compare.is_wanted() {
            let Rounds { domain, episodes, seed, .. } = &self.rounds;
            let report = self.compare.report(domain, episodes.as_deref(), *seed, self.plots.as_deref(), self.format)?;
            return Ok(write!(anstream::stdout(), "{report}")?);
        }
        let loaded = self.rounds.load()?;
        let published = Published::all(&loaded.domain)?;
        let mut reports = self.recorded.as_ref().map_or(Ok(vec![]), |path| self.replay(path, &loaded))?;
        if self.self_play || self.recorded.is_none() {
            reports.extend(self.play(&loaded)?);
        }
        if let Some(folder) = &self.plots {
            plots::draw(folder, &reports)?;
        }
        let figures = report::figures(&reports, published, &loaded.domain.policies()?);
        let rows = Vec::from_iter(figures.iter().map(report::Figure::tidy));
        let text = self.format.write(&rows).unwrap_or_else(|| tables::write(&reports, &figures));
        Ok(write!(anstream::stdout(), "{text}")?)
    }

    fn replay(&self, path: &Path, Loaded { domain, table, .. }: &Loaded) -> Result<Vec<Report>> {
        if self.rounds.rounds.is_some() && !self.self_play {
            let problem = Diagnostic::new("bad_request", "--rounds counts simulated rounds, and there are none");
            return Err(problem.hint("--recorded scores every episode in its file").into());
        }
        let episodes = &rounds::read_some(path)?;
        let recording = Recording { domain, episodes, table: table.as_ref(), facts: &self.rounds.facts };
        let mut played = vec![];
        for policy in each_or_none(&self.policy) {
            let name = policy.unwrap_or("replaying");
            let replayed = views::with_progress(name, episodes.len(), |tick| recording.replay(policy, tick));
            played.extend(replayed.map_err(|error| error.within(path.display()))?);
        }
        Ok(Report::by_policy(&Opponent::Recorded, &played))
    }

    fn play(&self, loaded: &Loaded) -> Result<Vec<Report>> {
        let (simulation, log) = (self.rounds.simulation(loaded), self.log.as_deref().map(Log::open).transpose()?);
        let named = if self.policy.is_empty() { loaded.domain.policies()? } else { self.policy.clone() };
        let partner = simulation.partner.unwrap_or("default").replace('_', "-");
        let against = if self.self_play { Opponent::Itself } else { Opponent::Simulated(partner) };
        let mut reports = vec![];
        for policy in each_or_none(&named) {
            let name = policy.unwrap_or("default");
            let played = views::with_progress(name, simulation.rounds, |tick| match self.self_play {
                true => simulation.play_itself(policy, tick),
                false => simulation.play(policy, tick),
            })?;
            log.iter().try_for_each(|log| played.iter().try_for_each(|round| log.add(&round.episode)))?;
            reports.extend(Report::by_policy(&against, &played));
        }
        Ok(reports)
    }
}

/// Each name once; or with no names, the one choice of naming none.
fn each_or_none(names: &[String]) -> Vec<Option<&str>> {
    let distinct = indexmap::IndexSet::<_>::from_iter(names.iter().map(|name| Some(&**name)));
    if names.is_empty() { vec![None] } else { distinct.into_iter().collect() }
}
