//! How an English word roughly sounds, to match what a speech recogniser spelt another way.

/// Spellings and their sounds. The first that fits is taken; `^` is the start of the word and `$` its end.
#[rustfmt::skip]
const SPELLINGS: &[(&str, &str)] = &[
    ("^kn", "n"), ("^gn", "n"), ("^wr", "r"), ("^ps", "s"), ("^who", "h*"), ("^gh", "g"), ("^x", "s"), ("^y", "y"),
    ("^", ""), ("$", ""), ("'", ""), ("mb$", "m"), ("mn$", "m"), ("gn$", "n"), ("es$", "s"), ("e$", ""),
    ("tch", "C"), ("sch", "sk"), ("chr", "kr"), ("chl", "kl"), ("ch", "C"), ("sh", "S"), ("tio", "S*"), ("th", "T"),
    ("ph", "f"), ("gh", ""), ("wh", "w"), ("dg", "j"), ("qu", "kw"), ("q", "k"), ("x", "ks"), ("z", "s"),
    ("ce$", "s"), ("ces$", "s"), ("ce", "s*"), ("ci", "s*"), ("cy", "s*"), ("c", "k"),
    ("ge$", "j"), ("ge", "j*"), ("gi", "j*"), ("le$", "*l"), ("re$", "*r"),
    ("aw", "*"), ("ew", "*"), ("ow", "*"), ("ah", "*"), ("oh", "*"),
    ("a", "*"), ("e", "*"), ("i", "*"), ("o", "*"), ("u", "*"), ("y", "*"),
];

/// The consonant sounds of a word in lower case, with `*` for each run of vowels: `s*l*ng` for "ceiling" and "sealing".
pub fn sound(word: &str) -> String {
    let marked = format!("^{word}$");
    let (mut rest, mut sounds) = (marked.as_str(), vec![]);
    while let Some(letter) = rest.chars().next() {
        let (own, fits) = (&rest[..letter.len_utf8()], |start: &str| start.as_bytes()[0] == rest.as_bytes()[0]);
        let known = SPELLINGS.iter().find(|(spelling, _)| fits(spelling) && rest.starts_with(spelling));
        let (spelling, sound) = known.copied().unwrap_or((own, own));
        sounds.extend(sound.chars());
        rest = &rest[spelling.len()..];
    }
    sounds.dedup();
    String::from_iter(sounds)
}

#[cfg(test)]
mod tests {
    use super::sound;

    #[test]
    fn homophones_sound_alike_and_other_words_do_not() {
        let alike = ["ceiling sealing", "knight nite", "phoebe feeb", "wright rite", "flour flower", "center centre"];
        let unlike = ["lamp lamb", "chair share", "star stair's", "kitchen chicken"];
        let agree = |pair: &str| pair.split_once(' ').is_some_and(|(a, b)| sound(a) == sound(b));
        assert_eq!((alike.map(agree), unlike.map(agree)), ([true; 6], [false; 4]));
    }
}
