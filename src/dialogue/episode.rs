//! A conversation as data: the one format of corpora, logs and fitting.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::term::{Diagnostic, Error, Result, Terms, Value};

/// One of the two sides of a conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// The side that the engine plays.
    Me,
    /// The side that it talks to.
    #[default]
    Partner,
}

impl Side {
    fn name(self) -> &'static str {
        if self == Side::Me { "me" } else { "partner" }
    }

    pub(super) fn symbol(self, terms: &mut Terms) -> Value {
        terms.symbol(self.name())
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What one side did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    /// Who did it.
    pub by: Side,
    /// Its words. They are read only if there are no `moves` and no `option`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// What a speech recogniser may have heard, in place of `text`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Alternative>,
    /// The button pressed, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub option: Option<usize>,
    /// Logical forms, written as in a rule file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<String>,
    /// Private referents: the index of one of `moves`, and a term.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub intended: Vec<(usize, String)>,
}

/// One guess of a speech recogniser.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    /// The words.
    pub text: String,
    /// Their weight among the guesses.
    pub p: f64,
}

impl Alternative {
    /// How many of a recogniser's guesses are read.
    const MOST: usize = 10;

    /// The guesses that count, likeliest first.
    pub(super) fn likeliest(all: &[Alternative]) -> Result<Vec<Alternative>> {
        let total: f64 = all.iter().map(|guess| guess.p).sum();
        if !(total > 0.0 && total.is_finite()) || all.iter().any(|guess| guess.p < 0.0) {
            return Err(Error::new("bad_request", "each alternative's `p` is 0 or more, and one must be more"));
        }
        let mut guesses = Vec::from_iter(all.iter().filter(|guess| guess.p > 0.0));
        guesses.sort_by(|a, b| b.p.total_cmp(&a.p));
        Ok(guesses.into_iter().take(Alternative::MOST).cloned().collect())
    }
}

impl Turn {
    /// A turn of words.
    pub fn text(by: Side, text: &str) -> Turn {
        Turn { by, text: Some(text.to_string()), ..Turn::default() }
    }
}

/// What the host says at the start of a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// One of the domain's `known_role`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// The item that is meant, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<usize>,
    /// One of the domain's `known_policy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// Facts, written as in a rule file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<String>,
    /// The items that have been taken away. They keep their indexes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<usize>,
    /// With the number of the turn, it decides every draw.
    pub seed: u64,
}

impl Settings {
    /// The value of `seed` after so many turns. It stays below 2⁵³, to be exact as a number.
    pub(super) fn seed_after(seed: u64, turns: usize) -> Value {
        let stirred = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 12;
        Value::number((stirred + turns as u64) as f64).expect("it is whole")
    }
}

/// A whole conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    /// Of the format.
    pub version: Version,
    /// The things talked about; none if they are kept elsewhere.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Json>,
    /// In place of `items`: a digest of the table that it started on, which a replay checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    /// The items that were added to that table.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<Json>,
    /// How it started.
    #[serde(flatten)]
    pub settings: Settings,
    /// Who the partner was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub participant: Option<String>,
    /// The condition of a study.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// Whether the game was won, where it had a right answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub success: Option<bool>,
    /// What the partner thought of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rating: Option<f64>,
    /// What the partner wrote about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// What happened.
    pub turns: Vec<Turn>,
}

/// The version of the episode format. Only the current one can be made or read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub struct Version;

impl From<Version> for u64 {
    fn from(_: Version) -> u64 {
        1
    }
}

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(found: u64) -> Result<Version, String> {
        let known = u64::from(Version);
        if found == known { Ok(Version) } else { Err(format!("this is version {found}, and only {known} can be read")) }
    }
}

impl Episode {
    /// As a line of JSON, with its newline.
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("its keys are all texts") + "\n"
    }

    /// The episodes of a JSON Lines file, which is `name` in messages. A last line that was cut short is left out.
    pub fn read_all(name: &str, file: impl AsRef<[u8]>) -> Result<Vec<Episode>> {
        let file = file.as_ref().strip_prefix("\u{feff}".as_bytes()).unwrap_or(file.as_ref());
        let (mut episodes, mut problems) = (vec![], vec![]);
        for (number, line) in (1..).zip(file.split_inclusive(|byte| *byte == b'\n')) {
            match serde_json::from_slice(line.trim_ascii_end()) {
                Ok(episode) => episodes.push(episode),
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(cause) if cause.is_eof() && !line.ends_with(b"\n") && !episodes.is_empty() => {}
                Err(cause) => {
                    let cause = cause.to_string().replace(" at line 1 column ", " at column ");
                    let problem = Diagnostic::new("bad_episode", format!("{name}:{number}: {cause}"));
                    problems.push(problem.hint(r#"each line is an object like {"version":1,"items":[…],"turns":[…]}"#));
                }
            }
        }
        Error::unless_empty(problems).map(|()| episodes)
    }
}
