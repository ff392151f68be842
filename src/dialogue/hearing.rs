//! Reading a turn: its parse goes to the rules, and the best of their readings and attachments is kept.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::contract::Read;
use super::conversation::Conversation;
use super::{Alternative, Side, Turn};
use crate::discourse::Attachment;
use crate::grammar::{MAX_TOKENS, Parse, Token};
use crate::program::World;
use crate::term::{Diagnostic, Error, Result, Value};

/// What was made of a turn.
#[derive(Clone, Default)]
pub struct Understood {
    pub moves: Vec<(Value, Attachment)>,
    /// Private referents, by index among `moves`.
    pub intended: Vec<(usize, Value)>,
    /// Each move of each of a recogniser's guesses: the guess's rank, its probability, and the move.
    pub alternatives: Vec<[Value; 3]>,
    pub unused: Vec<Value>,
    pub cut_short: bool,
}

#[derive(Clone)]
pub struct Reading {
    pub tokens: Range<usize>,
    pub made: (Value, Attachment),
    worth: f64,
}

impl Conversation {
    /// Reads a turn against the conversation so far, without adding it.
    pub fn understand(&mut self, turn: &Turn) -> Result<Understood> {
        if turn.moves.len().max(turn.intended.len()) > MAX_TOKENS {
            return Err(Error::new("limit", format!("a turn has at most {MAX_TOKENS} moves, and as many referents")));
        }
        if !turn.moves.is_empty() {
            let forms = turn.moves.iter().map(|form| self.world.term(form)).collect::<Result<Vec<_>>>()?;
            let intended = turn.intended.iter().map(|(of, private)| Ok((*of, self.world.term(private)?)));
            return Ok(Understood {
                intended: intended.collect::<Result<_>>()?,
                ..self.understand_moves(turn.by, &forms)?
            });
        }
        if !turn.alternatives.is_empty() {
            return self.understand_alternatives(turn);
        }
        let Some(option) = turn.option else { return self.understand_text(turn) };
        self.begin(turn.by, Some(option), &[]);
        self.give_parse(&Parse::default());
        let moves: Vec<_> = self.best_readings(1)?.into_iter().map(|reading| reading.made).collect();
        if moves.is_empty() {
            return Err(Error::new("bad_request", format!("no open question has an option {option}")));
        }
        Ok(Understood { moves, ..Understood::default() })
    }

    /// Finds a place for moves that need no reading.
    pub fn understand_moves(&mut self, by: Side, forms: &[Value]) -> Result<Understood> {
        self.begin(by, None, forms);
        self.give_parse(&Parse::default());
        let attachments = self.best_attachments()?;
        let place = |form: &Value| {
            attachments.get(form).map(|(_, attachment)| (*form, *attachment)).ok_or_else(|| {
                let title = format!("the move `{}` has nowhere to attach", self.world.terms().show(*form));
                Diagnostic::new("unattached", title).hint("a rule for `attach` must give it a move on the frontier")
            })
        };
        Ok(Understood { moves: forms.iter().map(place).collect::<Result<_, _>>()?, ..Understood::default() })
    }

    /// A turn of text, with none of its words used.
    pub fn pass_over(&mut self, turn: &Turn) -> Result<Understood> {
        let parse = self.domain.0.grammar.parse(text(turn), &[], &self.lexicon.spelling)?;
        let words = parse.tokens.iter().filter(|token| !token.is_sign);
        let unused = words.map(|word| self.world.terms_mut().text(&word.written)).collect();
        Ok(Understood { unused, cut_short: true, ..Understood::default() })
    }

    /// Keeps the moves of the likeliest guess that has any, and notes those of all.
    fn understand_alternatives(&mut self, turn: &Turn) -> Result<Understood> {
        let guesses = Alternative::likeliest(&turn.alternatives)?;
        let total: f64 = guesses.iter().map(|guess| guess.p).sum();
        let (mut kept, mut alternatives) = (None::<Understood>, vec![]);
        for (rank, guess) in (1..).zip(guesses) {
            let understood = self.understand_text(&Turn::text(turn.by, &guess.text))?;
            let p = Value::number(guess.p / total).expect("the total is positive");
            alternatives.extend(understood.moves.iter().map(|(form, _)| [Value::count(rank), p, *form]));
            if kept.as_ref().is_none_or(|kept| kept.moves.is_empty() && !understood.moves.is_empty()) {
                kept = Some(understood);
            }
        }
        Ok(Understood { alternatives, ..kept.unwrap_or_default() })
    }

