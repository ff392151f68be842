//! Turns the Colors in Context corpus (Monroe, Hawkins, Goodman and Potts 2017) into episodes.
//!
//! ```text
//! cargo run --release --example import_colors_in_context -- cic-train.csv > cic-train.jsonl
//! ```
//!
//! The input has the columns of the publisher's `filteredCorpus.csv`, one row for each message.

use std::collections::HashMap;
use std::error::Error;
use std::io::{BufWriter, Write, stdout};
use std::process::ExitCode;

use serde_json::{Value, json};
use whichone::{Episode, Side, Turn};

type Row = HashMap<String, String>;
type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PATCHES: [&str; 3] = ["click", "alt1", "alt2"];

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path] = &arguments[..] else {
        eprintln!("usage: import_colors_in_context CORPUS.csv > EPISODES.jsonl");
        return ExitCode::from(2);
    };
    match import(path) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprintln!("{path}: {problem}");
            ExitCode::FAILURE
        }
    }
}

fn import(path: &str) -> Result<()> {
    let mut episodes = Vec::new();
    let mut rounds = HashMap::new();
    for (index, row) in csv::Reader::from_path(path)?.deserialize().enumerate() {
        add_message(&row?, &mut episodes, &mut rounds).map_err(|problem| format!("row {}: {problem}", index + 1))?;
    }
    let mut out = BufWriter::new(stdout().lock());
    for episode in episodes.iter().filter(|episode| episode.turns.iter().any(|turn| turn.by == Side::Partner)) {
        out.write_all(episode.to_line().as_bytes())?;
    }
    Ok(out.flush()?)
}

/// Adds a row's message to its round. `rounds` holds each round's place among the episodes.
fn add_message(row: &Row, episodes: &mut Vec<Episode>, rounds: &mut HashMap<[String; 2], usize>) -> Result<()> {
    let round = [cell(row, "gameid")?.to_string(), cell(row, "roundNum")?.to_string()];
    let place = *rounds.entry(round).or_insert(episodes.len());
    if place == episodes.len() {
        episodes.push(start_round(row)?);
    }
    let by = if cell(row, "role")? == "speaker" { Side::Partner } else { Side::Me };
    episodes[place].turns.push(Turn::text(by, cell(row, "contents")?));
    Ok(())
}

fn start_round(row: &Row) -> Result<Episode> {
    let mut episode = Episode::default();
    // In the order in which the matcher saw them: the columns' order gives away the matcher's choice.
    let mut patches = PATCHES;
    patches.sort_by_key(|patch| row.get(&format!("{patch}LocL")));
    for patch in patches {
        episode.items.push(rgb(number(row, &format!("{patch}ColH"))?, number(row, &format!("{patch}ColS"))? / 100.0));
    }
    let place_of = |status| {
        let has_status = |patch: &&str| cell(row, &format!("{patch}Status")).is_ok_and(|found| found == status);
        patches.iter().position(has_status).ok_or_else(|| format!("no patch has the status `{status}`"))
    };
    let condition = cell(row, "condition")?;
    if condition == "split" {
        let far = if number(row, "targetD1Diff")? > number(row, "targetD2Diff")? { "distr1" } else { "distr2" };
        episode.settings.facts.push(format!("never_target({}).", place_of(far)?));
    }
    episode.settings.target = Some(place_of("target")?);
    episode.participant = Some(cell(row, "gameid")?.to_string());
    episode.condition = Some(condition.to_string());
    Ok(episode)
}

fn cell<'a>(row: &'a Row, column: &str) -> Result<&'a str> {
    Ok(row.get(column).ok_or_else(|| format!("there is no column `{column}`"))?)
}

fn number(row: &Row, column: &str) -> Result<f64> {
    let parsed = cell(row, column)?.trim().parse().ok().filter(|number: &f64| number.is_finite());
    Ok(parsed.ok_or_else(|| format!("`{column}` is not a number"))?)
}

/// From HSL, with the hue in degrees. Every patch was shown at half lightness.
fn rgb(hue: f64, saturation: f64) -> Value {
    let level = |offset: f64| {
        let sector = (offset + hue / 30.0).rem_euclid(12.0);
        (127.5 * (1.0 - saturation * (sector - 3.0).min(9.0 - sector).clamp(-1.0, 1.0))).round() as u8
    };
    json!({"r": level(0.0), "g": level(8.0), "b": level(4.0)})
}
