//! The built binary, as a user drives it.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;
use whichone::{Domain, Episode};

/// What a command left behind.
pub struct Finished {
    pub status: i32,
    pub out: String,
    pub err: String,
}

pub fn spawn(folder: &Path, arguments: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_whichone"));
    command.args(arguments.split_whitespace()).current_dir(folder).env_remove("CLICOLOR_FORCE");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Runs `whichone` in a folder, with this on its standard input.
pub fn whichone(folder: &Path, arguments: &str, input: impl Into<Vec<u8>>) -> Finished {
    let (mut child, input) = (spawn(folder, arguments), input.into());
    let mut pipe = child.stdin.take().unwrap();
    // A command may end without reading it all.
    std::thread::spawn(move || pipe.write_all(&input).ok());
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Finished { status: output.status.code().unwrap(), out, err }
}

pub fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// A folder in which `whichone new cafe` has been run.
pub fn cafe() -> TempDir {
    let folder = folder_with(&[]);
    assert_eq!(whichone(folder.path(), "new cafe", "").status, 0);
    folder
}

pub fn edit(folder: &TempDir, from: &str, to: &str) {
    let path = folder.path().join("cafe/rules/starter.rules");
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.contains(from), "{from}");
    fs::write(path, text.replace(from, to)).unwrap();
}

#[test]
fn run_reads_a_table() {
    let rules = r#"cheap(Name) :- row(R), field(R, "price", P), P < 2, field(R, "name", Name). #show cheap/1."#;
    let folder = folder_with(&[("a.rules", rules), ("menu.csv", "name;price\ntea\u{1b}[2J;1,50\ncake;4\n")]);
    assert_eq!(whichone(folder.path(), "run a.rules --data menu.csv", "").out, "cheap(\"tea\\u{1b}[2J\").\n");
}

#[test]
fn an_extension_may_be_in_capitals() {
    let folder = folder_with(&[("A.RULES", "p(1 + 1). #show p/1.")]);
    assert_eq!(whichone(folder.path(), "run A.RULES", "").out, "p(2).\n");
}

