//! `whichone eval`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;
use whichone::learn::{Estimate, Played, Score};
use whichone::term::Result;

use crate::compare::Compare;
use crate::log::Log;
use crate::plot::{Chart, Mark, Point, Series};
use crate::rounds::Rounds;
use crate::tidy::{self, Format, Row};
use crate::views::{STRONG, aligned, printable, styled};
use crate::{Outcome, files, views};

/// How many stretches of chance the calibration plot has.
const BINS: usize = 10;

/// Score policies against the domain's simulated partner, or compare models on held-out data
#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    rounds: Rounds,
    /// Which to score, all on the same rounds; may be repeated [default: every policy]
    #[arg(long, value_name = "NAME")]
    policy: Vec<String>,
    /// Put the policy on both sides of dealt games
    #[arg(long, conflicts_with_all = ["episodes", "items", "partner"])]
    self_play: bool,
    /// Add the rounds to this file, as episodes
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Draw success, reward and the calibration of the first belief as SVG files in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    compare: Compare,
}

#[derive(Serialize)]
struct Report {
    policy: String,
    #[serde(flatten)]
    all: Score,
    conditions: BTreeMap<String, Score>,
    #[serde(skip)]
    first_guesses: Vec<(f64, bool)>,
}

impl Eval {
    pub fn run(self) -> Outcome {
        if self.compare.is_wanted() {
            let Rounds { domain, episodes, seed, .. } = &self.rounds;
            let report = self.compare.report(domain, episodes.as_deref(), *seed, self.plots.as_deref(), self.format)?;
            return Ok(write!(anstream::stdout(), "{report}")?);
        }
        let loaded = self.rounds.load()?;
        let (simulation, mut log) = (self.rounds.simulation(&loaded), self.log.as_deref().map(Log::open).transpose()?);
        let named = if self.policy.is_empty() { loaded.domain.policies()? } else { self.policy.clone() };
        let policies = if named.is_empty() { vec![None] } else { named.iter().map(|name| Some(&**name)).collect() };
        let mut reports = vec![];
        for policy in policies {
            let name = policy.unwrap_or("default");
            let played = views::with_progress(name, simulation.rounds, |tick| match self.self_play {
                true => simulation.play_itself(policy, tick),
                false => simulation.play(policy, tick),
            })?;
            log.iter_mut().try_for_each(|log| played.iter().try_for_each(|round| log.add(&round.episode)))?;
            reports.extend(Report::of(name, &played));
        }
        if let Some(folder) = &self.plots {
            draw(folder, &reports)?;
        }
        let text = match self.format.json {
            true => serde_json::to_string_pretty(&reports).expect("its keys are all texts") + "\n",
            false => (self.format.write(&Vec::from_iter(reports.iter().flat_map(Report::tidy))))
                .unwrap_or_else(|| format!("{} rounds, with 95% intervals\n{}", simulation.rounds, tables(&reports))),
        };
        Ok(write!(anstream::stdout(), "{text}")?)
    }
}

impl Report {
    /// A row for each estimate, overall and in each condition.
    fn tidy(&self) -> Vec<Row> {
        let conditions = self.conditions.iter().map(|(name, score)| (Some(name), score));
        let (mut rows, mut waiting) = (vec![], VecDeque::new());
        for (condition, score) in [(None, &self.all)].into_iter().chain(conditions) {
            waiting.push_back((String::new(), json!(score)));
            while let Some((path, part)) = waiting.pop_front() {
                if part["interval"].is_array() {
                    rows.push(tidy::row(json!({
                        "policy": self.policy, "condition": condition, "measure": path.trim_start(), "mean": part["mean"],
                        "low": part["interval"][0], "high": part["interval"][1], "cases": part["cases"],
                    })));
                } else {
                    waiting.extend(tidy::row(part).into_iter().map(|(name, inner)| (format!("{path} {name}"), inner)));
                }
            }
        }
        rows
    }

