//! llvm-mca's tables, with our figures.
