//! `whichone run`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use whichone::term::{Relation, Terms, Value};

use crate::{Outcome, files};

/// Run rule and model files, and print what they show
#[derive(clap::Args)]
pub struct Run {
    /// Files that end in .rules, .model or .params.json
    #[arg(required = true)]
    files: Vec<String>,
    /// A table (CSV, TSV, JSON or JSON Lines), given as row/1, field/3 and column/2
    #[arg(long, value_name = "TABLE")]
    data: Option<PathBuf>,
}

impl Run {
    pub fn run(self) -> Outcome {
        let mut world = files::load_world(&self.files, self.data.as_deref())?;
        let mut out = BufWriter::new(io::stdout().lock());
        for id in world.program().shown() {
            world.facts(id)?.iter().try_for_each(|fact| writeln!(out, "{fact}."))?;
        }
        for (id, has_probabilities) in world.program().clone().queries() {
            let rows = world.get(id)?;
            print_query(&mut out, &world.program().signature(id).name, &rows, has_probabilities, world.terms())?;
        }
        Ok(out.flush()?)
    }
}

/// A line for each number, and for each distribution a heading and a line for each of its values.
fn print_query(
    out: &mut impl Write,
    name: &str,
    rows: &Relation,
    has_probabilities: bool,
    terms: &Terms,
) -> io::Result<()> {
    let arguments = rows.arity() - 1 - usize::from(has_probabilities);
    let show = |value: Value| terms.show(rounded(value)).to_string();
    for rows in rows.sorted(terms).chunk_by(|a, b| a[..arguments] == b[..arguments]) {
        let heading = terms.show_fact(name, &rows[0][..arguments]);
        if has_probabilities {
            let width = rows.iter().map(|row| show(row[arguments]).chars().count()).max().unwrap_or(0);
            writeln!(out, "{heading}")?;
            rows.iter()
                .try_for_each(|row| writeln!(out, "  {:width$}  {}", show(row[arguments]), show(row[arguments + 1])))?;
        } else {
            rows.iter().try_for_each(|row| writeln!(out, "{heading} = {}", show(row[arguments])))?;
        }
    }
    Ok(())
}

/// A number to six significant digits, unless it is whole.
fn rounded(value: Value) -> Value {
    let fraction = value.as_number().filter(|number| number.fract() != 0.0);
    fraction.and_then(|number| Value::number(format!("{number:.5e}").parse().ok()?)).unwrap_or(value)
}
