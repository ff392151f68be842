//! Every open tab's game, and what a tab may ask.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use whichone::{Error, Result};
use whichone::{Side, Turn};

use super::chat::Chat;
use super::panel;
use super::stock::{Order, Roles, Sight, Stock};
use super::study::{MOST_COMMENT_CHARS, Participant, Study};
use crate::bout::{Stage, random_seed};
use crate::log::Log;

/// Past this many, the tab that has been idle longest loses its game.
const MAX_TABS: usize = 100;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    View {},
    Say { text: String },
    Press { option: usize },
    Pick { item: usize },
    Rows { search: String, from: usize },
    // Outside a study:
    Deal { role: Option<String>, policy: Option<String> },
    Undo {},
    Inspect {},
    // In a study:
    Begin { resume: bool },
    GiveUp {},
    Rate { rating: u8, comment: String },
    Leave {},
}

pub struct Host {
    name: String,
    stock: Stock,
    roles: Vec<Roles>,
    /// What the flags ask of every game. Its seed is not used.
    usual: Order,
    /// The next game's, if games are to repeat.
    seed: Option<u64>,
    mode: Mode,
    /// By a name that cannot be guessed, the latest to be used last.
    tabs: IndexMap<String, Tab>,
    /// Why the latest edit was not taken up.
    problem: Option<String>,
    /// Counts the edits.
    pub edition: u64,
}

pub enum Mode {
    Play { log: Option<Log>, watched: bool },
    Study(Study),
}

#[derive(Clone, Default)]
struct Tab {
    chat: Option<Chat>,
    participant: Option<Participant>,
    /// Games won, and games that could have been.
    score: (u32, u32),
}

impl Host {
    pub fn new(name: String, stock: Stock, usual: Order, seed: Option<u64>, mode: Mode) -> Result<Host> {
        let roles = try_out(&stock, &usual)?;
        Ok(Host { name, stock, roles, usual, seed, mode, tabs: IndexMap::new(), problem: None, edition: 0 })
    }

    /// Takes up edited files, if a game can be played with them. Otherwise the last good ones stay.
    pub fn reload(&mut self, stock: Result<Stock>) {
        self.edition += 1;
        match stock.and_then(|stock| Ok((try_out(&stock, &self.usual)?, stock))) {
            Ok(good) => (self.problem, (self.roles, self.stock)) = (None, good),
            Err(error) => return self.problem = Some(error.to_string()),
        }
        for chat in self.tabs.values_mut().filter_map(|tab| tab.chat.as_mut()) {
            match chat.reloaded(&self.stock) {
                Ok(reloaded) => *chat = reloaded,
                Err(error) => self.problem = Some(error.within("in a game under way").to_string()),
            }
        }
    }

    /// The files that the domain in use was read from.
    pub fn files(&self) -> &[String] {
        self.stock.domain.program().files()
    }

    pub fn is_study(&self) -> bool {
        matches!(self.mode, Mode::Study(_))
    }

    /// Admits a new tab, and gives it its name.
    pub fn open(&mut self) -> Result<Json> {
        let chat = if self.is_study() { None } else { Some(self.deal(self.usual.clone())?) };
        let name = format!("{:x}-{:x}", random_seed(), random_seed());
        if self.tabs.len() >= MAX_TABS {
            self.tabs.shift_remove_index(0);
        }
        self.tabs.insert(name.clone(), Tab { chat, ..Tab::default() });
        Ok(json!({ "tab": name }))
    }

    /// A request that fails changes nothing.
    pub fn respond(&mut self, name: &str, request: Request) -> Result<Json> {
        let at = self.tabs.get_index_of(name).ok_or_else(|| Error::new("unknown_session", "this game is gone"))?;
        self.tabs.move_index(at, self.tabs.len() - 1);
        let mut tab = self.tabs[name].clone();
        match (request, self.is_study()) {
            (Request::View {}, _) => {}
            (Request::Say { text }, _) => drop(tab.chat()?.bout.exchange(Turn::text(Side::Partner, &text))?),
            (Request::Pick { item }, _) => tab.chat()?.bout.pick(item)?,
            (Request::Rows { search, from }, _) => {
                // What the rules leave out of a scene is not for the player to see.
                let Sight::Listed(listing) = &tab.chat()?.sight else { return Err(not_now()) };
                return Ok(listing.page(&search, from));
            }
            (Request::Press { option }, false) => tab.chat()?.press(option)?,
            (Request::Deal { role, policy }, false) => {
                tab.chat = Some(self.deal(Order { role, policy, ..self.usual.clone() })?);
            }
            (Request::Undo {}, false) => tab.chat()?.undo()?,
            (Request::Inspect {}, false) => return panel::inspect(&self.stock, tab.chat()?),
            (Request::Begin { resume }, true) if tab.participant.is_none() => tab = self.begin(resume)?,
            (Request::GiveUp {}, true) => tab.chat()?.bout.give_up(),
            (Request::Rate { rating, comment }, true) => self.rate(&mut tab, rating, &comment)?,
            (Request::Leave {}, true) if tab.chat.is_none() => tab = Tab::default(),
            _ => return Err(not_now()),
        }
        self.settle(&mut tab)?;
        let view = self.view(&tab);
        self.tabs[name] = tab;
        view
    }

