//! Tells the host of a program that the sandbox lacks, so that the exit summary can name the fix.

use serde::de::IgnoredAny;

use crate::gate::client;

pub const SUBCOMMAND: &str = "missing-tool";
/// Its request is the program's name.
pub const SERVICE: &str = "missing-tool";

pub fn report(program: &str) {
    // A session with no such service has nobody to tell.
    let _ = client::request::<IgnoredAny>(SERVICE, &program);
}
