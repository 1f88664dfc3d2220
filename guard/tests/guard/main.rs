//! The guard, tested through its library and its binary.

mod rules;
mod shell;
