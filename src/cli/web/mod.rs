//! `whichone web`: a domain's game in a browser on this machine. See docs/web.md.

mod chat;
mod host;
mod http;
mod listing;
mod page;
mod panel;
mod stock;
mod study;

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use whichone::{Diagnostic, Error, Result};

use self::host::{Host, Mode};
use self::http::Shared;
use self::listing::Listing;
use self::stock::{Order, Stock};
use self::study::Study;
use crate::log::Log;
use crate::watch::Watcher;
use crate::{Outcome, files};

/// Play a domain's game in a browser, look inside it, or run a study
#[derive(clap::Args, Clone)]
pub struct Web {
    /// A built-in domain, or a folder
    domain: String,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Play on the rows of this table (CSV, TSV, JSON or JSON Lines), not on dealt games
    #[arg(long, value_name = "TABLE")]
    items: Option<PathBuf>,
    /// The engine's role, if the domain has several
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    /// One of the domain's policies; in a study, repeat it to name those that are compared
    #[arg(long, value_name = "NAME")]
    policy: Vec<String>,
    /// Facts to add to every game
    #[arg(long, value_name = "FACTS")]
    facts: Vec<String>,
    /// Deal the same games each time
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Add each finished game to this file
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Run a study: rounds by condition, a policy for each participant, ratings, and no panel
    #[arg(long, requires = "log")]
    study: bool,
}

impl Web {
    pub fn run(self) -> Outcome {
        let items = self.items.as_deref().map(files::read_table).transpose()?.map(Listing::of_sheet).map(Arc::new);
        let (stock, listener) = (self.stock(items.clone())?, self.listen()?);
        // A study's files must not change under its participants.
        let watched = files::is_folder(&self.domain) && !self.study;
        let mut usual = Order { role: self.role.clone(), with_target: self.study, ..Order::default() };
        let mode = match (&self.log, &self.policy[..]) {
            (Some(log), named) if self.study => Mode::Study(Study::new(&stock, &usual, named.to_vec(), log)?),
            (_, [_, _, ..]) => return Err(Error::new("bad_request", "only a --study takes several policies").into()),
            (log, named) => {
                usual.policy = named.first().cloned();
                Mode::Play { log: log.as_deref().map(Log::open).transpose()?, watched }
            }
        };
        let shared = Shared::new(Host::new(self.domain.clone(), stock, usual, self.seed, mode)?);
        let _watcher = watched.then(|| self.reload_on_save(items, shared.clone())).transpose()?;

        writeln!(io::stdout(), "http://{}/", listener.local_addr()?)?;
        writeln!(io::stderr(), "Open that address in a browser on this machine. Ctrl-C stops.")?;
        listener.set_nonblocking(true)?;
        let serve = async { axum::serve(tokio::net::TcpListener::from_std(listener)?, http::routes(shared)).await };
        Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve)?)
    }

    fn stock(&self, items: Option<Arc<Listing>>) -> Result<Stock> {
        Stock::new(files::load_domain(&self.domain)?, items, &self.facts)
    }

    fn listen(&self) -> Result<TcpListener, Error> {
        TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).map_err(|cause| {
            let problem = Diagnostic::new("io", format!("cannot listen on port {}: {cause}", self.port));
            problem.hint("without --port, a free one is chosen").into()
        })
    }

    fn reload_on_save(self, items: Option<Arc<Listing>>, shared: Shared) -> Result<Watcher> {
        let paths = [std::slice::from_ref(&self.domain), shared.lock().files()].concat();
        Watcher::start(&paths, move || {
            let stock = self.stock(items.clone());
            shared.lock().reload(stock);
        })
    }
}
