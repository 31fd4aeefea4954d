//! Follows one function through the optimiser and the back end.
