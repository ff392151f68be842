//! Our own turn: the rules choose a move and word it.

use indexmap::IndexMap;
use serde::Serialize;

use super::conversation::Conversation;
use super::hearing::{Understood, score};
use super::{Reply, Side, Turn};
use crate::term::{Result, Value, View};

/// What the engine did with its turn.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Action {
    /// The text for the partner.
    pub say: Option<String>,
    /// The alternatives that it offers, in its order. One is a yes/no question, and an open question has none.
    pub options: Vec<Choice>,
    /// The field that it asks about.
    pub about: Option<String>,
    /// Whether it ended the conversation.
    pub done: bool,
    /// The item chosen, if there is exactly one.
    pub select: Option<usize>,
    /// Every item chosen.
    pub selected: Vec<usize>,
    /// How it ended: `selected`, `several`, `no_match`, `cancelled` or `gave_up`.
    pub outcome: Option<String>,
    /// Where things now stand.
    #[serde(flatten)]
    pub reply: Reply,
}

/// One alternative of a question.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    /// As the question words it.
    pub text: String,
    /// The fields that it stands for, by name.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub fields: IndexMap<String, String>,
}

impl Conversation {
    /// Takes our turn. There is none to record if the rules propose no move.
    pub fn act(&mut self, forced: Option<usize>) -> Result<(Option<Turn>, Action)> {
        self.choose_action(forced)?;
        let (forms, domain) = (self.best_next()?, self.domain.clone());
        let contract = &domain.0.contract;
        let mut understood = self.understand_moves(Side::Me, &forms)?;
        let world = &mut self.world;

        let mut wordings = contract.say.of(world, &forms)?;
        wordings.dedup_by_key(|[form, _]| *form);
        let (options, fields) = (contract.option.of(world, &forms)?, contract.option_field.of(world, &forms)?);
        let (about, ends) = (contract.about.of(world, &forms)?, contract.ends.of(world, &forms)?);
        let (selects, intends) = (contract.selects.of(world, &forms)?, contract.intends.of(world, &forms)?);

        let terms = self.world.terms();
        let last = |row: &[Value; 2]| terms.plain(row[1]);
        let choice = |[form, place, text]: [Value; 3]| {
            let own = fields.iter().filter(|row| row[..2] == [form, place]);
            Choice {
                text: terms.plain(text),
                fields: own.map(|row| (terms.plain(row[2]), terms.plain(row[3]))).collect(),
            }
        };
        let item = |row: &[Value; 2]| {
            self.item(row[1]).ok_or_else(|| contract.selects.refuse(&self.world, row, "only an item can be selected"))
        };
        let say = wordings.iter().map(last).reduce(|earlier, later| format!("{earlier} {later}"));
        let (options, selected) = (options.into_iter().map(choice).collect(), selects.iter().map(item));
        let selected = selected.collect::<Result<Vec<_>>>()?;
        let (about, outcome) = (about.first().map(last), ends.first().map(last));

        let place = |form| forms.iter().position(|other| *other == form);
        understood.intended = intends.iter().filter_map(|[form, term]| Some((place(*form)?, *term))).collect();
        let turn = (!forms.is_empty()).then(|| self.record(say.clone(), &understood));
        if turn.is_some() {
            self.add(Side::Me, &understood);
        }
        let (done, select) = (outcome.is_some(), selected.first().copied().filter(|_| selected.len() == 1));
        Ok((turn, Action { say, options, about, done, select, selected, outcome, reply: self.reply(&understood)? }))
    }

    /// The moves of the best `next`.
    fn best_next(&mut self) -> Result<Vec<Value>> {
        let (read, mut best) = (self.domain.0.contract.next, None);
        for row in read.get(&mut self.world)? {
            let score = score(read, &self.world, &row)?;
            if best.is_none_or(|(best, _)| score > best) {
                best = Some((score, row[0]));
            }
        }
        Ok(best.map_or(vec![], |(_, form)| match self.world.terms().view(form) {
            View::Compound(Value::TUPLE, forms) => forms.to_vec(),
            _ => vec![form],
        }))
    }

    /// Our turn keeps its moves, so that a replay never runs the policy.
    fn record(&self, text: Option<String>, understood: &Understood) -> Turn {
        let show = |term: &Value| self.world.terms().show(*term).to_string();
        let moves = understood.moves.iter().map(|(form, _)| show(form)).collect();
        let intended = understood.intended.iter().map(|(of, term)| (*of, show(term))).collect();
        Turn { by: Side::Me, text, moves, intended, ..Turn::default() }
    }
}