    fn next_seed(&mut self) -> u64 {
        self.seed.as_mut().map_or_else(random_seed, |seed| std::mem::replace(seed, seed.wrapping_add(1)))
    }

    fn deal(&mut self, order: Order) -> Result<Chat> {
        let seed = self.next_seed();
        Chat::start(&self.stock, Order { seed, ..order })
    }

    /// Scores and logs a game that has just ended.
    fn settle(&mut self, Tab { chat, participant, score }: &mut Tab) -> Result<()> {
        let Some(chat) = chat.as_mut().filter(|chat| !chat.has_ended && chat.bout.stage() == Stage::Over) else {
            return Ok(());
        };
        match (&mut self.mode, participant) {
            (Mode::Study(study), Some(participant)) => study.record(participant, chat)?,
            (Mode::Play { log: Some(log), .. }, _) => log.add(&chat.bout.episode())?,
            _ => {}
        }
        chat.has_ended = true;
        if let Some(success) = chat.bout.success() {
            *score = (score.0 + u32::from(success), score.1 + 1);
        }
        Ok(())
    }

    fn study(&mut self) -> Result<&mut Study> {
        if let Mode::Study(study) = &mut self.mode { Ok(study) } else { Err(not_now()) }
    }

    fn begin(&mut self, resume: bool) -> Result<Tab> {
        let seed = self.next_seed();
        let Mode::Study(study) = &self.mode else { return Err(not_now()) };
        let mut participant = if resume {
            let name = study.unfinished.as_ref().ok_or_else(not_now)?;
            let is_theirs = |tab: &&mut Tab| tab.participant.as_ref().is_some_and(|seated| seated.name == *name);
            if let Some(closed) = self.tabs.values_mut().find(is_theirs) {
                return Ok(std::mem::take(closed));
            }
            study.recall(name, seed)?
        } else {
            study.enrol(self.tabs.values().filter_map(|tab| tab.participant.as_ref()), seed)?
        };
        let chat = self.next_round(&mut participant)?;
        self.study()?.unfinished = Some(participant.name.clone());
        Ok(Tab { chat, participant: Some(participant), ..Tab::default() })
    }

    fn rate(&mut self, tab: &mut Tab, rating: u8, comment: &str) -> Result<()> {
        let participant = tab.participant.as_mut().ok_or_else(not_now)?;
        tab.chat = self.next_round(participant)?;
        self.study()?.rate(participant, rating, comment)
    }

    fn next_round(&mut self, participant: &mut Participant) -> Result<Option<Chat>> {
        let (usual, policy) = (self.usual.clone(), participant.policy.clone());
        participant.left.pop().map(|condition| self.deal(Order { policy, condition, ..usual })).transpose()
    }

    fn view(&self, tab: &Tab) -> Result<Json> {
        let game = tab.chat.as_ref().map(|chat| chat.view(!self.is_study())).transpose()?;
        Ok(match &self.mode {
            Mode::Play { watched, .. } => json!({ "domain": self.name, "game": game, "play": {
                "roles": self.roles,
                "policies": self.stock.domain.policies()?,
                "score": tab.score,
                "watched": watched,
                "edition": self.edition,
                "problem": self.problem,
            }}),
            Mode::Study(study) => json!({ "domain": self.name, "game": game, "study": {
                "participant": tab.participant.as_ref().map(|participant| &participant.name),
                "round": tab.participant.as_ref().map_or(0, |participant| study.rounds.len() - participant.left.len()),
                "rounds": study.rounds.len(),
                "unfinished": study.unfinished,
                "longest_comment": MOST_COMMENT_CHARS,
            }}),
        })
    }
}

impl Tab {
    fn chat(&mut self) -> Result<&mut Chat> {
        self.chat.as_mut().ok_or_else(not_now)
    }
}

/// Fails unless the usual game can start. It returns the roles that are on offer.
fn try_out(stock: &Stock, usual: &Order) -> Result<Vec<Roles>> {
    usual.policy.iter().try_for_each(|name| stock.domain.check_policy(name))?;
    Chat::start(stock, usual.clone())?;
    stock.roles()
}

fn not_now() -> Error {
    Error::new("bad_request", "that cannot be done here")
}
