//! A conversation is its list of turns. Everything else is derived from it.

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
    settings: Settings,
    turns: Vec<Turn>,
    conversation: Conversation,
}

impl Session {
    pub(super) fn new(table: Table, conversation: Conversation, settings: Settings) -> Session {
        Session { table, settings, turns: vec![], conversation }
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
        let table = if add.is_empty() { self.table.clone() } else { self.table.with_more(add)? };
        let mut episode = self.without_items();
        episode.settings.removed.extend(remove);
        let mut changed = table.replay(&episode)?;
        let reply = changed.reply()?;
        *self = changed;
        Ok(reply)
    }

    /// Takes back the last turn, if there is one.
    pub fn undo(&mut self) -> Result<Option<Turn>> {
        let mut episode = self.without_items();
        let last = episode.turns.pop();
        *self = self.table.replay(&episode)?;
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

    /// The conversation as data, to log or replay. The items are left out if there are more than 1,000.
    pub fn episode(&self) -> Episode {
        let items = if self.table.len() <= MAX_EPISODE_ITEMS { self.table.items() } else { vec![] };
        Episode { items, ..self.without_items() }
    }

    /// What each side stands by: who, and what.
    pub fn commitments(&mut self) -> Result<Vec<(String, String)>> {
        let Conversation { domain, world, .. } = &mut self.conversation;
        let rows = domain.0.contract.committed.get(world)?;
        Ok(rows.iter().map(|[who, what]| (world.terms().plain(*who), world.terms().show(*what).to_string())).collect())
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
