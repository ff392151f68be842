//! The `pick` domain and command.

use std::fs;
use std::path::Path;

use serde_json::json;
use whichone::dialogue::Alternative;
use whichone::program::Sheet;
use whichone::{Action, Domain, Session, Settings, Table};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn table(path: &str) -> Table {
    let sheet = Sheet::read(path, &fs::read(Path::new(ROOT).join(path)).unwrap()).unwrap();
    Domain::builtin("pick").unwrap().with_rows(&sheet).unwrap()
}

fn after(table: &Table, text: &str) -> Session {
    let mut session = table.start().unwrap();
    session.hear(text).unwrap();
    session
}

/// Has one conversation of exchanges.txt.
fn converse(table: &Table, turns: &str) -> Action {
    let mut turns = turns.split(" | ").peekable();
    let facts = turns.next_if(|turn| turn.starts_with("with ")).map(|facts| facts["with ".len()..].to_string());
    let mut session = table.start_with(Settings { facts: Vec::from_iter(facts), ..Settings::default() }).unwrap();
    while let Some(turn) = turns.next() {
        match turn.strip_prefix('<') {
            Some(question) => session.said(question).unwrap(),
            None => session.hear(turn.trim_end_matches('+')).unwrap(),
        };
        if !turn.starts_with('<') && !turn.ends_with('+') && turns.peek().is_some_and(|next| !next.starts_with('<')) {
            assert!(!session.act().unwrap().done, "it ended after `{turn}`");
        }
    }
    session.act().unwrap()
}

