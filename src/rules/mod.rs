//! The rule language: Datalog in clingo's notation.
//!
//! Text becomes a tree (`parse`), then clauses with numbered variables (`lower`), then join plans (`plan`) grouped in
//! strata (`compile`). A [`Database`] runs them (`fixpoint`, `join`) when a relation is asked for.
//!
//! ```
//! use whichone::rules::{Database, Engine, RuleFiles, Rules};
//! use whichone::term::{Budget, Limits, Signature, Source, Terms};
//!
//! let (mut files, mut terms) = (RuleFiles::default(), Terms::default());
//! files.parse(&Source::new("squares.rules", "square(X * X) :- X = -2..2."), &mut terms);
//! let rules = Rules::compile(files, &[], &[], &mut terms)?;
//! let square = rules.id(&Signature::new("square", 1)).unwrap();
//!
//! let (database, externals) = (&mut Database::new(&rules), &mut |_, _: &_, _: &mut _| unreachable!());
//! let budget = &Budget::new(Limits::BATCH, 0);
//! let mut engine = Engine { rules: &rules, database, terms: &mut terms, externals, budget };
//! assert_eq!(engine.get(square)?.len(), 3);
//! # Ok::<(), whichone::term::Error>(())
//! ```

mod clause;
mod compile;
mod database;
mod explain;
mod facts;
mod fixpoint;
mod join;
mod lower;
mod parse;
mod plan;
mod query;
mod strata;
mod survey;
mod tree;
mod why_not;

pub use compile::{External, RelationId, Rules};
pub use database::{Compute, Database, Engine};
pub use explain::{Claim, Proof, Reason};
pub use parse::{Include, RuleFiles};
pub use query::Answer;
pub(crate) use survey::{Outline, Survey};
