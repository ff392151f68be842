//! Sessions, episodes and the engine's side of its contract with a domain.

use std::fs;

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use whichone::dialogue::{MAX_TURNS, Shape};
use whichone::term::Result;
use whichone::{Domain, Episode, Loader, Session, Settings, Table};

use crate::discourse::{MENU, talk};
use crate::trust::seen;

/// Two items, in a domain where each word is a move, with some more rules.
fn bare(rules: &str) -> Result<Table> {
    let base = "parse_as(s). subordinating(under). reading(I, I, W, 0) :- word(I, W).
                attach(M, 0, under, 0) :- reading(_, _, M, _). attach(M, 0, under, 0) :- given(M).\n";
    let read = |path: &str| Ok(if path == "a.pest" { "s = { WORD }".to_string() } else { format!("{base}{rules}") });
    Loader::reading(read).domain(&["a.pest", "a.rules"])?.with_items([json!({"n": 1}), json!({"n": [2.5, true, "x"]})])
}

#[test]
fn a_button_answers_and_the_reply_is_plain_json() {
    let mut session = talk("black");
    let asked = serde_json::to_value(session.act().unwrap()).unwrap();
    assert_eq!(asked["options"], json!([{"text": "black tea"}, {"text": "black coffee"}]));
    assert_eq!((&asked["done"], &asked["select"], &asked["complete"]), (&json!(false), &json!(null), &json!(true)));

    let before = seen(&mut session);
    assert_eq!(session.hear_option(2).unwrap_err().code(), "bad_request");
    assert_eq!(seen(&mut session), before);

    session.hear_option(1).unwrap();
    let served = session.act().unwrap();
    assert_eq!((served.done, served.select, served.outcome.as_deref()), (true, Some(3), Some("selected")));
}

#[test]
fn our_moves_keep_their_private_referents_through_a_replay() {
    let rules = r#"next((hello, point), 0) :- seed(_). say(hello, "Hi."). say(point, "That."). about(point, "n").
                   intends(point, random(S)) :- seed(S). option(point, 1, "that"). option_field(point, 1, "n", 1)."#;
    let table = bare(rules).unwrap();
    let mut session = table.start_with(Settings { seed: 7, ..Settings::default() }).unwrap();
    let action = session.act().unwrap();
    assert_eq!((action.say.as_deref(), action.about.as_deref()), (Some("Hi. That."), Some("n")));
    assert_eq!(action.options[0].fields["n"], "1");
    session.act().unwrap();

    let referents = session.world().query("intended(M, Referent)").unwrap().rows;
    assert!(referents.len() == 2 && referents[0][1] != referents[1][1], "each turn has its own draws");
    let episode = session.episode();
    assert_eq!(episode.items, [json!({"n": 1}), json!({"n": [2.5, true, "x"]})]);
    let mut without_a_policy = bare("").unwrap().world_after(&episode).unwrap();
    assert_eq!(without_a_policy.query("intended(M, Referent)").unwrap().rows, referents);
}

#[test]
fn readings_compete_by_cover_and_score() {
    let rules = r#"reading(I, I + 1, pair, 0) :- word(I, "a"), word(I + 1, "b").
                   reading(I, I + 1, rival, 0.5) :- word(I, "b"), word(I + 1, "c")."#;
    let mut session = bare(rules).unwrap().start().unwrap();
    assert_eq!(session.hear("a b").unwrap().moves, ["pair"]);
    assert_eq!(session.hear("a b c").unwrap().moves, ["\"a\"", "rival"]);
}

#[test]
fn text_that_passes_a_limit_is_kept_as_not_understood() {
    let rules = r#"grown(0) :- move(_, "boom"). grown(f(X)) :- grown(X). belief(0, 1) :- not grown(1)."#;
    let mut session = bare(rules).unwrap().start().unwrap();
    let reply = session.hear("big boom").unwrap();
    assert_eq!((reply.moves.len(), reply.complete, reply.unused.len(), reply.belief.len()), (0, false, 2, 1));

    let mut session = talk("tea");
    assert!(!session.hear(&"not green or, ".repeat(500_000)).unwrap().complete);
    assert!(session.episode().to_line().len() < 11_000);
}

#[test]
fn text_that_leaves_no_possible_belief_is_kept_as_not_understood() {
    let certain = |path: &str| Ok(fs::read_to_string(path)?.replace("slip = 0.02", "slip = 0"));
    let domain =
        Loader::reading(certain).domain(&["grammars/starter.pest", "rules/starter.rules", "models/starter.model"]);
    let mut session = domain.unwrap().with_items(MENU.items()).unwrap().start().unwrap();
    let before = session.hear("tea").unwrap().belief;
    let reply = session.hear("coffee").unwrap();
    assert_eq!((reply.belief, reply.unused), (before, vec!["coffee".to_string()]));
}

#[test]
fn a_session_has_only_so_many_turns() {
    let mut session = bare("").unwrap().start().unwrap();
    (0..MAX_TURNS).for_each(|_| drop(session.hear("").unwrap()));
    assert_eq!(session.hear("").unwrap_err().code(), "limit");
}

#[test]
fn settings_reach_the_rules() {
    let rules = r#"known_role(guide). known_policy(no_questions). #defined synonym/1. lexicon(W) :- synonym(W).
                   belief(X, 1) :- target(X), role(guide), policy(no_questions), spelt(_, "settee")."#;
    let settings = json!({"role": "guide", "policy": "no-questions", "target": 1, "facts": ["synonym(\"settee\")"]});
    let mut session = bare(rules).unwrap().start_with(serde_json::from_value(settings).unwrap()).unwrap();
    assert_eq!(session.hear("setee").unwrap().belief[0].item, 1);
}

