//! `whichone run`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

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
        Ok(out.flush()?)
    }
}
