//! One game between the engine and a person, for `play` and `web`: whose turn it is, who picks, and who won.

use whichone::dialogue::{Game, Hand, Scene};
use whichone::{Action, Domain, Episode, Reply, Session, Settings, Side, Table, Turn};
use whichone::{Error, Result};

/// Items are the person's, unless a name says otherwise. A call that fails changes nothing.
#[derive(Clone)]
pub struct Bout {
    pub game: Game,
    pub session: Session,
    /// The engine's latest turn.
    pub last: Option<Action>,
    /// The session as it was when the engine chose that turn.
    pub before_last: Option<Session>,
    pub picked: Option<usize>,
    given_up: bool,
}

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Talking,
    /// The engine is done, and the person has yet to pick.
    Picking,
    Over,
}

/// A seed that nobody could work out from the game that it deals.
pub fn random_seed() -> u64 {
    // Below 2⁵³, so that any reader of JSON keeps it exact.
    getrandom::u64().expect("the system has random numbers") >> 11
}

impl Bout {
    /// The engine's hand is on `table`. Whoever knows the target speaks first.
    pub fn start(game: Game, table: &Table) -> Result<Bout> {
        let session = table.start_with(game.me.settings.clone())?;
        let mut bout = Bout { game, session, last: None, before_last: None, picked: None, given_up: false };
        if bout.game.me.settings.target.is_some() {
            bout.act(bout.session.clone())?;
        }
        Ok(bout)
    }

    /// Goes on from the person's latest turn among these, which the engine answers afresh.
    pub fn resume(game: Game, table: &Table, turns: &[Turn]) -> Result<Bout> {
        let mut bout = Bout::start(game, table)?;
        if let Some(latest) = turns.iter().rposition(|turn| turn.by == Side::Partner) {
            let (settings, turns) = (bout.game.me.settings.clone(), turns[..=latest].to_vec());
            bout.act(table.replay(&Episode { settings, turns, ..Episode::default() })?)?;
        }
        Ok(bout)
    }

    /// The person's turn, and then the engine's.
    pub fn exchange(&mut self, turn: Turn) -> Result<Reply> {
        if self.stage() != Stage::Talking {
            return Err(Error::new("bad_request", "the conversation is over"));
        }
        let mut session = self.session.clone();
        let reply = session.take(turn)?;
        self.act(session)?;
        Ok(reply)
    }

    fn act(&mut self, before: Session) -> Result<()> {
        let mut session = before.clone();
        (self.last, self.session, self.before_last) = (Some(session.act()?), session, Some(before));
        Ok(())
    }

    pub fn pick(&mut self, item: usize) -> Result<()> {
        if !self.can_pick() || item >= self.game.partner.items.len() {
            return Err(Error::new("bad_request", format!("item {item} cannot be picked now")));
        }
        self.picked = Some(item);
        Ok(())
    }

    pub fn give_up(&mut self) {
        self.given_up |= self.stage() != Stage::Over;
    }

    /// Whether the person is to pick an item in this game, having been dealt no target.
    pub fn person_picks(&self) -> bool {
        self.game.partner.settings.target.is_none() && !self.game.partner.items.is_empty()
    }

    /// The person can pick once there is something to match.
    pub fn can_pick(&self) -> bool {
        self.person_picks() && self.engines_item().is_some() && self.picked.is_none() && !self.given_up
    }

    pub fn stage(&self) -> Stage {
        match &self.last {
            _ if self.picked.is_some() || self.given_up => Stage::Over,
            Some(Action { done: true, .. }) if self.can_pick() => Stage::Picking,
            Some(Action { done: true, .. }) => Stage::Over,
            _ => Stage::Talking,
        }
    }

    /// Whether both sides have ended on the same thing. None if the person had nothing to find.
    pub fn success(&self) -> Option<bool> {
        let is_judged = self.game.partner.settings.target.is_some() || self.person_picks();
        let meant = self.persons_item_in_engines_hand();
        is_judged.then_some(meant.is_some() && meant == self.engines_item())
    }

    /// What the engine was dealt as its target or has selected, where the person has it too.
    pub fn engines_choice(&self) -> Vec<usize> {
        let selected = self.last.iter().flat_map(|action| action.selected.clone());
        let own = self.game.me.settings.target.map_or_else(|| selected.collect(), |target| vec![target]);
        own.into_iter().filter_map(|item| self.game.me.find_in(&self.game.partner, item)).collect()
    }

    /// From the engine's side, with the true target.
    pub fn episode(&self) -> Episode {
        let mut episode = Episode { success: self.success(), ..self.session.episode() };
        episode.settings.target = episode.settings.target.or(self.persons_item_in_engines_hand());
        episode
    }

    fn engines_item(&self) -> Option<usize> {
        self.game.me.settings.target.or(self.last.as_ref().and_then(|action| action.select))
    }

    fn persons_item_in_engines_hand(&self) -> Option<usize> {
        let Game { me, partner, .. } = &self.game;
        partner.find_in(me, partner.settings.target.or(self.picked)?)
    }
}

/// What the holder of a dealt hand sees.
pub fn scene_of(domain: &Domain, hand: &Hand) -> Result<Option<Scene>> {
    domain.with_rows(&hand.items)?.start_with(Settings { policy: None, ..hand.settings.clone() })?.scene()
}
