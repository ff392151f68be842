//! Training and scoring policies.

use std::fs;

use insta::assert_snapshot;
use serde_json::json;
use tempfile::TempDir;
use whichone::Loader;
use whichone::dialogue::StoredPolicies;
use whichone::learn::{Estimate, Score, Simulation, TrainOptions, train};

use crate::commands::{folder_with, whichone};

/// Wald's sequential test. A witness names the right one of two items three times in four, at 0.1 a time.
const WITNESS: &str = "
    parse_as(s). subordinating(under). attach(M, 0, under, 0) :- given(M).
    known_policy(wald). policy_action(wald, (ask; pick)). policy_axis(wald, lead, 0, 6, 7).
    possible_action(ask; pick).
    margin(D) :- D = #sum { 2 * X - 1, M : move(M, names(X)) }.
    state_feature(lead, abs(D)) :- margin(D).
    next(ask, 0) :- chosen_action(ask).
    next(pick(min(1, max(0, D))), 0) :- chosen_action(pick), margin(D).
    selects(pick(X), X) :- item(X). ends(pick(X), selected) :- item(X).
    partner_move(1, names(X)) :- turn(_, me), target(X), seed(S), random(S) < 0.75.
    partner_move(1, names(1 - X)) :- turn(_, me), target(X), seed(S), random(S) >= 0.75.
    reward(M, -0.1) :- move(M, ask).
    reward(M, 1 - 2 * abs(X - Y)) :- move(M, pick(X)), target(Y).";

/// The values of asking and of picking at each lead, by value iteration on the true probabilities.
fn exact_values() -> Vec<[f64; 2]> {
    (0..1000).fold(vec![[0.0; 2]; 20], |before: Vec<[f64; 2]>, _| {
        let best = |lead: usize| before[lead.min(19)].into_iter().fold(f64::MIN, f64::max);
        let values = |lead: usize| {
            let right = 1.0 / (1.0 + 3f64.powi(-(lead as i32)));
            let agrees = 0.75 * right + 0.25 * (1.0 - right);
            [-0.1 + agrees * best(lead + 1) + (1.0 - agrees) * best(lead.abs_diff(1)), 2.0 * right - 1.0]
        };
        (0..20).map(values).collect()
    })
}

#[test]
fn training_reaches_the_optimum_of_a_problem_that_can_be_solved() {
    let read = |path: &str| Ok(if path == "a.pest" { "s = { WORD }" } else { WITNESS }.to_string());
    let domain = Loader::reading(read).domain(&["a.pest", "a.rules"]).unwrap_or_else(|error| panic!("{error}"));
    let table = domain.with_items([json!({}), json!({})]).unwrap();
    let simulation = Simulation {
        domain: &domain,
        episodes: &[],
        table: Some(&table),
        rounds: 3000,
        partner: None,
        facts: &[],
        seed: 1,
    };
    let options = TrainOptions { discount: 1.0, exploration: 0.4, enough: 1000.0, ..TrainOptions::default() };
    let trained = train(&simulation, "wald", &options, &|| ()).unwrap();
    assert!(trained.settled);

    let stored = StoredPolicies { policies: [("wald".to_string(), trained.function)].into(), ..Default::default() };
    let domain = domain.with_policies(StoredPolicies::parse("stored", &stored.to_string()).unwrap()).unwrap();
    let (table, exact) = (domain.with_items(table.items()).unwrap(), exact_values());
    let mut session = table.start_with(serde_json::from_value(json!({"policy": "wald"})).unwrap()).unwrap();
    for [ask, pick] in &exact[..4] {
        let learned = session.action_values().unwrap();
        assert_eq!(learned[0].0, if ask > pick { "ask" } else { "pick" });
        assert!((learned[0].1 - ask.max(*pick)).abs() < 0.05, "{learned:?} against {ask} and {pick}");
        session.take(serde_json::from_value(json!({"by": "partner", "moves": ["names(1)"]})).unwrap()).unwrap();
    }

    let fresh = Simulation { domain: &domain, table: Some(&table), rounds: 1000, seed: 2, ..simulation };
    let Score { reward, success, .. } = Score::of(&fresh.play(Some("wald"), &|| ()).unwrap());
    let holds = |Estimate { interval: [low, high], .. }, truth| low < truth && truth < high;
    assert!(holds(reward.unwrap(), exact[0][0]) && holds(success.unwrap(), 0.9), "{reward:?} {success:?}");
}

