//! The answer to a model query at each setting of the params: as text, as tidy rows, and as a chart.

use std::collections::HashMap;
use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value as Json, json};
use whichone::program::{QueryShape, World, to_json};
use whichone::term::{Diagnostic, Result, Value};

use crate::plot::{Chart, Mark, Point, Series};
use crate::tidy::Row;
use crate::views::short;

/// A chart can show this many series, and this many named places along its axis.
const MOST_SERIES: usize = 16;
const MOST_PLACES: usize = 24;

pub struct Results {
    pub name: String,
    /// The swept params, the arguments, and for a distribution `value`; then the name of the result.
    columns: Vec<String>,
    swept: usize,
    has_probabilities: bool,
    /// A cell for each column, each with its text as in a file.
    rows: Vec<Vec<(Json, String)>>,
}

impl Results {
    pub fn new(query: &QueryShape, swept: &[&str]) -> Results {
        let last = if query.has_probabilities { &["value", "p"][..] } else { &["value"] };
        let mut columns: Vec<String> = vec![];
        for name in swept.iter().chain(&query.arguments).chain(last) {
            let mut names = (0..).map(|primes| format!("{name}{}", "_".repeat(primes)));
            columns.extend(names.find(|name| !columns.contains(name)));
        }
        Results {
            name: query.name.into(),
            columns,
            swept: swept.len(),
            has_probabilities: query.has_probabilities,
            rows: vec![],
        }
    }

    /// Adds the query's rows in the world of one setting.
    pub fn add(&mut self, query: &QueryShape, setting: &[f64], world: &mut World) -> Result<()> {
        let (rows, terms) = (world.get(query.relation)?, world.terms());
        let cell = |value: Value| {
            (to_json(value, terms), value.as_number().map_or_else(|| terms.show(value).to_string(), short))
        };
        let setting = || setting.iter().filter_map(|number| Value::number(*number));
        self.rows
            .extend(rows.sorted(terms).into_iter().map(|row| setting().chain(row.iter().copied()).map(cell).collect()));
        Ok(())
    }

    /// A line for each number, and for each distribution a heading and a line for each of its values.
    pub fn text(&self) -> String {
        let (keys, mut text) = (self.columns.len() - 1 - usize::from(self.has_probabilities), String::new());
        for rows in self.rows.chunk_by(|a, b| a[..keys] == b[..keys]) {
            let arguments = Vec::from_iter(rows[0][self.swept..keys].iter().map(|cell| &*cell.1)).join(",");
            let setting =
                self.columns.iter().zip(&rows[0][..self.swept]).map(|(name, cell)| format!("{name}={}: ", cell.1));
            let heading = String::from_iter(setting) + &self.name;
            let heading = if keys == self.swept { heading } else { format!("{heading}({arguments})") };
            if self.has_probabilities {
                let width = rows.iter().map(|row| row[keys].1.chars().count()).max().unwrap_or(0);
                _ = writeln!(text, "{heading}");
                rows.iter().for_each(|row| _ = writeln!(text, "  {:width$}  {}", row[keys].1, row[keys + 1].1));
            } else {
                rows.iter().for_each(|row| _ = writeln!(text, "{heading} = {}", row[keys].1));
            }
        }
        text
    }

    pub fn tidy(&self, with_name: bool) -> impl Iterator<Item = Row> {
        self.rows.iter().map(move |row| {
            let cells = self.columns.iter().cloned().zip(row.iter().map(|cell| cell.0.clone()));
            with_name.then(|| ("query".to_string(), json!(self.name))).into_iter().chain(cells).collect()
        })
    }

    /// Each row's other cells as labels, with its result.
    fn numbers(&self) -> Result<Vec<(Vec<String>, f64)>> {
        let numbered = |row: &Vec<(Json, String)>| {
            let ((result, _), keys) = row.split_last()?;
            let label = |(json, text): &(Json, String)| json.as_str().unwrap_or(text).to_string();
            Some((keys.iter().map(label).collect(), result.as_f64()?))
        };
        let numbers = self.rows.iter().map(numbered).collect::<Option<Vec<_>>>().filter(|_| self.columns.len() > 1);
        numbers.ok_or_else(|| {
            unfit(&self.name, "it needs a distribution, or a number for each value of an argument or of --set")
        })
    }

