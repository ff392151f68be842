//! Each step from a text to its moves, without taking the turn.

use std::ops::Range;

use super::hearing::Reading;
use super::{Session, Side, Turn};
use crate::grammar::Stretch;
use crate::program::World;
use crate::term::Result;

/// What would be made of a text.
#[derive(Clone, Debug)]
pub struct Preview {
    /// Each word and sign, as written and as respelt.
    pub tokens: Vec<(String, String)>,
    /// One for each start rule.
    pub parses: Vec<Parsed>,
    /// Every move that the rules offer, from the left.
    pub readings: Vec<Offer>,
    /// The words that would not be understood.
    pub unused: Vec<String>,
    /// The facts while the text is read, to query and explain.
    pub world: World,
}

/// What one start rule makes of a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Parsed {
    /// Its name.
    pub start: String,
    /// Each node's depth, rule and tokens. A parent comes before its children.
    pub nodes: Vec<(usize, String, Range<usize>)>,
    /// What it matched and skipped, and where rules stopped.
    pub stretches: Vec<Stretch>,
}

/// A move that some tokens may mean.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    /// The tokens.
    pub tokens: Range<usize>,
    /// Its logical form.
    pub form: String,
    /// The move that it would attach to, and how; `None` if it has nowhere to go.
    pub attachment: Option<(usize, String)>,
    /// False if it cannot attach, or overlaps readings that are worth more.
    pub kept: bool,
}

impl Session {
    /// What would be made of a text if this side said it now. `start` shows the parse from another rule of the grammar.
    pub fn preview(&self, by: Side, text: &str, start: Option<&str>) -> Result<Preview> {
        let mut conversation = self.conversation.clone();
        let understood = conversation.understand(&Turn::text(by, text))?;
        let (domain, lexicon) = (conversation.domain.clone(), conversation.lexicon.clone());
        let (grammar, contract) = (&domain.0.grammar, &domain.0.contract);
        let tokens = grammar.parse(text, &[], &lexicon.spelling)?.tokens;

        let parsed = |start: String| {
            let mut nodes: Vec<(usize, _, _)> = vec![];
            for node in grammar.parse(text, &[&start], &lexicon.spelling)?.nodes {
                let depth = node.parent.map_or(0, |(parent, _)| nodes[parent].0 + 1);
                nodes.push((depth, grammar.rule_name(node.rule).to_string(), node.tokens));
            }
            Ok(Parsed { stretches: grammar.trace(text, &start, &lexicon.spelling)?, start, nodes })
        };
        let starts = start.map_or_else(|| conversation.start_rules(), |start| Ok(vec![start.to_string()]))?;
        let parses = starts.into_iter().map(parsed).collect::<Result<_>>()?;

        let (kept, attachments) = (conversation.best_readings(tokens.len())?, conversation.best_attachments()?);
        let (rows, terms) = (contract.reading.get(&mut conversation.world)?, conversation.world.terms());
        let readings = rows.iter().filter_map(|[from, to, form, _]| {
            let tokens = from.as_count()?.checked_sub(1)?..to.as_count().filter(|to| *to <= tokens.len())?;
            Some(Offer {
                kept: kept.iter().any(|Reading { tokens: own, made, .. }| *own == tokens && made.0 == *form),
                attachment: attachments.get(form).map(|(_, tie)| (tie.to, terms.plain(tie.relation))),
                form: terms.show(*form).to_string(),
                tokens,
            })
        });
        let mut readings = Vec::from_iter(readings);
        readings.dedup();
        Ok(Preview {
            tokens: tokens.iter().map(|token| (token.written.clone(), token.spelt().to_string())).collect(),
            unused: understood.unused.iter().map(|word| terms.plain(*word)).collect(),
            parses,
            readings,
            world: conversation.world,
        })
    }
}
