//! The two OneCommon domains: the partner model against brute force, and whole games.

use serde_json::{Value, json};
use whichone::dialogue::Hand;
use whichone::{Domain, Session, Settings};

/// x, y, size and shade.
type Dot = [i64; 4];

/// Dots 0 and 3 look alike, and so do the pairs {0, 1} and {3, 1}.
const SMALL: [Dot; 5] =
    [[100, 120, 13, 60], [260, 300, 7, 190], [330, 140, 10, 128], [180, 200, 12, 90], [120, 330, 8, 110]];

fn items(dots: &[Dot]) -> Vec<Value> {
    dots.iter().map(|[x, y, size, shade]| json!({"x": x, "y": y, "size": size, "shade": shade})).collect()
}

fn start(domain: &Domain, items: &[Value], policy: Option<&str>) -> Session {
    let settings = Settings { policy: policy.map(String::from), ..Settings::default() };
    domain.with_items(items).unwrap().start_with(settings).unwrap()
}

/// The rows of a relation from sets of dots to numbers, with each set as a bit mask.
fn by_group(session: &mut Session, relation: &str) -> Vec<(usize, f64)> {
    let world = session.world();
    let rows = world.query(&format!("{relation}(Group, Number)")).unwrap().rows;
    let mask = |set: String| set.split(['{', ',', '}']).filter_map(|dot| dot.parse().ok()).map(|d: u32| 1 << d).sum();
    rows.iter().map(|row| (mask(world.terms().show(row[0]).to_string()), row[1].as_number().unwrap())).collect()
}

fn members(group: usize) -> impl Iterator<Item = Dot> + Clone {
    (0..SMALL.len()).filter(move |dot| group >> dot & 1 == 1).map(|dot| SMALL[dot])
}

/// A group in the notation of the messages, in an order that does not depend on which dots it has.
fn features(group: usize) -> String {
    let describe = |dot: Dot| {
        let rank = |axis: usize| 1 + members(group).filter(|other| other[axis] < dot[axis]).count();
        let size = ["small", "medium", "large"][usize::from(dot[2] > 9) + usize::from(dot[2] > 11)];
        let shade = ["dark", "grey", "light"][usize::from(dot[3] > 103) + usize::from(dot[3] > 153)];
        format!("{size} {shade} x{} y{}", rank(0), rank(1))
    };
    let mut dots: Vec<_> = members(group).map(describe).collect();
    dots.sort();
    dots.join(", ")
}

/// The paper's P(no | plan, view), by trying every subset of the view.
fn chance_of_no(plan: usize, view: usize, with_unshared: bool) -> f64 {
    let resolves = (1..32).any(|group| group & !view == 0 && features(group) == features(plan));
    let (spare, size) = (SMALL.len() as u32 - view.count_ones(), plan.count_ones());
    let ways = (0..1u32 << spare).filter(|subset| subset.count_ones() == size).count() as f64;
    (if resolves { 0.05 } else { 0.95 }) * (1.0 - f64::from(with_unshared) * ways / 9f64.powi(size as i32))
}

/// Bayes' rule, and the chance of the answer.
fn updated(belief: &[f64], plan: usize, seen: bool, with_unshared: bool) -> (Vec<f64>, f64) {
    let likelihood = |view| (f64::from(seen) - chance_of_no(plan, view, with_unshared)).abs();
    let joint: Vec<_> = belief.iter().enumerate().map(|(view, p)| p * likelihood(view)).collect();
    let total: f64 = joint.iter().sum();
    (joint.iter().map(|p| p / total).collect(), total)
}

fn entropy(belief: &[f64]) -> f64 {
    belief.iter().map(|p| -p * p.ln()).sum()
}

