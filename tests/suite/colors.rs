//! The built-in colour game.

use std::collections::HashSet;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use whichone::{Domain, Reply, Session, Settings};

use crate::commands::{folder_with, whichone};

static COLORS: LazyLock<Domain> = LazyLock::new(|| Domain::builtin("colors").unwrap_or_else(|error| panic!("{error}")));

fn patch(rgb: u32) -> Value {
    json!({"r": rgb >> 16 & 255, "g": rgb >> 8 & 255, "b": rgb & 255})
}

fn start(patches: &[u32]) -> Session {
    COLORS.with_items(patches.iter().copied().map(patch)).unwrap().start().unwrap()
}

fn chance(reply: &Reply, item: usize) -> f64 {
    reply.belief.iter().find(|chance| chance.item == item).map_or(0.0, |chance| chance.p)
}

/// Plays one line of `exchanges.txt`, and describes it if it fails.
fn failure(names: &[&str], patches: &[u32], line: &str) -> Option<String> {
    let (outcome, turns) = line.split_once(':').unwrap();
    let mut session = start(patches);
    for turn in turns.split('|').map(str::trim) {
        match turn.strip_prefix('>') {
            Some(ours) => session.said(ours),
            None => session.hear(turn),
        }
        .unwrap();
    }
    let reply = session.reply().unwrap();
    let (best, next) = (&reply.belief[0], &reply.belief[1]);
    let holds = match outcome {
        "asks" => !session.act().unwrap().done,
        "uniform" => (best.p * patches.len() as f64 - 1.0).abs() < 1e-9,
        name => names[best.item] == name && best.p > 1.5 * next.p,
    };
    let beliefs: Vec<_> = reply.belief.iter().map(|chance| format!("{} {:.2}", names[chance.item], chance.p)).collect();
    (!holds).then(|| format!("{line}\n    {beliefs:?} {:?}", session.commitments().unwrap()))
}

