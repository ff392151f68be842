//! Rounds against the partner that a domain's rules simulate.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::dialogue::{Action, Chance, Domain, Episode, Game, Session, Settings, Side, Table, Turn, choose};
use crate::term::{Diagnostic, Result, Value};

/// A round that has this many turns stops, as a failure.
pub const MAX_ROUND_TURNS: usize = 100;

/// Where rounds come from: the episodes if there are any, or else random targets in the table, or else dealt games.
#[derive(Clone)]
pub struct Simulation<'a> {
    /// What is played.
    pub domain: &'a Domain,
    /// Each gives a round its items, target, facts, condition and script.
    pub episodes: &'a [Episode],
    /// The items of every round, in place of the episodes' own.
    pub table: Option<&'a Table>,
    /// How many rounds. Episodes are taken in random order, and again if there are too few.
    pub rounds: usize,
    /// One of the domain's `known_partner`.
    pub partner: Option<&'a str>,
    /// Added to every round.
    pub facts: &'a [String],
    /// The same seed gives the same rounds and results, with any number of threads.
    pub seed: u64,
}

/// What sets a round apart from the others.
pub(super) struct Setup<'a> {
    pub episode: Option<&'a Episode>,
    /// Of the episode, or else of the round, for messages.
    number: usize,
    pub seed: u64,
}

/// Does some work for each round, on all cores, and calls `tick` after each.
pub(super) fn each<T: Send>(
    setups: &[Setup],
    tick: &(dyn Fn() + Sync),
    work: impl Fn(&Setup) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let one = |setup: &Setup| {
        let kind = if setup.episode.is_some() { "episode" } else { "round" };
        work(setup).inspect(|_| tick()).map_err(|error| error.within(format_args!("{kind} {}", setup.number)))
    };
    setups.par_iter().map(one).collect()
}

/// A round in progress.
#[derive(Clone)]
pub(super) struct Round {
    pub session: Session,
    pub target: Option<usize>,
    /// The belief after the partner's first turn.
    pub opening: Vec<Chance>,
    /// Our last action.
    pub last: Option<Action>,
    pub is_over: bool,
}

