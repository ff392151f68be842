//! The discourse graph, as DOT and as SVG.
