//! `whichone serve`: conversations over standard input and output. See docs/protocol.md.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use whichone::dialogue::Alternative;
use whichone::program::to_json;
use whichone::term::{Diagnostic, Error, Result};
use whichone::{Action, Domain, Reply, Session, Settings, Table};

use crate::lines::{MAX_LINE_BYTES, read_line};
use crate::log::Log;
use crate::{Outcome, files, views};

const MAX_SESSIONS: usize = 100_000;
/// Sessions beyond the latest to be used keep only their turns and facts.
const AWAKE_SESSIONS: usize = 64;
const MAX_NAME_BYTES: usize = 1000;
/// Messages quote the request, which may be huge.
const MAX_MESSAGE_BYTES: usize = 2000;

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

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", deny_unknown_fields, expecting = "an object with `op` and `session`")]
enum Request {
    Start {
        session: String,
        items: Option<Vec<Json>>,
        role: Option<String>,
        target: Option<usize>,
        facts: Option<Facts>,
        policy: Option<String>,
        seed: Option<u64>,
    },
    Hear {
        session: String,
        text: Option<String>,
        option: Option<usize>,
        alternatives: Option<Vec<Alternative>>,
    },
    Said {
        session: String,
        text: String,
    },
    Act {
        session: String,
    },
    Items {
        session: String,
        #[serde(default)]
        add: Vec<Json>,
        #[serde(default)]
        remove: Vec<usize>,
    },
    Query {
        session: String,
        text: String,
    },
    End {
        session: String,
        target: Option<usize>,
        rating: Option<f64>,
        participant: Option<String>,
        condition: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`facts` is a text or a list of texts")]
enum Facts {
    One(String),
    Many(Vec<String>),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Response {
    Reply(Reply),
    Action(Action),
    Other(Json),
}

struct Server {
    domain: Domain,
    table: Option<Table>,
    defaults: Settings,
    log: Option<Log>,
    sessions: HashMap<String, Session>,
    awake: VecDeque<String>,
}

impl Serve {
    pub fn run(self) -> Outcome {
        let (mut server, mut line, mut reply) = (self.server()?, vec![], vec![]);
        let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
        while read_line(&mut input, &mut line)? {
            // A session changes only once its turn has succeeded, so even a bug harms just this request.
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| server.respond(parse(&line)?)));
            let outcome = outcome.unwrap_or_else(|_| Err(Error::new("internal", "this is a bug in whichone")));
            reply.clear();
            serde_json::to_writer(&mut reply, &outcome.unwrap_or_else(failure)).map_err(io::Error::from)?;
            reply.push(b'\n');
            output.write_all(&reply)?;
            output.flush()?;
        }
        Ok(())
    }

    fn server(self) -> Result<Server> {
        let domain = files::load_domain(&self.domain)?;
        let table = self.items.map(|path| domain.with_rows(&files::read_table(&path)?)).transpose()?;
        let defaults = Settings { policy: self.policy, seed: self.seed, ..Settings::default() };
        if defaults.policy.is_some() {
            // A misspelt policy should stop the server, not each session.
            let trial = domain.with_rows(&vec![]).and_then(|nothing| nothing.start_with(defaults.clone()));
            trial.err().filter(|error| error.code() == "unknown_name").map_or(Ok(()), Err)?;
        }
        let log = self.log.as_deref().map(Log::open).transpose()?;
        Ok(Server { domain, table, defaults, log, sessions: HashMap::new(), awake: VecDeque::new() })
    }
}

impl Server {
    fn respond(&mut self, request: Request) -> Result<Response> {
        Ok(match request {
            Request::Start { session, items, role, target, facts, policy, seed } => {
                let facts = match facts {
                    Some(Facts::One(text)) => vec![text],
                    Some(Facts::Many(texts)) => texts,
                    None => vec![],
                };
                let (policy, seed) = (policy.or(self.defaults.policy.clone()), seed.unwrap_or(self.defaults.seed));
                let settings = Settings { role, target, policy, facts, seed, ..Settings::default() };
                Response::Reply(self.start(session, items, settings)?)
            }
            Request::Hear { session, text, option, alternatives } => {
                Response::Reply(match (text, option, alternatives) {
                    (Some(text), None, None) => self.session(&session)?.hear(&text)?,
                    (None, Some(option), None) => self.session(&session)?.hear_option(option)?,
                    (None, None, Some(guesses)) => self.session(&session)?.hear_alternatives(guesses)?,
                    _ => {
                        return Err(Error::new(
                            "bad_request",
                            "`hear` takes one of `text`, `alternatives` and `option`",
                        ));
                    }
                })
            }
            Request::Said { session, text } => Response::Reply(self.session(&session)?.said(&text)?),
            Request::Act { session } => Response::Action(self.session(&session)?.act()?),
            Request::Items { session, add, remove } => {
                Response::Reply(self.session(&session)?.change_items(&add, &remove)?)
            }
            Request::Query { session, text } => {
                // Asked of a copy, so that the session does not keep the query's words.
                let world = &mut self.session(&session)?.world().clone();
                let answer = world.query(&views::spell_out(&text, world))?;
                let rows = answer
                    .rows
                    .iter()
                    .map(|row| Json::from_iter(row.iter().map(|value| to_json(*value, world.terms()))));
                Response::Other(json!({ "columns": answer.columns, "rows": Json::from_iter(rows) }))
            }
            Request::End { session: name, target, rating, participant, condition } => {
                let items = self.session(&name)?.table().len();
                if let Some(target) = target.filter(|target| *target >= items) {
                    return Err(Error::new(
                        "bad_request",
                        format!("the target is item {target}, but there are {items} items"),
                    ));
                }
                if let Some(log) = &mut self.log {
                    let mut episode =
                        whichone::Episode { rating, participant, condition, ..self.sessions[&name].episode() };
                    episode.settings.target = target.or(episode.settings.target);
                    log.add(&episode)?;
                }
                self.sessions.remove(&name);
                Response::Other(json!({}))
            }
        })
    }

