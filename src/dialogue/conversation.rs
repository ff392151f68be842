//! All that is derived from a list of turns: the graph of moves, the facts about it, and the belief.

use std::sync::Arc;

use serde::Serialize;

use super::hearing::Understood;
use super::lexicon::Lexicon;
use super::{Domain, Settings, Side};
use crate::discourse::{Discourse, ROOT};
use crate::program::World;
use crate::term::{Result, Value};

/// How many items a reply's belief lists.
const LIKELIEST: usize = 10;

/// Where things stand after a turn.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reply {
    /// The ten likeliest items at most, likeliest first.
    pub belief: Vec<Chance>,
    /// The logical forms just attached.
    pub moves: Vec<String>,
    /// False if part of the text was not understood.
    pub complete: bool,
    /// The words that were not, in lower case and without accents.
    pub unused: Vec<String>,
}

/// The chance that selecting an item now would be right.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Chance {
    /// Its index.
    pub item: usize,
    /// From 0 to 1.
    pub p: f64,
}

/// A move in the discourse graph.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Attached {
    /// Its number, from 1.
    pub id: usize,
    /// Who made it.
    pub by: Side,
    /// Its logical form.
    pub form: String,
    /// The move that it attaches to; 0 is the root.
    pub to: usize,
    /// How it does.
    pub relation: String,
    /// Whether that leaves the earlier move open, with this one below it.
    pub subordinating: bool,
    /// How many moves it is below.
    pub depth: usize,
    /// Whether a new move can attach to it.
    pub on_frontier: bool,
}

#[derive(Clone, Copy)]
struct Move {
    form: Value,
    turn: usize,
}

#[derive(Clone)]
pub struct Conversation {
    pub domain: Domain,
    pub lexicon: Arc<Lexicon>,
    /// Its given relations always describe the fields below.
    pub world: World,
    pub items: usize,
    seed: u64,
    speakers: Vec<Side>,
    discourse: Discourse<Move>,
    intended: Vec<[Value; 2]>,
    missed: Vec<[Value; 2]>,
    alternatives: Vec<[Value; 4]>,
}

impl Conversation {
    pub fn new(domain: Domain, lexicon: Arc<Lexicon>, world: World, items: usize, seed: u64) -> Conversation {
        let (speakers, discourse, intended, missed, alternatives) = Default::default();
        let mut new =
            Conversation { domain, lexicon, world, items, seed, speakers, discourse, intended, missed, alternatives };
        new.give_facts();
        new
    }

    /// One step of the fold over turns.
    pub fn add(&mut self, by: Side, understood: &Understood) {
        self.speakers.push(by);
        let turn = self.speakers.len();
        for (at, (form, attachment)) in understood.moves.iter().enumerate() {
            let number = Value::count(self.discourse.attach(Move { form: *form, turn }, *attachment));
            self.intended
                .extend(understood.intended.iter().filter(|(of, _)| *of == at).map(|(_, term)| [number, *term]));
        }
        self.missed.extend(understood.unused.iter().map(|word| [Value::count(turn), *word]));
        self.alternatives
            .extend(understood.alternatives.iter().map(|[rank, p, form]| [Value::count(turn), *rank, *p, *form]));
        self.give_facts();
    }

    fn give_facts(&mut self) {
        let (contract, world, count) = (&self.domain.0.contract, &mut self.world, Value::count);
        let [me, partner] = [Side::Me, Side::Partner].map(|side| side.symbol(world.terms_mut()));
        let speaker = |turn: usize| if self.speakers[turn - 1] == Side::Me { me } else { partner };
        let moves = || self.discourse.moves().map(|(number, made, attachment)| (count(number), made, attachment));
        contract.turn.set(world, (1..=self.speakers.len()).map(|turn| [count(turn), speaker(turn)]));
        contract.r#move.set(world, moves().map(|(number, made, _)| [number, made.form]));
        contract.by.set(world, moves().map(|(number, made, _)| [number, speaker(made.turn)]));
        contract.during.set(world, moves().map(|(number, made, _)| [number, count(made.turn)]));
        contract.attached.set(world, moves().map(|(number, _, tie)| [number, count(tie.to), tie.relation]));
        let frontier = self.discourse.frontier().enumerate();
        contract.frontier.set(world, frontier.map(|(depth, number)| [count(number), count(depth)]));
        contract.intended.set(world, self.intended.iter().copied());
        contract.missed.set(world, self.missed.iter().copied());
        contract.alternative.set(world, self.alternatives.iter().copied());
        contract.seed.set(world, [[Settings::seed_after(self.seed, self.speakers.len())]]);
    }

    /// The moves that a new one may attach to.
    pub fn frontier(&self) -> Vec<usize> {
        self.discourse.frontier().collect()
    }

    /// The index of an item, if the value is one.
    pub fn item(&self, value: Value) -> Option<usize> {
        value.as_count().filter(|item| *item < self.items)
    }

    /// How many moves have been made.
    pub fn moves(&self) -> usize {
        self.discourse.moves().count()
    }

    /// What each side stands by: who, and what.
    pub fn commitments(&mut self) -> Result<Vec<(String, String)>> {
        let (rows, terms) = (self.domain.0.contract.committed.get(&mut self.world)?, self.world.terms());
        Ok(rows.iter().map(|[who, what]| (terms.plain(*who), terms.show(*what).to_string())).collect())
    }

    /// The whole belief, in no order that should show.
    pub fn belief(&mut self) -> Result<Vec<Chance>> {
        let (read, mut belief) = (self.domain.0.contract.belief, vec![]);
        for row in read.unsorted(&mut self.world)? {
            // Rounding may take a sum of chances a little past 1.
            let p = row[1].as_number().filter(|p| (0.0..1.0 + 1e-9).contains(p));
            let p = p.ok_or_else(|| read.refuse(&self.world, &row, "a chance is a number from 0 to 1"))?;
            belief.extend(self.item(row[0]).map(|item| Chance { item, p: p.min(1.0) }));
        }
        Ok(belief)
    }

    /// The belief now, with what was made of the last turn.
    pub fn reply(&mut self, last: &Understood) -> Result<Reply> {
        let mut belief = self.belief()?;
        belief.sort_unstable_by(|a, b| b.p.total_cmp(&a.p).then(a.item.cmp(&b.item)));
        belief.truncate(LIKELIEST);
        let terms = self.world.terms();
        Ok(Reply {
            belief,
            moves: last.moves.iter().map(|(form, _)| terms.show(*form).to_string()).collect(),
            complete: last.unused.is_empty() && !last.cut_short,
            unused: last.unused.iter().map(|word| terms.plain(*word)).collect(),
        })
    }

    pub fn tree(&self) -> Vec<Attached> {
        let (terms, frontier) = (self.world.terms(), self.frontier());
        let moves = self.discourse.moves().map(|(id, made, attachment)| Attached {
            id,
            by: self.speakers[made.turn - 1],
            form: terms.show(made.form).to_string(),
            to: attachment.to,
            relation: terms.plain(attachment.relation),
            subordinating: attachment.subordinating,
            depth: self.discourse.upward(id).skip(1).take_while(|above| *above != ROOT).count(),
            on_frontier: frontier.contains(&id),
        });
        moves.collect()
    }
}
