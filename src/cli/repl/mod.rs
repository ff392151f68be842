//! `whichone repl`: talk to a domain, or question a program, and look inside.

mod shell;
mod talk;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use shell::Shell;
pub use talk::Talk;

use crate::lines::Lines;
use crate::{Outcome, files, picture, views};

const HISTORY_FILE: &str = ".whichone_history";

/// Talk to a domain or question a program, and look inside
#[derive(clap::Args)]
pub struct Repl {
    /// A built-in domain, a domain's folder, or rule and model files
    #[arg(value_name = "DOMAIN or FILE")]
    sources: Vec<String>,
    /// A domain's items, in place of a dealt game; or, for files, the rows of row/1 and field/3
    #[arg(long, visible_alias = "data", value_name = "TABLE")]
    items: Option<PathBuf>,
    /// One of the domain's policies
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// Decides the first game and every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Repl {
    pub fn run(self) -> Outcome {
        let is_domain = |source: &str| Path::new(source).is_dir() || Path::new(source).extension().is_none();
        let mut shell = match &self.sources[..] {
            [domain] if is_domain(domain) => {
                let mut talk = Talk::open(domain, files::load_domain(domain)?, self.items.as_deref(), self.seed)?;
                talk.screen = picture::screen();
                if self.policy.is_some() {
                    talk.restart_with(whichone::Settings { policy: self.policy, ..talk.settings() })?;
                }
                Shell::Talk(Box::new(talk))
            }
            _ => Shell::of_files(self.sources, self.items)?,
        };
        let (mut lines, mut out) = (Lines::new(Some(HISTORY_FILE)), anstream::stdout());
        if lines.is_interactive() {
            write!(out, "{}{}", shell.greeting()?, views::aside(":help lists the commands, and Tab completes"))?;
        }
        loop {
            lines.complete_with(shell.words());
            match lines.next(shell.prompt())?.as_deref().map(str::trim) {
                None | Some(":quit" | ":q") => return Ok(()),
                Some(line) => match shell.respond(line) {
                    Ok(text) => out.write_all(text.as_bytes())?,
                    Err(error) => writeln!(io::stderr(), "{error}")?,
                },
            }
        }
    }
}
