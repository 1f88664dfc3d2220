use scc_base::error::Result;
use scc_base::output::Report;
use scc_sandbox::guard_binary;
use serde_json::json;

use crate::commands::Context;

pub fn run(context: &Context) -> Result<Report> {
    let path = guard_binary::extract(&context.paths)?;
    Report::new(
        "GuardPath",
        json!({ "path": path, "sha256": guard_binary::DIGEST }),
        path.to_string_lossy(),
    )
}
