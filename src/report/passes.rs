//! The passes that changed a function.
