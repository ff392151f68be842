//! `whichone eval` on models: which predicts held-out cases best.

use std::path::{Path, PathBuf};

use serde_json::json;
use whichone::Result;
use whichone::learn::{CompareOptions, Compared, Comparison, compare};

use crate::cases::Cases;
use crate::plot::{Chart, Mark, Point, Series};
use crate::tidy::{Format, row};
use crate::{files, views};

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing models")]
pub struct Compare {
    /// Compare the `fit` blocks of a model file, or of a domain, on this table
    #[arg(long, value_name = "TABLE", conflicts_with_all = ["episodes", "items", "policy", "partner", "self_play", "log"])]
    data: Option<PathBuf>,
    /// Compare only these blocks, on the table or on --episodes; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with_all = ["items", "policy", "partner", "self_play", "log"])]
    block: Vec<String>,
    /// The column that says whose each row is; one person's rows are held out together
    #[arg(long, value_name = "COLUMN", requires = "data")]
    by: Option<String>,
    /// How many parts the people are dealt into; each is predicted from the rest
    #[arg(long, value_name = "N", default_value_t = 5)]
    folds: usize,
}

impl Compare {
    pub fn is_wanted(&self) -> bool {
        self.data.is_some() || !self.block.is_empty()
    }

    pub fn report(
        &self,
        name: &str,
        episodes: Option<&Path>,
        seed: u64,
        plots: Option<&Path>,
        format: Format,
    ) -> Result<String> {
        let cases = Cases::load(&[name.to_string()], self.data.as_deref(), episodes)?;
        let options = CompareOptions { blocks: &self.block, by: self.by.as_deref(), folds: self.folds, seed };
        let blocks = if self.block.is_empty() { cases.data().program().fit_blocks().count() } else { self.block.len() };
        let Comparison { models, counts: [people, count], gaps } =
            views::with_progress("fitting", blocks.saturating_mul(self.folds), |tick| {
                compare(cases.data(), &options, tick)
            })?;
        views::report_gaps(&gaps);
        if let Some(folder) = plots {
            files::write(&folder.join("comparison.svg"), &chart(&models))?;
        }
        let tidy = |Compared { name, log_likelihood, difference, interval: [low, high] }: &Compared| {
            row(
                json!({"model": name, "log_likelihood": log_likelihood, "difference": difference, "low": low, "high": high}),
            )
        };
        let line =
            |(rank, Compared { name, log_likelihood, difference, interval: [low, high] }): (usize, &Compared)| {
                let against =
                    if rank == 0 { String::new() } else { format!("{difference:.1} ({low:.1} to {high:.1})") };
                vec![name.clone(), format!("{log_likelihood:.1}"), against]
            };
        let header = ["model", "log-likelihood", "against the best (95% interval)"].map(String::from).to_vec();
        let table = views::aligned(&Vec::from_iter([header].into_iter().chain(models.iter().enumerate().map(line))));
        let plain = format!("{count} cases in {people} groups, held out in {} folds\n{table}", self.folds);
        Ok(format.write(&Vec::from_iter(models.iter().map(tidy))).unwrap_or(plain))
    }
}

fn chart(models: &[Compared]) -> String {
    let point =
        |(at, model): (usize, &Compared)| Point { x: at as f64, y: model.difference, interval: Some(model.interval) };
    Chart {
        title: "Held-out log-likelihood, with 95% intervals",
        x_label: "model",
        y_label: "against the best",
        series: vec![Series {
            name: String::new(),
            mark: Mark::Dot,
            points: models.iter().enumerate().map(point).collect(),
        }],
        categories: &Vec::from_iter(models.iter().map(|model| model.name.clone())),
    }
    .svg()
}
