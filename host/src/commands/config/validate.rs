use scc_base::error::{Error, Kind, Result};
use scc_base::output::{Report, count};
use scc_config::Layer;
use scc_config::explain::section;
use scc_config::findings::Findings;
use scc_config::trust::{ProjectFiles, Record};
use serde_json::json;

use crate::commands::Context;
use crate::commands::scope::ScopeArgs;
use crate::settings;

/// The file is judged as if approved, so that a fresh checkout in CI gets the same answer as its
/// author.
pub fn run(scope: &ScopeArgs, context: &Context) -> Result<Report> {
    let workspace = scope.workspace(context)?;
    scc_config::overlooked::require_none(workspace.root(), workspace.entry())?;
    let files = ProjectFiles::read(workspace.root())?;
    let approved = Record::approving(files.clone());
    let config = settings::load_with(
        &context.paths,
        workspace.root(),
        &scope.options(),
        &files,
        &approved,
    )?;

    let Findings {
        blocked,
        denied,
        ignored,
        ..
    } = &config.findings;
    let own = |layer: &Layer| matches!(layer, Layer::Project | Layer::User);
    let refused = blocked.len()
        + denied
            .iter()
            .filter(|denied| own(&denied.requested_by))
            .count();
    let data = json!({
        "workspace": workspace.root(),
        "team": config.team_name(),
        "project_config_found": files.config.is_some(),
        "valid": refused == 0,
        "blocked_items": blocked,
        "denied_additions": denied,
        "ignored_policy_changes": ignored,
    });
    let text = section("Left out", config.findings.refusals())
        .unwrap_or_else(|| "The configuration is valid.".into());
    let report = Report::new("ConfigValidate", data, text)?;
    let failure = Error::new(
        Kind::Governance,
        format!("policy refuses {}", count(refused, "item")),
    );
    Ok(if refused == 0 {
        report
    } else {
        report.failed(failure)
    })
}
