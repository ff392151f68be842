//! Domains, their items, and conversations about them. See docs/domains.md.
//!
//! ```
//! use serde_json::json;
//! use whichone::Domain;
//!
//! let menu = ["green tea", "black tea", "coffee"].map(|name| json!({ "name": name }));
//! let mut session = Domain::builtin("starter")?.with_items(menu)?.start()?;
//! session.hear("tea, please")?;
//! assert_eq!(session.act()?.say.unwrap(), "Green tea or black tea?");
//! session.hear("the latter")?;
//! assert_eq!(session.act()?.select, Some(1));
//! # Ok::<(), whichone::term::Error>(())
//! ```

mod acting;
mod check;
mod contract;
mod conversation;
mod domain;
mod episode;
mod files;
mod game;
mod hearing;
mod lexicon;
mod mismatches;
mod policy;
mod preview;
pub(crate) mod q_function;
mod scene;
mod session;
mod shared;
mod shifts;
mod table;

pub use acting::{Action, Choice};
pub use conversation::{Attached, Chance, Reply};
pub use domain::Domain;
pub use episode::{Alternative, Episode, Settings, Side, Turn, Version};
pub use game::{Game, Hand};
pub(crate) use policy::{Decision, Learned};
pub use preview::{Offer, Parsed, Preview};
pub use q_function::{Axis, QFunction, StoredPolicies};
pub use scene::{Scene, Shape};
pub use session::{MAX_TURNS, Session};
pub use shifts::Shift;
pub use table::Table;
pub(crate) use table::choose;

pub use crate::grammar::{Stop, Stretch};
