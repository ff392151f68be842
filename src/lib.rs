//! Works out what a person means, and asks the right question when unsure.

pub mod term;
