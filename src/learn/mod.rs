//! Learning from data.

mod compare;
mod coordinates;
mod data;
mod estimate;
mod evaluate;
mod experience;
mod fit;
mod passes;
mod posterior;
mod published;
mod recorded;
mod score;
mod simulation;
mod summary;
mod summit;
mod task;
mod train;
mod vocabulary;

pub use compare::{CompareOptions, Compared, Comparison, compare};
pub use data::Data;
pub use estimate::Estimate;
pub use fit::{FitOptions, Fitted, Method, Progress, fit};
pub use passes::Round;
pub use posterior::{Marginal, Posterior};
pub use published::{Opponent, Published};
pub use recorded::Recording;
pub use score::{Played, QuestionScore, Score};
pub use simulation::{MAX_ROUND_TURNS, Simulation};
pub use summary::{Doubt, Estimated, Summary};
pub use train::{Iteration, TrainOptions, Trained, train};
