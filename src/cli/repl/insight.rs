//! The REPL's accounts of a parse, and of how the belief moved.

use std::ops::Range;

use whichone::Result;
use whichone::Session;
use whichone::dialogue::{Offer, Parsed, Preview, Shift, Stop};

use crate::views::{self, BAD, FAINT, GOOD, STRONG, aside, printable, styled};

/// How many rules are named where a parse stopped, and how many things that each wanted.
const MOST_STOPS: usize = 4;
const MOST_WANTED: usize = 6;
/// How many items have a column.
const LIKELIEST: usize = 3;

/// The words, each parse with the places where it stopped, and the readings.
pub fn parse(preview: &Preview) -> String {
    let token = |(at, (written, spelt)): (usize, &(String, String))| {
        let respelt = if written == spelt { String::new() } else { format!("→{spelt}") };
        format!("{}{}", styled(FAINT, format_args!("{}:", at + 1)), printable(&format!("{written}{respelt}")))
    };
    let mut text = format!("  {}\n", Vec::from_iter(preview.tokens.iter().enumerate().map(token)).join(" "));
    for parsed in &preview.parses {
        text += &format!("  {}\n{}", styled(STRONG, format_args!("as {}", parsed.start)), stretches(parsed, preview));
    }
    if preview.parses.is_empty() {
        text += &aside("parse_as names no start rule");
    }
    text += &format!("  {}\n", styled(STRONG, "readings"));
    text += &match &preview.readings[..] {
        [] => aside("  none; ask :why reading"),
        readings => views::aligned(&Vec::from_iter(readings.iter().map(reading))),
    };
    text + &views::passed_over(&preview.unused)
}

fn stretches(Parsed { nodes, stretches, .. }: &Parsed, preview: &Preview) -> String {
    let words = |tokens: &Range<usize>| {
        printable(&Vec::from_iter(preview.tokens[tokens.clone()].iter().map(|(_, spelt)| &**spelt)).join(" "))
    };
    let stop = |Stop { rule, tokens, wanted }: &Stop| {
        let next = preview.tokens.get(tokens.end).map_or("the end".into(), |(_, spelt)| format!("\"{spelt}\""));
        let more = if wanted.len() > MOST_WANTED { " or …" } else { "" };
        let wanted = wanted[..wanted.len().min(MOST_WANTED)].join(" or ");
        let (name, took) = (rule.text(), words(tokens));
        aside(format_args!("  {name} took \"{took}\" and stopped at {next}: it wants {wanted}{more}  % {rule}"))
    };
    let (mut text, mut nodes) = (String::new(), nodes.iter().peekable());
    for stretch in stretches {
        let is_last = stretch.tokens.end == preview.tokens.len();
        let own = std::iter::from_fn(|| nodes.next_if(|(.., tokens)| is_last || tokens.start < stretch.tokens.end));
        let row = |(depth, rule, tokens): &(usize, String, _)| {
            vec![format!("  {}{rule}", "  ".repeat(*depth)), positions(tokens), words(tokens)]
        };
        let mut rows = Vec::from_iter(own.map(row));
        if rows.is_empty() {
            let outcome = if stretch.matched { "  (no node)".into() } else { styled(BAD, "  (skipped)") };
            rows.push(vec![outcome, positions(&stretch.tokens), words(&stretch.tokens)]);
        }
        text += &views::aligned(&rows);
        // A match to the end of the text was not stopped.
        let mut stops = Vec::from_iter(stretch.stops.iter().filter(|_| !(is_last && stretch.matched)));
        stops.sort_by_key(|stop| stop.tokens.start);
        text.extend(stops.into_iter().take(MOST_STOPS).map(stop));
    }
    if stretches.last().map_or(0, |last| last.tokens.end) < preview.tokens.len() {
        text += &aside("  the rest takes too much work to parse");
    }
    text
}

fn reading(Offer { tokens, form, attachment, kept }: &Offer) -> Vec<String> {
    let fate = match attachment {
        None => styled(BAD, format_args!("nowhere to attach; ask :why attach({form}, _, _, _)")),
        Some(_) if !kept => styled(FAINT, "loses to another reading"),
        Some((to, relation)) => styled(GOOD, views::link(relation, *to)),
    };
    vec![format!("  {}", positions(tokens)), form.clone(), fate]
}

fn positions(tokens: &Range<usize>) -> String {
    match tokens.len() {
        0 => String::new(),
        1 => tokens.end.to_string(),
        _ => format!("{}-{}", tokens.start + 1, tokens.end),
    }
}

/// A row for each commitment, and a column for each of these items, or else for the likeliest.
pub fn effects(session: &mut Session, mut items: Vec<usize>) -> Result<String> {
    if items.is_empty() {
        items.extend(session.reply()?.belief.iter().take(LIKELIEST).map(|chance| chance.item));
    }
    let heads = items.iter().map(|item| styled(STRONG, format_args!("item {item}")));
    let mut rows = vec![Vec::from_iter([String::new(), String::new()].into_iter().chain(heads))];
    let mut before = vec![None; items.len()];
    for (at, Shift { moves, gained, lost, chances }) in session.shifts(&items)?.into_iter().enumerate() {
        let signed = |sign, (who, what): &(String, String)| printable(&format!("{sign} {who} {what}"));
        let mut causes =
            Vec::from_iter(lost.iter().map(|one| signed('-', one)).chain(gained.iter().map(|one| signed('+', one))));
        let cells = Vec::from_iter(before.iter().zip(&chances).map(|(before, after)| chance(*before, *after)));
        let has_moved = before.iter().zip(&chances).any(|(a, b)| change(*a, *b).is_some());
        if at == 0 {
            causes.insert(0, "at the start".into());
        } else if causes.is_empty() && has_moved {
            causes.extend(moves.iter().map(|made| format!("  {}: {}", made.by, made.form)));
            causes.extend(moves.is_empty().then(|| "  a turn with no move".to_string()));
        }
        let (number, count) = (moves.last().map_or(String::new(), |made| made.id.to_string()), causes.len());
        // The commitments of one move take effect together, so the chances stand beside the last.
        for (place, cause) in (1..).zip(causes) {
            let cells = cells.iter().filter(|_| place == count).cloned();
            rows.push([number.clone(), cause].into_iter().chain(cells).collect());
        }
        before = chances;
    }
    Ok(views::aligned(&rows))
}

fn chance(before: Option<f64>, after: Option<f64>) -> String {
    let moved = change(before, after).map(|by| styled(if by > 0.0 { GOOD } else { BAD }, format_args!(" {by:+.2}")));
    after.map_or("-".into(), |p| format!("{p:.2}")) + &moved.unwrap_or_default()
}

/// A difference that shows in two decimals.
fn change(before: Option<f64>, after: Option<f64>) -> Option<f64> {
    Some(after? - before?).filter(|by| by.abs() >= 0.005)
}
