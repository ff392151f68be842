//! The spelling index of a domain's words, shared until the words change.

use std::sync::Arc;

use super::contract::Contract;
use crate::grammar::{Grammar, Spelling};
use crate::program::World;
use crate::term::{Relation, Result};

pub struct Lexicon {
    pub spelling: Spelling,
    /// The relations `lexicon` and `ordinary` that it was made from.
    made_from: [Option<Arc<Relation>>; 2],
}

impl Lexicon {
    /// The index for a world: the `earlier` one, unless items or facts have changed its relations.
    pub fn of(
        world: &mut World,
        grammar: &Grammar,
        contract: &Contract,
        earlier: Option<&Arc<Lexicon>>,
    ) -> Result<Arc<Lexicon>> {
        let [lexicon, ordinary] = [contract.lexicon, contract.ordinary].map(|read| read.0.map(|id| world.get(id)));
        let made_from = [lexicon.transpose()?, ordinary.transpose()?];
        let addresses =
            |made_from: &[Option<Arc<_>>; 2]| made_from.each_ref().map(|rows| rows.as_ref().map(Arc::as_ptr));
        if let Some(earlier) = earlier.filter(|earlier| addresses(&earlier.made_from) == addresses(&made_from)) {
            return Ok(earlier.clone());
        }
        let [lexicon, ordinary] = made_from
            .each_ref()
            .map(|words| words.iter().flat_map(|words| words.rows()).filter_map(|row| world.terms().as_str(row[0])));
        let spelling = grammar.spelling(lexicon, ordinary);
        Ok(Arc::new(Lexicon { spelling, made_from }))
    }
}
