//! Joining files into one grammar: includes, replaced rules, and the names that rules call.

use std::io;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::syntax::{self, BUILT_IN, Definition, Expr, Leaves, Reader};
use super::vocabulary::Vocabulary;
use crate::term::syntax::MAX_NESTING;
use crate::term::{Diagnostic, Error, Result, Source, Span};

/// A grammar's rules, with each call pointing at one of them.
pub struct Linked {
    /// Replaced ones too, since `SUPER` may call them.
    pub rules: Vec<Definition>,
    /// The last definition of each name.
    pub current: IndexMap<String, usize>,
    pub vocabulary: Vocabulary,
    /// Those found so far. An unknown name stands for any word, so that checking can go on.
    pub problems: Vec<Diagnostic>,
}

struct Linker<'a> {
    read: &'a dyn Fn(&str) -> io::Result<String>,
    reader: Reader,
    rules: Vec<Definition>,
    /// For each rule, the one that it replaces.
    replaced: Vec<Option<usize>>,
    current: IndexMap<String, usize>,
    /// For each file, all that it includes, however indirectly.
    included: IndexMap<String, FxHashSet<String>>,
    /// Whether every file could be read. If not, unknown names would be false alarms.
    whole: bool,
}

/// Reads the entries and what they include, each once.
pub fn link(entries: &[impl AsRef<str>], read: &dyn Fn(&str) -> io::Result<String>) -> Result<Linked> {
    let (reader, current, included) = Default::default();
    let mut linker = Linker { read, reader, rules: vec![], replaced: vec![], current, included, whole: true };
    for entry in entries {
        linker.file(&Source::new("", "").beside(entry.as_ref()), None, 0);
    }
    let Linker { reader: Reader { vocabulary, names, mut problems }, mut rules, replaced, current, .. } = linker;
    if !linker.whole {
        Error::unless_empty(std::mem::take(&mut problems))?;
    }
    for (rule, replaced) in rules.iter_mut().zip(replaced) {
        resolve(&mut rule.body, &mut |name| {
            let found = if names[name].text() == "SUPER" { replaced } else { current.get(names[name].text()).copied() };
            problems.extend(found.is_none().then(|| unknown(&names[name], &current)));
            found
        });
    }
    Ok(Linked { rules, current, vocabulary, problems })
}

impl Linker<'_> {
    fn file(&mut self, path: &str, asked_at: Option<&Span>, depth: usize) {
        if self.included.contains_key(path) {
            return;
        }
        self.included.insert(path.to_string(), FxHashSet::default());
        let too_deep = || Err(io::Error::other(format!("includes nest more than {MAX_NESTING} deep")));
        let source = match if depth > MAX_NESTING { too_deep() } else { (self.read)(path) } {
            Ok(text) => Source::new(path, &text),
            Err(cause) => {
                let problem = Diagnostic::new("io", format!("cannot read {path}: {cause}"));
                self.reader.problems.push(asked_at.into_iter().fold(problem, Diagnostic::at));
                self.whole = false;
                return;
            }
        };
        for quoted in syntax::includes(&source) {
            let other = source.beside(quoted.text().trim_end_matches('.').trim_matches('"'));
            self.file(&other, Some(&quoted), depth + 1);
            let indirect = self.included[&other].clone();
            self.included[path].extend(indirect.into_iter().chain([other]));
        }
        let definitions = self.reader.file(&source);
        self.whole &= definitions.is_some();
        definitions.into_iter().flatten().for_each(|definition| self.define(definition));
    }

    fn define(&mut self, definition: Definition) {
        let (span, name) = (&definition.name, definition.name.text());
        let replaced = self.current.insert(name.to_string(), self.rules.len());
        let may_replace =
            |other: &Span| other.source != span.source && self.included[&span.source.name].contains(&other.source.name);
        let problem = match replaced.map(|earlier| &self.rules[earlier].name) {
            _ if BUILT_IN.contains(&name) => {
                Some(Diagnostic::new("duplicate", format!("`{name}` is built in")).at(span).hint("choose another name"))
            }
            _ if matches!(name, "WHITESPACE" | "COMMENT") => Some(
                Diagnostic::new("unsupported", format!("`{name}` is not supported"))
                    .at(span)
                    .hint("text is split into words before it is parsed; remove this rule"),
            ),
            Some(earlier) if !may_replace(earlier) => Some(
                Diagnostic::new("duplicate", format!("`{name}` is defined twice"))
                    .at(span)
                    .label(earlier, "first here")
                    .hint("join them with `|`; only a rule of an included file can be replaced"),
            ),
            _ => None,
        };
        self.reader.problems.extend(problem);
        if let Some(earlier) = replaced {
            // Only `SUPER` calls it now, and the rule that does makes the node.
            self.rules[earlier].leaves = Leaves::OnlyChildren;
        }
        self.replaced.push(replaced);
        self.rules.push(definition);
    }
}

fn resolve(expr: &mut Expr, find: &mut impl FnMut(usize) -> Option<usize>) {
    match expr {
        Expr::Call(name) => *expr = find(*name).map_or(Expr::Class(super::vocabulary::ANY), Expr::Call),
        Expr::Sequence(parts) | Expr::Choice(parts) => parts.iter_mut().for_each(|part| resolve(part, find)),
        Expr::Lookahead { body, .. } | Expr::Repeat { body, .. } => resolve(body, find),
        Expr::Literal(_) | Expr::Class(_) | Expr::Start | Expr::End => {}
    }
}

fn unknown(name: &Span, current: &IndexMap<String, usize>) -> Diagnostic {
    match name.text() {
        "SUPER" => Diagnostic::new("unknown_name", "this rule replaces none")
            .at(name)
            .hint("`SUPER` stands for the rule of the same name in an included file"),
        text => Diagnostic::new("unknown_name", format!("no rule is named `{text}`"))
            .at(name)
            .hint(format!("define it, or write the word in quotes: \"{text}\""))
            .suggest(text, current.keys().map(String::as_str).chain(BUILT_IN)),
    }
}
