//! A project's dev container, and what matters when `scc` itself runs in one.

use scc_base::output::count;
use scc_base::workspace::Workspace;
use scc_config::{EffectiveConfig, devcontainer};
use scc_sandbox::PathMap;

use super::check::{Check, Subject};

const FILE: Subject = Subject("Dev Container", "workspace");
const PATH_MAP: Subject = Subject("Workspace Path Map", "workspace");
const BRIDGE: Subject = Subject("Dev Environment Bridge", "workspace");

const EVIDENCE: [&str; 6] = [
    ".devcontainer/devcontainer.json",
    ".devcontainer.json",
    "compose.yaml",
    "compose.yml",
    "docker-compose.yaml",
    "docker-compose.yml",
];

/// `None` for a project that has no `devcontainer.json`. Not to use one is a choice, and no fault.
pub fn file(config: &EffectiveConfig) -> Option<Check> {
    let message = match (
        &config.environment.devcontainer,
        config.environment.left_out.len(),
    ) {
        (Some(path), 0) => format!("sandboxes use {path}"),
        (Some(path), left_out) => {
            format!(
                "sandboxes use {path}, except for {}; see `scc config explain`",
                count(left_out, "setting")
            )
        }
        (None, _) => format!(
            "found {}; sandboxes do not use it until `environment.devcontainer` names it and you run `scc trust`",
            devcontainer::locate(&config.workspace).first()?
        ),
    };
    Some(FILE.passes(message))
}

pub fn path_map(workspace: &Workspace) -> Check {
    let root = workspace.root().display();
    let variable = PathMap::VARIABLE;
    match PathMap::from_environment() {
        Ok(None) => PATH_MAP.passes("not set, so the engine gets the workspace's own path"),
        Ok(Some(map)) => match map.on_host(workspace.root()) {
            Some(source) => PATH_MAP.passes(format!(
                "valid, and matches: the engine finds {root} at {}",
                source.display()
            )),
            None => PATH_MAP.warns(
                format!(
                    "valid, but does not match the workspace: {root} is not in {}",
                    map.visible.display()
                ),
                format!("set `{variable}={root}:PATH_ON_HOST`, or unset it"),
            ),
        },
        Err(error) => PATH_MAP.warns_of(&error, "correct the variable"),
    }
}

/// `None` for a project with no sign of a dev container or of Compose.
pub fn bridge(workspace: &Workspace, endpoint: Option<&str>) -> Option<Check> {
    let found: Vec<&str> = EVIDENCE
        .into_iter()
        .filter(|name| workspace.root().join(name).exists())
        .collect();
    if found.is_empty() {
        return None;
    }
    let socket = endpoint.map_or("not visible to scc".to_owned(), |endpoint| {
        format!("visible to scc at {endpoint}")
    });
    let message = format!(
        "found {}; path map: {}; Docker socket: {socket}; unsupported: giving the agent the Docker socket, \
         joining a dev container's or Compose's network, and running the agent in the dev container itself",
        found.join(", "),
        path_map(workspace).message,
    );
    Some(match endpoint {
        Some(_) => BRIDGE.passes(message),
        None => BRIDGE.warns(
            message,
            "in a dev container, mount the host's Docker socket or run Docker-in-Docker",
        ),
    })
}
