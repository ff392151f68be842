//! The file of episodes that `--log` adds to.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use whichone::Episode;
use whichone::term::Result;

use crate::files;

pub struct Log {
    file: File,
    path: PathBuf,
}

impl Log {
    pub fn open(path: &Path) -> Result<Log> {
        let open = || {
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            finish_last_line(&mut file, path)?;
            Ok(Log { file, path: path.to_path_buf() })
        };
        open().map_err(files::cannot("write", path))
    }

    /// One write, so that processes that share the file do not mix their lines.
    pub fn add(&mut self, episode: &Episode) -> Result<()> {
        self.file.write_all(episode.to_line().as_bytes()).map_err(files::cannot("write", &self.path))
    }
}

/// An episode that a crash cut short would spoil the one written after it, so it goes.
fn finish_last_line(file: &mut File, path: &Path) -> io::Result<()> {
    let mut last = [b'\n'];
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
