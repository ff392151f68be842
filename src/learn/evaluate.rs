//! Scoring a policy, against a simulated partner or against itself.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Estimate;
use super::simulation::{MAX_ROUND_TURNS, Setup, Simulation, each, reward};
use crate::dialogue::{Episode, Game, Session, Side};
use crate::term::{Result, Value};

/// One round, played to its end.
#[derive(Clone, Debug)]
pub struct Played {
    /// What happened, with the round's condition.
    pub episode: Episode,
    /// Whether it ended with the right item, or rightly with none.
    pub success: bool,
    /// The sum of `reward`.
    pub reward: f64,
    /// Whether we had a turn that did not end it.
    pub asked: bool,
    /// After the partner's first turn: the chance of the likeliest item, and whether that was the target.
    pub first_guess: Option<(f64, bool)>,
    /// Each `question_type`, and whether it was `answered_well`.
    pub questions: Vec<(String, bool)>,
    /// The rows of `measure`.
    pub measures: Vec<(String, f64)>,
}

/// Averages over some rounds.
#[derive(Clone, Debug, Serialize)]
pub struct Score {
    /// The share of rounds.
    pub success: Estimate,
    /// Of both sides.
    pub turns: Estimate,
    /// Not discounted.
    pub reward: Estimate,
    /// The share of rounds with a question.
    pub asks: Estimate,
    /// By type.
    pub questions: BTreeMap<String, QuestionScore>,
    /// By name.
    pub measures: BTreeMap<String, Estimate>,
}

/// How one type of question fared.
#[derive(Clone, Debug, Serialize)]
pub struct QuestionScore {
    /// Of all questions.
    pub share: Estimate,
    /// The share of these.
    pub answered_well: Estimate,
}

impl Score {
    /// `None` of no rounds.
    pub fn of<'a>(rounds: impl Iterator<Item = &'a Played> + Clone) -> Option<Score> {
        let questions = || rounds.clone().flat_map(|round| &round.questions);
        let measures = || rounds.clone().flat_map(|round| &round.measures);
        let question = |kind: &String| {
            let share = Estimate::share(questions().map(|(other, _)| other == kind))?;
            let answered_well = Estimate::share(questions().filter(|(other, _)| other == kind).map(|(_, well)| *well))?;
            Some((kind.clone(), QuestionScore { share, answered_well }))
        };
        let measure = |name: &String| {
            let own = measures().filter(|(other, _)| other == name);
            Some((name.clone(), Estimate::mean(own.map(|(_, number)| *number))?))
        };
        Some(Score {
            success: Estimate::share(rounds.clone().map(|round| round.success))?,
            turns: Estimate::mean(rounds.clone().map(|round| round.episode.turns.len() as f64))?,
            reward: Estimate::mean(rounds.clone().map(|round| round.reward))?,
            asks: Estimate::share(rounds.clone().map(|round| round.asked))?,
            questions: BTreeSet::from_iter(questions().map(|(kind, _)| kind))
                .into_iter()
                .filter_map(question)
                .collect(),
            measures: BTreeSet::from_iter(measures().map(|(name, _)| name)).into_iter().filter_map(measure).collect(),
        })
    }
}

impl Simulation<'_> {
    /// Plays every round against the simulated partner. `tick` is called after each.
    pub fn play(&self, policy: Option<&str>, tick: &(dyn Fn() + Sync)) -> Result<Vec<Played>> {
        self.check_partner()?;
        each(&self.setups(), tick, |setup| {
            let mut round = self.open(setup, policy, None)?;
            while !round.is_over {
                round.exchange(None)?;
            }
            let ending = round.last.filter(|action| action.done);
            let success = ending.as_ref().is_some_and(|action| action.selected == Vec::from_iter(round.target));
            let first_guess = round.opening.first().map(|best| (best.p, Some(best.item) == round.target));
            Ok(Played { first_guess, ..finish(round.session, setup, success, ending.is_some())? })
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
            let (mut sessions, mut done) = ([partner?, me?], [false; 2]);
            for side in (0..MAX_ROUND_TURNS).map(|turn| turn % 2) {
                if !done[side] {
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
            finish(ours, setup, keys[0].is_some() && keys[0] == keys[1], done[1])
        })
    }
}

fn finish(mut session: Session, setup: &Setup, success: bool, we_ended: bool) -> Result<Played> {
    let (domain, reward) = (session.domain().clone(), reward(&mut session)?);
    let episode = Episode { condition: setup.episode.and_then(|from| from.condition.clone()), ..session.episode() };
    let asked = episode.turns.iter().filter(|turn| turn.by == Side::Me).count() > usize::from(we_ended);

    let (contract, world) = (domain.contract(), session.world());
    let (kinds, well) = (contract.question_type.get(world)?, contract.answered_well.get(world)?);
    let rows = contract.measure.get(world)?;
    let plain = |value| world.terms().plain(value);
    let measure = |row: &[Value; 2]| match row[1].as_operand() {
        Some(number) => Ok((plain(row[0]), number)),
        None => Err(contract.measure.refuse(world, row, "a measure is a number")),
    };
    let questions = kinds.iter().map(|[question, kind]| (plain(*kind), well.contains(&[*question]))).collect();
    let measures = rows.iter().map(measure).collect::<Result<_>>()?;
    Ok(Played { episode, success, reward, asked, first_guess: None, questions, measures })
}