#[test]
fn exchanges_end_as_a_person_would_expect() {
    let (mut current, mut failures) = (None, vec![]);
    for line in include_str!("../pick/exchanges.txt").lines().filter(|line| !line.starts_with('%')) {
        if line.starts_with('[') {
            current = Some(table(line.trim_matches(['[', ']'])));
        }
        let Some((turns, expected)) = line.split_once(" => ") else { continue };
        let Action { say, selected, outcome, .. } = converse(current.as_ref().unwrap(), turns);
        let found = match outcome {
            _ if expected.starts_with('"') => format!("\"{}\"", say.as_deref().unwrap()),
            _ if !selected.is_empty() => Vec::from_iter(selected.iter().map(usize::to_string)).join(" "),
            outcome => outcome.unwrap_or("asks".into()),
        };
        failures.extend((found != expected).then(|| format!("{line}\n    but {found}: {say:?}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn options_carry_their_fields_and_wording_goes_back_to_the_host() {
    let mut session = table("examples/devices.csv").start().unwrap();
    assert_eq!(session.hear("Turn off the overhead light").unwrap().unused, ["turn", "off"]);
    let question = session.act().unwrap();
    assert_eq!((question.about.unwrap().as_str(), question.options[2].fields["room"].as_str()), ("room", "Garage"));
    session.hear_option(2).unwrap();
    assert_eq!(session.act().unwrap().select, Some(2));
}

#[test]
fn a_recognisers_guesses_are_summed_as_one_turn() {
    let table = table("examples/devices.csv");
    let guess = |session: &mut Session, guesses: &[(&str, f64)]| {
        let guesses = guesses.iter().map(|(text, p)| Alternative { text: text.to_string(), p: *p });
        session.hear_alternatives(guesses.collect()).unwrap();
        session.act().unwrap()
    };
    assert_eq!(guess(&mut table.start().unwrap(), &[("the metal", 0.7), ("the kettle", 0.3)]).select, Some(8));

    let mut session = table.start().unwrap();
    let split = guess(&mut session, &[("speaker 1", 0.4), ("speaker 2", 0.3), ("the speaker 2", 0.3)]);
    assert_eq!((split.done, split.reply.belief[0].item), (false, 10));
    assert!((split.reply.belief[0].p - 0.6).abs() < 0.02);
    assert_eq!(table.replay(&session.episode()).unwrap().reply().unwrap().belief, split.reply.belief);

    let mut session = after(&table, "ceiling fan");
    session.said("Bedroom?").unwrap();
    assert!(!guess(&mut session, &[("yes", 0.55), ("no", 0.45)]).done);
}

#[test]
fn what_was_said_of_a_removed_item_never_passes_to_another() {
    let table = table("examples/devices.csv");
    let mut session = after(&table, "the overhead light");
    session.act().unwrap();
    session.change_items(&[], &[0]).unwrap();
    session.hear("the first one").unwrap();
    let end = session.act().unwrap();
    assert_eq!((end.selected.len(), end.say.unwrap().as_str()), (0, "That one is no longer there."));

    let mut session = after(&table, "the toaster");
    assert!(session.change_items(&[json!({"name": "Toaster"})], &[13]).is_err());
    session.change_items(&[json!({"name": "Toaster", "colour": "red"})], &[3]).unwrap();
    assert_eq!(session.act().unwrap().select, Some(12));
    assert_eq!(after(&table, "the toaster").act().unwrap().outcome.unwrap(), "no_match");
}

#[test]
fn a_large_table_gets_open_questions_about_what_people_know() {
    let syllables = ["ka", "lor", "mi", "den", "su", "pra", "vel", "tho", "bin", "gar"];
    let word = |n: usize| String::from_iter([n % 10, n / 10 % 10, n / 100 % 10].map(|at| syllables[at]));
    let row = |n: usize| {
        json!({"id": format!("r{n}"), "shop": format!("{} Bakery", word(n % 40)), "town": word(500 + n / 7),
               "latitude": 40.0 + n as f64 / 997.0})
    };
    let table = Domain::builtin("pick").unwrap().with_items((0..600).map(row)).unwrap();
    let mut session = after(&table, &format!("show me the {} bakery", word(23)));
    session.rest();
    assert_eq!(session.act().unwrap().say.unwrap(), "Which town?");
    session.hear(&format!("I believe it's in {}", word(500 + 343 / 7))).unwrap();
    assert_eq!(session.act().unwrap().select, Some(343));
    assert_eq!(after(&table, "the highest latitude").act().unwrap().select, Some(599));
}

#[cfg(feature = "cli")]
mod command {
    use super::*;
    use crate::commands::{folder_with, whichone};

    #[test]
    fn it_prints_the_row_or_lists_the_candidates() {
        let run = |arguments: &str, answers| {
            whichone(ROOT.as_ref(), &format!("pick examples/devices.csv {arguments}"), answers)
        };
        let asked = run("--ask overhead light", "the kitchen one\n");
        assert_eq!(asked.err, "In the Office, Kitchen or Garage?\n");
        assert_eq!((asked.status, asked.out.as_str()), (0, "Overhead Light\tKitchen\tLumo\t18\t2019-11-02\n"));

        let unsure = run("overhead light", "kitchen\n");
        assert_eq!((unsure.status, unsure.out.as_str(), unsure.err.matches("Overhead Light").count()), (1, "", 3));
        let absent = run("toaster", "");
        assert_eq!((absent.status, absent.err.trim()), (1, r#"error: Nothing matches "toaster"."#));
    }

    #[test]
    fn cells_come_back_as_written_and_never_drive_the_terminal() {
        let folder = folder_with(&[("t.csv", "name;zip;price\nLamp \u{1b}[2J\u{9b};00501;1,50\nLamp B;00502;2,50\n")]);
        let json = whichone(folder.path(), "pick t.csv 00501 --json", "").out;
        assert_eq!(json, "{\"name\":\"Lamp \\u001b[2J\\u009b\",\"zip\":\"00501\",\"price\":\"1,50\"}\n");
        for arguments in ["pick t.csv lamp", "pick t.csv --ask lamp"] {
            let finished = whichone(folder.path(), arguments, "first\n");
            assert!(!(finished.out + &finished.err).contains(['\u{1b}', '\u{9b}']));
        }
    }

    #[test]
    fn the_server_takes_alternatives_and_changes_of_items() {
        let requests = [
            json!({"op": "start", "session": "a"}),
            json!({"op": "items", "session": "a", "add": [{"name": "Toaster"}], "remove": [8]}),
            json!({"op": "hear", "session": "a", "alternatives": [{"text": "poster", "p": 0.6}, {"text": "toaster", "p": 0.4}]}),
            json!({"op": "act", "session": "a"}),
        ];
        let input = String::from_iter(requests.map(|request| format!("{request}\n")));
        let replies = whichone(ROOT.as_ref(), "serve pick --items examples/devices.csv", input).out;
        assert!(replies.lines().last().unwrap().contains(r#""select":12"#), "{replies}");
    }
}
