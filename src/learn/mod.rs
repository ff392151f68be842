//! Learning from data.

mod adam;
mod data;
mod estimate;
mod evaluate;
mod experience;
mod fit;
mod simulation;
mod task;
mod train;
mod vocabulary;

pub use data::Data;
pub use estimate::Estimate;
pub use evaluate::{Played, QuestionScore, Score};
pub use fit::{FitOptions, Fitted, Progress, Round, fit};
pub use simulation::{MAX_ROUND_TURNS, Simulation};
pub use train::{Iteration, TrainOptions, Trained, train};
