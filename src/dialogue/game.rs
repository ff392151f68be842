//! A game that a domain's rules deal.

use serde_json::Value as Json;

use super::contract::Contract;
use super::{Settings, Side};
use crate::program::{World, to_json};
use crate::term::{Diagnostic, Result};

/// What each side starts a game with.
#[derive(Clone, Debug, PartialEq)]
pub struct Game {
    /// The engine's.
    pub me: Hand,
    /// The person's.
    pub partner: Hand,
    /// For the person.
    pub instructions: Option<String>,
}

/// What one side sees and is told.
#[derive(Clone, Debug, PartialEq)]
pub struct Hand {
    /// Its items.
    pub items: Vec<Json>,
    /// One for each item. Items of the two hands with the same key are the same thing.
    pub keys: Vec<String>,
    /// Its role and target, and the game's seed.
    pub settings: Settings,
}

impl Game {
    pub(super) fn deal(contract: &Contract, world: &mut World, seed: u64) -> Result<Game> {
        contract.seed.set(world, [[Settings::seed_after(seed, 0)]]);
        let [me, partner] = [Side::Me, Side::Partner].map(|side| Hand::deal(contract, world, side, seed));
        let instructions = contract.instructions.get(world)?.first().map(|[text]| world.terms().plain(*text));
        Ok(Game { me: me?, partner: partner?, instructions })
    }
}

impl Hand {
    fn deal(contract: &Contract, world: &mut World, side: Side, seed: u64) -> Result<Hand> {
        let who = [side.symbol(world.terms_mut())];
        let fields = contract.deal.of(world, &who)?;
        let (roles, targets) = (contract.deal_role.of(world, &who)?, contract.deal_target.of(world, &who)?);
        let (terms, items) = (world.terms(), Vec::from_iter(fields.chunk_by(|a, b| a[1] == b[1])));
        if items.is_empty() {
            let problem = Diagnostic::new("no_game", format!("this domain deals no items to `{side}`"));
            return Err(problem.hint("a game needs rules for deal(Who, Key, Column, Value)").into());
        }
        let target = targets.first().map(|row| {
            let place = items.iter().position(|item| item[0][1] == row[1]);
            place.ok_or_else(|| contract.deal_target.refuse(world, row, "a target is the key of a dealt item"))
        });
        let role = roles.first().map(|[_, role]| terms.plain(*role));
        let object = |item: &&[[_; 4]]| item.iter().map(|row| (terms.plain(row[2]), to_json(row[3], terms))).collect();
        Ok(Hand {
            items: items.iter().map(object).collect(),
            keys: items.iter().map(|item| terms.show(item[0][1]).to_string()).collect(),
            settings: Settings { role, target: target.transpose()?, seed, ..Settings::default() },
        })
    }
}
