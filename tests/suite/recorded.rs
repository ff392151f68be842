//! Scoring recorded conversations.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};
use whichone::learn::{Estimate, Recording};
use whichone::{Domain, Episode, Settings, Side, Turn};

use crate::commands::{folder_with, whichone};

/// A game of `colors` in which the engine is forced to ask about this many patches, the likeliest first.
fn asked(options: usize, target: usize, answer: Turn) -> Episode {
    let patches = [[20, 60, 230], [130, 40, 200], [40, 170, 60]].map(|[r, g, b]| json!({"r": r, "g": g, "b": b}));
    let words = [("blue", 0), ("purple", 1), ("green", 2)].map(|(name, patch)| (format!("{{is(\"{name}\")}}"), patch));
    let question = Turn {
        by: Side::Me,
        moves: vec![format!("ask({})", Vec::from_iter(words[..options].iter().map(|word| &*word.0)).join(","))],
        intended: words[..options].iter().map(|(phrase, patch)| (0, format!("meant({phrase},{patch})"))).collect(),
        ..Turn::default()
    };
    Episode {
        items: patches.into(),
        settings: Settings { target: Some(target), ..Settings::default() },
        turns: vec![Turn::text(Side::Partner, "the nice one"), question, answer],
        ..Episode::default()
    }
}

#[test]
fn typed_answers_and_buttons_are_judged() {
    let typed = |text| Turn::text(Side::Partner, text);
    let pressed = |option| Turn { option: Some(option), ..Turn::default() };
    // How many options there were, an answer, and the targets for which it is right.
    let cases = [
        (1, typed("yep, that's it"), &[0][..]),
        (1, pressed(0), &[0]),
        (1, typed("nope"), &[1, 2]),
        (1, typed("it's more of a grass colour"), &[2]),
        (2, pressed(1), &[1]),
        (2, typed("the purpel one"), &[1]),
        (2, typed("no, the second"), &[1]),
        (2, typed("neither"), &[2]),
        (2, typed("not the first"), &[1, 2]),
        (2, typed("yes"), &[]),
        (3, typed("the last one"), &[2]),
        (3, typed("like a grape"), &[1]),
        (3, typed("the first or the third"), &[0, 2]),
        (3, typed("no idea"), &[]),
    ];
    let domain = Domain::builtin("colors").unwrap();
    for (options, answer, right) in cases {
        let episodes = [0, 1, 2].map(|target| asked(options, target, answer.clone()));
        let recording = Recording { domain: &domain, episodes: &episodes, table: None, facts: &[] };
        for (target, played) in recording.replay(None, &|| ()).unwrap().into_iter().enumerate() {
            let expected = (format!("offer({options})"), right.contains(&target));
            assert_eq!(played.questions, [expected], "{answer:?} for patch {target}");
        }
    }
}

#[test]
fn a_log_of_simulated_rounds_scores_as_they_did() {
    let folder = folder_with(&[]);
    let figures = |arguments: &str| {
        let finished = whichone(folder.path(), &format!("eval colors --json {arguments}"), "");
        let mut rows: Vec<Value> = serde_json::from_str(&finished.out).unwrap_or_else(|_| panic!("{}", finished.err));
        rows.iter_mut().for_each(|row| row["against"] = Value::Null);
        rows
    };
    let live = figures("--policy mixed --policy always-select --rounds 25 --log log");
    assert!(live.iter().any(|row| row["measure"] == "success" && row["mean"].as_f64() < Some(1.0)));
    assert_eq!(figures("--recorded log"), live);

    // With no verdict in the log, the last move says what was selected.
    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    assert!(log.contains("\"success\":true,"));
    fs::write(folder.path().join("log"), log.replace("\"success\":true,", "").replace("\"success\":false,", ""))
        .unwrap();
    assert_eq!(figures("--recorded log"), live);
}

#[test]
fn a_study_is_summarised_by_policy_and_condition() {
    let round = |number: usize| {
        let (person, answer) = (number / 6, Turn { option: Some(0), ..Turn::default() });
        let mut episode = asked(1 + 2 * (person % 2), usize::from(number.is_multiple_of(5)), answer);
        episode.turns.push(Turn { by: Side::Me, moves: vec!["select({0})".into()], ..Turn::default() });
        episode.settings.policy = Some(["threshold", "paper_all"][person % 2].into());
        (episode.participant, episode.rating) = (Some(format!("p{person}")), Some((number % 4 + person % 2) as f64));
        episode.condition = Some(["close", "=far"][number % 2].into());
        episode.to_line()
    };
    let folder = folder_with(&[("log", &String::from_iter((0..36).map(round)))]);
    assert_snapshot!(whichone(folder.path(), "eval colors --recorded log --plots plots", "").out);
    assert!(fs::read_to_string(folder.path().join("plots/rating.svg")).unwrap().contains("paper-all"));
    let csv = whichone(folder.path(), "eval colors --recorded log --csv", "").out;
    assert!(csv.contains("\nrecorded,paper-all,'=far,rating,3.33"), "{csv}");
}

#[test]
fn people_who_differ_widen_the_interval() {
    let cases = |alike: bool| {
        (0..40).map(move |at| (Some(["a", "b", "c", "d"][at / 10]), if alike { at / 10 % 2 == 0 } else { at % 2 == 0 }))
    };
    assert_eq!(Estimate::share_by_person(cases(false)), Estimate::share(cases(false).map(|case| case.1)));
    // When all of a person's cases are the same, they are worth one.
    let [ours, expected] = [
        Estimate::mean_by_person(cases(true).map(|(who, hit)| (who, f64::from(hit)))),
        Estimate::mean([1.0, 0.0, 1.0, 0.0]),
    ];
    assert!((ours.unwrap().interval[1] - expected.unwrap().interval[1]).abs() < 1e-12);
    assert!(Estimate::share_by_person(cases(true)).unwrap().interval[1] > 0.9);
}

#[test]
fn measures_are_taken_at_turns_under_each_policy_beside_published_figures() {
    let rules = r#"
        known_policy(bold; shy).
        turn_measure(unsure, 1) :- policy(shy), not belief(_, 1).
        turn_measure(unsure, 0) :- policy(bold).
        published(recorded, shy, ("a"; all), unsure, 7).  published(recorded, "Smith", all, unsure, 9).
        published(itself, shy, all, unsure, 5)."#;
    let episode = |condition: &str| {
        let items = json!([{"name": "green tea"}, {"name": "black tea"}, {"name": "coffee"}]);
        let turns = ["tea", "green or black?", "green", "good"].into_iter().zip(["partner", "me"].into_iter().cycle());
        let turns = Vec::from_iter(turns.map(|(text, by)| json!({"by": by, "text": text})));
        format!("{}\n", json!({"version": 1, "items": items, "target": 0, "condition": condition, "turns": turns}))
    };
    let folder = folder_with(&[("corpus", &["a", "a", "b"].map(episode).concat()), ("empty", "")]);
    whichone(folder.path(), "new cafe", "");
    fs::write(folder.path().join("cafe/rules/more.rules"), rules).unwrap();
    fs::write(folder.path().join("bad"), episode("a") + &episode("a").replace("\"text\":\"tea\"", "\"option\":3"))
        .unwrap();
    let run = |arguments| {
        let finished = whichone(folder.path(), &format!("eval cafe --recorded {arguments}"), "");
        format!("$ {arguments}\n{}{}", finished.out, finished.err)
    };
    assert_snapshot!(
        ["corpus", "corpus --policy shy --policy bold", "corpus --policy sly", "corpus --rounds 2", "empty", "bad"]
            .map(run)
            .join("\n")
    );
}
