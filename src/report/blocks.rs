//! The rows that `blocks` writes.
