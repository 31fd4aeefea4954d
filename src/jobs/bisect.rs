//! Finds the transform behind a regression.
