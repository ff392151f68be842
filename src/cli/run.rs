//! `whichone run`.

use std::io::{self, BufWriter, Write};

use whichone::program::{Program, World};

use crate::Outcome;

/// Run rule and model files, and print what they show
#[derive(clap::Args)]
pub struct Run {
    /// Files that end in .rules, .model or .params.json
    #[arg(required = true)]
    files: Vec<String>,
}

impl Run {
    pub fn run(self) -> Outcome {
        let program = Program::load(&self.files, &[], &|path| std::fs::read_to_string(path))?;
        let (mut world, mut out) = (World::new(&program), BufWriter::new(io::stdout().lock()));
        for id in program.shown() {
            world.facts(id)?.iter().try_for_each(|fact| writeln!(out, "{fact}."))?;
        }
        Ok(out.flush()?)
    }
}
