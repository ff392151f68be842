//! Every integration test, in one binary to save link time.

mod discourse;
mod grammar;
mod rules;
mod rules_oracle;
mod session;
mod sheets;
