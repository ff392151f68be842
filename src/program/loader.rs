//! What a host brings to the files that it loads.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::{fs, io};

use serde_json::Value as Json;

use super::Program;
use crate::term::{HostFunction, Result, Signature};

/// Fetches the text of a file.
type Read<'a> = dyn Fn(&str) -> io::Result<String> + 'a;

/// Loads programs and domains, with the host's own functions, relations or files.
///
/// ```
/// use whichone::{Loader, World};
///
/// let rules = r#"long(W) :- word(W), @syllables(W) > 1."#;
/// let program = Loader::texts(&[("words.rules", rules)])
///     .input("word", 1)
///     .function("syllables", |[word]| Some(word.as_str()?.matches(['a', 'e', 'i', 'o', 'u']).count()))
///     .program(&["words.rules"])?;
///
/// let mut world = World::new(&program);
/// world.add("word", ["lamp", "lantern"])?;
/// assert_eq!(world.rows::<[String; 1]>("long(W)")?, [["lantern"]]);
/// # Ok::<(), whichone::Error>(())
/// ```
#[derive(Clone)]
pub struct Loader<'a> {
    pub(crate) read: Rc<Read<'a>>,
    pub(crate) inputs: Vec<Signature>,
    pub(super) functions: Vec<HostFunction>,
}

impl Default for Loader<'_> {
    /// Reads from the file system.
    fn default() -> Self {
        Loader::reading(|path| fs::read_to_string(path))
    }
}

impl<'a> Loader<'a> {
    /// Fetches every file through `read`, so that they may be kept anywhere. A missing file must give
    /// [`io::ErrorKind::NotFound`].
    pub fn reading(read: impl Fn(&str) -> io::Result<String> + 'a) -> Loader<'a> {
        Loader { read: Rc::new(read), inputs: vec![], functions: vec![] }
    }

    /// Has only these files, each a path and its text, as from `include_str!`.
    pub fn texts(files: &[(&'a str, &'a str)]) -> Loader<'a> {
        let files: HashMap<_, _> = files.iter().copied().collect();
        Loader::reading(move |path| Ok(files.get(path).ok_or(io::ErrorKind::NotFound)?.to_string()))
    }

    /// Declares a relation that the host fills in, as `#defined` does in a file.
    pub fn input(mut self, name: &str, arity: usize) -> Self {
        self.inputs.push(Signature::new(name, arity));
        self
    }

    /// Declares the relations that [`World::set_table`](super::World::set_table) fills in: `row/1`, `field/3` and
    /// `column/2`. A program with a `fit` block has them anyway.
    pub fn table(mut self) -> Self {
        self.inputs.extend(Program::table_inputs());
        self
    }

    /// Lets rules and models call `@name(…)`.
    ///
    /// Arguments come as numbers, truth values, texts, and lists for tuples and sets; a symbol or term comes as its
    /// text. A list that is returned becomes a tuple. `None`, null or an object means that there is no result: a rule
    /// then does not apply, and a model fails. Results are kept, so they must depend on the arguments alone.
    pub fn function<const N: usize, T: Into<Json>>(
        mut self,
        name: &str,
        body: impl Fn([Json; N]) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        self.functions.push(HostFunction::new(name, body));
        self
    }

    /// Loads these rule, model and params files and what they include, each once. An included path is relative to the
    /// folder of the file that names it. `NAME.model` brings in `NAME.params.json` if that exists, and a params file
    /// among these overrides it.
    pub fn program(&self, files: &[impl AsRef<str>]) -> Result<Arc<Program>> {
        Program::read(files, self)
    }
}
