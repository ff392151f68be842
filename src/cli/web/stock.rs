//! What games are dealt from: a domain, and perhaps a table.

use std::sync::Arc;

use rand::SeedableRng;
use rand::seq::IteratorRandom;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use whichone::dialogue::{Game, Hand, Scene};
use whichone::{Diagnostic, Result};
use whichone::{Domain, Settings, Table};

use super::listing::Listing;
use crate::bout::{Bout, scene_of};

/// A table with more rows is listed, not drawn.
const MOST_DRAWN: usize = 200;

pub struct Stock {
    pub domain: Domain,
    /// The items of every game, unless the rules deal them.
    shared: Option<(Table, Arc<Listing>)>,
    facts: Vec<String>,
}

/// Everything that decides a game.
#[derive(Clone, Default)]
pub struct Order {
    pub seed: u64,
    pub role: Option<String>,
    pub policy: Option<String>,
    pub condition: Option<String>,
    /// Whether the person is given a row of a shared table to describe, or thinks of one.
    pub with_target: bool,
}

/// What the person has in front of them.
#[derive(Clone)]
pub enum Sight {
    Drawn(Scene),
    Listed(Arc<Listing>),
}

/// A role that the engine can be dealt, and the person's role then.
#[derive(Serialize)]
pub struct Roles {
    engine: String,
    person: Option<String>,
}

impl Stock {
    pub fn new(domain: Domain, items: Option<Arc<Listing>>, facts: &[String]) -> Result<Stock> {
        let deals_nothing = || domain.deal(0).is_err_and(|error| error.code() == "no_game");
        let items = items.or_else(|| deals_nothing().then(|| Arc::new(Listing::of_items(vec![]))));
        let shared = items.map(|items| domain.with_rows(items.rows()).map(|table| (table, items))).transpose()?;
        Ok(Stock { domain, shared, facts: facts.to_vec() })
    }

    /// The shared table's rows, if there is one.
    pub fn listing(&self) -> Option<&Listing> {
        self.shared.as_ref().map(|(_, listing)| &**listing)
    }

    /// A game, the engine's table, and what the person sees.
    pub fn deal(&self, order: &Order) -> Result<(Game, Table, Sight)> {
        let (mut game, table, scene, listing) = match &self.shared {
            Some((table, listing)) => {
                let game = game_on(table, order)?;
                let draw = || table.start_with(game.partner.settings.clone())?.scene();
                let scene = if table.len() <= MOST_DRAWN { draw()? } else { None };
                (game, table.clone(), scene, listing.clone())
            }
            None => {
                let game = self.domain.deal_as(order.seed, order.role.as_deref(), order.condition.as_deref())?;
                let (table, scene) = (self.domain.with_rows(&game.me.items)?, scene_of(&self.domain, &game.partner)?);
                let listing = Arc::new(Listing::of_items(game.partner.items.clone()));
                (game, table, scene, listing)
            }
        };
        (game.me.settings.policy, game.me.settings.facts) = (order.policy.clone(), self.facts.clone());
        Ok((game, table, scene.map_or(Sight::Listed(listing), Sight::Drawn)))
    }

    /// Those in which a game can start.
    pub fn roles(&self) -> Result<Vec<Roles>> {
        let playable = |engine: String| {
            let (game, table, _) = self.deal(&Order { role: Some(engine.clone()), ..Order::default() }).ok()?;
            Some(Roles { engine, person: Bout::start(game, &table).ok()?.game.partner.settings.role })
        };
        Ok(self.domain.roles()?.into_iter().filter_map(playable).collect())
    }
}

fn game_on(table: &Table, &Order { seed, ref role, with_target, .. }: &Order) -> Result<Game> {
    let target = (0..table.len()).choose(&mut ChaCha8Rng::seed_from_u64(seed)).filter(|_| with_target);
    if with_target && target.is_none() {
        let problem = Diagnostic::new("no_game", "a study needs something to find, and this domain deals no game");
        return Err(problem.hint("give it --items TABLE").into());
    }
    let hand =
        |role, target| Hand { settings: Settings { role, target, seed, ..Settings::default() }, ..Hand::default() };
    Ok(Game { me: hand(role.clone(), None), partner: hand(None, target), instructions: None })
}
