//! Migrates LLVM IR tests in place.
