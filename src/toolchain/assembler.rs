//! Assembly text to an object, through the installed assemblers.
