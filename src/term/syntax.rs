//! What the parsers of rules and models share: literals, the nesting limit, and the wording of syntax errors.

use std::sync::Arc;

use pest::RuleType;
use pest::error::{ErrorVariant, InputLocation};

use super::{Diagnostic, Source, Span, Value};

/// How deeply brackets may nest in a file. The parsers recurse once for each.
pub const MAX_NESTING: usize = 100;

/// The value of a `number` of lexical.pest.
pub fn number(literal: &str) -> Value {
    let number = match literal {
        "#sup" => f64::INFINITY,
        "#inf" => f64::NEG_INFINITY,
        digits => digits.parse().expect("the grammar admits only numbers"),
    };
    Value::number(number).expect("digits are never NaN")
}

/// The letters of a `text` of lexical.pest, given with its quotes.
pub fn text(span: &Span) -> Result<String, Diagnostic> {
    let quoted = span.text();
    unescape(&quoted[1..quoted.len() - 1]).ok_or_else(|| {
        let hint = r#"the escapes are \", \\, \n, \t and \u{1F600}"#;
        Diagnostic::new("syntax", "this text has an unknown escape").at(span).hint(hint)
    })
}

/// Undoes the escapes that `Terms::show` writes.
pub fn unescape(mut rest: &str) -> Option<String> {
    let mut letters = String::new();
    while let Some((before, escape)) = rest.split_once('\\') {
        letters.push_str(before);
        let (letter, after) = match escape.split_at_checked(1)? {
            ("n", after) => ('\n', after),
            ("t", after) => ('\t', after),
            ("\"", after) => ('"', after),
            ("\\", after) => ('\\', after),
            ("u", after) => {
                let (digits, after) = after.strip_prefix('{')?.split_once('}')?;
                (char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, after)
            }
            _ => return None,
        };
        letters.push(letter);
        rest = after;
    }
    Some(letters + rest)
}

/// Refuses a file whose brackets nest beyond [`MAX_NESTING`], before a parser recurses into them.
pub fn check_nesting(source: &Arc<Source>) -> Result<(), Diagnostic> {
    let (bytes, mut at, mut depth) = (source.text.as_bytes(), 0, 0usize);
    while let Some(byte) = bytes.get(at) {
        let past = |end: &str| source.text[at + 1..].find(end).map(|found| at + found + end.len());
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'%' if bytes.get(at + 1) == Some(&b'*') => at = past("*%").or_else(|| past("\n")).unwrap_or(bytes.len()),
            b'%' => at = past("\n").unwrap_or(bytes.len()),
            b'"' => {
                at += 1;
                while bytes.get(at).is_some_and(|byte| !matches!(byte, b'"' | b'\n')) {
                    at += 1 + usize::from(bytes[at] == b'\\');
                }
            }
            _ => {}
        }
        if depth > MAX_NESTING {
            let title = format!("brackets nest more than {MAX_NESTING} deep");
            return Err(Diagnostic::new("limit", title)
                .at(&source.span(at..at + 1))
                .hint("name some of the inner parts"));
        }
        at += 1;
    }
    Ok(())
}

/// Words a pest error from parsing the source from byte `offset` on. `describe` names a rule for the reader.
pub fn error<R: RuleType>(
    source: &Arc<Source>,
    offset: usize,
    error: &pest::error::Error<R>,
    describe: impl Fn(R) -> &'static str,
) -> Diagnostic {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let (start, rest) = (offset + at, &source.text[offset + at..]);
    let word = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
    let span = source.span(start..start + word.max(rest.chars().next().map_or(0, char::len_utf8)));
    let found = match span.text().trim() {
        "" if rest.is_empty() => "the text ends too soon".to_string(),
        "" => "the line ends too soon".to_string(),
        found => format!("unexpected `{found}`"),
    };
    let problem = Diagnostic::new("syntax", found).at(&span);
    let ErrorVariant::ParsingError { positives, .. } = &error.variant else { return problem };
    let mut wanted = indexmap::IndexSet::<_>::from_iter(positives.iter().map(|rule| describe(*rule)));
    match (wanted.pop(), Vec::from_iter(wanted).join(", ")) {
        (None, _) => problem,
        (Some(only), others) if others.is_empty() => problem.hint(format!("expected {only}")),
        (Some(last), others) => problem.hint(format!("expected {others} or {last}")),
    }
}
