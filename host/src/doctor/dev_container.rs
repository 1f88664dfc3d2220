//! What matters when `scc` itself runs in a dev container.

use super::check::{Check, Subject};
use crate::sandbox::PathMap;
use crate::workspace::Workspace;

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

pub fn path_map(workspace: &Workspace) -> Check {
    let (root, variable) = (workspace.root().display(), PathMap::VARIABLE);
    match PathMap::from_environment() {
        Ok(None) => PATH_MAP.passes("not set, so the engine gets the workspace's own path"),
        Ok(Some(map)) => match map.on_host(workspace.root()) {
            Some(source) => {
                PATH_MAP.passes(format!("valid, and matches: the engine finds {root} at {}", source.display()))
            }
            None => PATH_MAP.warns(
                format!("valid, but does not match the workspace: {root} is not in {}", map.visible.display()),
                format!("set `{variable}={root}:PATH_ON_HOST`, or unset it"),
            ),
        },
        Err(error) => PATH_MAP.warns_of(&error, "correct the variable"),
    }
}

/// `None` for a project with no sign of a dev container or of Compose.
pub fn bridge(workspace: &Workspace, endpoint: Option<&str>) -> Option<Check> {
    let found: Vec<&str> = EVIDENCE.into_iter().filter(|name| workspace.root().join(name).exists()).collect();
    if found.is_empty() {
        return None;
    }
    let socket = endpoint.map_or("not visible to scc".to_owned(), |endpoint| format!("visible to scc at {endpoint}"));
    let message = format!(
        "found {}; path map: {}; Docker socket: {socket}; unsupported: giving the agent the Docker socket, \
         joining a dev container's or Compose's network, and running the agent in the dev container itself",
        found.join(", "),
        path_map(workspace).message,
    );
    Some(match endpoint {
        Some(_) => BRIDGE.passes(message),
        None => BRIDGE.warns(message, "in a dev container, mount the host's Docker socket or run Docker-in-Docker"),
    })
}