    fn understand_text(&mut self, turn: &Turn) -> Result<Understood> {
        let (domain, lexicon) = (self.domain.clone(), self.lexicon.clone());
        let contract = &domain.0.contract;
        self.begin(turn.by, None, &[]);
        let starts = self.start_rules()?;
        let starts = Vec::from_iter(starts.iter().map(String::as_str));
        let parse = domain.0.grammar.parse(text(turn), &starts, &lexicon.spelling)?;
        self.give_parse(&parse);

        let (length, mut moves) = (parse.tokens.len(), vec![]);
        let mut used = vec![false; length];
        for Reading { tokens, made, .. } in self.best_readings(length)? {
            used[tokens].fill(true);
            moves.push(made);
        }
        for row in contract.idle.unsorted(&mut self.world)? {
            used[tokens(contract.idle, &self.world, &row, [row[0], row[1]], length)?].fill(true);
        }
        for row in contract.unused.unsorted(&mut self.world)? {
            used[tokens(contract.unused, &self.world, &row, [row[0], row[0]], length)?].fill(false);
        }
        let unused = parse.tokens.iter().zip(used).filter(|(token, used)| !used && !token.is_sign);
        let unused = unused.map(|(word, _)| self.world.terms_mut().text(&word.written)).collect();
        Ok(Understood { moves, unused, cut_short: parse.cut_short, ..Understood::default() })
    }

    /// The grammar's rules to parse this turn from.
    pub fn start_rules(&mut self) -> Result<Vec<String>> {
        let starts = self.domain.0.contract.parse_as.get(&mut self.world)?;
        Ok(starts.iter().map(|[rule]| self.world.terms().plain(*rule)).collect())
    }

    fn begin(&mut self, by: Side, option: Option<usize>, forms: &[Value]) {
        let (contract, world) = (&self.domain.0.contract, &mut self.world);
        let speaker = by.symbol(world.terms_mut());
        contract.speaker.set(world, [[speaker]]);
        contract.pressed.set(world, option.map(|option| [Value::count(option.saturating_add(1))]));
        contract.given.set(world, forms.iter().map(|form| [*form]));
    }

    fn give_parse(&mut self, parse: &Parse) {
        let (contract, world) = (&self.domain.0.contract, &mut self.world);
        let (terms, from_one) = (world.terms_mut(), |index: usize| Value::count(index + 1));
        let (mut words, mut signs, mut spelt, mut near) = (vec![], vec![], vec![], vec![]);
        for (at, token) in parse.tokens.iter().enumerate() {
            let (position, written) = (from_one(at), terms.text(&token.written));
            if token.is_sign {
                signs.push([position, written]);
                continue;
            }
            words.push([position, written]);
            spelt.push([position, token.near.first().map_or(written, |near| terms.text(near.word))]);
            near.extend(token.near.iter().map(|near| [position, terms.text(near.word), Value::count(near.edits)]));
        }
        let (mut nodes, mut spans, mut children, mut phrases) = (vec![], vec![], vec![], vec![]);
        for (at, node) in parse.nodes.iter().enumerate() {
            let number = from_one(at);
            let inside = parse.tokens[node.tokens.clone()].iter().filter(|token| !token.is_sign);
            nodes.push([number, terms.symbol(self.domain.0.grammar.rule_name(node.rule))]);
            spans.push([number, from_one(node.tokens.start), Value::count(node.tokens.end)]);
            children.extend(node.parent.map(|(parent, place)| [from_one(parent), from_one(place), number]));
            phrases.push([number, terms.text(&inside.map(Token::spelt).collect::<Vec<_>>().join(" "))]);
        }
        if world.program().is_read(contract.neighbour.0) {
            let (terms, mut neighbours) = (world.terms_mut(), vec![]);
            for (at, token) in parse.tokens.iter().enumerate().filter(|(_, token)| !token.in_grammar) {
                let others = self.lexicon.spelling.neighbours(&token.written);
                neighbours.extend(others.map(|other| [from_one(at), terms.text(other)]));
            }
            contract.neighbour.set(world, neighbours);
        }
        contract.word.set(world, words);
        contract.sign.set(world, signs);
        contract.spelt.set(world, spelt);
        contract.near.set(world, near);
        contract.node.set(world, nodes);
        contract.span.set(world, spans);
        contract.child.set(world, children);
        contract.phrase.set(world, phrases);
    }

