//! Finds the mistakes in a domain that do not stop it from loading, by reading its files and by playing.

use super::mismatches::unworded;
use super::{Domain, Game};
use crate::term::{Error, Result};

/// How many games are tried.
const GAMES: u64 = 10;
/// How many turns the engine takes in each.
const TURNS: usize = 3;

impl Domain {
    /// Fails if there are [mismatches](Domain::mismatches). Also plays the start of some games, and fails if a side
    /// cannot start or draw its scene, or if the engine cannot make a move or word it.
    pub fn check(&self) -> Result<()> {
        let mut problems = self.mismatches();
        let trials = (0..GAMES).try_for_each(|seed| {
            let trial = self.deal(seed).and_then(|game| self.try_out(game));
            trial.map_err(|error| error.within(format_args!("game {seed}")))
        });
        let is_news = |error: &Error| error.code() != "no_game" && problems.iter().all(|old| old.code != error.code());
        let news = trials.err().filter(is_news);
        problems.extend(news.into_iter().flatten());
        Error::unless_empty(problems)
    }

    /// The partner presses a button if there is one, and otherwise says what the engine would in its place.
    fn try_out(&self, Game { me, partner, .. }: Game) -> Result<()> {
        let seed = me.settings.seed as usize;
        let mut partner = self.with_rows(&partner.items)?.start_with(partner.settings)?;
        let mut session = self.with_rows(&me.items)?.start_with(me.settings)?;
        partner.scene()?;
        for _ in 0..TURNS {
            session.scene()?;
            let action = session.act()?;
            let Some(text) = &action.say else {
                return action.reply.moves.first().map_or(Ok(()), |silent| Err(unworded(silent).into()));
            };
            if action.done {
                break;
            }
            // A domain need not be able to play the other side, nor to read a button.
            let answer = partner.hear(text).and_then(|_| partner.act()).ok().and_then(|answer| answer.say);
            match (seed.checked_rem(action.options.len()), answer) {
                (Some(option), _) if session.hear_option(option).is_ok() => {}
                (_, Some(answer)) => _ = session.hear(&answer)?,
                _ => break,
            }
        }
        Ok(())
    }
}
