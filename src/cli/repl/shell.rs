//! Turns a line of the REPL into its response. It touches no terminal, so `whichone test` runs the same lines.

use std::path::PathBuf;

use whichone::program::World;
use whichone::{Diagnostic, Result};

use super::Talk;
use crate::files;
use crate::views::{self, FAINT, STRONG, aside, styled};

/// Each command as it is typed, and what it does. These work with or without a domain.
const COMMANDS: &[(&str, &str)] = &[
    ("? QUERY", "answer a query, such as ? committed(Who, What), or list a relation by its name"),
    (":why FACT", "prove a fact or pattern, or say why it does not hold"),
    (":relations [TEXT]", "list the relations, or those with this in their name"),
    (":facts FACTS", "add facts, such as cost(3)."),
    (":reload", "read the files again, as happens when one is saved; the conversation and added facts stay"),
    (":help", "list the commands"),
    (":quit", "leave, as does Ctrl-D"),
];

const TALK_COMMANDS: &[(&str, &str)] = &[
    ("TEXT", "the partner says this, and the engine replies"),
    (":hear TEXT", "the partner says this, with no reply"),
    (":press N", "the partner presses the button of an option, from 0"),
    (":say TEXT", "our side says this"),
    (":act", "the engine takes its turn"),
    (":undo", "take back the last line that added turns"),
    (":belief", "the likeliest items"),
    (":commitments", "what each side stands by"),
    (":effects [ITEM…]", "how much each commitment moved the belief"),
    (":parse [TEXT]", "how this or the last text is read, and where its parse stops; ? and :why then see its facts"),
    (":match RULE [TEXT]", "the same, from any rule of the grammar"),
    (":tree", "the discourse graph; a star marks the right frontier"),
    (":graph [FILE]", "the same in DOT, or written to FILE.svg or FILE.dot"),
    (":values", "what a learned policy expects to earn by each action"),
    (":scene", "the picture that the rules draw"),
    (":deal [SEED]", "start on a new game"),
    (":items TABLE", "start on these items: a file, or a list in JSON"),
    (":start [JSON]", r#"start again, perhaps with settings such as {"target": 0, "policy": "name"}"#),
];

pub enum Shell {
    Talk(Box<Talk>),
    Files(Box<Files>),
}

pub struct Files {
    paths: Vec<String>,
    data: Option<PathBuf>,
    facts: Vec<String>,
    world: World,
}

impl Shell {
    pub fn of_files(paths: Vec<String>, data: Option<PathBuf>) -> Result<Shell> {
        let world = files::load_world(&paths, data.as_deref())?;
        Ok(Shell::Files(Box::new(Files { paths, data, facts: vec![], world })))
    }

    pub fn prompt(&self) -> &'static str {
        if matches!(self, Shell::Talk(_)) { "partner" } else { "query" }
    }

    pub fn greeting(&mut self) -> Result<String> {
        if let Shell::Talk(talk) = self { talk.overview() } else { Ok(String::new()) }
    }

    /// The words to complete: commands and relations.
    pub fn words(&mut self) -> Vec<String> {
        let mut words = Vec::from_iter(self.command_names().map(String::from));
        words.extend(self.world().program().relations().map(|(_, signature)| signature.name.clone()));
        words.sort();
        words.dedup();
        words
    }

    /// The folder and files on disk that a reload reads.
    pub fn sources(&mut self) -> Vec<PathBuf> {
        let named = match self {
            Shell::Talk(talk) if files::is_folder(&talk.source) => vec![PathBuf::from(&talk.source)],
            Shell::Talk(_) => return vec![],
            Shell::Files(files) => Vec::from_iter(files.data.clone()),
        };
        named.into_iter().chain(self.world().program().files().iter().map(PathBuf::from)).collect()
    }

    /// A line that fails changes nothing.
    pub fn respond(&mut self, line: &str) -> Result<String> {
        let (command, rest) = match line.chars().next() {
            None | Some('%') => return Ok(String::new()),
            Some('?') => line.split_at(1),
            Some(':') => line.split_once(char::is_whitespace).unwrap_or((line, "")),
            Some(_) => ("", line),
        };
        let (command, rest) = (self.full_name(command)?, rest.trim());
        match (command, &mut *self) {
            ("?", _) | ("", Shell::Files(_)) => query(self.world(), rest),
            (":why", _) => why(self.world(), rest),
            (":relations", _) => Ok(relations(self.world(), rest)),
            (":help", _) => Ok(self.help()),
            (":facts", Shell::Files(files)) => files.add_facts(rest),
            (":reload", Shell::Files(files)) => files.reload(),
            (_, Shell::Talk(talk)) => talk.respond(command, rest),
            (_, Shell::Files(_)) => Ok(String::new()),
        }
    }

    fn world(&mut self) -> &mut World {
        match self {
            Shell::Talk(talk) => talk.world(),
            Shell::Files(files) => &mut files.world,
        }
    }

    fn commands(&self) -> impl Iterator<Item = &'static (&'static str, &'static str)> + use<> {
        if matches!(self, Shell::Talk(_)) { TALK_COMMANDS } else { &[] }.iter().chain(COMMANDS)
    }

    fn command_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.commands().filter_map(|(usage, _)| usage.split(' ').next()).filter(|name| name.starts_with(':'))
    }

    /// A command may be cut short, while no other starts the same.
    fn full_name<'a>(&self, typed: &'a str) -> Result<&'a str, Diagnostic> {
        match Vec::from_iter(self.command_names().filter(|name| name.starts_with(typed)))[..] {
            _ if !typed.starts_with(':') => Ok(typed),
            [only] => Ok(only),
            [] if TALK_COMMANDS.iter().any(|(usage, _)| usage.starts_with(typed)) => {
                Err(Diagnostic::new("unknown_name", format!("`{typed}` needs a domain"))
                    .hint("start with `whichone repl DOMAIN`"))
            }
            [] => Err(Diagnostic::new("unknown_name", format!("there is no command `{typed}`"))
                .hint(":help lists them")
                .suggest(typed, self.command_names().map(|name| -> &str { name }))),
            ref several => Err(Diagnostic::new("unknown_name", format!("`{typed}` could be {}", several.join(" or ")))),
        }
    }

    fn help(&self) -> String {
        views::aligned(&Vec::from_iter(
            self.commands().map(|(usage, does)| vec![styled(STRONG, usage), does.to_string()]),
        ))
    }
}

