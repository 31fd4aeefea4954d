//! The answer of a bisection.
