//! `whichone web`: a game in a browser. See docs/web.md.
