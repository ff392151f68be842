//! Learning from data.

mod adam;
mod data;
mod fit;
mod task;
mod vocabulary;

pub use data::Data;
pub use fit::{FitOptions, Fitted, Progress, Round, fit};
