//! What is noted of one conversation, and averages over many.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Estimate;
use super::simulation::reward;
use crate::dialogue::{Episode, Session, Side};
use crate::term::{Result, Value};

/// One conversation, played or replayed to its end. What cannot be known of it is `None`.
#[derive(Clone, Debug, Default)]
pub struct Played {
    /// What happened, with its policy, condition and success.
    pub episode: Episode,
    /// The sum of `reward`.
    pub reward: Option<f64>,
    /// Whether we had a turn that did not end it.
    pub asked: Option<bool>,
    /// After the partner's first turn: the chance of the likeliest item, and whether that was the target.
    pub first_guess: Option<(f64, bool)>,
    /// Of a conversation that was only overheard: whether the likeliest item at its end was the target.
    pub last_guess: Option<bool>,
    /// Each `question_type`, and whether it was `answered_well`.
    pub questions: Vec<(String, bool)>,
    /// The rows of `measure`.
    pub measures: Vec<(String, f64)>,
    /// The rows of `turn_measure`, from before each turn that a policy had or could have had.
    pub turn_measures: Vec<(String, f64)>,
}

/// Averages over some conversations, each of those in which it is known.
#[derive(Clone, Debug, Serialize)]
pub struct Score {
    /// How many there were.
    pub rounds: usize,
    /// How many participants they name.
    pub people: usize,
    /// The share that ended with the right item, or rightly with none.
    pub success: Option<Estimate>,
    /// The share of those only overheard in which the likeliest item was the target.
    pub accuracy: Option<Estimate>,
    /// Of both sides.
    pub turns: Option<Estimate>,
    /// Not discounted.
    pub reward: Option<Estimate>,
    /// The share with a question.
    pub asks: Option<Estimate>,
    /// What the partners thought.
    pub rating: Option<Estimate>,
    /// By type.
    pub questions: BTreeMap<String, QuestionScore>,
    /// By name.
    pub measures: BTreeMap<String, Estimate>,
    /// By name; each case is a turn.
    pub turn_measures: BTreeMap<String, Estimate>,
}

/// How one type of question fared.
#[derive(Clone, Debug, Serialize)]
pub struct QuestionScore {
    /// Of all questions.
    pub share: Estimate,
    /// The share of these.
    pub answered_well: Estimate,
}

impl Played {
    /// A conversation at its end, with only the rules' measures.
    pub(super) fn measured(session: &mut Session, episode: Episode) -> Result<Played> {
        Ok(Played { episode, measures: numbers(session, false)?, ..Played::default() })
    }

    /// One in which a policy took our turns, and so has earned its rewards.
    pub(super) fn judged(session: &mut Session, episode: Episode, we_ended: bool) -> Result<Played> {
        let domain = session.domain().clone();
        let (contract, our_turns) =
            (domain.contract(), episode.turns.iter().filter(|turn| turn.by == Side::Me).count());
        let reward = contract.reward.0.map(|_| reward(session)).transpose()?;
        let world = session.world();
        let (kinds, well) = (contract.question_type.get(world)?, contract.answered_well.get(world)?);
        let question = |[question, kind]: &[Value; 2]| (world.terms().plain(*kind), well.contains(&[*question]));
        let (questions, asked) = (kinds.iter().map(question).collect(), Some(our_turns > usize::from(we_ended)));
        Ok(Played { reward, asked, questions, ..Played::measured(session, episode)? })
    }

    fn person(&self) -> Option<&str> {
        self.episode.participant.as_deref()
    }
}

/// What the rules measure before a turn of ours.
pub(super) fn turn_measures(session: &mut Session) -> Result<Vec<(String, f64)>> {
    numbers(session, true)
}

fn numbers(session: &mut Session, of_turn: bool) -> Result<Vec<(String, f64)>> {
    let contract = session.domain().contract();
    let (read, world) = (if of_turn { contract.turn_measure } else { contract.measure }, session.world());
    let rows = read.get(world)?;
    let named = |row: &[Value; 2]| match row[1].as_operand().filter(|number| number.is_finite()) {
        Some(number) => Ok((world.terms().plain(row[0]), number)),
        None => Err(read.refuse(world, row, "a measure is a finite number")),
    };
    rows.iter().map(named).collect()
}

impl Score {
    /// Intervals allow for one participant's conversations being alike.
    pub fn of<'a>(rounds: impl IntoIterator<Item = &'a Played>) -> Score {
        let rounds = Vec::from_iter(rounds);
        let share = |read: fn(&Played) -> Option<bool>| {
            Estimate::share_by_person(rounds.iter().filter_map(|round| Some((round.person(), read(round)?))))
        };
        let mean = |read: fn(&Played) -> Option<f64>| {
            Estimate::mean_by_person(rounds.iter().filter_map(|round| Some((round.person(), read(round)?))))
        };
        let means = |read: fn(&Played) -> &[(String, f64)]| {
            let named = by_name(&rounds, read).into_iter();
            named.filter_map(|(name, cases)| Some((name.to_string(), Estimate::mean_by_person(cases)?))).collect()
        };
        let answers = by_name(&rounds, |round| &round.questions);
        let question = |kind: &&str| {
            let all = answers.iter().flat_map(|(other, own)| own.iter().map(move |(who, _)| (*who, other == kind)));
            let (share, answered_well) =
                (Estimate::share_by_person(all)?, Estimate::share_by_person(answers[kind].iter().copied())?);
            Some((kind.to_string(), QuestionScore { share, answered_well }))
        };
        Score {
            rounds: rounds.len(),
            people: BTreeSet::from_iter(rounds.iter().filter_map(|round| round.person())).len(),
            success: share(|round| round.episode.success),
            accuracy: share(|round| round.last_guess),
            turns: mean(|round| round.asked.map(|_| round.episode.turns.len() as f64)),
            reward: mean(|round| round.reward),
            asks: share(|round| round.asked),
            rating: mean(|round| round.episode.rating),
            questions: answers.keys().filter_map(question).collect(),
            measures: means(|round| &round.measures),
            turn_measures: means(|round| &round.turn_measures),
        }
    }
}

/// The values under each name, with whose they are.
fn by_name<'a, T: Copy + 'a>(
    rounds: &[&'a Played],
    read: fn(&Played) -> &[(String, T)],
) -> BTreeMap<&'a str, Vec<(Option<&'a str>, T)>> {
    let mut named = BTreeMap::<_, Vec<_>>::new();
    for round in rounds {
        read(round).iter().for_each(|(name, value)| named.entry(&**name).or_default().push((round.person(), *value)));
    }
    named
}
