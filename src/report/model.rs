//! Scheduling models, listed and shown.
