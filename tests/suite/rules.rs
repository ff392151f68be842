//! The rule language. Each file in tests/rules is a case, and those in tests/rules/failing must be refused.

use std::path::Path;
use std::sync::Arc;

use whichone::program::{Limits, Program, Rows, World};
use whichone::rules::{Database, Engine, External, RuleFiles, Rules};
use whichone::term::{Relation, Result, Signature, Source, Terms, Value};

/// A world for the text of one rule file.
pub fn world(rules: &str) -> Result<World> {
    Ok(World::new(&Program::from_text("test.rules", rules)?))
}

/// Every shown fact, one to a line.
pub fn shown(world: &mut World) -> Result<String> {
    let facts = world.program().shown().into_iter().map(|id| world.facts(id)).collect::<Result<Vec<_>>>()?;
    Ok(facts.concat().join("\n"))
}

fn run_file(path: &Path) -> Result<String> {
    let mut world = World::new(&crate::models::program_in(path)?);
    world.limit(Limits { facts: 10_000, steps: 1_000_000, rounds: 1000, ..Limits::BATCH });
    shown(&mut world)
}

fn answer(world: &mut World, query: &str) -> String {
    let answer = world.query(query).unwrap();
    let rows = answer.rows.iter().map(|row| world.terms().show_fact("", row));
    format!("{}: {}", answer.columns.join(","), Vec::from_iter(rows).join(" "))
}

#[test]
fn programs() {
    insta::glob!("../rules", "*.rules", |path| insta::assert_snapshot!(run_file(path).unwrap()));
}

#[test]
fn failing_programs() {
    insta::glob!("../rules/failing", "*.rules", |path| insta::assert_snapshot!(run_file(path).unwrap_err()));
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let plain = include_str!("../rules/terms.rules");
    let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n").replace(", ", ",\t"));
    assert_eq!(shown(&mut world(&windows).unwrap()), shown(&mut world(plain).unwrap()));
}

#[test]
fn huge_statements_are_refused_and_long_programs_are_not() {
    let huge = [
        format!("p({}1{}).", "f(".repeat(5000), ")".repeat(5000)),
        format!("p(1{}).", "+1".repeat(50_000)),
        format!("p({}1).", "-".repeat(50_000)),
        format!("q(1). p :- q(1){}.", ", q(X)".repeat(5000)),
        format!("p(0{}).", ", (a; b)".repeat(40)),
    ];
    for text in huge {
        assert_eq!(world(&text).unwrap_err().code(), "limit", "{}", &text[..20]);
    }
    assert!(world(&format!("p({0}1{0}).", "|".repeat(50_000))).is_err());
    let deep = format!("p({}1{}).", "f(".repeat(98), ")".repeat(98));
    assert_eq!(format!("{}.", shown(&mut world(&deep).unwrap()).unwrap()), deep);
    let chain = String::from_iter((0..3000).map(|at| format!("p{} :- p{at}.\n", at + 1)));
    assert_eq!(answer(&mut world(&format!("p0. {chain}")).unwrap(), "p3000"), ": ");
}

#[test]
fn queries() {
    let world = &mut world(include_str!("../rules/recursion.rules")).unwrap();
    assert_eq!(answer(world, "edge(From, To), To != a, From > a."), "From,To: (b,c) (c,d)");
    assert_eq!(answer(world, "edge((a; b), X)"), "X: (b) (c)");
    assert_eq!(answer(world, "N = #count { X : path(X, _) }"), "N: (3)");
    assert_eq!((world.query("stuck(d)").unwrap().rows.len(), world.query("stuck(a)").unwrap().rows.len()), (1, 0));
    assert_eq!(world.query("stuk(X)").unwrap_err().code(), "unknown_name");
    assert_eq!(world.query("not stuck(X)").unwrap_err().code(), "unsafe_variable");
}

#[test]
fn values_read_back() {
    let mut world = world("").unwrap();
    for text in [r#"ask("a\n\u{1b}",-2.5e-7,(b,),{1,#sup})"#, "()", "yes"] {
        let value = world.term(text).unwrap();
        assert_eq!(world.terms().show(value).to_string(), text);
    }
    for text in ["f(X)", "a, b", "1 < 2", "not a", "1..2", "f(a; b)", ""] {
        assert!(world.term(text).is_err(), "{text}");
    }
}

