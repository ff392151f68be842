//! The scores as charts. One with nothing to show is not drawn.

use std::collections::BTreeSet;
use std::path::Path;

use whichone::Result;
use whichone::learn::{Estimate, Score};

use super::report::Report;
use crate::files;
use crate::plot::{Chart, Mark, Point, Series};

/// How many stretches of chance the calibration plot has.
const BINS: usize = 10;

pub fn draw(folder: &Path, reports: &[Report]) -> Result<()> {
    let charts = [
        ("success", bars(reports, "success", |score| score.success)),
        ("reward", bars(reports, "reward", |score| score.reward)),
        ("rating", bars(reports, "rating", |score| score.rating)),
        ("calibration", calibration(&reports[0].first_guesses)),
    ];
    let write = |(name, svg): (_, Option<String>)| Some(files::write(&folder.join(format!("{name}.svg")), &svg?));
    charts.into_iter().filter_map(write).collect()
}

fn point(x: f64, estimate: Estimate) -> Point {
    Point { x, y: estimate.mean, interval: Some(estimate.interval).filter(|ends| ends[0].is_finite()) }
}

fn bars(reports: &[Report], y_label: &str, read: fn(&Score) -> Option<Estimate>) -> Option<String> {
    let reports = Vec::from_iter(reports.iter().filter(|report| read(&report.all).is_some()));
    let conditions = BTreeSet::from_iter(reports.iter().flat_map(|report| report.conditions.keys()));
    let categories = &Vec::from_iter(["all".to_string()].into_iter().chain(conditions.iter().copied().cloned()));
    let is_mixed = reports.first()?.against != reports.last()?.against;
    let series = reports.iter().map(|Report { against, policy, all, conditions: own, .. }| {
        let scores = (0..).zip([Some(all)].into_iter().chain(conditions.iter().map(|name| own.get(*name))));
        let points = scores.filter_map(|(at, score)| Some(point(f64::from(at), read(score?)?))).collect();
        Series { name: if is_mixed { format!("{policy}, {against}") } else { policy.clone() }, mark: Mark::Bar, points }
    });
    let title = &format!("Mean {y_label}, with 95% intervals");
    Some(Chart { title, x_label: "condition", y_label, series: series.collect(), categories }.svg())
}

fn calibration(guesses: &[(f64, bool)]) -> Option<String> {
    let bin = |at: usize| {
        let own = guesses.iter().filter(move |(p, _)| ((p * BINS as f64) as usize).min(BINS - 1) == at);
        Some(point(Estimate::mean(own.clone().map(|(p, _)| *p))?.mean, Estimate::share(own.map(|(_, right)| *right))?))
    };
    let series = vec![
        Series { name: "perfect".into(), mark: Mark::Line, points: vec![(0.0, 0.0).into(), (1.0, 1.0).into()] },
        Series { name: "observed".into(), mark: Mark::Dot, points: (0..BINS).filter_map(bin).collect() },
    ];
    let (title, x_label, y_label) = ("Calibration after the first turn", "chance of the likeliest item", "share right");
    (!guesses.is_empty()).then(|| Chart { title, x_label, y_label, series, categories: &[] }.svg())
}
