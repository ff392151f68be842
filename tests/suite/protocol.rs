//! `whichone serve`.

use std::fs;
use std::path::Path;

use serde_json::{Value as Json, json};
use whichone::Episode;

use crate::commands::{folder_with, whichone};

const START: &str = r#"{"op":"start","session":"a","items":[{"name":"tea"},{"name":"coffee"}]}"#;

/// One reply for each line.
fn serve(folder: &Path, flags: &str, lines: &[impl AsRef<[u8]>]) -> Vec<Json> {
    let input = Vec::from_iter(lines.iter().map(AsRef::as_ref)).join(&b'\n');
    let finished = whichone(folder, &format!("serve starter {flags}"), input);
    assert_eq!((finished.status, finished.err.as_str(), finished.out.lines().count()), (0, "", lines.len()));
    finished.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_example_in_the_reference_is_what_happens() {
    let example = |mark| {
        Vec::from_iter(include_str!("../../docs/protocol.md").lines().filter_map(|line| line.strip_prefix(mark)))
    };
    let promised = example("< ").into_iter().map(|line| serde_json::from_str::<Json>(line).unwrap());
    let mut replies = serve(folder_with(&[]).path(), "", &example("> "));
    for chance in replies.iter_mut().filter_map(|reply| reply.get_mut("belief")?.as_array_mut()).flatten() {
        chance["p"] = ((chance["p"].as_f64().unwrap() * 1e6).round() / 1e6).into();
    }
    assert_eq!(replies, Vec::from_iter(promised));
}

#[test]
fn a_bad_request_gets_an_error_and_changes_nothing() {
    let (nested, huge) = ("{\"items\":".to_string() + &"[".repeat(10_000), vec![b' '; (64 << 20) + 9]);
    let long_name = json!({"op": "start", "session": "x".repeat(5000), "items": []}).to_string();
    let bad: [(&[u8], _); 19] = [
        (b"", "bad_json"),
        (b"{\"op\":", "bad_json"),
        (b"{\"op\":\"hear\",\"session\":\"a\",\"text\":\"\xff\"}", "bad_json"),
        (nested.as_bytes(), "bad_json"),
        (&huge, "limit"),
        (long_name.as_bytes(), "limit"),
        (br#"["act","a"]"#, "bad_request"),
        (br#"{"op":"sing","session":"a"}"#, "bad_request"),
        (br#"{"op":"act"}"#, "bad_request"),
        (br#"{"op":"hear","session":"a","txt":"tea"}"#, "bad_request"),
        (br#"{"op":"hear","session":"a","text":"tea","option":0}"#, "bad_request"),
        (br#"{"op":"hear","session":"a","option":-1}"#, "bad_request"),
        (br#"{"op":"hear","session":"a","alternatives":[]}"#, "bad_request"),
        (br#"{"op":"act","session":"b"}"#, "unknown_session"),
        (br#"{"op":"start","session":"a"}"#, "bad_request"),
        (br#"{"op":"start","session":"a","items":[3]}"#, "bad_item"),
        (br#"{"op":"start","session":"a","items":[],"facts":"colour(red)"}"#, "unknown_name"),
        (br#"{"op":"query","session":"a","text":"belief(X"}"#, "syntax"),
        (br#"{"op":"end","session":"a","target":2}"#, "bad_request"),
    ];
    let (folder, before, after) = (folder_with(&[]), [START.as_bytes()], [&br#"{"op":"act","session":"a"}"#[..]]);
    let replies = serve(folder.path(), "", &[&before[..], &bad.map(|(line, _)| line), &after].concat());
    for (reply, (_, code)) in replies[1..].iter().zip(bad) {
        assert_eq!(reply["error"]["code"], code, "{reply}");
    }
    assert_eq!(replies.last(), serve(folder.path(), "", &[before, after].concat()).last());
}

#[test]
fn sessions_share_a_table_and_nothing_else() {
    let folder = folder_with(&[("menu.tsv", "name\tprice\ntea\t2\ncoffee\t3\n")]);
    let requests = [
        json!({"op": "start", "session": "a"}),
        json!({"op": "start", "session": "b", "facts": ["lexicon(\"cocoa\")"]}),
        json!({"op": "hear", "session": "a", "text": "coffee"}),
        json!({"op": "said", "session": "b", "text": "tea or coffee?"}),
        json!({"op": "hear", "session": "b", "text": "the former"}),
        json!({"op": "act", "session": "a"}),
        json!({"op": "act", "session": "b"}),
        json!({"op": "query", "session": "a", "text": "lexicon"}),
        json!({"op": "query", "session": "b", "text": "lexicon"}),
        json!({"op": "end", "session": "a"}),
        json!({"op": "act", "session": "a"}),
    ];
    let replies = serve(folder.path(), "--items menu.tsv", &requests.map(|request| request.to_string()));
    assert_eq!([&replies[5]["select"], &replies[6]["select"]], [1, 0]);
    assert_eq!([7, 8].map(|at| replies[at]["rows"].as_array().unwrap().contains(&json!(["cocoa"]))), [false, true]);
    assert_eq!(replies[10]["error"]["code"], "unknown_session");
}

#[test]
fn the_log_goes_on_after_a_torn_line() {
    let folder = folder_with(&[("log", "{\"version\":1,\"turns\":[]}\n{\"version\":1,\"tur")]);
    let rest = [r#"{"op":"hear","session":"a","text":"tea"}"#, r#"{"op":"end","session":"a","target":0,"rating":4}"#];
    serve(folder.path(), "--log log --seed 9", &[START, rest[0], rest[1]]);
    let episodes = Episode::read_all("log", fs::read(folder.path().join("log")).unwrap()).unwrap();
    let [_, Episode { items, settings, rating, turns, .. }] = &episodes[..] else { panic!("{episodes:?}") };
    assert_eq!((items.len(), settings.target, settings.seed, *rating, turns.len()), (2, Some(0), 9, Some(4.0), 1));
}
