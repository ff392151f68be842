//! Grammar files: what they match, near spelling, and their errors.

use std::io;

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use whichone::grammar::{Grammar, MAX_TOKENS, Parse};
use whichone::term::Result;

/// The first file is the entry.
fn load(files: &[(&str, &str)]) -> Result<Grammar> {
    let find = |path: &str| files.iter().find(|(name, _)| *name == path).map(|(_, text)| text.to_string());
    Grammar::load(&[files[0].0], &|path| find(path).ok_or(io::ErrorKind::NotFound.into()))
}

fn grammar(text: &str) -> Grammar {
    load(&[("a.pest", text)]).unwrap_or_else(|error| panic!("{error}"))
}

/// As `rule[its words]`, with skipped words bare.
fn bracketed(grammar: &Grammar, start: &str, text: &str) -> String {
    let spelling = grammar.spelling([], []);
    let Parse { tokens, nodes, .. } = grammar.parse(text, &[start], &spelling).unwrap();
    let shown = tokens.iter().enumerate().map(|(at, token)| {
        let opened = nodes
            .iter()
            .filter(|node| node.tokens.start == at)
            .map(|node| format!("{}[", grammar.rule_name(node.rule)));
        let closed = nodes.iter().filter(|node| node.tokens.end == at + 1).count();
        format!("{}{}{}", opened.collect::<String>(), token.spelt(), "]".repeat(closed))
    });
    shown.collect::<Vec<_>>().join(" ")
}

#[test]
fn text_is_normalised_and_split() {
    let any = grammar("s = _{ n | w | p }  n = { NUMBER }  w = { WORD }  p = { SIGN }");
    assert_snapshot!(
        bracketed(&any, "s", "Zoe\u{308}’s  ÉCLAIR-ish!!!\u{7}1,000.50. 2nd Straße हिन्दी"),
        @"w[zoe's] w[eclair] p[-] w[ish] p[!] n[1,000.50] p[.] n[2] w[nd] w[strasse] w[हिन्दी]"
    );
}