#[test]
fn proofs() {
    let rules = "edge(a, b). edge(b, a).
        path(X, Y) :- edge(X, Y).
        path(X, Z) :- path(X, Y), path(Y, Z).
        hub(X) :- path(X, c), path(X, Y), Y > b, not path(c, _), 2 < #count { Z : path(X, Z) }.";
    let mut world = world(rules).unwrap();
    world.add_facts("host", "edge(b, c).").unwrap();
    insta::assert_snapshot!(world.why("hub(a)").unwrap()[0], @r"
    hub(a)  % by the rule at test.rules:4
      path(a,c)  % by the rule at test.rules:3
        path(a,b)  % by the rule at test.rules:2
          edge(a,b)  % fact at test.rules:1
        path(b,c)  % by the rule at test.rules:2
          edge(b,c)  % given
      path(a,c)  % as above
      c > b
      not path(c, _)
      2 < #count { Z : path(a, Z) }
    ");
    assert_eq!((world.why("hub(_)").unwrap().len(), world.why("hub(c)").unwrap().len()), (2, 0));
}

#[test]
fn host_facts_are_added_all_or_not_at_all() {
    let world = &mut world("#const top = 9. size(1). big(X) :- size(X), X > 1.").unwrap();
    for wrong in ["size(5). sise(6).", "size(5). size(X).", "size(5). big(X) :- size(X).", "size(5). #show size/1."] {
        assert!(world.add_facts("host", wrong).is_err(), "{wrong}");
    }
    assert_eq!(answer(world, "big(X)"), "X: ");
    world.add_facts("host", "size(2..3). size(top).").unwrap();
    world.add_facts("host", "big(4; 5).").unwrap();
    assert_eq!(answer(world, "big(X)"), "X: (2) (3) (4) (5) (9)");
}

#[test]
fn clones_of_a_frozen_world_share_what_does_not_vary() {
    let rules = "word(concat(a, 1..3)). known(W) :- heard(W), word(W).";
    let mut table = world(&format!("{rules} #defined heard/1.")).unwrap();
    let [word, heard] = ["word", "heard"].map(|name| table.program().relation(name, 1).unwrap());
    table.freeze(&[heard]).unwrap();
    let (mut first, mut second) = (table.clone(), table.clone());
    let said = ["a2", "new"].map(|text| [first.terms_mut().text(text)]);
    first.set(heard, Relation::from_rows(1, said));
    assert_eq!([&mut first, &mut second].map(|world| answer(world, "known(W)")), [r#"W: ("a2")"#, "W: "]);
    assert!(Arc::ptr_eq(&first.get(word).unwrap(), &second.get(word).unwrap()));
    assert_eq!(table.terms().find_text("new"), None);
}

#[test]
fn json_objects_become_fields() {
    let mut world = world("#defined field/3.").unwrap();
    let items = [serde_json::json!({"name": "lamp", "on": true, "owner": null, "at": {"floor": 2}, "tags": ["a", 1]})];
    let records = items.records(world.terms_mut()).unwrap();
    world.set(world.program().relation("field", 3).unwrap(), records.fields);
    assert_eq!(
        answer(&mut world, "field(0, K, V)"),
        r#"K,V: ("at.floor",2) ("name","lamp") ("on",true) ("tags",1) ("tags","a")"#
    );
    assert_eq!([serde_json::json!(3)].records(world.terms_mut()).unwrap_err().code(), "bad_item");
}

fn with_external(text: &str, reads: &str, terms: &mut Terms) -> Result<Rules> {
    let (mut files, source) = (RuleFiles::default(), Source::new("test.rules", text));
    files.parse(&source, terms);
    let total = External {
        signature: Signature::new("total", 1),
        span: source.span(0..1),
        reads: vec![Signature::new(reads, 1)],
    };
    Rules::compile(files, &[Signature::new("asked", 0), Signature::new("seen", 1)], &[total], terms)
}

#[test]
fn an_external_is_computed_only_when_needed_and_out_of_date() {
    let (text, terms) = ("reply(N) :- asked, total(N).", &mut Terms::default());
    assert_eq!(with_external(text, "reply", terms).unwrap_err().code(), "cycle");
    let rules = &with_external(text, "seen", terms).unwrap();
    let [reply, asked, seen] =
        [("reply", 1), ("asked", 0), ("seen", 1)].map(|(name, arity)| rules.id(&Signature::new(name, arity)).unwrap());
    let (database, mut calls) = (&mut Database::new(rules), 0);
    let mut after_setting = |input, arity, count| {
        database.set(
            rules,
            input,
            Arc::new(Relation::from_rows(arity, (0..count).map(|at| vec![Value::count(at); arity]))),
        );
        let externals = &mut |_, known: &[Option<Arc<Relation>>], _: &mut Terms| {
            calls += 1;
            Ok(Relation::from_rows(1, [[Value::count(known[seen.index()].as_ref().unwrap().len())]]))
        };
        let budget = &database.budget();
        let replies = Engine { rules, database, terms, externals, budget }.get(reply).unwrap().clone();
        (replies.rows().next().and_then(|row| row[0].as_count()), calls)
    };
    assert_eq!(after_setting(seen, 1, 2), (None, 0));
    assert_eq!(after_setting(asked, 0, 1), (Some(2), 1));
    assert_eq!(after_setting(seen, 1, 2), (Some(2), 1));
    assert_eq!(after_setting(seen, 1, 3), (Some(3), 2));
}

#[test]
fn the_reference_is_true() {
    let page = include_str!("../../docs/rules.md");
    let block = |kind| page.split(kind).skip(1).map(|rest| rest.split("```").next().unwrap().trim());
    for (rules, output) in block("```prolog").zip(block("```output")) {
        assert_eq!(shown(&mut world(rules).unwrap()).unwrap().replace('\n', ".\n") + ".", output);
    }
    for name in whichone::term::Builtin::names() {
        assert!(page.contains(&format!("`{name}(")) || page.contains(&format!("`{name}`")), "{name} is not described");
    }
}
