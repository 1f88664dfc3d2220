//! What the fuzz targets share.
//!
//! The guard turns a panic into a refusal, but libFuzzer's panic hook aborts first, so each one is
//! a find.

#[path = "../../guard/tests/guard/shell/conch.rs"]
pub mod conch;

use std::path::Path;

use scc_rules::Context;

/// A directory that does not exist and no git to ask, so that judging starts no process.
pub fn context() -> Context<'static> {
    Context {
        git: Some(Path::new("/nonexistent/git")),
        ..Context::new(Path::new("/nonexistent/work"), &[])
    }
}
