//! Whether a sandbox has the tools that the project's files call for.

use scc_base::error::Result;
use scc_base::store::Paths;
use scc_config::EffectiveConfig;
use scc_config::format::PROJECT_FILE;

use super::Probe;
use super::check::{Check, Subject};
use crate::environment::toolchains;
use crate::project::{self, Found, ProjectTree};

const TOOLS: Subject = Subject("Project Tools", "workspace");

pub fn check(paths: &Paths, config: &EffectiveConfig, probe: Option<Probe>) -> Check {
    let missing = match missing(paths, config, probe) {
        Ok(missing) => missing,
        Err(error) => return TOOLS.warns_of(&error, "run `scc exec -- true`, and see what fails"),
    };
    if missing.is_empty() {
        return TOOLS.passes("a sandbox has what the project's files call for");
    }
    let described: Vec<String> = missing
        .iter()
        .map(|found| format!("{} (for {})", found.toolchain, found.file))
        .collect();
    let names: Vec<String> = missing
        .iter()
        .map(|found| found.toolchain.to_string())
        .collect();
    let fix = match config.workspace.join(PROJECT_FILE).exists() {
        true => format!(
            "have `{}` in `environment.toolchains`, and run `scc trust`",
            names.join("`, `")
        ),
        false => "run `scc init --yes`".to_owned(),
    };
    TOOLS.warns(format!("a sandbox lacks {}", described.join(", ")), fix)
}

fn missing(paths: &Paths, config: &EffectiveConfig, probe: Option<Probe>) -> Result<Vec<Found>> {
    let environment = &config.environment;
    let configured = toolchains::in_force(environment);
    let mut missing =
        project::detect(&ProjectTree::read(&config.workspace)?, &paths.home).toolchains;
    missing.retain(|found| {
        configured
            .iter()
            .all(|toolchain| toolchain.name() != found.toolchain.name())
    });

    // Only a sandbox can show what the project's own image or packages bring.
    if environment.has_own_software()
        && !missing.is_empty()
        && let Some(probe) = probe
    {
        let present = probe(
            paths,
            None,
            config,
            &["sh", "-c", &Found::presence_query(&missing)],
        )?;
        missing.retain(|found| !found.is_among(&present));
    }
    Ok(missing)
}
