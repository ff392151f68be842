//! Each limit in docs/limits.md, with the command's memory and processor time capped.
//!
//! `WHICHONE_RELEASE=target/release/whichone` tests that build, under a cap on time that is ten times as tight.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value as Json, json};

use crate::commands::folder_with;

const MEMORY_KILOBYTES: usize = 2 << 20;

/// The system ends it if it takes twice these seconds.
fn capped(folder: &Path, arguments: &str, seconds: usize) -> Command {
    let release = std::env::var_os("WHICHONE_RELEASE").map(|path| fs::canonicalize(path).unwrap());
    let seconds = seconds * if release.is_some() { 2 } else { 20 };
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -v {MEMORY_KILOBYTES}; ulimit -t {seconds}; exec \"$0\" {arguments}")]);
    command.arg(release.unwrap_or(PathBuf::from(env!("CARGO_BIN_EXE_whichone")))).current_dir(folder);
    command.env("RAYON_NUM_THREADS", "2");
    command
}

fn start(session: &str) -> String {
    json!({"op": "start", "session": session, "items": [{"name": "tea"}, {"name": "coffee"}]}).to_string()
}

fn hear(session: &str, text: &str) -> String {
    json!({"op": "hear", "session": session, "text": text}).to_string()
}

/// The reply to the last request. Around them all, another session must go on unharmed.
fn last_reply(folder: &Path, domain: &str, requests: &[String], seconds: usize) -> Json {
    let lines = [&[start("other"), start("a")], requests, &[hear("other", "coffee")]].concat();
    fs::write(folder.join("requests"), lines.join("\n")).unwrap();
    let output = capped(folder, &format!("serve {domain} < requests"), seconds).output().unwrap();
    assert!(output.status.success(), "{}: {:.100}", output.status, requests[0]);
    let replies = Vec::from_iter(output.stdout.lines().map(Result::unwrap));
    let [.., last, unharmed] = &replies[..] else { panic!() };
    assert!(replies.len() == lines.len() && unharmed.starts_with(r#"{"belief":[{"item":1,"p":0.98}"#), "{unharmed}");
    serde_json::from_str(last).unwrap()
}

#[test]
fn a_request_past_a_limit_is_refused_and_harms_no_other_session() {
    let folder = folder_with(&[]);
    let request = |op: &str, field: &str, value: Json| json!({"op": op, "session": "a", field: value}).to_string();
    let long_turn = json!({"version": 1, "turns": [{"by": "me", "moves": vec!["yes"; 401]}]});
    for (line, words) in [
        (hear("a", &"a".repeat(65 << 20)), "at most 67108864 bytes"),
        (format!(r#"{{"op":"start","session":"b","items":[{}0]}}"#, "0,".repeat(20_000_000)), "5000000 commas"),
        (format!(r#"{{"op":"start","session":"b","items":{}"#, "[".repeat(1_000_000)), "recursion limit"),
        (start(&"b".repeat(1001)), "at most 1000 bytes"),
        (request("facts", "facts", json!("menu(1). ".repeat(1_000_000))), "at most 4194304 bytes"),
        (request("facts", "facts", json!("menu(1..1e12)")), "limit of"),
        (request("query", "text", json!("item(X), ".repeat(100_000))), "at most 100000 bytes"),
        (request("query", "text", json!("(".repeat(50_000))), "100 deep"),
        (request("query", "text", json!("X = 1..1e6, Y = 1..1e6, X + Y < 0")), "steps"),
        (request("query", "text", json!("X = 1..1e6, Y = 1..1e6")), "limit of"),
        (request("query", "text", json!("sum(erf(erf(erf(a * b))) for a in 1..9000, b in 1..9000)")), "limit"),
        (
            json!({"op": "restore", "session": "b", "items": [{"name": "a"}], "saved": long_turn}).to_string(),
            "400 moves",
        ),
    ] {
        let reply = last_reply(folder.path(), "starter", &[line], 1);
        assert!(reply["error"]["message"].as_str().is_some_and(|message| message.contains(words)), "{words}: {reply}");
    }
    for text in ["tea ".repeat(10_000_000), "not (".repeat(2000), "t".repeat(1_000_000)] {
        assert_eq!(last_reply(folder.path(), "starter", &[hear("a", &text)], 1)["complete"], false);
    }
}

#[test]
fn a_runaway_rule_harms_no_other_session() {
    let folder = folder_with(&[]);
    assert!(capped(folder.path(), "new cafe", 1).output().unwrap().status.success());
    for runaway in ["up(N + 1) :- up(N).", "up(f(N, N)) :- up(N).", "up(A + B + 1) :- up(A), up(B)."] {
        let rules =
            format!("up(0) :- committed(partner, described(has({{\"tea\"}}))). {runaway} next(stop, N) :- up(N).");
        fs::write(folder.path().join("cafe/rules/runaway.rules"), rules).unwrap();
        let requests = [hear("a", "tea"), json!({"op": "act", "session": "a"}).to_string()];
        assert_eq!(last_reply(folder.path(), "cafe", &requests, 1)["error"]["code"], "limit", "{runaway}");
    }
}

#[test]
fn turns_and_sessions_are_counted() {
    let folder = folder_with(&[("items.csv", "name\ntea\ncoffee\n")]);
    let turns = last_reply(folder.path(), "starter", &vec![hear("a", "hello"); 1001], 1);
    assert!(turns["error"]["message"].as_str().unwrap().contains("1000 turns"), "{turns}");
    let starts =
        Vec::from_iter((0..99_999).map(|number| json!({"op": "start", "session": number.to_string()}).to_string()));
    let sessions = last_reply(folder.path(), "starter --items items.csv", &starts, 10);
    assert!(sessions["error"]["message"].as_str().unwrap().contains("100000 sessions"), "{sessions}");
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let nested = format!("p({}1{}).", "f(".repeat(100_000), ")".repeat(100_000));
    let table = format!("a,b,c,d\n{}", "1,2,3,4\n".repeat(2_600_000));
    let folder = folder_with(&[("ok.rules", "p(R) :- row(R)."), ("table.csv", &table)]);
    File::create(folder.path().join("huge.csv")).unwrap().set_len(513 << 20).unwrap();
    for (name, text, words) in [
        ("a.rules", &nested[..], "100 deep"),
        ("a.rules", "n(0). n(X + 1) :- n(X).", "rounds"),
        ("a.rules", "n(z). n(s(X)) :- n(X).", "200 deep"),
        ("a.rules", "p(X, Y) :- X = 1..1e6, Y = 1..1e6.", "limit of"),
        ("a.rules", "p(f(X), concat(Y)) :- X = 1..1e6, Y = 1..1e6.", "limit of"),
        ("a.rules", "p :- X = 1..1e300, X < 0.", "steps"),
        ("a.rules", "p(N) :- N = #count { X, Y : X = 1..1e6, Y = 1..1e6 }.", "steps"),
        ("a.rules", "t(\"a\"). t(concat(T, T)) :- t(T). p(X, Y) :- t(T), X = 1..1e6, Y = concat(X, T).", "steps"),
        ("a.model", "let f(n) = f(n + 1). query q = f(0).", "20000"),
        (
            "a.model",
            "let f(n, k) = if n = 0 then k else f(n - 1, 2 * k) + f(n - 1, 2 * k + 1). query q = f(40, 1).",
            "steps",
        ),
        ("a.model", "query q = uniform(subsets(1..100, 10)).", "steps"),
        ("a.model", "query q = sum(sin(a * b + c) for a in 1..999, b in 1..999, c in 1..999).", "cells"),
        ("a.model", "query q(a in 1..5000, b in 1..5000) = a * b.", "limit"),
        ("ok.rules --data table.csv", "", "10000000 cells"),
        ("ok.rules --data huge.csv", "", "512 MB"),
    ] {
        // A batch job may derive ten million facts, so it takes some seconds to find that it has too many.
        fs::write(folder.path().join(name), text).unwrap();
        let output =
            capped(folder.path(), &format!("run {name}"), if name == "a.rules" { 8 } else { 2 }).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.contains(words),
            "{text:.80}: {} {message:.300}",
            output.status
        );
    }
}

/// `WHICHONE_CASES=50` makes it a million turns.
#[test]
fn memory_stays_flat_over_many_turns_of_new_words() {
    let (folder, conversations) = (folder_with(&[]), 5000 * crate::effort() as usize);
    let mut server = capped(folder.path(), "serve starter", conversations / 500);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut requests = BufWriter::new(server.stdin.take().unwrap());
    let writer = std::thread::spawn(move || {
        for number in 0..conversations {
            let word = String::from_iter(number.to_string().bytes().map(|digit| char::from(digit + b'a' - b'0')));
            let [act, end] = ["act", "end"].map(|op| json!({"op": op, "session": word}).to_string());
            let (opening, said) =
                (start(&word).replace("tea", &format!("{word} tea")), hear(&word, &format!("zz{word}")));
            writeln!(requests, "{}", [opening, said, act.clone(), hear(&word, &word), act, end].join("\n")).unwrap();
        }
        requests.flush().map(|()| requests).unwrap()
    });
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let [early, late] = [conversations / 5, conversations - conversations / 5].map(|count| {
        replies.by_ref().take(6 * count).for_each(|reply| assert!(!reply.unwrap().starts_with("{\"error")));
        let status = fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap()
    });
    drop(writer.join());
    assert!(server.wait().unwrap().success() && late < early + 1024, "{early} kB, and then {late} kB");
    println!("{early} kB, and then {late} kB");
}