#[test]
fn literals_match_whole_words_and_the_rest_is_skipped() {
    let pairs = grammar(r#"s = { "a" ~ "b" | "Isn't it" | "c"{2,3} }"#);
    assert_snapshot!(bracketed(&pairs, "s", "ab a b a isnt it c c c c"), @"ab s[a b] a s[isnt it] s[c c c] c");
}

#[test]
fn an_includer_replaces_and_extends_rules() {
    let main = ("g/main.pest", "// #include \"../lib/base.pest\"\r\nx = { SUPER | \"b\" }  y = { \"d\" }");
    let both = load(&[main, ("lib/base.pest", "\u{feff}s = _{ x | y }  x = { \"a\" }  y = { \"c\" }")]).unwrap();
    assert_snapshot!(bracketed(&both, "s", "a b c d"), @"x[a] x[b] c y[d]");
}

#[test]
fn a_very_wide_rule_loads_and_matches() {
    let words: Vec<_> = (0..20_000).map(|number| format!("\"{number}\"")).collect();
    let wide = grammar(&format!("s = {{ {} }}", words.join(" | ")));
    assert_snapshot!(bracketed(&wide, "s", "19999 20000 0"), @"s[19999] 20000 s[0]");
}

#[test]
fn runaway_parses_and_long_texts_are_cut_short() {
    for rules in [r#"s = { "a" ~ s? ~ "b" | "a" ~ s? ~ "c" | "a" }"#, r#"s = { (t? ~ "a")+ } t = { "a" ~ s* ~ "b" }"#] {
        let explosive = grammar(rules);
        let spelling = explosive.spelling([], []);
        let parse = explosive.parse(&"a ".repeat(60), &["s"], &spelling).unwrap();
        assert!(parse.cut_short && parse.nodes.is_empty());
        assert!(!explosive.parse("a a", &["s"], &spelling).unwrap().cut_short);
    }
    let deep = grammar("s = { WORD ~ s? }");
    let spelling = deep.spelling([], []);
    let parse = deep.parse(&"é ".repeat(100_000), &["s"], &spelling).unwrap();
    assert!(parse.cut_short && parse.tokens.len() == MAX_TOKENS);
}

#[test]
fn near_spelling_never_displaces_a_word_that_makes_sense() {
    let words = grammar(r#"s = { "yes" | "not" | "right" | "first" | "patch" }"#);
    let spelling = words.spelling(["peach", "turquoise", "tan", "teal", "ultramarine", "sage"], ["same"]);
    let best = |word| spelling.near(word).first().map(|near| (near.word, near.edits));
    assert_eq!(best("yse"), Some(("yes", 1)));
    assert_eq!(best("yessss"), Some(("yes", 1)));
    assert_eq!(best("frst"), Some(("first", 1)));
    assert_eq!(best("tael"), Some(("teal", 1)));
    assert_eq!(best("terquoize"), Some(("turquoise", 2)));
    assert_eq!(best("ulltrameriene"), Some(("ultramarine", 3)));
    for kept in ["patch", "same", "van", "note", "night", "peach"] {
        assert_eq!(best(kept), None, "{kept}");
    }
    assert_snapshot!(bracketed(&words, "s", "yse"), @"s[yes]");
}

#[test]
fn problems_are_reported_together() {
    let faulty = r#"
greeting = { "hi" ~ naem }
name     = { ASCII_ALPHA+ | 'a'..'z' | PUSH("a") ~ POP | #tag = "a" }
name     = { " " | "\u{D800}" | SUPER }
list     = { item ~ "," }
item     = { "x"? ~ list | ("a"?)* | "b"{3,2} | "c"{5000} }
WORD     = { "word" }
WHITESPACE = _{ "," }
"#;
    let error = |files: &[(&str, &str)]| load(files).err().unwrap().to_string();
    let deep = format!("s = {{ {}\"a\" }}", "!".repeat(101));
    let start = grammar("start = { WORD* }");
    let bad_start = |name| start.parse("a", &[name], &start.spelling([], [])).unwrap_err().to_string();
    let errors = [
        error(&[("a.pest", faulty)]),
        error(&[("a.pest", "// #include \"gone.pest\"\ns = { t \"a\" }")]),
        error(&[("a.pest", &deep)]),
        bad_start("start"),
        bad_start("strat"),
    ];
    assert_snapshot!(errors.join("\n\n"));
    assert!(load(&[("a.pest", &format!("s = {{ {} }}", "(".repeat(100_000)))]).is_err());
}

#[test]
fn a_comment_left_open_is_refused_at_once() {
    let error = load(&[("a.pest", &format!("s = {{ WORD }}\n{}", "/* ".repeat(60)))]).err().unwrap().to_string();
    assert!(error.contains("never closed") && error.contains("a.pest:2:1"), "{error}");
    grammar("s = { \"/*\" | \"\\\"/*\" } // /*\n/* it's /* \" */ */");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_spelling_index_finds_what_a_scan_finds(
        lexicon in prop::collection::btree_set("[abé]{4,13}", 1..16),
        typed in "([abé]c?){4,7}",
    ) {
        prop_assume!(!lexicon.contains(&typed) && ["aaa", "bbb", "ééé"].iter().all(|run| !typed.contains(run)));
        let allowed = |word: &str| word.chars().count().max(typed.chars().count()) / 4;
        let lexicon = || lexicon.iter().map(String::as_str);
        let expected: Vec<_> = lexicon().filter(|word| strsim::osa_distance(word, &typed) <= allowed(word)).collect();
        let spelling = grammar("s = { WORD }").spelling(lexicon(), []);
        let mut found: Vec<_> = spelling.near(&typed).iter().map(|near| near.word).collect();
        found.sort();
        prop_assert_eq!(found, expected);
    }

    /// pest's own compiler is the oracle, with letters for words.
    #[test]
    fn grammars_match_as_in_pest(body in expression(), text in "[abc]{0,6}") {
        let rules = format!("s = {{ SOI ~ ({body}) ~ ANY }} t = {{ \"a\" ~ t? | \"b\" }}");
        let (Ok(ours), Ok((_, theirs))) = (load(&[("a.pest", &rules)]), pest_meta::parse_and_optimize(&rules)) else {
            return Ok(());
        };
        let vm = pest_vm::Vm::new(theirs);
        let pairs = vm.parse("s", &text).into_iter().flat_map(|pairs| pairs.flatten());
        let expected: Vec<_> = pairs.map(|pair| pair.as_span().start()..pair.as_span().end()).collect();
        let spelling = ours.spelling([], []);
        let parse = ours.parse(&text.replace("", " "), &["s"], &spelling).unwrap();
        prop_assert_eq!(parse.nodes.into_iter().map(|node| node.tokens).collect::<Vec<_>>(), expected);
    }
}

fn expression() -> impl Strategy<Value = String> {
    prop::sample::select(&["\"a\"", "\"b\"", "\"c\"", "t", "ANY"]).prop_map(String::from).prop_recursive(
        3,
        12,
        8,
        |part| {
            let postfix = prop::sample::select(&["?", "*", "+", "{2}", "{1,2}", "{,2}", "{2,}"]);
            prop_oneof![
                prop::collection::vec(part.clone(), 2..9).prop_map(|parts| format!("({})", parts.join(" | "))),
                (part.clone(), part.clone()).prop_map(|(a, b)| format!("({a} ~ {b})")),
                (part.clone(), postfix).prop_map(|(a, postfix)| format!("({a}){postfix}")),
                ("[&!]", part).prop_map(|(prefix, a)| format!("({prefix}{a})")),
            ]
        },
    )
}

#[test]
fn the_shared_grammar_loads() {
    let english = Grammar::load(&["grammars/starter.pest"], &|path| std::fs::read_to_string(path)).unwrap();
    assert_snapshot!(bracketed(&english, "reply", "ah, then the 2nd one"), @"filler[ah] , filler[then] position[the ordinal[2 nd] one]");
}
