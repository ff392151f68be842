//! A conversation is its list of turns. Everything else is derived from it.

use std::sync::Arc;

use serde_json::Value as Json;

use super::conversation::Conversation;
use super::hearing::Understood;
use super::{Action, Alternative, Attached, Decision, Domain, Episode, Reply, Scene, Settings, Side, Table, Turn};
use crate::grammar::MAX_BYTES;
use crate::program::World;
use crate::term::{Diagnostic, Error, Result};

/// The most turns in one session.
pub const MAX_TURNS: usize = 1000;

/// The most items that an episode repeats.
const MAX_EPISODE_ITEMS: usize = 1000;

/// One conversation about a [`Table`]. A call that fails changes nothing.
#[derive(Clone)]
pub struct Session {
    table: Table,
    /// The table that it started on, and the items added since.
    start: Arc<(Table, Vec<Json>)>,
    settings: Settings,
    turns: Vec<Turn>,
    pub(super) conversation: Conversation,
}

impl Session {
    pub(super) fn new(table: Table, conversation: Conversation, settings: Settings) -> Session {
        Session { start: Arc::new((table.clone(), vec![])), table, settings, turns: vec![], conversation }
    }

    pub(super) fn started_on(self, table: Table, added: Vec<Json>) -> Session {
        Session { start: Arc::new((table, added)), ..self }
    }

    /// The partner said this.
    pub fn hear(&mut self, text: &str) -> Result<Reply> {
        self.take(Turn::text(Side::Partner, text))
    }

    /// The partner said one of these, as a speech recogniser guesses. The ten likeliest are read.
    pub fn hear_alternatives(&mut self, alternatives: Vec<Alternative>) -> Result<Reply> {
        if alternatives.is_empty() {
            return Err(Error::new("bad_request", "there are no alternatives"));
        }
        self.take(Turn { by: Side::Partner, alternatives, ..Turn::default() })
    }

    /// The partner pressed the button for an option of the last question, counted from 0.
    pub fn hear_option(&mut self, index: usize) -> Result<Reply> {
        self.take(Turn { by: Side::Partner, option: Some(index), ..Turn::default() })
    }

    /// Our side said this, in the host's own words.
    pub fn said(&mut self, text: &str) -> Result<Reply> {
        self.take(Turn::text(Side::Me, text))
    }

    /// Adds any turn. Text that would leave no possible belief, or pass a limit, is kept as not understood.
    pub fn take(&mut self, mut turn: Turn) -> Result<Reply> {
        self.check_room()?;
        if !turn.alternatives.is_empty() {
            turn.alternatives = Alternative::likeliest(&turn.alternatives)?;
        }
        for text in turn.text.iter_mut().chain(turn.alternatives.iter_mut().map(|guess| &mut guess.text)) {
            // Enough is kept for a replay to find it too long as well.
            text.truncate(text.ceil_char_boundary(MAX_BYTES + 1));
            text.shrink_to_fit();
        }
        let is_text = turn.moves.is_empty() && turn.option.is_none();
        let reply = match self.advance(&turn, Conversation::understand) {
            Err(error) if is_text && matches!(error.code(), "impossible" | "limit") => {
                self.advance(&turn, Conversation::pass_over)
            }
            result => result,
        }?;
        self.turns.push(turn);
        Ok(reply)
    }

    /// The engine takes its turn.
    pub fn act(&mut self) -> Result<Action> {
        self.act_as(None)
    }

    /// What a learned policy expects to earn by each action that is possible now, best first.
    pub fn action_values(&mut self) -> Result<Vec<(String, f64)>> {
        let values = self.conversation.action_values()?;
        Ok(values.into_iter().map(|(_, action, value)| (action.to_string(), value)).collect())
    }

    pub(crate) fn decision(&mut self) -> Result<Option<Decision>> {
        self.conversation.decision()
    }

    pub(crate) fn domain(&self) -> &Domain {
        &self.conversation.domain
    }

    /// Acts, perhaps by an action of a learned policy that it might not have chosen.
    pub(crate) fn act_as(&mut self, forced: Option<usize>) -> Result<Action> {
        self.check_room()?;
        let mut conversation = self.conversation.clone();
        let (turn, action) = conversation.act(forced)?;
        self.conversation = conversation;
        self.turns.extend(turn);
        Ok(action)
    }

