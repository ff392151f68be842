//! The figures that others have reported, which a domain's rules list for comparison.

use std::fmt;

use crate::dialogue::Domain;
use crate::program::World;
use crate::term::{Result, Value};

/// What a policy is scored against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opponent {
    /// The people in recorded conversations.
    Recorded,
    /// The same policy.
    Itself,
    /// The simulated partner of this name.
    Simulated(String),
}

/// A row of `published`.
#[derive(Clone, Debug, PartialEq)]
pub struct Published {
    /// How it was obtained.
    pub against: Opponent,
    /// One of the domain's, as a host writes it; or some other system.
    pub policy: String,
    /// `None` for all conditions together.
    pub condition: Option<String>,
    /// Its name, as `eval` prints it.
    pub measure: String,
    /// A mean; but for a turn's measure, the total.
    pub value: f64,
}

impl fmt::Display for Opponent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Opponent::Recorded => "recorded",
            Opponent::Itself => "itself",
            Opponent::Simulated(name) => name,
        })
    }
}

impl Published {
    /// All that a domain lists.
    pub fn all(domain: &Domain) -> Result<Vec<Published>> {
        let (read, world) = (domain.contract().published, &mut World::new(domain.program()));
        let rows = read.get(world)?;
        let figure = |row: &[Value; 5]| {
            let [against, policy, condition, measure, _] = row.map(|value| world.terms().plain(value));
            let value = row[4].as_number().filter(|number| number.is_finite());
            Ok(Published {
                against: match &*against {
                    "recorded" => Opponent::Recorded,
                    "itself" => Opponent::Itself,
                    partner => Opponent::Simulated(partner.replace('_', "-")),
                },
                policy: policy.replace('_', "-"),
                condition: Some(condition).filter(|name| name != "all"),
                measure,
                value: value.ok_or_else(|| read.refuse(world, row, "its last column is a finite number"))?,
            })
        };
        rows.iter().map(figure).collect()
    }
}
