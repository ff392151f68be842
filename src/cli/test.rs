//! `whichone test`: a domain's example conversations, which are transcripts of the REPL.

use std::io::Write;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use whichone::Domain;
use whichone::term::{Diagnostic, Error, Result};

use crate::repl::{Shell, Talk};
use crate::views::{BAD, FAINT, GOOD, styled};
use crate::{Outcome, files};

/// A folder for each built-in domain.
static BUILTIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/tests/conversations");

/// Run a domain's example conversations, tests/*.talk
#[derive(clap::Args)]
pub struct Test {
    /// A built-in domain, or a folder
    domain: String,
    /// Rewrite the files with what happens now
    #[arg(long)]
    update: bool,
}

impl Test {
    pub fn run(self) -> Outcome {
        let (domain, mut out, mut failed) = (files::load_domain(&self.domain)?, anstream::stdout(), 0);
        let transcripts = self.transcripts()?;
        for (path, written) in &transcripts {
            let expected = String::from_iter(
                written.trim_start_matches('\u{feff}').lines().map(|line| format!("{}\n", line.trim_end())),
            );
            let (found, name) = (replay(&expected, &self.domain, &domain)?, path.display());
            if found == expected {
                writeln!(out, "{} {name}", styled(GOOD, "ok     "))?;
            } else if self.update {
                files::write(path, &found)?;
                write!(out, "{} {name}\n{}", styled(GOOD, "updated"), differences(&expected, &found))?;
            } else {
                write!(out, "{} {name}\n{}", styled(BAD, "differs"), differences(&expected, &found))?;
                failed += 1;
            }
        }
        let problem = Diagnostic::new("test", format!("{failed} of {} conversations differ", transcripts.len()));
        if failed == 0 {
            Ok(())
        } else {
            Err(Error::from(problem.hint("if the changes are right, --update keeps them")).into())
        }
    }

    fn transcripts(&self) -> Result<Vec<(PathBuf, String)>> {
        let transcripts = if files::is_folder(&self.domain) {
            let paths = files::under(&Path::new(&self.domain).join("tests"))?.into_iter();
            let read =
                |path: PathBuf| Ok((path.clone(), files::read_text(&path).map_err(files::cannot("read", &path))?));
            paths
                .filter(|path| path.extension().is_some_and(|extension| extension == "talk"))
                .map(read)
                .collect::<Result<_>>()?
        } else if self.update {
            let problem = Diagnostic::new("test", format!("{} is built in, so its tests cannot change", self.domain));
            return Err(problem.hint(format!("`whichone new DIR --from {}` makes a copy", self.domain)).into());
        } else {
            builtin(&self.domain)
        };
        let problem = Diagnostic::new("test", format!("{} has no tests/*.talk", self.domain));
        if transcripts.is_empty() {
            Err(problem.hint("write lines such as `> hello` in one, and add --update").into())
        } else {
            Ok(transcripts)
        }
    }
}

/// The conversations of a built-in domain, with the paths that they have in a copy of it.
pub fn builtin(domain: &str) -> Vec<(PathBuf, String)> {
    let files = BUILTIN.get_dir(domain).into_iter().flat_map(Dir::files);
    files
        .filter_map(|file| Some((Path::new("tests").join(file.path().file_name()?), file.contents_utf8()?.to_string())))
        .collect()
}

/// Keeps the transcript's `>` lines, comments and empty lines, and puts each response after its line.
fn replay(transcript: &str, source: &str, domain: &Domain) -> Result<String> {
    let (mut shell, mut found) = (Shell::Talk(Box::new(Talk::open(source, domain.clone(), None, 0)?)), String::new());
    for line in transcript.lines().filter(|line| line.is_empty() || line.starts_with(['>', '%'])) {
        let response = line.strip_prefix('>').map(|typed| shell.respond(typed.trim()));
        let titles = |error: Error| error.into_iter().map(|problem| format!("error: {}\n", problem.title)).collect();
        let response =
            anstream::adapter::strip_str(&response.map(|response| response.unwrap_or_else(titles)).unwrap_or_default())
                .to_string();
        let said = response.lines().map(str::trim_end).filter(|line| !line.is_empty());
        found.extend([line].into_iter().chain(said).flat_map(|line| [line, "\n"]));
    }
    Ok(found)
}

fn differences(expected: &str, found: &str) -> String {
    let diff = similar::TextDiff::from_lines(expected, found).unified_diff().context_radius(2).to_string();
    let line = |line: &str| match line.chars().next() {
        Some('-') => styled(BAD, line) + "\n",
        Some('+') => styled(GOOD, line) + "\n",
        _ => styled(FAINT, line) + "\n",
    };
    diff.lines().map(line).collect()
}
