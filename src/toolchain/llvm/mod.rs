//! `toolchain/llvm`.