#[test]
fn mistakes_have_a_status_and_a_message() {
    let folder = folder_with(&[("bad.rules", "p(X)."), ("notes.txt", ""), ("ok.rules", "p.")]);
    for (arguments, status, words) in [
        ("run bad.rules", 1, "bad.rules:1:3"),
        ("run none.rules", 1, "cannot read none.rules"),
        ("run notes.txt", 1, "cannot tell what notes.txt holds"),
        ("run ok.rules --data none.csv", 1, "cannot read none.csv"),
        ("play startr", 1, "did you mean `starter`?"),
        ("serve ./nowhere", 1, "is not a domain"),
        ("serve starter --policy bold", 1, "no policy `bold`"),
        ("serve starter --log nowhere/log", 1, "cannot write nowhere/log"),
        ("new .", 1, "already exists"),
        ("test starter --update", 1, "is built in"),
        ("run", 2, "Usage"),
        ("serve starter --seed x", 2, "--seed"),
    ] {
        let finished = whichone(folder.path(), arguments, "");
        assert!(finished.status == status && finished.err.contains(words), "{arguments}: {}", finished.err);
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = folder_with(&[("many.rules", "n(1..50000).")]);
    for arguments in ["run many.rules", "serve starter", "repl starter", "play starter"] {
        let mut child = spawn(folder.path(), arguments);
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(b"tea\n").ok();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
    }
}

#[test]
fn every_builtin_domain_and_its_copies_pass_their_checks() {
    for name in Domain::builtin_names() {
        let folder = folder_with(&[]);
        for arguments in
            [&format!("test {name}"), &format!("new a --from {name}"), "new b --from a", "check b", "test b"]
        {
            let finished = whichone(folder.path(), arguments, "");
            assert_eq!(finished.status, 0, "{arguments}: {}{}", finished.out, finished.err);
        }
    }
}

#[test]
fn test_shows_what_changed_and_can_accept_it() {
    let folder = cafe();
    edit(&folder, "Here is your", "Enjoy your");
    let differing = whichone(folder.path(), "test cafe", "");
    assert_eq!(differing.status, 1);
    assert!(
        differing.out.contains("-whichone: Here is your coffee.\n+whichone: Enjoy your coffee."),
        "{}",
        differing.out
    );
    assert_eq!(
        ["test cafe --update", "test cafe"].map(|arguments| whichone(folder.path(), arguments, "").status),
        [0, 0]
    );
}

#[test]
fn check_finds_what_the_engine_would_pass_over() {
    let folder = cafe();
    edit(&folder, "selects(", "selcts(");
    edit(&folder, "instructions(", "instructions(1, ");
    edit(&folder, "say(Ask,", "worded(Ask,");
    let Finished { status, err, .. } = whichone(folder.path(), "check cafe", "");
    let wanted = ["the engine reads `selects/2`", "the engine reads `instructions/1`", "has no wording"];
    assert!(status == 1 && wanted.iter().all(|words| err.contains(words)), "{err}");
}

#[test]
fn play_draws_scores_and_logs() {
    let (folder, game) = (folder_with(&[]), Domain::builtin("starter").unwrap().deal(7).unwrap());
    let target = game.partner.settings.target.unwrap();
    let order = game.partner.items[target]["name"].as_str().unwrap();
    let out = whichone(folder.path(), "play starter --seed 7 --log log", format!("{order}\nnever mind\n")).out;
    assert!(
        out.contains("\u{1b}[48;2;40;110;70m") && out.contains("Got it.  1 of 1") && out.contains("Not found.  1 of 2"),
        "{out}"
    );
    let episodes = Episode::read_all("log", fs::read(folder.path().join("log")).unwrap()).unwrap();
    assert_eq!((episodes.len(), episodes[0].settings.target), (2, Some(target)));
}

#[test]
fn scenes_are_drawn_in_half_blocks_with_labels_that_stay_text() {
    let folder = cafe();
    edit(&folder, "canvas(20, Rows)", "canvas(38, 3). shape(3, circle(30, 1.5, 1.4, rgb(9, 9, 9))). rows(Rows)");
    let out = whichone(folder.path(), "repl cafe", ":items [{\"name\": \"茶\\u001b[2J!\"}]\n:scene\n").out;
    assert!(out.contains('▄') && out.contains('▀') && out.contains("茶 [2J!"), "{out}");
}

#[test]
fn the_repl_questions_rule_files() {
    let rules =
        "#defined edge/2.\npath(X, Y) :- edge(X, Y).\npath(X, Z) :- path(X, Y), edge(Y, Z).\nodds(a, 1 / 3; b, 2 / 3).";
    let lines = ":facts edge(a, b). edge(b, c)\n:reload\npath(a, To)\n? odds\n:why path(a, c)\npath(c, _)\n:relations p\n:act\npth(X, Y)\n";
    let finished = whichone(folder_with(&[("paths.rules", rules)]).path(), "repl paths.rules", lines);
    insta::assert_snapshot!(finished.out + &finished.err);
}

#[test]
fn the_repl_talks_as_either_side_and_undoes() {
    let lines = ":hear tea\n:say green tea or iced tea?\n:press 1\n:tree\n:undo\n:undo\n:comm\n? turn\n:deal\n:undo\n";
    let finished = whichone(folder_with(&[]).path(), "repl starter", lines);
    insta::assert_snapshot!(finished.out + &finished.err);
}

#[test]
fn the_transcript_in_the_manual_passes() {
    let (folder, manual) = (cafe(), include_str!("../../docs/commands.md"));
    let transcript = manual.split("```talk\n").nth(1).unwrap().split("```").next().unwrap();
    fs::write(folder.path().join("cafe/tests/manual.talk"), transcript).unwrap();
    let finished = whichone(folder.path(), "test cafe", "");
    assert_eq!(finished.status, 0, "{}", finished.out);
}
