use clap::Args;
use scc_base::error::Result;
use scc_base::output::{Report, table};
use scc_config::authority::MachinePin;
use scc_config::exceptions::Store;
use scc_config::user;
use serde_json::json;

use crate::audit::AuditLog;
use crate::commands::Context;

const VARIABLES: [&str; 3] = ["HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"];

/// Show where scc keeps its files
#[derive(Args)]
pub struct PathsArgs {
    /// Also show the variables that move them
    #[arg(long)]
    show_env: bool,
}

pub fn run(args: &PathsArgs, context: &Context) -> Result<Report> {
    let paths = &context.paths;
    let places = [
        ("config", user::path(paths)),
        ("exceptions", Store::User.path(paths)),
        ("audit log", AuditLog::new(paths).path()),
        ("cache", paths.cache.clone()),
        ("state", paths.state.clone()),
        ("machine pin", MachinePin::default().path),
    ];
    let listed: Vec<_> = places
        .iter()
        .map(|(name, path)| json!({ "name": name, "path": path, "exists": path.exists() }))
        .collect();
    let mut data = json!({ "paths": listed });
    let rows = places.map(|(name, path)| {
        [
            name.into(),
            path.display().to_string(),
            if path.exists() { "yes" } else { "no" }.into(),
        ]
    });
    let mut text = table(["WHAT", "PATH", "EXISTS"], rows);
    if args.show_env {
        for name in VARIABLES {
            let value = std::env::var(name).ok();
            text += &format!("\n{name}={}", value.as_deref().unwrap_or_default());
            data["environment"][name] = json!(value);
        }
    }
    Report::new("ConfigPaths", data, text)
}
