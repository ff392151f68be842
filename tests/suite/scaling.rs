//! What threads and long conversations must not change.