#[test]
fn the_posterior_and_the_gains_are_those_of_brute_force() {
    let domain = Domain::builtin("dots-symbolic").unwrap();
    for (policy, with_unshared) in [("paper", true), ("no-unshared", false)] {
        let (mut session, mut belief) = (start(&domain, &items(&SMALL), Some(policy)), vec![1.0 / 32.0; 32]);
        // With no answer, it is the partner who mentions the dots.
        for (plan, answer) in [(0b11, Some(true)), (0b10100, Some(false)), (0b100, None), (0b11, Some(false))] {
            let question = format!("have {}", features(plan));
            match answer {
                Some(seen) => session.said(&question).and_then(|_| session.hear(if seen { "yes" } else { "no" })),
                None => session.hear(&question),
            }
            .unwrap();
            belief = updated(&belief, plan, answer.unwrap_or(true), with_unshared).0;

            let (posterior, gains) = (by_group(&mut session, "posterior"), by_group(&mut session, "gain"));
            assert_eq!((posterior.len(), gains.len()), (32, 31));
            for (view, p) in posterior {
                assert!((p - belief[view]).abs() < 1e-9, "{policy}: view {view:b}");
            }
            for (plan, gain) in gains {
                let after = [true, false].map(|seen| updated(&belief, plan, seen, with_unshared));
                let expected = entropy(&belief) - after.iter().map(|(belief, p)| p * entropy(belief)).sum::<f64>();
                assert!((gain - expected).abs() < 1e-9, "{policy}: plan {plan:b}");
            }
        }
    }
}

#[test]
fn the_geometric_prior_allows_only_what_a_circle_can_enclose() {
    let row = [[40, 215, 7, 60], [215, 215, 10, 128], [390, 215, 13, 200]];
    let mut session = start(&Domain::builtin("dots-symbolic").unwrap(), &items(&row), None);
    let views: Vec<_> = by_group(&mut session, "posterior").into_iter().map(|(view, _)| view).collect();
    assert!(views.contains(&0b011) && views.contains(&0b110) && !views.contains(&0b101), "{views:?}");
}

/// Whether two sessions that pass only text pick the same dot, and in how many messages.
fn play(domain: &Domain, seed: u64, policy: Option<&str>) -> (bool, usize) {
    let game = domain.deal(seed).unwrap();
    let hands: [&Hand; 2] = [&game.me, &game.partner];
    assert_eq!(hands.map(|hand| hand.keys.len()), [7, 7]);
    assert_eq!(game.me.keys.iter().filter(|key| game.partner.keys.contains(key)).count(), 4);
    let mut sessions = hands.map(|hand| start(domain, &hand.items, policy));
    for turn in 0..30 {
        let (me, you) = (turn % 2, 1 - turn % 2);
        let action = sessions[me].act().unwrap();
        let heard = sessions[you].hear(action.say.as_ref().unwrap()).unwrap();
        assert_eq!(heard.moves, action.reply.moves, "{:?} must be read as it was meant", action.say);
        if let Some(dot) = action.select {
            return (hands[me].keys[dot] == hands[you].keys[heard.belief[0].item], turn + 1);
        }
    }
    panic!("game {seed} did not end");
}

#[test]
fn every_policy_wins_most_games_against_itself() {
    for (name, policy, games, wins, messages) in
        [("dots-symbolic", None, 12, 11, 5), ("dots-symbolic", Some("paper"), 4, 3, 16), ("dots", None, 6, 5, 8)]
    {
        let domain = Domain::builtin(name).unwrap();
        let played: Vec<_> = (0..games).map(|seed| play(&domain, seed, policy)).collect();
        assert!(played.iter().filter(|(won, _)| *won).count() >= wins, "{name} {policy:?}: {played:?}");
        assert!(played.iter().map(|(_, turns)| turns).sum::<usize>() <= messages * played.len(), "{played:?}");
    }
}