impl<'a> Simulation<'a> {
    /// Every round, in order.
    pub(super) fn setups(&self) -> Vec<Setup<'a>> {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let mut order = Vec::from_iter(0..self.episodes.len());
        order.shuffle(&mut random);
        let setup = |round: usize| {
            let at = order.get(round % order.len().max(1));
            let (episode, number) = (at.map(|at| &self.episodes[*at]), 1 + at.unwrap_or(&round));
            Setup { episode, number, seed: random.random::<u32>().into() }
        };
        (0..self.rounds).map(setup).collect()
    }

    /// The settings of a round, with this simulation's facts and a policy.
    pub(super) fn settings(&self, mut own: Settings, setup: &Setup, policy: Option<&str>) -> Settings {
        own.facts.extend_from_slice(self.facts);
        Settings { policy: policy.map(String::from), seed: setup.seed, ..own }
    }

    /// A round in which the partner has had the first turn.
    pub(super) fn open(&self, setup: &Setup, policy: Option<&str>, partner: Option<&str>) -> Result<Round> {
        let (table, own) = self.deal(setup)?;
        let (target, contract) = (own.target, self.domain.contract());
        let mut session = table.start_with(self.settings(own, setup, policy))?;
        let turns = setup.episode.iter().flat_map(|episode| &episode.turns);
        let script =
            Vec::from_iter(turns.filter(|turn| turn.by == Side::Partner).filter_map(|turn| turn.text.as_deref()));

        let understood = match script.first() {
            Some(text) if self.domain.program().is_read(contract.script_understood.0) => {
                session.clone().hear(text)?.complete
            }
            _ => false,
        };
        let world = session.world();
        let default = [world.terms_mut().symbol("default")];
        contract.simulated.set(world, [default]);
        choose(world, contract.simulated, contract.known_partner, self.partner.or(partner))?;
        let lines =
            Vec::from_iter((1..).zip(&script).map(|(at, text)| [Value::count(at), world.terms_mut().text(text)]));
        contract.script.set(world, lines);
        contract.script_understood.set(world, understood.then_some([]));
        contract.round_seed.set(world, [[Value::count(setup.seed as usize)]]);

        let mut round = Round { session, target, opening: vec![], last: None, is_over: false };
        if let Some(turn) = round.partners_turn()?.or(script.first().map(|text| Turn::text(Side::Partner, text))) {
            round.opening = round.session.take(turn)?.belief;
        }
        Ok(round)
    }

    fn deal(&self, setup: &Setup) -> Result<(Table, Settings)> {
        Ok(match (setup.episode, self.table) {
            (Some(episode), Some(table)) => (table.clone(), episode.settings.clone()),
            (Some(episode), None) => (self.domain.with_rows(&episode.items)?, episode.settings.clone()),
            (None, Some(table)) => {
                let target = (setup.seed as usize).checked_rem(table.len());
                (table.clone(), Settings { target, ..Settings::default() })
            }
            (None, None) => {
                let Game { me, partner, .. } = self.domain.deal(setup.seed)?;
                let theirs =
                    partner.settings.target.and_then(|at| me.keys.iter().position(|key| *key == partner.keys[at]));
                (self.domain.with_rows(&me.items)?, Settings { target: me.settings.target.or(theirs), ..me.settings })
            }
        })
    }

    /// Fails unless the rules say what a partner does.
    pub(super) fn check_partner(&self) -> Result<()> {
        let contract = self.domain.contract();
        if contract.partner_move.0.or(contract.partner_says.0).is_some() {
            return Ok(());
        }
        let problem = Diagnostic::new("no_partner", "this domain simulates no partner");
        Err(problem.hint("it needs rules for partner_move(Order, Move) or partner_says(Text)").into())
    }
}

impl Round {
    /// Our turn, by this action of a learned policy or else by our own choice; then the partner's.
    pub fn exchange(&mut self, forced: Option<usize>) -> Result<()> {
        let action = self.session.act_as(forced)?;
        let is_stuck = action.reply.moves.is_empty();
        self.is_over = action.done || is_stuck || self.is_out_of_time()?;
        self.last = Some(action);
        if !self.is_over {
            let turn = self.partners_turn()?.unwrap_or_default();
            self.session.take(turn)?;
            self.is_over = self.is_out_of_time()?;
        }
        Ok(())
    }

    fn is_out_of_time(&mut self) -> Result<bool> {
        let round_over = self.session.domain().contract().round_over;
        Ok(self.session.turns().len() >= MAX_ROUND_TURNS || !round_over.unsorted(self.session.world())?.is_empty())
    }

    fn partners_turn(&mut self) -> Result<Option<Turn>> {
        let contract = self.session.domain().contract();
        let (moves, says, world) = (contract.partner_move, contract.partner_says, self.session.world());
        let (moves, says) = (moves.get(world)?, says.get(world)?);
        let text = says.first().map(|[text]| world.terms().plain(*text));
        let moves = Vec::from_iter(moves.iter().map(|[_, form]| world.terms().show(*form).to_string()));
        Ok((text.is_some() || !moves.is_empty()).then(|| Turn { by: Side::Partner, text, moves, ..Turn::default() }))
    }
}

/// Everything earned so far in a session.
pub(super) fn reward(session: &mut Session) -> Result<f64> {
    let (read, world) = (session.domain().contract().reward, session.world());
    let rows = read.get(world)?;
    let number = |row: &[Value; 2]| row[1].as_number().filter(|number| number.is_finite());
    rows.iter().map(|row| number(row).ok_or_else(|| read.refuse(world, row, "a reward is a finite number"))).sum()
}
