use clap::Args;
use scc_base::error::Result;
use scc_base::output::{Report, table};
use scc_sandbox::{Engine, RunningSandbox};
use serde_json::json;

use super::Context;

/// List your running sandboxes
#[derive(Args)]
pub struct ListArgs {}

pub fn run(context: &Context) -> Result<Report> {
    let sandboxes = scc_sandbox::block_on(async {
        scc_sandbox::running(&Engine::connect().await?, &context.paths).await
    })?;
    let text = if sandboxes.is_empty() {
        "No sandbox is running.".to_owned()
    } else {
        table(
            ["NAME", "WORKSPACE", "RUNNING", "NETWORK", "STATE", "AGE"],
            sandboxes.iter().map(row),
        )
    };
    Report::new(
        "SandboxList",
        json!({ "count": sandboxes.len(), "sandboxes": sandboxes }),
        text,
    )
}

fn row(sandbox: &RunningSandbox) -> [String; 6] {
    let RunningSandbox {
        name,
        workspace,
        running,
        network_policy,
        state,
        started_at,
    } = sandbox.clone();
    let age = jiff::SignedDuration::from_secs(
        jiff::Timestamp::now()
            .duration_since(started_at)
            .as_secs()
            .max(0),
    );
    [
        name,
        workspace.display().to_string(),
        running,
        network_policy,
        state,
        format!("{age:#}"),
    ]
}
