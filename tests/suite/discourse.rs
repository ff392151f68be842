//! The shared English grammar and discourse rules, through the starter domain.

use std::sync::LazyLock;

use insta::assert_snapshot;
use serde_json::json;
use whichone::{Domain, Session, Table};

pub static MENU: LazyLock<Table> = LazyLock::new(|| {
    let names = ["green tea", "black tea", "iced tea", "black coffee", "first flush"];
    let domain = Domain::builtin("starter").unwrap_or_else(|error| panic!("{error}"));
    domain.with_items(names.map(|name| json!({ "name": name }))).unwrap()
});

/// Turns are separated by ` / `, and ours start with `>`.
pub fn talk(turns: &str) -> Session {
    let mut session = MENU.start().unwrap();
    for turn in turns.split(" / ") {
        match turn.strip_prefix('>') {
            Some(ours) => session.said(ours),
            None => session.hear(turn),
        }
        .unwrap_or_else(|error| panic!("{turn}: {error}"));
    }
    session
}

/// Without the brackets of the starter's `has({"tea"})`.
fn brief(form: &str) -> String {
    form.replace("\",\"", " ").replace("has({", "").replace("lacks({", "-").replace("})", "").replace('"', "")
}

fn committed(turns: &str) -> String {
    let commitments = talk(turns).commitments().unwrap();
    let partners = commitments.iter().filter(|(who, _)| who == "partner");
    partners.map(|(_, what)| brief(what)).collect::<Vec<_>>().join(" ")
}

fn outline(session: &Session) -> String {
    let line = |made: whichone::dialogue::Attached| {
        let mark = if made.on_frontier { "*" } else { "-" };
        format!("{}{mark} {} {} {}: {}\n", "  ".repeat(made.depth), made.relation, made.to, made.by, brief(&made.form))
    };
    session.tree().into_iter().map(line).collect()
}

/// Each of the wordings, separated by `|`, is understood whole as these moves.
fn all_mean(before: &str, wordings: &str, moves: &str) {
    let session = talk(before);
    let wrong = wordings.split('|').map(str::trim).filter_map(|text| {
        let reply = session.clone().hear(text).unwrap();
        let found = brief(&reply.moves.join(" "));
        (found != moves || !reply.complete).then(|| format!("{text}: {found} {:?}", reply.unused))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0], "should be {moves}");
}

#[test]
fn yes_and_no_in_their_variety() {
    let asked = "tea / >Green tea?";
    all_mean(
        asked,
        "yes | YEP!! | yse | yeaah | uh-huh | ok | Sure. | that’s it | thats the one | yes please | of course | exactly
         | that is correct | you got it | sounds good | why not | I think so | um, yeah, thanks | corect | right
         | yes, that's the one | that will do | ok then",
        "yes",
    );
    all_mean(
        asked,
        "no | Nope. | nah | nooo | no, sorry | no thanks | not okay | that isn't right | not quite | not that one
         | I don't think so | wrong one | definitely not | it's not | that's not it | not really | don't | not good
         | no, it isn't | that doesn't sound right | I am not okay with that | I don't think that's correct at all",
        "no",
    );
    all_mean(
        asked,
        "I don't know | dunno | not sure | no idea, sorry | i cant remember | can't say that's right",
        "unsure",
    );
    all_mean(asked, "no, black | no black | Nope. Black. | no, I said black | no, I meant black", "no describe(black)");
    all_mean(asked, "the other one | other | something else", "other");
    all_mean(asked, "huh? | what | ?? | I don't understand | sorry? | come again?", "pardon");
    all_mean(asked, "never mind | cancel | oh forget it | stop please", "cancel");
    all_mean(asked, "hello | hmm | | thanks! | ...", "");
}

#[test]
fn options_are_picked_by_position() {
    let asked = "tea / >Green, black or iced?";
    all_mean(asked, "second | the second one | 2nd | 2 | two | number two | option 2 please | the secnod", "choose(2)");
    all_mean(asked, "the last one | the latter | last", "choose(last)");
    all_mean(asked, "the former | one | the first, I think | ah, then the 1st | let's go with the first", "choose(1)");
    all_mean(asked, "not the first | anything but the first one", "exclude(1)");
    all_mean(asked, "neither the first nor the third | not the first or third", "exclude(1) exclude(3)");
    all_mean(asked, "neither | none of those | neither one | not any of them | none of the above", "no");
    all_mean(asked, "both | all of them | all three", "all");
    all_mean(asked, "either | any of them | whichever is fine | I don't mind", "any");
    all_mean(asked, "the first or the third | 1 and 3", "either(1,3)");
    all_mean(asked, "first flush", "describe(first flush)");
    all_mean(asked, "which month comes first? | what time is it", "digress");
    assert_eq!(talk(asked).hear("the fifth").unwrap().unused, ["the", "fifth"]);
}

