//! Files as one program, and the worlds in which it runs.
//!
//! ```
//! use whichone::program::{Program, World};
//!
//! let rules = "#defined edge/2.  path(X, Y) :- edge(X, Y).  path(X, Z) :- path(X, Y), edge(Y, Z).";
//! let program = Program::load(&["paths.rules"], &[], &|_| Ok(rules.to_string()))?;
//! let mut world = World::new(&program);
//! world.add_facts("map", "edge(a, b). edge(b, c).")?;
//! assert_eq!(world.query("path(a, To)")?.rows.len(), 2);
//! # Ok::<(), whichone::term::Error>(())
//! ```

mod columns;
mod load;
mod models;
mod prepared;
mod records;
mod sheet;
mod world;

pub use columns::Gaps;
pub use load::Program;
pub use models::QueryShape;
pub use prepared::Prepared;
pub use records::{Records, Rows, to_json};
pub use sheet::Sheet;
pub use world::World;

pub use crate::model::{Key, StoredParam, StoredParams};
pub use crate::rules::{Answer, Limits, Proof, RelationId};
