//! The conversation that the REPL holds with a domain.

use std::path::Path;

use whichone::program::{Rows, Sheet, World};
use whichone::term::{Error, Result};
use whichone::{Domain, Episode, Reply, Session, Settings};

use crate::views::{self, aside};
use crate::{files, picture};

pub struct Talk {
    /// The argument that named the domain.
    source: String,
    domain: Domain,
    /// Kept for a reload, which indexes them again.
    items: Box<dyn Rows>,
    session: Session,
    /// How many turns there were before each line that added some.
    marks: Vec<usize>,
    pub screen: picture::Screen,
}

impl Talk {
    /// Starts on the items of a table, or else on a dealt game, or else on no items.
    pub fn open(source: &str, domain: Domain, table: Option<&Path>, seed: u64) -> Result<Talk> {
        let plain = Settings { seed, ..Settings::default() };
        let (items, settings): (Box<dyn Rows>, _) = match table.ok_or_else(|| domain.deal(seed)) {
            Ok(path) => (Box::new(files::read_table(path)?), plain),
            Err(Ok(game)) => (Box::new(game.me.items), game.me.settings),
            Err(Err(error)) if error.code() == "no_game" => (Box::new(vec![]), plain),
            Err(Err(error)) => return Err(error),
        };
        let session = domain.with_rows(&*items)?.start_with(settings)?;
        Ok(Talk { source: source.to_string(), domain, items, session, marks: vec![], screen: picture::PLAIN_SCREEN })
    }

    pub fn world(&mut self) -> &mut World {
        self.session.world()
    }

    pub fn settings(&self) -> Settings {
        self.session.episode().settings
    }

    pub fn restart_with(&mut self, settings: Settings) -> Result<()> {
        (self.session, self.marks) = (self.session.table().start_with(settings)?, vec![]);
        Ok(())
    }

    /// The scene, if there is one, and the belief.
    pub fn overview(&mut self) -> Result<String> {
        let picture = self.session.scene()?.map(|scene| format!("\n{}\n", picture::draw(&scene, self.screen)));
        Ok(picture.unwrap_or_default() + &views::belief(&mut self.session)?)
    }

    /// The command is in full, or empty for plain text.
    pub fn respond(&mut self, command: &str, rest: &str) -> Result<String> {
        match command {
            "" => self.add_turns(|session| Ok(understood(&session.hear(rest)?) + &act(session)?)),
            ":hear" => self.add_turns(|session| Ok(understood(&session.hear(rest)?))),
            ":say" => self.add_turns(|session| Ok(understood(&session.said(rest)?))),
            ":press" => self.add_turns(|session| Ok(understood(&session.hear_option(number(rest)?)?))),
            ":act" => self.add_turns(act),
            ":undo" => self.undo(),
            ":belief" => views::belief(&mut self.session),
            ":commitments" => views::commitments(&mut self.session),
            ":values" => views::action_values(&mut self.session),
            ":tree" => Ok(views::tree(&self.session)),
            ":scene" => Ok(self
                .session
                .scene()?
                .map_or(aside("the rules draw none"), |scene| picture::draw(&scene, self.screen))),
            ":facts" => self.amend(|episode| episode.settings.facts.push(rest.to_string())).map(|()| String::new()),
            ":reload" => self.reload(),
            ":deal" => {
                let seed = if rest.is_empty() { self.settings().seed.wrapping_add(1) } else { number(rest)? };
                let hand = self.domain.deal(seed)?.me;
                self.start_on(Box::new(hand.items), Settings { policy: self.settings().policy, ..hand.settings })?;
                self.overview()
            }
            ":items" => {
                let is_inline = rest.starts_with(['[', '{']);
                let sheet =
                    if is_inline { Sheet::read("items", rest.as_bytes()) } else { files::read_table(rest.as_ref()) }?;
                let (Settings { policy, seed, .. }, count) = (self.settings(), sheet.len());
                self.start_on(Box::new(sheet), Settings { policy, seed, ..Settings::default() })?;
                Ok(aside(format_args!("{count} items")))
            }
            ":start" => {
                let settings = if rest.is_empty() { Ok(self.settings()) } else { serde_json::from_str(rest) };
                self.restart_with(
                    settings.map_err(|cause| Error::new("bad_request", format!("in the settings: {cause}")))?,
                )?;
                Ok(String::new())
            }
            _ => Ok(String::new()),
        }
    }

    fn start_on(&mut self, items: Box<dyn Rows>, settings: Settings) -> Result<()> {
        (self.session, self.items, self.marks) = (self.domain.with_rows(&*items)?.start_with(settings)?, items, vec![]);
        Ok(())
    }

    fn add_turns(&mut self, take: impl FnOnce(&mut Session) -> Result<String>) -> Result<String> {
        let (mut session, before) = (self.session.clone(), self.session.turns().len());
        let text = take(&mut session)?;
        self.marks.extend((session.turns().len() > before).then_some(before));
        self.session = session;
        Ok(text)
    }

    /// Has the conversation again, with a change.
    fn amend(&mut self, change: impl FnOnce(&mut Episode)) -> Result<()> {
        let mut episode = self.session.episode();
        change(&mut episode);
        self.session = self.session.table().replay(&episode)?;
        Ok(())
    }

    fn undo(&mut self) -> Result<String> {
        let Some(&mark) = self.marks.last() else { return Ok(aside("there is nothing to take back")) };
        let undone = self.session.turns()[mark..].iter().map(|turn| {
            aside(format_args!("took back {}: {}", turn.by, turn.text.as_deref().unwrap_or("a turn without words")))
        });
        let text = undone.collect();
        self.amend(|episode| episode.turns.truncate(mark))?;
        self.marks.pop();
        Ok(text)
    }

    fn reload(&mut self) -> Result<String> {
        if !files::is_folder(&self.source) {
            return Ok(aside(format_args!(
                "{0} is built in; `whichone new DIR --from {0}` makes a copy to edit",
                self.source
            )));
        }
        let domain = files::load_domain(&self.source)?;
        (self.session, self.domain) = (domain.with_rows(&*self.items)?.replay(&self.session.episode())?, domain);
        Ok(aside(format_args!("reloaded, and replayed {} turns", self.session.turns().len())))
    }
}

fn understood(reply: &Reply) -> String {
    String::from_iter(reply.moves.iter().map(aside)) + &views::unused(reply)
}

fn act(session: &mut Session) -> Result<String> {
    let action = session.act()?;
    let said = action.say.as_deref().map_or(aside("the engine says nothing"), views::speech);
    let items = String::from_iter(action.selected.iter().map(|item| format!(" item {item}")));
    let ending = action.outcome.map(|outcome| aside(format_args!("done: {outcome}{items}")));
    Ok(said + &understood(&action.reply) + &ending.unwrap_or_default())
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| Error::new("bad_request", format!("expected a whole number, not `{text}`")))
}