    /// The readings that can attach, do not overlap, and are worth most together.
    pub fn best_readings(&mut self, length: usize) -> Result<Vec<Reading>> {
        let (read, attachments) = (self.domain.0.contract.reading, self.best_attachments()?);
        let mut readings = vec![];
        for row in read.get(&mut self.world)?.iter().filter(|row| attachments.contains_key(&row[2])) {
            let tokens = tokens(read, &self.world, row, [row[0], row[1]], length)?;
            readings.push(Reading {
                worth: tokens.len() as f64 + score(read, &self.world, row)?,
                tokens,
                made: (row[2], attachments[&row[2]].1),
            });
        }
        Ok(best_cover(readings, length))
    }

    /// For each move that has one, its best place on the frontier.
    pub fn best_attachments(&mut self) -> Result<FxHashMap<Value, (f64, Attachment)>> {
        let (frontier, contract, world) = (self.frontier(), &self.domain.0.contract, &mut self.world);
        let (below, beside) = (contract.subordinating.unsorted(world)?, contract.coordinating.unsorted(world)?);
        let mut best = FxHashMap::<_, (f64, _)>::default();
        for row @ [form, to, relation, _] in contract.attach.get(world)? {
            let subordinating = below.contains(&[relation]);
            if subordinating == beside.contains(&[relation]) {
                return Err(contract.attach.refuse(world, &row, "a relation is `subordinating` or `coordinating`"));
            }
            let score = score(contract.attach, world, &row)?;
            if let Some(to) = to.as_count().filter(|to| frontier.contains(to))
                && best.get(&form).is_none_or(|(best, _)| score > *best)
            {
                best.insert(form, (score, Attachment { to, relation, subordinating }));
            }
        }
        Ok(best)
    }
}

/// Weighted interval scheduling. Of equal covers, it takes the one whose last reading starts first.
fn best_cover(mut readings: Vec<Reading>, length: usize) -> Vec<Reading> {
    readings.sort_by_key(|reading| reading.tokens.end);
    // For each number of tokens from the left: the most that they are worth, and the last reading that it takes.
    let (mut best, mut waiting) = (vec![(0.0, None)], readings.iter().peekable());
    for end in 1..=length {
        let mut here = best[end - 1];
        while let Some(reading) = waiting.next_if(|reading| reading.tokens.end == end) {
            let worth = best[reading.tokens.start].0 + reading.worth;
            if worth > here.0 {
                here = (worth, Some(reading));
            }
        }
        best.push(here);
    }
    let mut kept: Vec<_> = std::iter::successors(best[length].1, |last| best[last.tokens.start].1).cloned().collect();
    kept.reverse();
    kept
}

fn text(turn: &Turn) -> &str {
    turn.text.as_deref().unwrap_or_default()
}

/// The indexes of the tokens from one position to another.
fn tokens<const N: usize>(
    read: Read<N>,
    world: &World,
    row: &[Value; N],
    positions: [Value; 2],
    length: usize,
) -> Result<Range<usize>> {
    match positions.map(Value::as_count) {
        [Some(from @ 1..), Some(to)] if to <= length && from <= to + 1 => Ok(from - 1..to),
        _ => Err(read.refuse(world, row, &format!("positions in this turn run from 1 to {length}"))),
    }
}

/// The number in a row's last column.
pub fn score<const N: usize>(read: Read<N>, world: &World, row: &[Value; N]) -> Result<f64> {
    row[N - 1].as_number().ok_or_else(|| read.refuse(world, row, "its last column is a score, which is a number"))
}
