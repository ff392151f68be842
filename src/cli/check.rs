//! `whichone check`.

use std::io::{self, Write};

use crate::{Outcome, files};

/// Look for mistakes in a domain's files
#[derive(clap::Args)]
pub struct Check {
    /// A built-in domain, or a folder
    domain: String,
}

impl Check {
    pub fn run(self) -> Outcome {
        files::load_domain(&self.domain)?.check()?;
        Ok(writeln!(io::stdout(), "{}: no problems found", self.domain)?)
    }
}
