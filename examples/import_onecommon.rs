//! Turns the annotated OneCommon dialogues (Udagawa and Aizawa 2019, 2020) into episodes.
//!
//! ```text
//! cargo run --release --example import_onecommon -- train_reference_1.txt > train.jsonl
//! ```
//!
//! Each line of the input is one player's side of a dialogue, and becomes one episode, whose target is the dot that
//! the player selected. With the other side's line, the crowd workers' labels become these facts:
//!
//! - `referent(Turn, Dots)`: a noun phrase of the turn means these dots, as far as the player sees them;
//! - `in_common(Turn, Share)`: the share of the dots mentioned in the turn that both players see;
//! - `partner_dot(Key, X, Y, Size, Shade)`: the other view, where a shared dot's key is its index in this one.

use std::collections::{BTreeSet, HashMap};
use std::error::Error;
use std::io::{BufWriter, Write, stdout};
use std::process::ExitCode;

use serde_json::json;
use whichone::{Episode, Side, Turn};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A dot's x, y, size and shade are each stored as (value - middle) / scale.
const UNITS: [(f64, f64); 4] = [(215.0, 200.0), (215.0, 200.0), (10.0, 3.0), (128.0, 75.0)];

/// One player's side of a dialogue.
struct Player {
    chat: String,
    /// Each dot's number on the whole board.
    ids: Vec<usize>,
    dots: Vec<[i64; 4]>,
    turns: Vec<Turn>,
    /// For each of the player's noun phrases: its turn, from 1, and the ids of the dots meant.
    referents: Vec<(usize, Vec<usize>)>,
    selected: usize,
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path] = &arguments[..] else {
        eprintln!("usage: import_onecommon DIALOGUES.txt > EPISODES.jsonl");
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
    let text = std::fs::read_to_string(path)?;
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let players = lines.map(|(number, line)| read_player(line).map_err(|problem| format!("line {number}: {problem}")));
    let players = players.collect::<std::result::Result<Vec<_>, _>>()?;
    let mut chats = HashMap::<_, Vec<_>>::new();
    players.iter().for_each(|player| chats.entry(&player.chat).or_default().push(player));

    let mut out = BufWriter::new(stdout().lock());
    for me in &players {
        let partner = chats[&me.chat].iter().find(|other| !std::ptr::eq(**other, me));
        let partner = partner.ok_or_else(|| format!("dialogue {} has only one side", me.chat))?;
        out.write_all(episode(me, partner).to_line().as_bytes())?;
    }
    Ok(out.flush()?)
}

fn episode(me: &Player, partner: &Player) -> Episode {
    let index = |id: &usize| me.ids.iter().position(|own| own == id);
    let mut facts = vec![];
    for turn in 1..=me.turns.len() {
        let phrases = me.referents.iter().chain(&partner.referents).filter(|(of, _)| *of == turn);
        let mentioned: BTreeSet<_> = phrases.clone().flat_map(|(_, ids)| ids).collect();
        let common = mentioned.iter().filter(|id| me.ids.contains(id) && partner.ids.contains(id)).count();
        if !mentioned.is_empty() {
            facts.push(format!("in_common({turn}, {:.2}).", common as f64 / mentioned.len() as f64));
        }
        for (_, ids) in phrases {
            let seen: Vec<_> = ids.iter().filter_map(index).map(|at| at.to_string()).collect();
            facts.extend((!seen.is_empty()).then(|| format!("referent({turn}, {{{}}}).", seen.join(", "))));
        }
    }
    for (id, [x, y, size, shade]) in partner.ids.iter().zip(&partner.dots) {
        let key = index(id).map_or(format!("unshared({id})"), |at| at.to_string());
        facts.push(format!("partner_dot({key}, {x}, {y}, {size}, {shade})."));
    }
    let items = me.dots.iter().map(|[x, y, size, shade]| json!({"x": x, "y": y, "size": size, "shade": shade}));
    let mut episode = Episode { items: items.collect(), turns: me.turns.clone(), ..Episode::default() };
    episode.participant = Some(me.chat.clone());
    episode.condition = Some(format!("{} shared", partner.ids.iter().filter_map(index).count()));
    (episode.settings.target, episode.settings.facts) = (Some(me.selected), facts);
    episode
}

fn read_player(line: &str) -> Result<Player> {
    let (ids, view) = (numbers::<usize>(line, "real_ids")?, numbers::<f64>(line, "input")?);
    if view.len() != 4 * ids.len() {
        return Err("<input> needs four numbers for each of the <real_ids>".into());
    }
    let unscaled = |dot: &[f64]| std::array::from_fn(|at| (UNITS[at].0 + UNITS[at].1 * dot[at]).round() as i64);
    let (turns, turn_of) = read_turns(tag(line, "dialogue")?);

    // A noun phrase is its first token, two more positions, and a bit for each dot.
    let mut referents = vec![];
    for phrase in numbers::<usize>(line, "referents")?.chunks(3 + ids.len()) {
        let turn = turn_of.get(phrase[0]).ok_or("a referent lies beyond the dialogue")?;
        let meant = ids.iter().zip(phrase.iter().skip(3)).filter(|(_, bit)| **bit == 1);
        referents.push((*turn, meant.map(|(id, _)| *id).collect()));
    }
    let selected = tag(line, "output")?.parse().ok().filter(|dot| *dot < ids.len()).ok_or("<output> is no dot")?;
    let (chat, dots) = (tag(line, "chat_id")?.to_string(), view.chunks(4).map(unscaled).collect());
    Ok(Player { chat, ids, dots, turns, referents, selected })
}

/// The turns that have words, and the number of each token's turn.
fn read_turns(dialogue: &str) -> (Vec<Turn>, Vec<usize>) {
    let (mut turns, mut turn_of) = (vec![], vec![]);
    let tokens: Vec<_> = dialogue.split_whitespace().collect();
    let is_end = |token: &&str| matches!(*token, "<eos>" | "<selection>");
    for tokens in tokens.split_inclusive(is_end) {
        let words: Vec<_> = tokens[1..].iter().copied().filter(|token| !is_end(token)).collect();
        if !words.is_empty() {
            turns.push(Turn::text(if tokens[0] == "YOU:" { Side::Me } else { Side::Partner }, &words.join(" ")));
        }
        turn_of.extend(tokens.iter().map(|_| turns.len()));
    }
    (turns, turn_of)
}

fn tag<'a>(line: &'a str, name: &str) -> Result<&'a str> {
    let inside = line.split_once(&format!("<{name}>")).and_then(|(_, rest)| rest.split_once(&format!("</{name}>")));
    Ok(inside.ok_or_else(|| format!("there is no <{name}>"))?.0.trim())
}

fn numbers<T: std::str::FromStr>(line: &str, name: &str) -> Result<Vec<T>> {
    let parse = |word: &str| word.parse().map_err(|_| format!("`{word}` does not belong in <{name}>").into());
    tag(line, name)?.split_whitespace().map(parse).collect()
}
