//! The JSON protocol of `whichone serve`, for any transport. See docs/protocol.md.
//!
//! ```
//! use whichone::protocol::Server;
//!
//! let mut server = Server::new(whichone::Domain::builtin("pick")?, None, Default::default())?;
//! server.respond(br#"{"op":"start","session":"a","items":[{"name":"lamp"},{"name":"fan"}]}"#);
//! server.respond(br#"{"op":"hear","session":"a","text":"the fan"}"#);
//! assert!(server.respond(br#"{"op":"act","session":"a"}"#).contains(r#""select":1"#));
//! # Ok::<(), whichone::Error>(())
//! ```

mod request;
mod sessions;

use std::panic::{self, AssertUnwindSafe};

use serde::Serialize;
use serde_json::{Value as Json, json};

pub use request::MAX_REQUEST_BYTES;

use crate::dialogue::{Domain, Episode, Session, Settings, Table};
use crate::term::{Diagnostic, Error, Result, to_json};
use request::{Facts, Request};
use sessions::Sessions;

/// Messages quote the request, which may be huge.
const MAX_MESSAGE_BYTES: usize = 2000;

type Log = dyn FnMut(&Episode) -> Result<()> + Send;

/// Any number of sessions in one domain. A request that fails changes nothing.
pub struct Server {
    domain: Domain,
    table: Option<Table>,
    defaults: Settings,
    log: Option<Box<Log>>,
    sessions: Sessions,
}

impl Server {
    /// `table` serves the sessions that bring no items, and `defaults` those that name no policy or seed.
    pub fn new(domain: Domain, table: Option<Table>, defaults: Settings) -> Result<Server> {
        if defaults.policy.is_some() {
            // A misspelt policy should stop the server, not each session.
            let trial = domain.with_rows(&vec![]).and_then(|nothing| nothing.start_with(defaults.clone()));
            trial.err().filter(|error| error.code() == "unknown_name").map_or(Ok(()), Err)?;
        }
        Ok(Server { domain, table, defaults, log: None, sessions: Sessions::default() })
    }

    /// Hands each conversation to `log` when it ends. If that fails, the session stays open.
    pub fn log_to(&mut self, log: impl FnMut(&Episode) -> Result<()> + Send + 'static) {
        self.log = Some(Box::new(log));
    }

    /// The reply to one request, as a line without its ending.
    pub fn respond(&mut self, request: &[u8]) -> String {
        // A session changes only once its turn has succeeded, so even a bug harms just this request.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.carry_out(Request::parse(request)?)));
        outcome.unwrap_or_else(|_| Err(Error::new("internal", "this is a bug in whichone"))).unwrap_or_else(failure)
    }

    fn carry_out(&mut self, request: Request) -> Result<String> {
        let sessions = &mut self.sessions;
        Ok(match request {
            Request::Start { session, items, role, target, facts, policy, seed } => {
                let (policy, seed) = (policy.or(self.defaults.policy.clone()), seed.unwrap_or(self.defaults.seed));
                let facts = facts.map_or_default(Facts::texts);
                let settings = Settings { role, target, policy, facts, seed, ..Settings::default() };
                self.open(session, items, |table| table.start_with(settings))?
            }
            Request::Restore { session, items, saved } => self.open(session, items, |table| table.replay(&saved))?,
            Request::Hear { session, text, option, alternatives } => line(match (text, option, alternatives) {
                (Some(text), None, None) => sessions.get(&session)?.hear(&text)?,
                (None, Some(option), None) => sessions.get(&session)?.hear_option(option)?,
                (None, None, Some(guesses)) => sessions.get(&session)?.hear_alternatives(guesses)?,
                _ => return Err(Error::new("bad_request", "`hear` takes one of `text`, `alternatives` and `option`")),
            }),
            Request::Said { session, text } => line(sessions.get(&session)?.said(&text)?),
            Request::Act { session } => line(sessions.get(&session)?.act()?),
            Request::Items { session, add, remove } => line(sessions.get(&session)?.change_items(&add, &remove)?),
            Request::Facts { session, facts } => line(sessions.get(&session)?.add_facts(&facts.texts())?),
            Request::Query { session, text } => {
                // Asked of a copy, so that the session does not keep the query's words.
                let world = &mut sessions.get(&session)?.world().clone();
                let answer = world.query(&text)?;
                let row = |row: &Vec<_>| Json::from_iter(row.iter().map(|value| to_json(*value, world.terms())));
                line(json!({ "columns": answer.columns, "rows": Json::from_iter(answer.rows.iter().map(row)) }))
            }
            Request::Save { session } => line(json!({ "saved": sessions.get(&session)?.save() })),
            Request::End { session: name, target, rating, comment, participant, condition } => {
                let session = sessions.get(&name)?;
                session.table().check_target(target)?;
                if let Some(log) = &mut self.log {
                    let mut episode = Episode { rating, comment, participant, condition, ..session.episode() };
                    episode.settings.target = target.or(episode.settings.target);
                    log(&episode)?;
                }
                sessions.remove(&name);
                line(json!({}))
            }
        })
    }

    fn open(
        &mut self,
        name: String,
        items: Option<Vec<Json>>,
        start: impl FnOnce(&Table) -> Result<Session>,
    ) -> Result<String> {
        self.sessions.check_room(&name)?;
        let mut session = match (items, &self.table) {
            (Some(items), _) => start(&self.domain.with_rows(&items)?)?,
            (None, Some(table)) => start(table)?,
            (None, None) => return Err(Error::new("bad_request", "this needs `items`, as there is no --items")),
        };
        let reply = line(session.reply()?);
        self.sessions.insert(name, session);
        Ok(reply)
    }
}

fn line(reply: impl Serialize) -> String {
    serde_json::to_string(&reply).expect("its keys are all texts")
}

/// Each problem on a line, with its place and its hint.
fn failure(error: Error) -> String {
    let in_a_line = |Diagnostic { title, labels, hint, .. }: &Diagnostic| {
        let place = labels.first().map_or(String::new(), |(span, _)| format!("{span}: "));
        format!("{place}{title}{}", hint.as_ref().map_or(String::new(), |hint| format!(" ({hint})")))
    };
    let mut message = Vec::from_iter(error.problems().iter().take(100).map(in_a_line)).join("\n");
    message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
    line(json!({ "error": { "code": error.code(), "message": message } }))
}