    fn start(&mut self, name: String, items: Option<Vec<Json>>, settings: Settings) -> Result<Reply> {
        if name.len() > MAX_NAME_BYTES {
            return Err(Error::new("limit", format!("a session's name is at most {MAX_NAME_BYTES} bytes")));
        }
        if self.sessions.len() >= MAX_SESSIONS && !self.sessions.contains_key(&name) {
            return Err(Error::new("limit", format!("{MAX_SESSIONS} sessions are open; `end` some")));
        }
        let mut session = match (items, &self.table) {
            (Some(items), _) => self.domain.with_rows(&items)?.start_with(settings)?,
            (None, Some(table)) => table.start_with(settings)?,
            (None, None) => return Err(Error::new("bad_request", "`start` needs `items`, as there is no --items")),
        };
        let reply = session.reply()?;
        self.wake(&name);
        self.sessions.insert(name, session);
        Ok(reply)
    }

    fn wake(&mut self, name: &str) {
        if !self.awake.iter().rev().any(|awake| awake == name) {
            self.awake.push_back(name.to_string());
        }
        let idle = (self.awake.len() > AWAKE_SESSIONS).then(|| self.awake.pop_front()).flatten();
        idle.and_then(|idle| self.sessions.get_mut(&idle)).into_iter().for_each(Session::rest);
    }

    fn session(&mut self, name: &str) -> Result<&mut Session> {
        if self.sessions.contains_key(name) {
            self.wake(name);
        }
        self.sessions.get_mut(name).ok_or_else(|| Error::new("unknown_session", format!("no session {name:?} is open")))
    }
}

fn parse(line: &[u8]) -> Result<Request> {
    if line.len() > MAX_LINE_BYTES {
        return Err(Error::new("limit", format!("a request is at most {MAX_LINE_BYTES} bytes")));
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    // Serde would take a list for the fields in order.
    if line.trim_ascii_start().starts_with(b"[") {
        return Err(Error::new("bad_request", "a request is an object, not a list"));
    }
    serde_json::from_slice(line)
        .map_err(|error| Error::new(if error.is_data() { "bad_request" } else { "bad_json" }, error.to_string()))
}

/// Each problem on a line, with its place and its hint.
fn failure(error: Error) -> Response {
    let in_a_line = |Diagnostic { title, labels, hint, .. }: &Diagnostic| {
        let place = labels.first().map_or(String::new(), |(span, _)| format!("{span}: "));
        format!("{place}{title}{}", hint.as_ref().map_or(String::new(), |hint| format!(" ({hint})")))
    };
    let mut message = Vec::from_iter(error.problems().iter().take(100).map(in_a_line)).join("\n");
    message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
    Response::Other(json!({ "error": { "code": error.code(), "message": message } }))
}
