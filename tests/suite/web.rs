//! The server behind `whichone web`.
