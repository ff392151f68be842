//! Table 1 of Chiu, Zhao, Rush and Fried: how often a plan would be taken for the wrong dots.
//!
//! ```text
//! cargo run --release --example import_onecommon -- valid_reference_1.txt > valid.jsonl
//! cargo run --release --example onecommon_plans -- valid.jsonl
//! ```
//!
//! `dots` reads a real dialogue, and each turn is passed on to `dots-symbolic` as a plan and an answer. Before each of
//! the player's turns the planner proposes a plan, whose features go straight to the other player's view.

use std::collections::BTreeSet;
use std::error::Error;
use std::process::ExitCode;

use rayon::prelude::*;
use serde_json::json;
use whichone::{Domain, Episode, Session, Settings, Side, Table, Turn};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Each policy, with the published counts: for 4, 5 and 6 shared dots, in all, and on the first turn.
const PUBLISHED: [(&str, [usize; 5]); 2] = [("paper", [26, 12, 5, 43, 12]), ("no-unshared", [70, 61, 22, 153, 22])];

/// The likeliest group of dots for the latest turn, and the chance that both players see what it describes.
const TOPIC: &str = "last_stage(T), not turn(T + 1, _),
    (_, Group) = #max { (P, G) : interpretation((_, G, true), P) },
    Seen = #sum { P, D, G : interpretation((D, G, true), P) }";

#[derive(Clone, Copy, PartialEq)]
enum Resolved {
    Rightly,
    Wrongly,
    NotAtAll,
}

struct Proposal {
    policy: &'static str,
    shared: usize,
    is_first: bool,
    resolved: Resolved,
}

/// The other player's view. A shared dot's key is its index in ours.
struct OtherView {
    table: Table,
    keys: Vec<String>,
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path] = &arguments[..] else {
        eprintln!("usage: onecommon_plans EPISODES.jsonl");
        return ExitCode::from(2);
    };
    match propose_all(path) {
        Ok(proposals) => {
            print_table(&proposals);
            ExitCode::SUCCESS
        }
        Err(problem) => {
            eprintln!("{path}: {problem}");
            ExitCode::FAILURE
        }
    }
}

fn propose_all(path: &str) -> Result<Vec<Proposal>> {
    let (english, symbolic) = (Domain::builtin("dots")?, Domain::builtin("dots-symbolic")?);
    let episodes = Episode::read_all(path, std::fs::read(path)?)?;
    let each = episodes.par_iter().map(|episode| propose_in(episode, &english, &symbolic));
    Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn propose_in(episode: &Episode, english: &Domain, symbolic: &Domain) -> Result<Vec<Proposal>> {
    let mut reader = english.with_items(&episode.items)?.start_with(episode.settings.clone())?;
    let (table, other) = (symbolic.with_items(&episode.items)?, OtherView::of(&mut reader, symbolic)?);
    let start = |policy: &str| table.start_with(Settings { policy: Some(policy.into()), ..Settings::default() });
    let mut planners = [start(PUBLISHED[0].0)?, start(PUBLISHED[1].0)?];
    let shared = other.keys.iter().filter(|key| key.parse::<usize>().is_ok()).count();

    let mut proposals = vec![];
    for (before, turn) in episode.turns.iter().enumerate() {
        for (planner, (policy, _)) in planners.iter_mut().zip(PUBLISHED).filter(|_| turn.by == Side::Me) {
            proposals.push(Proposal { policy, shared, is_first: before == 0, resolved: other.resolve(planner)? });
        }
        reader.take(turn.clone())?;
        let answers = rows(&mut reader, &format!("verdict_on({before}, Verdict)"))?;
        let mut moves = Vec::from_iter(answers.into_iter().flatten().take(1));
        // Dots of the partner's that we do not see teach nothing.
        let topic = rows(&mut reader, TOPIC)?.pop();
        if let Some(row) = topic.filter(|row| turn.by == Side::Me || row[2].parse().is_ok_and(|seen: f64| seen > 0.5)) {
            let patterns = rows(&mut planners[0], &format!("pattern({}, Pattern)", row[1]))?;
            moves.extend(patterns.iter().map(|row| format!("ask({})", row[0])));
        }
        for planner in planners.iter_mut().filter(|_| !moves.is_empty()) {
            planner.take(Turn { by: turn.by, moves: moves.clone(), ..Turn::default() })?;
        }
    }
    Ok(proposals)
}

impl OtherView {
    fn of(reader: &mut Session, symbolic: &Domain) -> Result<OtherView> {
        let (mut keys, mut dots) = (vec![], vec![]);
        for row in rows(reader, "partner_dot(Key, X, Y, Size, Shade)")? {
            let number = |column: usize| row[column].parse::<f64>();
            dots.push(json!({"x": number(1)?, "y": number(2)?, "size": number(3)?, "shade": number(4)?}));
            keys.push(row[0].clone());
        }
        Ok(OtherView { table: symbolic.with_items(dots)?, keys })
    }

    /// Whether the planner's best plan picks out, in this view, a group that it also picks out in the planner's.
    fn resolve(&self, planner: &mut Session) -> Result<Resolved> {
        let meant = rows(planner, "best_plan(Plan), pattern(Plan, Pattern), pattern(Group, Pattern)")?;
        let mut listener = self.table.start()?;
        listener.take(Turn { moves: vec![format!("ask({})", meant[0][1])], ..Turn::default() })?;
        let found = rows(&mut listener, "resolved(_, _, Group)")?;
        let is_meant = |row: &Vec<String>| {
            let keys: BTreeSet<_> = members(&row[0]).map(|dot| self.keys[dot].parse().ok()).collect();
            meant.iter().any(|row| keys == members(&row[2]).map(Some).collect())
        };
        Ok(match found.iter().any(is_meant) {
            true => Resolved::Rightly,
            false if found.is_empty() => Resolved::NotAtAll,
            false => Resolved::Wrongly,
        })
    }
}

/// The answers to a query, each value written as in a rule file.
fn rows(session: &mut Session, query: &str) -> Result<Vec<Vec<String>>> {
    let world = session.world();
    let rows = world.query(query)?.rows;
    Ok(rows.iter().map(|row| row.iter().map(|value| world.terms().show(*value).to_string()).collect()).collect())
}

fn members(set: &str) -> impl Iterator<Item = usize> {
    set.split(['{', ',', '}']).filter_map(|dot| dot.parse().ok())
}

fn print_table(proposals: &[Proposal]) {
    let print = |name: &str, [four, five, six, total, first]: [usize; 5]| {
        println!("{name:<42}{four:>9}{five:>6}{six:>6}{total:>7}{first:>12}");
    };
    println!("{} turns\n", proposals.len() / PUBLISHED.len());
    println!("{:<42}{:>9}{:>6}{:>6}{:>7}{:>12}", "wrongly resolved plans", "4 shared", 5, 6, "total", "first turn");
    for (policy, published) in PUBLISHED {
        let counts = |wrong: &[Resolved]| {
            let failed = proposals.iter().filter(|plan| plan.policy == policy && wrong.contains(&plan.resolved));
            let [four, five, six] = [4, 5, 6].map(|shared| failed.clone().filter(|plan| plan.shared == shared).count());
            [four, five, six, failed.clone().count(), failed.filter(|plan| plan.is_first).count()]
        };
        print(policy, counts(&[Resolved::Wrongly]));
        print("  published", published);
        print("  counting plans with no match at all", counts(&[Resolved::Wrongly, Resolved::NotAtAll]));
    }
}
