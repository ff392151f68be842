//! What helps an author: `check`, reloading on save, and the REPL's accounts of what happened.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use insta::assert_snapshot;

use crate::commands::{cafe, edit, folder_with, spawn, whichone};

#[test]
fn check_finds_mismatches_between_files() {
    let grammar = "// #include \"starter.pest\"\n";
    let cases = [
        ("grammars/more.pest", format!("{grammar}description = {{ shout? ~ SUPER }}\nshout = {{ \"hey\" }}")),
        ("grammars/more.pest", format!("{grammar}forgotten = {{ \"hey\" }}")),
        ("rules/more.rules", "loud :- node(_, denail).".into()),
        ("rules/more.rules", "loud :- node(_, name).".into()),
        ("rules/more.rules", "next(stop, 9) :- sold_out(_).".into()),
        ("rules/more.rules", "next(apologise(X), -1) :- item(X).".into()),
        ("rules/more.rules", "repeat(a, b).".into()),
        ("models/starter.params.json", r#"{"version": 1, "params": {"noise": {"value": 0.1}}}"#.into()),
    ];
    let found = cases.map(|(name, text)| {
        let folder = cafe();
        fs::write(folder.path().join("cafe").join(name), &text).unwrap();
        let finished = whichone(folder.path(), "check cafe", "");
        assert_eq!(finished.status, 1, "{text}");
        format!("{name}: {text}\n\n{}", finished.err)
    });
    assert_snapshot!(found.join("\n\n"));
}

#[test]
fn a_save_replays_the_conversation_and_a_broken_one_keeps_the_program() {
    let folder = cafe();
    let mut repl = spawn(folder.path(), "repl cafe");
    let (mut typed, mut errors) = (repl.stdin.take().unwrap(), BufReader::new(repl.stderr.take().unwrap()).lines());
    let mut shown = BufReader::new(repl.stdout.take().unwrap()).lines();
    let mut wait_for = |words: &str| assert!(shown.any(|line| line.unwrap().contains(words)), "{words}");
    writeln!(typed, "coffee").unwrap();
    wait_for("Black coffee or iced coffee?");
    edit(&folder, "\" or \"", "\", or else \"");
    wait_for("Black coffee, or else iced coffee?");
    edit(&folder, "informant(partner).", "informant(Partner).");
    assert!(errors.any(|line| line.unwrap().contains("the last good program stays")));
    writeln!(typed, "the second").unwrap();
    wait_for("Here is your iced coffee.");
    drop(typed);
    assert!(repl.wait().unwrap().success());
}

#[test]
fn the_repl_says_where_a_parse_stopped_and_what_moved_the_belief() {
    let lines = ":parse I'd like, not the\n:match denial not tea\n:match denail tea\n:hear tea, not iced\n\
                 :hear oops, I meant coffee\n:effects\n:effects 0 9\n";
    let finished = whichone(cafe().path(), "repl cafe", lines);
    assert_snapshot!(finished.out + &finished.err);
}

#[test]
fn the_repl_says_why_a_fact_does_not_hold() {
    let rules = "door(hall, den; den, attic; cellar, hall). locked(attic). width(hall, 1; den, 8; attic, 3).
        reach(hall).
        reach(Y) :- reach(X), door(X, Y), not locked(Y).
        roomy :- width(_, W), W > 9.
        busy(X) :- reach(X), #count { Y : door(X, Y) } > 1.";
    let lines =
        ":why reach(attic)\n:why reach(cellar)\n:why roomy\n:why busy(_)\n:why door(den, hall)\n:why not reach(den)\n";
    let finished = whichone(folder_with(&[("a.rules", rules)]).path(), "repl a.rules", lines);
    assert_snapshot!(finished.out + &finished.err);
}

#[test]
fn the_graph_is_exported_with_its_texts_as_text() {
    let folder = cafe();
    fs::write(
        folder.path().join("cafe/rules/more.rules"),
        r#"next(odd("<b>&\"\\"), 9). say(odd(X), X) :- given(odd(X))."#,
    )
    .unwrap();
    let lines = ":hear tea\n:hear oops, I meant coffee\n:act\n:graph talk.svg\n:graph talk.dot\n:graph talk.png\n";
    assert!(whichone(folder.path(), "repl cafe", lines).err.contains(".svg or .dot"));
    let [svg, dot] = ["talk.svg", "talk.dot"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>") && svg.contains("correction"), "{svg}");
    assert_snapshot!(dot);
}