    /// Lines along a swept param; otherwise bars along the last column, or lines if it holds many numbers.
    pub fn chart(&self) -> Result<String> {
        let (numbers, last) = (self.numbers()?, self.columns.len() - 1);
        let across = if self.swept > 0 { 0 } else { last - 1 };
        let mut places = IndexMap::<&String, Option<f64>>::from_iter(
            numbers.iter().zip(&self.rows).map(|((labels, _), row)| (&labels[across], row[across].0.as_f64())),
        );
        let is_numeric = places.values().all(Option::is_some);
        places.sort_by(|_, a, _, b| a.partial_cmp(b).filter(|_| is_numeric).unwrap_or(std::cmp::Ordering::Equal));
        let mark =
            if is_numeric && (self.swept > 0 || places.len() > MOST_PLACES / 2) { Mark::Line } else { Mark::Bar };
        let mut heights = IndexMap::<String, HashMap<usize, f64>>::new();
        for (labels, number) in &numbers {
            let others = (0..last).filter(|column| *column != across).map(|column| self.label(column, &labels[column]));
            let place = places.get_index_of(&labels[across]).unwrap_or(0);
            heights.entry(Vec::from_iter(others).join(", ")).or_default().insert(place, *number);
        }
        if heights.len() > MOST_SERIES || mark == Mark::Bar && places.len() > MOST_PLACES {
            let hint =
                format!("a chart holds {MOST_SERIES} series of {MOST_PLACES} bars; narrow it with top(K, …) or `if`");
            return Err(unfit(&self.name, &hint));
        }
        let series = heights.into_iter().map(|(name, heights)| {
            // A distribution has no row for an impossible value.
            let height = |place: usize| heights.get(&place).copied().or(self.has_probabilities.then_some(0.0));
            let x = |place: usize| places[place].filter(|_| mark == Mark::Line).unwrap_or(place as f64);
            Series {
                name,
                mark,
                points: (0..places.len()).filter_map(|place| Some(Point::from((x(place), height(place)?)))).collect(),
            }
        });
        let categories = Vec::from_iter(places.keys().filter(|_| mark == Mark::Bar).map(|label| label.to_string()));
        let y_label = if self.has_probabilities { "probability" } else { &self.name };
        Ok(Chart {
            title: &self.name,
            x_label: &self.columns[across],
            y_label,
            series: series.collect(),
            categories: &categories,
        }
        .svg())
    }

    /// A bare number in a legend needs its name.
    fn label(&self, column: usize, label: &str) -> String {
        if label.parse::<f64>().is_ok() { format!("{} = {label}", self.columns[column]) } else { label.to_string() }
    }

    /// These results against another query's for the same arguments, a colour for each first argument if there are few.
    pub fn against(&self, observed: &Results) -> Result<String> {
        let (own, theirs) =
            (IndexMap::<_, _>::from_iter(self.numbers()?), IndexMap::<_, _>::from_iter(observed.numbers()?));
        let keys = IndexSet::<&Vec<String>>::from_iter(own.keys().chain(theirs.keys()));
        let read = |results: &Results, numbers: &IndexMap<_, f64>, key| {
            numbers.get(key).copied().or(results.has_probabilities.then_some(0.0))
        };
        let pairs = Vec::from_iter(
            keys.into_iter().filter_map(|key| Some((key, read(self, &own, key)?, read(observed, &theirs, key)?))),
        );
        if self.columns.len() != observed.columns.len() || pairs.is_empty() {
            return Err(unfit(&self.name, &format!("it has no arguments in common with `{}`", observed.name)));
        }
        let is_grouped =
            self.columns.len() > 2 && IndexSet::<_>::from_iter(pairs.iter().map(|pair| &pair.0[0])).len() <= 8;
        let mut groups = IndexMap::<String, Vec<Point>>::new();
        for (key, x, y) in &pairs {
            groups
                .entry(if is_grouped { self.label(0, &key[0]) } else { String::new() })
                .or_default()
                .push((*x, *y).into());
        }
        let all = || pairs.iter().flat_map(|(_, x, y)| [*x, *y]);
        let ends = [all().fold(f64::MAX, f64::min), all().fold(f64::MIN, f64::max)];
        let agreement =
            Series { name: String::new(), mark: Mark::Guide, points: ends.map(|end| (end, end).into()).into() };
        let series =
            groups.into_iter().map(|(name, points)| Series { name, mark: Mark::Dot, points }).chain([agreement]);
        let title = format!("{} against {}", observed.name, self.name);
        Ok(Chart {
            title: &title,
            x_label: &self.name,
            y_label: &observed.name,
            series: series.collect(),
            categories: &[],
        }
        .svg())
    }
}

fn unfit(name: &str, hint: &str) -> whichone::Error {
    Diagnostic::new("bad_request", format!("`{name}` cannot be plotted")).hint(hint).into()
}
