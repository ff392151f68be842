//! Every integration test, in one binary to save link time.

#[cfg(feature = "cli")]
mod commands;
mod discourse;
mod grammar;
#[cfg(feature = "cli")]
mod protocol;
mod rules;
mod rules_oracle;
mod session;
mod sheets;
