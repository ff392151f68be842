//! Items, conversations and data, the same on every run.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value as Json, json};
use whichone::Session;

use crate::Result;

/// Each built-in domain with its usual number of items.
pub const DOMAINS: [(&str, usize); 4] = [("colors", 3), ("dots", 7), ("dots-symbolic", 7), ("pick", 4200)];

/// A conversation goes through this many kinds of turn, and then through them again in other words.
pub const CYCLE: usize = 10;

pub enum Line {
    Hear(String),
    Said(String),
    Act,
}

impl Line {
    pub fn tell(&self, session: &mut Session) -> Result {
        match self {
            Line::Hear(text) => drop(session.hear(text)?),
            Line::Said(text) => drop(session.said(text)?),
            Line::Act => drop(session.act()?),
        }
        Ok(())
    }

    pub fn request(&self, session: &str) -> Json {
        match self {
            Line::Hear(text) => json!({ "op": "hear", "session": session, "text": text }),
            Line::Said(text) => json!({ "op": "said", "session": session, "text": text }),
            Line::Act => json!({ "op": "act", "session": session }),
        }
    }

    pub fn typed(&self) -> String {
        match self {
            Line::Hear(text) => format!(":hear {text}\n"),
            Line::Said(text) => format!(":say {text}\n"),
            Line::Act => ":act\n".into(),
        }
    }
}

/// Spreads whole numbers over 0..range.
pub fn scatter(seed: usize, range: usize) -> usize {
    let mixed = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as usize % range
}

/// A made-up word for each number.
fn word(number: usize) -> String {
    const SYLLABLES: [&str; 20] = [
        "bar", "ken", "lo", "mi", "dor", "sa", "tul", "ve", "wes", "ny", "ash", "ri", "gan", "pe", "cor", "hu", "fal",
        "jo", "zen", "ex",
    ];
    let digits = std::iter::successors(Some(number + 400), |rest| Some(rest / 20).filter(|rest| *rest > 0));
    digits.map(|rest| SYLLABLES[rest % 20]).collect()
}

pub const PLACE_COLUMNS: [&str; 6] = ["code", "city", "county", "state", "latitude", "longitude"];

/// A row of a table like one of postal codes, in which about two rows share each city.
pub fn place(row: usize, rows: usize) -> [String; 6] {
    let (county, degrees) =
        (scatter(row, rows / 20 + 1), |seed| format!("{:.5}", scatter(seed, 5_000_000) as f64 / 1e5));
    let city = word(scatter(rows + row, rows / 2 + 1));
    [
        format!("{row:07}"),
        city,
        word(county) + "shire",
        word(county % 50) + "ia",
        degrees(2 * row),
        degrees(2 * row + 1),
    ]
}

pub fn csv<const N: usize>(columns: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    [columns.join(",")].into_iter().chain(rows.map(|row| row.join(","))).map(|line| line + "\n").collect()
}

/// Makes up what is seen and said in a domain.
pub struct Talker {
    domain: &'static str,
    items: usize,
    random: ChaCha8Rng,
}

impl Talker {
    pub fn new(domain: &'static str, items: usize) -> Talker {
        Talker { domain, items, random: ChaCha8Rng::seed_from_u64(0) }
    }

    pub fn items(&mut self) -> Vec<Json> {
        let mut number = |low: usize, high: usize| self.random.random_range(low..=high);
        let item = |row| match self.domain {
            "colors" => json!({ "r": number(0, 255), "g": number(0, 255), "b": number(0, 255) }),
            "pick" => PLACE_COLUMNS.into_iter().zip(place(row, self.items)).collect(),
            _ => json!({ "x": number(75, 355), "y": number(75, 355), "size": number(7, 13), "shade": number(53, 203) }),
        };
        (0..self.items).map(item).collect()
    }

    /// Descriptions, questions of ours and of the host's, answers, side questions and corrections.
    pub fn conversation(&mut self, turns: usize) -> Vec<Line> {
        let is_symbolic = self.domain == "dots-symbolic";
        let line = |turn| match turn % CYCLE {
            0 => Line::Hear(self.description()),
            2 => Line::Hear(self.any("yes|no").into()),
            3 => Line::Said(self.description() + if is_symbolic { "" } else { "?" }),
            4 | 6 | 8 if is_symbolic => Line::Hear(format!("{} {}", self.any("yes|no"), self.description())),
            4 => Line::Hear(format!("{}{}", self.any("no, |yes, |not sure. "), self.description())),
            6 => Line::Hear(self.any("what do you mean?|huh?|the first one|I don't know").into()),
            8 => Line::Hear(format!("sorry, I meant {}", self.description())),
            _ => Line::Act,
        };
        (0..turns).map(line).collect()
    }

    fn description(&mut self) -> String {
        match self.domain {
            "colors" => {
                let shade = self.any("|dark |light |brighter |the darkest |dull |pale |not the |greenish ");
                format!("{shade}{}", self.any("blue|green|purple|pink|grey|teal|orange|red|brown|yellow|olive|tan"))
            }
            "pick" => {
                let [_, city, county, state, ..] = place(self.random.random_range(0..self.items), self.items);
                [format!("{city} in {state}"), format!("the one in {county}"), city][self.random.random_range(0..3)]
                    .clone()
            }
            "dots" => {
                let side = self.any("above|below|to the left of|to the right of|close to");
                format!("a {} dot with a {} dot {side} it", self.look(), self.look())
            }
            _ => {
                format!("have {} {}", self.look(), self.any("x1 y1, # x2 y2|x1 y2, # x2 y1")).replace('#', &self.look())
            }
        }
    }

    fn look(&mut self) -> String {
        format!("{} {}", self.any("small|medium|large"), self.any("dark|grey|light"))
    }

    fn any(&mut self, choices: &'static str) -> &'static str {
        let choices = Vec::from_iter(choices.split('|'));
        choices[self.random.random_range(0..choices.len())]
    }
}
