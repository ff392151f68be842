//! `whichone new`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use whichone::Domain;
use whichone::{Diagnostic, Result};

use crate::{Outcome, files, test};

/// Make a small working domain, or a copy of one, to edit
#[derive(clap::Args)]
pub struct New {
    /// A folder that is empty or does not exist
    dir: PathBuf,
    /// A built-in domain, or a folder
    #[arg(long, value_name = "DOMAIN", default_value = "starter")]
    from: String,
}

impl New {
    pub fn run(self) -> Outcome {
        if self.dir.read_dir().map_or(self.dir.exists(), |mut entries| entries.next().is_some()) {
            let problem = Diagnostic::new("io", format!("{} already exists", self.dir.display()));
            return Err(whichone::Error::from(problem.hint("name a new or empty folder")).into());
        }
        let (mut contents, mut out) = (contents(&self.from)?, io::stdout());
        contents.sort();
        contents.iter().try_for_each(|(path, text)| files::write(&self.dir.join(path), text))?;
        contents.iter().try_for_each(|(path, _)| writeln!(out, "{}", self.dir.join(path).display()))?;
        Ok(writeln!(
            out,
            "\nTry `whichone play {0}`. `whichone repl {0}` takes in each edit as you save it.",
            self.dir.display()
        )?)
    }
}

/// The path and text of each file of a domain.
fn contents(domain: &str) -> Result<Vec<(PathBuf, String)>> {
    let mut contents = vec![];
    if files::is_folder(domain) {
        Domain::load(domain)?;
        for folder in ["grammars", "rules", "models", "tests"] {
            for path in files::under(&Path::new(domain).join(folder))? {
                let text = files::read_text(&path).map_err(files::cannot("read", &path))?;
                contents.push((path.strip_prefix(domain).expect("it was found there").to_path_buf(), text));
            }
        }
    } else {
        contents.extend(Domain::builtin_files(domain)?.into_iter().map(|(path, text)| (path.into(), text.into())));
        contents.extend(test::builtin(domain));
    }
    Ok(contents)
}
