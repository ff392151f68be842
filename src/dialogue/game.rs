//! A game that a domain's rules deal, and the study that they make of such games.

use serde_json::Value as Json;

use super::contract::Contract;
use super::{Domain, Settings, Side, choose};
use crate::program::{World, to_json};
use crate::term::{Diagnostic, Result};

/// How many rounds a study has if the rules list none.
const USUAL_STUDY_ROUNDS: usize = 4;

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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hand {
    /// Its items.
    pub items: Vec<Json>,
    /// One for each item. Items of the two hands with the same key are the same thing.
    pub keys: Vec<String>,
    /// Its role and target, and the game's seed.
    pub settings: Settings,
}

impl Domain {
    /// As [`Domain::deal`], with the engine in one of its roles, or in a condition of [`Domain::study_rounds`].
    pub fn deal_as(&self, seed: u64, role: Option<&str>, condition: Option<&str>) -> Result<Game> {
        let (contract, world) = (&self.0.contract, &mut self.0.world.clone());
        choose(world, contract.role, contract.known_role, role)?;
        if let Some(name) = condition {
            let rounds = contract.study_round.get(world)?;
            let [_, condition] = rounds
                .iter()
                .find(|[_, known]| world.terms().plain(*known) == name)
                .ok_or_else(|| Diagnostic::new("unknown_name", format!("no study_round has the condition `{name}`")))?;
            contract.deal_condition.set(world, [[*condition]]);
        }
        let mut game = Game::deal(contract, world, seed)?;
        if let Some(role) = role {
            // Rules that deal alike for every role need not say so.
            let dealt = game.me.settings.role.get_or_insert_with(|| role.to_string());
            if dealt.replace('-', "_") != role.replace('-', "_") {
                let problem = Diagnostic::new("no_game", format!("this domain deals the role `{dealt}`, not `{role}`"));
                return Err(problem.hint("deal_role(me, Role) can depend on role(Role)").into());
            }
        }
        Ok(game)
    }

    /// The names that a session's role may have.
    pub fn roles(&self) -> Result<Vec<String>> {
        let world = &mut self.0.world.clone();
        Ok(self.0.contract.known_role.get(world)?.iter().map(|[name]| world.terms().plain(*name)).collect())
    }

    /// The condition of each round that a participant plays. If the rules list none, there are four without one.
    pub fn study_rounds(&self) -> Result<Vec<Option<String>>> {
        let world = &mut self.0.world.clone();
        let rounds = self.0.contract.study_round.get(world)?;
        let conditions = rounds.iter().map(|[_, condition]| Some(world.terms().plain(*condition)));
        Ok(if rounds.is_empty() { vec![None; USUAL_STUDY_ROUNDS] } else { conditions.collect() })
    }

    /// The policies that a study compares. If the rules list none, it compares them all.
    pub fn study_policies(&self) -> Result<Vec<String>> {
        let world = &mut self.0.world.clone();
        let listed = self.0.contract.study_policy.get(world)?;
        let names = listed.iter().map(|[name]| world.terms().plain(*name).replace('_', "-"));
        if listed.is_empty() { self.policies() } else { Ok(names.collect()) }
    }

    /// Fails unless a session can act by this policy: it must be known, and trained if it is learned.
    pub fn check_policy(&self, name: &str) -> Result<()> {
        let contract = &self.0.contract;
        choose(&mut self.0.world.clone(), contract.policy, contract.known_policy, Some(name))?;
        self.learned(name).ok().and_then(|learned| learned.weights.clone().err()).map_or(Ok(()), Err)
    }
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
    /// Where an item of this hand is in another, if it is there. Hands without keys are of one table.
    pub fn find_in(&self, other: &Hand, item: usize) -> Option<usize> {
        let Some(key) = self.keys.get(item) else { return self.keys.is_empty().then_some(item) };
        other.keys.iter().position(|other| other == key)
    }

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
