//! The options that say which rounds `train` and `eval` play.

use std::path::{Path, PathBuf};

use whichone::learn::Simulation;
use whichone::{Domain, Episode, Table};
use whichone::{Error, Result};

use crate::files;

/// How many rounds are played when no episodes set the number.
const USUAL_ROUNDS: usize = 5000;

#[derive(clap::Args)]
pub struct Rounds {
    /// A built-in domain or a folder; or, to compare models, a model file
    pub domain: String,
    /// Take each round's items, target, condition and script from these conversations [default: deal games]
    #[arg(long, value_name = "FILE")]
    pub episodes: Option<PathBuf>,
    /// Play every round on this table; without --episodes, targets are drawn from it
    #[arg(long, value_name = "TABLE")]
    items: Option<PathBuf>,
    /// How many to play [default: one for each episode, or 5000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub rounds: Option<u32>,
    /// Which simulated partner, if the domain has several
    #[arg(long, value_name = "NAME")]
    partner: Option<String>,
    /// Facts to add to every round
    #[arg(long)]
    pub facts: Vec<String>,
    /// The same seed gives the same result, with any number of threads
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

/// What the options name.
pub struct Loaded {
    pub domain: Domain,
    episodes: Vec<Episode>,
    pub table: Option<Table>,
}

impl Rounds {
    pub fn load(&self) -> Result<Loaded> {
        let domain = files::load_domain(&self.domain)?;
        let episodes = self.episodes.as_deref().map(read_some).transpose()?.unwrap_or_default();
        let table = self.items.as_deref().map(|path| domain.with_rows(&files::read_table(path)?)).transpose()?;
        Ok(Loaded { domain, episodes, table })
    }

    pub fn simulation<'a>(&'a self, Loaded { domain, episodes, table }: &'a Loaded) -> Simulation<'a> {
        let usual = if episodes.is_empty() { USUAL_ROUNDS } else { episodes.len() };
        let (rounds, partner) = (self.rounds.map_or(usual, |rounds| rounds as usize), self.partner.as_deref());
        Simulation { domain, episodes, table: table.as_ref(), rounds, partner, facts: &self.facts, seed: self.seed }
    }
}

/// The episodes of a file, which must have at least one.
pub fn read_some(path: &Path) -> Result<Vec<Episode>> {
    let episodes = Some(files::read_episodes(path)?).filter(|episodes| !episodes.is_empty());
    episodes.ok_or_else(|| Error::new("bad_episode", format!("{} holds no episodes", path.display())))
}