#[test]
fn our_questions_are_read_back() {
    for (text, form) in [
        ("Green?", "ask(green)"),
        ("Is it the green one?", "ask(green)"),
        ("ok, do you mean green or iced", "ask(green,iced)"),
        ("Green? Or iced?", "ask(green,iced)"),
        ("Which one: green, black, or iced?", "ask(green,black,iced)"),
        ("Which kind do you like?", "ask_about(which kind do you like)"),
        ("The green one.", "describe(green)"),
    ] {
        assert_eq!(brief(&talk("tea").said(text).unwrap().moves.join(" ")), form, "{text}");
    }
}

#[test]
fn answers_commit_their_speaker() {
    for (turns, expected) in [
        ("tea, but not iced", "described(tea) described(-iced)"),
        ("green?", "described(green)"),
        (">Green? / yes", "confirmed(green)"),
        (">The green one. / yes", "confirmed(green)"),
        (">Green or iced? / yes", "one_of(ask(green,iced))"),
        (">Green or iced? / both", "all_of(ask(green,iced))"),
        (">Green or iced? / no idea", "unsure_of(ask(green,iced))"),
        (">Green? / no, no idea", "unsure_of(ask(green))"),
        (">Green, black or iced? / first or last", "one_of(ask(green,iced))"),
        (">Green or iced? / neither", "rejected(green) rejected(iced)"),
        (">Green or iced? / the iced one", "confirmed(iced)"),
        (">Green or iced? / no, the second", "confirmed(iced) rejected(green)"),
        (">Green or iced? / not the last", "rejected(iced)"),
        (">Green? / no / >Iced? / yes", "confirmed(iced) rejected(green)"),
        (">Green? / no / >Which kind is it? / yes", "rejected(green)"),
        (">Green? / >The tea. / yes", "confirmed(green)"),
        ("tea, never mind", "cancelled described(tea)"),
        ("never mind / tea", "described(tea)"),
        ("yes", ""),
    ] {
        assert_eq!(committed(turns), expected, "{turns}");
    }
}

#[test]
fn a_correction_withdraws_what_it_corrects() {
    for (turns, expected) in [
        ("tea / oops, sorry, I meant coffee", "described(coffee)"),
        ("tea, not iced / actually, the coffee", "described(coffee)"),
        ("tea / oh wait no, coffee", "described(coffee)"),
        ("tea / no, coffee", "described(coffee)"),
        ("tea, no wait, coffee", "described(coffee)"),
        ("black / tea, I mean coffee", "described(black) described(coffee)"),
        ("actually coffee", "described(coffee)"),
        ("tea / scratch that", ""),
        ("tea / >Green? / yes / oops I meant coffee", "described(coffee)"),
        ("tea / >Green? / no, iced / I meant black", "described(black) described(tea) rejected(green)"),
        ("tea / >Green? / yes / no", "described(tea) rejected(green)"),
        ("tea / >Green or iced? / actually, iced", "confirmed(iced) described(tea)"),
        ("tea / >Green or iced? / first / oops, I meant iced", "confirmed(iced) described(tea)"),
        ("tea / >Green or iced? / first / sorry, I meant the second", "confirmed(iced) described(tea)"),
        ("tea / >Green or iced? / first / the other one", "confirmed(iced) described(tea)"),
    ] {
        assert_eq!(committed(turns), expected, "{turns}");
    }
}

#[test]
fn an_answer_finds_its_question_across_side_questions() {
    let turns = "tea / >Green or iced? / what's green? / >First flush. / what is flush? / >Tea. / ok, the second";
    assert_eq!(committed(turns), "confirmed(iced) described(tea)");
    assert_snapshot!(outline(&talk(&format!("{turns} / oops, I meant coffee / black"))));
}

#[test]
fn a_partial_parse_is_used_and_says_so() {
    let reply = talk("hello").hear("zzz or blakc cofee, with Café sugar").unwrap();
    assert_eq!(brief(&reply.moves.join(" ")), "describe(black coffee)");
    assert_eq!(reply.unused, ["zzz", "or", "with", "cafe", "sugar"]);
    assert!(!reply.complete);
    assert_eq!(reply.belief[0].item, 3);
}
