//! The scores of each policy, and the same as one list of figures with the published ones beside them.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::json;
use whichone::learn::{Estimate, Opponent, Played, Published, Score};

use crate::tidy::{self, Row};

pub struct Report {
    pub against: Opponent,
    pub policy: String,
    pub all: Score,
    pub conditions: BTreeMap<String, Score>,
    pub first_guesses: Vec<(f64, bool)>,
}

/// One number, of ours or published or both.
pub struct Figure {
    pub against: Opponent,
    pub policy: String,
    pub condition: Option<String>,
    pub measure: Measure,
    pub ours: Option<Estimate>,
    pub published: Option<f64>,
}

/// What a figure is of.
#[derive(Clone, PartialEq)]
pub enum Measure {
    /// One that every domain has, such as success.
    Main(&'static str),
    /// A type of question, and what is said of it.
    Question(String, &'static str),
    /// A domain's own, of a whole round.
    Round(String),
    /// A domain's own, of a turn.
    Turn(String),
}

impl Report {
    /// One for each policy, in the order that they first appear.
    pub fn by_policy(against: &Opponent, played: &[Played]) -> Vec<Report> {
        let mut policies = IndexMap::<_, Vec<_>>::new();
        for round in played {
            let policy = round.episode.settings.policy.as_deref().unwrap_or("default");
            policies.entry(policy.replace('_', "-")).or_default().push(round);
        }
        let report = |(policy, rounds): (String, Vec<&Played>)| {
            let mut conditions = BTreeMap::<_, Vec<_>>::new();
            for round in &rounds {
                conditions.entry(round.episode.condition.clone()).or_default().push(*round);
            }
            Report {
                against: against.clone(),
                policy,
                conditions: conditions.into_iter().filter_map(|(name, own)| Some((name?, Score::of(own)))).collect(),
                first_guesses: rounds.iter().filter_map(|round| round.first_guess).collect(),
                all: Score::of(rounds),
            }
        };
        policies.into_iter().map(report).collect()
    }

    /// Overall, and then in each condition.
    pub fn scores(&self) -> impl Iterator<Item = (Option<&String>, &Score)> {
        [(None, &self.all)].into_iter().chain(self.conditions.iter().map(|(name, score)| (Some(name), score)))
    }
}

/// Every estimate of the reports. A published figure joins ours, or stands alone if its system is no policy here.
pub fn figures(reports: &[Report], published: Vec<Published>, policies: &[String]) -> Vec<Figure> {
    let mut figures = vec![];
    for report @ Report { against, policy, .. } in reports {
        for (condition, score) in report.scores() {
            figures.extend(estimates(score).map(|(measure, ours)| Figure {
                against: against.clone(),
                policy: policy.clone(),
                condition: condition.cloned(),
                measure,
                ours: Some(ours),
                published: None,
            }));
        }
    }
    for Published { against, policy, condition, measure, value } in published {
        let is_alike = |other: &Figure| {
            other.against == against && other.condition == condition && other.measure.name() == measure
        };
        if let Some(own) = figures.iter_mut().find(|other| is_alike(other) && other.policy == policy) {
            own.published = Some(value);
        } else if let Some(alike) = figures.iter().find(|other| is_alike(other) && !policies.contains(&policy)) {
            let measure = alike.measure.clone();
            figures.push(Figure { against, policy, condition, measure, ours: None, published: Some(value) });
        }
    }
    figures
}

fn estimates(score: &Score) -> impl Iterator<Item = (Measure, Estimate)> {
    let main = [
        ("success", score.success),
        ("accuracy", score.accuracy),
        ("turns", score.turns),
        ("reward", score.reward),
        ("asks", score.asks),
        ("rating", score.rating),
    ];
    let questions = score.questions.iter().flat_map(|(kind, score)| {
        let both = [("share", score.share), ("answered well", score.answered_well)];
        both.map(|(name, estimate)| (Measure::Question(kind.clone(), name), estimate))
    });
    (main.into_iter().filter_map(|(name, estimate)| Some((Measure::Main(name), estimate?))).chain(questions))
        .chain(score.measures.iter().map(|(name, mean)| (Measure::Round(name.clone()), *mean)))
        .chain(score.turn_measures.iter().map(|(name, mean)| (Measure::Turn(name.clone()), *mean)))
}

impl Measure {
    fn name(&self) -> String {
        match self {
            Measure::Main(name) => name.to_string(),
            Measure::Question(kind, name) => format!("{kind} {name}"),
            Measure::Round(name) | Measure::Turn(name) => name.clone(),
        }
    }
}

impl Figure {
    /// A turn's measure is reported as its sum. The rounding undoes that of dividing it by the number of turns.
    pub fn total(&self) -> Option<f64> {
        let ours = self.ours.filter(|_| matches!(self.measure, Measure::Turn(_)))?;
        Some((ours.mean * ours.cases as f64 * 1e6).round() / 1e6)
    }

    pub fn tidy(&self) -> Row {
        let Figure { against, policy, condition, measure, ours, published } = self;
        tidy::row(json!({
            "against": against.to_string(), "policy": policy, "condition": condition, "measure": measure.name(),
            "mean": ours.map(|ours| ours.mean),
            "low": ours.map(|ours| ours.interval[0]), "high": ours.map(|ours| ours.interval[1]),
            "cases": ours.map(|ours| ours.cases), "total": self.total(), "published": published,
        }))
    }
}
