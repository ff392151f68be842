//! `check`, and the ways in which the REPL explains.
