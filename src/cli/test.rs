//! `whichone test`: a domain's example conversations, which are transcripts of the REPL.

use std::io::Write;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use whichone::term::{Diagnostic, Error, Result, Source};

use crate::repl::{Shell, Talk};
use crate::views::{BAD, FAINT, GOOD, counted, printable, styled};
use crate::{Outcome, files, transcript};

/// A folder for each built-in domain.
static BUILTIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/tests/conversations");

/// Run a domain's example conversations, tests/*.talk
#[derive(clap::Args)]
pub struct Test {
    /// A built-in domain, or a folder
    domain: String,
    /// Run only the files with one of these in their name
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Rewrite the responses that differ with what happens now
    #[arg(long)]
    update: bool,
}

impl Test {
    pub fn run(self) -> Outcome {
        let (domain, mut out, mut failed) = (files::load_domain(&self.domain)?, anstream::stdout(), 0);
        let (transcripts, folder) = (self.transcripts()?, Source::new("", "").beside(&self.domain) + "/");
        for (path, written) in &transcripts {
            let (name, mut talk) =
                (printable(&path.to_string_lossy()), Talk::open(&self.domain, domain.clone(), None, 0)?);
            talk.transcript_folder = path.parent().map(Path::to_path_buf);
            let expected = String::from_iter(Source::new(&name, written).text.lines().flat_map(|line| [line, "\n"]));
            if !expected.lines().any(|line| line.starts_with('>')) {
                let problem = Diagnostic::new("test", format!("{name} types nothing"));
                return Err(Error::from(problem.hint("start each typed line with `>`, as in `> hello`")).into());
            }
            let found = transcript::replay(&expected, &mut Shell::Talk(Box::new(talk)), &folder);
            let outcome = if found == expected {
                styled(GOOD, "ok     ")
            } else if self.update {
                files::write(
                    path,
                    &if written.contains("\r\n") { found.replace('\n', "\r\n") } else { found.clone() },
                )?;
                styled(GOOD, "updated")
            } else {
                failed += 1;
                styled(BAD, "differs")
            };
            write!(out, "{outcome} {name}\n{}", differences(&expected, &found))?;
        }
        let problem =
            Diagnostic::new("test", format!("{failed} of {} failed", counted(transcripts.len(), "conversation")));
        let problem = problem.hint("- was expected and + happened; if that is right, --update keeps it");
        if failed == 0 { Ok(()) } else { Err(Error::from(problem).into()) }
    }

    fn transcripts(&self) -> Result<Vec<(PathBuf, String)>> {
        let is_wanted = |path: &PathBuf| {
            let has = |name: &String| path.file_name().is_some_and(|own| own.to_string_lossy().contains(name));
            path.extension().is_some_and(|end| end == "talk") && (self.names.is_empty() || self.names.iter().any(has))
        };
        let transcripts = if files::is_folder(&self.domain) {
            let paths = files::under(&Path::new(&self.domain).join("tests"))?.into_iter();
            let read =
                |path: PathBuf| Ok((path.clone(), files::read_text(&path).map_err(files::cannot("read", &path))?));
            paths.filter(is_wanted).map(read).collect::<Result<_>>()?
        } else if self.update {
            let problem = Diagnostic::new("test", format!("{} is built in, so its tests cannot change", self.domain));
            return Err(problem.hint(format!("`whichone new DIR --from {}` makes a copy", self.domain)).into());
        } else {
            Vec::from_iter(builtin(&self.domain).into_iter().filter(|(path, _)| is_wanted(path)))
        };
        let pattern = if self.names.is_empty() { "*".into() } else { format!("*{}*", self.names.join("|")) };
        let problem = Diagnostic::new("test", format!("{} has no tests/{pattern}.talk", self.domain));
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

fn differences(expected: &str, found: &str) -> String {
    let diff = similar::TextDiff::from_lines(expected, found).unified_diff().context_radius(2).to_string();
    let line = |line: &str| match line.chars().next() {
        Some('-') => styled(BAD, line) + "\n",
        Some('+') => styled(GOOD, line) + "\n",
        _ => styled(FAINT, line) + "\n",
    };
    diff.lines().map(line).collect()
}
