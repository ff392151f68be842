#![no_main]

use whichone::grammar::Grammar;
use whichone_fuzz::survive;

// The grammar then reads its own text, from its first rule.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let read = |path: &str| Ok(if path == "a.pest" { text } else { "" }.to_string());
    let Some(grammar) = survive(Grammar::load(&["a.pest"], &read)) else { return };
    let first = text.split('=').next().and_then(|before| before.split_whitespace().last());
    let spelling = grammar.spelling(["lantern"], ["the"]);
    survive(grammar.parse(text, first.as_slice(), &spelling));
});
