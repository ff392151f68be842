//! The files that commands are given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use whichone::program::{Program, Rows, Sheet, World};
use whichone::term::{Error, Result, Signature};

/// The most that is read from one file.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// The bytes of a file, which may be a pipe.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(io::Error::other("it is larger than 1 GB")) } else { Ok(bytes) }
}

/// Words a failure to `read` or `write` a file.
pub fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::new("io", format!("cannot {verb} {}: {cause}", path.display()))
}

pub fn read_table(path: &Path) -> Result<Sheet> {
    Sheet::read(&path.to_string_lossy(), &read(path).map_err(cannot("read", path))?)
}

/// The program in these files, given the rows of a table if there is one.
pub fn load_world(files: &[String], data: Option<&Path>) -> Result<World> {
    let inputs = [("row", 1), ("field", 3), ("column", 2)].map(|(name, arity)| Signature::new(name, arity));
    let read = |path: &str| String::from_utf8(read(path.as_ref())?).map_err(io::Error::other);
    let program = Program::load(files, if data.is_some() { &inputs } else { &[] }, &read)?;
    let mut world = World::new(&program);
    if let Some(path) = data {
        let records = read_table(path)?.records(world.terms_mut())?;
        for (input, rows) in inputs.iter().zip([records.indexes, records.fields, records.columns]) {
            world.set(program.relation(&input.name, input.arity).expect("it was declared"), rows);
        }
    }
    Ok(world)
}
