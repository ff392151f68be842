//! `whichone pick`: finds the row of a table that a person means. See docs/pick.md.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use serde_json::Value as Json;
use whichone::Error;
use whichone::program::Sheet;
use whichone::{Action, Session, Settings};

use crate::lines::read_line;
use crate::views::{aligned, printable};
use crate::{Outcome, files};

/// Find the row of a table that you mean, asking if unsure
#[derive(clap::Args)]
pub struct Pick {
    /// CSV, TSV, JSON or JSON Lines
    table: PathBuf,
    /// Which row, in your own words
    text: Vec<String>,
    /// Print the row as JSON
    #[arg(long)]
    json: bool,
    /// Settings, such as 'wrong_cost(200). hidden("salary"). synonym("couch", "sofa").'
    #[arg(long, value_name = "FACTS")]
    facts: Vec<String>,
    /// Read answers from standard input even if it is no terminal
    #[arg(long)]
    ask: bool,
    /// A folder made by `whichone new DIR --from pick`
    #[arg(long, value_name = "DIR", default_value = "pick", hide_default_value = true)]
    domain: String,
}

impl Pick {
    pub fn run(self) -> Outcome {
        let sheet = files::read_table(&self.table)?;
        let table = files::load_domain(&self.domain)?.with_rows(&sheet)?;
        let mut session = table.start_with(Settings { facts: self.facts.clone(), ..Settings::default() })?;
        if !self.text.is_empty() {
            session.hear(&self.text.join(" "))?;
        }
        let last = self.converse(&mut session)?;
        if last.selected.is_empty() {
            return Err(refusal(&last, &sheet)?.into());
        }
        for row in last.selected.iter().map(|item| sheet.row(*item)) {
            let line = if self.json { json_line(&row) } else { cells(&row).join("\t") };
            writeln!(io::stdout(), "{line}")?;
        }
        Ok(())
    }

    /// Asks until the engine is done or no answer comes, and returns its last action.
    fn converse(&self, session: &mut Session) -> Outcome<Action> {
        let (can_ask, mut answer) = (self.ask || io::stdin().is_terminal(), vec![]);
        loop {
            let action = session.act()?;
            if action.done || !can_ask {
                return Ok(action);
            }
            let prompt = if io::stdin().is_terminal() { "> " } else { "" };
            write!(io::stderr(), "{}\n{prompt}", printable(action.say.as_deref().unwrap_or_default()))?;
            if !read_line(&mut io::stdin().lock(), &mut answer)? {
                return Ok(action);
            }
            session.hear(&String::from_utf8_lossy(&answer))?;
        }
    }
}

/// Why nothing was selected. If some rows are still in the running, it lists them first.
fn refusal(last: &Action, sheet: &Sheet) -> io::Result<Error> {
    let say = printable(last.say.as_deref().unwrap_or_default());
    if matches!(last.outcome.as_deref(), None | Some("gave_up")) {
        let best = last.reply.belief.first().map_or(0.0, |chance| chance.p);
        let likely = last.reply.belief.iter().filter(|chance| chance.p >= best / 100.0);
        let rows = Vec::from_iter(likely.map(|chance| cells(&sheet.row(chance.item))));
        writeln!(io::stderr(), "{}", aligned(&rows).trim_end())?;
    }
    Ok(Error::new("no_selection", if last.done { say } else { format!("not sure which row is meant. {say}") }))
}

fn cells(row: &Json) -> Vec<String> {
    let text = |cell: &Json| match cell {
        Json::Null => String::new(),
        Json::String(text) => printable(text),
        other => printable(&other.to_string()),
    };
    row.as_object().into_iter().flat_map(|fields| fields.values().map(text)).collect()
}

/// JSON escapes only the first 32 control characters, and a terminal obeys some others.
fn json_line(row: &Json) -> String {
    let escape = |letter: char| if letter.is_control() { format!("\\u{:04x}", letter as u32) } else { letter.into() };
    row.to_string().chars().map(escape).collect()
}
