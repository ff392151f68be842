//! Every integration test, in one binary to save link time.

mod colors;
#[cfg(feature = "cli")]
mod commands;
mod discourse;
mod dots;
mod fitting;
mod gallery;
mod grammar;
mod inference;
mod models;
mod models_oracle;
mod pick;
mod policies;
#[cfg(feature = "cli")]
mod protocol;
mod random_models;
mod rules;
mod rules_oracle;
mod session;
mod sheets;
#[cfg(feature = "cli")]
mod study;
