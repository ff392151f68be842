//! The file of episodes that `--log` adds to.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use whichone::Episode;
use whichone::Result;

use crate::files;

/// Several processes may share one. It is opened for each change, since another may have replaced it.
pub struct Log(PathBuf);

impl Log {
    /// Makes the file if need be, so that a bad path shows before any game is played.
    pub fn open(path: &Path) -> Result<Log> {
        let log = Log(path.to_path_buf());
        log.append("").map(|()| log)
    }

    pub fn add(&self, episode: &Episode) -> Result<()> {
        self.append(&episode.to_line())
    }

    /// Puts an episode in the place of one that was added, or at the end if that is gone.
    pub fn amend(&self, old: &Episode, new: &Episode) -> Result<()> {
        let (turn, path, old) = (self.take_turn(), self.real_path(), old.to_line());
        let mut text = files::read_text(&path).map_err(files::cannot("read", &path))?;
        let Some(start) = text.rfind(&old) else {
            drop(turn);
            return self.add(new);
        };
        text.replace_range(start..start + old.len(), &new.to_line());
        files::write(&path, &text)
    }

    fn append(&self, text: &str) -> Result<()> {
        let _turn = self.take_turn();
        let append = || {
            let mut file = File::options().read(true).append(true).create(true).open(&self.0)?;
            finish_last_line(&mut file, &self.0)?;
            file.write_all(text.as_bytes())
        };
        append().map_err(files::cannot("write", &self.0))
    }

    /// Keeps other writers waiting, where the system can lock a folder. A lock on the file would not outlast an amendment.
    fn take_turn(&self) -> Option<File> {
        File::open(self.real_path().parent()?).ok().filter(|folder| folder.lock().is_ok())
    }

    fn real_path(&self) -> PathBuf {
        self.0.canonicalize().unwrap_or_else(|_| self.0.clone())
    }
}

/// An episode that a crash cut short would spoil the one written after it, so it goes.
fn finish_last_line(file: &mut File, path: &Path) -> io::Result<()> {
    let mut last = *b"\n";
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    if last == *b"\n" {
        return Ok(());
    }
    let bytes = files::read(path)?;
    let start = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
    let is_torn = serde_json::from_slice::<Episode>(&bytes[start..]).is_err_and(|error| error.is_eof());
    if is_torn && bytes[start] == b'{' { file.set_len(start as u64) } else { file.write_all(b"\n") }
}
