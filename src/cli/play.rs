//! `whichone play`: games with a person, one after another.

use std::io::{self, Write};
use std::path::PathBuf;

use whichone::dialogue::{Game, Scene};
use whichone::{Side, Turn};

use crate::bout::{Bout, Stage, random_seed, scene_of};
use crate::lines::Lines;
use crate::log::Log;
use crate::views::{self, BAD, GOOD, STRONG, aside, styled};
use crate::{Outcome, files, picture};

const COMMANDS: [&str; 4] = [":belief", ":pick", ":skip", ":quit"];
const HELP: &str = ":belief shows what I think so far, :skip deals again, :quit or Ctrl-D stops";

/// Play a domain's game in the terminal
#[derive(clap::Args)]
pub struct Play {
    /// A built-in domain, or a folder
    domain: String,
    /// The engine's role, if the domain has several
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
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
    Over,
    Skipped,
    Quit,
}

impl Play {
    pub fn run(self) -> Outcome {
        let (domain, log) = (files::load_domain(&self.domain)?, self.log.as_deref().map(Log::open).transpose()?);
        let (mut lines, seed) = (Lines::new(None), self.seed.unwrap_or_else(random_seed));
        lines.complete_with(COMMANDS.map(String::from).into());
        let (mut won, mut judged) = (0, 0);
        for round in 0..self.rounds.unwrap_or(u64::MAX) {
            let mut game = domain.deal_as(seed.wrapping_add(round), self.role.as_deref(), None)?;
            game.me.settings.policy = self.policy.clone();
            let (table, scene) = (domain.with_rows(&game.me.items)?, scene_of(&domain, &game.partner)?);
            let mut bout = Bout::start(game, &table)?;
            introduce(&bout.game, scene.as_ref(), round)?;
            match converse(&mut bout, scene.as_ref(), &mut lines)? {
                Ending::Over => {}
                Ending::Skipped => continue,
                Ending::Quit => break,
            }
            if let Some(is_right) = bout.success() {
                (won, judged) = (won + u32::from(is_right), judged + 1);
                let verdict = match bout.picked.or(bout.last.as_ref().and_then(|action| action.select)) {
                    _ if is_right => styled(GOOD, "✓ Got it."),
                    Some(_) => styled(BAD, "✗ That was not the one."),
                    None => styled(BAD, "✗ Not found."),
                };
                show(&format!("{verdict}{}", aside(format_args!("{won} of {judged}"))))?;
            }
            log.as_ref().map(|log| log.add(&bout.episode())).transpose()?;
        }
        Ok(())
    }
}

fn introduce(game: &Game, scene: Option<&Scene>, round: u64) -> Outcome {
    if round == 0 {
        let instructions = game.instructions.iter().map(|text| styled(STRONG, text) + "\n");
        show(&(String::from_iter(instructions) + &aside(HELP)))?;
    }
    // The colours are the game, so they are written even where other styling is left out.
    let picture = scene.map(|scene| picture::draw(scene, picture::screen()));
    let listed = || {
        let mark = |at| if game.partner.settings.target == Some(at) { "→" } else { " " };
        let items = game.partner.items.iter().enumerate();
        items.map(|(at, item)| format!("{} {at} {}\n", mark(at), views::printable(&item.to_string()))).collect()
    };
    Ok(writeln!(io::stdout(), "\n{}", picture.unwrap_or_else(listed))?)
}

fn converse(bout: &mut Bout, scene: Option<&Scene>, lines: &mut Lines) -> Outcome<Ending> {
    let name = |item| scene.and_then(|scene| scene.label_of(item)).map_or_else(|| format!("{item}"), String::from);
    let names = Vec::from_iter((0..bout.game.partner.items.len()).map(name));
    show_reply(bout, &names)?;
    while bout.stage() != Stage::Over {
        let Some(line) = lines.next("you")? else { return Ok(Ending::Quit) };
        match line.trim() {
            ":quit" | ":q" => return Ok(Ending::Quit),
            ":skip" => return Ok(Ending::Skipped),
            ":belief" => show(&views::belief(&mut bout.session)?)?,
            "" => {}
            text if bout.stage() == Stage::Picking || (bout.can_pick() && text.starts_with(":pick")) => {
                match names.iter().position(|name| name == text.trim_start_matches(":pick").trim()) {
                    Some(item) => bout.pick(item)?,
                    None => show(&invitation(bout, &names))?,
                }
            }
            command if command.starts_with(':') => show(&aside(HELP))?,
            text => {
                show(&views::unused(&bout.exchange(Turn::text(Side::Partner, text))?))?;
                show_reply(bout, &names)?;
            }
        }
    }
    Ok(Ending::Over)
}

fn show_reply(bout: &Bout, names: &[String]) -> io::Result<()> {
    let said = bout.last.as_ref().and_then(|action| action.say.as_deref());
    show(&(said.map_or_default(views::speech) + &invitation(bout, names)))
}

/// How to pick an item, if the person can.
fn invitation(bout: &Bout, names: &[String]) -> String {
    match bout.stage() {
        Stage::Picking => aside(format_args!("Which do you pick? Give one of: {}.", names.join(", "))),
        _ if bout.can_pick() => aside(format_args!("Ask, or type :pick and one of: {}.", names.join(", "))),
        _ => String::new(),
    }
}

fn show(text: &str) -> io::Result<()> {
    anstream::stdout().write_all(text.as_bytes())
}