#[test]
fn intervals_match_published_ones() {
    let ends = |estimate: Option<Estimate>| estimate.unwrap().interval.map(|end| (end * 1e4).round() / 1e4);
    // Newcombe (1998) for 81 of 263, and t = 2.776 for four degrees of freedom.
    assert_eq!(ends(Estimate::share((0..263).map(|case| case < 81))), [0.2553, 0.3662]);
    assert_eq!(ends(Estimate::mean([1.0, 2.0, 3.0, 4.0, 5.0])), [1.0368, 4.9632]);
}

/// The manual's example.
fn learning_cafe() -> TempDir {
    let folder = folder_with(&[]);
    whichone(folder.path(), "new cafe", "");
    let example = include_str!("../../docs/policies.md").split("```").find_map(|block| block.strip_prefix("rules\n"));
    fs::write(folder.path().join("cafe/rules/learning.rules"), example.unwrap()).unwrap();
    folder
}

fn succeed(folder: &TempDir, arguments: &str) -> String {
    let finished = whichone(folder.path(), arguments, "");
    assert_eq!(finished.status, 0, "{arguments}: {}", finished.err);
    finished.out
}

#[test]
fn a_move_added_by_editing_files_is_learned() {
    let cafe = learning_cafe();
    let order = ":items [{\"name\": \"green tea\"}, {\"name\": \"black tea\"}]\n:start {\"policy\": \"learned\"}\n";
    let talk = || {
        let finished = whichone(cafe.path(), "repl cafe", format!("{order}:hear tea\n:values\n:act\n"));
        finished.out + &finished.err
    };
    assert!(talk().contains("the policy `learned` has not been trained"));
    succeed(&cafe, "train cafe --rounds 100");
    assert!(talk().contains("offer_two  +0.") && talk().contains("Green tea or black tea?"), "{}", talk());

    let confirming = r#"
        policy_action(learned, offer_one).
        next(ask(has(A)), 2.5) :- chosen_action(offer_one), likeliest(X), keywords(X, A).
        say(ask(A), concat("Is it ", Name, "?")) :- given(ask(A)), likeliest(X), name(X, Name).
        partner_move(1, no) :- pending(Q), made(Q, ask(_)), not on_offer(_).
        reward(Q, -0.02) :- made(Q, ask(_))."#;
    fs::write(cafe.path().join("cafe/rules/confirming.rules"), confirming).unwrap();
    assert!(talk().contains("the policy `learned` lacks the action `offer_one`"));
    assert!(whichone(cafe.path(), "check cafe", "").err.contains("whichone train"));

    succeed(&cafe, "train cafe --rounds 100");
    succeed(&cafe, "check cafe");
    assert!(talk().contains("Is it green tea?"), "{}", talk());
}

