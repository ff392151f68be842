//! What a line of the protocol may say.

use serde::Deserialize;
use serde_json::Value as Json;

use crate::dialogue::{Alternative, Episode};
use crate::term::{Error, Result};

/// The longest request. One that starts a session may hold a whole table.
pub const MAX_REQUEST_BYTES: usize = 64 << 20;
/// A value may be written in two bytes, and takes a hundred to hold.
const MAX_REQUEST_COMMAS: usize = 5_000_000;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", deny_unknown_fields, expecting = "an object with `op` and `session`")]
pub enum Request {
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
    Facts {
        session: String,
        facts: Facts,
    },
    Query {
        session: String,
        text: String,
    },
    Save {
        session: String,
    },
    Restore {
        session: String,
        items: Option<Vec<Json>>,
        saved: Box<Episode>,
    },
    End {
        session: String,
        target: Option<usize>,
        rating: Option<f64>,
        comment: Option<String>,
        participant: Option<String>,
        condition: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`facts` is a text or a list of texts")]
pub enum Facts {
    One(String),
    Many(Vec<String>),
}

impl Facts {
    pub fn texts(self) -> Vec<String> {
        match self {
            Facts::One(text) => vec![text],
            Facts::Many(texts) => texts,
        }
    }
}

impl Request {
    pub fn parse(line: &[u8]) -> Result<Request> {
        if line.len() > MAX_REQUEST_BYTES {
            return Err(Error::new("limit", format!("a request is at most {MAX_REQUEST_BYTES} bytes")));
        }
        if line.iter().filter(|byte| **byte == b',').count() > MAX_REQUEST_COMMAS {
            let message =
                format!("a request has at most {MAX_REQUEST_COMMAS} commas; give a larger table with --items");
            return Err(Error::new("limit", message));
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        // Serde would take a list for the fields in order.
        if line.trim_ascii_start().starts_with(b"[") {
            return Err(Error::new("bad_request", "a request is an object, not a list"));
        }
        serde_json::from_slice(line)
            .map_err(|error| Error::new(if error.is_data() { "bad_request" } else { "bad_json" }, error.to_string()))
    }
}
