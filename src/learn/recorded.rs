//! Scoring conversations that have already happened, by having them again.

use rayon::prelude::*;

use super::Played;
use super::score::turn_measures;
use crate::dialogue::{Domain, Episode, Session, Settings, Side, Table, Turn};
use crate::term::{Result, Value};

/// Logged conversations, or those of a corpus. Nothing is simulated, and no policy takes a turn.
#[derive(Clone)]
pub struct Recording<'a> {
    /// What reads their words, and measures them.
    pub domain: &'a Domain,
    /// What happened.
    pub episodes: &'a [Episode],
    /// The items of every episode, in place of their own.
    pub table: Option<&'a Table>,
    /// Added to every episode.
    pub facts: &'a [String],
}

impl Recording<'_> {
    /// Replays each episode under its own policy, or under this one. Another policy earned none of what was recorded,
    /// so then only the rules' measures are kept. `tick` is called after each episode.
    pub fn replay(&self, policy: Option<&str>, tick: &(dyn Fn() + Sync)) -> Result<Vec<Played>> {
        let one = |(at, episode): (usize, &Episode)| {
            let played = self.replay_one(episode, policy).inspect(|_| tick());
            played.map_err(|error| error.within(format_args!("episode {}", at + 1)))
        };
        // All are finished first, so that the error is that of the first episode at fault.
        self.episodes.par_iter().enumerate().map(one).collect::<Vec<_>>().into_iter().collect()
    }

    fn replay_one(&self, recorded: &Episode, policy: Option<&str>) -> Result<Played> {
        let (mut episode, target) = (recorded.clone(), recorded.settings.target);
        let mut session = self.start(recorded, policy)?;
        episode.settings.policy = policy_in_force(&mut session)?;

        let (mut at_turns, mut ending, mut first_guess) = (vec![], None, None);
        let mut take = |turn: &Turn| -> Result<()> {
            if turn.by == Side::Me {
                at_turns.extend(turn_measures(&mut session)?);
                ending = ending.take().or(selection(&session, turn)?);
            }
            let best = session.take(turn.clone())?.belief.first().copied().zip(target);
            if turn.by == Side::Partner {
                first_guess.get_or_insert(best.map(|(best, target)| (best.p, best.item == target)));
            }
            Ok(())
        };
        for (number, turn) in (1..).zip(&recorded.turns) {
            take(turn).map_err(|error| error.within(format_args!("turn {number}")))?;
        }

        let has_moves = recorded.turns.iter().any(|turn| turn.by == Side::Me && !turn.moves.is_empty());
        let played = if policy.is_some() {
            Played::measured(&mut session, Episode { success: None, rating: None, comment: None, ..episode })?
        } else if has_moves || episode.success.is_some() {
            let is_right = |target| ending == Some(vec![Value::count(target)]);
            episode.success = episode.success.or(target.map(is_right));
            Played::judged(&mut session, episode, ending.is_some())?
        } else {
            let best = session.reply()?.belief.first().map(|best| best.item);
            Played { last_guess: target.map(|_| best == target), ..Played::measured(&mut session, episode)? }
        };
        Ok(Played { first_guess: first_guess.flatten(), turn_measures: at_turns, ..played })
    }

    /// The episode before its first turn.
    fn start(&self, episode: &Episode, policy: Option<&str>) -> Result<Session> {
        let settings = Settings {
            policy: policy.map(String::from).or_else(|| episode.settings.policy.clone()),
            facts: [&episode.settings.facts, self.facts].concat(),
            ..episode.settings.clone()
        };
        let opening = Episode { settings, turns: vec![], ..episode.clone() };
        self.table.map_or_else(|| self.domain.replay(&opening), |table| table.replay(&opening))
    }
}

/// As a host writes it, even if it is the default and so went unrecorded.
fn policy_in_force(session: &mut Session) -> Result<Option<String>> {
    let (policy, world) = (session.domain().contract().policy, session.world());
    Ok(world.get(policy.0)?.rows().next().map(|row| world.terms().plain(row[0]).replace('_', "-")))
}

/// What this turn of ours is about to select, if it ends the conversation.
fn selection(session: &Session, turn: &Turn) -> Result<Option<Vec<Value>>> {
    if turn.moves.is_empty() {
        return Ok(None);
    }
    let (contract, mut session) = (session.domain().contract(), session.clone());
    let world = session.world();
    let forms = turn.moves.iter().map(|form| world.term(form)).collect::<Result<Vec<_>>>()?;
    contract.given.set(world, forms.iter().map(|form| [*form]));
    let (ends, selects) = (contract.ends.of(world, &forms)?, contract.selects.of(world, &forms)?);
    Ok((!ends.is_empty()).then(|| selects.iter().map(|[_, item]| *item).collect()))
}
