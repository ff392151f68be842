//! `whichone serve`: conversations over standard input and output. See docs/protocol.md.

use std::io::{self, Write};
use std::path::PathBuf;

use whichone::Settings;
use whichone::protocol::Server;

use crate::lines::read_line;
use crate::log::Log;
use crate::{Outcome, files};

/// Hold conversations over JSON Lines on standard input and output
#[derive(clap::Args)]
pub struct Serve {
    /// A built-in domain, or a folder
    domain: String,
    /// The items of every session that brings none (CSV, TSV, JSON or JSON Lines)
    #[arg(long, value_name = "TABLE")]
    items: Option<PathBuf>,
    /// One of the domain's policies
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Add each conversation to this file when it ends
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
}

impl Serve {
    pub fn run(self) -> Outcome {
        let domain = files::load_domain(&self.domain)?;
        let table = self.items.map(|path| domain.with_rows(&files::read_table(&path)?)).transpose()?;
        let defaults = Settings { policy: self.policy, seed: self.seed, ..Settings::default() };
        let mut server = Server::new(domain, table, defaults)?;
        if let Some(log) = self.log.as_deref().map(Log::open).transpose()? {
            server.log_to(move |episode| log.add(episode));
        }
        let (mut input, mut output, mut line) = (io::stdin().lock(), io::stdout().lock(), vec![]);
        while read_line(&mut input, &mut line)? {
            output.write_all((server.respond(&line) + "\n").as_bytes())?;
            output.flush()?;
        }
        Ok(())
    }
}