    /// Adds items after the last, and takes others away, for this session alone. No item's index changes.
    ///
    /// Adding indexes the whole table again. Either way the turns so far are read again.
    pub fn change_items(&mut self, add: &[Json], remove: &[usize]) -> Result<Reply> {
        let settings = Settings { removed: [&self.settings.removed, remove].concat(), ..self.settings.clone() };
        self.amend(add, settings, self.turns.len())
    }

    /// Adds to the [`Settings::facts`]. They hold from the start, so the turns so far are read again.
    pub fn add_facts(&mut self, facts: &[impl AsRef<str>]) -> Result<Reply> {
        let mut settings = self.settings.clone();
        settings.facts.extend(facts.iter().map(|fact| fact.as_ref().to_string()));
        self.amend(&[], settings, self.turns.len())
    }

    /// Takes back the last turn, if there is one.
    pub fn undo(&mut self) -> Result<Option<Turn>> {
        let last = self.turns.last().cloned();
        self.amend(&[], self.settings.clone(), self.turns.len().saturating_sub(1))?;
        Ok(last)
    }

    /// The belief now, with no new moves.
    pub fn reply(&mut self) -> Result<Reply> {
        self.conversation.reply(&Understood::default())
    }

    /// Frees what can be derived again. The session goes on as before, but its next turn takes a little longer.
    pub fn rest(&mut self) {
        let Conversation { domain, world, .. } = &mut self.conversation;
        domain.0.contract.beyond_items().into_iter().for_each(|given| world.forget(given));
    }

    /// The turns so far.
    pub fn turns(&self) -> &[Turn] {
        &self.turns
    }

    /// The items that it is about.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The conversation as data for serde, without the table that it started on. [`Table::replay`] restores it.
    pub fn save(&self) -> Episode {
        let (table, added) = &*self.start;
        Episode { table: Some(table.digest().to_string()), added: added.clone(), ..self.without_items() }
    }

    /// The conversation with its items, for a log or [`Domain::replay`]. With over 1,000 it is as [`Session::save`].
    pub fn episode(&self) -> Episode {
        match self.table.len() {
            ..=MAX_EPISODE_ITEMS => Episode { items: self.table.items(), ..self.without_items() },
            _ => self.save(),
        }
    }

    /// What each side stands by: who, and what.
    pub fn commitments(&mut self) -> Result<Vec<(String, String)>> {
        self.conversation.commitments()
    }

    /// The discourse graph's moves, in order of speaking.
    pub fn tree(&self) -> Vec<Attached> {
        self.conversation.tree()
    }

    /// The picture that the rules draw, if they draw one.
    pub fn scene(&mut self) -> Result<Option<Scene>> {
        Scene::draw(&self.conversation.domain.0.contract, &mut self.conversation.world)
    }

    /// The facts as they stand, to query and explain. What is changed here is no turn, and no replay repeats it.
    pub fn world(&mut self) -> &mut World {
        &mut self.conversation.world
    }

    fn advance(&mut self, turn: &Turn, read: fn(&mut Conversation, &Turn) -> Result<Understood>) -> Result<Reply> {
        let mut conversation = self.conversation.clone();
        let understood = read(&mut conversation, turn)?;
        conversation.add(turn.by, &understood);
        let reply = conversation.reply(&understood)?;
        self.conversation = conversation;
        Ok(reply)
    }

    /// Has so many of its turns again, with more items or other settings.
    fn amend(&mut self, add: &[Json], settings: Settings, turns: usize) -> Result<Reply> {
        let (changed, (first, added)) =
            (self.table.with_more(add)?.redo(settings, &self.turns[..turns])?, &*self.start);
        let mut changed = changed.started_on(first.clone(), [added, add].concat());
        let reply = changed.reply()?;
        *self = changed;
        Ok(reply)
    }

    fn without_items(&self) -> Episode {
        Episode { settings: self.settings.clone(), turns: self.turns.clone(), ..Episode::default() }
    }

    fn check_room(&self) -> Result<(), Diagnostic> {
        if self.turns.len() < MAX_TURNS {
            return Ok(());
        }
        Err(Diagnostic::new("limit", format!("this session has had its {MAX_TURNS} turns")).hint("start a new one"))
    }
}
