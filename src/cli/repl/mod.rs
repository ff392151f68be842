//! `whichone repl`: talk to a domain, or question a program, and look inside.

mod insight;
mod reload;
mod shell;
mod talk;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use shell::Shell;
pub use talk::Talk;

use crate::lines::Lines;
use crate::watch::Watcher;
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
        let shell = match &self.sources[..] {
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
        let (shell, mut lines) = (Arc::new(Mutex::new(shell)), Lines::new(Some(HISTORY_FILE)));
        let (watcher, mut out) = (reload_on_save(&shell, &mut lines), anstream::stdout());
        if lines.is_interactive() {
            let greeting = lock(&shell).greeting()?;
            write!(out, "{greeting}{}", views::aside(":help lists the commands, and Tab completes"))?;
        }
        loop {
            let prompt = {
                let mut shell = lock(&shell);
                lines.complete_with(shell.words());
                watcher.iter().for_each(|watcher| watcher.follow(&shell.sources()));
                shell.prompt()
            };
            match lines.next(prompt)?.as_deref().map(str::trim) {
                None | Some(":quit" | ":q") => return Ok(()),
                Some(line) => match lock(&shell).respond(line) {
                    Ok(text) => out.write_all(text.as_bytes())?,
                    Err(error) => writeln!(io::stderr(), "{error}")?,
                },
            }
        }
    }
}

/// There is no watcher for a built-in domain, nor if the system refuses one.
fn reload_on_save(shell: &Arc<Mutex<Shell>>, lines: &mut Lines) -> Option<Watcher> {
    let sources = Some(lock(shell).sources()).filter(|sources| !sources.is_empty())?;
    let (shell, announce) = (shell.clone(), lines.announcer());
    let reload = move || {
        let outcome = lock(&shell).respond(":reload");
        announce(outcome.map_err(|error| format!("{error}\n{}", views::aside("the last good program stays"))));
    };
    let refused = |error: &_| _ = writeln!(io::stderr(), "{error}\nafter an edit, type :reload");
    Watcher::start(&sources, reload).inspect_err(refused).ok()
}

fn lock(shell: &Mutex<Shell>) -> MutexGuard<'_, Shell> {
    shell.lock().unwrap_or_else(PoisonError::into_inner)
}