#[test]
fn exchanges_end_as_a_person_would_expect() {
    let (mut names, mut patches, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for line in
        include_str!("../colors/exchanges.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(scene) = line.strip_prefix('[') {
            let pairs = scene.trim_end_matches(']').split(' ').map(|pair| pair.split_once('=').unwrap());
            (names, patches) = pairs.map(|(name, hex)| (name, u32::from_str_radix(hex, 16).unwrap())).unzip();
        } else {
            failures.extend(failure(&names, &patches, line));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn descriptions_have_logical_forms() {
    let forms = [
        "the paler of the blues",
        "greyish-blue, not the sky blue or teal",
        "a bit more yellow than the lime",
        "second darkest green",
        "pink with a hint of brown or mauve",
        "turqoise",
    ]
    .map(|text| format!("{text}\n    {}\n", start(&[0, 1]).hear(text).unwrap().moves.join(" ")));
    insta::assert_snapshot!(forms.concat());
}

#[test]
fn words_without_a_meaning_are_reported() {
    let reply = start(&[0xff0000, 0x0000ff]).hear("the blue zorblatt on the left").unwrap();
    assert_eq!(reply.unused, ["zorblatt", "left"]);
    assert!(chance(&reply, 1) > 0.95);
}

#[test]
fn an_answer_counts_as_much_as_the_words_were_distinctive() {
    let after = |question| {
        let mut session = start(&[0x14236e, 0x9cd0f5, 0xf09620]);
        session.said(question).unwrap();
        chance(&session.hear("the first").unwrap(), 0)
    };
    assert!(after("Navy or orange?") > 0.95);
    assert!(after("Blue or orange?") < 0.8);
}

#[test]
fn a_clear_answer_closes_a_clear_question() {
    for (question, answer) in
        [("Navy?", "yes"), ("Navy or sky blue?", "navy"), ("Sky blue, navy or orange?", "the second")]
    {
        let mut session = start(&[0x14236e, 0x9cd0f5, 0xf09620]);
        session.hear("not the orange").unwrap();
        session.said(question).unwrap();
        session.hear(answer).unwrap();
        assert_eq!(session.act().unwrap().select, Some(0), "{question}");
    }
}

#[test]
fn our_director_and_our_matcher_understand_each_other() {
    let wins = (0..40).filter(|seed| {
        let game = COLORS.deal(*seed).unwrap();
        let (table, target) = (COLORS.with_items(&game.me.items).unwrap(), game.partner.settings.target);
        let settings = Settings { role: Some("director".into()), target, ..Settings::default() };
        let (mut director, mut matcher) = (table.start_with(settings).unwrap(), table.start().unwrap());
        loop {
            assert!(matcher.hear(&director.act().unwrap().say.unwrap()).unwrap().complete);
            let action = matcher.act().unwrap();
            if action.done {
                break action.select == target;
            }
            assert!(director.hear(&action.say.unwrap()).unwrap().complete);
        }
    });
    assert!(wins.count() >= 38);
}

#[test]
fn each_word_can_say_what_it_contributed() {
    let mut session = start(&[0x14236e, 0x9cd0f5, 0x101010]);
    session.hear("the darker blue").unwrap();
    let mut favours = |sense: &str, x, y| {
        let query = format!("contributes(_, {sense}, {x}, A), contributes(_, {sense}, {y}, B), A > B + 1");
        !session.world().query(&query).unwrap().rows.is_empty()
    };
    assert!(favours("more(\"dark\")", 0, 1));
    assert!(favours("shade_of(\"blue\")", 0, 2));
}

#[test]
fn identical_patches_are_selected_together() {
    let mut session = start(&[0x2040e0, 0xe02020, 0x2040e0]);
    session.hear("blue").unwrap();
    let action = session.act().unwrap();
    assert_eq!((action.outcome.as_deref(), action.select, action.selected), (Some("several"), None, vec![0, 2]));
}

#[test]
fn a_patch_needs_three_channels_in_range() {
    for bad in [json!({"r": 1, "g": 2}), json!({"r": 1, "g": 2, "b": 256}), json!({"r": 1, "g": 2, "b": "blue"})] {
        let error = COLORS.with_items([patch(0), bad]).err().unwrap().to_string();
        assert!(error.contains("item 1") && error.contains("\"b\" must be a number from 0 to 255"), "{error}");
    }
}

#[test]
fn no_vulgar_name_can_be_said() {
    let mut session = start(&[0x8a8a14, 0x7a5a10]);
    let mut count = |query: &str| session.world().query(query).unwrap().rows.len();
    for word in ["puke", "vomit", "shit", "poop", "piss", "snot", "barf"] {
        assert!(count(&format!("region(Name, _), contains(Name, \"{word}\") = true")) > 0, "{word} is understood");
        assert_eq!(count(&format!("spoken(_, Name), contains(Name, \"{word}\") = true")), 0, "{word}");
    }
}

#[test]
fn every_name_that_we_can_say_is_read_as_we_meant_it() {
    let mut session = start(&[0x8a8a14, 0x7a5a10]);
    let rows = session.world().query("spoken(Phrase, Text)").unwrap().rows;
    assert!(rows.len() > 600);
    let terms = session.world().terms().clone();
    let misread = rows.iter().filter_map(|row| {
        let (name, meant) = (terms.plain(row[1]), format!("ask({})", terms.show(row[0])));
        let moves = session.clone().said(&format!("{name}?")).unwrap().moves;
        (moves != [meant]).then(|| format!("{name}: {moves:?}"))
    });
    assert_eq!(misread.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_dealt_game_has_a_target_and_a_picture() {
    for seed in 0..20 {
        let game = COLORS.deal(seed).unwrap();
        assert_eq!((game.me.items.len(), game.me.settings.target), (3, None));
        assert!(game.partner.settings.target.is_some());
        let mut view = COLORS.with_items(&game.partner.items).unwrap().start_with(game.partner.settings).unwrap();
        assert_eq!(view.scene().unwrap().unwrap().shapes.len(), 9);
    }
}

#[test]
fn the_transcript_in_the_manual_passes() {
    let transcript = include_str!("../../docs/colors.md").split("```talk\n").nth(1).unwrap().split("```").next();
    let folder = folder_with(&[]);
    whichone(folder.path(), "new game --from colors", "");
    std::fs::write(folder.path().join("game/tests/manual.talk"), transcript.unwrap()).unwrap();
    let finished = whichone(folder.path(), "test game", "");
    assert_eq!(finished.status, 0, "{}", finished.out);
}

#[test]
fn a_private_word_is_learned_from_a_log() {
    let (folder, others) = (folder_with(&[]), [0x2850dc, 0x32a03c, 0x8232dc, 0x808080, 0x28c8c8]);
    let requests = (0..20).flat_map(|round| {
        let items = [0xf08c1e + 0x400 * round as u32, others[round % 5], others[(round + 1) % 5]].map(patch);
        [
            json!({"op": "start", "session": "s", "items": items}),
            json!({"op": "hear", "session": "s", "text": "zorblatt"}),
            json!({"op": "end", "session": "s", "target": 0}),
        ]
    });
    let requests: String = requests.map(|request| format!("{request}\n")).collect();
    whichone(folder.path(), "new game --from colors", "");
    whichone(folder.path(), "serve game --log log.jsonl", requests);
    let fit = "fit game --block phrases --episodes log.jsonl --resume --rounds 1 --batch 4 --held-out 0";
    assert_eq!(whichone(folder.path(), fit, "").status, 0);

    let understanding = |domain: &Domain| {
        let mut session = domain.with_items([0xeb9628, 0x3c64c8, 0x46aa50].map(patch)).unwrap().start().unwrap();
        chance(&session.hear("zorblatt").unwrap(), 0)
    };
    assert!(understanding(&COLORS) < 0.34);
    assert!(understanding(&Domain::load(folder.path().join("game")).unwrap()) > 0.8);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_unhelpful_partner_gets_fresh_questions_and_then_no_pick(
        patches in prop::collection::hash_set(0..1u32 << 24, 2..7),
        reply in prop::sample::select(vec!["", "qwxz", "I don't know", "huh?", "the left one"]),
    ) {
        let mut patches = Vec::from_iter(patches);
        patches.sort();
        let (mut session, mut said) = (start(&patches), HashSet::new());
        for _ in 0..6 {
            session.hear(reply).unwrap();
            let action = session.act().unwrap();
            prop_assert!(!action.done && (1..=3).contains(&action.options.len()));
            prop_assert!(action.options.into_iter().all(|option| said.insert(option.text)));
        }
        session.hear(reply).unwrap();
        let outcome = session.act().unwrap().outcome;
        prop_assert_eq!(outcome.as_deref(), Some("gave_up"));
    }

    #[test]
    fn the_order_of_patches_does_not_matter(
        patches in prop::collection::vec(0..1u32 << 24, 1..6),
        text in prop::sample::select(vec!["the darker blue", "not red or dull", "greener than the tan", "medium pink"]),
    ) {
        let reversed: Vec<_> = patches.iter().rev().copied().collect();
        let (one, other) = (start(&patches).hear(text).unwrap(), start(&reversed).hear(text).unwrap());
        for item in 0..patches.len() {
            prop_assert!((chance(&one, item) - chance(&other, patches.len() - 1 - item)).abs() < 1e-9);
        }
    }
}