#[test]
fn a_large_view_has_few_plans_and_the_paper_refuses_it() {
    let grid: Vec<Dot> =
        (0..24).map(|n| [90 + n % 6 * 50 + n, 90 + n / 6 * 50 - n % 6, 7 + n % 7, 53 + n * 37 % 150]).collect();
    for name in ["dots-symbolic", "dots"] {
        let table = Domain::builtin(name).unwrap().with_items(items(&grid)).unwrap();
        let mut session = table.start().unwrap();
        assert!(by_group(&mut session, "worth").len() <= 12 * 31);
        let question = session.act().unwrap().say.unwrap();
        assert!(table.start().unwrap().hear(&question).unwrap().complete);
        let paper = table.start_with(Settings { policy: Some("paper".into()), ..Settings::default() });
        assert!(paper.err().unwrap().to_string().contains("at most 10"));
    }
}

#[test]
fn a_view_of_one_dot_still_ends_in_a_selection() {
    for name in ["dots-symbolic", "dots"] {
        let mut session = start(&Domain::builtin(name).unwrap(), &items(&SMALL[..1]), None);
        let mut exchange = || session.act().unwrap().select.or_else(|| session.hear("no").map(|_| None).unwrap());
        assert_eq!((0..4).find_map(|_| exchange()), Some(0), "{name}");
    }
}

#[test]
fn a_bad_dot_is_named() {
    let domain = Domain::builtin("dots-symbolic").unwrap();
    for (field, value, words) in [
        ("shade", json!(null), "item 2: this dot has no \"shade\""),
        ("x", json!("left"), "item 2: this dot's \"x\" must be one number from 0 to 430"),
        ("size", json!([8, 9]), "item 2: this dot's \"size\" must be one number"),
        ("size", json!(-1), "item 2: this dot's \"size\" must be one number from 7 to 13"),
    ] {
        let mut view = items(&SMALL);
        view[2][field] = value;
        let error = domain.with_items(view).err().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_contradiction_shifts_the_belief_and_does_not_break_it() {
    let mut session = start(&Domain::builtin("dots-symbolic").unwrap(), &items(&SMALL), None);
    let mut answer = |text| {
        session.said("have medium grey x1 y1").unwrap();
        let reply = session.hear(text).unwrap();
        assert!(reply.complete);
        reply.belief.iter().find(|chance| chance.item == 2).unwrap().p
    };
    let [yes, both, mostly_no] = ["yes", "no", "no"].map(&mut answer);
    assert!(yes > both && both > mostly_no && mostly_no > 0.0, "{yes} {both} {mostly_no}");
}

#[test]
fn english_is_understood_across_turns() {
    // A dark pair at the upper left, a light row along the bottom, a lone grey dot, and a tiny black one.
    let view = items(&[
        [110, 110, 13, 58],
        [145, 135, 9, 105],
        [130, 340, 8, 190],
        [200, 345, 13, 185],
        [270, 350, 8, 195],
        [390, 200, 11, 130],
        [260, 50, 7, 55],
    ]);
    let table = Domain::builtin("dots").unwrap().with_items(view).unwrap();
    for (turns, dot) in [
        (&["a big black dot with a smaller, lighter one just below it", "yes", "pick the lighter one"][..], 1),
        (&["two dots very close together", "I see them", "let's take the darker one"], 0),
        (&["three light dots in a row", "yep", "click the one on the right"], 4),
        (&["three light dots in a line", "is the middle one the biggest?", "yes, choose it"], 3),
        (&["there's a grey one by itself at 3 o'clock", "ok, pick it"], 5),
        (&["do you have a huge black dot?", "I don't see that. I have a tiny black one", "me too"], 6),
    ] {
        let mut session = table.start().unwrap();
        for (turn, text) in turns.iter().enumerate() {
            if turn % 2 == 0 { session.hear(text) } else { session.said(text) }.unwrap();
        }
        assert_eq!(session.reply().unwrap().belief[0].item, dot, "{turns:?}");
    }
    for (question, answer) in [
        ("Do you see a large black dot with a smaller grey one close to its lower right?", "Yes."),
        ("Do you see two large black dots close together, with a tiny light one above them?", "No."),
    ] {
        let mut session = table.start().unwrap();
        session.hear(question).unwrap();
        assert!(session.act().unwrap().say.unwrap().starts_with(answer), "{question}");
    }
}
