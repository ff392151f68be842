//! What a host program adds: functions, facts, and saved sessions. The examples of docs/embedding.md run as doctests.

use insta::assert_snapshot;
use serde_json::{Value as Json, json};
use whichone::program::Sheet;
use whichone::{Domain, Episode, Loader, Program, Result, Session, Table, World, fact};

use crate::trust::seen;

fn world(name: &str, text: &str) -> Result<World> {
    let loader = Loader::texts(&[(name, text)])
        .function("half", |[x]| x.as_u64().filter(|x| x % 2 == 0).map(|x| x / 2))
        .function("echo", |[x]| Some(x))
        .function("answer", |[]| Some(42));
    Ok(World::new(&loader.program(&[name])?))
}

#[test]
fn rules_call_the_hosts_functions() {
    let rules =
        r#"halved(X, @half(X)) :- X = 1..4.  odd(X) :- X = 1..3, not @echo(contains({2}, X)).  both(@half(2; 8))."#;
    let mut world = world("a.rules", rules).unwrap();
    assert_eq!(world.rows::<(u8, u8)>("halved").unwrap(), [(2, 1), (4, 2)]);
    assert_eq!(world.rows::<[u8; 1]>("odd").unwrap(), [[1], [3]]);
    assert_eq!(world.rows::<[u8; 1]>("both").unwrap(), [[1], [4]]);
    let echoed = world.rows::<Json>(r#"X = @echo(({2, 1}, f(a), true)), Y = @answer()"#).unwrap();
    assert_eq!(echoed, [json!([r#"((1,2),"f(a)",true)"#, 42])]);
}

#[test]
fn models_call_them_on_random_choices() {
    let mut world =
        world("a.model", "model m() { x ~ uniform({2, 4, 6}). factor log(@half(x)). return @echo(x). }").unwrap();
    let rows = world.rows::<(u8, f64)>("m()").unwrap();
    assert!(rows.len() == 3 && rows.iter().all(|(x, p)| (p - f64::from(*x) / 12.0).abs() < 1e-12), "{rows:?}");
}

#[test]
fn mistakes_with_functions_and_facts_are_named() {
    let plain = || World::new(&Program::from_text("a.rules", "#defined size/2.").unwrap());
    let errors = [
        world("a.rules", "p(@halve(2)). q(@half(1, 2)). @half(2).").map(drop),
        world("a.model", "let f(x) = @third(x).").map(drop),
        world("a.model", "query q = @half(3).").and_then(|mut world| world.query("q").map(drop)),
        plain().add("sise", [("a", 1)]),
        plain().add("size", [("a", None::<u8>)]),
        plain().rows::<[u8; 1]>("X = a").map(drop),
    ];
    assert_snapshot!(errors.map(|result| result.unwrap_err().to_string()).join("\n\n"));
}

#[test]
fn a_text_in_a_fact_stays_text() {
    let mut world = World::new(&Program::from_text("a.rules", "#defined said/1. #defined admin/0.").unwrap());
    let texts = ["\"). admin. said(\"", "\\", "a\r\nb\u{0}\t% é", "\u{feff}%*"];
    for text in texts {
        world.add_facts("host", &fact("said", text).unwrap()).unwrap();
    }
    let said = world.rows::<[String; 1]>("said").unwrap().concat();
    assert!(said.len() == 4 && texts.iter().all(|text| said.iter().any(|own| own == text)), "{said:?}");
    assert!(world.query("admin").unwrap().rows.is_empty());
}

fn table(text: &str) -> Table {
    Domain::builtin("pick").unwrap().with_rows(&Sheet::read("prices.csv", text.as_bytes()).unwrap()).unwrap()
}

#[test]
fn a_saved_session_keeps_its_changes_and_refuses_other_items() {
    let prices = table("name,price\nlamp,$10\nlamp,$25\nfan,$40\n");
    let mut session = prices.start().unwrap();
    session.change_items(&[json!({"name": "kettle"})], &[2]).unwrap();
    session.add_facts(&["synonym(\"light\", \"lamp\")"]).unwrap();
    session.change_items(&[json!({"name": "heater"})], &[]).unwrap();
    session.hear("fan").and_then(|_| session.undo()).unwrap();
    session.hear("the light").unwrap();

    let saved: Episode = serde_json::from_str(&session.save().to_line()).unwrap();
    let mut restored = prices.replay(&saved).unwrap();
    assert_eq!((seen(&mut restored), restored.save()), (seen(&mut session), saved.clone()));
    assert!(restored.act().unwrap().say.unwrap().contains("$25"));

    for changed in ["name,price\nlamp,$25\nlamp,$10\nfan,$40\n", "name,price\nlamp,$10\nlamp,$25\n"] {
        assert_eq!(table(changed).replay(&saved).err().unwrap().code(), "other_items");
    }
}

#[test]
fn threads_share_a_table_and_hand_over_sessions() {
    let prices = &table("name\nlamp\nfan\n");
    let hear = |text| move || prices.start().and_then(|mut session| session.hear(text).map(|_| session)).unwrap();
    let sessions: [Session; 2] = std::thread::scope(|scope| {
        ["lamp", "fan"].map(|text| scope.spawn(hear(text))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(sessions.map(|mut session| session.act().unwrap().select), [Some(0), Some(1)]);
}
