//! Follows the steps of docs/tutorial.md.
