//! The conversation that the REPL holds with a domain.

use std::path::{Path, PathBuf};

use whichone::dialogue::Preview;
use whichone::program::{Rows, Sheet, World};
use whichone::{Domain, Episode, Reply, Session, Settings, Side};
use whichone::{Error, Result};

use super::insight;
use crate::views::{self, aside, counted};
use crate::{files, graph, picture};

pub struct Talk {
    /// The argument that named the domain.
    pub(super) source: String,
    pub(super) domain: Domain,
    /// Kept for a reload, which indexes them again.
    pub(super) items: Box<dyn Rows + Send>,
    pub(super) session: Session,
    /// How many turns there were before each line that added some.
    marks: Vec<usize>,
    /// The engine's turn, if that came last.
    pub(super) reaction: Option<Reaction>,
    /// The last `:parse`, until the conversation changes.
    pub(super) inspection: Option<Inspection>,
    pub screen: picture::Screen,
    /// Where the transcript is that types the lines, if one does. It reads tables from there, and writes no file.
    pub transcript_folder: Option<PathBuf>,
}

#[derive(PartialEq)]
pub(super) struct Reaction {
    /// How many turns came before it.
    pub after: usize,
    pub shown: String,
}

/// A text that is being looked into. Queries see the facts of its parse.
pub(super) struct Inspection {
    /// Empty for the last text that was read.
    text: String,
    start: Option<String>,
    preview: Preview,
}

impl Inspection {
    fn new(session: &Session, text: &str, start: Option<&str>) -> Result<Inspection> {
        let preview = if text.is_empty() {
            let mut episode = session.episode();
            let last = episode.turns.iter().rposition(|turn| turn.moves.is_empty() && turn.text.is_some());
            let last = last.ok_or_else(|| Error::new("bad_request", "nothing has been said yet, so add a text"))?;
            let turn = episode.turns.split_off(last).swap_remove(0);
            session.table().replay(&episode)?.preview(turn.by, &turn.text.unwrap_or_default(), start)
        } else {
            session.preview(Side::Partner, text, start)
        };
        Ok(Inspection { text: text.to_string(), start: start.map(String::from), preview: preview? })
    }

    pub fn again(&self, session: &Session) -> Result<Inspection> {
        Inspection::new(session, &self.text, self.start.as_deref())
    }

    pub fn show(&self) -> String {
        insight::parse(&self.preview)
    }
}

impl Talk {
    /// Starts on the items of a table, or else on a dealt game, or else on no items.
    pub fn open(source: &str, domain: Domain, table: Option<&Path>, seed: u64) -> Result<Talk> {
        let plain = Settings { seed, ..Settings::default() };
        let (items, settings): (Box<dyn Rows + Send>, _) = match table.ok_or_else(|| domain.deal(seed)) {
            Ok(path) => (Box::new(files::read_table(path)?), plain),
            Err(Ok(game)) => (Box::new(game.me.items), game.me.settings),
            Err(Err(error)) if error.code() == "no_game" => (Box::new(vec![]), plain),
            Err(Err(error)) => return Err(error),
        };
        let (session, source) = (domain.with_rows(&*items)?.start_with(settings)?, source.to_string());
        let (marks, reaction, inspection, transcript_folder) = Default::default();
        let screen = picture::PLAIN_SCREEN;
        Ok(Talk { source, domain, items, session, marks, reaction, inspection, screen, transcript_folder })
    }

    pub fn world(&mut self) -> &mut World {
        self.inspection.as_mut().map_or_else(|| self.session.world(), |inspection| &mut inspection.preview.world)
    }

    pub fn settings(&self) -> Settings {
        self.session.episode().settings
    }

