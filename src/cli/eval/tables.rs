//! The figures as tables for a person to read.

use indexmap::{IndexMap, IndexSet};
use whichone::learn::{Estimate, Opponent};

use super::report::{Figure, Measure, Report};
use crate::views::{STRONG, aligned, printable, short, styled};

/// Cells, by the labels of their row and the head of their column. Both keep the order in which they were first put.
#[derive(Default)]
struct Grid {
    columns: IndexSet<String>,
    rows: IndexMap<Vec<String>, IndexMap<String, String>>,
}

/// A heading and some tables for each thing that the policies were scored against.
pub fn write(reports: &[Report], figures: &[Figure]) -> String {
    let section = |reports: &[Report]| {
        let figures = Vec::from_iter(figures.iter().filter(|figure| figure.against == reports[0].against));
        heading(reports, &figures) + &tables(reports, &figures)
    };
    Vec::from_iter(reports.chunk_by(|a, b| a.against == b.against).map(section)).join("\n")
}

fn heading(reports: &[Report], figures: &[&Figure]) -> String {
    let source = match &reports[0].against {
        Opponent::Recorded => "Recorded episodes".to_string(),
        Opponent::Itself => format!("{} rounds of self-play", reports[0].all.rounds),
        Opponent::Simulated(_) => format!("{} rounds", reports[0].all.rounds),
    };
    let has_published = figures.iter().any(|figure| figure.published.is_some());
    format!("{source}, with 95% intervals{}\n", if has_published { "; published figures in brackets" } else { "" })
}

fn tables(reports: &[Report], figures: &[&Figure]) -> String {
    let [mut main, mut main_each, mut asked, mut asked_each, mut own, mut own_each, mut turns] = <[Grid; 7]>::default();
    // A recording may hold any number of each kind of round.
    for report in reports.iter().filter(|report| report.against == Opponent::Recorded) {
        for (condition, score) in report.scores() {
            let grid = if condition.is_some() { &mut main_each } else { &mut main };
            let labels = Vec::from_iter([&report.policy].into_iter().chain(condition));
            grid.put(&labels, "rounds", score.rounds.to_string());
            if report.all.people > 0 {
                grid.put(&labels, "people", score.people.to_string());
            }
        }
    }
    for figure in figures {
        let (overall, each, name, column) = match &figure.measure {
            Measure::Main(column) => (&mut main, &mut main_each, None, *column),
            Measure::Question(kind, column) => (&mut asked, &mut asked_each, Some(kind), *column),
            Measure::Round(name) => (&mut own, &mut own_each, Some(name), "mean"),
            Measure::Turn(_) => continue,
        };
        let labels = Vec::from_iter([&figure.policy].into_iter().chain(&figure.condition).chain(name));
        let grid = if figure.condition.is_some() { each } else { overall };
        grid.put(&labels, column, beside_published(figure.ours.map(with_margin), figure));
    }
    let (overall, each): (Vec<&Figure>, _) = figures.iter().partition(|figure| figure.condition.is_none());
    for figure in each.into_iter().chain(overall) {
        let Measure::Turn(name) = &figure.measure else { continue };
        let (labels, total) = ([name, &figure.policy], beside_published(figure.total().map(short), figure));
        turns.put(&labels, figure.condition.as_deref().unwrap_or("total"), total);
        if let Some(ours) = figure.ours.filter(|_| figure.condition.is_none()) {
            turns.put(&labels, "of turns", ours.cases.to_string());
            turns.put(&labels, "per turn", with_margin(ours));
        }
    }
    turns.rows.sort_by(|a, _, b, _| a[0].cmp(&b[0]));
    let tables: [(Grid, &[&str]); 7] = [
        (main, &["policy"]),
        (main_each, &["policy", "condition"]),
        (asked, &["policy", "question"]),
        (asked_each, &["policy", "condition", "question"]),
        (own, &["policy", "measure"]),
        (own_each, &["policy", "condition", "measure"]),
        (turns, &["measure", "policy"]),
    ];
    tables.iter().filter(|(grid, _)| !grid.rows.is_empty()).map(|(grid, heads)| grid.write(heads)).collect()
}

/// An interval that is lopsided shows its longer side.
fn with_margin(Estimate { mean, interval: [low, high], .. }: Estimate) -> String {
    format!("{mean:.3} ±{:.3}", (mean - low).max(high - mean))
}

fn beside_published(ours: Option<String>, figure: &Figure) -> String {
    Vec::from_iter(ours.into_iter().chain(figure.published.map(|value| format!("({})", short(value))))).join(" ")
}

impl Grid {
    fn put(&mut self, labels: &[&String], column: &str, cell: String) {
        self.columns.insert(column.to_string());
        let labels = labels.iter().map(|label| printable(label)).collect();
        self.rows.entry(labels).or_default().insert(column.to_string(), cell);
    }

    fn write(&self, heads: &[&str]) -> String {
        let heads = heads.iter().copied().chain(self.columns.iter().map(String::as_str));
        let mut table = vec![Vec::from_iter(heads.map(|head| styled(STRONG, head)))];
        for (labels, cells) in &self.rows {
            let cells = self.columns.iter().map(|column| cells.get(column).cloned().unwrap_or_default());
            table.push(labels.iter().cloned().chain(cells).collect());
        }
        format!("\n{}", aligned(&table))
    }
}
