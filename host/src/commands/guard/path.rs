use serde_json::json;

use crate::commands::Context;
use crate::error::Result;
use crate::output::Report;
use crate::sandbox::guard_binary;

pub fn run(context: &Context) -> Result<Report> {
    let path = guard_binary::extract(&context.paths)?;
    Report::new("GuardPath", json!({ "path": path, "sha256": guard_binary::DIGEST }), path.to_string_lossy())
}