impl Files {
    fn add_facts(&mut self, text: &str) -> Result<String> {
        let text = format!("{}.", text.trim_end_matches('.'));
        self.world.add_facts("facts", &text)?;
        self.facts.push(text);
        Ok(String::new())
    }

    fn reload(&mut self) -> Result<String> {
        let mut world = files::load_world(&self.paths, self.data.as_deref())?;
        self.facts.iter().try_for_each(|text| world.add_facts("facts", text))?;
        self.world = world;
        Ok(aside("reloaded"))
    }
}

fn query(world: &mut World, text: &str) -> Result<String> {
    let answer = world.query(text)?;
    Ok(views::answer(&answer, world))
}

fn why(world: &mut World, text: &str) -> Result<String> {
    let pattern = text.strip_prefix("not ").unwrap_or(text);
    let proofs = String::from_iter(world.why(pattern)?.iter().chain(&world.why_not(pattern)?).map(ToString::to_string));
    let line = |line: &str| match line.rsplit_once("  % ") {
        Some((claim, reason)) => format!("  {claim}  {}\n", styled(FAINT, format_args!("% {reason}"))),
        None => format!("  {line}\n"),
    };
    Ok(proofs.lines().map(line).collect())
}

fn relations(world: &World, part: &str) -> String {
    let all = world.program().relations().map(|(_, signature)| signature);
    let mut names = Vec::from_iter(all.filter(|signature| signature.name.contains(part)).map(ToString::to_string));
    names.sort();
    views::aligned(&Vec::from_iter(names.chunks(4).map(<[String]>::to_vec)))
}
