//! The files that commands read and write.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use whichone::program::{Program, Sheet, World};
use whichone::{Domain, Episode, Loader};
use whichone::{Error, Result};

/// The most that is read from one file.
const MAX_FILE_BYTES: u64 = 512 << 20;

/// The bytes of a file, which may be a pipe.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, vec![]);
    // A pipe has no length until it is read.
    if file.metadata()?.len() > MAX_FILE_BYTES
        || file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
    {
        return Err(io::Error::other(format!("it is larger than {} MB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Words a failure to `read` or `write` a file.
pub fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::new("io", format!("cannot {verb} {}: {cause}", path.display()))
}

pub fn read_text(path: &Path) -> io::Result<String> {
    String::from_utf8(read(path)?).map_err(|_| io::Error::other("it is not text in UTF-8"))
}

/// Replaces a file all at once, so that an interruption leaves the old one whole.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(folder)?;
        let unfinished = path.with_added_extension(format!("{}.tmp", std::process::id()));
        fs::write(&unfinished, text)?;
        fs::rename(&unfinished, path)
    };
    write().map_err(cannot("write", path))
}

/// Whether a DOMAIN argument means a folder. A domain's folder hides a built-in domain of the same name.
pub fn is_folder(domain: &str) -> bool {
    let (path, is_builtin) = (Path::new(domain), Domain::builtin_names().contains(&domain));
    path.join("rules").is_dir() || domain.contains(std::path::is_separator) || (path.exists() && !is_builtin)
}

pub fn load_domain(domain: &str) -> Result<Domain> {
    if is_folder(domain) { Domain::load(domain) } else { Domain::builtin(domain) }
}

pub fn read_table(path: &Path) -> Result<Sheet> {
    Sheet::read(&path.to_string_lossy(), &read(path).map_err(cannot("read", path))?)
}

pub fn read_episodes(path: &Path) -> Result<Vec<Episode>> {
    Episode::read_all(&path.to_string_lossy(), read(path).map_err(cannot("read", path))?)
}

pub fn load_program(files: &[String], has_table: bool) -> Result<Arc<Program>> {
    let loader = Loader::reading(|path| read_text(path.as_ref()));
    if has_table { loader.table() } else { loader }.program(files)
}

/// The program in these files, given the rows of a table if there is one.
pub fn load_world(files: &[String], data: Option<&Path>) -> Result<World> {
    let mut world = World::new(&load_program(files, data.is_some())?);
    if let Some(path) = data {
        world.set_table(&read_table(path)?)?;
    }
    Ok(world)
}

/// The files in a folder and its subfolders, in order, without hidden ones. A missing folder has none.
pub fn under(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut waiting) = (vec![], Vec::from_iter(folder.is_dir().then(|| folder.to_path_buf())));
    while let Some(folder) = waiting.pop() {
        for entry in
            folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(cannot("read", &folder))?
        {
            match entry.file_type() {
                _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                Ok(kind) if kind.is_dir() => waiting.push(entry.path()),
                _ => found.push(entry.path()),
            }
        }
    }
    found.sort();
    Ok(found)
}
