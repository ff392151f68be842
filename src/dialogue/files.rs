//! Where a domain's files come from: the binary, or a folder.

use std::io;
use std::path::Path;

use include_dir::{Dir, include_dir};

use crate::term::{Diagnostic, Result};

/// Each folder of a domain, with the extension of its files, and the built-in ones.
static FOLDERS: [(&str, &str, Dir); 3] = [
    ("grammars", "pest", include_dir!("$CARGO_MANIFEST_DIR/grammars")),
    ("rules", "rules", include_dir!("$CARGO_MANIFEST_DIR/rules")),
    ("models", "model", include_dir!("$CARGO_MANIFEST_DIR/models")),
];

/// How the name of a file of learned policies ends.
pub const POLICY: &str = ".policy.json";

/// The text of a built-in file, such as `rules/discourse.rules`.
pub fn read_builtin(path: &str) -> io::Result<&'static str> {
    let find = |(folder, _, files): &'static (&str, &str, Dir)| {
        files.get_file(path.strip_prefix(folder)?.strip_prefix('/')?)?.contents_utf8()
    };
    FOLDERS.iter().find_map(find).ok_or(io::ErrorKind::NotFound.into())
}

/// A built-in domain is a grammar with a rule file of the same name.
pub fn builtin_names() -> Vec<&'static str> {
    let grammars = FOLDERS[0].2.files().filter_map(|file| file.path().file_stem()?.to_str());
    let mut names: Vec<_> = grammars.filter(|name| read_builtin(&format!("rules/{name}.rules")).is_ok()).collect();
    names.sort_unstable();
    names
}

/// The files to load for a built-in domain.
pub fn builtin_entries(name: &str) -> Result<Vec<String>> {
    let names = builtin_names();
    if !names.contains(&name) {
        let problem = Diagnostic::new("unknown_name", format!("no built-in domain is named `{name}`"));
        return Err(problem.hint(format!("there are: {}", names.join(", "))).suggest(name, names).into());
    }
    let paths = FOLDERS.iter().map(|(folder, extension, _)| format!("{folder}/{name}.{extension}"));
    Ok(paths.chain([format!("models/{name}{POLICY}")]).filter(|path| read_builtin(path).is_ok()).collect())
}

/// The files to load from a folder. Hidden ones, which editors leave behind, are passed over.
pub fn folder_entries(root: &Path) -> Result<Vec<String>> {
    let mut entries = vec![];
    for (folder, extension, _) in &FOLDERS {
        let paths = root.join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_wanted = |path: &String| path.ends_with(&format!(".{extension}")) || path.ends_with(POLICY);
        let shown = paths.filter(|path| !is_hidden(path)).map(|path| path.display().to_string());
        let mut found: Vec<_> = shown.filter(is_wanted).collect();
        if found.is_empty() && *folder != "models" {
            let title = format!("{} is not a domain: it has no {folder}/*.{extension}", root.display());
            return Err(Diagnostic::new("io", title).hint("`whichone new DIR` makes one").into());
        }
        found.sort();
        entries.extend(found);
    }
    Ok(entries)
}