#[test]
fn eval_prints_tables_and_logs_rounds_that_can_be_played_again() {
    let cafe = learning_cafe();
    succeed(&cafe, "train cafe --rounds 60 --plots plots");
    let first = fs::read(cafe.path().join("cafe/models/learned.policy.json")).unwrap();
    succeed(&cafe, "train cafe --rounds 60");
    assert_eq!(first, fs::read(cafe.path().join("cafe/models/learned.policy.json")).unwrap());

    succeed(&cafe, "eval cafe --policy written --rounds 40 --log log");
    let log = fs::read_to_string(cafe.path().join("log")).unwrap();
    let label =
        |(line, condition): (&str, &str)| line.replacen('{', &format!("{{\"condition\":\"{condition}\","), 1) + "\n";
    fs::write(cafe.path().join("log"), String::from_iter(log.lines().zip(["a<b", "c"].into_iter().cycle()).map(label)))
        .unwrap();
    assert_snapshot!(succeed(&cafe, "eval cafe --episodes log --plots plots"));

    let plot = |name: &str| fs::read_to_string(cafe.path().join(format!("plots/{name}.svg"))).unwrap();
    assert!(plot("success").contains("a&lt;b") && plot("learned-simplex").contains("offer_two"));
    assert!(["learned-loss", "learned-reward", "calibration"].iter().all(|name| plot(name).contains("<polyline")));
}

#[test]
fn mistakes_in_training_are_named_and_leave_the_old_policy() {
    let cafe = learning_cafe();
    succeed(&cafe, "train cafe --rounds 10");
    let policy = cafe.path().join("cafe/models/learned.policy.json");
    let before = fs::read_to_string(&policy).unwrap();
    let fail = |rules: &str, arguments: &str| {
        fs::write(cafe.path().join("cafe/rules/more.rules"), rules).unwrap();
        let finished = whichone(cafe.path(), &format!("{arguments} --rounds 1"), "");
        assert_eq!(finished.status, 1, "{rules} {arguments}");
        finished.err
    };
    let mut errors = vec![
        fail("", "train starter"),
        fail("", "eval starter"),
        fail("", "train cafe --policy lerned"),
        fail("known_partner(fussy).", "eval cafe --partner fusy"),
        fail("policy_axis(learned, turn, 3, 1, 2).", "train cafe"),
        fail("policy_axis(learned, turn, 0, 1, 1000).", "train cafe"),
        fail("policy_axis(learned, turn, 0, 1, 2).", "eval cafe --policy learned"),
        fail("state_feature(certainty, high).", "train cafe"),
        fail("reward(tip, lots).", "train cafe"),
        fail("known_policy(other). policy_action(other, (serve; dance)).", "train cafe"),
    ];
    assert_eq!(fs::read_to_string(&policy).unwrap(), before);
    fs::write(&policy, before.replace("\"knots\":6", "\"knots\":7")).unwrap();
    errors.push(fail("", "eval cafe"));
    assert_snapshot!(errors.join("\n"));
}

#[test]
fn self_play_passes_only_text() {
    let rules = r#"
        parse_as(s). subordinating(under). attach(M, 0, under, 0) :- given(M). attach(M, 0, under, 0) :- reading(_, _, M, _).
        deal(me, K, "n", K) :- K = 1..3.  deal(partner, K, "n", K) :- K = 2..5.
        deal_target(partner, 2 + floor(4 * random(S))) :- seed(S).
        reading(1, 1, is(to_number(W)), 0) :- word(1, W).
        next(is(N), 0) :- target(X), field(X, "n", N).  say(is(N), N) :- given(is(N)).
        next(stop, 0) :- not target(_).  ends(stop, selected).  selects(stop, X) :- move(_, is(N)), field(X, "n", N)."#;
    let read = |path: &str| Ok(if path == "a.pest" { "s = { WORD }" } else { rules }.to_string());
    let domain = Loader::reading(read).domain(&["a.pest", "a.rules"]).unwrap_or_else(|error| panic!("{error}"));
    let simulation =
        Simulation { domain: &domain, episodes: &[], table: None, rounds: 20, partner: None, facts: &[], seed: 0 };
    let played = simulation.play_itself(None, &|| ()).unwrap();
    assert!([true, false].iter().all(|won| played.iter().any(|round| round.episode.success == Some(*won))));
    for round in played {
        assert_eq!(round.episode.success, Some(matches!(round.episode.turns[0].text.as_deref(), Some("2" | "3"))));
    }
}
