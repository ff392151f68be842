//! Every integration test, in one binary to save link time.

#[cfg(feature = "cli")]
mod authoring;
mod colors;
#[cfg(feature = "cli")]
mod commands;
mod discourse;
mod dots;
mod embedding;
mod fitting;
mod gallery;
mod grammar;
mod inference;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod limits;
mod models;
mod models_oracle;
mod pick;
mod policies;
#[cfg(feature = "cli")]
mod protocol;
mod random_models;
#[cfg(feature = "cli")]
mod recorded;
mod rules;
mod rules_oracle;
#[cfg(feature = "cli")]
mod scaling;
mod session;
mod sheets;
#[cfg(feature = "cli")]
mod study;
mod trust;
#[cfg(feature = "cli")]
mod tutorial;
#[cfg(feature = "cli")]
mod web;

/// `WHICHONE_CASES=100` runs a hundred times as many random cases.
fn effort() -> u32 {
    std::env::var("WHICHONE_CASES").map_or(1, |times| times.parse().unwrap())
}
