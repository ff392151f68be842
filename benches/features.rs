//! Times every feature through every interface.

fn main() {}
