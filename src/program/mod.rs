//! Files as one program, and the worlds in which it runs.
//!
//! ```
//! use whichone::program::{Program, World};
//!
//! let rules = "#defined edge/2.  path(X, Y) :- edge(X, Y).  path(X, Z) :- path(X, Y), edge(Y, Z).";
//! let program = Program::from_text("paths.rules", rules)?;
//! let mut world = World::new(&program);
//! world.add_facts("map", "edge(a, b). edge(b, c).")?;
//! assert_eq!(world.query("path(a, To)")?.rows.len(), 2);
//! # Ok::<(), whichone::term::Error>(())
//! ```

mod columns;
mod load;
mod loader;
mod models;
mod plain;
mod prepared;
mod records;
mod sheet;
mod stale;
mod world;

pub use columns::Gaps;
pub use load::Program;
pub use loader::Loader;
pub use models::QueryShape;
pub use plain::fact;
pub use prepared::Prepared;
pub use records::{Records, Rows};
pub use sheet::Sheet;
pub use world::World;

pub use crate::model::{Key, StoredParam, StoredParams};
pub use crate::rules::{Answer, Claim, Proof, Reason, RelationId};
pub use crate::term::{Limits, to_json};