    fn of(policy: &str, played: &[Played]) -> Option<Report> {
        let conditions = BTreeSet::from_iter(played.iter().filter_map(|round| round.episode.condition.as_ref()));
        let under = |condition: &String| {
            let own = played.iter().filter(|round| round.episode.condition.as_ref() == Some(condition));
            Some((condition.clone(), Score::of(own)?))
        };
        Some(Report {
            policy: policy.to_string(),
            all: Score::of(played.iter())?,
            conditions: conditions.into_iter().filter_map(under).collect(),
            first_guesses: played.iter().filter_map(|round| round.first_guess).collect(),
        })
    }
}

fn tables(reports: &[Report]) -> String {
    let (mut overall, mut conditions, mut questions, mut measures) = (vec![], vec![], vec![], vec![]);
    let main = |score: &Score| [score.success, score.turns, score.reward, score.asks];
    for Report { policy, all, conditions: by_condition, .. } in reports {
        overall.push(row(&[policy], &main(all)));
        conditions.extend(by_condition.iter().map(|(condition, score)| row(&[policy, condition], &main(score))));
        questions.extend(
            all.questions.iter().map(|(kind, score)| row(&[policy, kind], &[score.share, score.answered_well])),
        );
        measures.extend(all.measures.iter().map(|(name, mean)| row(&[policy, name], &[*mean])));
    }
    let tables: [(&[&str], _); 4] = [
        (&["policy", "success", "turns", "reward", "asks"], overall),
        (&["policy", "condition", "success", "turns", "reward", "asks"], conditions),
        (&["policy", "question", "share", "answered well"], questions),
        (&["policy", "measure", "mean"], measures),
    ];
    let table = |(heads, rows): (&[&str], Vec<Vec<String>>)| {
        let heads = heads.iter().map(|head| styled(STRONG, head)).collect();
        format!("\n{}", aligned(&[vec![heads], rows].concat()))
    };
    tables.into_iter().filter(|(_, rows)| !rows.is_empty()).map(table).collect()
}

/// An interval that is lopsided shows its longer side.
fn row(names: &[&String], estimates: &[Estimate]) -> Vec<String> {
    let shown = |Estimate { mean, interval: [low, high], .. }: &Estimate| {
        format!("{mean:.3} ±{:.3}", (mean - low).max(high - mean))
    };
    names.iter().map(|name| printable(name)).chain(estimates.iter().map(shown)).collect()
}

fn draw(folder: &Path, reports: &[Report]) -> Result<()> {
    let point = |x: f64, estimate: Estimate| Point { x, y: estimate.mean, interval: Some(estimate.interval) };
    let categories = Vec::from_iter(["all".to_string()].into_iter().chain(reports[0].conditions.keys().cloned()));
    let bars = |y_label: &str, read: fn(&Score) -> Estimate| {
        let series = reports.iter().map(|report| {
            let scores = (0..).zip([&report.all].into_iter().chain(report.conditions.values()));
            let points = scores.map(|(at, score)| point(f64::from(at), read(score))).collect();
            Series { name: report.policy.clone(), mark: Mark::Bar, points }
        });
        let title = &format!("Mean {y_label}, with 95% intervals");
        let chart = Chart { title, x_label: "condition", y_label, series: series.collect(), categories: &categories };
        files::write(&folder.join(format!("{y_label}.svg")), &chart.svg())
    };
    bars("success", |score| score.success)?;
    bars("reward", |score| score.reward)?;

    let bin = |at: usize| {
        let own =
            reports[0].first_guesses.iter().filter(move |(p, _)| ((p * BINS as f64) as usize).min(BINS - 1) == at);
        Some(point(Estimate::mean(own.clone().map(|(p, _)| *p))?.mean, Estimate::share(own.map(|(_, right)| *right))?))
    };
    let series = vec![
        Series { name: "perfect".into(), mark: Mark::Line, points: vec![(0.0, 0.0).into(), (1.0, 1.0).into()] },
        Series { name: "observed".into(), mark: Mark::Dot, points: (0..BINS).filter_map(bin).collect() },
    ];
    let (title, x_label, y_label) = ("Calibration after the first turn", "chance of the likeliest item", "share right");
    files::write(&folder.join("calibration.svg"), &Chart { title, x_label, y_label, series, categories: &[] }.svg())
}
