//! The rules, and the entry points that apply them.

mod command_line;
mod hook;
mod properties;
mod repository;
pub mod scratch;
mod shim;
mod survival;