    pub fn restart_with(&mut self, settings: Settings) -> Result<()> {
        self.go_on_with(self.session.table().start_with(settings)?);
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
            "" => self.add_turns(true, |session| session.hear(rest).map(Some)),
            ":hear" => self.add_turns(false, |session| session.hear(rest).map(Some)),
            ":say" => self.add_turns(false, |session| session.said(rest).map(Some)),
            ":press" => self.add_turns(false, |session| session.hear_option(number(rest)?).map(Some)),
            ":act" => self.add_turns(true, |_| Ok(None)),
            ":undo" => self.undo(),
            ":belief" => views::belief(&mut self.session),
            ":commitments" => views::commitments(&mut self.session),
            ":effects" => {
                let items = rest.split_whitespace().map(|item| self.item(item)).collect::<Result<_>>()?;
                insight::effects(&mut self.session, items)
            }
            ":parse" => self.inspect(rest, None),
            ":match" => match rest.split_once(char::is_whitespace).unwrap_or((rest, "")) {
                ("", _) => Err(Error::new("bad_request", "name a rule of the grammar, as in :match description tea")),
                (start, text) => self.inspect(text.trim(), Some(start)),
            },
            ":values" => views::action_values(&mut self.session),
            ":tree" => Ok(views::tree(&self.session)),
            ":graph" if rest.is_empty() => Ok(graph::dot(&self.session.tree())),
            ":graph" => self.write_graph(Path::new(rest)),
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
                let sheet = match rest.starts_with(['[', '{']) {
                    true => Sheet::read("items", rest.as_bytes())?,
                    false => files::read_table(&self.transcript_folder.clone().unwrap_or_default().join(rest))?,
                };
                let (Settings { policy, seed, .. }, count) = (self.settings(), sheet.len());
                self.start_on(Box::new(sheet), Settings { policy, seed, ..Settings::default() })?;
                Ok(aside(counted(count, "item")))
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

    fn go_on_with(&mut self, session: Session) {
        self.marks.retain(|mark| *mark < session.turns().len());
        (self.session, self.reaction, self.inspection) = (session, None, None);
    }

    fn start_on(&mut self, items: Box<dyn Rows + Send>, settings: Settings) -> Result<()> {
        self.go_on_with(self.domain.with_rows(&*items)?.start_with(settings)?);
        self.items = items;
        Ok(())
    }

    fn add_turns(
        &mut self,
        then_act: bool,
        take: impl FnOnce(&mut Session) -> Result<Option<Reply>>,
    ) -> Result<String> {
        let mut session = self.session.clone();
        let heard = take(&mut session)?.as_ref().map(understood);
        let reaction = then_act.then(|| act(&mut session)).transpose()?;
        self.marks.push(self.session.turns().len());
        self.go_on_with(session);
        self.reaction = reaction;
        Ok(heard.into_iter().chain(self.reaction.iter().map(|reaction| reaction.shown.clone())).collect())
    }

    /// Has the conversation again, with a change.
    fn amend(&mut self, change: impl FnOnce(&mut Episode)) -> Result<()> {
        let mut episode = self.session.episode();
        change(&mut episode);
        self.go_on_with(self.session.table().replay(&episode)?);
        Ok(())
    }

    fn undo(&mut self) -> Result<String> {
        let turns = self.session.turns();
        // A reload may have left the engine's last line with no turn.
        let Some(&mark) = self.marks.iter().rfind(|mark| **mark < turns.len()) else {
            return Ok(aside("there is nothing to take back"));
        };
        let text = String::from_iter(turns[mark..].iter().map(|turn| {
            aside(format_args!("took back {}: {}", turn.by, turn.text.as_deref().unwrap_or("a turn without words")))
        }));
        self.amend(|episode| episode.turns.truncate(mark)).map(|()| text)
    }

    fn inspect(&mut self, text: &str, start: Option<&str>) -> Result<String> {
        Ok(self.inspection.insert(Inspection::new(&self.session, text, start)?).show())
    }

    fn item(&self, text: &str) -> Result<usize> {
        let (item, count) = (number(text)?, self.session.table().len());
        let absent = || Error::new("bad_request", format!("there is no item {item} among {count}, counted from 0"));
        if item < count { Ok(item) } else { Err(absent()) }
    }

    fn write_graph(&self, path: &Path) -> Result<String> {
        let draw = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            _ if self.transcript_folder.is_some() => return Err(Error::new("bad_request", "a test writes no files")),
            Some(extension) if extension == "svg" => graph::svg,
            Some(extension) if extension == "dot" || extension == "gv" => graph::dot,
            _ => return Err(Error::new("bad_request", "name a file that ends in .svg or .dot, as in :graph talk.svg")),
        };
        let moves = self.session.tree();
        files::write(path, &draw(&moves))?;
        Ok(aside(format_args!("wrote {} to {}", counted(moves.len(), "move"), path.display())))
    }
}

fn understood(reply: &Reply) -> String {
    String::from_iter(reply.moves.iter().map(aside)) + &views::unused(reply)
}

pub(super) fn act(session: &mut Session) -> Result<Reaction> {
    let (after, action) = (session.turns().len(), session.act()?);
    let said = match (&action.say, action.reply.moves.is_empty()) {
        (Some(text), _) => views::speech(text),
        (None, true) => aside("the engine has no move; ask :why next"),
        (None, false) => aside("the engine has no words for its move; ask :why say"),
    };
    let items = String::from_iter(action.selected.iter().map(|item| format!(" item {item}")));
    let ending = action.outcome.map(|outcome| aside(format_args!("done: {outcome}{items}")));
    Ok(Reaction { after, shown: said + &understood(&action.reply) + &ending.unwrap_or_default() })
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| Error::new("bad_request", format!("expected a whole number, not `{text}`")))
}
