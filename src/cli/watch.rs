//! Notices when files are saved.
