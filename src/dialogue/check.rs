//! Finds the mistakes in a domain that do not stop it from loading.

use super::contract::Contract;
use super::{Domain, Game};
use crate::term::{Diagnostic, Error, Result, nearest};

/// How many games are tried.
const GAMES: u64 = 10;

impl Domain {
    /// Fails if a relation seems meant for the engine but is not one that it reads, or a policy needs training. Also deals some games, and
    /// fails if either side cannot start, draw its scene or word its first move.
    pub fn check(&self) -> Result<()> {
        let mut problems = self.stray_relations();
        problems.extend(self.0.learned.iter().filter_map(|learned| learned.weights.clone().err()).flatten());
        let trials = (0..GAMES).try_for_each(|seed| {
            self.deal(seed).and_then(|game| self.open(game)).map_err(|error| error.within(format_args!("game {seed}")))
        });
        problems.extend(
            trials.err().filter(|error| !matches!(error.code(), "no_game" | "untrained")).into_iter().flatten(),
        );
        Error::unless_empty(problems)
    }

    fn stray_relations(&self) -> Vec<Diagnostic> {
        let (program, wanted) = (self.program(), Contract::outputs());
        let unread = program.relations().filter(|(id, signature)| !program.is_read(*id) && !wanted.contains(signature));
        let stray = unread.filter_map(|(id, found)| {
            let rivals = wanted.iter().filter(|other| other.arity == found.arity).map(|other| other.name.as_str());
            let name = nearest(&found.name, rivals).unwrap_or(&found.name);
            let meant = wanted.iter().find(|other| other.name == name)?;
            let problem = Diagnostic::new("unread", format!("nothing reads `{found}`")).at(program.place(id)?);
            Some(problem.hint(format!("the engine reads `{meant}`")))
        });
        stray.collect()
    }

    fn open(&self, Game { me, partner, .. }: Game) -> Result<()> {
        self.with_rows(&partner.items)?.start_with(partner.settings)?.scene()?;
        let mut session = self.with_rows(&me.items)?.start_with(me.settings)?;
        session.scene()?;
        let action = session.act()?;
        match action.reply.moves.first().filter(|_| action.say.is_none() && !action.done) {
            Some(silent) => {
                let problem = Diagnostic::new("no_wording", format!("the move `{silent}` has no wording"));
                Err(problem.hint("give it a row of say(Move, Text)").into())
            }
            None => Ok(()),
        }
    }
}
