//! The built-in files that belong to no one domain, such as the English grammar.

use std::io;
use std::path::Path;

use super::files::{builtin_names, read_builtin};
use crate::term::Span;

/// A domain needs no copy of a shared file.
pub fn stand_in(path: &str, cause: io::Error) -> io::Result<String> {
    text(path).filter(|_| cause.kind() == io::ErrorKind::NotFound).map(String::from).ok_or(cause)
}

/// Whether this is part of a shared file, and no edit to a copy of one. A domain need not use all that they offer.
pub fn holds(span: &Span) -> bool {
    let squeezed = |text: &str| String::from_iter(text.split_whitespace());
    text(&span.source.name)
        .is_some_and(|text| text.contains(span.text()) || squeezed(text).contains(&squeezed(span.text())))
}

/// The shared file that has this path's name and folder.
fn text(path: &str) -> Option<&'static str> {
    let path = Path::new(path);
    let (folder, name) = (path.parent()?.file_name()?.to_str()?, path.file_name()?.to_str()?);
    let is_shared = !builtin_names().iter().any(|domain| name.starts_with(domain));
    read_builtin(&format!("{folder}/{name}")).ok().filter(|_| is_shared)
}
