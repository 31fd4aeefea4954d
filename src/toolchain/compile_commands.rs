//! A file's own flags, from `compile_commands.json`.
