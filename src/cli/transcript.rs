//! The `.talk` format: lines typed into the REPL, each followed by what must come back.

use whichone::Error;

use crate::repl::Shell;
use crate::views::BLOCKS;

/// As the last line of a response, it stands for any further lines.
const AND_SO_ON: &str = "...";

/// The transcript as it should be. A response that is as expected keeps its written form.
pub fn replay(transcript: &str, shell: &mut Shell, folder: &str) -> String {
    let (mut found, lines) = (String::new(), Vec::from_iter(transcript.lines()));
    for exchange in lines.chunk_by(|_, next| !next.starts_with('>')) {
        let Some(typed) = exchange[0].strip_prefix('>') else {
            found.extend(exchange.iter().filter(|line| is_remark(line)).flat_map(|line| [line, "\n"]));
            continue;
        };
        let titles = |error: Error| error.into_iter().map(|problem| format!("error: {}\n", problem.title)).collect();
        let response = anstream::adapter::strip_str(&shell.respond(typed.trim()).unwrap_or_else(titles)).to_string();
        // A place in the domain's files reads the same wherever its folder is.
        let response = ["grammars/", "rules/", "models/"]
            .iter()
            .fold(response, |text, inner| text.replace(&format!(" {folder}{inner}"), &format!(" {inner}")));
        let response = Vec::from_iter(response.lines().map(str::trim_end).filter(|line| !line.is_empty()));

        let (remarks, expected): (Vec<&str>, Vec<&str>) = exchange[1..].iter().partition(|line| is_remark(line));
        let kept = if agrees(&expected, &response) { exchange[1..].to_vec() } else { [response, remarks].concat() };
        found.extend([exchange[0]].iter().chain(&kept).flat_map(|line| [line, "\n"]));
    }
    found
}

fn is_remark(line: &str) -> bool {
    line.trim().is_empty() || line.starts_with('%')
}

/// Spacing and bars do not count, so that a response can be written by hand.
fn agrees(expected: &[&str], response: &[&str]) -> bool {
    let gist =
        |line: &&str| rounded(line).replace(|letter: char| letter.is_whitespace() || BLOCKS.contains(&letter), "");
    match expected.split_last() {
        Some((last, start)) if last.trim() == AND_SO_ON => {
            start.iter().map(gist).eq(response.iter().take(start.len()).map(gist))
        }
        _ => expected.iter().map(gist).eq(response.iter().map(gist)),
    }
}

/// With long decimals cut to twelve digits, since the last few depend on the processor.
fn rounded(line: &str) -> String {
    let is_numeric = |letter: &char| letter.is_ascii_digit() || *letter == '.';
    let letters = Vec::from_iter(line.chars());
    let round = |run: String| {
        let number = run.parse::<f64>().ok().filter(|_| run.len() > 14 && run.contains('.'));
        number.and_then(|number| format!("{number:.11e}").parse::<f64>().ok()).map_or(run, |number| number.to_string())
    };
    letters.chunk_by(|a, b| is_numeric(a) == is_numeric(b)).map(String::from_iter).map(round).collect()
}
