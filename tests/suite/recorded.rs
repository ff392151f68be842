//! Scoring recorded conversations.
