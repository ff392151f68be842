//! `whichone play`: games with a person, one after another.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::PathBuf;

use whichone::dialogue::{Game, Hand};
use whichone::term::Result;
use whichone::{Action, Domain, Session, Settings};

use crate::lines::Lines;
use crate::log::Log;
use crate::views::{self, BAD, GOOD, STRONG, aside, styled};
use crate::{Outcome, files, picture};

const COMMANDS: [&str; 3] = [":belief", ":skip", ":quit"];
const HELP: &str = ":belief shows what I think so far, :skip deals again, :quit or Ctrl-D stops";

/// Play a domain's game in the terminal
#[derive(clap::Args)]
pub struct Play {
    /// A built-in domain, or a folder
    domain: String,
    /// One of the domain's policies
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// Deal the same games each time
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this many games
    #[arg(long, value_name = "N")]
    rounds: Option<u64>,
    /// Add each finished game to this file
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
}

enum Ending {
    Done(Box<Action>),
    Skipped,
    Quit,
}

impl Play {
    pub fn run(self) -> Outcome {
        let (domain, mut log) = (files::load_domain(&self.domain)?, self.log.as_deref().map(Log::open).transpose()?);
        let (mut lines, seed) = (Lines::new(None), self.seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 32));
        lines.complete_with(COMMANDS.map(String::from).into());
        let (mut won, mut judged) = (0, 0);
        for round in 0..self.rounds.unwrap_or(u64::MAX) {
            let game = domain.deal(seed.wrapping_add(round))?;
            let mut session = start(&domain, &game.me, self.policy.clone())?;
            introduce(&domain, &game, round)?;
            let action = match converse(&mut session, &game, &mut lines)? {
                Ending::Done(action) => action,
                Ending::Skipped => continue,
                Ending::Quit => break,
            };
            // Where neither side was given a target, the person now chooses one too.
            let chosen = match (game.me.settings.target, game.partner.settings.target, action.select) {
                (None, None, Some(_)) => match ask_for_choice(&game.partner, &mut lines)? {
                    None => break,
                    chosen => chosen,
                },
                (_, given, _) => given,
            };
            let wanted = chosen.map(|target| &game.partner.keys[target]);
            let target = game.me.keys.iter().position(|key| Some(key) == wanted);
            if wanted.is_some() {
                let is_right = action.select.is_some() && action.select == target;
                (won, judged) = (won + u32::from(is_right), judged + 1);
                let verdict = match action.select {
                    _ if is_right => styled(GOOD, "✓ Got it."),
                    Some(_) => styled(BAD, "✗ That was not the one."),
                    None => styled(BAD, "✗ Not found."),
                };
                show(&format!("{verdict}{}", aside(format_args!("{won} of {judged}"))))?;
            }
            if let Some(log) = &mut log {
                let mut episode = session.episode();
                episode.settings.target = episode.settings.target.or(target);
                log.add(&episode)?;
            }
        }
        Ok(())
    }
}

fn start(domain: &Domain, hand: &Hand, policy: Option<String>) -> Result<Session> {
    domain.with_rows(&hand.items)?.start_with(Settings { policy, ..hand.settings.clone() })
}

fn introduce(domain: &Domain, game: &Game, round: u64) -> Outcome {
    if round == 0 {
        let instructions = game.instructions.iter().map(|text| styled(STRONG, text) + "\n");
        show(&(String::from_iter(instructions) + &aside(HELP)))?;
    }
    // The colours are the game, so they are written even where other styling is left out.
    let picture = start(domain, &game.partner, None)?.scene()?.map(|scene| picture::draw(&scene, picture::screen()));
    let listed = || {
        let mark = |at| if game.partner.settings.target == Some(at) { "→" } else { " " };
        let items = game.partner.items.iter().enumerate();
        items.map(|(at, item)| format!("{} {}\n", mark(at), views::printable(&item.to_string()))).collect()
    };
    Ok(writeln!(io::stdout(), "\n{}", picture.unwrap_or_else(listed))?)
}

/// Whoever knows the target speaks first.
fn converse(session: &mut Session, game: &Game, lines: &mut Lines) -> Outcome<Ending> {
    let mut my_turn = game.me.settings.target.is_some();
    loop {
        if std::mem::take(&mut my_turn) {
            let action = session.act()?;
            show(&action.say.as_deref().map(views::speech).unwrap_or_default())?;
            if action.done {
                return Ok(Ending::Done(Box::new(action)));
            }
        }
        match lines.next("you")?.as_deref().map(str::trim) {
            None | Some(":quit" | ":q") => return Ok(Ending::Quit),
            Some(":skip") => return Ok(Ending::Skipped),
            Some(":belief") => show(&views::belief(session)?)?,
            Some("") => {}
            Some(command) if command.starts_with(':') => show(&aside(HELP))?,
            Some(text) => {
                show(&views::unused(&session.hear(text)?))?;
                my_turn = true;
            }
        }
    }
}

/// The index of one of the hand's items, or none if the person leaves.
fn ask_for_choice(hand: &Hand, lines: &mut Lines) -> Outcome<Option<usize>> {
    loop {
        show(&aside(format_args!("Which do you pick? Give its number, from 0 to {}.", hand.keys.len() - 1)))?;
        match lines.next("you")?.as_deref().map(str::trim) {
            None | Some(":quit" | ":q") => return Ok(None),
            Some(text) => match text.parse() {
                Ok(index) if index < hand.keys.len() => return Ok(Some(index)),
                _ => {}
            },
        }
    }
}

fn show(text: &str) -> io::Result<()> {
    anstream::stdout().write_all(text.as_bytes())
}
