//! Tells the host of a program that the sandbox lacks, so that the exit summary can name the fix.

pub const SUBCOMMAND: &str = "missing-tool";
/// The request to this service is the program's name.
pub const SERVICE: &str = "missing-tool";
