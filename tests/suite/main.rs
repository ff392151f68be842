//! Every integration test, in one binary to save link time.

mod grammar;
mod rules;
mod rules_oracle;
