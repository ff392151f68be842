//! `whichone run`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::str::FromStr;

use whichone::program::{Limits, Program, QueryShape, World};
use whichone::term::{Diagnostic, Error, Relation, Result, Value};

use crate::results::Results;
use crate::tidy::Format;
use crate::{Failure, Outcome, files, views};

/// The values in a sweep that does not say, and the most settings in all.
const USUAL_STEPS: usize = 21;
const MAX_SETTINGS: usize = 100_000;

/// Run rule and model files, and print what they show
#[derive(clap::Args)]
pub struct Run {
    /// Files that end in .rules, .model or .params.json
    #[arg(required = true)]
    files: Vec<String>,
    /// A table (CSV, TSV, JSON or JSON Lines), given as row/1, field/3 and column/2
    #[arg(long, value_name = "TABLE")]
    data: Option<PathBuf>,
    /// Change a param: alpha=2; or sweep it: alpha=1,2,4 or alpha=0..5 or, with 11 values, alpha=0..5:11
    #[arg(long, value_name = "NAME=VALUES")]
    set: Vec<Setting>,
    /// Print only this query; may be repeated
    #[arg(long, value_name = "NAME")]
    query: Vec<String>,
    #[command(flatten)]
    format: Format,
    /// Draw the one query as SVG: a distribution, a sweep, or with --against, predicted against observed
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// The query with the observed values, for the same arguments
    #[arg(long, value_name = "NAME", requires = "plot")]
    against: Option<String>,
    /// For `draw`
    #[arg(long)]
    seed: Option<u32>,
    /// Multiply the limits on work and memory, for a large job
    #[arg(long, value_name = "TIMES", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    limits: u32,
}

#[derive(Clone)]
struct Setting {
    param: String,
    values: Vec<f64>,
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Setting, String> {
        let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        let values = |text: &str| -> Option<Vec<f64>> {
            let Some((low, rest)) = text.split_once("..") else { return text.split(',').map(number).collect() };
            let (high, steps) = rest
                .split_once(':')
                .map_or(Some((rest, USUAL_STEPS)), |(high, steps)| Some((high, steps.parse().ok()?)))?;
            let (low, high) = (number(low)?, number(high)?);
            // Rounded, so that a tenth of the way from 0 to 3 is 0.3.
            let value =
                |step: usize| format!("{:.12e}", low + (high - low) * step as f64 / (steps - 1) as f64).parse().ok();
            (2..=MAX_SETTINGS).contains(&steps).then(|| (0..steps).map(value).collect())?
        };
        let setting = text
            .split_once('=')
            .and_then(|(param, text)| Some(Setting { param: param.trim().into(), values: values(text)? }));
        setting.ok_or("write alpha=2, alpha=1,2,4, alpha=0..5 or alpha=0..5:11".into())
    }
}

impl Run {
    pub fn run(self) -> Outcome {
        let offer_more = |problem: Diagnostic| match &problem.hint {
            Some(hint) if problem.code == "limit" && problem.title.contains("the limit of") => {
                Diagnostic { hint: Some(format!("{hint}; or allow more with --limits 10")), ..problem }
            }
            _ => problem,
        };
        self.print().map_err(|failure| match failure {
            Failure::Problem(error) => error.map(offer_more).into(),
            other => other,
        })
    }

    fn print(self) -> Outcome {
        let program = files::load_program(&self.files, self.data.is_some())?;
        let (queries, swept) =
            (self.queries(&program)?, Vec::from_iter(self.set.iter().filter(|set| set.values.len() > 1)));
        let names = Vec::from_iter(swept.iter().map(|set| &*set.param));
        let mut results = Vec::from_iter(queries.iter().map(|query| Results::new(query, &names)));
        let mut out = BufWriter::new(io::stdout().lock());

        let mut world = World::new(&program);
        world.limit(Limits::BATCH.times(self.limits.into()));
        if let (Some(id), Some(seed)) = (program.relation("seed", 1), self.seed) {
            world.set(id, Relation::from_rows(1, [[Value::count(seed as usize)]]));
        }
        if let Some(path) = &self.data {
            views::report_gaps(&world.set_table(&files::read_table(path)?)?);
        }
        for setting in &self.settings()? {
            self.set.iter().zip(setting).try_for_each(|(set, value)| world.set_param(&set.param, *value))?;
            let is_plain = self.query.is_empty() && swept.is_empty() && !self.format.csv && !self.format.json;
            for id in program.shown().into_iter().filter(|_| is_plain) {
                world.facts(id)?.iter().try_for_each(|fact| writeln!(out, "{fact}."))?;
            }
            let varied = Vec::from_iter(
                self.set.iter().zip(setting).filter(|(set, _)| set.values.len() > 1).map(|(_, value)| *value),
            );
            queries
                .iter()
                .zip(&mut results)
                .try_for_each(|(query, results)| results.add(query, &varied, &mut world))?;
        }

        match (&self.plot, &results[..], &self.against) {
            (None, ..) => {}
            (Some(path), [only], None) => files::write(path, &only.chart()?)?,
            (Some(path), [predicted, observed], Some(_)) => files::write(path, &predicted.against(observed)?)?,
            _ => Err(Error::new("bad_request", "a plot is of one query: name it with --query"))?,
        }
        let rows = || Vec::from_iter(results.iter().flat_map(|one| one.tidy(results.len() > 1)));
        let tidy = (self.format.csv || self.format.json).then(|| self.format.write(&rows())).flatten();
        write!(out, "{}", tidy.unwrap_or_else(|| results.iter().map(Results::text).collect()))?;
        Ok(out.flush()?)
    }

    /// Those named, or else all; and last, the one to plot against.
    fn queries<'a>(&self, program: &'a Program) -> Result<Vec<QueryShape<'a>>> {
        let is_for_queries = self.format.csv || self.format.json || self.set.iter().any(|set| set.values.len() > 1);
        if is_for_queries && program.queries().next().is_none() {
            return Err(Error::new(
                "bad_request",
                "--csv, --json and sweeps are for model queries, and these files have none",
            ));
        }
        let find = |name: &String| {
            let unknown = Diagnostic::new("unknown_name", format!("no query is called `{name}`"));
            let found = program.queries().find(|query| query.name == name);
            found.ok_or_else(|| unknown.suggest(name, program.queries().map(|query| query.name)).into())
        };
        let unnamed =
            program.queries().filter(|query| self.query.is_empty() && self.against.as_deref() != Some(query.name));
        unnamed.map(Ok).chain(self.query.iter().chain(&self.against).map(find)).collect()
    }

    /// Every combination of the values given.
    fn settings(&self) -> Result<Vec<Vec<f64>>> {
        self.set.iter().try_fold(vec![vec![]], |settings: Vec<Vec<f64>>, set| {
            if settings.len() * set.values.len() > MAX_SETTINGS {
                return Err(Error::new("limit", format!("the sweeps have more than {MAX_SETTINGS} combinations")));
            }
            Ok(settings
                .iter()
                .flat_map(|setting| set.values.iter().map(|value| [&setting[..], &[*value]].concat()))
                .collect())
        })
    }
}
