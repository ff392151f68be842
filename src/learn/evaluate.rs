//! Playing a policy, against a simulated partner or against itself.

use super::Played;
use super::score::turn_measures;
use super::simulation::{MAX_ROUND_TURNS, Setup, Simulation, each};
use crate::dialogue::{Episode, Game, Session};
use crate::term::Result;

impl Simulation<'_> {
    /// Plays every round against the simulated partner. `tick` is called after each.
    pub fn play(&self, policy: Option<&str>, tick: &(dyn Fn() + Sync)) -> Result<Vec<Played>> {
        self.check_partner()?;
        each(&self.setups(), tick, |setup| {
            let (mut round, mut at_turns) = (self.open(setup, policy, None)?, vec![]);
            while !round.is_over {
                at_turns.extend(turn_measures(&mut round.session)?);
                round.exchange(None)?;
            }
            let ending = round.last.filter(|action| action.done);
            let success = ending.as_ref().is_some_and(|action| action.selected == Vec::from_iter(round.target));
            let first_guess = round.opening.first().map(|best| (best.p, Some(best.item) == round.target));
            Ok(Played {
                first_guess,
                turn_measures: at_turns,
                ..finish(round.session, setup, success, ending.is_some())?
            })
        })
    }

    /// Plays dealt games with the policy on both sides, passing only text. They win by ending on the same thing.
    pub fn play_itself(&self, policy: Option<&str>, tick: &(dyn Fn() + Sync)) -> Result<Vec<Played>> {
        each(&self.setups(), tick, |setup| {
            let Game { me, partner, .. } = self.domain.deal(setup.seed)?;
            let hands = [partner, me];
            let [partner, me] = hands.each_ref().map(|hand| {
                self.domain.with_rows(&hand.items)?.start_with(self.settings(hand.settings.clone(), setup, policy))
            });
            // A side that was told the target need not select it.
            let mut picks = hands.each_ref().map(|hand| hand.settings.target.map(Some));
            let (mut sessions, mut done, mut at_turns) = ([partner?, me?], [false; 2], vec![]);
            for side in (0..MAX_ROUND_TURNS).map(|turn| turn % 2) {
                if !done[side] {
                    at_turns.extend(turn_measures(&mut sessions[side])?);
                    let action = sessions[side].act()?;
                    (done[side], picks[side]) = (action.done, picks[side].or(action.done.then_some(action.select)));
                    action.say.map(|text| sessions[1 - side].hear(&text)).transpose()?;
                }
                if done.contains(&true) && !picks.contains(&None) {
                    break;
                }
            }
            let keys = [0, 1].map(|side| picks[side].flatten().map(|item| &hands[side].keys[item]));
            let [_, ours] = sessions;
            Ok(Played {
                turn_measures: at_turns,
                ..finish(ours, setup, keys[0].is_some() && keys[0] == keys[1], done[1])?
            })
        })
    }
}

fn finish(mut session: Session, setup: &Setup, success: bool, we_ended: bool) -> Result<Played> {
    let condition = setup.episode.and_then(|from| from.condition.clone());
    let episode = Episode { condition, success: Some(success), ..session.episode() };
    Played::judged(&mut session, episode, we_ended)
}