#[test]
fn mistakes_of_hosts_and_authors_are_named() {
    let start = |rules, settings| bare(rules)?.start_with(serde_json::from_value(settings).unwrap());
    let hear = |rules| start(rules, json!({}))?.hear("a").map(drop);
    let broken = |_: &str| Ok("s = {".to_string());
    let errors = [
        Domain::builtin("startr").map(drop),
        Domain::load("docs").map(drop),
        Loader::reading(broken).domain(&["a.pest", "a.rules"]).map(drop),
        Domain::builtin("starter").unwrap().with_items([json!({"name": "tea"}), json!({"title": "tea"})]).map(drop),
        start("known_role(guide).", json!({"role": "giude"})).map(drop),
        start("", json!({"target": 2})).map(drop),
        start("invalid_start(\"a target is needed\") :- not target(_).", json!({})).map(drop),
        hear("belief(0, 2)."),
        hear("reading(1, 5, \"a\", 0)."),
        hear("attach(m, 0, over, 0)."),
        hear("attach(m, 0, under, high)."),
        start("next(a, 0). selects(a, 9).", json!({})).and_then(|mut session| session.act().map(drop)),
        start("canvas(1, 1). shape(0, star).", json!({})).and_then(|mut session| session.scene().map(drop)),
    ];
    assert_snapshot!(errors.map(|result| result.unwrap_err().to_string()).join("\n\n"));
}

#[test]
fn a_copy_of_a_built_in_domain_deals_and_draws() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("./copied-starter");
    _ = fs::remove_dir_all(&folder);
    for (path, text) in Domain::builtin_files("starter").unwrap() {
        fs::create_dir_all(folder.join(&path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    }
    let domain = Domain::load(&folder).unwrap_or_else(|error| panic!("{error}"));
    let hand = domain.deal(3).unwrap().partner;
    assert_eq!(hand, Domain::builtin("starter").unwrap().deal(3).unwrap().partner);
    assert!((4..12).any(|seed| domain.deal(seed).unwrap().partner.settings.target != hand.settings.target));

    let target = hand.settings.target.unwrap() as f64;
    let scene = domain.with_items(&hand.items).unwrap().start_with(hand.settings).unwrap().scene().unwrap().unwrap();
    std::assert_matches!(scene.shapes[5], Shape::Rect { y, .. } if y == target);
}

#[test]
fn a_log_with_a_torn_last_line_still_opens() {
    let line = talk("thé / >Green?").episode().to_line();
    for cut in 0..line.len() - 1 {
        let log = [line.as_bytes(), b"\r\n", &line.as_bytes()[..cut]].concat();
        assert_eq!(Episode::read_all("log", log).unwrap().len(), 1, "cut at {cut}");
    }
    let faulty = "{\"version\":2,\"turns\":[]}\n{\"version\":1,\"tur\n{\"turns\":[]}\n{\"version\":1,\"turns\":[{\"by\":\"you\"}]}";
    let error = Episode::read_all("log", faulty).unwrap_err();
    assert_snapshot!(error.problems().iter().map(|problem| &*problem.title).collect::<Vec<_>>().join("\n"));
}

#[test]
fn the_documented_episode_and_grammar_load() {
    let block =
        |page: &'static str, kind: &str| page.split(&format!("```{kind}\n")).nth(1).unwrap().split("```").next();
    let episodes = Episode::read_all("docs", block(include_str!("../../docs/domains.md"), "json").unwrap()).unwrap();
    assert_eq!(
        bare("known_role(waiter). known_policy(mixed). #defined thirsty/0.")
            .unwrap()
            .replay(&episodes[0])
            .unwrap()
            .turns()
            .len(),
        3
    );

    let example = block(include_str!("../../docs/grammars.md"), "pest").unwrap();
    let read = |path: &str| fs::read_to_string(path).or(Ok(example.to_string()));
    assert!(whichone::grammar::Grammar::load(&["grammars/example.pest"], &read).is_ok());
}

/// Some words that the grammar knows, some that it does not, and any characters at all.
fn utterance() -> impl Strategy<Value = String> {
    let known =
        "(yes|no|not|or|the|other|one|first|2|both|what's|oops|I meant|scratch that|never mind|tea|green|iced|[,?])";
    prop::collection::vec(prop_oneof![6 => known, 1 => "\\PC{0,6}", 1 => "(?s).{0,3}"], 0..6)
        .prop_map(|words| words.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_turns_leave_a_valid_belief_that_undo_and_replay_reproduce(
        turns in prop::collection::vec((0..4, utterance()), 1..8),
    ) {
        let (mut session, mut before) = (MENU.start().unwrap(), String::new());
        for (kind, text) in &turns {
            before = seen(&mut session);
            let reply = match kind {
                0 => session.act().map(|action| action.reply),
                1 => session.said(text),
                _ => session.hear(text),
            }?;
            prop_assert!((reply.belief.iter().map(|chance| chance.p).sum::<f64>() - 1.0).abs() < 1e-9);
        }
        let logged = Episode::read_all("log", session.episode().to_line())?;
        prop_assert_eq!(seen(&mut MENU.replay(&logged[0])?), seen(&mut session));
        session.undo()?;
        prop_assert_eq!(seen(&mut session), before);
    }
}

#[test]
fn a_model_is_not_run_again_while_what_it_reads_stays_the_same() {
    let mut session = talk("tea");
    let belief = |session: &mut Session| {
        let id = session.world().program().relation("belief", 2).unwrap();
        session.world().get(id).unwrap()
    };
    let first = belief(&mut session);
    session.hear("which, sorry?").unwrap();
    session.said("Which kind do you like?").unwrap();
    assert!(std::sync::Arc::ptr_eq(&first, &belief(&mut session)));
    session.hear("green").unwrap();
    assert!(!first.rows().eq(belief(&mut session).rows()));
}
